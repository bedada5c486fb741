"""Type aliases that the modules share."""

from os import PathLike
from typing import Any, Protocol, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Counts: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
FilePath: TypeAlias = str | PathLike[str]
Number: TypeAlias = float | np.integer[Any] | np.floating[Any]


class Array(Protocol):
    """Anything that NumPy converts, such as a pandas Series."""

    def __array__(self) -> np.ndarray[Any, Any]: ...
