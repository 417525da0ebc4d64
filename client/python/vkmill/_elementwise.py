"""Arithmetic, comparisons and conversions, element by element."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ._arrays import DeviceArray, Lazy, Operand, Resident, broadcast, operand
from ._calls import call, lazy_step
from ._chains import copied, evaluate
from ._containers import check_labels
from ._host import BOOL, INT64, DType, type_name
from ._layouts import broadcast_shapes, has_bound

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._host import ArrayLike

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_UNLABELLED = (np.ndarray, DeviceArray, int, float, np.generic)
_ON_BOOLS = {"add": "or", "mul": "and"}
_OPS: dict[np.ufunc, str] = {np.exp: "exp"}
_BITWISE: dict[np.ufunc, np.ufunc] = {np.bitwise_and: np.logical_and, np.bitwise_or: np.logical_or}


class Binary(Protocol):
    __name__: str

    def __call__(
        self, x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None
    ) -> Any: ...


def _exactly(number: int) -> Operand:
    """For comparing with integers of any type. Past 64 bits, any larger number will do."""
    return np.asarray(number if -(1 << 63) <= number < 1 << 64 else 1e20 if number > 0 else -1e20)


def _operands(*given: Any) -> list[Any]:
    """Python's own numbers have no type yet, and take the one that NumPy would give them."""
    return [x if type(x) in (int, float) else operand(x) for x in given]


def _map(ufunc: np.ufunc, op: str, operands: list[Any], out: Any, dtype: Any) -> Any:
    kinds = [getattr(x, "dtype", type(x)) for x in operands]
    signature = (*[None] * len(kinds), None if dtype is None else np.dtype(dtype))
    *types, result = ufunc.resolve_dtypes((*kinds, None), signature=signature)
    compares_integers = op in _COMPARISONS and any(
        getattr(k, "kind", "") in ("i", "u", "b") for k in kinds
    )
    for i, x in enumerate(operands):
        if type(x) is int and compares_integers:
            operands[i] = _exactly(x)
        elif type(x) in (int, float):
            operands[i] = np.asarray(x, INT64 if types[i].kind == "O" else types[i])
        elif dtype is not None and result != BOOL and not np.can_cast(x.dtype, types[i]):
            # NumPy rounds the operands first, and the daemon only the result.
            operands[i] = cast_operand(x, types[i], *operands)
    if result == BOOL:
        op = _ON_BOOLS.get(op, op)
    (out,) = out if isinstance(out, tuple) else (out,)
    shape = broadcast_shapes(*[x.shape for x in operands])
    if isinstance(out, np.ndarray | Resident) and out.shape != shape and not has_bound(shape):
        shape = np.broadcast_shapes(shape, out.shape)
        operands[0] = broadcast(operands[0], shape)
    inputs = dict(zip("ab", operands, strict=False))
    return call("map", {"op": op, "out_dtype": type_name(result)}, inputs, shape, result, out)


def _binary(ufunc: np.ufunc, op: str) -> Binary:
    def function(
        x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None
    ) -> Any:
        if not isinstance(x1, _UNLABELLED) and not isinstance(x2, _UNLABELLED):
            check_labels(x1, x2)
        return _map(ufunc, op, _operands(x1, x2), out, dtype)

    _OPS[ufunc] = op
    function.__name__ = function.__qualname__ = ufunc.__name__
    # Tracebacks and the errors of a chain take a function's name from its code.
    function.__code__ = function.__code__.replace(co_name=ufunc.__name__)
    function.__doc__ = f"As numpy.{ufunc.__name__}."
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
    """As numpy.exp."""
    return _map(np.exp, "exp", _operands(x), out, dtype)


def _suitable(inputs: tuple[Any, ...], dtype: Any) -> list[Any]:
    """The operands, or none if vkmill lacks one of the types."""
    try:
        type_name(BOOL if dtype is None else np.dtype(dtype))
        return _operands(*inputs)
    except TypeError:
        return []


def for_ufunc(ufunc: np.ufunc, inputs: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """The result of one of NumPy's ufuncs, or NotImplemented if vkmill lacks it or a type."""
    operands = _suitable(inputs, dtype)
    on_bools = dtype is None and all(getattr(x, "dtype", INT64) == BOOL for x in operands)
    same = _BITWISE.get(ufunc, ufunc) if on_bools else ufunc
    if not operands or same not in _OPS:
        return NotImplemented
    return _map(same, _OPS[same], operands, out, dtype)


def converted(x: Operand, dtype: DType) -> Lazy:
    if dtype != BOOL or x.dtype == BOOL:
        return copied(x, dtype)
    return lazy_step("map", {"op": "ne", "scalar": 0}, {"a": x}, x.shape, {"out": BOOL})[0]


def cast_operand(x: Operand, dtype: DType, *others: Any) -> Operand:
    """x in another type, for a step that also reads the others. In a chain, x is not read yet."""
    is_in_chain = any(isinstance(each, Lazy) for each in others)
    return operand(converted(x, dtype) if is_in_chain else x.astype(dtype))


def convert(x: Operand, dtype: DType) -> Any:
    """A new array of the same sort, even if it has no dimensions."""
    value = converted(operand(x), dtype)
    return value if isinstance(x, Lazy) else evaluate([value], [None], isinstance(x, Resident))[0]
