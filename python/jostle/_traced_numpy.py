"""NumPy's operators and functions, as forms of the expression language."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ._traced import Binding, Shape, Trace, Traced

_OPERATORS = {
    "add": (" + ", Binding.SUM),
    "subtract": (" - ", Binding.SUM),
    "multiply": ("*", Binding.PRODUCT),
    "divide": ("/", Binding.PRODUCT),
    "less": (" < ", Binding.COMPARISON),
    "less_equal": (" <= ", Binding.COMPARISON),
    "greater": (" > ", Binding.COMPARISON),
    "greater_equal": (" >= ", Binding.COMPARISON),
    "equal": (" == ", Binding.COMPARISON),
    "not_equal": (" != ", Binding.COMPARISON),
    "logical_and": (" and ", Binding.AND),
    "bitwise_and": (" and ", Binding.AND),
    "logical_or": (" or ", Binding.OR),
    "bitwise_or": (" or ", Binding.OR),
}
_SAME_NAME = "sign floor ceil sqrt exp expm1 log log1p log2 log10 hypot sin cos tan sinh cosh tanh erf logaddexp"
#: `expit` and `erf` are SciPy's.
_FUNCTIONS = {name: name for name in _SAME_NAME.split()} | {
    "absolute": "abs",
    "fabs": "abs",
    "rint": "round",
    "remainder": "mod",
    "minimum": "min",
    "maximum": "max",
    "arctan": "atan",
    "expit": "sigmoid",
}
_DERIVED_UFUNCS: dict[str, Callable[..., Any]] = {
    "positive": np.copy,
    "square": lambda a: a**2,
    "reciprocal": lambda a: 1 / a,
    "float_power": lambda a, b: a**b,
    "exp2": lambda a: 2**a,
    "floor_divide": lambda a, b: np.floor(a / b),
    "isnan": lambda a: a != a,
    "isfinite": lambda a: abs(a) < np.inf,
    "heaviside": lambda a, b: np.where(a == 0, b, a > 0),
    "log_expit": lambda a: -np.logaddexp(0, -a),
}


def _shape_by_entry(values: list[Traced]) -> Shape:
    vectors = [value.shape for value in values if value.shape]
    return next((shape for shape in vectors if shape[0] is not None), vectors[0] if vectors else ())


def _call(trace: Trace, name: str, *inputs: Any, shape: Shape | None = None) -> Traced:
    values = [trace.value_of(value) for value in inputs]
    form = f"{name}({', '.join(['{}'] * len(values))})"
    operands = tuple((value, Binding.OR) for value in values)
    return trace.record(form, operands, Binding.ATOM, _shape_by_entry(values) if shape is None else shape)


def _matrix_product(trace: Trace, *inputs: Any) -> Traced:
    left, right = (trace.value_of(value) for value in inputs)
    if len(left.shape) < 2 and len(right.shape) < 2:
        return _call(trace, "dot", left, right, shape=())
    shape = left.shape[:-1] + right.shape[1:]
    if "{}.T" in (left.form, right.form):
        left, right = right.T, left.T
    return trace.record("{}@{}", ((left, Binding.PRODUCT), (right, Binding.SIGN)), Binding.PRODUCT, shape)


def _holds_traced(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and np.asarray(value).dtype == object


def _as_objects(value: Any) -> Any:
    """A list of traced numbers has no form within an expression, so NumPy works on it entry by entry."""
    if not isinstance(value, Traced):
        return np.asarray(value, dtype=object)
    objects = np.empty(len(value) if value.shape else (), dtype=object)
    for index in np.ndindex(objects.shape):
        objects[index] = value[index[0]] if index else value
    return objects


def apply_ufunc(trace: Trace, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    # `a += b` on a traced a arrives with `out`, and its result takes the name.
    if method != "__call__" or options.keys() - {"out"} or not isinstance(options.get("out", [None])[0], Traced | None):
        raise TypeError(f"np.{name} can be traced only as a plain call; for a += b on an array, write a = a + b")
    if "out" in options:
        result, (changed,) = apply_ufunc(trace, ufunc, method, inputs, {}), options["out"]
        # Whether its other names should see the change depends on whether the user means an array or a number.
        (changed if changed.base is None else changed.base).is_changed_in_place = bool(changed.shape)
        return result
    if any(map(_holds_traced, inputs)):
        entries = map(_as_objects, inputs)
        return ufunc(*entries) if name == "matmul" else np.frompyfunc(ufunc, ufunc.nin, 1)(*entries)
    if name in _FUNCTIONS:
        return _call(trace, _FUNCTIONS[name], *inputs)
    if name == "matmul":
        return _matrix_product(trace, *inputs)
    values = [trace.value_of(value) for value in inputs]
    if name in _DERIVED_UFUNCS:
        return _DERIVED_UFUNCS[name](*values)
    if name == "add" and all(value.binding <= Binding.COMPARISON for value in values):
        raise TypeError("NumPy adds two conditions as it would join them by |; write a | b, or 1*a + b to count them")
    if name in _OPERATORS:
        sign, binding = _OPERATORS[name]
        tighter = Binding(binding + 1)
        form, places = f"{{}}{sign}{{}}", [tighter if binding == Binding.COMPARISON else binding, tighter]
    elif name == "power":
        form, binding, places = "{}^{}", Binding.POWER, [Binding.ATOM, Binding.SIGN]
    elif name == "negative":
        form, binding, places = "-{}", Binding.SIGN, [Binding.SIGN]
    elif name in ("invert", "logical_not"):
        form, binding, places = "not {}", Binding.NOT, [Binding.NOT]
    elif name == "bitwise_xor":
        raise TypeError("in Python ^ is no power; write **")
    else:
        raise TypeError(f"{name} cannot be traced; these can: {', '.join(sorted(_FUNCTIONS | _DERIVED_UFUNCS))}")
    return trace.record(form, tuple(zip(values, places, strict=True)), binding, _shape_by_entry(values))


def _reduction(name: str) -> Callable[..., Traced]:
    def reduce(a: Traced, axis: int | None = None) -> Traced:
        if axis not in (None, 0, -1):
            raise TypeError(f"a traced vector has no axis {axis}")
        return _call(a.trace, name, a, shape=()) if a.shape else (abs(a) if name == "norm" else a)

    return reduce


def _norm(x: Traced, ord: float | None = None) -> Any:
    if ord is None or ord == 2:
        return _reduction("norm")(x)
    if ord <= 0:
        raise TypeError("only a norm of a positive order can be traced")
    return np.max(abs(x)) if ord == np.inf else np.sum(abs(x) ** ord) ** (1 / ord)


def _clip(a: Traced, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    raised = a if low is None else np.maximum(a, low)
    return raised if high is None else np.minimum(raised, high)


def _where(trace: Trace, condition: Any, a: Any, b: Any) -> Any:
    if any(map(_holds_traced, (condition, a, b))):
        return np.frompyfunc(functools.partial(_call, trace, "if"), 3, 1)(*map(_as_objects, (condition, a, b)))
    return _call(trace, "if", condition, a, b)


def _copy(a: Traced) -> Traced:
    own = copy.copy(a.trace.value_of(a))
    own.base = None
    return own


def _joined(arrays: Any) -> Any:
    return np.concatenate([np.atleast_1d(_as_objects(array)) for array in arrays])


_ARRAY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _reduction(name) for name in ("sum", "mean", "min", "max")},
    **dict.fromkeys(("dot", "inner", "vdot"), lambda a, b: a @ b),
    **dict.fromkeys(("stack", "hstack", "concatenate"), _joined),
    **dict.fromkeys(("ravel", "atleast_1d"), lambda a: a),
    "copy": _copy,
    "amin": _reduction("min"),
    "amax": _reduction("max"),
    "norm": _norm,
    "clip": _clip,
    "any": lambda a: np.max(a != 0),
    "all": lambda a: np.min(a != 0),
    "var": lambda a: np.mean((a - np.mean(a)) ** 2),
    "std": lambda a: np.sqrt(np.var(a)),
    "diff": lambda a: a[1:] - a[:-1],
    "round": lambda a: np.rint(a),
    "roll": lambda a, shift: _call(a.trace, "roll", a, shift),
    "zeros_like": lambda a: 0 * a,
    "ones_like": lambda a: 0 * a + 1,
}


def apply_function(trace: Trace, function: Callable[..., Any], inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = function.__name__
    known: dict[str, Callable[..., Any]] = {**_ARRAY_FUNCTIONS, "where": functools.partial(_where, trace)}
    if name not in known:
        raise TypeError(
            f"np.{name} cannot be traced; these can, beside operators and ufuncs: {', '.join(sorted(known))}"
        )
    try:
        inspect.signature(known[name]).bind(*inputs, **options)
    except TypeError as error:
        raise TypeError(f"np.{name} cannot be traced with these arguments: {error}") from None
    return known[name](*inputs, **options)
