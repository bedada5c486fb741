"""One-pass SGD on Gaussian features whose scales fall as j^-a has a risk that falls as t^-(2 - 1/2a), until the
smallest directions have been learnt."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

a = 0.7
scales = np.arange(1, 257) ** -a
result = jostle.simulate(
    loss=lambda x, z: np.dot(scales * z[:], x) ** 2 / 2,
    observe={"risk": lambda x: np.sum((scales * x) ** 2) / 2},
    x0=scales,
    optimizer="sgd",
    lr=0.1,
    steps=10_000,
    record=np.geomspace(1, 10_000, 41),
    trajectories=128,
)

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
result.plot_bands(band="sem", label="256 features", ax=ax)
t = np.array([30, 10_000])
ax.plot(t, 8 * t ** -(2 - 1 / (2 * a)), "--", color="0.4", label="slope -(2 - 1/2a)")
ax.legend()
plt.savefig("scaling_law.png")

for step, known in ((10, 0.161313945), (100, 8.86433141e-3), (1000, 4.64247705e-4), (10_000, 1.41492747e-5)):
    row = result.steps.tolist().index(step)
    assert abs(result["risk"].mean[row] - known) < 5 * result["risk"].sem[row]
