"""Indexing of resident and lazy arrays, and assignment to resident ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import memory
from .._core.arrays import DeviceArray, Resident, integers, operand
from .._host.layouts import may_match
from .._host.ndarrays import BOOL
from . import selection


def _is_basic(index: Any) -> bool:
    is_number = isinstance(index, int | np.integer) and not isinstance(index, bool)
    return is_number or index is None or index is Ellipsis or isinstance(index, slice)


def _part(array: DeviceArray, indices: tuple[Any, ...]) -> Any:
    if all(map(_is_basic, indices)):
        return array._slice(indices)
    if len(indices) > 1:
        raise IndexError("an array of indices or a mask must be the only index")
    chosen = integers(indices[0])
    if chosen.dtype != BOOL:
        return selection.take(array, chosen, axis=0)
    if not may_match(chosen.shape, array._shape):
        raise IndexError(f"a mask needs the shape {array._shape}, and has {chosen.shape}")
    return selection.compact(operand(array), chosen)


def get_item(array: DeviceArray, index: Any) -> Any:
    """Implements array[index]."""
    indices = index if isinstance(index, tuple) else (index,)
    part = _part(array, indices)
    # As in NumPy, one element is a scalar, but a view if the index has an ellipsis.
    is_element = isinstance(part, Resident) and not part.ndim
    return part.numpy()[()] if is_element and all(i is not ... for i in indices) else part


def set_item(array: Resident, index: Any, value: Any) -> None:
    """Implements array[index] = value."""
    indices = index if isinstance(index, tuple) else (index,)
    if not all(map(_is_basic, indices)):
        raise IndexError("only numbers and slices can choose the elements to assign to")
    memory.assign(array._slice(indices), value)
