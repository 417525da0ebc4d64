"""Scans of Dask arrays: each block's total, a scan of those, and then each block from its carry.

The totals are scanned in groups, and each group follows the one before. So no task holds many, and
the first blocks can be finished before the last are made.
"""

from __future__ import annotations

import functools
import itertools
from typing import Any, Literal

import numpy as np
from dask.base import tokenize

import vkmill

from .._host import DType, DTypeLike, HostArray
from .._host.ndarrays import FLOAT64, axis_index, is_float, sum_type
from .._host.scalars import flag
from . import _products
from ._blocks import Array, checked, fan_in, from_graph, without_empty_chunks, working_type
from ._workers import on_daemon

Op = Literal["sum", "prod", "min", "max"]
_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def _total(block: HostArray, op: Op, axis: int, result: DType) -> HostArray:
    if op == "prod" and is_float(result):
        return _products.block_product(block, (axis,))
    if op in ("min", "max"):
        return np.asarray(getattr(vkmill, op)(block, axis, keepdims=True))
    total = np.asarray(getattr(vkmill, op)(block, axis, working_type(result), keepdims=True))
    # Totals are carried in f64, or their roundings would add up over many chunks.
    return total.astype(FLOAT64) if is_float(result) else total


def _running(totals: list[HostArray], op: Op, axis: int) -> HostArray:
    joined = np.concatenate(totals, axis)
    if joined.dtype == _products.SCALED:
        return _products.running_product(joined, axis)
    with np.errstate(all="ignore"):
        return _UFUNCS[op].accumulate(joined, axis, joined.dtype.type)


def _scan_from(
    block: HostArray,
    carry: HostArray | None,
    result: DType,
    op: Op,
    axis: int,
    reverse: bool,
    exclusive: bool,
) -> HostArray:
    """Scans a block, starting from the carry of the blocks before it."""
    options: dict[str, Any] = {"op": op, "axis": axis, "reverse": reverse, "exclusive": exclusive}
    if carry is None or not block.size:
        return vkmill.scan(block, dtype=result, **options)
    if carry.dtype == _products.SCALED:
        carry = _products.value_of(carry)
    elif op == "sum":
        with np.errstate(over="ignore"):
            carry = carry.astype(working_type(result))
    if carry.size == 1 and carry.dtype == result:
        return vkmill.scan(block, dtype=result, initial=carry.item(), **options)
    if op == "sum":
        running = vkmill.scan(vkmill.lazy(block), dtype=carry.dtype, **options) + carry
        return np.asarray(running if carry.dtype == result else running.astype(result))
    # The carry goes in as one more element.
    parts = [block.astype(carry.dtype, copy=False), carry]
    joined = np.concatenate(parts if reverse else parts[::-1], axis)
    own = (slice(None),) * axis + (slice(None, -1) if reverse else slice(1, None),)
    return vkmill.scan(joined, dtype=result, **options)[own]


def _end_on(sums: HostArray, terms: HostArray, end: HostArray, exclusive: bool) -> None:
    """Makes a block's running sums lead to `end`, where the next block's start, and keep order.

    The block's total was added in another order than its scan, so their last bits differ.
    Both arrays run backwards along their first axis. The sums take the value `end` for as long as
    the term after each would otherwise step the wrong way, which is seldom for more than a few.
    """
    if not exclusive:
        sums[:1] = end
        sums, terms = sums[1:], terms[:-1]
    moving = np.ones(end.shape, bool)
    start = 0
    while start < len(sums) and moving.any():
        part = slice(start, 2 * start + 1)
        with np.errstate(invalid="ignore"):
            against = (terms[part] >= 0) & (sums[part] > end)
            against |= (terms[part] <= 0) & (sums[part] < end)
        moved = np.logical_and.accumulate(against) & moving
        np.copyto(sums[part], end, where=moved)
        moving, start = moved[-1:], part.stop


def _scan_between(
    block: HostArray, carry: HostArray | None, next_carry: HostArray | None, **options: Any
) -> HostArray:
    """Calls _scan_from(). Given `next_carry`, it makes the block's running sums end on that."""
    scanned = _scan_from(block, carry, **options)
    if next_carry is not None:
        with np.errstate(over="ignore"):
            end = next_carry.astype(working_type(scanned.dtype)).astype(scanned.dtype)
        backwards = slice(None, None, 1 if options["reverse"] else -1)
        sums, terms, end = (
            np.moveaxis(each, options["axis"], 0)[backwards] for each in (scanned, block, end)
        )
        _end_on(sums, terms, end, options["exclusive"])
    return scanned


def _scan(x: Array, result: DType, op: Op, axis: int, reverse: bool, exclusive: bool) -> Array:
    token = tokenize(x, result, op, axis, reverse, exclusive)
    total, group, carry, name = (
        f"vkmill-{stage}-{token}" for stage in ("total", "totals", "carry", "scan")
    )
    options: dict[str, Any] = {"op": op, "axis": axis}
    take_total = functools.partial(on_daemon, _total, result=result, **options)
    fold = functools.partial(_running, **options)
    finish = functools.partial(
        on_daemon, _scan_between, result=result, reverse=reverse, exclusive=exclusive, **options
    )
    order = range(x.numblocks[axis])[:: -1 if reverse else 1]
    # The last block's total would be of no use.
    carried = [k for k in order if x.chunks[axis][k]][:-1]
    size = fan_in(x, (axis,))
    keeps_order = op == "sum" and is_float(result)
    graph: dict[Any, Any] = {}
    for line in itertools.product(
        *(range(1 if i == axis else n) for i, n in enumerate(x.numblocks))
    ):
        at = {k: (*line[:axis], k, *line[axis + 1 :]) for k in order}
        before: list[Any] = []
        for start in range(0, len(carried), size):
            members = [at[k] for k in carried[start : start + size]]
            running = (group, *members[0])
            graph[running] = (fold, [*before, *((total, *index) for index in members)])
            for place, index in enumerate(members, len(before)):
                graph[(total, *index)] = (take_total, (x.name, *index))
                graph[(carry, *index)] = (np.take, running, [place], axis)
            before = [(carry, *members[-1])]
        latest = None
        for index in at.values():
            own = (carry, *index) if (carry, *index) in graph else None
            graph[(name, *index)] = (finish, (x.name, *index), latest, own if keeps_order else None)
            latest = own or latest
    return from_graph(name, graph, x, x.chunks, result)


def scan(
    a: Any,
    op: Op = "sum",
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
) -> Array:
    """Returns a running sum, product, minimum or maximum, as vkmill.scan does.

    With no `axis`, Dask first flattens the array, which may move chunks.
    """
    if op not in _UFUNCS:
        raise ValueError(f"op must be sum, prod, min or max, not {op!r}")
    x = checked(a)
    if (axis is None and x.ndim > 1) or x.ndim == 0:
        x = without_empty_chunks(x, range(x.ndim))
        x = x.ravel() if x.size else checked(np.empty(0, x.dtype))
    if op in ("sum", "prod"):
        result = sum_type(x.dtype, dtype)
    elif dtype is None or np.dtype(dtype) == x.dtype:
        result = x.dtype
    else:
        raise TypeError(f"a running {op} keeps the type of a Dask array: use astype first")
    axis = axis_index(0 if axis is None else axis, x.ndim)
    return _scan(x, result, op, axis, flag("reverse", reverse), flag("exclusive", exclusive))


def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Returns the running sum along an axis, or of the flattened array, as numpy.cumsum does."""
    return scan(a, "sum", axis, dtype)


def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Returns the running product along an axis, or of the flat array, as numpy.cumprod does."""
    return scan(a, "prod", axis, dtype)
