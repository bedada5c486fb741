"""The chance of crossing a barrier falls as exp(-height / temperature), far below what counting could see."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

b = np.array([5, 10, 15, 20, 25])
result = jostle.simulate(
    loss=lambda x: (x**2 - 1) ** 2,
    optimizer="sgd",
    lr=0.01,
    noise=lambda b: np.sqrt(200 / b),
    sweep={"b": b},
    x0=-0.9,
    stop={"back": lambda x: x <= -1, "crossing": lambda x: x >= 1},
    rare="crossing",
    steps=100_000,
    record_every=100_000,
    trajectories=131_072,
)
crossing = result.exits["crossing"]

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
result.plot_sweep(linestyle="none", marker="o", label="splitting", ax=ax)
height = 1 - (0.9**2 - 1) ** 2
ax.plot(b, crossing.probability[0] * np.exp(-(b - b[0]) * height), color="0.6", label="Arrhenius's law")
ax.set_xlabel("b, the inverse temperature")
ax.legend()
plt.savefig("rare_escape.png")

for cell, known in ((0, 1.5845981e-3), (1, 1.5104291e-5), (3, 1.0422488e-9)):
    assert abs(crossing.probability[cell] - known) < 5 * crossing.sem[cell]
