"""Sorting, and the functions of sorted keys."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .._core.arrays import Lazy, Operand, Resident, integers, operand
from .._core.calls import call, derive, finish_call, lazy_step, returns_array
from .._core.chains import constant, flattened, lazy
from .._core.memory import computed
from .._host import ArrayLike, Integer
from .._host.layouts import Bound, may_match
from .._host.ndarrays import INT64, axis_index
from .._host.scalars import bit_range, flag, integer
from .common import each_array, with_segments
from .selection import take_along_axis

__all__ = ["argsort", "lexsort", "runs", "searchsorted", "sort", "sort_by_key", "topk"]

Kind = Literal["quicksort", "mergesort", "heapsort", "stable"] | None
# lexsort puts at most this many keys in one request, whose steps are limited.
_KEYS_IN_A_CHAIN = 12


def check_method(kind: Any, stable: Any, order: Any = None) -> None:
    """Checks NumPy's arguments that choose how to sort. One stable sort serves every choice."""
    if kind is not None:
        try:
            np.empty(0).sort(kind=kind)
        except (TypeError, ValueError) as error:
            known = "'quicksort', 'mergesort', 'heapsort' or 'stable'"
            raise type(error)(f"kind must be {known}, not {kind!r}") from None
    if stable is not None:
        flag("stable", stable)
    if order is not None:
        raise ValueError("order is for arrays with fields, which vkmill does not take")


def _along(a: Any, axis: Integer | None, *others: Any) -> tuple[Operand, int]:
    x = operand(a)
    return (flattened(x, *others), 0) if axis is None else (x, axis_index(axis, x.ndim))


def _options(axis: int, descending: bool, bits: Any) -> dict[str, Any]:
    options: dict[str, Any] = {"axis": axis, "descending": flag("descending", descending)}
    if bits is not None:
        options["bits"] = "{}:{}".format(*bit_range(bits))
    return options


