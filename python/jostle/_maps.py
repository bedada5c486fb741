"""Plots of one number for each cell, over the axes of a sweep."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ._drawing import (
    axes_or_new,
    drawable,
    legend_if_labelled,
    name_round_numbers,
    named_or_first,
    row_of,
    without_runaways,
)
from ._types import Array, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._result import Result

Statistic: TypeAlias = Literal["mean", "var", "std", "sem"]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

_BLANK_COLOURS = {"diverged": "0.6", "overflowed or undefined": "0.85", "off the scale": "black"}


class _Quantity(NamedTuple):
    label: str
    values: Floats
    sem: Floats | None = None
    is_lower_bound: Mask | None = None
    #: Whether its scale is logarithmic by default. None leaves that to its values.
    log: bool | None = None


def _choose(result: Result, name: str | Array | None, statistic: Statistic | None, step: int | None) -> _Quantity:
    if name is not None and not isinstance(name, str):
        values = np.asarray(name, dtype=np.float64)
        if values.shape != result.shape:
            raise ValueError(f"the array has the shape {values.shape}, and the sweep has {result.shape}")
        return _Quantity("", values)
    levels = result.quantile_levels if statistic is None else np.empty(0)
    statistic = statistic or "mean"
    if statistic not in ("mean", "var", "std", "sem"):
        raise ValueError(f"statistic is {statistic!r}; it must be one of mean, var, std, sem")
    if (exit_name := name or result._main_exit) in result.exits and name not in result.observables:
        if statistic != "mean" or step is not None:
            raise ValueError("an exit has only its probability; name an observable to choose a statistic or a step")
        taken = result.exits[exit_name or ""]
        return _Quantity(
            f"probability of {exit_name}",
            taken.probability,
            taken.sem,
            log=None if exit_name == result._native.study.rare else False,
        )
    if (passage := result.passage) is not None and name in (None, "stop_time"):
        if statistic != "mean" or step is not None:
            raise ValueError("the stopping time has only a mean; name an observable to choose a statistic or a step")
        return _Quantity("mean stopping time", passage.restricted_mean, passage.sem, passage.is_lower_bound)
    averages = result.averages if step is None else {}
    name = named_or_first(name, averages or result.observables)
    if name in averages:
        series, label = averages[name], f"{statistic} of the time average {name}"
        where: Any = ...
    else:
        row = row_of(result, step)
        if levels.size:
            # Under heavy tails the mean says nothing, and that is when quantiles are asked for.
            middle = int(np.argmin(np.abs(levels - 0.5)))
            label = f"quantile {levels[middle]:g} of {name} at step {result.steps[row]}"
            return _Quantity(label, result[name].quantiles[..., row, middle])
        series, label, where = result[name], f"{statistic} of {name} at step {result.steps[row]}", (..., row)
    return _Quantity(label, getattr(series, statistic)[where], series.sem[where] if statistic == "mean" else None)


def _quantity(result: Result, name: str | Array | None, statistic: Statistic | None, step: int | None) -> _Quantity:
    """With NaN in the cells that diverged."""
    quantity = _choose(result, name, statistic, step)
    return quantity._replace(values=np.where(result.diverged > 0, np.nan, drawable(quantity.values)))


def _varying_axes(result: Result, wanted: int, plot: str) -> list[tuple[str, Floats]]:
    axes = [(name, values) for name, values in result.axes.items() if len(values) > 1]
    if result._native.study.zip:
        axes = axes[:1]
    if len(axes) != wanted:
        raise ValueError(
            f"{plot} needs a sweep that varies along {'one axis' if wanted == 1 else 'two axes'}, and this one has "
            f"the shape {result.shape}; choose cells with cell() or to_xarray()"
        )
    return axes


def _spacing(values: Floats) -> Literal["linear", "log", "uneven"]:
    """Of sorted values. Two alone are better named than placed on a scale."""

    def is_even(points: Floats) -> bool:
        gaps = np.diff(points)
        return len(gaps) > 1 and gaps[0] > 0 and np.allclose(gaps, gaps[0], rtol=1e-3, atol=0)

    if is_even(values):
        return "linear"
    return "log" if values[0] > 0 and is_even(np.log(values)) else "uneven"


def _wants_log(finite: Floats, log: bool | None) -> bool:
    if log is None:
        return bool(finite.size > 0 and finite.min() > 0 and finite.max() > 100 * finite.min())
    if log and not (finite > 0).any():
        raise ValueError("a logarithmic scale needs values above 0")
    return log


def _blanks(result: Result, values: Floats) -> dict[str, Mask]:
    """The cells that have no number to show, by the reason."""
    diverged = result.diverged > 0
    blanks = {"diverged": diverged, "overflowed or undefined": ~diverged & np.isnan(values)}
    return {reason: cells for reason, cells in blanks.items() if cells.any()}


def plot_sweep(
    result: Result,
    name: str | Array | None = None,
    *,
    statistic: Statistic | None = None,
    step: int | None = None,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws one number for each cell against the sweep's one axis, a mean with its standard error.

    The arguments are those of `plot_heatmap`.
    """
    ((axis_name, swept),) = _varying_axes(result, 1, "plot_sweep")
    quantity = _quantity(result, name, statistic, step)
    order = np.argsort(swept)
    bulk = without_runaways(quantity.values)
    is_runaway = np.abs(quantity.values) > np.abs(bulk).max(initial=0)
    x, y = swept[order], np.where(is_runaway, np.nan, quantity.values).ravel()[order]
    errors = None if quantity.sem is None else drawable(quantity.sem).ravel()[order]
    y_scale = "log" if _wants_log(bulk, quantity.log if log is None else log) else "linear"
    ax = axes_or_new(ax)
    colour = ax.errorbar(x, y, errors, marker=".").lines[0].get_color()
    if quantity.is_lower_bound is not None and (bounded := quantity.is_lower_bound.ravel()[order]).any():
        ax.plot(x[bounded], y[bounded], "^", color=colour, markerfacecolor="white", label="lower bound")
    marks = _blanks(result, quantity.values) | ({"off the scale": is_runaway} if is_runaway.any() else {})
    for reason, cells in marks.items():
        at, along_top = swept[cells.ravel()], ax.get_xaxis_transform()
        ax.plot(at, np.full(len(at), 0.97), "X", color=_BLANK_COLOURS[reason], transform=along_top, label=reason)
    ax.set(xlabel=axis_name, ylabel=quantity.label, yscale=y_scale)
    if _spacing(x) == "log":
        ax.set_xscale("log")
        name_round_numbers(ax.xaxis, x)
    legend_if_labelled(ax)
    return ax


