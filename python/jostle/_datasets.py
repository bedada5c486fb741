"""Results and paths as xarray datasets. Variables are named as the CSV columns are."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._extras import require

if TYPE_CHECKING:
    import xarray

    from ._paths import Paths
    from ._result import Result

#: By name: the dimensions that follow those of the sweep, and the values.
Variables = dict[str, tuple[tuple[str, ...], Any]]


def _dataset(record: Result | Paths, variables: Variables, coordinates: dict[str, Any]) -> xarray.Dataset:
    require("xarray")
    import xarray

    study = record._native.study
    axes = ("cell",) if study.zip else tuple(record.axes)
    swept = {name: ("cell" if study.zip else name, values) for name, values in record.axes.items()}
    return xarray.Dataset(
        {name: (axes + dimensions, values) for name, (dimensions, values) in variables.items()},
        {**swept, "step": record.steps, **coordinates},
        {"study": study.to_json()},
    )


def paths_dataset(paths: Paths) -> xarray.Dataset:
    variables: Variables = {name: (("trajectory", "step"), values) for name, values in paths.observables.items()}
    variables["stop_step"] = ("trajectory",), paths.stop_step
    return _dataset(paths, variables, {"trajectory": paths.trajectories})


def result_dataset(result: Result) -> xarray.Dataset:
    variables: Variables = {"count": (("step",), result.count), "diverged": ((), result.diverged)}
    coordinates: dict[str, Any] = {}
    for statistic in ("mean", "var", "sem"):
        for name, series in result.observables.items():
            variables[f"{name}_{statistic}"] = ("step",), getattr(series, statistic)
        # An average may have the name of an observable.
        for name, series in result.averages.items():
            variables[f"{name}_average_{statistic}"] = (), getattr(series, statistic)
    if result.quantile_levels.size:
        coordinates["level"] = result.quantile_levels
        for name, series in result.observables.items():
            variables[f"{name}_quantiles"] = ("step", "level"), series.quantiles
    for name, histogram in result.histograms.items():
        variables[f"{name}_edges"] = (f"{name}_edge",), histogram.edges
        variables[f"{name}_counts"] = ("step", f"{name}_bin"), histogram.counts
        for outside in ("below", "above", "nan"):
            variables[f"{name}_{outside}"] = ("step",), getattr(histogram, outside)
    if (passage := result.passage) is not None:
        variables["stopped"] = (), passage.stopped
        variables["censored"] = (), passage.censored
        variables["stop_time"] = (), passage.restricted_mean
        variables["stop_time_sem"] = (), passage.sem
        variables["stop_time_is_lower_bound"] = (), passage.is_lower_bound
    if (final := result.final) is not None:
        coordinates["trajectory"] = result._native.study.first_trajectory + np.arange(final.stop_step.shape[-1])
        state = ("trajectory", "coordinate")[: final.x.ndim - len(result.shape)]
        variables["final_x"] = state, final.x
        variables["final_v"] = state, final.v
        variables["stop_step"] = ("trajectory",), final.stop_step
    return _dataset(result, variables, coordinates).assign_attrs(notes="\n".join(result.notes))
