"""Arithmetic on the shapes and strides of arrays on the device. Strides are in elements."""

from __future__ import annotations

import math
import types

import numpy as np

from . import HostArray, Shape
from .ndarrays import address_of

_BYTE = np.empty(1, np.uint8)
_ORIGIN = address_of(_BYTE)


class Bound(int):
    """An upper bound that stands in a shape for a length that depends on the data.

    Two lengths whose bounds are the same object are sure to be equal.
    """

    __slots__ = ()


def derived_length(source: int, length: int) -> int:
    """Returns `length`, which follows from `source`, as a Bound if `source` is one."""
    return Bound(length) if isinstance(source, Bound) else length


def has_bound(shape: Shape) -> bool:
    for length in shape:  # noqa: SIM110, since any() would slow every call
        if type(length) is Bound:
            return True
    return False


def require_known(shape: Shape) -> None:
    if has_bound(shape):
        raise ValueError("the length of this array depends on the data: compute it first")


def may_match(first: Shape, second: Shape) -> bool:
    """False if the shapes differ for sure. The daemon compares the lengths that it finds."""
    return len(first) == len(second) and all(
        m == n or has_bound((m, n)) for m, n in zip(first, second, strict=True)
    )


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Broadcasts shapes as NumPy does. A Bound may turn out to be 1, or the other length."""
    if not has_bound(sum(shapes, ())):
        # Most often, each shape is the end of the longest, and NumPy would take far longer.
        longest: Shape = ()
        for shape in shapes:
            if len(shape) > len(longest):
                shape, longest = longest, shape
            if shape and shape != longest[-len(shape) :]:
                return np.broadcast_shapes(*shapes)
        return longest
    known = (tuple(1 if isinstance(n, Bound) else n for n in shape) for shape in shapes)
    result = list(np.broadcast_shapes(*known))
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            so_far = result[axis]
            if isinstance(length, Bound) and isinstance(so_far, Bound):
                result[axis] = length if length is so_far else Bound(max(length, so_far))
            elif isinstance(length, Bound) and so_far == 1:
                result[axis] = length
    return tuple(result)


def with_lengths(shape: Shape, axis: int, lengths: Shape, count: int = 1) -> Shape:
    """Returns the shape with `lengths` in the place of `count` axes, from `axis` on."""
    return shape[:axis] + lengths + shape[axis + count :]


def dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def layout_proxy(shape: Shape, strides: Shape | None, offset: int, read_only: bool) -> HostArray:
    """Returns an array of bytes with that layout, from which NumPy can derive views.

    No memory lies behind it, so nothing may read it or copy it.
    """
    described = {"shape": shape, "strides": strides, "data": (_ORIGIN + offset, read_only)}
    interface = {"version": 3, "typestr": "|u1", **described}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


def layout_of(view: HostArray) -> tuple[Shape | None, int]:
    """Returns the strides of a view of a layout proxy, or None for C order, and its offset."""
    if not view.size:
        return None, 0
    strides = tuple(s if n > 1 else 0 for s, n in zip(view.strides, view.shape, strict=True))
    if min(strides, default=0) < 0:
        raise ValueError("a slice that steps backwards through an array on the device is read-only")
    return None if view.flags.c_contiguous else strides, address_of(view) - _ORIGIN


def reshaped_strides(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """Returns the strides that give the same elements, in C order, a new shape; or else None."""
    # A run is the length and the stride of neighbouring axes that step as one axis would.
    runs: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if length > 1 and runs and runs[-1][1] == length * stride:
            runs[-1] = runs[-1][0] * length, stride
        elif length > 1:
            runs.append((length, stride))
    found, left, stride = [], 1, 0
    for length in reversed(wanted):
        if left == 1 and length > 1:
            left, stride = runs.pop()
        if left % length:
            return None
        found.append(stride if length > 1 else 0)
        left, stride = left // length, stride * length
    return tuple(reversed(found))


def memory_order(shape: Shape, strides: Shape | None) -> Shape:
    """Returns the axes from the longest stride to the shortest, as NumPy's order "K" has them."""
    if strides is None:
        return tuple(range(len(shape)))
    order: list[int] = []
    for axis in reversed(range(len(shape))):
        # An axis goes behind those with longer strides. A stride of 0 compares with no other.
        longer = [i + 1 for i, other in enumerate(order) if strides[other] > strides[axis] > 0]
        order.insert(max(longer, default=0), axis)
    return tuple(order)
