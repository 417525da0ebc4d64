"""Arithmetic, comparisons and conversions, element by element."""

from __future__ import annotations

import functools
from typing import Any, Protocol

import numpy as np

from .._core.arrays import DeviceArray, Lazy, Operand, Resident, broadcast, operand
from .._core.calls import call, lazy_step
from .._core.chains import evaluate, lazy_copy
from .._core.origins import function_names
from .._host import ArrayLike, DType, DTypeLike, HostArray
from .._host.containers import check_labels
from .._host.layouts import broadcast_shapes, has_bound
from .._host.ndarrays import BOOL, INT64, is_float, type_name

__all__ = ["add", "divide", "exp", "logical_and", "logical_or", "multiply", "subtract"]
__all__ += ["equal", "greater", "greater_equal", "less", "less_equal", "not_equal"]

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
# This maps an op to the one that gives the same result with the operands swapped.
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"} | {
    op: op for op in ("add", "mul", "eq", "ne")
}
_NUMBERS = (int, float)
_UNLABELLED = (np.ndarray, DeviceArray, int, float, np.generic)
_ON_BOOLS = {"add": "or", "mul": "and"}
_OPS: dict[np.ufunc, str] = {np.exp: "exp"}
_BITWISE: dict[np.ufunc, np.ufunc] = {np.bitwise_and: np.logical_and, np.bitwise_or: np.logical_or}


class Binary(Protocol):
    """The type of the functions of two operands, such as add."""

    __name__: str

    def __call__(
        self, x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None
    ) -> Any: ...


def _comparable(number: int) -> HostArray:
    """Returns an int as an array that compares rightly with integers of any type.

    Past 64 bits, any float that is beyond all those integers will do.
    """
    return np.asarray(number if -(1 << 63) <= number < 1 << 64 else 1e20 if number > 0 else -1e20)


def _operands(*given: Any) -> list[Any]:
    """Converts all but Python's own numbers, which _map() gives the type that NumPy would."""
    return [x if type(x) in _NUMBERS else operand(x) for x in given]


# `typed` tells Python's float from float64, which are otherwise equal as keys.
@functools.lru_cache(maxsize=1024, typed=True)
def _types_of(ufunc: np.ufunc, dtype: DType | None, *kinds: Any) -> tuple[list[DType], DType, bool]:
    """Returns NumPy's operand types and result type, and whether the ufunc compares integers."""
    *types, result = ufunc.resolve_dtypes((*kinds, None), signature=(*[None] * len(kinds), dtype))
    has_integers = any(getattr(kind, "kind", "") in ("i", "u", "b") for kind in kinds)
    return types, result, has_integers and _OPS[ufunc] in _COMPARISONS


def _as_option(number: HostArray, other: Operand, compares: bool) -> int | float | None:
    """Returns the number as the option `scalar`, or None if that would change the working type.

    A kernel reads an option with its arguments, but must read a NumPy array across the bus.
    """
    if is_float(number.dtype):
        return float(number) if number.dtype == other.dtype else None
    is_alike = number.dtype == other.dtype or (compares and not is_float(other.dtype))
    return int(number) if is_alike else None


def _map(ufunc: np.ufunc, op: str, operands: list[Any], out: Any, dtype: Any) -> Any:
    kinds: list[Any] = [type(x) if type(x) in _NUMBERS else x.dtype for x in operands]
    wanted = None if dtype is None else np.dtype(dtype)
    types, result, compares_integers = _types_of(ufunc, wanted, *kinds)
    number_at = None
    for i, x in enumerate(operands):
        if type(x) in _NUMBERS:
            number_at = i
            is_exact = compares_integers and type(x) is int
            own = INT64 if types[i].kind == "O" else types[i]
            operands[i] = _comparable(x) if is_exact else np.asarray(x, own)
        elif dtype is not None and result != BOOL and not np.can_cast(x.dtype, types[i]):
            # NumPy rounds the operands first, and the daemon only the result.
            operands[i] = cast_operand(x, types[i], *operands)
    if result.kind == "b":
        op = _ON_BOOLS.get(op, op)
    shape = broadcast_shapes(operands[0].shape, operands[-1].shape)
    if out is not None:
        (out,) = out if isinstance(out, tuple) else (out,)
        if isinstance(out, np.ndarray | Resident) and out.shape != shape and not has_bound(shape):
            shape = np.broadcast_shapes(shape, out.shape)
            operands[0], number_at = broadcast(operands[0], shape), None
    options: dict[str, Any] = {"op": op, "out_dtype": type_name(result)}
    if number_at is not None and len(operands) == 2 and (number_at or op in _MIRRORED):
        other = operands[1 - number_at]
        scalar = _as_option(operands[number_at], other, op in _COMPARISONS)
        if scalar is not None:
            options["op"], options["scalar"] = op if number_at else _MIRRORED[op], scalar
            operands = [other]
    return call("map", options, dict(zip("ab", operands, strict=False)), shape, result, out)


