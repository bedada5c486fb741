"""The extension, whose source is in python/extension. Its arrays are flat, read-only views."""

from collections.abc import Callable, Sequence
from enum import Enum
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Counts: TypeAlias = NDArray[np.int64]
_Path: TypeAlias = str | PathLike[str]
_OnProgress: TypeAlias = Callable[[float, float, float], object] | None

version: str
numerics_version: int

class Option:
    name: str
    default: str
    help: str

class Axis:
    name: str
    values: _Floats

class Study:
    trajectories: int
    first_trajectory: int
    sweep: list[Axis]
    zip: bool
    quantiles: _Floats
    shape: list[int]
    def swept_value(self, axis: int, cell: int, /) -> float: ...
    def to_json(self) -> str: ...

class Request:
    on_warning: Callable[[bytes], object] | None
    study: Study
    def set_option(self, name: str, text: bytes, /) -> None: ...
    def set_schedule(self, name: str, values: _Floats, /) -> None: ...
    def keep_final(self) -> None: ...

class Series:
    name: str
    mean: _Floats
    var: _Floats
    sem: _Floats
    quantiles: _Floats

class Histogram:
    name: str
    log: bool
    edges: _Floats
    counts: _Counts
    below: _Counts
    above: _Counts
    nan: _Counts

class Passage:
    stopped: _Counts
    censored: _Counts
    restricted_mean: _Floats
    sem: _Floats

class FinalStates:
    dimensions: int
    x: _Floats
    v: _Floats
    stop_step: _Counts

class RunReport:
    backend: str
    seconds: float
    updates: float

class _Record:
    study: Study
    steps: _Counts
    def columns(self, table: str, /) -> list[tuple[str, NDArray[Any] | list[str]]]: ...
    def to_json(self) -> str: ...
    def save(self, path: _Path, /) -> None: ...

class Result(_Record):
    exact: bool
    count: _Counts
    diverged: _Counts
    observables: list[Series]
    averages: list[Series]
    histograms: list[Histogram]
    passage: Passage | None
    final: FinalStates | None
    notes: list[str]
    report: RunReport
    def cell(self, index: int, /) -> Result: ...

class PathValues:
    name: str
    values: _Floats

class Paths(_Record):
    trajectories: _Counts
    stop_step: _Counts
    observables: list[PathValues]

class ShardReport:
    first_trajectory: int
    trajectories: int
    report: RunReport

class Outcome(Enum):
    passed = 0
    failed = 1
    skipped = 2

class Check:
    name: str
    outcome: Outcome
    detail: str

class Validation:
    checks: list[Check]
    passed: bool

class Gpu:
    number: int
    name: str
    architecture: int
    multiprocessors: int
    memory_bytes: int

class Machine:
    threads: int
    simd_targets: list[str]
    gpus: list[Gpu]
    why_no_gpu: str

def study_options() -> list[Option]: ...
def execution_options() -> list[Option]: ...
def simulate(request: Request, on_progress: _OnProgress) -> Result: ...
def exact(request: Request, on_progress: _OnProgress) -> Result: ...
def validate(request: Request, on_progress: _OnProgress) -> Validation: ...
def replay(request: Request, on_progress: _OnProgress, indices: str) -> Paths: ...
def simulate_shard(request: Request, on_progress: _OnProgress, shard: str, part: _Path) -> ShardReport: ...
def merge(parts: Sequence[_Path], /) -> Result: ...
def devices() -> Machine: ...
def load(path: _Path, /) -> Result: ...
def parse_result(json: str, /) -> Result: ...
def assemble_paths(
    study: Study,
    trajectories: _Counts,
    steps: _Counts,
    stop_step: _Counts,
    observables: Sequence[tuple[str, _Floats]],
    /,
) -> Paths: ...
