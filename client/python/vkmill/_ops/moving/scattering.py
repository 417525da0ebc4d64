"""Writing to elements that indices or a mask choose."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ..._core.arrays import DeviceArray, Lazy, Operand, Resident, broadcast, integers, operand
from ..._core.calls import NUMBERS, call, finish_call, returns_array
from ..._core.chains import evaluate, flattened, lazy, lazy_arange
from ..._core.memory import assign, assigned_value, on_device, with_known_shape
from ..._core.outs import check_out
from ..._host import ArrayLike, DType, Integer, Shape
from ..._host.containers import name_of
from ..._host.layouts import has_bound, with_lengths
from ..._host.ndarrays import BOOL, INT64, axis_index, is_time, native, option_value
from ..casts import cast
from ..selection import Mode, brought_in_range, take
from ..ufuncs import choose, mask_of

__all__ = ["copyto", "put", "put_along_axis", "putmask", "scatter"]

Op = Literal["assign", "add", "min", "max"]


def check_broadcast(values: Shape, wanted: Shape) -> None:
    pairs = zip(reversed(values), reversed(wanted), strict=False)
    if len(values) > len(wanted) or not all(m in (1, n) or has_bound((m, n)) for m, n in pairs):
        raise ValueError(f"values of the shape {values} do not broadcast to the shape {wanted}")


def _is_array(given: Any) -> bool:
    return hasattr(given, "__array__") and not isinstance(given, np.generic)


@returns_array
def scatter(
    a: ArrayLike,
    indices: ArrayLike,
    values: ArrayLike,
    op: Op = "assign",
    axis: Integer | None = -1,
    *,
    out: Any = None,
) -> Any:
    """Returns a copy of `a` in which `values` have been put at `indices` along an axis.

    `indices` is as in take_along_axis, or is one vector for all lines. `values` broadcasts to it,
    and is converted to the type of `a`. Of several values for one place, "assign" keeps the last,
    while the `op` "add", "min" or "max" combines them all with the element. With `out=a` the
    change is made in place. An index outside the axis raises OutOfBoundsError, and changes nothing.
    """
    if not isinstance(op, str) or op not in ("assign", "add", "min", "max"):
        raise ValueError(f"op must be 'assign', 'add', 'min' or 'max', not {op!r}")
    x, chosen = operand(a), integers(indices)
    if chosen.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {chosen.dtype}")
    final = x.shape
    if axis is None:
        x = flattened(x, chosen, values)
    axis = axis_index(0 if axis is None else axis, x.ndim)
    chosen = chosen if chosen.ndim else chosen.reshape(1)
    if chosen.ndim not in (1, x.ndim):
        raise ValueError(f"the array has {x.ndim} dimensions, and the indices {chosen.ndim}")
    picked = with_lengths(x.shape, axis, (chosen.shape[axis if chosen.ndim > 1 else 0],))
    if (isinstance(x, Lazy) or isinstance(chosen, Lazy)) and _is_array(values):
        # NumPy would convert the values now, and a chain reads its inputs when it is computed.
        values = lazy(values)
    given = assigned_value(values, x.dtype, x.ndim)
    check_broadcast(given.shape, picked)
    options: dict[str, Any] = {"op": "max" if op == "add" and x.dtype == BOOL else op, "axis": axis}
    inputs = {"x": x, "indices": chosen}
    if (type(values) in NUMBERS or isinstance(values, np.generic)) and not is_time(x.dtype):
        # A kernel reads an option with its arguments, but must read a NumPy array across the bus.
        options["scalar"] = option_value(np.asarray(given))
    elif x.dtype == BOOL and given.dtype != BOOL:
        inputs["values"] = operand(finish_call([cast(given, BOOL)], [x, chosen, given])[0])
    else:
        inputs["values"] = given
    return call("scatter", options, inputs, x.shape, x.dtype, out, final_shape=final)


def _check_target(target: Any) -> None:
    if not isinstance(target, np.ndarray | Resident):
        raise TypeError(f"only a NumPy or resident array can be changed, not {name_of(target)}")
    check_out(target, target.shape)


@contextlib.contextmanager
def changing(target: Any, *others: Any) -> Iterator[Resident]:
    """Yields a resident array to change: the target, or a copy that then goes to a NumPy target."""
    _check_target(target)
    if isinstance(target, Resident):
        yield target
        return
    copy = on_device(target, *others)
    yield copy
    evaluate([lazy(copy)], [target], resident=False)


@contextlib.contextmanager
def reshaped(target: Resident, shape: Shape) -> Iterator[Resident]:
    """Yields the array in a new shape. If that takes a copy, the changes are then written back."""
    changed = target.reshape(shape)
    yield changed
    if changed._source is not target._source:
        assign(target, changed.reshape(target.shape))


def scatter_in_place(target: Resident, indices: Operand, values: Any, op: Op, axis: int) -> None:
    """Scatters by a request of one step, since a chain would copy all of the target."""

    def apart(x: Any) -> Any:
        is_target = isinstance(x, Resident) and x._source is target._source
        return on_device(lazy(x), target) if is_target or isinstance(x, Lazy) else x

    scatter(target, apart(indices), apart(values), op, axis, out=target)


def assign_where(target: Resident, mask: Operand, values: Operand) -> None:
    """Replaces the elements where the mask is true. The mask and the values broadcast."""
    check_broadcast(values.shape, target.shape)
    source = values[()] if isinstance(values, np.ndarray) and not values.ndim else values
    assign(target, choose(mask, cast(source, native(target.dtype)), target))


def _repeated(values: Operand, length: int) -> Operand:
    """Returns `length` of the flattened values, which start again when they run out."""
    vector = with_known_shape(values).reshape(-1)
    if vector.size == 1 or vector.size >= length:
        return vector[: max(length, vector.size == 1)]
    return operand(take(vector, lazy_arange(length) % vector.size))


def put(a: Any, ind: ArrayLike, v: ArrayLike, mode: Mode = "raise") -> None:
    """Assigns to elements of the flattened array, as numpy.put does. See take for `mode`."""
    with changing(a, ind, v) as target, reshaped(target, (-1,)) as flat:
        indices = with_known_shape(integers(ind)).reshape(-1)
        if indices.dtype.kind not in "biu":
            raise TypeError(f"indices must be integers, not {indices.dtype}")
        if mode != "raise":
            indices = brought_in_range(indices, flat.size, mode)
        elif indices.dtype == BOOL:
            indices = cast(indices, INT64)
        values = with_known_shape(assigned_value(v, flat.dtype, 1))
        if values.size:
            scatter_in_place(flat, indices, _repeated(values, indices.size), "assign", 0)


def put_along_axis(arr: Any, indices: ArrayLike, values: ArrayLike, axis: Integer | None) -> None:
    """Assigns to each line by its own line of `indices`, as numpy.put_along_axis does."""
    chosen = integers(indices)
    with (
        changing(arr, chosen, values) as target,
        reshaped(target, (-1,) if axis is None else target.shape) as lines,
    ):
        if chosen.ndim != lines.ndim:
            raise ValueError(
                f"the array has {lines.ndim} dimensions, and the indices {chosen.ndim}"
            )
        along = axis_index(0 if axis is None else axis, lines.ndim)
        scatter_in_place(lines, chosen, values, "assign", along)


def putmask(a: Any, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Assigns where the mask is true, as numpy.putmask does. Values repeat to the array's size."""
    with changing(a, mask, values) as target:
        flags = with_known_shape(operand(mask))
        if flags.size != target.size:
            raise ValueError(f"the array has {target.size} elements, and the mask {flags.size}")
        if isinstance(values, np.ndarray | DeviceArray):
            check_casting(values.dtype, target.dtype, "safe")
        given = with_known_shape(assigned_value(values, target.dtype, 1))
        if given.size:
            repeated = _repeated(given, target.size)
            shape = () if repeated.size == 1 else target.shape
            assign_where(target, flags.reshape(target.shape), repeated.reshape(shape))


def check_casting(source: DType, target: DType, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"the rule {casting!r} does not convert {source} to {target}")


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    """Copies `src` to `dst` where the mask `where` is true, as numpy.copyto does."""
    _check_target(dst)
    if type(src) in NUMBERS:
        # NumPy has rules of its own for Python's numbers.
        np.copyto(number := np.empty((), dst.dtype), src, casting)
        src = number
    given, mask = with_known_shape(operand(src)), mask_of(where)
    check_casting(given.dtype, dst.dtype, casting)
    given = assigned_value(given, dst.dtype, dst.ndim)
    if mask is None:
        evaluate([lazy(broadcast(given, dst.shape))], [dst], resident=False)
        return
    mask = with_known_shape(mask)
    check_broadcast(mask.shape, dst.shape)
    with changing(dst, given, mask) as target:
        assign_where(target, mask, given)
