"""Shared and resident arrays: making them, and moving their values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _native
from .._client.connection import call_client, with_owner
from .._client.jobs import LARGE_BYTES
from .._client.waiting import interruptibly, wait_for_writes
from .._host import ArrayLike, DTypeLike, HostArray, Integer
from .._host.containers import as_numpy
from .._host.ndarrays import bytes_of, native, readable, type_name
from .arrays import DeviceArray, Resident, broadcast, operand
from .calls import call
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


def wait(array: Resident) -> None:
    with_owner(array._source.client, wait_for_writes, array._source)


def download(array: Resident) -> HostArray:
    """Fetches the values from the device, and returns them in a new NumPy array."""
    result = np.empty(array.shape, native(array.dtype))
    if array._strides is not None or result.nbytes <= LARGE_BYTES:
        call("copy", {}, {"x": array}, array.shape, result.dtype, result)
    else:
        wait(array)
        buffer, start = array._source, array._byte_offset
        with_owner(
            buffer.client, interruptibly, lambda: buffer.read(start, bytes_of(result), False)
        )
    return result.astype(array.dtype, copy=False)


def assign(target: Resident, value: Any) -> None:
    """Writes a value to all of a resident array or view, with NumPy's broadcasting."""
    if target._read_only:
        raise ValueError("this view of a resident array is read-only")
    given = value if isinstance(value, DeviceArray) else as_numpy(value, native(target.dtype))
    # As in NumPy, the value may have more axes than the target, if they lead and have length 1.
    extra = given.ndim - target.ndim
    if extra > 0 and given.shape[:extra] == (1,) * extra:
        given = given.reshape(given.shape[extra:])
    source = broadcast(operand(given), target.shape)
    if (
        isinstance(source, np.ndarray)
        and source.nbytes > LARGE_BYTES
        and source.flags.c_contiguous
        and target._strides is None
    ):
        wait(target)
        buffer, start, data = target._source, target._byte_offset, bytes_of(readable(source))
        with_owner(buffer.client, interruptibly, lambda: buffer.write(start, data))
    else:
        evaluate([lazy(source)], [target], resident=False)
