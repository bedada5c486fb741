from pathlib import Path

import matplotlib.pyplot as plt


def draw(panels: dict[str, dict[str, float]], path: Path) -> None:
    figure, axes = plt.subplots(1, len(panels), figsize=(9, 2.8), layout="constrained")
    for ax, (title, rates) in zip(axes, panels.items(), strict=True):
        colours = ["#0072b2" if name.startswith(("Jostle", "with")) else "#999999" for name in rates]
        bars = ax.barh(list(rates), [rate / 1e9 for rate in rates.values()], color=colours)
        ax.bar_label(bars, fmt="%.3g", padding=3)
        ax.set(title=title, xlabel="G steps/s, float64")
        ax.margins(x=0.15)
        ax.invert_yaxis()
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
