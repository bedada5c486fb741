"""In a valley that narrows as |u| grows, independent kicks spread u to where it is sharp. Kicks that each take back the
one before leave u free to drift to where it is flat."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

# x[0] is the distance from the valley's floor, and the rest are u.
result = jostle.simulate(
    loss=lambda x: x[0] ** 2 * np.sum(x[1:] ** 2) / 2,
    x0=[0] + [np.sqrt(0.1)] * 100,
    state={"old": "0*x"},
    update="kick = 0.05*z[:]; x += -lr*g + kick - undone*old; old = kick",
    sweep={"undone": [0, 1]},
    lr=0.02,
    observe={"sharpness |u|²": lambda x: np.sum(x[1:] ** 2)},
    steps=1000,
    record_every=10,
    trajectories=256,
)

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
for cell, (label, known) in enumerate((("independent", 96.37), ("anticorrelated", 9.196))):
    result.cell(cell).plot_bands(log=True, label=label, ax=ax)
    sharpness = result["sharpness |u|²"]
    assert abs(sharpness.mean[cell, -1] - known) < 5 * sharpness.sem[cell, -1]
plt.savefig("anticorrelated_noise.png")
