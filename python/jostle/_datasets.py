"""Results and paths as xarray datasets."""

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
    variables = {label: (tuple(names), values) for *_, label, names, values in record._native.arrays()} | variables
    swept = {name: ("cell" if study.zip else name, values) for name, values in record.axes.items()}
    return xarray.Dataset(
        {name: (axes + dimensions, values) for name, (dimensions, values) in variables.items()},
        {**swept, "step": record.steps, **coordinates},
        {"study": study.to_json()},
    )


def paths_dataset(paths: Paths) -> xarray.Dataset:
    return _dataset(paths, {}, {"trajectory": paths.trajectories})


def result_dataset(result: Result) -> xarray.Dataset:
    variables: Variables = {}
    coordinates: dict[str, Any] = {"level": result.quantile_levels} if result.quantile_levels.size else {}
    if result.passage is not None:
        variables["stop_time_is_lower_bound"] = (), result.passage.is_lower_bound
    for name, correlation in result.correlations.items():
        coordinates[f"{name}_lag"] = correlation.lags
    for name, density in result.densities.items():
        for dimension, edges in (("bin", density.edges), ("y_bin", density.y_edges)):
            if edges is not None:
                # Every cell has the same bins.
                own = edges.reshape(-1, edges.shape[-1])[0]
                coordinates[f"{name}_density_{dimension}"] = (own[:-1] + own[1:]) / 2
    # After unpickling, only the Python object has the final states.
    if (final := result.final) is not None:
        coordinates["trajectory"] = result._native.study.first_trajectory + np.arange(final.stop_step.shape[-1])
        for name, values in final._arrays().items():
            dimensions = ("trajectory", "coordinate")[: values.ndim - len(result.shape)]
            variables[name if name == "stop_step" else f"final_{name}"] = dimensions, values
    return _dataset(result, variables, coordinates).assign_attrs(notes="\n".join(result.notes))
