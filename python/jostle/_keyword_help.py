"""The keywords in signatures and docstrings. The library's table of options has their meaning."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TypeVar

from . import _core

_PYTHON_ONLY = {
    "progress": "True or False to show or hide the bar, or a function of a Progress [a bar in a terminal or notebook]",
    "keep_final": "Hold each trajectory's last state and stopping step in Result.final [false]",
}

_PYTHON_FORMS = {
    "lr": "0.05, 'if(t<10, 0.05, 0.005)' or Schedule(array)",
    "x0": "5, or [1, 2] for two coordinates",
    "loss": "'(x^2-1)^2/4'",
    "param": "{'a': 0.3, 'h': '1/(i+1)', 'A': matrix}",
    "data": "{'a': features, 'y': frame['label']} or {'y': 'table.csv:label'}",
    "bounds": "(-1, 1) or (0, None)",
    "observe": "['x', 'loss'] or {'speed': 'abs(v)'}",
    "sweep": "{'lr': np.geomspace(0.01, 0.1, 32), 'beta': [0, 0.9]}",
    "stop": "{'left': 'x <= -1', 'right': 'x >= 1'}",
    "rare": "'right'",
    "histogram": "'x', {'x': 64}, {'x': (-2, 2, 64)} or {'loss': (1e-6, 1, 64, 'log')}",
    "quantiles": "[0.05, 0.5, 0.95]",
    "average": "{'polyak': 'x'}",
    "record": "[0, 10, 500] or np.geomspace(1, 1e5, 60)",
    "density": "{'x': (-2, 2, 100)}; two names are counted together, and a list of dicts gives several densities",
    "correlate": "{'x': 200}",
    "state": "{'m': 0, 'w': 'x'}",
    "device": "0, [0, 1] or 'all'",
}


def _help_entries() -> dict[str, str]:
    helps = dict(_PYTHON_ONLY)
    for option in _core.study_options() + _core.execution_options():
        helps[option.name] = f"{option.help} [{option.default}]" if option.default else option.help
        if "|" in option.syntax and option.syntax.islower():
            helps[option.name] += f"\n    One of {', '.join(map(repr, option.syntax.split('|')))}"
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
