"""Arrays and data frames on their way to the library, and back."""

import itertools
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._types import Floats


@dataclass(frozen=True)
class DataNotKept:
    """What a saved study has of its data. To run the study again, give the data itself."""

    shape: tuple[int, ...]
    checksum: int


def is_array(value: object) -> bool:
    """A list that holds an expression is text."""
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return not any(isinstance(entry, str) for entry in value)
    return hasattr(value, "__array__") and np.ndim(value) > 0


def _first_bad_cell(value: Any, cells: np.ndarray[Any, Any]) -> str:
    for (row, *rest), cell in np.ndenumerate(cells):
        if not isinstance(cell, numbers.Real | np.bool_):
            column = rest[0] if rest else 0
            label = f" ({value.columns[column]})" if hasattr(value, "columns") else ""
            return f"row {row}, column {column}{label}, counted from 0, is {cell!r:.40}, and must be a finite number"
    return ""


def as_floats(value: Any) -> Floats:
    """Raises ValueError for a cell that is no real number. The library refuses those that are not finite."""
    cells = np.asarray(value)
    if cells.dtype.kind not in "biuf" and (problem := _first_bad_cell(value, cells)):
        raise ValueError(problem)
    floats = np.ascontiguousarray(cells, dtype=np.float64)
    return np.where(value.mask, np.nan, floats) if isinstance(value, np.ma.MaskedArray) else floats


def check_same_index(data: Mapping[str, Any]) -> None:
    """Rows are paired by position, where pandas would pair them by label."""
    indexes = [(name, table.index) for name, table in data.items() if hasattr(table, "iloc")]
    for (name, index), (other_name, other) in itertools.pairwise(indexes):
        if len(index) == len(other) and not index.equals(other):
            raise ValueError(
                f"data {name} and {other_name} have different indexes; align them, or give .to_numpy() of each"
            )


def set_array(request: _core.Request, option: str, name: str, value: object) -> None:
    """Of `param` or `data`."""
    if isinstance(value, DataNotKept):
        raise ValueError(f"a saved study has only the checksum of its data, so give {name} again")
    if isinstance(value, os.PathLike):
        request.set_option(option, os.fsencode(f"{name}=@{os.fspath(value)}"))
        return
    try:
        request.set_array(option, name, as_floats(value))
    except ValueError as error:
        raise ValueError(f"cannot use {option} {name}: {error}") from None


def from_library(value: float | str | _core.Array) -> float | str | Floats | DataNotKept:
    if not isinstance(value, _core.Array):
        return value
    return value.values.reshape(value.shape) if value.values.size else DataNotKept(tuple(value.shape), value.checksum)
