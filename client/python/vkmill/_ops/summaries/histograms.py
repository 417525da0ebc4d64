"""Counting elements by their value, their digits, or the bin in which they lie."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._core.arrays import Lazy, Operand, Resident, integers, operand, viewed_as
from ..._core.calls import call, derive, finish_call, lazy_step, returns_array
from ..._core.chains import compute, constant, lazy
from ..._core.memory import finish_now, on_device
from ..._errors import ArgumentError, UnsupportedError
from ..._host import ArrayLike, DType, HostArray, Integer, Shape
from ..._host.containers import as_numpy
from ..._host.layouts import derived_length, may_match
from ..._host.ndarrays import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT8,
    UINT64,
    index_type,
    is_float,
    is_time,
    native,
    type_name,
    unsigned_type,
)
from ..._host.scalars import bit_range, flag, integer
from ..casts import cast
from ..moving.scattering import scatter
from ..selection import as_vector
from ..ufuncs import choose

__all__ = ["bincount", "count_digits", "histogram"]

# The daemon refuses wider digits, so no counts are allocated for them here.
_MAX_DIGIT_BITS = 32
# float64 holds every integer up to this one.
_EXACT_IN_FLOAT64 = 1 << 53


def greatest_if_none_negative(x: Resident) -> int | None:
    """Returns the greatest of some integers, or None if one is negative, from a single pass."""
    unsigned = unsigned_type(x.dtype)
    # Read as unsigned, the negative numbers lie above all the others.
    top = int(call("reduce", {"op": "max"}, {"x": viewed_as(x, unsigned)}, (), unsigned))
    return None if x.dtype.kind in "imM" and top >> (8 * unsigned.itemsize - 1) else top


def tally(bins: Operand, length: int, weights: Any = None, dtype: DType = FLOAT64) -> Any:
    """Returns how often each bin from 0 up occurs, or else the sum of its weights as `dtype`."""
    if weights is None:
        return call("histogram", {"bins": length}, {"x": operand(bins)}, (length,), INT64)

    def add_up(places: Lazy, amounts: Lazy) -> Any:
        places = cast(places, UINT8) if places.dtype == BOOL else places
        return scatter(constant(0, dtype, (length,)), places, amounts, "add")

    return derive(add_up, bins, weights)


@returns_array
def bincount(x: ArrayLike, weights: ArrayLike | None = None, minlength: Integer = 0) -> Any:
    """Counts each value in a vector of integers from 0 up, as numpy.bincount does.

    With `weights`, it sums those in float64. For a lazy array, `minlength` is the exact length of
    the result. Without it, that array is computed at once.
    """
    values, length = integers(x), integer("minlength", minlength)
    amounts = None if weights is None else operand(weights)
    if values.ndim != 1:
        raise ValueError(f"bincount takes a vector, not the shape {values.shape}")
    if length < 0:
        raise ValueError(f"minlength cannot be {length}")
    if values.dtype.kind not in "biu":
        raise TypeError(f"bincount takes integers, not {values.dtype}")
    if amounts is not None and not may_match(amounts.shape, values.shape):
        raise ValueError(f"x has the shape {values.shape}, and the weights {amounts.shape}")
    if isinstance(values, Lazy) and length:
        # As unsigned, a negative value is out of range, where scatter would count from the end.
        return tally(values if amounts is None else cast(values, UINT64), length, amounts)
    if length and amounts is None:
        # Most callers give the true length, and are spared the search for the greatest value.
        try:
            return tally(values, length)
        except ArgumentError as error:
            if error._is_of_earlier_call:
                raise
    bins = on_device(values, amounts)
    if not bins.size:
        return finish_now([constant(0, INT64, (length,))], [values, amounts])[0]
    top = greatest_if_none_negative(bins)
    if top is None:
        raise ArgumentError("bincount takes no negative value")
    if bins is values:
        return tally(bins, max(length, top + 1), amounts)
    return finish_now([tally(lazy(bins), max(length, top + 1), amounts)], [values, amounts])[0]


@returns_array
def count_digits(a: ArrayLike, bits: tuple[int, int], *, tile: int | None = None) -> Any:
    """Counts the digits that unsigned integers have in the bits from low up to high.

    `bits` is (low, high), and does not include the high bit. With `tile`, the result has a row of
    counts for every `tile` elements, which is what sort_offset takes.
    """
    x, (low, high) = operand(a), bit_range(bits)
    options: dict[str, Any] = {"bits": f"{low}:{high}"}
    width = high - low
    shape: Shape = (1 << width if 0 <= width <= _MAX_DIGIT_BITS else 0,)
    if tile is not None:
        options["tile"] = tile = integer("tile", tile)
        shape = (derived_length(x.size, -(-x.size // max(tile, 1))), *shape)
    return call("histogram", options, {"x": x}, shape, INT64)


def _edges(x: Lazy, bins: Any, limits: Any) -> HostArray:
    """Returns NumPy's edges, which depend only on the type and the extremes of the data."""
    extremes: Any = []
    if limits is None and not np.ndim(bins) and x.size:
        extremes = compute(x.min(), x.max())
    edges = np.histogram_bin_edges(np.array(extremes, native(x.dtype)), bins, limits)
    # NumPy lets NaN through its check of the order, and then gives counts that may be negative.
    if is_float(edges.dtype) and np.isnan(edges).any():
        raise ValueError("the edges of the bins must increase, and one is NaN")
    return edges


