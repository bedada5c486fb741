"""Keywords as a request to the library, and a study as keywords again."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from . import _core
from ._keywords import SimulateOptions
from ._schedule import Schedule
from ._text import option_texts


def _refuse_keyword(name: str) -> None:
    if name in SimulateOptions.__annotations__:
        raise TypeError(f"{name} does not apply to this function; simulate takes it")
    raise TypeError(f"there is no option {name!r}{_core.suggestion(name)}")


def make_request(options: Mapping[str, object], allowed: Collection[str]) -> _core.Request:
    request = _core.Request()
    for name, value in options.items():
        if name not in allowed:
            _refuse_keyword(name)
        if value is None or name == "progress":
            continue
        if name == "keep_final":
            if not isinstance(value, bool | np.bool_):
                raise TypeError(f"keep_final is {value!r}; it must be True or False")
            if value:
                request.keep_final()
        elif isinstance(value, Schedule):
            request.set_schedule(name, value.values)
        else:
            for text in option_texts(name, value):
                request.set_option(name, text.encode(errors="surrogateescape"))
    return request


def keywords_of(study: _core.Study) -> dict[str, Any]:
    keywords: dict[str, Any] = {
        name: Schedule(value["schedule"]) if isinstance(value, dict) else value
        for name, value in json.loads(study.to_json()).items()
    }
    keywords["seed"] = int(keywords["seed"])
    if "param" in keywords:
        keywords["param"] = {name: float(text) for name, text in (entry.split("=") for entry in keywords["param"])}
    if "sweep" in keywords:
        keywords["sweep"] = {axis.name: axis.values.tolist() for axis in study.sweep}
    return keywords
