"""Shared and resident arrays: making them, and moving their values."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np

from .. import _native
from .._client.connection import call_client, with_owner
from .._client.jobs import LARGE_BYTES
from .._client.published import buffer_of
from .._client.waiting import interruptibly, wait_for_writes
from .._errors import OutOfMemoryError
from .._host import ArrayLike, DType, DTypeLike, HostArray, Integer, Shape
from .._host.containers import as_numpy
from .._host.layouts import has_bound
from .._host.ndarrays import bytes_of, is_time, native, readable, type_name
from .arrays import DeviceArray, Lazy, Operand, Resident, broadcast, operand
from .calls import call, finish_call
from .chains import evaluate, lazy

__all__ = ["empty", "resident"]


def empty(
    shape: Integer | Sequence[Integer], dtype: DTypeLike = float, order: Literal["C", "F"] = "C"
) -> HostArray:
    """Returns a NumPy array of zeros in shared memory, which the GPU reads and writes in place.

    The arguments are those of numpy.empty. Making such an array takes longer than copying it, so
    keep it for many calls. Its memory is freed with its last view. A forked child shares that
    memory with its parent.
    """
    dtype = np.dtype(dtype)
    type_name(dtype)
    lengths = np.broadcast_shapes(shape)
    size = max(math.prod(lengths) * dtype.itemsize, 1)
    buffer: Any = call_client(_native.Client.allocate, size, True)
    return np.ndarray(lengths, dtype, buffer, order=order)


def _upload(client: _native.Client, array: HostArray) -> Resident:
    buffer = client.allocate(array.nbytes, False)
    buffer.write(0, bytes_of(array))
    return Resident(buffer, array.shape, array.dtype)


def resident(a: ArrayLike) -> Resident:
    """Copies an array to device memory, or computes a lazy one there, and returns a Resident.

    A function that is given a resident array returns one, unless it has `out` or gives a single
    number. Such a call usually returns once its job is queued, and reading a value waits for it.
    """
    array = operand(a)
    if (
        isinstance(array, DeviceArray)
        or not array.flags.c_contiguous
        or array.nbytes <= LARGE_BYTES
    ):
        result: Resident = evaluate([lazy(array)], [None], resident=True)[0]
        return result
    return call_client(_upload, readable(array))


def allocate(shape: Shape, dtype: DType, neighbours: Collection[Operand]) -> Resident:
    """Returns a resident array to be filled, on the daemon of the resident `neighbours`, if any."""
    type_name(dtype)
    size = max(math.prod(shape) * dtype.itemsize, 1)
    for each in neighbours:
        if isinstance(each, Resident):
            client = each._source.client
            buffer = with_owner(
                client, interruptibly, functools.partial(client.allocate, size, False)
            )
            return Resident(buffer, shape, dtype)
    return Resident(call_client(_native.Client.allocate, size, False), shape, dtype)


def computed(*values: Lazy, beside: Collection[Any] = ()) -> list[Resident]:
    """Computes lazy arrays into device memory, on the daemon of any resident array in `beside`."""
    return evaluate(values, [None] * len(values), True, [x for x in beside if type(x) is Resident])


def on_device(array: Operand, *others: Any) -> Resident:
    """Returns the array as a resident one, for several requests that also read the others."""
    if isinstance(array, Resident):
        return array
    is_placed = any(type(x) is Resident for x in others)
    return computed(lazy(array), beside=others)[0] if is_placed else resident(array)


def with_known_shape(array: Operand) -> Operand:
    """Returns the array. A lazy one whose length depends on the data is computed first."""
    if not (isinstance(array, Lazy) and has_bound(array._shape)):
        return array
    try:
        return lazy(resident(array))
    except OutOfMemoryError as error:
        if error._is_of_earlier_call:
            raise
    return lazy(evaluate([array], [None], resident=False)[0])


def finish_now(values: list[Lazy], operands: Collection[Any]) -> list[Any]:
    """Works as finish_call() does, but computes lazy results too, so that their shape is known."""
    if any(isinstance(x, Lazy) for x in operands):
        return [lazy(each) for each in computed(*values)]
    return finish_call(values, operands)


def wait(array: Resident) -> None:
    with_owner(array._source.client, wait_for_writes, buffer_of(array._source))


def download(array: Resident) -> HostArray:
    """Fetches the values from the device, and returns them in a new NumPy array."""
    result = np.empty(array.shape, native(array.dtype))
    if array._strides is not None or result.nbytes <= LARGE_BYTES:
        call("copy", {}, {"x": array}, array.shape, result.dtype, result)
    else:
        wait(array)
        buffer, start = buffer_of(array._source), array._byte_offset
        with_owner(
            buffer.client, interruptibly, lambda: buffer.read(start, bytes_of(result), False)
        )
    return result.astype(array.dtype, copy=False)


def _has_unit(dtype: DType) -> bool:
    return is_time(dtype) and np.datetime_data(dtype)[0] != "generic"


def assigned_value(value: Any, dtype: DType, ndim: int) -> Operand:
    """Returns a value that is assigned to `ndim` axes of that type. NumPy converts its own."""
    given = value if isinstance(value, DeviceArray) else as_numpy(value, native(dtype))
    if is_time(dtype) and _has_unit(given.dtype) and not _has_unit(dtype):
        raise ValueError(f"an array of {dtype} has no unit, and so cannot hold {given.dtype}")
    # As in NumPy, the value may have more axes than the target, if they lead and have length 1.
    extra = given.ndim - ndim
    if extra > 0 and given.shape[:extra] == (1,) * extra:
        given = given.reshape(given.shape[extra:])
    return operand(given)


def check_writable(target: Resident) -> None:
    if target._read_only:
        raise ValueError("this view of a resident array is read-only")


def assign(target: Resident, value: Any) -> None:
    """Writes a value to all of a resident array or view, with NumPy's broadcasting."""
    check_writable(target)
    if isinstance(value, np.number) and target.dtype.kind in "iu":
        # NumPy's assignment refuses some scalars that its conversion would wrap.
        np.empty((), target.dtype)[()] = value
    source = broadcast(assigned_value(value, target.dtype, target.ndim), target.shape)
    if (
        isinstance(source, np.ndarray)
        and source.nbytes > LARGE_BYTES
        and source.flags.c_contiguous
        and target._strides is None
    ):
        wait(target)
        buffer, start = buffer_of(target._source), target._byte_offset
        data = bytes_of(readable(source))
        with_owner(buffer.client, interruptibly, lambda: buffer.write(start, data))
    else:
        evaluate([lazy(source)], [target], resident=False)
