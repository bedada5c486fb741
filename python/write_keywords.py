"""Writes jostle/_keywords.py, the keywords' types for editors and type checkers, from the library's table of options.

write_keywords.py FOLDER_OF_THE_EXTENSION
"""

import importlib
import sys
from pathlib import Path
from typing import Any

#: By an option's syntax.
TYPES = {
    "": "bool",
    "VALUE": "Number | str | Sequence[Number | str] | Array | Schedule | Function",
    "COUNT": "Number | str",
    "INDEX": "Number | str",
    "SEED": "Number | str",
    "SECONDS": "Number",
    "EXPR": "str | Sequence[str] | Function",
    "EXIT": "str",
    "RULE": "str | Sequence[str] | Function",
    "NAME=START": "Mapping[str, Number | str | Sequence[Number | str] | Array | Function] | str | Sequence[str]",
    "LO:HI": "Sequence[Number | None] | str",
    "P,P,...": "Numbers",
    "N,N,...|all": "int | Sequence[int] | str",
    "FILE": "FilePath",
    "FILE.npy": "FilePath",
    "NAME=VALUE": "Mapping[str, Number | FilePath | Sequence[Any] | Array | Function] | str | Sequence[str]",
    "NAME=FILE[:COLUMN[:LAST]]": "Mapping[str, FilePath | Sequence[Any] | Array] | str | Sequence[str]",
    "NAME=VALUES": "Mapping[str, Numbers] | str | Sequence[str]",
    "[NAME=]EXPR": "Mapping[str, str | Function | None] | str | Function | Sequence[str | Function]",
    "STEPS": "Numbers",
    "NAME=LAGS": "Mapping[str, Number] | str | Sequence[str]",
    "NAME=LO:HI:BINS[:log][,...]": "Bins | str | Sequence[Bins | str]",
    "NAME[=LO:HI:BINS[:log]]": "Mapping[str, int | str | Sequence[Number | str] | None] | str | Sequence[str]",
}

TEMPLATE = '''"""The keywords and their types. The build writes this file from the library's table of options."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ._reports import Progress
from ._schedule import Schedule
from ._types import Array, FilePath, Number

Function: TypeAlias = Callable[..., object]
Numbers: TypeAlias = Number | str | Sequence[Number] | Array
Bins: TypeAlias = Mapping[str, str | Sequence[Number | str]]


class ExactOptions(TypedDict, total=False):
    """The keywords of `exact`. None stands for the default."""

{study}
    progress: bool | Callable[[Progress], object] | None


class PlacedOptions(ExactOptions, total=False):
    """The keywords of `replay` and `validate`."""

{placing}


class RunOptions(PlacedOptions, total=False):
    """The keywords of `simulate_shard`."""

{saving}


class SimulateOptions(RunOptions, total=False):
    """The keywords of `simulate`."""

    keep_final: bool | None
'''


def type_of(syntax: str) -> str:
    return f"Literal{syntax.split('|')}" if syntax.islower() else TYPES[syntax]


def fields(options: list[Any]) -> str:
    return "\n".join(f"    {option.name}: {type_of(option.syntax)} | None" for option in options)


folder = sys.argv[1]
sys.path.insert(0, folder)
core = importlib.import_module("_core")
execution = core.execution_options()
Path(folder, "_keywords.py").write_text(
    TEMPLATE.format(
        study=fields(core.study_options()),
        placing=fields([option for option in execution if option.places_work]),
        saving=fields([option for option in execution if not option.places_work]),
    )
)
