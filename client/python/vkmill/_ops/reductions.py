"""Reductions along axes or over segments."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.arrays import Lazy, Operand, operand
from .._core.calls import call, finish_call
from .._core.chains import constant, lazy, lazy_arange
from .._core.memory import with_known_shape
from .._core.times import refusal
from .._host import ArrayLike, DType, DTypeLike, Integer, Shape
from .._host.layouts import broadcast_shapes, derived_length, has_bound, may_match, with_lengths
from .._host.ndarrays import (
    BOOL,
    INT64,
    float_result,
    float_type,
    has_nan,
    is_float,
    is_time,
    native,
    type_name,
)
from .._host.scalars import flag, integer, number
from . import elementwise
from .casts import cast
from .common import (
    ON_BOOLS,
    Axes,
    chosen_axes,
    fold_type,
    merged,
    reduced_shape,
    widened,
    with_segments,
    working_float,
)
from .moving.joining import concatenate
from .moving.scattering import scatter
from .scans import cumsum
from .sorting import searchsorted
from .ufuncs import choose, lazy_map, mask_of

__all__ = ["all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "sum"]

# This maps a reduction to the op of map that folds in one more value.
_STEPS = {"sum": "add", "prod": "mul", "min": "min", "max": "max"}


def reduce(
    op: str, x: Operand, axis: Axes, dtype: DType, out: Any, keepdims: bool, segments: Any = None
) -> Any:
    """Runs or defers the operation of that name, along any axes, and for bools too."""
    if dtype == BOOL and op in ON_BOOLS:
        count = reduce(op, operand(cast(x, BOOL)), axis, INT64, None, keepdims, segments)
        return finish_call([cast(count, BOOL)], [x, segments], out)[0]
    axes, keepdims = chosen_axes(axis, x.ndim), flag("keepdims", keepdims)
    options: dict[str, Any] = {"op": op, "out_dtype": type_name(dtype)}
    if segments is not None:
        inputs = with_segments(x, segments)
        if not axes:
            raise ValueError("with segments, axis cannot be ()")
        if dtype == BOOL:
            # For an empty segment, min would give its identity, which is neither 0 nor 1.
            return reduce("sum" if op == "max" else "prod", x, axis, dtype, out, keepdims, segments)
        offsets = inputs["segments"].size
        shape: Shape = (derived_length(offsets, offsets - 1),)
        if shape[0] < 0:
            raise ValueError("segments needs at least the offset 0")
        return call("reduce", options, inputs, shape, dtype, out, any_cast=True)
    shape = final = reduced_shape(x.shape, axes, keepdims)
    if len(axes) not in (1, x.ndim):
        x, options["axis"] = merged(x, axes), 1
        shape = x.shape[::2]
    else:
        if len(axes) != x.ndim:
            options["axis"] = axes[0]
        if keepdims:
            options["keepdims"] = True
    return call("reduce", options, {"x": x}, shape, dtype, out, final_shape=final, any_cast=True)


def kept_by(where: Any, x: Operand) -> Any:
    """Returns the bools of a reduction's `where` as a lazy array, or None if it keeps all of x."""
    mask = mask_of(where)
    if mask is None:
        return None
    if mask.shape != x.shape and not may_match(broadcast_shapes(mask.shape, x.shape), x.shape):
        raise ValueError(f"where has the shape {mask.shape}, and the array only {x.shape}")
    return lazy(mask)


def without_nans(x: Lazy, where: Any = True) -> Any:
    """Returns `where` for a reduction of x, less the elements that are NaN or NaT."""
    if not has_nan(x.dtype):
        return where
    mask = kept_by(where, operand(x))
    return elementwise.equal(x, x) if mask is None else elementwise.equal(x, x) & mask


def ones_in(x: Any, mask: Any = None) -> Lazy:
    """Returns bools of x's shape, which are true where the mask is, or everywhere without one."""
    shape = operand(x).shape
    mask = constant(True, BOOL) if mask is None else mask
    if has_bound(shape):
        return choose(lazy(x), mask, mask)
    return mask if operand(mask).shape == shape else choose(constant(1, BOOL, shape), mask, False)


def _extreme_or(op: str, x: Operand, axis: Axes, keepdims: bool, start: Any, segments: Any) -> Any:
    """Returns the lazy min or max. An empty axis gives `start`, or the scan's identity."""
    axes = chosen_axes(axis, x.ndim)
    if x.ndim > 1 and (not x.size or has_bound(tuple(x.shape[i] for i in axes))):
        x = operand(with_known_shape(x))
    final = reduced_shape(x.shape, axes, flag("keepdims", keepdims))
    if segments is None and not x.size:
        return constant(start, start.dtype, final)
    if segments is None and x.ndim == len(axes) == 1 and has_bound(x.shape):
        # The vector may turn out to be empty, which only a segment is allowed to be.
        whole = lazy_arange(2) * sum(ones_in(x))
        return reduce(op, x, None, x.dtype, None, False, whole).reshape(final)
    return reduce(op, x, axis, x.dtype, None, keepdims, segments)


