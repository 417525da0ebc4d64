"""Arrays that are made on the device: ranges, and arrays that are full of one value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._core.arrays import DeviceArray, Lazy, Resident, broadcast, operand
from .._core.calls import NUMBERS
from .._core.chains import constant, evaluate, lazy, lazy_arange
from .._errors import UnsupportedError
from .._host import ArrayLike, DTypeLike, Integer
from .._host.layouts import has_bound
from .._host.ndarrays import BOOL, FLOAT32, INT64, is_float, is_time, type_name
from .._host.scalars import number
from .casts import cast
from .ufuncs import argument, choose

__all__ = ["arange", "full", "full_like", "ones", "ones_like", "zeros", "zeros_like"]

Lengths: TypeAlias = "Integer | Sequence[Integer]"


def _placed(value: Lazy, *likes: Any) -> Any:
    """Leaves the value lazy if one of `likes` is, and else computes it on their device."""
    if any(isinstance(each, Lazy) for each in likes):
        return value
    return evaluate([value], [None], True, [x for x in likes if isinstance(x, Resident)])[0]


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    like: DeviceArray | None = None,
) -> Any:
    """Returns a resident vector of evenly spaced values, as numpy.arange does.

    The result is lazy if `like` is a lazy array.
    """
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange needs the argument stop")
    given = {
        "start": 0 if start is None else start,
        "stop": stop,
        "step": 1 if step is None else step,
    }
    kinds = [operand(each).dtype for each in given.values()]
    result = np.result_type(INT64, *kinds) if dtype is None else np.dtype(dtype)
    type_name(result)
    if result == BOOL or any(is_time(kind) for kind in (result, *kinds)):
        raise UnsupportedError(f"arange gives integers and floats, not {result}")
    bounds: list[Any] = [number(name, each) for name, each in given.items()]
    if any(is_float(kind) and kind.itemsize < 8 for kind in kinds):
        # NumPy finds the length in the arguments' own types, where 1 / float32(0.01) is just 100.
        bounds = [x if type(x) in NUMBERS else np.asarray(x)[()] for x in given.values()]
    first, last, stride = bounds
    if not stride:
        raise ZeroDivisionError("the step of arange cannot be 0")
    with np.errstate(all="ignore"):
        count = (last - first) / stride
    if not math.isfinite(count):
        raise ValueError(f"arange from {first} to {last} by {stride} has no finite length")
    # A step that is huge or infinite rounds the count to 0, but the start is still in the range.
    length = max(math.ceil(count), int(first < last if stride > 0 else first > last))
    # As in NumPy, the spacing is the difference of the first two values in the result's type.
    with np.errstate(over="ignore", invalid="ignore"):
        head = np.array([first, first + stride][:length], result)
        wide = head.astype(FLOAT32) if is_float(result) and result.itemsize < 4 else head
        spacing = np.diff(wide)[0].item() if length > 1 else 0
    values = lazy_arange(length, result, wide[0].item() if length else 0, spacing)
    if not math.isfinite(spacing):
        # The formula may then give NaN for the first two values, which NumPy sets directly.
        for i, each in enumerate(head):
            values = choose(lazy_arange(length) == i, each, values)
    return _placed(values, like)


def full(
    shape: Lengths,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    like: DeviceArray | None = None,
) -> Any:
    """Returns a resident array that is full of one value, as numpy.full does.

    The result is lazy if `like` is a lazy array. It is in C order, whatever `order` says.
    """
    if order not in ("C", "F", "A", "K", None):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    lengths, value = np.broadcast_shapes(shape), argument(fill_value)
    result = operand(value).dtype if dtype is None else np.dtype(dtype)
    # cast() gives a time's unit to a type that has none.
    if type(value) in NUMBERS or (isinstance(value, np.generic) and not is_time(value.dtype)):
        return _placed(constant(value, result, lengths), like)
    return _placed(lazy(broadcast(cast(value, result), lengths)), like, value)


def zeros(
    shape: Lengths,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    like: DeviceArray | None = None,
) -> Any:
    """Returns a resident array of zeros, as numpy.zeros does. See full for `order` and `like`."""
    return full(shape, 0, np.dtype(float if dtype is None else dtype), order, like=like)


def ones(
    shape: Lengths,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    like: DeviceArray | None = None,
) -> Any:
    """Returns a resident array of ones, as numpy.ones does. See full for `order` and `like`."""
    return full(shape, 1, np.dtype(float if dtype is None else dtype), order, like=like)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Lengths | None = None,
) -> Any:
    """Returns full() with the shape and type of `a`, which is lazy if `a` is, and else resident."""
    x = operand(a)
    result = x.dtype if dtype is None else np.dtype(dtype)
    like = x if isinstance(x, DeviceArray) else None
    if shape is None and has_bound(x.shape):
        # Only a step that reads x can have a length that depends on the data.
        value = full(operand(fill_value).shape, fill_value, result, order, like=like)
        return choose(x, value, value)
    return full(x.shape if shape is None else shape, fill_value, result, order, like=like)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Lengths | None = None,
) -> Any:
    """Returns full_like(a, 0), as numpy.zeros_like does."""
    return full_like(a, 0, dtype, order, subok, shape)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Lengths | None = None,
) -> Any:
    """Returns full_like(a, 1), as numpy.ones_like does."""
    return full_like(a, 1, dtype, order, subok, shape)
