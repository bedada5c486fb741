"""What the plots share. matplotlib is imported only when something is drawn."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._extras import require
from ._types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

    from ._record import Record

#: matplotlib overflows while it lays out an axis that nears the largest float.
_LARGEST_DRAWN = 1e150

#: A value this many times the next smaller one has run away.
_RUNAWAY_LEAP = 1e4


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    require("matplotlib")
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def drawable(values: Any) -> Floats:
    """With NaN, which leaves a gap, in place of what cannot be drawn."""
    return np.where(np.abs(values) < _LARGEST_DRAWN, values, np.nan)


def named_or_first(name: str | None, entries: Mapping[str, object]) -> str:
    return next(iter(entries)) if name is None else name


def row_of(record: Record[Any], step: int | None) -> int:
    if step is None:
        return len(record.steps) - 1
    rows = np.flatnonzero(record.steps == step)
    if rows.size == 0:
        raise ValueError(
            f"step {step} is not recorded; the nearest is {record.steps[abs(record.steps - step).argmin()]}"
        )
    return int(rows[0])


def name_round_numbers(axis: Axis, values: Floats) -> None:
    """For a logarithmic axis of few decades, where matplotlib's own labels run into each other."""
    from matplotlib import ticker

    if 4 < values.max() / values.min() <= 1000:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())


def legend_if_labelled(ax: Axes, **placement: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", **placement)


def without_runaways(values: Floats) -> Floats:
    """The finite values, less those of cells that are on their way to diverging and would use up the whole scale."""
    finite = values[np.isfinite(values)]
    sizes = np.sort(np.abs(finite[finite != 0]))
    leaps = np.flatnonzero(sizes[1:] / _RUNAWAY_LEAP > sizes[:-1])
    leaps = leaps[(leaps >= (len(sizes) - 1) // 2) & (sizes[leaps + 1] > _RUNAWAY_LEAP)]
    return finite[np.abs(finite) <= sizes[leaps[0]]] if leaps.size else finite