def _bins_from_one(x: Lazy, edges: HostArray) -> Lazy:
    """Returns 1 plus each element's bin: 0 below the edges, and their number above or for NaN."""
    starts = edges.astype(np.result_type(x.dtype, edges.dtype))
    # The last bin includes its right edge, so the next number starts what lies above it.
    if starts.size and is_float(starts.dtype):
        with np.errstate(over="ignore", under="ignore"):
            starts[-1] = np.nan if starts[-1] == np.inf else np.nextafter(starts[-1], np.inf)
    elif starts.size and starts[-1] < np.iinfo(starts.dtype).max:
        starts[-1] += 1
    else:
        starts = starts[:-1]
    dtype = index_type(edges.size)
    options = {"right": True, "out_dtype": type_name(dtype)}
    inputs = {"x": operand(lazy(starts)), "queries": operand(x)}
    return lazy_step("searchsorted", options, inputs, x._shape, {"out": dtype})[0]


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: tuple[Any, Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Any, Any]:
    """Returns the count in each bin, and the edges of the bins, as numpy.histogram does.

    `bins` is a number or the edges. With a number and no `range`, a lazy array is computed at once.
    """
    given, amounts = operand(a), None if weights is None else operand(weights)
    if isinstance(bins, str):
        raise UnsupportedError(f"bins must be a number or the edges, not {bins!r}")
    if is_time(given.dtype):
        raise UnsupportedError(f"histogram takes numbers, not {given.dtype}")
    if amounts is not None and not may_match(amounts.shape, given.shape):
        raise ValueError(f"a has the shape {given.shape}, and the weights {amounts.shape}")
    bins = bins if np.isscalar(bins) else as_numpy(bins)
    needs_extremes = range is None and not np.ndim(bins)
    x = as_vector(on_device(given, amounts) if needs_extremes else given)
    if x.dtype.kind in "bV":  # NumPy makes no edges of bool or bfloat16.
        x = cast(x, UINT8 if x.dtype == BOOL else FLOAT32)
    edges = _edges(x, bins, range)
    found = _bins_from_one(x, edges)
    if range is not None and not np.ndim(bins) and max(map(abs, range)) >= _EXACT_IN_FLOAT64:
        # The edges have been rounded, but NumPy compares integers with the range exactly.
        found = choose((x >= range[0]) & (x <= range[1]), found, 0)
    if amounts is None:
        totals = tally(found, edges.size + 1)[1:-1]
    else:
        wide = FLOAT64 if is_float(amounts.dtype) else INT64
        totals = tally(found, edges.size + 1, as_vector(amounts), wide)[1:-1]
        totals = cast(totals, native(amounts.dtype))
    if density is not None and flag("density", density):
        totals = totals / np.diff(edges).astype(FLOAT64) / totals.sum()
    finish = finish_now if needs_extremes else finish_call
    counts, limits = finish([totals, lazy(edges.copy())], [given, amounts])
    return counts, limits