def _binary(ufunc: np.ufunc, op: str) -> Binary:
    def function(
        x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None
    ) -> Any:
        if not isinstance(x1, _UNLABELLED) and not isinstance(x2, _UNLABELLED):
            check_labels(x1, x2)
        return _map(ufunc, op, _operands(x1, x2), out, dtype)

    _OPS[ufunc] = op
    function_names["map", op] = ufunc.__name__
    function.__name__ = function.__qualname__ = ufunc.__name__
    # Tracebacks and the errors of a chain take a function's name from its code.
    function.__code__ = function.__code__.replace(co_name=ufunc.__name__)
    function.__doc__ = (
        f"Works element by element with broadcasting, as numpy.{ufunc.__name__} does."
    )
    return function


add = _binary(np.add, "add")
subtract = _binary(np.subtract, "sub")
multiply = _binary(np.multiply, "mul")
divide = _binary(np.divide, "div")
less = _binary(np.less, "lt")
less_equal = _binary(np.less_equal, "le")
greater = _binary(np.greater, "gt")
greater_equal = _binary(np.greater_equal, "ge")
equal = _binary(np.equal, "eq")
not_equal = _binary(np.not_equal, "ne")
logical_and = _binary(np.logical_and, "and")
logical_or = _binary(np.logical_or, "or")


def exp(x: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None) -> Any:
    """Returns e to the power of each element, as numpy.exp does."""
    return _map(np.exp, "exp", _operands(x), out, dtype)


def _supported_operands(inputs: tuple[Any, ...], dtype: Any) -> list[Any]:
    """Returns the operands, or an empty list if vkmill lacks one of the types."""
    try:
        type_name(BOOL if dtype is None else np.dtype(dtype))
        return _operands(*inputs)
    except TypeError:
        return []


def for_ufunc(ufunc: np.ufunc, inputs: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """Runs one of NumPy's ufuncs, or returns NotImplemented if vkmill lacks it or a type."""
    operands = _supported_operands(inputs, dtype)
    on_bools = dtype is None and all(getattr(x, "dtype", INT64) == BOOL for x in operands)
    same = _BITWISE.get(ufunc, ufunc) if on_bools else ufunc
    if not operands or same not in _OPS:
        return NotImplemented
    return _map(same, _OPS[same], operands, out, dtype)


def _lazy_cast(x: Operand, dtype: DType) -> Lazy:
    if dtype != BOOL or x.dtype == BOOL:
        return lazy_copy(x, dtype)
    return lazy_step("map", {"op": "ne", "scalar": 0}, {"a": x}, x.shape, {"out": BOOL})[0]


def cast_operand(x: Operand, dtype: DType, *others: Any) -> Operand:
    """Converts x for a step that also reads the others. In a chain, x is not read yet."""
    is_in_chain = any(isinstance(each, Lazy) for each in others)
    return operand(_lazy_cast(x, dtype) if is_in_chain else x.astype(dtype))


def convert(x: Operand, dtype: DType) -> Any:
    """Implements astype: the result is the same kind of array as x, even with no dimensions."""
    if type(x) is Resident and x.ndim and dtype.isnative and (dtype != BOOL or x.dtype == BOOL):
        return call("copy", {"out_dtype": type_name(dtype)}, {"x": x}, x.shape, dtype)
    value = _lazy_cast(operand(x), dtype)
    return value if isinstance(x, Lazy) else evaluate([value], [None], isinstance(x, Resident))[0]
