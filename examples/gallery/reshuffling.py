"""With a new shuffle for each epoch, the variance of SGD at an epoch's end falls as lr³. With replacement it falls only
as lr."""

from typing import Literal

import matplotlib.pyplot as plt
import numpy as np

import jostle

_, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
rates = 0.05 * 2.0 ** np.arange(-4, 2)
orders: tuple[Literal["replace", "reshuffle"], ...] = ("replace", "reshuffle")
for order, power, known in zip(orders, (1, 3), (0.134615385, 0.002089766), strict=True):
    result = jostle.simulate(
        data={"c": np.arange(8) - 3.5},
        loss=lambda x, c: (x - c) ** 2 / 2,
        order=order,
        optimizer="sgd",
        sweep={"lr": rates},
        x0=0,
        steps=1600,
        record_every=1600,
        trajectories=2000,
    )
    result.plot_sweep("x", statistic="var", log=True, label=order, ax=ax)

    variance = result["x"].var[:, -1]
    assert abs(variance[4] / known - 1) < 5 * np.sqrt(2 / 2000)
    assert abs(np.polyfit(np.log(rates), np.log(variance), 1)[0] - power) < 0.15
plt.savefig("reshuffling.png")
