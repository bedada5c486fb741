"""Python values as the text that the library's options take. The library alone decides what is valid."""

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NoReturn

import numpy as np

from . import _core


def _refuse(name: str, value: object, wanted: str) -> NoReturn:
    if callable(value):
        raise TypeError(f"{name} cannot be a Python function")
    raise TypeError(f"{name} is {value!r:.80} ({type(value).__name__}); it must be {wanted}")


def _plain(value: Any) -> Any:
    """Arrays and other ordered collections become lists, and NumPy's scalars Python's."""
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set):
        return list(value)
    return value


def scalar_text(name: str, value: Any) -> str:
    if not isinstance(value, float | int | str):
        value = _plain(value)
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | numbers.Integral):
        return str(int(value))
    if not isinstance(value, float | numbers.Real):
        _refuse(name, value, "a number or a string")
    number = float(value)
    # The shortest digits of 2.0**63 name the same float, but another count.
    return f"{number:.0f}" if number.is_integer() and abs(number) <= 2**64 else repr(number)


def list_text(name: str, value: Any) -> str:
    """A list in brackets, or a scalar."""
    if not isinstance(value, float | int | str):
        value = _plain(value)
    if isinstance(value, list):
        return f"[{','.join(scalar_text(f'an entry of {name}', entry) for entry in value)}]"
    return scalar_text(name, value)


def indices_text(name: str, value: Any) -> str:
    if isinstance(value, range) and value.step == 1:
        return f"{value.start}:{value.stop}"
    return list_text(name, value)


def joined_text(name: str, value: Any, separator: str) -> str:
    value = _plain(value)
    return separator.join(scalar_text(name, part) for part in (value if isinstance(value, list) else [value]))


def _bounds_text(name: str, value: Any) -> str:
    value = _plain(value)
    if isinstance(value, list) and len(value) == 2:
        value = ["-inf" if value[0] is None else value[0], "inf" if value[1] is None else value[1]]
    return joined_text(name, value, ":")


def _bins_text(name: str, value: Any) -> str:
    text = joined_text(name, value, ":")
    return text if ":" in text else f"auto:{text}"


def _path_text(name: str, value: Any) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        _refuse(name, value, "a path" + ("; keep_final=True holds the states in memory" if name == "final" else ""))
    return os.fsdecode(value)


_OPTIONS = {option.name: option for option in _core.study_options() + _core.execution_options()}
#: By an option's syntax: how to write its value or, for one that takes NAME=TEXT several times, each TEXT.
_WRITERS: dict[str, Callable[[str, Any], str]] = {
    "LO:HI": _bounds_text,
    "FILE": _path_text,
    "FILE.npy": _path_text,
    "NAME=FILE[:COLUMN[:LAST]]": _path_text,
    "[NAME=]EXPR": scalar_text,
    "NAME[=LO:HI:BINS[:log]]": _bins_text,
    "NAME=LO:HI:BINS[:log][,...]": _bins_text,
}


def _text(name: str, value: Any) -> str:
    return _WRITERS.get(_OPTIONS[name].syntax, list_text)(name, value)


def _entries(name: str, value: Any) -> list[str]:
    value = _plain(value)
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return [text for entry in value for text in _entries(name, entry)]
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        _refuse(name, value, "a dict with names as keys, a string or a list of strings")
    # The spaces keep a name that ends in < or > from joining the = as a comparison.
    texts = [key if entry is None else f"{key} = {_text(name, entry)}" for key, entry in value.items()]
    # The names of one dict are counted together.
    return [",".join(texts)] if name == "density" and texts else texts


def option_texts(name: str, value: object) -> list[str]:
    """The text for each use of the option, as it would follow its flag."""
    option = _OPTIONS[name]
    if "NAME" in option.syntax:
        return _entries(name, value)
    if option.is_repeated and option.syntax == "RULE" and isinstance(_plain(value), list):
        return [scalar_text(name, entry) for entry in _plain(value)]
    return [_text(name, value)]
