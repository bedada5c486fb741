"""The keywords and their types, for editors and type checkers. The library's table of options has their meaning."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict, TypeVar

from . import _core
from ._reports import Progress
from ._schedule import Schedule
from ._types import Array, FilePath, Number

Numbers: TypeAlias = Number | str | Sequence[Number] | Array
Value: TypeAlias = Number | str | Sequence[Number | str] | Array | None
Count: TypeAlias = Number | str | None
Expressions: TypeAlias = str | Sequence[str] | Mapping[str, str | None] | None
Bins: TypeAlias = int | str | Sequence[Number | str] | None


class StudyOptions(TypedDict, total=False):
    """Everything that decides the answer. None stands for the default."""

    lr: Value | Schedule
    beta: Value | Schedule
    noise: Value | Schedule
    x0: Value
    v0: Value
    curvature: Value
    steps: Count
    trajectories: Count
    first_trajectory: Count
    seed: Count
    record_every: Count
    precision: Literal["double", "single"] | None
    loss: str | None
    gradient: str | Sequence[str] | None
    param: Mapping[str, Number] | str | Sequence[str] | None
    x0_spread: Value
    optimizer: Literal["momentum", "nesterov", "qhm", "adam", "adamw"] | None
    dampening: Value
    weight_decay: Value
    nu: Value
    beta2: Value
    eps: Value
    amsgrad: bool | None
    clip: Value
    bounds: Sequence[Number | None] | str | None
    distribution: Literal["normal", "uniform", "student", "stable"] | None
    dof: Value
    alpha: Value
    observe: Expressions
    sweep: Mapping[str, Numbers] | str | Sequence[str] | None
    zip: bool | None
    stop: str | Sequence[str] | None
    histogram: Mapping[str, Bins] | str | Sequence[str] | None
    quantiles: Numbers | None
    average: Expressions
    burn_in: Count


class ExactOptions(StudyOptions, total=False):
    """The keywords of `exact`."""

    progress: bool | Callable[[Progress], object] | None


class PlacedOptions(ExactOptions, total=False):
    """The keywords of `replay` and `validate`."""

    backend: Literal["auto", "reference", "cpu", "cuda"] | None
    threads: Count
    device: int | Sequence[int] | str | None


class RunOptions(PlacedOptions, total=False):
    """The keywords of `simulate_shard`."""

    checkpoint: FilePath | None
    checkpoint_every: Number | None
    final: FilePath | None


class SimulateOptions(RunOptions, total=False):
    """The keywords of `simulate`."""

    keep_final: bool | None


_PYTHON_ONLY = {
    "progress": "True or False to show or hide the bar, or a function of a Progress [a bar in a terminal or notebook]",
    "keep_final": "Hold each trajectory's last state and stopping step in Result.final [false]",
}

_PYTHON_FORMS = {
    "lr": "0.05, 'if(t<10, 0.05, 0.005)' or Schedule(array)",
    "x0": "5, or [1, 2] for two coordinates",
    "loss": "'(x^2-1)^2/4'",
    "param": "{'a': 0.3}",
    "bounds": "(-1, 1) or (0, None)",
    "optimizer": "'momentum', 'nesterov', 'qhm', 'adam' or 'adamw'",
    "distribution": "'normal', 'uniform', 'student' or 'stable'",
    "precision": "'double' or 'single'",
    "observe": "['x', 'loss'] or {'speed': 'abs(v)'}",
    "sweep": "{'lr': np.geomspace(0.01, 0.1, 32), 'beta': [0, 0.9]}",
    "stop": "'x >= 0'",
    "histogram": "'x', {'x': 64}, {'x': (-2, 2, 64)} or {'loss': (1e-6, 1, 64, 'log')}",
    "quantiles": "[0.05, 0.5, 0.95]",
    "average": "{'polyak': 'x'}",
    "backend": "'auto', 'reference', 'cpu' or 'cuda'",
    "device": "0, [0, 1] or 'all'",
}


def _help_entries() -> dict[str, str]:
    helps = dict(_PYTHON_ONLY)
    for option in _core.study_options() + _core.execution_options():
        helps[option.name] = f"{option.help} [{option.default}]" if option.default else option.help
    for name, form in _PYTHON_FORMS.items():
        helps[name] += f"\n    As in {form}"
    return {name: f"{name}\n    {text}" for name, text in helps.items()}


_HELP = _help_entries()
_Function = TypeVar("_Function", bound=Callable[..., object])


def lists_keywords(options: type) -> Callable[[_Function], _Function]:
    """Spells out `**options` in a function's signature and docstring, which is where notebooks look."""

    def decorate(function: _Function) -> _Function:
        names = list(options.__annotations__)
        signature = inspect.signature(function)
        *leading, _ = signature.parameters.values()
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
        vars(function)["__signature__"] = signature.replace(parameters=leading + keywords)
        entries = textwrap.indent("\n".join(_HELP[name] for name in names), "  ")
        function.__doc__ = f"{inspect.getdoc(function) or ''}\n\nKeywords, with their defaults in brackets:\n{entries}"
        return function

    return decorate
