"""The paths of single trajectories."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _datasets, _plots
from ._record import Named, Record
from ._request import make_request
from ._types import Counts, Floats

if TYPE_CHECKING:
    import pandas
    import xarray


class Paths(Record[Floats]):
    """Observables along single trajectories: `p["x"]` is `(*axes, trajectories, rows)`, and NaN once one stops."""

    _native: _core.Paths

    def __init__(self, native: _core.Paths) -> None:
        self._native = native

    @cached_property
    def observables(self) -> dict[str, Floats]:
        return Named({name: arrays["values"] for name, arrays in self._groups["observables"].items()})

    @property
    def trajectories(self) -> Counts:
        """Their absolute indices."""
        return self._native.trajectories

    @property
    def stop_step(self) -> Counts:
        """`(*axes, trajectories)`; -1 for one that never stopped."""
        return np.asarray(self._groups[""][""]["stop_step"])

    @property
    def exit(self) -> Counts | None:
        """The same shape: the number of the exit taken, or -1. None unless the exits are named or several."""
        return self._groups[""][""].get("exit")

    def to_pandas(self) -> pandas.DataFrame:
        """The tidy table that the CSV file holds."""
        return self._frame("")

    def to_xarray(self) -> xarray.Dataset:
        """Every array, with the swept settings, `trajectory` and `step` as dimensions."""
        return _datasets.paths_dataset(self)

    plot = _plots.plot

    def __reduce__(self) -> tuple[Callable[..., Paths], tuple[object, ...]]:
        observables = [(name, values.ravel()) for name, values in self.observables.items()]
        exits = [] if self.exit is None else self.exit.ravel().tolist()
        return _assemble, (self.study, self.trajectories, self.steps, self.stop_step.ravel(), observables, exits)

    def __repr__(self) -> str:
        lines = self._heading(f"{len(self.trajectories):,} trajectories")
        return "\n  ".join([*lines, "observables: " + ", ".join(self)])


def _assemble(
    study: dict[str, Any],
    trajectories: Counts,
    steps: Counts,
    stop_step: Counts,
    observables: Any,
    exits: Sequence[int] = (),
) -> Paths:
    native_study = make_request(study, study.keys()).study
    return Paths(_core.assemble_paths(native_study, trajectories, steps, stop_step, observables, exits))