def _lay_out(ax: Axes, direction: str, name: str, values: Floats) -> tuple[Floats, Floats]:
    """Sets up one direction for sorted values, and gives the centres and the edges of the cells along it."""
    spacing = _spacing(values)
    ax.set(**{f"{direction}label": name, f"{direction}scale": "log" if spacing == "log" else "linear"})
    if spacing == "log":
        name_round_numbers(getattr(ax, f"{direction}axis"), values)
        ratio = np.sqrt(values[1] / values[0])
        return values, np.append(values / ratio, values[-1] * ratio)
    if spacing == "uneven":
        every = -(-len(values) // 10)
        labels = [f"{value:.4g}" for value in values[::every]]
        values = np.arange(len(values), dtype=np.float64)
        getattr(ax, f"set_{direction}ticks")(values[::every], labels)
    half = (values[1] - values[0]) / 2
    return values, np.append(values - half, values[-1] + half)


def plot_heatmap(
    result: Result,
    name: str | Array | None = None,
    *,
    statistic: Statistic | None = None,
    step: int | None = None,
    log: bool | None = None,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colours one number for each cell of a grid, the first axis across. Diverged cells are grey.

    `name` is an exit, "stop_time", a time average or an observable; or it is your own array with the sweep's shape. By
    default it is the rare exit, the last of several exits, or the first of the others that the study has. An
    observable is taken at `step`, by default the last, and by default its statistic is the mean or, if there are
    quantiles, the one nearest the median. The colours span `limits`, by default all values but those that have run
    away, and are logarithmic by default if those are positive and span more than two decades.
    """
    (x_name, x), (y_name, y) = _varying_axes(result, 2, "a heat map")
    quantity = _quantity(result, name, statistic, step)

    def as_image(per_cell: Any) -> Any:
        return per_cell.reshape(len(x), len(y))[np.ix_(np.argsort(x), np.argsort(y))].T

    values = as_image(quantity.values)
    bulk = without_runaways(values)
    scale = "log" if _wants_log(bulk, quantity.log if log is None else log) else "linear"
    bulk = bulk[bulk > 0] if scale == "log" else bulk
    low, high = limits or ((bulk.min(), bulk.max()) if bulk.size else (1, 10))
    extend = (("neither", "max"), ("min", "both"))[bool((values < low).any())][bool((values > high).any())]
    ax = axes_or_new(ax)
    from matplotlib.colors import ListedColormap

    x_centres, x_edges = _lay_out(ax, "x", x_name, np.sort(x))
    y_centres, y_edges = _lay_out(ax, "y", y_name, np.sort(y))
    mesh = ax.pcolormesh(x_edges, y_edges, values, norm=scale, vmin=low, vmax=high)
    ax.figure.colorbar(mesh, ax=ax, label=quantity.label, extend=extend)
    for reason, cells in _blanks(result, quantity.values).items():
        colour = _BLANK_COLOURS[reason]
        ax.pcolormesh(x_edges, y_edges, np.where(as_image(cells), 1, np.nan), cmap=ListedColormap([colour]))
        ax.fill([], [], color=colour, label=reason)
    if quantity.is_lower_bound is not None and quantity.is_lower_bound.any():
        rows, columns = np.nonzero(as_image(quantity.is_lower_bound))
        marker: dict[str, Any] = {"color": "black", "markerfacecolor": "white", "markeredgewidth": 0.5, "markersize": 4}
        ax.plot(x_centres[columns], y_centres[rows], "^", label="lower bound", **marker)
    legend_if_labelled(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)
    return ax
