"""Reductions and scans that skip NaN."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.arrays import Lazy
from .._core.calls import finish_call, returns_array
from .._core.chains import lazy
from .._host import ArrayLike, DTypeLike, Integer
from .._host.ndarrays import float_type, has_nan, is_float, is_time
from . import elementwise, reductions, scans
from .casts import cast
from .checks import refusing
from .common import Axes, fold_type, identity_of, widened
from .moments import spread
from .ufuncs import choose

__all__ = ["nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin"]
__all__ += ["nanprod", "nanstd", "nansum", "nanvar"]


def _replaced(x: Lazy, value: Any) -> Lazy:
    """Returns x with a value in place of each NaN or NaT."""
    return choose(elementwise.equal(x, x), x, value) if has_nan(x.dtype) else x


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """Returns the sum with NaN taken as 0, as numpy.nansum does."""
    x = _replaced(lazy(a), 0)
    value = reductions.sum(x, axis, fold_type(x, dtype, out), None, keepdims, initial, where)
    return finish_call([value], [a, where], out)[0]


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """Returns the product with NaN taken as 1, as numpy.nanprod does."""
    x = _replaced(lazy(a), 1)
    value = reductions.prod(x, axis, fold_type(x, dtype, out), None, keepdims, initial, where)
    return finish_call([value], [a, where], out)[0]


@returns_array
def nancumsum(
    a: ArrayLike, axis: Integer | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    """Returns the running sum with NaN taken as 0, as numpy.nancumsum does."""
    x = _replaced(lazy(a), 0)
    return finish_call([scans.cumsum(x, axis, fold_type(x, dtype, out))], [a], out)[0]


@returns_array
def nancumprod(
    a: ArrayLike, axis: Integer | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    """Returns the running product with NaN taken as 1, as numpy.nancumprod does."""
    x = _replaced(lazy(a), 1)
    return finish_call([scans.cumprod(x, axis, fold_type(x, dtype, out))], [a], out)[0]


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """Returns the mean of the elements that are not NaN, as numpy.nanmean does."""
    x = lazy(a)
    dtype = widened(float_type(x.dtype), out) if dtype is None else dtype
    value = reductions.mean(x, axis, dtype, None, keepdims, where=reductions.without_nans(x, where))
    return finish_call([value], [a, where], out)[0]


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Any:
    """Returns the variance of the elements that are not NaN, as numpy.nanvar does."""
    return spread(a, axis, dtype, out, ddof, keepdims, where, mean, correction, skips_nan=True)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Any:
    """Returns the square root of nanvar, as numpy.nanstd does."""
    return spread(
        a, axis, dtype, out, ddof, keepdims, where, mean, correction, root=True, skips_nan=True
    )


def _extreme(
    op: str, x: Lazy, axis: Axes, out: Any, keepdims: bool, initial: Any, where: Any
) -> Any:
    """Returns the lazy min or max of the elements that are not NaN or NaT, to go in `out`."""
    fold = reductions.min if op == "min" else reductions.max
    x = x if initial is None else cast(x, widened(x.dtype, out))
    if not has_nan(x.dtype):
        return fold(x, axis, None, keepdims, initial, where)
    far, is_nan = identity_of(op, x.dtype), initial is not None and initial != initial
    value = fold(_replaced(x, far), axis, None, keepdims, far if is_nan else initial, where)
    if initial is not None and not is_nan:
        return value
    has_numbers = reductions.any(reductions.without_nans(x, where), axis, keepdims=keepdims)
    return choose(has_numbers, value, np.array("NaT", x.dtype)[()] if is_time(x.dtype) else np.nan)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """Returns the least element that is not NaN, or NaN if none is, as numpy.nanmin does."""
    value = _extreme("min", lazy(a), axis, out, keepdims, initial, where)
    return finish_call([value], [a, where], out)[0]


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """Returns the greatest element that is not NaN, or NaN if none is, as numpy.nanmax does."""
    value = _extreme("max", lazy(a), axis, out, keepdims, initial, where)
    return finish_call([value], [a, where], out)[0]


def _position(find: Callable[..., Any], far: float, x: Lazy, axis: Any, keepdims: bool) -> Any:
    if not is_float(x.dtype):
        return find(x, axis, keepdims=keepdims)
    value = find(_replaced(x, far), axis, keepdims=keepdims)
    is_all_nan = reductions.all(elementwise.isnan(x), axis)
    return refusing(value, is_all_nan, ValueError, "a slice of the array is all NaN")


def nanargmin(
    a: ArrayLike, axis: Integer | None = None, out: Any = None, *, keepdims: bool = False
) -> Any:
    """Returns the index of nanmin, as numpy.nanargmin does. An all-NaN slice is an error."""
    value = _position(reductions.argmin, np.inf, lazy(a), axis, keepdims)
    return finish_call([value], [a], out)[0]


def nanargmax(
    a: ArrayLike, axis: Integer | None = None, out: Any = None, *, keepdims: bool = False
) -> Any:
    """Returns the index of nanmax, as numpy.nanargmax does. An all-NaN slice is an error."""
    value = _position(reductions.argmax, -np.inf, lazy(a), axis, keepdims)
    return finish_call([value], [a], out)[0]
