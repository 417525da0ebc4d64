"""Scans and reductions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core.arrays import Operand, operand
from .._core.calls import array_function, call, settled
from .._core.chains import flattened, lazy
from .._host.layouts import like
from .._host.ndarrays import (
    BOOL,
    FLOAT64,
    INT64,
    DType,
    Shape,
    axis_index,
    is_float,
    sum_type,
    type_name,
)
from .._host.scalars import flag, integer, number
from .elementwise import cast_operand

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._host.ndarrays import ArrayLike, Integer

Axes: TypeAlias = "Integer | tuple[Integer, ...] | None"


def chosen_axes(axis: Axes, ndim: int) -> Shape:
    """In rising order. As in NumPy, an array with no dimensions allows an axis of 0 or -1."""
    if axis is None:
        return tuple(range(ndim))
    if isinstance(axis, tuple):
        return tuple(sorted(normalize_axis_tuple([integer("axis", each) for each in axis], ndim)))
    return (axis_index(axis, ndim or 1),)[:ndim]


def are_adjacent(axes: Shape) -> bool:
    return not axes or axes[-1] - axes[0] == len(axes) - 1


def last_order(axes: Shape, ndim: int) -> Shape:
    return (*(i for i in range(ndim) if i not in axes), *axes)


def merged(x: Operand, axes: Shape) -> Operand:
    """Three dimensions, whose middle one is the axes. Axes that lie apart are moved to the end."""
    length = math.prod(x.shape[i] for i in axes)
    if not are_adjacent(axes):
        x = x.transpose(last_order(axes, x.ndim))
        start = x.ndim - len(axes)
    else:
        start = axes[0] if axes else x.ndim
    return x.reshape(math.prod(x.shape[:start]), length, math.prod(x.shape[start + len(axes) :]))


def with_segments(x: Operand, segments: ArrayLike | None) -> dict[str, Operand]:
    if segments is None:
        return {"x": x}
    if x.ndim != 1:
        raise ValueError(f"segments are of a vector, and the array has the shape {x.shape}")
    offsets = operand(segments)
    if offsets.dtype == BOOL:
        raise TypeError("segments must hold offsets, not bools")
    return {"x": x, "segments": offsets}


def _sum_type(x: Operand, dtype: DTypeLike | None, out: Any) -> DType:
    if dtype is None and hasattr(out, "dtype"):
        return np.promote_types(x.dtype, out.dtype)
    return sum_type(x.dtype, dtype)


# Sums and products of bools are their greatest and least.
_LOGICAL = {"sum": "max", "prod": "min"}


def _scan(
    x: Operand, options: dict[str, Any], axis: Integer | None, dtype: DType, out: Any, segments: Any
) -> Any:
    if axis is None or x.ndim == 0:
        x = flattened(x, segments)
    if axis is not None:
        options["axis"] = axis_index(axis, x.ndim)
    options["out_dtype"] = type_name(dtype)
    if dtype == BOOL:
        x = x if x.dtype == BOOL else cast_operand(x, BOOL, segments)
        options["op"] = _LOGICAL.get(options["op"], options["op"])
        options["initial"] = int(bool(options.get("initial", options["op"] == "min")))
    return call("scan", options, with_segments(x, segments), x.shape, dtype, out, any_cast=True)


@array_function
def cumsum(
    a: ArrayLike,
    axis: Integer | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """The running sum, as numpy.cumsum."""
    x = operand(a)
    return _scan(x, {"op": "sum"}, axis, _sum_type(x, dtype, out), out, segments)


@array_function
def cumprod(
    a: ArrayLike,
    axis: Integer | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """The running product, as numpy.cumprod."""
    x = operand(a)
    return _scan(x, {"op": "prod"}, axis, _sum_type(x, dtype, out), out, segments)


@array_function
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
    """The running sum, product, least or greatest, with the other arguments of cumsum.

    `exclusive` leaves each element out of its own result, `reverse` runs from the end, and the
    number `initial` is folded in first.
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
        x, options, axis, x.dtype if keeps_type else _sum_type(x, dtype, out), out, segments
    )


