"""The `out` argument: what it may be, and when the daemon can write straight into it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from .._client.published import DeviceMemory
from .._host import DType, HostArray, Shape
from .._host.containers import check_plain, name_of
from .._host.layouts import require_known
from .._host.ndarrays import address_of
from .arrays import Resident


def check_out(out: Any, shape: Shape) -> None:
    if not isinstance(out, np.ndarray | Resident):
        raise TypeError(f"out must be a NumPy array or a resident one, not {name_of(out)}")
    if type(out) is not np.ndarray and not isinstance(out, Resident):
        check_plain(out, " as out")
    require_known(shape)
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, and the result {shape}")
    if out._read_only if isinstance(out, Resident) else not out.flags.writeable:
        raise ValueError("out is read-only")


def check_cast(dtype: DType, to: DType) -> None:
    if dtype != to and not np.can_cast(dtype, to, "same_kind"):
        raise TypeError(f"a result of {dtype} cannot go in an out of {to}")


def takes_directly(out: HostArray, dtype: DType) -> bool:
    """True if `out` is laid out as a dense result of `dtype`, which has native byte order."""
    flags, is_plain = out.flags, type(out) in (np.ndarray, np.memmap)
    return is_plain and out.dtype == dtype and flags.c_contiguous and flags.aligned


def memory_of(array: HostArray | Resident) -> HostArray | DeviceMemory:
    return array._source if isinstance(array, Resident) else array


def overlaps(out: HostArray | Resident, others: Iterable[HostArray | DeviceMemory]) -> bool:
    if isinstance(out, Resident):
        return any(memory is out._source for memory in others)
    return any(isinstance(each, np.ndarray) and np.may_share_memory(each, out) for each in others)


def _dense_start(array: HostArray | Resident) -> tuple[DeviceMemory | None, int] | None:
    if isinstance(array, Resident):
        return None if array._strides else (array._source, array._offset)
    return (None, address_of(array)) if array.flags.c_contiguous else None


def replaces_first(dense: HostArray | Resident, inputs: Collection[HostArray | Resident]) -> bool:
    """True if `dense` is the first input, element for element, and overlaps no other input.

    That is the one overlap that a step allows.
    """
    first, *others = inputs
    is_alike = first.dtype == dense.dtype and first.shape == dense.shape
    is_same = is_alike and _dense_start(first) == _dense_start(dense)
    return is_same and not overlaps(dense, map(memory_of, others))
