"""Medians and quantiles, which are read from sorted lines."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..._core.arrays import Lazy, operand
from ..._core.calls import NUMBERS, derive
from ..._core.chains import constant
from ..._core.memory import with_known_shape
from ..._core.origins import rename
from ..._core.times import refusal
from ..._host import ArrayLike, DType, HostArray, Shape
from ..._host.containers import as_numpy
from ..._host.ndarrays import INT64, float_type, has_nan, is_float, is_time, native
from ..._host.scalars import flag
from ..casts import cast
from ..common import Axes, chosen_axes, last_order, reduced_shape, widened, working_float
from ..selection import take_along_axis
from ..sorting import sort
from ..ufuncs import choose

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# The formulas in this file take the number n of values in a line. It is one integer, unless NaNs
# are skipped: then it is a lazy column, and NumPy's functions of it are deferred to the device.
Formula = Callable[[Any, HostArray], Any]


def _plotting_position(alpha: float, beta: float) -> Formula:
    """Returns Hyndman and Fan's formula, counted from 0, and rounded where NumPy's is."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# These methods choose the element with this index.
_CHOOSING: dict[str, Formula] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q) - 1,
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
}
# These interpolate between the two elements on either side of this position.
_INTERPOLATING: dict[str, Formula] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: n * q - 1,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


def _converted(x: Any, dtype: DType) -> Any:
    return cast(x, dtype) if isinstance(x, Lazy) else x.astype(dtype)


def _element(lines: Lazy, n: Any, index: Any) -> Lazy:
    """Returns each line's elements at the indices, which are first brought within its n values."""
    valid = np.maximum(np.minimum(_converted(index, INT64), n - 1), 0)
    result: Lazy = take_along_axis(lines, valid)
    return result


def mean_of_middle(low: Lazy, high: Lazy, is_odd: Any) -> Lazy:
    """Returns the median from the middle elements, which are one element if `is_odd`."""
    if is_time(low.dtype):
        raise refusal("median", low.dtype)
    dtype = native(float_type(low.dtype))
    wide = working_float(dtype)
    low, high = cast(low, wide), cast(high, wide)
    return cast(choose(is_odd, low, (low + high) / 2), dtype)


def or_nan(result: Lazy, last: Lazy) -> Lazy:
    """Returns the result, but NaN or NaT for a sorted line that ends in one."""
    if not has_nan(last.dtype):
        return result
    return choose(last != last, last, result)


def _of_sorted_lines(
    read: Callable[[Lazy, Any], Lazy],
    leading: Shape,
    a: ArrayLike,
    axis: Axes,
    out: Any,
    keepdims: bool,
    skips_nan: bool,
) -> Any:
    """Sorts along the axes, and returns read(lines, n), whose columns become the `leading` axes."""
    given = with_known_shape(operand(a))
    axes = chosen_axes(axis, given.ndim)
    final = reduced_shape(given.shape, axes, flag("keepdims", keepdims))
    length = math.prod(given.shape[i] for i in axes)

    def chain(x: Lazy) -> Lazy:
        if not x.size and not is_time(x.dtype) and (skips_nan or (not length and read is _median)):
            return constant(np.nan, native(float_type(x.dtype)), final)
        if not length:
            raise IndexError("an empty axis has no quantiles")
        lines = sort(x.transpose(last_order(axes, x.ndim)).reshape(math.prod(final), length))
        if read is _median and is_float(x.dtype) and out is not None:
            lines = cast(lines, widened(x.dtype, out))
        if skips_nan and has_nan(x.dtype):
            result = read(lines, (lines == lines).sum(-1, keepdims=True))
        else:
            result = or_nan(read(lines, length), lines[:, -1:])
        return result.T.reshape(leading + final)

    return derive(chain, given, out=out, any_cast=True)


def _median(lines: Lazy, n: Any) -> Lazy:
    n = n if isinstance(n, Lazy) else np.full((1, 1), n)
    return mean_of_middle(_element(lines, n, (n - 1) // 2), _element(lines, n, n // 2), n % 2)


def _interpolated(lines: Lazy, n: Any, position: Any, method: str, dtype: DType) -> Lazy:
    index = np.floor(position)
    weight, index = position - index, _converted(index, INT64)
    if method == "averaged_inverted_cdf":
        weight = np.where(weight == 0, 0.5, 1.0)
    low, high = _element(lines, n, index), _element(lines, n, index + 1)
    if not is_float(lines.dtype):
        # The difference of two integers may not fit their type.
        low, high = cast(low, dtype), cast(high, dtype)
    # Starting from the nearer element gives that element exactly at a weight of 0 or 1.
    is_high = weight >= 0.5
    share = _converted(np.where(is_high, weight - 1, weight), dtype)
    result: Lazy = choose(is_high, high, low) + (high - low) * share
    return result


def _quantile(
    model: Callable[..., Any], a: ArrayLike, q: Any, axis: Axes, out: Any, method: str, keeps: bool
) -> Any:
    """Computes what `model` would, which is one of NumPy's four functions for quantiles."""
    x, asked = operand(a), q if type(q) in NUMBERS else as_numpy(q)
    # NumPy checks the arguments, and gives the result's type, on an array of one zero.
    dtype = np.asarray(model(np.zeros(1, native(x.dtype)), asked, method=method)).dtype
    fractions = np.asarray(np.divide(asked, 100) if "percentile" in model.__name__ else asked)
    if not is_float(fractions.dtype) and method == "linear":
        method = "lower"
    row = _converted(fractions, float_type(fractions.dtype)).reshape(1, -1)
    if is_time(x.dtype) and method not in _CHOOSING:
        raise refusal(f"the method {method!r}", x.dtype)

    def read(lines: Lazy, n: Any) -> Lazy:
        count = cast(n, row.dtype) if isinstance(n, Lazy) else n
        if method in _CHOOSING:
            return _element(lines, n, _CHOOSING[method](count, row))
        return _interpolated(lines, n, _INTERPOLATING[method](count, row), method, dtype)

    skips_nan = model.__name__.startswith("nan")
    return _of_sorted_lines(read, fractions.shape, x, axis, out, keeps, skips_nan)


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """Returns the median, as numpy.median does. It never overwrites its input.

    A lazy array whose length depends on the data is computed at once.
    """
    return _of_sorted_lines(_median, (), a, axis, out, keepdims, skips_nan=False)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """Returns the median of the values that are not NaN, as numpy.nanmedian does."""
    return _of_sorted_lines(_median, (), a, axis, out, keepdims, skips_nan=True)


class Quantile(Protocol):
    """The type of quantile, percentile and their forms that skip NaN."""

    __name__: str

    def __call__(
        self,
        a: ArrayLike,
        q: ArrayLike,
        axis: Axes = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any: ...


def _like(model: Callable[..., Any]) -> Quantile:
    def function(
        a: ArrayLike,
        q: ArrayLike,
        axis: Axes = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        return _quantile(model, a, q, axis, out, method, keepdims)

    rename(function, model.__name__)
    function.__doc__ = f"Works as numpy.{model.__name__} does, with no weights. See also median."
    return function


quantile, nanquantile = _like(np.quantile), _like(np.nanquantile)
percentile, nanpercentile = _like(np.percentile), _like(np.nanpercentile)
