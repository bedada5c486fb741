"""The statistics of a study."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _core, _datasets, _plots
from ._record import Named, Record
from ._reports import RunReport, run_report
from ._statistics import Correlation, Density, Exit, FinalStates, Histogram, Passage, Rare, Series
from ._types import Counts, Floats

if TYPE_CHECKING:
    import pandas
    import xarray


class Result(Record[Series]):
    """The statistics of an ensemble: `r["v"].mean`, `.var` and `.sem` have the shape `(*axes, rows)`."""

    _native: _core.Result

    def __init__(self, native: _core.Result) -> None:
        self._native = native
        #: Where it ran and how long it took.
        self.report: RunReport = run_report(native.report)
        #: Each trajectory's last state, under `keep_final=True`.
        self.final: FinalStates | None = (
            FinalStates._from_arrays(self._groups["final"][""]) if native.has_final else None
        )

    def _series(self, group: str) -> dict[str, Series]:
        return Named(
            {
                name: Series(name, **{"quantiles": np.empty((*arrays["mean"].shape, 0)), **arrays})
                for name, arrays in self._groups[group].items()
            }
        )

    @cached_property
    def observables(self) -> dict[str, Series]:
        return self._series("observables")

    @cached_property
    def averages(self) -> dict[str, Series]:
        """The time averages by name, across the trajectories that never stopped."""
        return self._series("averages")

    @cached_property
    def histograms(self) -> dict[str, Histogram]:
        """By the name of their observable."""
        entries = self._groups["histograms"].items()
        return Named({name: Histogram(name, self._native.is_logarithmic(name), **arrays) for name, arrays in entries})

    @cached_property
    def densities(self) -> dict[str, Density]:
        """By the name of their quantity, or by those of both with a comma between them: "x[0],x[1]"."""
        return Named({name: Density(name, **arrays) for name, arrays in self._groups["densities"].items()})

    @cached_property
    def correlations(self) -> dict[str, Correlation]:
        """By the name of their quantity."""
        return Named({name: Correlation(name, **arrays) for name, arrays in self._groups["correlations"].items()})

    @cached_property
    def passage(self) -> Passage | None:
        """The stopping times, if the study has a `stop`."""
        return Passage(**self._groups["passage"][""]) if self._groups["passage"] else None

    @cached_property
    def exits(self) -> dict[str, Exit]:
        """By name, in the order of `stop`. A lone unnamed one is called "stop", and several "stop1", "stop2"..."""
        if self.passage is None:
            return Named()
        conditional = self.passage.is_lower_bound
        entries = self._groups["exits"].items()
        return Named({name: Exit(name, **arrays, time_is_conditional=conditional) for name, arrays in entries})

    @cached_property
    def rare(self) -> Rare | None:
        """How the splitting went, and the escape rate, if the study has `rare`."""
        return Rare(**self._groups["rare"][""]) if self._groups["rare"] else None

    @property
    def count(self) -> Counts:
        """`(*axes, rows)`: the trajectories that have not stopped."""
        return np.asarray(self._groups[""][""]["count"])

    @property
    def survival(self) -> Floats:
        """`(*axes, rows)`: the share of the trajectories that have not stopped."""
        return self.count / self._native.study.trajectories

    @property
    def diverged(self) -> Counts:
        """`(*axes,)`: the trajectories whose state ends non-finite."""
        return np.asarray(self._groups[""][""]["diverged"])

    @property
    def quantile_levels(self) -> Floats:
        """The levels along the last axis of each observable's `quantiles`."""
        return self._native.study.quantiles

    @property
    def exact(self) -> bool:
        """Whether these are closed-form moments."""
        return self._native.exact

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the figures."""
        return self._native.notes

    def cell(self, *index: int) -> Result:
        """A copy of one cell as a result without a sweep. Give one index for each axis."""
        place = np.arange(self.diverged.size).reshape(self.shape)[index]
        if np.ndim(place) != 0:
            raise IndexError(f"the sweep has the shape {self.shape}; give one whole number for each axis")
        one = Result(self._native.cell(int(place)))
        # After unpickling, only this object has the final states.
        if one.final is None and self.final is not None:
            one.final = FinalStates._from_arrays({name: values[index] for name, values in self.final._arrays().items()})
        return one

    def to_pandas(
        self, table: Literal["main", "cells", "exits", "histograms", "densities", "correlations"] = "main"
    ) -> pandas.DataFrame:
        """One of the tidy tables that the CSV files hold. "cells" has stopping times and time averages."""
        return self._frame("" if table == "main" else table)

    def to_xarray(self) -> xarray.Dataset:
        """Every array, with the swept settings and `step` as dimensions."""
        return _datasets.result_dataset(self)

    # These take the result as their first argument, and so serve as methods.
    plot = _plots.plot
    plot_bands = _plots.plot_bands
    plot_survival = _plots.plot_survival
    plot_density = _plots.plot_density
    plot_autocorrelation = _plots.plot_autocorrelation
    plot_sweep = _plots.plot_sweep
    plot_heatmap = _plots.plot_heatmap

    def __reduce__(self) -> tuple[Callable[[str], Result], tuple[str], dict[str, Any]]:
        return _from_json, (self.to_json(),), {"report": self.report, "final": self.final}

    def __repr__(self) -> str:
        lines = self._heading("closed form" if self.exact else f"{self._native.study.trajectories:,} trajectories")
        if self.shape:
            groups = {"observables": self.observables, "averages": self.averages}
            lines += [f"{kind}: {', '.join(group)}" for kind, group in groups.items() if group]
        else:
            lines += [_summary(f"{name} at the last step", series) for name, series in self.observables.items()]
            lines += [_summary(f"time average {name}", series) for name, series in self.averages.items()]
        if self.passage is not None:
            lines.append(_passage_summary(self.passage))
        if self.rare is not None or len(self.exits) > 1:
            lines += [_exit_summary(entry) for entry in self.exits.values()]
        for kind in ("histograms", "densities", "correlations"):
            if names := ", ".join(getattr(self, kind)):
                lines.append(f"{kind}: {names}")
        if self.quantile_levels.size:
            lines.append("quantiles: " + ", ".join(f"{level:g}" for level in self.quantile_levels))
        return "\n  ".join(lines + [f"note: {note}" for note in self.notes])


def _from_json(text: str) -> Result:
    return Result(_core.parse_result(text))


def _summary(title: str, series: Series) -> str:
    return f"{title}: mean {series.mean.flat[-1]:.6g} +/- {series.sem.flat[-1]:.2g}, var {series.var.flat[-1]:.6g}"


def _exit_summary(entry: Exit) -> str:
    if entry.probability.ndim > 0:
        return f"exit {entry.name}: probability from {entry.probability.min():.3g} to {entry.probability.max():.3g}"
    if entry.probability == 0:
        return f"exit {entry.name}: probability below {entry.upper_bound:.2g}"
    return f"exit {entry.name}: probability {entry.probability:.6g} +/- {entry.sem:.2g}"


def _passage_summary(passage: Passage) -> str:
    counts = f"passage: {passage.stopped.sum():,} stopped, {passage.censored.sum():,} censored"
    if passage.stopped.ndim > 0:
        return counts
    relation = "at least " if passage.is_lower_bound else ""
    return f"{counts}; mean stopping time {relation}{passage.restricted_mean:.6g} +/- {passage.sem:.2g}"