def _product_from(start: Any, x: Operand, axis: Axes, keepdims: bool, segments: Any) -> Any:
    """Returns the lazy product of floats, with `start` put before the factors of each result.

    The kernel's partial products cannot overflow, but a result that is multiplied afterwards can.
    """
    x = operand(lazy(with_known_shape(x)))
    if segments is None:
        axes = chosen_axes(axis, x.ndim)
        rows = merged(x, axes)
        first = constant(start, x.dtype, with_lengths(rows.shape, 1, (1,)))
        final = reduced_shape(x.shape, axes, flag("keepdims", keepdims))
        return prod(concatenate([first, rows], 1), 1).reshape(final)
    # This sum also refuses offsets that are out of order.
    ends = cumsum(sum(ones_in(x), axis, segments=with_known_shape(operand(segments))))
    positions = lazy_arange(x.size)
    places = positions + 1 + searchsorted(ends, positions, "right")
    factors = scatter(constant(start, x.dtype, (x.size + ends.size,)), places, x)
    offsets = concatenate([constant(0, INT64, (1,)), ends + lazy_arange(ends.size, start=1)])
    return prod(factors, segments=offsets)


def _fold(
    op: str,
    x: Operand,
    axis: Axes,
    dtype: DType,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: Any,
    segments: Any,
) -> Any:
    """Reduces the elements that `where` keeps, and folds `initial` into each result."""
    if initial is None and where is True:
        return reduce(op, x, axis, dtype, out, keepdims, segments)
    type_name(dtype)
    mask, is_extreme = kept_by(where, x), op in ("min", "max")
    dtype = native(widened(dtype, out) if is_extreme else dtype)
    if initial is not None and not is_time(dtype):
        initial = number("initial", initial)
    start = None if initial is None else np.asarray(initial, dtype)[()]
    if is_extreme and start is None and mask is not None:
        raise ValueError(f"{op} has no identity, so it needs initial with where")
    if is_time(x.dtype) and not is_extreme:
        raise refusal(op, x.dtype)
    neutral = start if is_extreme else native(x.dtype).type(op == "prod")
    terms = operand(lazy(x) if mask is None else choose(mask, x, neutral))
    if start is None:
        value = reduce(op, terms, axis, dtype, None, keepdims, segments)
    elif op == "prod" and is_float(dtype):
        value = _product_from(start, operand(cast(terms, dtype)), axis, keepdims, segments)
    else:
        if is_extreme:
            value = _extreme_or(op, operand(cast(terms, dtype)), axis, keepdims, start, segments)
        else:
            # A 16-bit float is rounded only once `initial` has been folded in.
            work = working_float(dtype) if is_float(dtype) else dtype
            value = reduce(op, terms, axis, work, None, keepdims, segments)
        step = _STEPS[ON_BOOLS.get(op, op) if dtype == BOOL else op]
        value = lazy_map(step, [value, start], dtype)
    return finish_call([value], [x, where, segments], out)[0]


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the sum over the given axes, or of all elements, as numpy.sum does.

    `segments` cuts a vector into parts, and gives one result for each. It holds the offset at which
    each part starts, and then the vector's length.
    """
    x = operand(a)
    return _fold("sum", x, axis, fold_type(x, dtype, out), out, keepdims, initial, where, segments)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the product, as numpy.prod does. The arguments are those of sum."""
    x = operand(a)
    return _fold("prod", x, axis, fold_type(x, dtype, out), out, keepdims, initial, where, segments)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the mean, as numpy.mean does. `dtype` must be a float type. See sum for the rest."""
    x = operand(a)
    usual = widened(float_type(x.dtype), out)
    result, mask = float_result("mean", dtype, usual), kept_by(where, x)
    if mask is None:
        return reduce("mean", x, axis, result, out, keepdims, segments)
    work = working_float(x.dtype, result)
    total = sum(x, axis, work, None, keepdims, where=mask, segments=segments)
    count = sum(ones_in(x, mask), axis, keepdims=keepdims, segments=segments)
    value = cast(elementwise.divide(total, count, dtype=work), native(result))
    return finish_call([value], [x, where, segments], out)[0]


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the least element, as numpy.min does. See sum for `segments`."""
    x = operand(a)
    return _fold("min", x, axis, x.dtype, out, keepdims, initial, where, segments)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the greatest element, as numpy.max does. See sum for `segments`."""
    x = operand(a)
    return _fold("max", x, axis, x.dtype, out, keepdims, initial, where, segments)


def any(
    a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    """Tells whether some element is not zero, as numpy.any does."""
    return sum(a, axis, BOOL, out, keepdims, where=where)


def all(
    a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    """Tells whether no element is zero, as numpy.all does."""
    return prod(a, axis, BOOL, out, keepdims, where=where)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """Counts the elements that are not zero, as numpy.count_nonzero does."""
    return finish_call([sum(cast(a, BOOL), axis, keepdims=keepdims)], [a])[0]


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
    """Returns the index of the first least element, as numpy.argmin does.

    With `segments` (see sum), an index counts from its segment's start, and is -1 for an empty one.
    """
    return reduce("argmin", operand(a), _one_axis(axis), INT64, out, keepdims, segments)


def argmax(
    a: ArrayLike,
    axis: Integer | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the index of the first greatest element, as numpy.argmax does. See also argmin."""
    return reduce("argmax", operand(a), _one_axis(axis), INT64, out, keepdims, segments)
