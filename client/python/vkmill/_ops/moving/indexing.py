"""Indexing of resident and lazy arrays, assignment to resident ones, and NumPy's ufunc.at.

The numbers and slices of an index make a view. Its arrays and masks then become one array of
positions along one axis of that view, which is what a gather or a scatter takes.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._core import memory
from ..._core.arrays import DeviceArray, Operand, Resident, broadcast, integers, operand
from ..._core.calls import NUMBERS, finish_call
from ..._core.chains import lazy, lazy_arange
from ..._core.times import refusal
from ..._errors import OutOfBoundsError, UnsupportedError
from ..._host import Shape
from ..._host.layouts import (
    Bound,
    broadcast_shapes,
    dense_strides,
    has_bound,
    may_match,
    with_lengths,
)
from ..._host.ndarrays import BOOL, INT64, is_float, is_time, native
from .. import piecewise
from ..casts import cast
from ..checks import refusing
from ..selection import compact, coordinates, take, true_positions
from ..ufuncs import choose
from .scattering import Op, assign_where, changing, check_broadcast, reshaped, scatter_in_place

_ALL = slice(None)
# Each index array takes up to 11 of the steps that a request may have.
_INDICES_IN_A_CHAIN = 5
_WRONG_MASK = "a mask has another length than the axis that it indexes"
_AT: dict[np.ufunc, Op] = {np.add: "add", np.subtract: "add", np.minimum: "min", np.maximum: "max"}


class _Selection(NamedTuple):
    """A view, and the index arrays and masks that apply to its axes from `axis` on.

    The shape to which those arrays broadcast takes the place of their axes in the result.
    """

    view: Any
    axis: int
    arrays: list[Operand]


def _is_number(index: Any) -> bool:
    return isinstance(index, int | np.integer) and not isinstance(index, bool)


def _is_basic(index: Any) -> bool:
    return _is_number(index) or index is None or index is Ellipsis or isinstance(index, slice)


def _index_array(index: Any) -> Operand:
    array = integers(index)
    if array.dtype.kind not in "biu":
        raise IndexError(f"an index must hold integers or bools, not {array.dtype}")
    return array


def _axes_used(index: Any) -> int:
    if index is None or index is Ellipsis:
        return 0
    return 1 if _is_basic(index) or index.dtype != BOOL else int(index.ndim)


def _read_slice(array: DeviceArray, cuts: tuple[Any, ...]) -> Any:
    """Returns the view that numbers and slices make, or a read-only copy if one steps backwards."""
    if not any(type(cut) is slice and cut.step is not None and cut.step < 0 for cut in cuts):
        return array._slice(cuts)
    part = array._layout_proxy()[cuts]
    axes = tuple(i for i, step in enumerate(part.strides) if step < 0 and part.shape[i] > 1)
    value = lazy(array._view(lambda _: np.flip(part, axes)))
    for axis in axes:
        length = part.shape[axis]
        value = take(value, lazy_arange(length, start=length - 1, step=-1), axis)
    result = finish_call([value], [array])[0]
    # A write to the copy would never reach the array, as one to NumPy's view does.
    result._read_only = True
    return result


def _select(
    array: DeviceArray, indices: tuple[Any, ...], sliced: Callable[..., Any] = DeviceArray._slice
) -> _Selection:
    """Interprets an index that has at least one array or mask. `sliced` applies the rest of it."""
    items = [index if _is_basic(index) else _index_array(index) for index in indices]
    spare = array.ndim - sum(map(_axes_used, items))
    if spare < 0:
        raise IndexError(f"the index has {array.ndim - spare} axes, and the array {array.ndim}")
    if sum(item is Ellipsis for item in items) > 1:
        raise IndexError("an index can have only one ellipsis")
    cuts: list[Any] = []
    arrays: list[Operand] = []
    axes: list[int] = []
    for item in items:
        if _is_basic(item):
            cuts += [_ALL] * spare if item is Ellipsis else [item]
            continue
        # A mask with no dimensions chooses from a new axis of length 1.
        added: list[slice | None] = [_ALL] * _axes_used(item) or [None]
        first = sum(not _is_number(cut) for cut in cuts)
        axes += range(first, first + len(added))
        arrays.append(item if _axes_used(item) else item.reshape(1))
        cuts += added
    view = array if all(cut == _ALL for cut in cuts) else sliced(array, tuple(cuts))
    # NumPy counts numbers among the index arrays, and puts those first unless they are adjacent.
    places = [i for i, item in enumerate(items) if _is_number(item) or not _is_basic(item)]
    axis = axes[0] if places[-1] - places[0] < len(places) else 0
    if axes != list(range(axis, axis + len(axes))):
        view = view.transpose(*axes, *(i for i in range(view.ndim) if i not in axes))
    start = axis
    for each in arrays:
        lengths = view._shape[start : start + _axes_used(each)]
        if each.dtype == BOOL and not may_match(each.shape, lengths):
            raise IndexError(f"a mask needs the shape {lengths}, and has {each.shape}")
        start += len(lengths)
    return _Selection(view, axis, arrays)


def _select_to_change(array: Resident, indices: tuple[Any, ...]) -> _Selection:
    """Works as _select() does, but first computes any index whose length depends on the data."""
    return _select(array, tuple(map(memory.with_known_shape, indices)))


def _length(array: Operand, axis: int) -> Any:
    """Returns an axis's length. One that depends on the data is lazy, and given for each line."""
    length = array.shape[axis]
    return choose(array, 1, 1).sum(axis) if type(length) is Bound else length


