"""Keywords as a request to the library, and a study as keywords again."""

import json
import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import DataNotKept, check_same_index, from_library, is_array, set_array
from ._keywords import SimulateOptions
from ._schedule import Schedule
from ._text import option_texts
from ._tracing import with_functions_as_text

_SETTINGS = {option.name for option in _core.study_options() if option.syntax == "VALUE"}


def _refuse_keyword(name: str) -> None:
    if name in SimulateOptions.__annotations__:
        raise TypeError(f"{name} does not apply to this function; simulate takes it")
    raise TypeError(f"there is no option {name!r}{_core.suggestion(name)}")


def _without_arrays(request: _core.Request, option: str, value: object) -> object:
    """Gives the request those entries of `param` or `data` that need no text, and returns the others."""
    if option == "data" and hasattr(value, "columns"):
        raise TypeError("data takes names, as in data={'a': frame[features], 'y': frame['label']}")
    if option not in ("param", "data") or not isinstance(value, Mapping):
        return value
    if option == "data":
        check_same_index(value)
    others = {}
    for name, entry in value.items():
        if isinstance(name, str) and (is_array(entry) or isinstance(entry, os.PathLike | DataNotKept)):
            set_array(request, option, name, entry)
        else:
            others[name] = entry
    return others


def make_request(options: Mapping[str, object], allowed: Collection[str]) -> _core.Request:
    for name in options:
        if name not in allowed:
            _refuse_keyword(name)
    request = _core.Request()
    options, captured = with_functions_as_text(options)
    for name, array in captured.items():
        set_array(request, "param", name, array)
    for name, value in options.items():
        if value is None or name == "progress":
            continue
        if name == "keep_final":
            if not isinstance(value, bool | np.bool_):
                raise TypeError(f"keep_final is {value!r}; it must be True or False")
            if value:
                request.keep_final()
        elif isinstance(value, Schedule):
            request.set_schedule(name, value.values)
        elif name in _SETTINGS and isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == np.float64:
            request.set_vector(name, np.ascontiguousarray(value))
        else:
            for text in option_texts(name, _without_arrays(request, name, value)):
                request.set_option(name, text.encode(errors="surrogateescape"))
    return request


def keywords_of(study: _core.Study) -> dict[str, Any]:
    keywords: dict[str, Any] = {
        name: Schedule(value["schedule"]) if isinstance(value, dict) and name != "data" else value
        for name, value in json.loads(study.to_json()).items()
    }
    keywords["seed"] = int(keywords["seed"])
    for option, entries in (("param", study.param), ("data", study.data)):
        if entries:
            keywords[option] = {name: from_library(value) for name, value in entries.items()}
    if "sweep" in keywords:
        keywords["sweep"] = {axis.name: axis.values.tolist() for axis in study.sweep}
    return keywords
