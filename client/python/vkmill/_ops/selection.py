"""Choosing and counting elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._core.arrays import Lazy, Operand, as_mask, integers, operand
from .._core.calls import array_function, call, lazy_step, settled
from .._core.chains import flattened, lazy
from .._host.layouts import Bound, broadcast_shapes, has_bound, like
from .._host.ndarrays import INT64, Shape, axis_index
from .._host.scalars import bit_range, integer
from . import folds
from .elementwise import logical_or

if TYPE_CHECKING:
    from .._host.ndarrays import ArrayLike, Integer

# Wider digits are refused by the daemon, before their counts could be allocated here.
_MAX_DIGIT_BITS = 32


def _with_length(shape: Shape, axis: int, lengths: Shape) -> Shape:
    return shape[:axis] + lengths + shape[axis + 1 :]


def take(a: ArrayLike, indices: ArrayLike, axis: Integer | None = None, out: Any = None) -> Any:
    """As numpy.take."""
    x, chosen = operand(a), integers(indices)
    if axis is None or x.ndim == 0:
        x = flattened(x, chosen)
    axis = axis_index(0 if axis is None else axis, x.ndim)
    shape = _with_length(x.shape, axis, (chosen.size,))
    final = _with_length(x.shape, axis, chosen.shape)
    inputs = {"x": x, "indices": flattened(chosen, x)}
    return call("gather", {"axis": axis}, inputs, shape, x.dtype, out, final_shape=final)


@array_function
def take_along_axis(
    arr: ArrayLike, indices: ArrayLike, axis: Integer | None = -1, *, out: Any = None
) -> Any:
    """As numpy.take_along_axis."""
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


def compacted(x: Operand, mask: Operand) -> Any:
    """The elements of x where a mask of the same shape is not zero."""
    inputs = {"x": x, "mask": as_mask(mask)}
    kept = lazy_step("compact", {}, inputs, (Bound(x.size),), {"out": x.dtype})
    return settled(kept, [x, mask])[0]


def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    """As numpy.extract. The condition may be shorter than the array, or longer if it ends false."""
    x, mask = operand(arr), operand(condition)
    are_known = not has_bound(x.shape + mask.shape)
    if x.shape == mask.shape and (are_known or x.ndim != 1):
        return compacted(x, mask)
    x, mask = flattened(x, mask), flattened(mask, x)
    if x.size is mask.size or (are_known and x.size == mask.size):
        return compacted(x, mask)
    if are_known and mask.size < x.size:
        return compacted(x[: mask.size], mask)
    # The mask's places need not all be in x, so the true ones become indices.
    truths = lazy(mask)
    places = folds.scan(logical_or(truths, True), exclusive=True)
    return settled([take(x, compacted(operand(places), operand(truths)))], [x, mask])[0]


@array_function
def bincount(x: ArrayLike, *, minlength: Integer = 0) -> Any:
    """As numpy.bincount, without weights. Of a lazy array it gives exactly `minlength` counts."""
    values, bins = integers(x), integer("minlength", minlength)
    if values.ndim != 1:
        raise ValueError(f"bincount takes a vector, not the shape {values.shape}")
    if bins < 0:
        raise ValueError(f"minlength cannot be {bins}")
    if values.dtype.kind not in "biu":
        raise TypeError(f"bincount takes integers, not {values.dtype}")
    if not isinstance(values, Lazy) and values.size:
        bins = max(bins, int(folds.max(values)) + 1, 1)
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
    x, (low, high) = operand(a), bit_range(bits)
    options: dict[str, Any] = {"bits": f"{low}:{high}"}
    width = high - low
    shape: Shape = (1 << width if 0 <= width <= _MAX_DIGIT_BITS else 0,)
    if tile is not None:
        options["tile"] = tile = integer("tile", tile)
        shape = (like(x.size, -(-x.size // max(tile, 1))), *shape)
    return call("histogram", options, {"x": x}, shape, INT64)
