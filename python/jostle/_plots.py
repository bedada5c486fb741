"""The plotting methods. Each takes its result as its first argument, and returns matplotlib's axes.

Further keywords, such as `label`, `color` or `cmap`, go to matplotlib's `plot` or `pcolormesh`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from . import _core
from ._drawing import draw
from ._types import Array, Number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._paths import Paths
    from ._result import Result

Statistic: TypeAlias = Literal["mean", "var", "std", "sem"]
Kind = _core.Kind


def _plot(
    record: Result | Paths, kind: Kind, name: str | Array | None, ax: Axes | None, style: dict[str, Any], **chosen: Any
) -> Axes:
    choice = _core.Choice(kind)
    if name is not None and not isinstance(name, str):
        if kind == Kind.density:
            raise TypeError("a density has one name, such as 'x' or 'x,v'")
        values = np.asarray(name, dtype=np.float64)
        if values.shape != record.shape:
            raise ValueError(f"the array has the shape {values.shape}, and the sweep has {record.shape}")
        choice.values = values.ravel().tolist()
    else:
        choice.name = name or ""
    forms = {"step": round, "log": bool, "log_x": bool, "limits": lambda ends: _core.Interval(*map(float, ends))}
    for field, value in chosen.items():
        if value is not None:
            setattr(choice, field, forms.get(field, str)(value))  # type: ignore[operator]
    return draw(_core.panel(record._native, choice), choice, ax, style)


def plot(
    record: Result | Paths,
    name: str | None = None,
    *,
    log: bool | None = None,
    log_x: bool | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draws the named quantity, or else what the study is about. Further keywords, such as `label`, go to matplotlib.

    Up to eight cells get survival curves, densities, autocorrelations or bands. More get a curve over their one axis,
    or a heat map. Paths get a line each. It also takes the keywords of the method that it picks.
    """
    chosen = {key: style.pop(key, None) for key in ("band", "statistic", "step", "limits")}
    return _plot(record, Kind.automatic, name, ax, style, log=log, log_x=log_x, **chosen)


def plot_bands(
    result: Result,
    name: str | None = None,
    *,
    band: Literal["std", "sem", "quantiles", "none"] | None = None,
    log: bool | None = None,
    log_x: bool | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draws an observable's mean over the steps, with a band of one standard deviation or standard error each way.

    "quantiles", the default if the study has any, shades from the lowest level to the highest, around the level
    nearest the median.
    """
    return _plot(result, Kind.bands, name, ax, style, band=band, log=log, log_x=log_x)


def plot_survival(
    result: Result, *, log: bool = False, log_x: bool | None = None, ax: Axes | None = None, **style: Any
) -> Axes:
    """Draws the share of trajectories that have not stopped. With `log`, a constant escape rate is a straight line."""
    return _plot(result, Kind.survival, None, ax, style, log=log or None, log_x=log_x)


def plot_density(
    result: Result,
    name: str | None = None,
    *,
    step: Number | None = None,
    log: bool | None = None,
    log_x: bool | None = None,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draws a density, or a histogram at a recorded step: by default, the last at which any trajectory is running.

    A density of two quantities is a map of the first cell, whose colours span `limits`. `cell()` gives any other.
    """
    return _plot(result, Kind.density, name, ax, style, step=step, log=log, log_x=log_x, limits=limits)


def plot_autocorrelation(
    result: Result,
    name: str | None = None,
    *,
    log: bool | None = None,
    log_x: bool | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draws a correlation over its lags. The legend gives the integrated time."""
    return _plot(result, Kind.correlation, name, ax, style, log=log, log_x=log_x)


def plot_sweep(
    result: Result,
    name: str | Array | None = None,
    *,
    statistic: Statistic | None = None,
    step: Number | None = None,
    log: bool | None = None,
    log_x: bool | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draws one number for each cell against the sweep's one axis, a mean with bars of two standard errors.

    The arguments are those of `plot_heatmap`.
    """
    return _plot(result, Kind.sweep, name, ax, style, statistic=statistic, step=step, log=log, log_x=log_x)


def plot_heatmap(
    result: Result,
    name: str | Array | None = None,
    *,
    statistic: Statistic | None = None,
    step: Number | None = None,
    log: bool | None = None,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Colours one number for each cell of a grid, the first axis across. Diverged cells are hatched.

    `name` is an exit, "stop_time", a time average, "x_integrated_time" or an observable; or it is your own array with
    the sweep's shape. By default it is the rare exit, the last of several exits, or the first of the others that the
    study has. An observable is taken at `step`, by default the last, and by default its statistic is the mean or, if
    there are quantiles, the one nearest the median. The colours span `limits`, by default all values but extremes far
    from the rest.
    """
    return _plot(result, Kind.heat_map, name, ax, style, statistic=statistic, step=step, log=log, limits=limits)
