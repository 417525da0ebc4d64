"""Weighted means, and measures of spread."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core.arrays import Lazy, operand
from .._core.calls import derive, finish_call
from .._core.chains import constant, lazy
from .._host import ArrayLike, DTypeLike
from .._host.layouts import has_bound, may_match
from .._host.ndarrays import FLOAT64, float_result, float_type, is_float, native
from .._host.scalars import flag, real
from . import elementwise, reductions
from .casts import cast
from .checks import refusing
from .common import Axes, chosen_axes, widened, working_float
from .ufuncs import choose

__all__ = ["average", "ptp", "std", "var"]


def _count(x: Lazy, mask: Lazy | None, axis: Axes, keepdims: bool) -> Any:
    """Returns the number of elements behind each result: an int if it is known, else lazy."""
    lengths = tuple(x._shape[i] for i in chosen_axes(axis, x.ndim))
    if mask is None and not has_bound(lengths):
        return math.prod(lengths)
    return reductions.sum(reductions.ones_in(x, mask), axis, keepdims=keepdims)


def spread(
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Any,
    ddof: float,
    keepdims: bool,
    where: Any,
    centre: ArrayLike | None,
    correction: float | None,
    *,
    root: bool = False,
    skips_nan: bool = False,
) -> Any:
    """Returns the variance, or its square root."""
    if correction is not None and real("ddof", ddof):
        raise ValueError("ddof and correction cannot both be given")
    lost = real("ddof", ddof) if correction is None else real("correction", correction)
    given = operand(a)
    x = lazy(given)
    mask = reductions.kept_by(reductions.without_nans(x, where) if skips_nan else where, given)
    usual = widened(float_type(x.dtype), out)
    if centre is not None and not skips_nan:
        # A wider mean widens NumPy's var, but not its nanvar.
        usual = (constant(0, usual) - centre).dtype
    result = native(float_result("std" if root else "var", dtype, usual))
    work, skips_nan = working_float(x.dtype, result), skips_nan and is_float(x.dtype)
    count = _count(x, mask, axis, True)

    def total(terms: Any, keepdims: bool) -> Any:
        return reductions.sum(terms, axis, work, None, keepdims, None, mask is None or mask)

    def centred(terms: Any) -> Any:
        return terms - elementwise.divide(total(terms, True), count, dtype=work)

    # Far from zero, the mean's rounding error can outweigh the spread. The deviations from that
    # mean are exact there, so centring them again removes the error.
    terms = cast(x, work)
    deviations = centred(centred(terms)) if centre is None else cast(terms - centre, work)
    squares = total(deviations * deviations, keepdims)
    if isinstance(count, Lazy) and not keepdims:
        count = reductions.sum(count, axis)
    # With too few elements, NumPy divides by 0, but its nan functions give NaN.
    least = np.nan if skips_nan else 0.0
    if isinstance(count, Lazy):
        freedom: Any = choose(count > lost, count - lost, least)
    else:
        freedom = count - lost if count > lost else least
    value = elementwise.divide(squares, freedom, dtype=work)
    value = cast(elementwise.sqrt(value) if root else value, result)
    return finish_call([value], [given, where, centre], out)[0]


def var(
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
    """Returns the variance, as numpy.var does. It stays accurate when the mean is far from zero."""
    return spread(a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def std(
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
    """Returns the standard deviation, as numpy.std does. It is the square root of var."""
    return spread(a, axis, dtype, out, ddof, keepdims, where, mean, correction, root=True)


def ptp(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Any:
    """Returns the greatest element minus the least, as numpy.ptp does."""

    def chain(x: Lazy) -> Any:
        top = cast(reductions.max(x, axis, None, keepdims), widened(x.dtype, out))
        return top - reductions.min(x, axis, None, keepdims)

    return derive(chain, operand(a), out=out)


def _aligned(weights: Lazy, x: Lazy, axis: Axes) -> Lazy:
    """Returns weights that broadcast to x, given those of x's shape or of the shape of its axes."""
    if may_match(weights._shape, x._shape):
        return weights
    if axis is None:
        raise TypeError("average needs axis if the weights have another shape than the array")
    axes = normalize_axis_tuple(axis, x.ndim)  # type: ignore[arg-type]
    lengths = tuple(x._shape[i] for i in axes)
    if not may_match(weights._shape, lengths):
        raise ValueError(f"the weights have the shape {weights._shape}, and the axes {lengths}")
    spaced = tuple(slice(None) if i in axes else None for i in range(x.ndim))
    return weights.transpose(np.argsort(axes))._slice(spaced)


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """Returns the weighted mean, and with `returned` the weights' sum, as numpy.average does."""

    def chain(x: Lazy, weights: Lazy | None) -> Any:
        if weights is None:
            value = reductions.mean(x, axis, keepdims=keepdims)
            result, total = value.dtype, _count(x, None, axis, keepdims)
            if not isinstance(total, Lazy):
                total = constant(total, result)
        else:
            weights = _aligned(weights, x, axis)
            result = np.result_type(x.dtype, weights.dtype if is_float(x.dtype) else FLOAT64)
            work = working_float(result)
            total = reductions.sum(weights, axis, work, keepdims=keepdims)
            terms = elementwise.multiply(x, weights, dtype=work)
            value = reductions.sum(terms, axis, keepdims=keepdims) / total
            value = refusing(value, total == 0, ZeroDivisionError, "the weights sum to zero")
        if not flag("returned", returned):
            return cast(value, result)
        total = cast(total, result)
        return cast(value, result), choose(value, total, total)

    return derive(chain, operand(a), None if weights is None else operand(weights))
