"""Draws the library's panels with matplotlib, which is imported only then. The library has decided what they show."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from . import _core
from ._extras import require
from ._types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

#: matplotlib overflows while it lays out an axis that nears the largest float.
_LARGEST_DRAWN = 1e150
#: Its own cycle of colours repeats beyond this.
_MOST_COLOURS = 10
_MOST_NAMED_TICKS = 10
_LONGEST_LABEL_LINE = 40

_SCALES = {"linear": "linear", "whole": "linear", "log": "log", "signed_log": "symlog"}
_USUAL_LOOKS: dict[str, dict[str, Any]] = {
    "lines": {},
    "paths": {"linewidth": 0.8, "alpha": 0.8},
    "points": {"marker": "."},
}
_DIVERGED: dict[str, Any] = {"facecolor": "0.88", "edgecolor": "#b2182b", "hatch": "///", "linewidth": 0}
_LOWER_BOUND: dict[str, Any] = {"color": "black", "markerfacecolor": "white", "markeredgewidth": 0.5, "zorder": 3}

#: For each plot on the axes, what its legend calls it and what it shows.
_DRAWN_ON: WeakKeyDictionary[Axes, list[tuple[str, str]]] = WeakKeyDictionary()


def draw(panel: _core.Chart | _core.HeatMap, choice: _core.Choice, ax: Axes | None, style: dict[str, Any]) -> Axes:
    if ax is None:
        require("matplotlib")
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    if isinstance(panel, _core.Chart):
        _draw_chart(panel, choice, ax, style)
    else:
        _draw_heat_map(panel, ax, style)
    return ax


def _drawable(values: Floats) -> Floats:
    """With NaN, which leaves a gap, in place of what cannot be drawn."""
    return np.where(np.abs(values) < _LARGEST_DRAWN, values, np.nan)


def _ends(extent: _core.Range) -> Floats:
    return np.clip([extent.low, extent.high], -_LARGEST_DRAWN, _LARGEST_DRAWN)


def _as_text(words: str) -> str:
    """A user's name is not to be read as mathematics."""
    return words.replace("$", r"\$")


def _label_of_values(labels: _core.Labels) -> str:
    if not (labels.title and labels.caption):
        return _as_text(labels.title or labels.caption.removeprefix("; "))
    lines = [labels.title]
    for phrase in re.split(r"(?<=[:;]) ", f"({labels.caption})"):
        if len(lines[-1] + phrase) < _LONGEST_LABEL_LINE:
            lines[-1] += f" {phrase}"
        else:
            lines.append(phrase)
    return _as_text("\n".join(lines))


def _label_of_all(plots: list[tuple[str, str]]) -> str:
    """Where they show different things, it says which shows what."""
    names: dict[str, list[str]] = {}
    for name, shown in plots:
        names.setdefault(shown, []).append(name)
    return "\n".join(shown if len(names) == 1 else f"{', '.join(own)}: {shown}" for shown, own in names.items())


def _set_scale(ax: Axes, axis: Axis, extent: _core.Range) -> None:
    from matplotlib import ticker

    ax.set(**{f"{'x' if axis is ax.xaxis else 'y'}scale": _SCALES[extent.spacing.name]})
    if names := extent.names:
        every = -(-len(names) // _MOST_NAMED_TICKS)
        axis.set_ticks(range(0, len(names), every), names[::every])
    elif extent.spacing is _core.Spacing.log and 4 < extent.high / extent.low <= 100:
        # Over so few decades, matplotlib's own labels are too few or run into each other.
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())


def _label_once(ax: Axes, label: str) -> str | None:
    return None if label in ax.get_legend_handles_labels()[1] else label


def _legend_labels(chart: _core.Chart, own_label: str | None, has_one_colour: bool) -> list[str]:
    """The user's own label stands before each cell's name, and in place of the remarks."""
    curves = chart.curves
    if own_label is None:
        shown = [(c.name, c.remark if c.name or len(curves) <= _MOST_COLOURS else "") for c in curves]
        return [_as_text(f"{name} ({remark})" if name and remark else name or remark) for name, remark in shown]
    if (chart.style is _core.Style.paths and has_one_colour) or not any(curve.name for curve in curves):
        return [own_label] + [""] * (len(curves) - 1)
    return [curve.name and f"{own_label}, {_as_text(curve.name)}" for curve in curves]


