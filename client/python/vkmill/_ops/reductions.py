"""Reductions along axes or over segments."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.arrays import Operand, operand
from .._core.calls import call, finish_call
from .._core.chains import flattened, lazy
from .._host import ArrayLike, DType, DTypeLike, Integer, Shape
from .._host.layouts import derived_length
from .._host.ndarrays import BOOL, INT64, float_type, is_float, type_name
from .._host.scalars import flag, integer
from .common import ON_BOOLS, Axes, chosen_axes, fold_type, merged, with_segments

__all__ = ["argmax", "argmin", "logsumexp", "max", "mean", "min", "prod", "sum"]


def _reduce(
    op: str, x: Operand, axis: Axes, dtype: DType, out: Any, keepdims: bool, segments: Any
) -> Any:
    if dtype == BOOL and op not in ("min", "max"):
        if op not in ON_BOOLS:
            raise TypeError(f"{op} cannot give bool")
        bools = operand(lazy(x).astype(BOOL))
        count = _reduce(op, bools, axis, INT64, None, keepdims, segments)
        return finish_call([count.astype(BOOL)], [x, segments], out)[0]
    axes, keepdims = chosen_axes(axis, x.ndim), flag("keepdims", keepdims)
    options: dict[str, Any] = {"op": op, "out_dtype": type_name(dtype)}
    if segments is not None:
        inputs = with_segments(x, segments)
        if not axes:
            raise ValueError("with segments, axis cannot be ()")
        if dtype == BOOL:
            # For an empty segment, min would give its identity, which is neither 0 nor 1.
            return _reduce(
                "sum" if op == "max" else "prod", x, axis, dtype, out, keepdims, segments
            )
        offsets = inputs["segments"].size
        shape: Shape = (derived_length(offsets, offsets - 1),)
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
    """Returns the sum over the given axes, or of all elements, as numpy.sum does.

    `segments` cuts a vector into parts, and gives one result for each. It holds the offset at which
    each part starts, and then the vector's length.
    """
    x = operand(a)
    return _reduce("sum", x, axis, fold_type(x, dtype, out), out, keepdims, segments)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the product, as numpy.prod does. The arguments are those of sum."""
    x = operand(a)
    return _reduce("prod", x, axis, fold_type(x, dtype, out), out, keepdims, segments)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the mean, as numpy.mean does. `dtype` must be a float type. See sum for the rest."""
    x = operand(a)
    result = (
        float_type(fold_type(x, None, out) if is_float(x.dtype) else x.dtype)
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
    """Returns the least element, as numpy.min does. See sum for `segments`."""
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
    """Returns the greatest element, as numpy.max does. See sum for `segments`."""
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
    """Returns the index of the first least element, as numpy.argmin does.

    With `segments` (see sum), an index counts from its segment's start, and is -1 for an empty one.
    """
    return _reduce("argmin", operand(a), _one_axis(axis), INT64, out, keepdims, segments)


def argmax(
    a: ArrayLike,
    axis: Integer | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the index of the first greatest element, as numpy.argmax does. See also argmin."""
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
    """Returns log(sum(exp(a))) without overflow, as scipy.special.logsumexp does.

    It takes no weights. `dtype` must be a float type. See sum for `segments`.
    """
    x = operand(a)
    x = x if x.ndim else flattened(x)
    result = float_type(x.dtype) if dtype is None else np.dtype(dtype)
    return _reduce("logsumexp", x, axis, result, out, keepdims, segments)
