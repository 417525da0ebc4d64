"""Softmax of Dask arrays: first each line's peak and sum of exponentials, and then each block.

One logsumexp would not do in place of those two: beside a huge peak it has no digits left for the
sum.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import vkmill

from .._host import DType, DTypeLike, HostArray, Shape
from .._host.ndarrays import FLOAT64, exp_type, float_result, float_type
from .._host.scalars import real
from .._ops.common import Axes, chosen_axes
from ._blocks import (
    Array,
    checked,
    each_block,
    folded,
    is_chunked,
    totals,
    without_empty_chunks,
    working_type,
)

# A temperature that is further from 1 than this factor could take a step out of f32's range.
_F32_TEMPERATURE = 1e18
_NORM = np.dtype([("peak", FLOAT64), ("sum", FLOAT64)])


def _softmax(
    block: HostArray, axis: Shape, result: DType, log: bool, temperature: float
) -> HostArray:
    function = vkmill.log_softmax if log else vkmill.softmax
    return np.asarray(function(block, axis, dtype=result, temperature=temperature))


def _norm(peak: Any, total: Any) -> HostArray:
    norm = np.empty(np.shape(peak), _NORM)
    norm["peak"], norm["sum"] = peak, total
    return norm


def _shifted(x: vkmill.Lazy, peak: Any, working: DType, temperature: float) -> Any:
    """Returns (x - peak) / temperature, in the working type."""
    below = vkmill.subtract(x, peak.astype(working))
    return below if temperature == 1 else below / temperature


def _block_norm(block: HostArray, axis: Shape, working: DType, temperature: float) -> HostArray:
    x = vkmill.lazy(block)
    peak = x.max(axis, keepdims=True)
    total = vkmill.exp(_shifted(x, peak, working, temperature)).sum(axis, keepdims=True)
    return _norm(*vkmill.compute(peak, total))


def _merged_norm(norms: HostArray, axis: Shape, temperature: float) -> HostArray:
    peak = norms["peak"].max(axis, keepdims=True)
    with np.errstate(all="ignore"):
        shares = norms["sum"] * np.exp((norms["peak"] - peak) / temperature)
    # A block that is all -inf adds nothing, though its own sum is NaN.
    return _norm(peak, shares.sum(axis, where=norms["peak"] != -np.inf, keepdims=True))


def _normalised(
    block: HostArray, norm: HostArray, result: DType, working: DType, log: bool, temperature: float
) -> HostArray:
    below = _shifted(vkmill.lazy(block), norm["peak"], working, temperature)
    if log:
        with np.errstate(all="ignore"):
            value = below - np.log(norm["sum"]).astype(working)
    else:
        value = vkmill.exp(below) / norm["sum"].astype(working)
    return np.asarray(value if value.dtype == result else value.astype(result))


def _softmax_of_array(
    a: Any, axis: Axes, dtype: DTypeLike | None, log: bool, temperature: float
) -> Array:
    x = checked(a)
    axes = chosen_axes(axis, x.ndim)
    result = float_result("softmax", dtype, exp_type(x.dtype))
    temperature = real("temperature", temperature)
    if not 0 < temperature < math.inf:
        raise ValueError(f"temperature must be finite and above 0, not {temperature}")
    options: dict[str, Any] = {"temperature": temperature}
    if not is_chunked(x, axes) or x.size == 0:
        return each_block(_softmax, x, dtype=result, axis=axes, result=result, log=log, **options)
    working = np.promote_types(working_type(float_type(x.dtype)), working_type(result))
    if not 1 / _F32_TEMPERATURE < temperature < _F32_TEMPERATURE:
        working = FLOAT64
    filled = without_empty_chunks(x, axes)
    norms = totals(_block_norm, axes, filled, dtype=_NORM, working=working, **options)
    norm = folded(_merged_norm, axes, norms, x, **options)
    return each_block(
        _normalised, x, norm, dtype=result, result=result, working=working, log=log, **options
    )


def softmax(
    x: Any, axis: Axes = None, *, dtype: DTypeLike | None = None, temperature: float = 1.0
) -> Array:
    """Returns the softmax of x / temperature, as scipy.special.softmax does."""
    return _softmax_of_array(x, axis, dtype, False, temperature)


def log_softmax(
    x: Any, axis: Axes = None, *, dtype: DTypeLike | None = None, temperature: float = 1.0
) -> Array:
    """Returns the log-softmax of x / temperature, as scipy.special.log_softmax does."""
    return _softmax_of_array(x, axis, dtype, True, temperature)