def _draw_curves(chart: _core.Chart, ax: Axes, style: dict[str, Any]) -> None:
    from matplotlib import cbook, colormaps, lines

    own = cbook.normalize_kwargs(style, lines.Line2D)
    labels = _legend_labels(chart, own.pop("label", None), "color" in own)
    usual = _USUAL_LOOKS[chart.style.name]
    count = 1 + max(curve.colour for curve in chart.curves)
    colours: dict[int, Any] = {}
    if count > _MOST_COLOURS:
        colours = dict(enumerate(colormaps["viridis"](np.linspace(0, 0.9, count))))
    for curve, label in zip(chart.curves, labels, strict=True):
        x, centre, low, high = (_drawable(column) for column in curve.samples())
        (line,) = ax.plot(x, centre, **{"color": colours.get(curve.colour), "label": label or None, **usual, **own})
        colour = colours[curve.colour] = line.get_color()
        if chart.style is _core.Style.points:
            ax.vlines(x, low, high, colors=colour, linewidth=line.get_linewidth(), alpha=line.get_alpha())
        elif (low < high).any():
            ax.fill_between(x, low, high, color=colour, alpha=0.25 * (line.get_alpha() or 1), linewidth=0)


def _draw_chart(chart: _core.Chart, choice: _core.Choice, ax: Axes, style: dict[str, Any]) -> None:
    is_overlay = ax.has_data()
    earlier = ax.dataLim.frozen()
    # What is there already keeps its scales, unless others are asked for.
    for axis, extent, asked in ((ax.xaxis, chart.x, choice.log_x), (ax.yaxis, chart.y, choice.log)):
        if asked is not None or not is_overlay:
            _set_scale(ax, axis, extent)
    _draw_curves(chart, ax, style)
    x, y, _, _ = chart.lower_bounds()
    if x.size:
        ax.plot(x, _drawable(y), "^", label=_label_once(ax, "lower bound"), **_LOWER_BOUND)
    for interval in chart.diverged:
        ax.axvspan(interval.low, interval.high, label=_label_once(ax, "diverged"), **_DIVERGED | {"linewidth": 1})
    # Curves that run away must not flatten the others.
    ax.dataLim.set(earlier)
    ax.update_datalim(np.column_stack([_ends(chart.x), _ends(chart.y)]))
    ax.autoscale_view()
    plots = _DRAWN_ON[ax] = _DRAWN_ON.get(ax, []) if is_overlay else []
    plots.append((str(style.get("label") or f"plot {len(plots) + 1}"), _label_of_values(chart.labels)))
    ax.set(xlabel=_as_text(chart.labels.x), ylabel=_label_of_all(plots))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small")


def _draw_heat_map(grid: _core.HeatMap, ax: Axes, style: dict[str, Any]) -> None:
    from matplotlib.collections import PolyCollection

    x, y = np.array(grid.x_edges), np.array(grid.y_edges)
    values, diverged, is_lower_bound = (column.reshape(len(y) - 1, len(x) - 1) for column in grid.tiles())
    low, high = _ends(grid.colours)
    _set_scale(ax, ax.xaxis, grid.x)
    _set_scale(ax, ax.yaxis, grid.y)
    own = dict(style)
    label = own.pop("label", _label_of_values(grid.labels))
    scale: dict[str, Any] = {"norm": _SCALES[grid.colours.spacing.name], "vmin": low, "vmax": high}
    if scale["norm"] == "log" and (own.get("vmin", low) or 0) <= 0:
        scale["norm"] = "linear"
    mesh = ax.pcolormesh(
        x, y, np.clip(values, -_LARGEST_DRAWN, _LARGEST_DRAWN), **({} if "norm" in own else scale) | own
    )
    low, high = mesh.get_clim()
    extend = (("neither", "max"), ("min", "both"))[bool((values < low).any())][bool((values > high).any())]
    ax.figure.colorbar(mesh, ax=ax, label=label, extend=extend)

    def corners(tiles: Any) -> Floats:
        """`(tiles, 4, 2)`"""
        rows, columns = (index[:, None] for index in np.nonzero(tiles))
        return np.stack([x[columns + np.array([0, 1, 1, 0])], y[rows + np.array([0, 0, 1, 1])]], axis=-1)

    blank = {"facecolor": "0.88", "linewidth": 0}
    for reason, tiles, look in (("diverged", diverged, _DIVERGED), ("no value", np.isnan(values) > diverged, blank)):
        if tiles.any():
            ax.add_collection(PolyCollection(list(corners(tiles)), label=reason, **look))
    if is_lower_bound.any():
        to_axes = ax.transScale
        centres = to_axes.transform(corners(is_lower_bound).reshape(-1, 2)).reshape(-1, 4, 2).mean(axis=1)
        ax.plot(*to_axes.inverted().transform(centres).T, "^", label="lower bound", markersize=4, **_LOWER_BOUND)
    ax.set(xlabel=_as_text(grid.labels.x), ylabel=_as_text(grid.labels.y))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)
