"""Running sums, products, minima and maxima."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .._core.arrays import Operand, operand
from .._core.calls import call, finish_call, returns_array
from .._core.chains import flattened
from .._host import ArrayLike, DType, DTypeLike, Integer
from .._host.ndarrays import BOOL, axis_index, type_name
from .._host.scalars import flag, number
from .casts import cast
from .common import ON_BOOLS, fold_type, with_segments

__all__ = ["cumprod", "cumsum", "scan", "sort_offset"]


def _may_wrap(source: DType, target: DType) -> bool:
    return source.kind in "iu" and target.kind in "iu" and not np.can_cast(source, target)


def _scan(
    x: Operand, options: dict[str, Any], axis: Integer | None, dtype: DType, out: Any, segments: Any
) -> Any:
    if axis is None or x.ndim == 0:
        x = flattened(x, segments)
    if axis is not None:
        options["axis"] = axis_index(axis, x.ndim)
    options["out_dtype"] = type_name(dtype)
    # The daemon compares before it converts, and a conversion that wraps changes the order.
    reorders = options["op"] in ("min", "max") and _may_wrap(x.dtype, dtype)
    if reorders or (dtype == BOOL and x.dtype != BOOL):
        value = _scan(operand(cast(x, dtype)), options, axis, dtype, None, segments)
        return finish_call([value], [x, segments], out)[0]
    if dtype == BOOL:
        options["op"] = ON_BOOLS.get(options["op"], options["op"])
        options["initial"] = int(bool(options.get("initial", options["op"] == "min")))
    return call("scan", options, with_segments(x, segments), x.shape, dtype, out, any_cast=True)


@returns_array
def cumsum(
    a: ArrayLike,
    axis: Integer | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the running sum along an axis, or of the flattened array, as numpy.cumsum does.

    `segments` cuts a vector into parts that are scanned separately. It holds the offset at which
    each part starts, and then the vector's length.
    """
    x = operand(a)
    return _scan(x, {"op": "sum"}, axis, fold_type(x, dtype, out), out, segments)


@returns_array
def cumprod(
    a: ArrayLike,
    axis: Integer | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the running product, as numpy.cumprod does. The arguments are those of cumsum."""
    x = operand(a)
    return _scan(x, {"op": "prod"}, axis, fold_type(x, dtype, out), out, segments)


@returns_array
def scan(
    a: ArrayLike,
    op: Literal["sum", "prod", "min", "max"] = "sum",
    axis: Integer | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    initial: Any = None,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the running sum, product, minimum or maximum, as `op` says.

    `exclusive` leaves each element out of its own result, `reverse` runs from the end, and the
    number `initial` is folded in first. The other arguments are those of cumsum.
    """
    x = operand(a)
    if not isinstance(op, str):
        raise TypeError(f"op must be one name, such as 'sum', not {type(op).__name__}")
    options: dict[str, Any] = {
        "op": op,
        "exclusive": flag("exclusive", exclusive),
        "reverse": flag("reverse", reverse),
    }
    if initial is not None:
        options["initial"] = number("initial", initial)
    keeps_type = op in ("min", "max") and dtype is None
    return _scan(
        x, options, axis, x.dtype if keeps_type else fold_type(x, dtype, out), out, segments
    )


@returns_array
def sort_offset(counts: ArrayLike, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """Turns the counts of a radix sort's pass, of shape (groups, digits), into scatter offsets.

    result[g, d] is the sum of all counts of digits below d, plus the counts of digit d in the
    groups before g. The result's type is that of cumsum.
    """
    x = operand(counts)
    result = fold_type(x, dtype, out)
    if result == BOOL:
        raise TypeError("offsets cannot be of bool")
    return call(
        "sort_offset", {"out_dtype": type_name(result)}, {"counts": x}, x.shape, result, out
    )
