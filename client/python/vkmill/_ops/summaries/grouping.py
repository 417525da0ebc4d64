"""Distinct values, and reductions over the rows that share a key."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Lazy, Operand, Resident, operand, viewed_as
from ..._core.calls import lazy_step
from ..._core.chains import compute, constant, lazy, lazy_arange
from ..._core.memory import computed, finish_now, on_device, with_known_shape
from ..._core.origins import as_one_call
from ..._core.times import NAT, refusal
from ..._host import ArrayLike, DType, Integer
from ..._host.layouts import Bound
from ..._host.ndarrays import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    axis_index,
    float_type,
    has_nan,
    index_type,
    is_float,
    is_time,
    native,
    sum_type,
    type_name,
    unsigned_type,
)
from ..._host.scalars import flag
from .. import elementwise, reductions
from ..casts import cast
from ..common import identity_of
from ..moving.joining import concatenate
from ..moving.scattering import scatter
from ..selection import take, true_positions
from ..sorting import lexsort, searchsorted, sort, sort_by_key
from .histograms import greatest_if_none_negative, tally
from .quantiles import mean_of_middle, or_nan

__all__ = ["group_by", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

_OPS = ("count", "sum", "mean", "min", "max", "var", "median")
# Keys may index a table that has half as many entries as there are rows, or else this many.
_SMALL_TABLE = 1 << 16
# Keys from 0 to below this need no search for their minimum, which would save little of the table.
_TINY_TABLE = 1 << 10


class _Runs:
    """The groups of rows that have been sorted by key. `offsets` has each start, and the end."""

    def __init__(self, ordered: Resident, offsets: Resident) -> None:
        self.ordered, self.offsets = ordered, offsets
        self.starts, self.ends = offsets[:-1], offsets[1:]

    def keys(self) -> Lazy:
        return lazy(take(lazy(self.ordered), self.starts, 0))

    @functools.cached_property
    def counts(self) -> Lazy:
        return lazy(elementwise.subtract(lazy(self.ends), self.starts, dtype=INT64))

    def group_of_each_row(self) -> Lazy:
        return lazy(searchsorted(self.ends, lazy_arange(len(self.ordered)), "right"))

    def reduce(self, op: str, values: Lazy, dtype: DType) -> Lazy:
        if op == "sum":
            return lazy(reductions.sum(values, dtype=dtype, segments=self.offsets))
        extreme = reductions.min if op == "min" else reductions.max
        return lazy(extreme(values, segments=self.offsets))

    def median(self, values: Lazy) -> Lazy:
        ordered, starts = sort(values, segments=self.offsets), lazy(self.starts)
        low, high = (take(ordered, starts + (self.counts - less) // 2) for less in (1, 0))
        middle = mean_of_middle(low, high, self.counts % 2)
        return or_nan(middle, take(ordered, lazy(self.ends) - 1))

    def occurring(self, result: Lazy) -> Lazy:
        return result


def _offsets_of_runs(ordered: Lazy) -> Lazy:
    """Works as runs() does, but in half the memory if int32 holds the offsets."""
    dtype = index_type(ordered.size + 1)
    options, shape = {"out_dtype": type_name(dtype)}, (Bound(ordered.size + 1),)
    return lazy_step("runs", options, {"x": ordered}, shape, {"out": dtype})[0]


class _Table:
    """The groups of integer keys, as a table with an entry for each number from `low` to `high`."""

    def __init__(self, keys: Resident, low: int, high: int) -> None:
        self.dtype, self.low, self.length = native(keys.dtype), low, high - low + 1
        # An unsigned type holds the difference of any two keys.
        unsigned = unsigned_type(keys.dtype)
        rows = lazy(viewed_as(keys, unsigned))
        self.rows: Lazy = rows - np.array(low).astype(unsigned)[()] if low else rows
        self.found = (Bound(self.length),)
        self._counts: Lazy | None = None

    @property
    def counts(self) -> Lazy:
        """The number of rows of each entry. It takes a pass unless a sum has already found it."""
        if self._counts is None:
            self._counts = lazy(tally(self.rows, self.length))
        return self._counts

    def keys(self) -> Lazy:
        return lazy_arange(self.length, self.dtype, self.low)

    def group_of_each_row(self) -> Lazy:
        return self.rows

    def reduce(self, op: str, values: Lazy, dtype: DType) -> Lazy:
        shape = (self.length,)
        if op != "sum":
            table = constant(identity_of(op, dtype), dtype, shape)
            return lazy(scatter(table, self.rows, values, "min" if op == "min" else "max"))
        inputs: dict[str, Operand] = {
            "x": constant(0, dtype, shape),
            "indices": self.rows,
            "values": values,
        }
        outputs = {"out": dtype, "counts": INT64}
        sums, counts = lazy_step("scatter", {"op": "add"}, inputs, shape, outputs)
        if self._counts is None:
            self._counts = counts
        return sums

    def occurring(self, result: Lazy) -> Lazy:
        inputs: dict[str, Operand] = {"x": result, "mask": self.counts}
        return lazy_step("compact", {}, inputs, self.found, {"out": result.dtype})[0]


def _table_for(keys: Resident) -> _Table | None:
    """Returns a table for the keys, or None unless they are integers in a modest range."""
    if is_float(keys.dtype) or not keys.size:
        return None
    high = greatest_if_none_negative(keys)
    if high is not None and high < _TINY_TABLE:
        return _Table(keys, 0, high)
    numbers = cast(keys, INT64) if is_time(keys.dtype) else lazy(keys)
    if high is None:
        low, high = map(int, compute(numbers.min(), numbers.max()))
    else:
        low = int(numbers.min())
    if high - low >= max(_SMALL_TABLE, keys.size // 2) or low == NAT:
        return None
    # Subtracting the minimum takes a pass over the keys, so it must at least halve the table.
    return _Table(keys, 0 if 0 <= 2 * low <= high else low, high)


def _aggregates(groups: _Runs | _Table, values: Any, ops: Sequence[str]) -> list[Lazy]:
    """Returns the keys and a result for each op. Results share the steps that they can."""

    totals: dict[DType, Lazy] = {}

    def total(dtype: DType) -> Lazy:
        if dtype not in totals:
            totals[dtype] = groups.reduce("sum", values, dtype)
        return totals[dtype]

    def aggregate(op: str) -> Any:
        if op == "count":
            return groups.counts
        dtype = native(values.dtype)
        if op in ("min", "max"):
            return groups.reduce(op, values, dtype)
        if op == "median":
            assert isinstance(groups, _Runs)
            return groups.median(values)
        result = sum_type(dtype) if op == "sum" else float_type(dtype)
        working = result if result.itemsize >= 4 else FLOAT32
        if op == "sum":
            found = total(working)
        elif op == "mean":
            found = total(working) / cast(groups.counts, working)
        else:
            # Deviations from each group's own mean stay accurate however far that is from zero.
            deviations = values - take(total(FLOAT64) / groups.counts, groups.group_of_each_row())
            found = groups.reduce("sum", deviations * deviations, FLOAT64) / groups.counts
        return found if found.dtype == result else cast(found, result)

    # The count comes last, since a sum may give it at no cost.
    found = {op: aggregate(op) for op in (*_OPS[1:], "count") if op in ops}
    return [groups.occurring(each) for each in (groups.keys(), *(found[op] for op in ops))]


def _checked_ops(op: Any, values: Operand | None) -> list[str]:
    if op is None:
        op = "count" if values is None else "sum"
    ops = list(op) if isinstance(op, list | tuple) else [op]
    for each in ops:
        if not isinstance(each, str) or each not in _OPS:
            raise ValueError(
                f"op must be one of {', '.join(_OPS)}, or a list of them, not {each!r}"
            )
        if each != "count" and values is None:
            raise ValueError(f"the op {each} needs values")
        if each not in ("count", "min", "max") and values is not None and is_time(values.dtype):
            raise refusal(each, values.dtype)
    return ops


def group_by(
    keys: ArrayLike, values: ArrayLike | None = None, op: str | Sequence[str] | None = None
) -> tuple[Any, ...]:
    """Returns the sorted distinct keys, and an aggregate of the values of each.

    `keys` and `values` are vectors of one length. `op` is "count", "sum", "mean", "min", "max",
    "var" or "median", with the type and the NaNs of NumPy's function. It defaults to "sum", or to
    "count" if there are no values. A list of ops gives one more array for each. Keys that are NaN
    or NaT form one group, the last. Lazy arrays are computed at once.
    """
    given = operand(keys), None if values is None else operand(values)
    ops = _checked_ops(op, given[1])
    x = on_device(*given)
    amounts = on_device(given[1], x) if isinstance(given[1], Lazy) else given[1]
    if x.ndim != 1:
        raise ValueError(f"the keys must be a vector, not of the shape {x.shape}")
    if amounts is not None and amounts.shape != x.shape:
        raise ValueError(f"the keys have the shape {x.shape}, and the values {amounts.shape}")
    column = None if amounts is None or set(ops) <= {"count"} else lazy(amounts)
    groups: _Runs | _Table | None = None if "median" in ops else _table_for(x)
    if groups is None:
        ordered, *moved = (sort(lazy(x)),) if column is None else sort_by_key(x, column)
        ordered, offsets, *moved = computed(ordered, _offsets_of_runs(ordered), *moved)
        groups, column = _Runs(ordered, offsets), lazy(moved[0]) if moved else None
    return tuple(finish_now(as_one_call(_aggregates, groups, column, ops), given))


def _sorted_items(x: Lazy, needs_order: bool, equal_nan: bool) -> tuple[_Runs, list[Resident]]:
    """Sorts the elements of a vector or the rows of a matrix. It returns their order if needed."""
    if x.ndim == 2:
        columns = [x[:, i] for i in reversed(range(x.shape[1]))]
        order = lexsort(columns) if columns else lazy_arange(len(x))
        ordered = take(x, order, 0)
    elif needs_order:
        outputs = {"keys": x.dtype, "indices": INT64}
        ordered, order = lazy_step("sort", {}, {"x": x}, x.shape, outputs)
    else:
        ordered, order = sort(x), None
    has_unequal_nans = not equal_nan and has_nan(x.dtype)
    if not len(x):
        offsets = constant(0, INT64, (1,))
    elif x.ndim == 2 or has_unequal_nans:
        differs = ordered[1:] != ordered[:-1]
        differs = differs.any(1) if x.ndim == 2 else differs
        ends = constant(True, BOOL, (1,))
        offsets = lazy(true_positions(concatenate([ends, differs, ends])))
    else:
        offsets = _offsets_of_runs(ordered)
    results = computed(ordered, offsets, *([lazy(order)] if needs_order else []))
    return _Runs(*results[:2]), results[2:]


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Integer | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Returns the distinct elements, or slices along `axis`, as numpy.unique does.

    They are always sorted. A lazy array is computed at once.
    """
    given = with_known_shape(operand(ar))
    wants_index = flag("return_index", return_index)
    wants_inverse = flag("return_inverse", return_inverse)
    along = 0 if axis is None else axis_index(axis, given.ndim)
    if axis is None or given.ndim == 1:
        items, item_shape = lazy(given).reshape(-1), None
    else:
        # The columns may be sorted by several requests, which should not each compute them.
        moved = lazy(on_device(given)).transpose(
            along, *(i for i in range(given.ndim) if i != along)
        )
        item_shape = moved.shape[1:]
        items = moved.reshape(len(moved), math.prod(item_shape))
    groups, order = _sorted_items(items, wants_index or wants_inverse, flag("equal_nan", equal_nan))
    results = [groups.keys()]
    if item_shape is not None:
        back = (*range(1, along + 1), 0, *range(along + 1, given.ndim))
        results[0] = results[0].reshape(len(groups.starts), *item_shape).transpose(back)
    if wants_index:
        results.append(take(lazy(order[0]), groups.starts))
    if wants_inverse:
        # Each place gets one value, so adding gives what assigning would, and is quicker.
        inverse = scatter(
            constant(0, INT64, (len(items),)), order[0], groups.group_of_each_row(), "add"
        )
        results.append(inverse.reshape(given.shape) if axis is None else inverse)
    if flag("return_counts", return_counts):
        results.append(groups.counts)
    first, *rest = finish_now(results, [given])
    return (first, *rest) if rest else first


class UniqueCounts(NamedTuple):
    values: Any
    counts: Any


class UniqueInverse(NamedTuple):
    values: Any
    inverse_indices: Any


class UniqueAll(NamedTuple):
    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


def unique_values(x: ArrayLike, /) -> Any:
    """Returns the sorted distinct elements, as numpy.unique_values does. Each NaN is distinct."""
    return unique(x, equal_nan=False)


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """Returns the distinct elements and their counts, as numpy.unique_counts does."""
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """Returns the distinct elements and the indices into them, as numpy.unique_inverse does."""
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """Returns all four results of unique, as numpy.unique_all does."""
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))
