"""Small records about a run or a machine."""

from dataclasses import dataclass
from typing import NamedTuple

from . import _core


class Progress(NamedTuple):
    """What a `progress` function gets, some ten times a second and once at the end."""

    fraction: float
    """From 0 to 1, work that a checkpoint held included."""
    seconds_elapsed: float
    seconds_left: float
    """At the pace so far."""


class RunReport(NamedTuple):
    """How a result came about. It varies between equal runs, so no file holds it."""

    backend: str
    """Such as "cpu (AVX3, 2 threads)"."""
    seconds: float
    updates: float
    """Over all cells and trajectories. A shard counts stopped ones too."""


def run_report(native: _core.RunReport) -> RunReport:
    return RunReport(native.backend, native.seconds, native.updates)


class ShardReport(NamedTuple):
    """A shard's own trajectories. Shards divide at multiples of 256, so some may have none."""

    first_trajectory: int
    trajectories: int
    report: RunReport


class Check(NamedTuple):
    """One comparison that `validate` made."""

    name: str
    outcome: str
    """One of "passed", "failed" and "skipped"."""
    detail: str


@dataclass(frozen=True)
class Validation:
    """True if no check failed."""

    passed: bool
    checks: tuple[Check, ...]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(f"{check.outcome:8}{check.name}: {check.detail}" for check in self.checks)


class Gpu(NamedTuple):
    """A CUDA device."""

    number: int
    name: str
    architecture: int
    """90 for compute capability 9.0."""
    multiprocessors: int
    memory_bytes: int


class Machine(NamedTuple):
    """What a study can run on."""

    threads: int
    simd_targets: tuple[str, ...]
    """The instruction sets that this processor has, with the one in use first."""
    gpus: tuple[Gpu, ...]
    why_no_gpu: str
    """Empty if there are GPUs."""
