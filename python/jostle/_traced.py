"""The value that a traced function computes with. It records each operation as a form of the expression language."""

import copy
import numbers
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class Binding(IntEnum):
    """How tightly a form holds together. An operand that is looser than its place asks for gets parentheses."""

    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    SIGN = 6
    POWER = 7
    ATOM = 8
    #: Only a name can be indexed.
    NAME = 9


Shape = tuple[int | None, ...]


class Traced(NDArrayOperatorsMixin):
    """A number, a vector or a matrix of the simulation. Its shape has None for a length that is not known."""

    def __init__(
        self, trace: "Trace", form: str, operands: tuple[tuple["Traced", Binding], ...], binding: Binding, shape: Shape
    ) -> None:
        self.trace, self.form, self.operands, self.binding, self.shape = trace, form, operands, binding, shape
        self.number = len(trace.values)
        #: The vector that this is a slice of, which NumPy would change along with it.
        self.base: Traced | None = None
        self.is_changed_in_place = False

    # Comparisons are recorded, so they cannot tell values apart.
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return "<a traced value>"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from ._traced_numpy import apply_ufunc

        return apply_ufunc(self.trace, ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Any], types: object, inputs: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        from ._traced_numpy import apply_function

        return apply_function(self.trace, function, inputs, options)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """An array's methods, and those by which NumPy applies a ufunc to an array of objects."""
        if name.startswith("_") or not callable(getattr(np, name, None)):
            raise AttributeError(f"a traced value has no attribute {name!r}")
        return lambda *inputs, **options: getattr(np, name)(self, *inputs, **options)

    @property
    def T(self) -> "Traced":
        if len(self.shape) < 2:
            return self
        return (
            self.operands[0][0]
            if self.form == "{}.T"
            else self.trace.record("{}.T", ((self, Binding.NAME),), Binding.ATOM, self.shape[::-1])
        )

    @property
    def size(self) -> int:
        return len(self) if self.shape else 1

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("this traced value is one number; for a vector, give dimensions")
        if self.shape[0] is None:
            raise TypeError("the length of this traced value is not known while tracing; give dimensions")
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return iter([self[index] for index in range(len(self))])

    def __getitem__(self, where: object) -> "Traced":
        length = self.shape[0] if self.shape else None
        if isinstance(where, numbers.Integral):
            return self.trace.record(f"{{}}[{where}]", ((self, Binding.NAME),), Binding.ATOM, ())
        if not isinstance(where, slice) or where.step not in (None, 1):
            raise TypeError(
                f"a traced value takes a whole number or a slice without a step as its index, not {where!r:.40}"
            )
        if length is not None and (where.stop is None or where.stop < 0 or self.form not in ("z", "u")):
            length = len(range(length)[where])
        elif where.stop is not None and where.stop > 0:
            length = where.stop - (where.start or 0)
        ends = ":".join("" if end is None else str(int(end)) for end in (where.start, where.stop))
        part = self.trace.record(f"{{}}[{ends}]", ((self, Binding.NAME),), Binding.ATOM, (length,))
        part.base = self.base if self.base is not None else self
        return part

    def __setitem__(self, where: object, value: object) -> NoReturn:
        raise TypeError("a traced value cannot be changed in place; build a new one with np.where, or return a list")

    def __call__(self, point: object) -> "Traced":
        """As in g(x + 0.1)."""
        return self.trace.record(
            f"{self.form}({{}})", ((self.trace.value_of(point), Binding.OR),), Binding.ATOM, self.shape
        )

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "if, and, or, not, min and max need the value of something that is only traced; "
            "write np.where(condition, a, b), &, |, ~, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(
            "a traced value is no Python number, so neither the math module nor a float array can take it; "
            "write np.sin(x) for math.sin(x), and return a list in place of filling an array"
        )

    def __index__(self) -> NoReturn:
        raise TypeError("a traced value cannot be an index or a count; for a table over time, use a Schedule")


class Trace:
    """The values of the functions of one study, in which equal operations are one value."""

    def __init__(self, is_taken: Callable[[str], bool]) -> None:
        self.is_taken = is_taken
        self.values: dict[tuple[object, ...], Traced] = {}
        #: The arrays that the functions captured, by the names of the params that they become.
        self.arrays: dict[str, np.ndarray[Any, Any]] = {}

    def record(self, form: str, operands: tuple[tuple[Traced, Binding], ...], binding: Binding, shape: Shape) -> Traced:
        key = (form, *(self.value_of(operand).number for operand, _ in operands))
        if key not in self.values:
            self.values[key] = Traced(self, form, operands, binding, shape)
        # An object of its own, as NumPy's result would be, so that a change in place concerns no equal value.
        return copy.copy(self.values[key])

    def name(self, text: str, shape: Shape) -> Traced:
        return self.record(text, (), Binding.NAME, shape)

    def free_names(self, stem: str) -> Iterator[str]:
        return (name for number in range(1, 2**31) if not self.is_taken(name := f"{stem}{number}"))

    def value_of(self, value: Any) -> Traced:
        if isinstance(value, Traced):
            if value.is_changed_in_place or (value.base is not None and value.base.is_changed_in_place):
                raise TypeError("a vector is changed in place while it has another name; for a += b, write a = a + b")
            return value
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"a traced function cannot compute with {value!r:.60}")
        if array.size != 1:
            return self._param_for(array.astype(np.float64))
        number = float(array.item())
        text = repr(number).removesuffix(".0").replace("nan", "(inf - inf)")
        return self.record(text, (), Binding.SIGN if text.startswith("-") else Binding.ATOM, ())

    def _param_for(self, array: np.ndarray[Any, Any]) -> Traced:
        for name in self.free_names("array"):
            if name not in self.arrays or np.array_equal(self.arrays[name], array):
                break
        self.arrays[name] = array
        return self.name(name, array.shape)
