"""The groups of arrays in a result. In their shapes, `*axes` is the shape of the sweep, and is empty without one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._types import Counts, Floats

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Series:
    """Statistics across trajectories: `(*axes, rows)` for an observable, and `(*axes,)` for a time average."""

    name: str
    mean: Floats
    var: Floats
    """The unbiased sample variance: NaN below two trajectories."""
    sem: Floats
    """The standard error of the mean."""
    quantiles: Floats
    """With one more axis, last, for the levels in `Result.quantile_levels`. Time averages have none."""

    @property
    def std(self) -> Floats:
        """The standard deviation."""
        return np.sqrt(self.var)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Counts of an observable at each recorded step."""

    name: str
    log: bool
    """Whether the bins are evenly spaced in the logarithm."""
    edges: Floats
    """`(*axes, bins + 1)`"""
    counts: Counts
    """`(*axes, rows, bins)`"""
    below: Counts
    """`(*axes, rows)`, as are `above` and `nan`: the values that no bin holds."""
    above: Counts
    nan: Counts

    @property
    def density(self) -> Floats:
        """`(*axes, rows, bins)`. It integrates to the share of the running trajectories that lies inside the edges."""
        total = self.counts.sum(axis=-1) + self.below + self.above + self.nan
        with np.errstate(invalid="ignore"):
            density: Floats = self.counts / (total[..., None] * np.diff(self.edges)[..., None, :])
        return density


@dataclass(frozen=True, eq=False)
class Density:
    """Counts of one quantity, or of two together, over every step after the burn-in."""

    name: str
    edges: Floats
    """`(*axes, bins + 1)`"""
    counts: Counts
    """`(*axes, bins)`, or `(*axes, bins, y bins)`."""
    density: Floats
    """The same shape. It integrates to the share of the values that lies inside the edges."""
    outside: Counts
    """`(*axes,)`: the values that no bin holds, NaN included."""
    y_edges: Floats | None = None
    """Those of the second quantity."""


@dataclass(frozen=True, eq=False)
class Correlation:
    """A quantity against its own past, across the trajectories that never stopped. Arrays are `(*axes, lags + 1)`."""

    name: str
    mean: Floats
    """Of the time average of x(t) x(t - lag), over the pairs whose steps are both after the burn-in."""
    sem: Floats
    autocovariance: Floats
    """That mean, less the square of the mean of x over the same pairs."""
    autocorrelation: Floats
    integrated_time: Floats
    """`(*axes,)`: 1 + twice the sum of the autocorrelation from lag 1: the steps that one independent value takes."""

    @property
    def lags(self) -> Counts:
        """`(lags + 1,)`, from 0."""
        return np.arange(self.mean.shape[-1])


@dataclass(frozen=True, eq=False)
class Passage:
    """When the stop condition first held. Each array is `(*axes,)`."""

    stopped: Counts
    censored: Counts
    """The trajectories still running after the last step."""
    restricted_mean: Floats
    """The mean of min(stopping step, steps)."""
    sem: Floats

    @property
    def is_lower_bound(self) -> np.ndarray[Shape, np.dtype[np.bool_]]:
        """Where any are censored, `restricted_mean` is only a lower bound on the mean stopping time."""
        return self.censored > 0


@dataclass(frozen=True, eq=False)
class Exit:
    """One way of stopping. Each array is `(*axes,)`."""

    name: str
    count: Counts
    """Of the study's own trajectories, also for a rare exit."""
    probability: Floats
    """Of taking it by the last step."""
    sem: Floats
    upper_bound: Floats
    """Where the probability is 0, what it is below at 95% confidence. NaN elsewhere."""
    time: Floats
    """The mean step of those that took it."""
    time_sem: Floats
    time_is_conditional: np.ndarray[Shape, np.dtype[np.bool_]]
    """Where any are censored, `time` is conditional on leaving by the last step."""


@dataclass(frozen=True, eq=False)
class Rare:
    """How the splitting went. Its estimate is in the rare exit's entry. Each array is `(*axes,)`."""

    stages: Counts
    died_out: Counts
    """The repeats in which some stage had no survivor."""
    stalled: Counts
    """1 where the score stopped rising short of the exit."""
    effective_repeats: Floats
    """How many equal repeats the estimate is worth."""
    effective_ancestors: Floats
    """How many walkers of the first stage, in equal shares, the arrivals of one repeat descend from."""
    inferred_rate: Floats
    """For each step. NaN unless there is one exit, nothing depends on t, and the rate has settled."""
    inferred_rate_sem: Floats
    inferred_mean_time: Floats
    updates: Floats


@dataclass(frozen=True, eq=False)
class FinalStates:
    """Each trajectory's state after the last step, or at the step where it stopped."""

    x: Floats
    """`(*axes, trajectories)`, as is each state, with one more axis for the coordinates above one dimension."""
    v: Floats | None
    """None if the update rule has none."""
    stop_step: Counts
    """`(*axes, trajectories)`; -1 for one that never stopped."""
    states: dict[str, Floats] = field(default_factory=dict)
    """The rule's other states. Those of adam and adamw are left out, unless the study adds a `state` of its own."""
    exit: Counts | None = None
    """The place in `Result.exits` of the one taken, or -1. None unless the exits are named or several."""

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, Any]) -> "FinalStates":
        states = dict(arrays)
        taken = states.pop("exit", None)
        return cls(states.pop("x"), states.pop("v", None), states.pop("stop_step"), states, taken)

    def _arrays(self) -> dict[str, Any]:
        # One that an earlier release pickled has no states.
        arrays = {
            "x": self.x,
            "v": self.v,
            **getattr(self, "states", {}),
            "stop_step": self.stop_step,
            "exit": self.exit,
        }
        return {name: values for name, values in arrays.items() if values is not None}
