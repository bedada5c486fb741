"""BAOAB samples Boltzmann's density, exp(-(loss + v²/2) / temperature), closely even with a long time step."""

import matplotlib.pyplot as plt
import numpy as np

import jostle

result = jostle.simulate(
    loss=lambda x: (x**2 - 1) ** 2,
    optimizer="baoab",
    temperature=0.5,
    lr=0.1,
    x0=0,
    steps=5000,
    record_every=5000,
    burn_in=200,
    density=[{"x": (-2, 2, 80), "v": (-3, 3, 80)}, {"x": (-2, 2, 80)}],
    trajectories=4000,
)

edges = result.densities["x"].edges
x = (edges[1:] + edges[:-1]) / 2
boltzmann = np.exp(-((x**2 - 1) ** 2) / 0.5)
boltzmann /= boltzmann @ np.diff(edges)

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
result.plot_density("x,v", ax=left)
right.plot(x, boltzmann, color="0.6", linewidth=3, label="Boltzmann")
result.plot_density("x", label="BAOAB", ax=right)
plt.savefig("langevin_density.png")

assert np.allclose(result.densities["x"].density, boltzmann, atol=0.02)