@array_function
def sort_offset(counts: ArrayLike, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """From a radix-sort pass's counts, of shape (groups, digits), to its scatter offsets.

    The result's type is cumsum's.
    """
    x = operand(counts)
    result = _sum_type(x, dtype, out)
    if result == BOOL:
        raise TypeError("offsets cannot be of bool")
    return call(
        "sort_offset", {"out_dtype": type_name(result)}, {"counts": x}, x.shape, result, out
    )


def _reduce(
    op: str, x: Operand, axis: Axes, dtype: DType, out: Any, keepdims: bool, segments: Any
) -> Any:
    if dtype == BOOL and op not in ("min", "max"):
        if op not in _LOGICAL:
            raise TypeError(f"{op} cannot give bool")
        truths = operand(lazy(x).astype(BOOL))
        count = _reduce(op, truths, axis, INT64, None, keepdims, segments)
        return settled([count.astype(BOOL)], [x, segments], out)[0]
    axes, keepdims = chosen_axes(axis, x.ndim), flag("keepdims", keepdims)
    options: dict[str, Any] = {"op": op, "out_dtype": type_name(dtype)}
    if segments is not None:
        inputs = with_segments(x, segments)
        if not axes:
            raise ValueError("with segments, axis cannot be ()")
        if dtype == BOOL:
            # The identity of min, for an empty segment, is no bool.
            return _reduce(
                "sum" if op == "max" else "prod", x, axis, dtype, out, keepdims, segments
            )
        offsets = inputs["segments"].size
        shape: Shape = (like(offsets, offsets - 1),)
        if shape[0] < 0:
            raise ValueError("segments needs at least the offset 0")
        return call("reduce", options, inputs, shape, dtype, out, any_cast=True)
    final = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes)
    if len(axes) == x.ndim:
        shape = ()
    else:
        if len(axes) != 1:
            x, axes = merged(x, axes), (1,)
        options["axis"] = axes[0]
        shape = x.shape[: axes[0]] + x.shape[axes[0] + 1 :]
    return call("reduce", options, {"x": x}, shape, dtype, out, final_shape=final, any_cast=True)


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.sum."""
    x = operand(a)
    return _reduce("sum", x, axis, _sum_type(x, dtype, out), out, keepdims, segments)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.prod."""
    x = operand(a)
    return _reduce("prod", x, axis, _sum_type(x, dtype, out), out, keepdims, segments)


def float_type(dtype: DType) -> DType:
    return dtype if is_float(dtype) else FLOAT64


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.mean. `dtype` must be a float type."""
    x = operand(a)
    result = (
        float_type(_sum_type(x, None, out) if is_float(x.dtype) else x.dtype)
        if dtype is None
        else np.dtype(dtype)
    )
    return _reduce("mean", x, axis, result, out, keepdims, segments)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.min."""
    x = operand(a)
    return _reduce("min", x, axis, x.dtype, out, keepdims, segments)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.max."""
    x = operand(a)
    return _reduce("max", x, axis, x.dtype, out, keepdims, segments)


def _one_axis(axis: Integer | None) -> int | None:
    return None if axis is None else integer("axis", axis)


def argmin(
    a: ArrayLike,
    axis: Integer | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.argmin."""
    return _reduce("argmin", operand(a), _one_axis(axis), INT64, out, keepdims, segments)


def argmax(
    a: ArrayLike,
    axis: Integer | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    segments: ArrayLike | None = None,
) -> Any:
    """As numpy.argmax."""
    return _reduce("argmax", operand(a), _one_axis(axis), INT64, out, keepdims, segments)


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    segments: ArrayLike | None = None,
) -> Any:
    """As scipy.special.logsumexp, without weights."""
    x = operand(a)
    x = x if x.ndim else flattened(x)
    result = float_type(x.dtype) if dtype is None else np.dtype(dtype)
    return _reduce("logsumexp", x, axis, result, out, keepdims, segments)
