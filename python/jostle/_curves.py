"""Plots with a curve for each cell."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._drawing import axes_or_new, drawable, legend_if_labelled, named_or_first, row_of, without_runaways

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._paths import Paths
    from ._record import Record
    from ._result import Result

#: matplotlib's own cycle repeats beyond this.
_MOST_COLOURS = 10
_NOTICEABLE_SHARE = 0.001


def _cells(record: Record[Any], ax: Axes) -> Iterator[tuple[tuple[int, ...], dict[str, Any]]]:
    """Each cell's index and the style of its curve, and then adds the legend. Many cells are shaded in order."""
    from matplotlib import colormaps

    cells = math.prod(record.shape)
    labelled = set(np.linspace(0, cells - 1, min(cells, _MOST_COLOURS)).round())
    for cell, index in enumerate(np.ndindex(record.shape)):
        style: dict[str, Any] = {"label": record._cell_label(cell)} if record.shape and cell in labelled else {}
        if cells > _MOST_COLOURS:
            style["color"] = colormaps["viridis"](0.9 * cell / (cells - 1))
        yield index, style
    legend_if_labelled(ax)


def plot_bands(
    result: Result,
    name: str | None = None,
    *,
    band: Literal["std", "sem", "quantiles", "none"] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws an observable's mean over the steps, with a band of one standard deviation or standard error each way.

    "quantiles", the default if the study has two or more, shades from the lowest level to the highest, around the
    level nearest the median.
    """
    series = result[named_or_first(name, result.observables)]
    levels = result.quantile_levels
    band = band or ("quantiles" if levels.size > 1 else "std")
    if band == "quantiles":
        if levels.size < 2:
            raise ValueError("this band needs two or more levels, such as quantiles=[0.05, 0.5, 0.95]")
        chosen = [levels.argmin(), abs(levels - 0.5).argmin(), levels.argmax()]
        low, middle, high = (drawable(series.quantiles[..., level]) for level in chosen)
        meaning = "quantiles " + ", ".join(f"{level:g}" for level in dict.fromkeys(levels[chosen]))
    elif band in ("std", "sem", "none"):
        middle, spread = drawable(series.mean), drawable(series.sem if band == "sem" else series.std)
        low, high = middle - spread, middle + spread
        meaning = "mean" if band == "none" else f"mean ± {band}"
    else:
        raise ValueError(f"band is {band!r}; it must be one of std, sem, quantiles, none")
    ax = axes_or_new(ax)
    for index, style in _cells(result, ax):
        if result.diverged[index] and "label" in style:
            style["label"] += " (diverged)"
        (line,) = ax.plot(result.steps, middle[index], **style)
        if band != "none":
            ax.fill_between(result.steps, low[index], high[index], color=line.get_color(), alpha=0.25, linewidth=0)
    drawn = np.stack([low, middle, high])
    peaks = np.nan_to_num(np.abs(drawn)).max(axis=(0, -1))
    tame = (result.diverged == 0) & (peaks <= without_runaways(np.atleast_1d(peaks)).max())
    if not tame.all():
        # The cells that diverge or run away leave the picture, and do not flatten the others.
        others = drawn[:, tame]
        others = others[np.isfinite(others)]
        if others.size and (margin := 0.05 * np.ptp(others)):
            ax.set_ylim(others.min() - margin, others.max() + margin)
    ax.set(xlabel="step", ylabel=f"{series.name} ({meaning})")
    return ax


def plot_survival(result: Result, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """Draws the share of trajectories that have not stopped. With `log`, a constant escape rate is a straight line."""
    if result.passage is None:
        raise ValueError("a survival curve needs a study with a stop, such as stop='x >= 0'")
    survival = np.where(result.count > 0, result.survival, np.nan) if log else result.survival
    ax = axes_or_new(ax)
    for index, style in _cells(result, ax):
        ax.plot(result.steps, survival[index], **style)
    ax.set(xlabel="step", ylabel="share not stopped", **({"yscale": "log"} if log else {"ylim": (0, 1.03)}))
    return ax


def plot_density(result: Result, name: str | None = None, *, step: int | None = None, ax: Axes | None = None) -> Axes:
    """Draws a histogram as a density, at a recorded step: by default, the last at which any trajectory is running."""
    if not result.histograms:
        raise ValueError("a density needs a study with a histogram, such as histogram='x'")
    histogram = result.histograms[named_or_first(name, result.histograms)]
    if step is None:
        step = result.steps[result.count.reshape(-1, len(result.steps)).any(axis=0)].max(initial=0)
    density = histogram.density[..., row_of(result, step), :]
    outside = 1 - (density * np.diff(histogram.edges)).sum(axis=-1)
    if histogram.log:
        density = np.where(density > 0, density, np.nan)
    ax = axes_or_new(ax)
    for index, style in _cells(result, ax):
        if outside[index] >= _NOTICEABLE_SHARE:
            style["label"] = f"{style.get('label', histogram.name)} ({outside[index]:.1%} outside the bins)"
        ax.plot(np.repeat(histogram.edges[index], 2)[1:-1], np.repeat(density[index], 2), **style)
    scale = "log" if histogram.log else "linear"
    ax.set(xlabel=histogram.name, ylabel=f"density at step {step}", xscale=scale, yscale=scale)
    return ax


def plot_paths(paths: Paths, name: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draws an observable along each trajectory, with one colour for each cell of a sweep."""
    name = named_or_first(name, paths.observables)
    values = drawable(paths[name])
    ax = axes_or_new(ax)
    for index, style in _cells(paths, ax):
        (first,) = ax.plot(paths.steps, values[index][0], linewidth=0.8, alpha=0.8, **style)
        colour = first.get_color() if paths.shape else None
        for path in values[index][1:]:
            ax.plot(paths.steps, path, linewidth=0.8, alpha=0.8, color=colour)
    ax.set(xlabel="step", ylabel=name)
    return ax