@returns_array
def sort(
    a: ArrayLike,
    axis: Integer | None = -1,
    kind: Kind = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    out: Any = None,
    bits: tuple[int, int] | None = None,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns a sorted copy, as numpy.sort does. NaN is the greatest value.

    The sort is stable in both directions, whatever `kind` and `stable` say. `bits` of (low, high)
    compares only those bits of unsigned keys, not including the high one. `segments` cuts a vector
    into parts that are sorted separately, as in sum.
    """
    check_method(kind, stable, order)
    x, axis = _along(a, axis, segments)
    options = _options(axis, descending, bits)
    return call("sort", options, with_segments(x, segments), x.shape, x.dtype, out, "keys")


def sort_in_place(
    a: Resident,
    axis: Integer = -1,
    kind: Kind = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> None:
    """Sorts the array in place, as numpy.ndarray.sort does. The arguments are those of sort."""
    sort(a, integer("axis", axis), kind, order, stable=stable, descending=descending, out=a)


@returns_array
def argsort(
    a: ArrayLike,
    axis: Integer | None = -1,
    kind: Kind = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    out: Any = None,
    bits: tuple[int, int] | None = None,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the indices that would sort the array, as numpy.argsort does.

    The arguments are those of sort. With `segments`, an index counts from its segment's start.
    """
    check_method(kind, stable, order)
    x = operand(a)
    x, axis = _along(x if x.ndim else flattened(x), axis, segments)
    options = _options(axis, descending, bits)
    return call("sort", options, with_segments(x, segments), x.shape, INT64, out, "indices")


def sort_by_key(
    keys: ArrayLike,
    values: ArrayLike,
    axis: Integer | None = -1,
    *,
    descending: bool = False,
    bits: tuple[int, int] | None = None,
    segments: ArrayLike | None = None,
) -> tuple[Any, Any]:
    """Returns the sorted keys, and the values in their keys' order.

    The keys and the values have the same shape. The other arguments are those of sort.
    """
    x, moved = operand(keys), operand(values)
    if x.shape != moved.shape and not may_match(x.shape, moved.shape):
        raise ValueError(f"the keys have the shape {x.shape}, and the values {moved.shape}")
    (x, along), (moved, _) = _along(x, axis, moved, segments), _along(moved, axis, x, segments)
    inputs = {**with_segments(x, segments), "values": moved}
    outputs = {"keys": x.dtype, "values": moved.dtype}
    pair = lazy_step("sort", _options(along, descending, bits), inputs, x.shape, outputs)
    first, second = finish_call(pair, inputs.values())
    return first, second


def lexsort(keys: Any, axis: Integer = -1) -> Any:
    """Returns the indices that sort by several keys, as numpy.lexsort does.

    The last key is the primary one. With over 12 keys, lazy ones are computed at once.
    """
    columns = each_array(keys)
    if not columns:
        raise TypeError("lexsort needs at least one key")
    if not all(may_match(each.shape, columns[0].shape) for each in columns):
        raise ValueError("all keys must have the same shape")
    if not columns[0].ndim:
        return finish_call([constant(0, INT64)], columns)[0]
    # Each sort is stable, and so keeps the order of the earlier keys among its equals.
    order: Lazy = argsort(lazy(columns[0]), integer("axis", axis))
    for count, column in enumerate(columns[1:], 1):
        if count % _KEYS_IN_A_CHAIN == 0:
            order = lazy(computed(order)[0])
        order = sort_by_key(take_along_axis(lazy(column), order, axis), order, axis)[1]
    return finish_call([order], columns)[0]


def topk(
    a: ArrayLike, k: Integer, axis: Integer | None = -1, *, largest: bool = True
) -> tuple[Any, Any]:
    """Returns the k greatest values along an axis, greatest first, and their indices.

    With largest=False, it returns the k least values, least first. Equal values keep their order.
    """
    x, axis = _along(a, axis)
    k = integer("k", k)
    # The daemon refuses a k that does not fit, so the shape need only be valid.
    shape = (*x.shape[:axis], min(max(k, 0), int(x.shape[axis])), *x.shape[axis + 1 :])
    options = {"axis": axis, "k": k, "smallest": not flag("largest", largest)}
    pair = lazy_step("topk", options, {"x": x}, shape, {"keys": x.dtype, "indices": INT64})
    values, indices = finish_call(pair, [x])
    return values, indices


def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
    *,
    out: Any = None,
) -> Any:
    """Returns where each of `v` would go in the sorted `a`, as numpy.searchsorted does.

    If `a` has several rows, each is searched for its own row of `v`, or for all of a vector `v`.
    `sorter` has the indices that sort `a`, if it is not sorted.
    """
    if not isinstance(side, str) or side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    x, queries = operand(a), operand(v)
    if sorter is not None:
        order = integers(sorter)
        if order.dtype.kind not in "iu":
            raise TypeError(f"sorter must hold integers, not {order.dtype}")
        if not may_match(order.shape, x.shape):
            raise ValueError(f"a has the shape {x.shape}, and the sorter {order.shape}")

        def search(keys: Lazy, wanted: Lazy, indices: Lazy) -> Any:
            return searchsorted(take_along_axis(keys, indices), wanted, side)

        return derive(search, x, queries, order, out=out)
    shape = x.shape[:-1] + queries.shape if queries.ndim == 1 else queries.shape
    inputs = {"x": x, "queries": queries}
    return call("searchsorted", {"right": side == "right"}, inputs, shape, INT64, out)


@returns_array
def runs(a: ArrayLike) -> Any:
    """Returns the offset at which each run of equal keys in a vector starts, and then its length.

    [7, 7, 2, 7] gives [0, 2, 3, 4]. The result is what other functions take as `segments`.
    """
    x = operand(a)
    offsets = lazy_step("runs", {}, {"x": x}, (Bound(x.size + 1),), {"out": INT64})
    return finish_call(offsets, [x])[0]