def _with_lengths_checked(view: Operand, axis: int, arrays: list[Operand]) -> list[Operand]:
    """Makes each mask raise when it is computed, if its shape turns out not to be the view's."""
    result: list[Operand] = []
    for each in arrays:
        if each.dtype == BOOL:
            each = mask = each if each.ndim == 1 else memory.with_known_shape(each)
            for i, (m, n) in enumerate(zip(mask.shape, view.shape[axis:], strict=False)):
                if m is not n and has_bound((m, n)):
                    differs = _length(mask, i) != _length(view, axis + i)
                    each = operand(refusing(lazy(each), differs, IndexError, _WRONG_MASK))
        result.append(each)
        axis += _axes_used(each)
    return result


def _index_for_each_axis(arrays: list[Operand], *others: Any) -> list[Operand]:
    """Replaces each mask by the indices of its true elements."""
    result: list[Operand] = []
    for each in arrays:
        if each.dtype == BOOL:
            result += coordinates(true_positions(each, *others), each.shape)
        else:
            result.append(each)
    try:
        broadcast_shapes(*(each.shape for each in result))
    except ValueError:
        shapes = " and ".join(str(each.shape) for each in result)
        raise IndexError(f"indices of the shapes {shapes} do not broadcast together") from None
    return result


def _offsets(indices: list[Operand], lengths: Shape, strides: Shape, outside: int) -> Operand:
    """Returns the sum of each index times its stride, or `outside` where an index is not valid."""
    total: Any = None
    valid: Any = None
    for count, (each, length, stride) in enumerate(zip(indices, lengths, strides, strict=True)):
        if count == _INDICES_IN_A_CHAIN:
            total, valid = map(lazy, memory.computed(total, valid))
        index = cast(each, INT64)
        index = choose(index < 0, index + length, index)
        fits, term = (index >= 0) & (index < length), index if stride == 1 else index * stride
        total, valid = (term, fits) if total is None else (total + term, valid & fits)
    return operand(choose(valid, total, outside))


def _span(view: Any, indices: list[Operand]) -> tuple[Any, Operand]:
    """Returns the memory under a view as a vector, and where in it the indices of all axes lead."""
    strides = view._strides or dense_strides(view.shape)
    length = view.size and 1 + sum((n - 1) * s for n, s in zip(view.shape, strides, strict=True))
    vector = view._with_layout((length,), None, view._offset, view._read_only)
    return vector, _offsets(indices, view.shape, strides, length)


def _merged(shape: Shape, axis: int, indices: list[Operand]) -> tuple[Shape, Operand]:
    """Returns the shape in which the indexed axes are one, and the indices along that axis."""
    if len(indices) == 1:
        return shape, indices[0]
    lengths = shape[axis : axis + len(indices)]
    length = math.prod(lengths)
    merged = with_lengths(shape, axis, (length,), len(indices))
    return merged, _offsets(indices, lengths, dense_strides(lengths), length)


@contextlib.contextmanager
def _naming_lengths(lengths: Shape) -> Iterator[None]:
    """Rewords the daemon's error, which knows only the one axis that it was given."""
    try:
        yield
    except OutOfBoundsError:
        wording = "length" if len(lengths) == 1 else "lengths"
        raise OutOfBoundsError(
            f"an index lies outside the {wording} {' and '.join(map(str, lengths))}"
        ) from None


def _gather(view: DeviceArray, axis: int, arrays: list[Operand]) -> Any:
    first = arrays[0]
    if len(arrays) == 1 and first.dtype != BOOL:
        return take(view, first, axis)
    if len(arrays) == 1 and first.ndim == view.ndim:
        return compact(operand(view), first)
    indices = _index_for_each_axis(
        _with_lengths_checked(operand(view), axis, arrays), view, *arrays
    )
    if len(indices) == 1:
        return take(view, indices[0], axis)
    whole = lazy(memory.with_known_shape(view))
    if len(indices) == view.ndim:
        lines, positions = _span(whole, indices)
    else:
        shape, positions = _merged(whole.shape, axis, indices)
        lines = whole.reshape(shape)
    if positions.ndim > 1:
        positions = memory.with_known_shape(positions)
    with _naming_lengths(whole.shape[axis : axis + len(indices)]):
        return finish_call([take(lines, positions, axis)], [view, *arrays])[0]


