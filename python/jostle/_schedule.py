"""An array as a schedule."""

from collections.abc import Sequence

import numpy as np

from ._types import Array, Floats, Number


class Schedule:
    """A setting's value at each update: `lr=Schedule(np.linspace(0.1, 0, steps))`.

    Update t, counted from 0, uses `values[t]`. A bare array would mean one value for each coordinate.
    """

    def __init__(self, values: Sequence[Number] | Array) -> None:
        array = np.asarray(values)
        if array.dtype.kind not in "iuf":
            raise TypeError(f"a Schedule takes real numbers, and these are {array.dtype}")
        if array.ndim != 1:
            raise ValueError(f"a Schedule takes one number for each update, and this has the shape {array.shape}")
        self.values: Floats = array.astype(np.float64, order="C")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and np.array_equal(self.values, other.values)

    def __repr__(self) -> str:
        return f"Schedule({np.array2string(self.values, separator=', ', threshold=6)})"
