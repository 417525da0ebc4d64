"""Elementwise functions that are no ufuncs: where, clip and round."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.arrays import Lazy, operand
from .._core.calls import NUMBERS, derive, finish_call
from .._core.chains import lazy
from .._errors import UnsupportedError
from .._host import ArrayLike, DTypeLike, Integer
from .._host.containers import check_labels
from .._host.ndarrays import FLOAT64, is_float, is_time, native
from .._host.scalars import integer
from . import selection
from .casts import cast
from .elementwise import maximum, minimum, rint
from .ufuncs import argument, choose, finish_elementwise

__all__ = ["clip", "round", "where"]


def where(condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /) -> Any:
    """Picks from x where the condition is true and from y elsewhere, as numpy.where does.

    Given only the condition, it returns nonzero(condition).
    """
    if x is None and y is None:
        return selection.nonzero(condition)
    if x is None or y is None:
        raise UnsupportedError("where takes both of x and y, or neither")
    for pair in (condition, x), (condition, y), (x, y):
        check_labels(*pair)
    return finish_call([choose(condition, x, y)], [condition, x, y])[0]


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: Any = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    where: Any = True,
) -> Any:
    """Limits each element to a range, as numpy.clip does. A bound of None sets no limit."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("clip takes a_min and a_max, or min and max, and not both")
    x = operand(a)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if x.dtype.kind in "iu":
        # An int that lies beyond the type's range sets no limit either.
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    bounds = {}
    for limit, bound in (maximum, low), (minimum, high):
        if bound is not None:
            check_labels(a, bound)
            bounds[limit] = argument(bound)
    kinds = (each if type(each) in NUMBERS else each.dtype for each in bounds.values())
    result = np.result_type(x.dtype, *kinds) if dtype is None else np.dtype(dtype)
    value = lazy(x) if bounds else cast(x, result)
    for limit, bound in bounds.items():
        value = limit(value, bound, dtype=None if is_time(result) else result)
    return finish_elementwise([value], [x, low, high], out, where)[0]


def _rounded(x: Lazy, decimals: int) -> Any:
    if decimals >= 0 and x.dtype.kind in "iu":
        return cast(x, native(x.dtype))
    if not decimals:
        return rint(x)
    if x.dtype.kind == "b":
        raise TypeError("bools cannot be rounded to decimals")
    # NumPy takes these same steps, so the results have its roundings.
    work = cast(x, x.dtype if is_float(x.dtype) else FLOAT64)
    with np.errstate(over="ignore"):
        scale = np.asarray(float(f"1e{abs(decimals)}"), work.dtype)[()]
    value = rint(work * scale) / scale if decimals > 0 else rint(work / scale) * scale
    return cast(value, native(x.dtype))


def round(a: ArrayLike, decimals: Integer = 0, out: Any = None) -> Any:
    """Rounds to a number of decimal places, and a half to the even side, as numpy.round does."""
    return derive(lambda x: _rounded(x, integer("decimals", decimals)), operand(a), out=out)
