"""Noise that vanishes at a saddle can hold SGD there. In a double well whose noise is zeta * x, the mean of x² is
1 - zeta² / 2, until every trajectory collapses to 0."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

zeta = np.linspace(0, 2, 11)
result = jostle.simulate(
    loss=lambda x: (x**2 - 1) ** 2 / 4,
    update=lambda x, g, lr, z, zeta: x - lr * g + zeta * np.sqrt(lr) * x * z,
    sweep={"zeta": zeta},
    lr=0.005,
    x0=1,
    steps=20_000,
    record_every=20_000,
    burn_in=10_000,
    average={"x²": lambda x: x**2},
    trajectories=512,
)

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
fine = np.linspace(0, 2, 200)
ax.plot(fine, np.maximum(1 - fine**2 / 2, 0), color="0.6", label="theory, in continuous time")
result.plot_sweep(linestyle="none", marker="o", label="simulated", ax=ax)
plt.savefig("stochastic_collapse.png")

error = result.averages["x²"].mean - np.maximum(1 - zeta**2 / 2, 0)
# At the threshold itself, the collapse is too slow for this run.
assert (abs(error)[abs(zeta - np.sqrt(2)) > 0.1] < 0.025).all()
