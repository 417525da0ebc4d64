"""What several operations share: axes, segments and result types."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core.arrays import DeviceArray, Operand, operand
from .._core.times import NAT
from .._host import ArrayLike, DType, DTypeLike, Integer, Shape
from .._host.containers import as_numpy
from .._host.ndarrays import BOOL, FLOAT32, FLOAT64, axis_index, is_float, is_time, native, sum_type
from .._host.scalars import integer

Axes: TypeAlias = "Integer | tuple[Integer, ...] | None"


def chosen_axes(axis: Axes, ndim: int) -> Shape:
    """Returns the axes in rising order. As in NumPy, a 0-d array allows an axis of 0 or -1."""
    if axis is None:
        return tuple(range(ndim))
    if isinstance(axis, tuple):
        return tuple(sorted(normalize_axis_tuple([integer("axis", each) for each in axis], ndim)))
    return (axis_index(axis, ndim or 1),)[:ndim]


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    if len(axes) == len(shape):
        return (1,) * len(shape) if keepdims else ()
    return tuple([1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes])


def are_adjacent(axes: Shape) -> bool:
    return not axes or axes[-1] - axes[0] == len(axes) - 1


def last_order(axes: Shape, ndim: int) -> Shape:
    """Returns the order of axes that puts the given ones last."""
    return (*(i for i in range(ndim) if i not in axes), *axes)


def merged(x: Operand, axes: Shape) -> Operand:
    """Reshapes x to three axes, whose middle one is `axes` merged.

    Axes that are not adjacent are first moved to the end.
    """
    length = math.prod(x.shape[i] for i in axes)
    if not are_adjacent(axes):
        x = x.transpose(last_order(axes, x.ndim))
        start = x.ndim - len(axes)
    else:
        start = axes[0] if axes else x.ndim
    return x.reshape(math.prod(x.shape[:start]), length, math.prod(x.shape[start + len(axes) :]))


def each_array(arrays: Any) -> list[Operand]:
    """Returns the arrays of a sequence. An array on the device gives views, and is not fetched."""
    if isinstance(arrays, DeviceArray):
        return [operand(arrays[i, ...]) for i in range(len(arrays))]
    return [operand(each) for each in (as_numpy(arrays) if hasattr(arrays, "ndim") else arrays)]


def with_segments(x: Operand, segments: ArrayLike | None) -> dict[str, Operand]:
    """Returns a step's inputs: x, and the checked offsets of its segments if there are any."""
    if segments is None:
        return {"x": x}
    if x.ndim != 1:
        raise ValueError(f"segments are of a vector, and the array has the shape {x.shape}")
    offsets = operand(segments)
    if offsets.dtype == BOOL:
        raise TypeError("segments must hold offsets, not bools")
    return {"x": x, "segments": offsets}


def widened(dtype: DType, out: Any) -> DType:
    """Returns the type in which NumPy would reduce values of `dtype` into `out`, if it is given."""
    return np.promote_types(dtype, out.dtype) if hasattr(out, "dtype") else dtype


def fold_type(x: Operand, dtype: DTypeLike | None, out: Any) -> DType:
    """Returns the type in which NumPy would sum or multiply x, given `dtype` and `out`."""
    return sum_type(x.dtype, dtype) if out is None or dtype is not None else widened(x.dtype, out)


def working_float(*dtypes: DType) -> DType:
    """Returns float64 if a type is that or is no float, and otherwise float32."""
    return FLOAT32 if all(is_float(each) and each.itemsize <= 4 for each in dtypes) else FLOAT64


def identity_of(op: str, dtype: DType) -> Any:
    """Returns the scalar that changes no "min" or "max": the type's greatest or least value."""
    limits: tuple[Any, Any]
    if is_float(dtype):
        limits = -math.inf, math.inf
    elif is_time(dtype):
        limits = NAT + 1, -(NAT + 1)
    else:
        limits = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(limits[op == "min"], native(dtype))[()]


# The sum of bools is their maximum, and the product their minimum.
ON_BOOLS = {"sum": "max", "prod": "min"}
