"""Selecting elements by their indices or by a mask."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .._core.arrays import Lazy, Operand, Resident, as_mask, integers, operand
from .._core.calls import call, derive, finish_call, lazy_step, returns_array
from .._core.chains import flattened, lazy, lazy_arange
from .._core.memory import computed, finish_now, with_known_shape
from .._host import ArrayLike, Integer, Shape
from .._host.layouts import Bound, broadcast_shapes, dense_strides, has_bound, with_lengths
from .._host.ndarrays import INT64, axis_index
from . import elementwise, scans
from .casts import cast
from .ufuncs import choose

__all__ = ["argwhere", "compress", "extract", "flatnonzero", "nonzero", "take", "take_along_axis"]

Mode = Literal["raise", "wrap", "clip"]


def brought_in_range(indices: Operand, length: int, mode: Mode) -> Lazy:
    """Applies NumPy's mode "wrap" or "clip" to the indices of an axis of that length."""
    if mode not in ("wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if indices.dtype.kind not in "biu":
        raise TypeError(f"indices must be integers, not {indices.dtype}")
    wide, last = cast(indices, INT64), max(length - 1, 0)
    if mode == "wrap":
        return lazy(wide % (last + 1))
    return lazy(elementwise.minimum(elementwise.maximum(wide, 0), last))


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: Integer | None = None,
    out: Any = None,
    mode: Mode = "raise",
) -> Any:
    """Returns the elements at `indices` along an axis, as numpy.take does.

    By default a negative index counts from the end, and one outside the axis raises
    OutOfBoundsError. The `mode` "wrap" takes indices modulo the length, and "clip" moves them to
    the nearest end.
    """
    x, chosen = operand(a), integers(indices)
    if axis is None or x.ndim == 0:
        x = flattened(x, chosen)
    axis = axis_index(0 if axis is None else axis, x.ndim)
    if mode != "raise":
        x = with_known_shape(x)
        valid = brought_in_range(chosen, x.shape[axis], mode)
        return derive(lambda whole, _: take(whole, valid, axis), x, chosen, out=out)
    shape = with_lengths(x.shape, axis, (chosen.size,))
    final = with_lengths(x.shape, axis, chosen.shape)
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
    shape = broadcast_shapes(with_lengths(x.shape, axis, (1,)), chosen.shape)
    return call("gather", {"axis": axis}, {"x": x, "indices": chosen}, shape, x.dtype, out)


def compact(x: Operand, mask: Operand) -> Any:
    """Returns the elements of x where a mask of the same shape is not zero."""
    inputs = {"x": x, "mask": as_mask(mask)}
    kept = lazy_step("compact", {}, inputs, (Bound(x.size),), {"out": x.dtype})
    return finish_call(kept, [x, mask])[0]


def as_vector(x: Operand) -> Lazy:
    """Returns the elements in C order. To flatten rows, their number must be known."""
    return lazy(x) if x.ndim == 1 else lazy(with_known_shape(x)).reshape(-1)


def true_positions(mask: Operand, *others: Any) -> Operand:
    """Returns the indices, in C order, at which the mask is not zero.

    They are lazy if the mask or one of the others is. Otherwise they are resident, so that a step
    that uses them needs no more memory than their true number calls for.
    """
    flags = operand(as_vector(as_mask(mask)))
    if has_bound(flags.shape):
        every = scans.scan(choose(flags, 1, 1), exclusive=True)
    else:
        every = lazy_arange(flags.size)
    found = compact(operand(every), flags)
    is_in_chain = any(isinstance(x, Lazy) for x in (mask, *others))
    return operand(found) if is_in_chain else computed(found, beside=others)[0]


def coordinates(positions: Operand, shape: Shape) -> list[Operand]:
    """Turns indices in C order into an array of indices for each axis."""
    if len(shape) == 1:
        return [positions]
    steps = zip(dense_strides(shape), shape, strict=True)
    return [operand(lazy(positions) // stride % length) for stride, length in steps]


def flatnonzero(a: ArrayLike) -> Any:
    """Returns the indices of the flattened array's nonzero elements, as numpy.flatnonzero does."""
    x = operand(a)
    positions = true_positions(x)
    return positions if isinstance(x, Resident) else finish_call([lazy(positions)], [x])[0]


def nonzero(a: ArrayLike) -> tuple[Any, ...]:
    """Returns the nonzero elements' indices, in an array for each axis, as numpy.nonzero does."""
    x = operand(a)
    if not x.ndim:
        raise ValueError("nonzero takes an array with at least one dimension")
    if x.ndim == 1:
        return (flatnonzero(x),)
    x = with_known_shape(x)
    return tuple(finish_call([lazy(i) for i in coordinates(true_positions(x), x.shape)], [x]))


def argwhere(a: ArrayLike) -> Any:
    """Returns a row of indices for each nonzero element, as numpy.argwhere does.

    A lazy array is computed at once.
    """
    x = with_known_shape(operand(a))
    positions = lazy(with_known_shape(true_positions(x)))
    strides, lengths = map(lazy, np.array([dense_strides(x.shape), x.shape], INT64))
    return finish_now([positions[:, None] // strides % lengths], [x])[0]


def compress(
    condition: ArrayLike, a: ArrayLike, axis: Integer | None = None, out: Any = None
) -> Any:
    """Returns the slices along an axis for which the condition is true, as numpy.compress does.

    The condition is a vector. It may be shorter than the axis, or longer if the excess is false.
    """
    x, mask = operand(a), operand(condition)
    if mask.ndim != 1:
        raise ValueError(f"the condition must be a vector, not of the shape {mask.shape}")
    positions = true_positions(mask, x)
    if out is not None:
        positions = with_known_shape(positions)
    return derive(lambda whole, _: take(whole, positions, axis), x, mask, out=out)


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
    return compress(mask, x)