def get_item(array: DeviceArray, index: Any) -> Any:
    """Implements array[index]."""
    indices = index if isinstance(index, tuple) else (index,)
    if not all(map(_is_basic, indices)):
        return _gather(*_select(array, indices, _read_slice))
    part = _read_slice(array, indices)
    # As in NumPy, one element is a scalar, but a view if the index has an ellipsis.
    is_element = isinstance(part, Resident) and not part.ndim
    return part.numpy()[()] if is_element and all(i is not ... for i in indices) else part


def _scatter_lines(lines: Resident, axis: int, positions: Operand, value: Any, op: Op) -> None:
    """Scatters to positions of any shape, which stand in the place of one axis."""
    positions = memory.with_known_shape(positions)
    if type(value) not in NUMBERS:
        shape = with_lengths(lines.shape, axis, positions.shape)
        value = memory.with_known_shape(memory.assigned_value(value, lines.dtype, len(shape)))
        check_broadcast(value.shape, shape)
        if value.size == 1:
            value = value.reshape(())
        elif positions.ndim != 1:
            value = broadcast(value, shape)
            value = value.reshape(with_lengths(lines.shape, axis, (positions.size,)))
    scatter_in_place(lines, positions.reshape(-1), value, op, axis)


def _scatter(view: Resident, axis: int, arrays: list[Operand], value: Any, op: Op) -> None:
    indices = _index_for_each_axis(arrays, view)
    with _naming_lengths(view.shape[axis : axis + len(indices)]):
        if len(indices) == view.ndim and view._strides:
            vector, positions = _span(view, indices)
            _scatter_lines(vector, 0, positions, value, op)
        else:
            shape, positions = _merged(view.shape, axis, indices)
            with reshaped(view, shape) as lines:
                _scatter_lines(lines, axis, positions, value, op)


def set_item(array: Resident, index: Any, value: Any) -> None:
    """Implements array[index] = value."""
    indices = index if isinstance(index, tuple) else (index,)
    if all(map(_is_basic, indices)):
        memory.assign(array._slice(indices), value)
        return
    memory.check_writable(array)
    view, axis, arrays = _select_to_change(array, indices)
    if len(arrays) == 1 and arrays[0].dtype == BOOL:
        value = memory.with_known_shape(memory.assigned_value(value, view.dtype, view.ndim))
        if value.size == 1:
            # One value needs no positions, so the call need not wait to learn their number.
            mask = arrays[0]
            trailing = (1,) * (view.ndim - axis - mask.ndim)
            assign_where(view, mask.reshape(mask.shape + trailing), value.reshape(()))
            return
    _scatter(view, axis, arrays, value, "assign")


def _operand_of_at(ufunc: np.ufunc, target: Resident, b: Any) -> Operand:
    """Returns values of the target's type that change it as `b` would, or refuses `b`."""
    dtype = native(target.dtype)
    given = operand(b)
    if is_time(dtype) and _AT[ufunc] == "add":
        raise refusal(f"{ufunc.__name__}.at", dtype)
    common = ufunc.resolve_dtypes((dtype, given.dtype, None))[-1]
    if common != dtype and (is_float(common) != is_float(dtype) or dtype.kind in "bmM"):
        # NumPy would round the result again after each value.
        raise UnsupportedError(f"{ufunc.__name__}.at cannot put {given.dtype} in {dtype}")
    if common == dtype and ufunc is not np.subtract:
        return given
    values = lazy(given)
    if not is_float(dtype) and _AT[ufunc] != "add":
        # A value beyond the type's range must not wrap round to its other end.
        limits = np.iinfo(dtype)
        values = piecewise.clip(values, limits.min, limits.max)
    return operand(-cast(values, dtype) if ufunc is np.subtract else values)


def at(ufunc: np.ufunc, a: Any, index: Any, b: Any = None) -> None:
    """Implements ufunc.at, or raises UnsupportedError before it has changed anything."""
    if ufunc not in _AT:
        raise UnsupportedError("only add, subtract, minimum and maximum have `at` on the device")
    indices = index if isinstance(index, tuple) else (index,)
    # An index of numbers and slices chooses each element once, as one with a true scalar does.
    if all(map(_is_basic, indices)):
        indices = (True, *indices)
    with changing(a, *indices, b) as target:
        _scatter(*_select_to_change(target, indices), _operand_of_at(ufunc, target, b), _AT[ufunc])
