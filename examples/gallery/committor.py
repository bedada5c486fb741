"""The committor is the chance of reaching the right well before the left. For a diffusion in one dimension, it is the
share of the integral of exp(loss / temperature) that lies to the left of the start."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

starts = np.linspace(-0.9, 0.9, 19)
result = jostle.simulate(
    loss=lambda x: (x**2 - 1) ** 2,
    optimizer="langevin",
    temperature=0.3,
    lr=0.001,
    sweep={"x0": starts},
    independent=True,
    stop={"left": lambda x: x <= -1, "right": lambda x: x >= 1},
    steps=100_000,
    record_every=100_000,
    trajectories=4000,
)

x = np.linspace(-1, 1, 2001)
theory = np.cumsum(np.exp((x**2 - 1) ** 2 / 0.3))
theory /= theory[-1]

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
ax.plot(x, theory, color="0.6", label="theory, in continuous time")
result.plot_sweep("right", linestyle="none", label="simulated", ax=ax)
plt.savefig("committor.png")

right = result.exits["right"]
assert (abs(right.probability - np.interp(starts, x, theory)) < 5 * right.sem + 0.003).all()
