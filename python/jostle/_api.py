"""The functions of the package."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from . import _core
from ._keyword_help import lists_keywords
from ._keywords import ExactOptions, PlacedOptions, RunOptions, SimulateOptions
from ._paths import Paths
from ._reports import Check, Gpu, Machine, ShardReport, Validation, run_report
from ._request import make_request
from ._result import Result
from ._supervision import OnProgress, supervision
from ._text import indices_text, joined_text
from ._types import Array, FilePath, Number


class NoteWarning(UserWarning):
    """Something to know before trusting a result's figures. `Result.notes` keeps the same text.

    It also tells of a keyword that has no effect, and of a checkpoint that could not be saved.
    """


@contextmanager
def _call(options: Mapping[str, object], keywords: type) -> Iterator[tuple[_core.Request, OnProgress]]:
    request = make_request(options, keywords.__annotations__)
    request.on_warning = lambda text: warnings.warn(text.decode(errors="replace"), NoteWarning, stacklevel=3)
    try:
        with supervision(options) as on_progress:
            yield request, on_progress
    except ValueError as error:
        if "coordinates" in str(error):
            error.add_note(
                "An array gives a value to each coordinate. Schedule(array) gives one to each update, and "
                "sweep={name: array} one to each cell."
            )
        raise


def _announced(native: _core.Result) -> Result:
    for note in native.notes:
        warnings.warn(note, NoteWarning, stacklevel=3)
    return Result(native)


@lists_keywords(SimulateOptions)
def simulate(**options: Unpack[SimulateOptions]) -> Result:
    """Simulates an ensemble, and gives its statistics at each recorded step.

        r = simulate(loss="(x^2-1)^2/4", x0=-1, noise=2, steps=1e4, trajectories=3e4, stop="x >= 0",
                     sweep={"lr": np.geomspace(0.01, 0.1, 32), "beta": [0, 0.9]})

    The keywords are the command's flags with `_` for `-`, and give the same bytes. Bad input raises ValueError or
    TypeError before any work, and a machine that cannot do what is asked raises RuntimeError.
    """
    with _call(options, SimulateOptions) as (request, on_progress):
        return _announced(_core.simulate(request, on_progress))


@lists_keywords(ExactOptions)
def exact(**options: Unpack[ExactOptions]) -> Result:
    """Gives the closed-form moments of a study that is linear in its state and noise; ValueError for any other.

    `sem` is the standard error that the study's number of trajectories would have.
    """
    with _call(options, ExactOptions) as (request, on_progress):
        return _announced(_core.exact(request, on_progress))


@lists_keywords(PlacedOptions)
def replay(
    trajectory: Number | str | Sequence[Number] | Array | None = None, **options: Unpack[PlacedOptions]
) -> Paths:
    """Gives the paths of single trajectories, exactly as `simulate` runs them.

    `trajectory` holds their absolute indices, such as 7, [0, 10**12] or range(100). Without it, all of the study's
    are replayed if `trajectories` is given, and the first 8 if not.
    """
    with _call(options, PlacedOptions) as (request, on_progress):
        indices = None if trajectory is None else indices_text("trajectory", trajectory)
        return Paths(_core.replay(request, on_progress, indices, options.get("trajectories") is not None))


@lists_keywords(PlacedOptions)
def validate(**options: Unpack[PlacedOptions]) -> Validation:
    """Compares the bytes of each back end with those of `reference`, and the statistics with `exact`.

    With `backend`, only that one is compared, and it must be available. The answer is true if no check failed.
    """
    with _call(options, PlacedOptions) as (request, on_progress):
        native = _core.validate(request, on_progress)
    return Validation(native.passed, tuple(Check(c.name, c.outcome.name, c.detail) for c in native.checks))


@lists_keywords(RunOptions)
def simulate_shard(shard: tuple[int, int] | str, output: FilePath, **options: Unpack[RunOptions]) -> ShardReport:
    """Runs part I of N, given as (I, N) or "I/N" with I from 0, and saves it as a .json file for `merge`."""
    with _call(options, RunOptions) as (request, on_progress):
        native = _core.simulate_shard(request, on_progress, joined_text("shard", shard, "/"), os.fspath(output))
    return ShardReport(native.first_trajectory, native.trajectories, run_report(native.report))


def merge(parts: Iterable[FilePath] | FilePath) -> Result:
    """Joins every part of one study, in any order, into the bytes of an unsplit run.

    Raises ValueError if a part is missing, repeated, damaged or of another study.
    """
    paths = [parts] if isinstance(parts, str | os.PathLike) else parts
    return _announced(_core.merge([os.fspath(path) for path in paths]))


def load(path: FilePath) -> Result | Paths:
    """Reads the .json file of a result or of a replay, which `save` or the command wrote."""
    native = _core.load(os.fspath(path))
    return Paths(native) if isinstance(native, _core.Paths) else _announced(native)


def devices() -> Machine:
    """Lists the threads, instruction sets and GPUs that can be used. This starts CUDA, so call it after forking."""
    native = _core.devices()
    gpus = tuple(Gpu(g.number, g.name, g.architecture, g.multiprocessors, g.memory_bytes) for g in native.gpus)
    return Machine(native.threads, tuple(native.simd_targets), gpus, native.why_no_gpu)


def optimizers() -> dict[str, dict[str, Any]]:
    """The built-in update rules, each as keywords to change and pass on: `simulate(**optimizers()["lion"])`."""
    return {
        f"{preset.name} with {preset.with_option}" if preset.with_option else preset.name: {
            "state": dict.fromkeys(preset.state, 0),
            "update": preset.update,
            **dict(preset.settings),
        }
        for preset in _core.optimizers()
    }
