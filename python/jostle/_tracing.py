"""Puts the text of each Python function among a call's keywords in its place. Text is a study's identity in files."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import is_array
from ._traced import Shape, Trace, Traced
from ._traced_text import expression_text, rule_text

_SYNTAX = {option.name: option.syntax for option in _core.study_options()}
_TAKE_FUNCTIONS = {
    name
    for name, syntax in _SYNTAX.items()
    if syntax in ("VALUE", "EXPR", "RULE", "[NAME=]EXPR", "NAME=START", "NAME=VALUE")
}
_LIKE_X = ("x", "v", "g", "grad", "i", "z", "u", "s", "s_max")
_BUILT_IN = {*_LIKE_X, "t", "loss", *_SYNTAX}
#: What a first argument of another name stands for. Elsewhere it could as well mean a state or the time.
_MAIN_ARGUMENTS = {"loss": "x", "gradient": "x", "lr": "t", "beta": "t"}


def _holds_function(value: object) -> bool:
    entries = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return callable(value) or any(map(callable, entries))


def _entries_of(value: Any) -> Mapping[str, Any]:
    """Those that are given as NAME=TEXT have no value."""
    if isinstance(value, Mapping):
        return value
    texts = value if isinstance(value, list | tuple) else [value]
    return {text.partition("=")[0].strip(): "" for text in texts if isinstance(text, str)}


class _Tracer:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        #: What the study's own names hold, where they are not given as text.
        self.given: dict[str, Any] = {}
        for option in ("state", "sweep", "param", "data"):
            entries = _entries_of(options.get(option))
            self.given |= {name: self._shape_of(option, value) for name, value in entries.items()}
        self.trace = Trace(lambda name: name in self.given)

    def _shape_of(self, option: str, value: Any) -> Shape:
        if option == "sweep" or (option == "param" and isinstance(value, int | float | np.number)):
            return ()
        if not is_array(value):
            return (None,) if option != "state" else self._shape_of_x()
        shape: Shape = np.shape(value)[1 if option == "data" else 0 :]
        return () if np.prod(np.array(shape)) == 1 else shape

    def _shape_of_x(self) -> Shape:
        dimensions, start = self.options.get("dimensions"), self.options.get("x0")
        if dimensions is not None and not isinstance(dimensions, str):
            return (int(dimensions),)
        return (len(start),) if isinstance(start, list | tuple | np.ndarray) and np.ndim(start) == 1 else (None,)

    def _argument(self, name: str) -> Traced:
        return self.trace.name(name, self.given.get(name, self._shape_of_x() if name in _LIKE_X else ()))

    def _parameters(self, function: Callable[..., Any]) -> list[inspect.Parameter]:
        """An argument with a default keeps it, unless the study defines that name."""
        settings = {name for name, value in self.options.items() if _SYNTAX.get(name) == "VALUE" and value is not None}
        return [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            and (parameter.default is parameter.empty or parameter.name in settings | self.given.keys())
        ]

    def _bind(self, option: str, function: Callable[..., Any]) -> list[tuple[inspect.Parameter, str]]:
        """Each argument, and the name in the study that it stands for."""
        main = _MAIN_ARGUMENTS.get(option)
        if isinstance(function, np.ufunc):
            if main is None:
                raise TypeError(
                    f"{option} is a bare ufunc; say what it applies to, as in lambda x: np.{function.__name__}(x)"
                )
            return [(inspect.Parameter(main, inspect.Parameter.POSITIONAL_ONLY), main)]
        parameters = self._parameters(function)
        bound = []
        for position, parameter in enumerate(parameters):
            name = parameter.name
            if name not in self.given and name not in _BUILT_IN:
                if position > 0 or main is None or any(other.name == main for other in parameters):
                    raise TypeError(
                        f"{option} takes the argument {name}, which is no name of this study; "
                        "call it x, v or t, or give it as a param"
                    )
                name = main
            bound.append((parameter, name))
        return bound

    def _text(self, option: str, function: Callable[..., Any]) -> str:
        bound = self._bind(option, function)
        positional = [self._argument(name) for parameter, name in bound if parameter.kind == parameter.POSITIONAL_ONLY]
        keywords = {
            parameter.name: self._argument(name)
            for parameter, name in bound
            if parameter.kind != parameter.POSITIONAL_ONLY
        }
        returned = function(*positional, **keywords)
        if returned is None:
            raise TypeError(f"the function for {option} returns nothing")
        if option == "update":
            self._check_states_are_returned([name for _, name in bound], returned)
            return rule_text(self.trace, self._targets(returned))
        if isinstance(returned, Traced) or np.asarray(returned).dtype != object:
            return expression_text(self.trace, self.trace.value_of(returned))
        entries = [expression_text(self.trace, self.trace.value_of(entry)) for entry in np.ravel(returned)]
        return entries[0] if len(entries) == 1 else f"[{', '.join(entries)}]"

    def _check_states_are_returned(self, taken: list[str], returned: Any) -> None:
        """After m *= 0.9 its author expects a new m, which only the returned values can give."""
        states = {"v", *_entries_of(self.options.get("state"))} - set(returned if isinstance(returned, Mapping) else ())
        for name in taken:
            if name in states:
                raise TypeError(
                    f"update takes the state {name} and does not return it; "
                    f"return {{'x': ..., '{name}': ...}}, even if {name} is to stay as it is"
                )

    def _targets(self, returned: Any) -> dict[str, Traced]:
        targets = {}
        for name, value in (returned if isinstance(returned, Mapping) else {"x": returned}).items():
            if not isinstance(name, str) or not name.isidentifier():
                raise TypeError(f"update returns the key {name!r:.40}; its keys must be x, v or the names of states")
            if isinstance(value, Traced) or np.asarray(value).dtype != object:
                targets[name] = self.trace.value_of(value)
            else:
                targets |= {f"{name}[{index}]": self.trace.value_of(entry) for index, entry in enumerate(value)}
        return targets

    def replace(self, option: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: self._text(option, entry) if callable(entry) else entry for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self.replace(option, entry) for entry in value]
        if not callable(value):
            return value
        name = getattr(value, "__name__", "")
        is_named = _SYNTAX[option] == "[NAME=]EXPR" and name.isidentifier() and name not in _BUILT_IN
        return {name: self._text(option, value)} if is_named else self._text(option, value)


def with_functions_as_text(options: Mapping[str, object]) -> tuple[Mapping[str, object], dict[str, Any]]:
    """The keywords, and the arrays that their functions captured, which become params."""
    names = [name for name, value in options.items() if name in _TAKE_FUNCTIONS and _holds_function(value)]
    if not names:
        return options, {}
    first, second = _Tracer(options), _Tracer(options)
    texts = {name: first.replace(name, options[name]) for name in names}
    for name in names:
        again = second.replace(name, options[name])
        arrays = second.trace.arrays.items()
        if str(again) != str(texts[name]) or not all(
            np.array_equal(first.trace.arrays.get(key, ()), array, equal_nan=True) for key, array in arrays
        ):
            raise ValueError(
                f"{name} computes something else each time it is called, as np.random would, and only one call "
                "is traced. For noise, take the argument z or u, and use z[0] or z[:]"
            )
    return {**options, **texts}, first.trace.arrays
