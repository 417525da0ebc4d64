"""Joining arrays along an axis."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core import memory
from ..._core.arrays import Lazy, Operand, Resident, operand
from ..._core.calls import NUMBERS, finish_call
from ..._core.chains import constant, flattened, lazy, lazy_arange
from ..._core.outs import check_out
from ..._host import ArrayLike, DType, DTypeLike, Integer, Shape
from ..._host.layouts import with_lengths
from ..._host.ndarrays import axis_index, native
from ..common import each_array
from .scattering import check_casting, scatter

__all__ = ["append", "concatenate", "hstack", "stack", "vstack"]

# In a chain, each part takes about three steps and a copy of the result.
_PARTS_IN_A_CHAIN = 8


def _parts(arrays: Iterable[ArrayLike]) -> list[Operand]:
    parts = [memory.with_known_shape(each) for each in each_array(arrays)]
    if not parts:
        raise ValueError("there must be at least one array to join")
    return parts


def _joined_shape(parts: list[Operand], axis: int) -> Shape:
    first = parts[0].shape
    for part in parts:
        if part.ndim != len(first) or with_lengths(part.shape, axis, (first[axis],)) != first:
            raise ValueError(f"the shapes {first} and {part.shape} differ beyond axis {axis}")
    return with_lengths(first, axis, (sum(part.shape[axis] for part in parts),))


def _join(parts: list[Operand], axis: int, shape: Shape, dtype: DType, out: Any) -> Any:
    starts = itertools.accumulate((part.shape[axis] for part in parts), initial=0)
    placed = list(zip(starts, parts, strict=False))
    is_lazy = any(isinstance(part, Lazy) for part in parts)
    if is_lazy and len(parts) <= _PARTS_IN_A_CHAIN:
        result = constant(0, dtype, shape)
        for start, part in placed:
            places = lazy_arange(part.shape[axis], start=start)
            result = scatter(result, places, lazy(part), axis=axis)
        return finish_call([result], parts, out)[0]
    whole = memory.allocate(shape, dtype, [*parts, out])
    for start, part in placed:
        memory.assign(
            whole[(slice(None),) * axis + (slice(start, start + part.shape[axis]),)], part
        )
    if out is None and not is_lazy and any(isinstance(part, Resident) for part in parts):
        return whole
    return finish_call([lazy(whole)], parts, out)[0]


def concatenate(
    arrays: Iterable[ArrayLike],
    /,
    axis: Integer | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Any:
    """Joins arrays along an axis that they have, as numpy.concatenate does.

    Lazy arrays are computed at once if there are over 8 arrays, or if a length depends on the data.
    """
    given = arrays if hasattr(arrays, "ndim") else list(arrays)
    parts = _parts(given)
    if out is not None and dtype is not None:
        raise TypeError("out and dtype cannot both be given")
    if axis is None:
        parts = [flattened(part, *parts) for part in parts]
    if not parts[0].ndim:
        raise ValueError("arrays with no dimensions cannot be concatenated")
    along = axis_index(0 if axis is None else axis, parts[0].ndim)
    shape = _joined_shape(parts, along)
    if out is not None:
        check_out(out, shape)
        dtype = out.dtype
    # Python's own numbers take the type of the arrays.
    items = given if isinstance(given, list) else []
    numbers = {i: x for i, x in enumerate(items) if type(x) in NUMBERS}
    kinds = [numbers.get(i, part.dtype) for i, part in enumerate(parts)]
    result = native(np.result_type(*kinds) if dtype is None else np.dtype(dtype))
    for i, part in enumerate(parts):
        if i not in numbers:
            check_casting(part.dtype, result, casting)
    return _join(parts, along, shape, result, out)


def stack(
    arrays: Iterable[ArrayLike],
    axis: Integer = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Any:
    """Joins arrays of one shape along a new axis, as numpy.stack does. See also concatenate."""
    parts = _parts(arrays)
    if any(part.shape != parts[0].shape for part in parts):
        raise ValueError("all arrays must have the same shape")
    along = axis_index(axis, parts[0].ndim + 1)
    raised = [part[(slice(None),) * along + (None,)] for part in parts]
    return concatenate(raised, along, out, dtype=dtype, casting=casting)


def _with_dimensions(arrays: Iterable[ArrayLike], least: int) -> list[Operand]:
    return [x if x.ndim >= least else x[(None,) * (least - x.ndim)] for x in _parts(arrays)]


def hstack(
    tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Any:
    """Joins vectors end to end, or matrices side by side, as numpy.hstack does."""
    parts = _with_dimensions(tup, 1)
    return concatenate(parts, min(parts[0].ndim - 1, 1), dtype=dtype, casting=casting)


def vstack(
    tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Any:
    """Joins vectors and matrices one below the other, as numpy.vstack does."""
    return concatenate(_with_dimensions(tup, 2), dtype=dtype, casting=casting)


def append(arr: ArrayLike, values: ArrayLike, axis: Integer | None = None) -> Any:
    """Returns a copy of the array with the values at its end, as numpy.append does."""
    return concatenate([operand(arr), operand(values)], axis)
