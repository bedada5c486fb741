"""Huge ensembles of noisy optimiser trajectories, with the same bytes on any CPU or GPU.

    r = jostle.simulate(lr=0.05, beta=0.9, steps=50, trajectories=1e6)
    r.steps, r["v"].mean, r["v"].var, r.plot()

`help(jostle.simulate)` lists every keyword.
"""

from . import _core
from ._api import NoteWarning, devices, exact, load, merge, optimizers, replay, simulate, simulate_shard, validate
from ._keywords import ExactOptions, PlacedOptions, RunOptions, SimulateOptions
from ._paths import Paths
from ._reports import Check, Gpu, Machine, Progress, RunReport, ShardReport, Validation
from ._result import Result
from ._schedule import Schedule
from ._statistics import Correlation, Density, Exit, FinalStates, Histogram, Passage, Rare, Series

__version__ = _core.version
#: Changes if the bits that a study gives ever must.
NUMERICS_VERSION = _core.numerics_version

__all__ = [
    "NUMERICS_VERSION",
    "Check",
    "Correlation",
    "Density",
    "ExactOptions",
    "Exit",
    "FinalStates",
    "Gpu",
    "Histogram",
    "Machine",
    "NoteWarning",
    "Passage",
    "Paths",
    "PlacedOptions",
    "Progress",
    "Rare",
    "Result",
    "RunOptions",
    "RunReport",
    "Schedule",
    "Series",
    "ShardReport",
    "SimulateOptions",
    "Validation",
    "devices",
    "exact",
    "load",
    "merge",
    "optimizers",
    "replay",
    "simulate",
    "simulate_shard",
    "validate",
]
