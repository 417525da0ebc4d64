"""Selecting and counting elements."""

from __future__ import annotations

from typing import Any

from .._core.arrays import Lazy, Operand, as_mask, integers, operand
from .._core.calls import call, finish_call, lazy_step, returns_array
from .._core.chains import flattened, lazy
from .._host import ArrayLike, Integer, Shape
from .._host.layouts import Bound, broadcast_shapes, derived_length, has_bound
from .._host.ndarrays import INT64, axis_index
from .._host.scalars import bit_range, integer
from . import reductions, scans
from .elementwise import logical_or

__all__ = ["bincount", "count_digits", "extract", "take", "take_along_axis"]

# The daemon refuses wider digits, so no counts are allocated for them here.
_MAX_DIGIT_BITS = 32


def _with_length(shape: Shape, axis: int, lengths: Shape) -> Shape:
    return shape[:axis] + lengths + shape[axis + 1 :]


def take(a: ArrayLike, indices: ArrayLike, axis: Integer | None = None, out: Any = None) -> Any:
    """Returns the elements at `indices` along an axis, as numpy.take does.

    A negative index counts from the end. One outside the axis raises OutOfBoundsError.
    """
    x, chosen = operand(a), integers(indices)
    if axis is None or x.ndim == 0:
        x = flattened(x, chosen)
    axis = axis_index(0 if axis is None else axis, x.ndim)
    shape = _with_length(x.shape, axis, (chosen.size,))
    final = _with_length(x.shape, axis, chosen.shape)
    inputs = {"x": x, "indices": flattened(chosen, x)}
    return call("gather", {"axis": axis}, inputs, shape, x.dtype, out, final_shape=final)


@returns_array
def take_along_axis(
    arr: ArrayLike, indices: ArrayLike, axis: Integer | None = -1, *, out: Any = None
) -> Any:
    """Picks from each line by its own line of `indices`, as numpy.take_along_axis does."""
    x, chosen = operand(arr), integers(indices)
    if chosen.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {chosen.dtype}")
    if axis is None:
        x = flattened(x, chosen)
    axis = axis_index(0 if axis is None else axis, x.ndim)
    if chosen.ndim != x.ndim:
        raise ValueError(f"the array has {x.ndim} dimensions, and the indices {chosen.ndim}")
    shape = broadcast_shapes(_with_length(x.shape, axis, (1,)), chosen.shape)
    return call("gather", {"axis": axis}, {"x": x, "indices": chosen}, shape, x.dtype, out)


def compact(x: Operand, mask: Operand) -> Any:
    """Returns the elements of x where a mask of the same shape is not zero."""
    inputs = {"x": x, "mask": as_mask(mask)}
    kept = lazy_step("compact", {}, inputs, (Bound(x.size),), {"out": x.dtype})
    return finish_call(kept, [x, mask])[0]


def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    """Returns the elements where the condition is true, as a vector, as numpy.extract does.

    The condition may be shorter than the array, or longer if the excess is false.
    """
    x, mask = operand(arr), operand(condition)
    are_known = not has_bound(x.shape + mask.shape)
    if x.shape == mask.shape and (are_known or x.ndim != 1):
        return compact(x, mask)
    x, mask = flattened(x, mask), flattened(mask, x)
    if x.size is mask.size or (are_known and x.size == mask.size):
        return compact(x, mask)
    if are_known and mask.size < x.size:
        return compact(x[: mask.size], mask)
    # The mask may be longer than x, so its true positions become indices, which take() checks.
    bools = lazy(mask)
    positions = scans.scan(logical_or(bools, True), exclusive=True)
    return finish_call([take(x, compact(operand(positions), operand(bools)))], [x, mask])[0]


@returns_array
def bincount(x: ArrayLike, *, minlength: Integer = 0) -> Any:
    """Counts each value in a vector of integers from 0 up, as numpy.bincount does.

    It takes no weights. For a lazy array, `minlength` is required and is the exact number of
    counts.
    """
    values, bins = integers(x), integer("minlength", minlength)
    if values.ndim != 1:
        raise ValueError(f"bincount takes a vector, not the shape {values.shape}")
    if bins < 0:
        raise ValueError(f"minlength cannot be {bins}")
    if values.dtype.kind not in "biu":
        raise TypeError(f"bincount takes integers, not {values.dtype}")
    if not isinstance(values, Lazy) and values.size:
        bins = max(bins, int(reductions.max(values)) + 1, 1)
    elif isinstance(values, Lazy) and not bins:
        raise ValueError("bincount of a lazy array needs minlength, as the number of counts")
    if not bins:
        return values.astype(INT64)
    return call("histogram", {"bins": bins}, {"x": values}, (bins,), INT64)


@returns_array
def count_digits(a: ArrayLike, bits: tuple[int, int], *, tile: int | None = None) -> Any:
    """Counts the digits that unsigned integers have in the bits from low up to high.

    `bits` is (low, high), and does not include the high bit. With `tile`, the result has a row of
    counts for every `tile` elements, which is what sort_offset takes.
    """
    x, (low, high) = operand(a), bit_range(bits)
    options: dict[str, Any] = {"bits": f"{low}:{high}"}
    width = high - low
    shape: Shape = (1 << width if 0 <= width <= _MAX_DIGIT_BITS else 0,)
    if tile is not None:
        options["tile"] = tile = integer("tile", tile)
        shape = (derived_length(x.size, -(-x.size // max(tile, 1))), *shape)
    return call("histogram", options, {"x": x}, shape, INT64)
