"""Choosing and counting elements."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _folds
from ._arrays import Lazy, flattened, integers, operand
from ._calls import array_function, call, noted, settled
from ._host import INT64, Shape, axis_index
from ._sorting import bit_range

if TYPE_CHECKING:
    from ._host import ArrayLike, Integer

# Wider digits are refused by the daemon, before their counts could be allocated here.
_MAX_DIGIT_BITS = 32


def _with_length(shape: Shape, axis: int, lengths: Shape) -> Shape:
    return shape[:axis] + lengths + shape[axis + 1 :]


def take(a: ArrayLike, indices: ArrayLike, axis: Integer | None = None, out: Any = None) -> Any:
    """As numpy.take."""
    x, chosen = operand(a), integers(indices)
    if axis is None or x.ndim == 0:
        x = flattened(x)
    axis = axis_index(axis or 0, x.ndim)
    shape = _with_length(x.shape, axis, (chosen.size,))
    final = _with_length(x.shape, axis, chosen.shape)
    inputs = {"x": x, "indices": flattened(chosen)}
    return call("gather", {"axis": axis}, inputs, shape, x.dtype, out, final_shape=final)


@array_function
def take_along_axis(
    arr: ArrayLike, indices: ArrayLike, axis: Integer | None = -1, *, out: Any = None
) -> Any:
    """As numpy.take_along_axis."""
    x, chosen = operand(arr), integers(indices)
    if axis is None:
        x = flattened(x)
    axis = axis_index(axis or 0, x.ndim)
    if chosen.ndim != x.ndim:
        raise ValueError(f"the array has {x.ndim} dimensions, and the indices {chosen.ndim}")
    shape = np.broadcast_shapes(_with_length(x.shape, axis, (1,)), chosen.shape)
    return call("gather", {"axis": axis}, {"x": x, "indices": chosen}, shape, x.dtype, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    """As numpy.extract, for a condition with as many elements as the array."""
    x, mask = operand(arr), operand(condition)
    if x.shape != mask.shape:
        x, mask = flattened(x), flattened(mask)
    kept = noted("compact", {}, {"x": x, "mask": mask}, (x.size,), {"out": x.dtype})
    return settled(kept, [x, mask])[0]


@array_function
def bincount(x: ArrayLike, *, minlength: Integer = 0) -> Any:
    """As numpy.bincount, without weights. Of a lazy array it gives exactly `minlength` counts."""
    values, bins = integers(x), operator.index(minlength)
    if values.ndim != 1:
        raise ValueError(f"bincount takes a vector, not the shape {values.shape}")
    if bins < 0:
        raise ValueError(f"minlength cannot be {bins}")
    if values.dtype.kind not in "biu":
        raise TypeError(f"bincount takes integers, not {values.dtype}")
    if not isinstance(values, Lazy) and values.size:
        bins = max(bins, int(_folds.max(values)) + 1, 1)
    elif isinstance(values, Lazy) and not bins:
        raise ValueError("bincount of a lazy array needs minlength, as the number of counts")
    if not bins:
        return values.astype(INT64)
    return call("histogram", {"bins": bins}, {"x": values}, (bins,), INT64)


@array_function
def count_digits(a: ArrayLike, bits: tuple[int, int], *, tile: int | None = None) -> Any:
    """Counts the digits in bits (low, high) of unsigned integers, not including the high one.

    With `tile`, there is a row for every so many elements, which is what sort_offset takes.
    """
    x = operand(a)
    options: dict[str, Any] = {"bits": bit_range(bits)}
    width = bits[1] - bits[0]
    shape: Shape = (1 << int(width) if 0 <= width <= _MAX_DIGIT_BITS else 0,)
    if tile is not None:
        options["tile"] = tile = operator.index(tile)
        shape = (-(-x.size // max(tile, 1)), *shape)
    return call("histogram", options, {"x": x}, shape, INT64)
