"""Softmax, its logarithm, and the logarithm of its denominator."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.arrays import Lazy, as_mask, broadcast, operand
from .._core.calls import NUMBERS, call, derive, finish_call, lazy_step, returns_array
from .._core.chains import flattened, lazy_if_any
from .._core.outs import check_cast, check_out
from .._errors import UnsupportedError
from .._host import ArrayLike, DTypeLike
from .._host.ndarrays import exp_type, float_result, float_type, native, type_name
from .._host.scalars import flag, real
from . import elementwise, reductions
from .casts import cast
from .common import (
    Axes,
    are_adjacent,
    chosen_axes,
    last_order,
    merged,
    with_segments,
    working_float,
)
from .ufuncs import choose

__all__ = ["log_softmax", "logsumexp", "softmax"]


def _softmax(
    given: Any, axis: Axes, dtype: Any, out: Any, mask: Any, segments: Any, options: dict[str, Any]
) -> Any:
    x = operand(given)
    axes = chosen_axes(axis, x.ndim)
    result = float_result("softmax", dtype, exp_type(x.dtype))
    options["out_dtype"] = type_name(result)
    inputs = with_segments(x, segments)
    if mask is not None:
        inputs["mask"] = as_mask(operand(mask))
    if len(axes) == 1:
        return call("softmax", {**options, "axis": axes[0]}, inputs, x.shape, result, out)
    lines = {
        name: merged(broadcast(lazy_if_any(each, *inputs.values()), x.shape), axes)
        for name, each in inputs.items()
    }
    options["axis"], shape = 1, lines["x"].shape
    if are_adjacent(axes):
        return call("softmax", options, lines, shape, result, out, final_shape=x.shape)
    if out is not None:
        check_out(out, x.shape)
        check_cast(result, out.dtype)
    order = last_order(axes, x.ndim)
    (moved,) = lazy_step("softmax", options, lines, shape, {"out": result})
    back = moved.reshape([x.shape[i] for i in order]).transpose(np.argsort(order))
    return finish_call([back], inputs.values(), out)[0]


@returns_array
def softmax(
    x: ArrayLike,
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    out: Any = None,
    temperature: float = 1.0,
    mask: ArrayLike | None = None,
    masked_zero: bool = False,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the softmax of x / temperature, as scipy.special.softmax does.

    A `mask` of bools keeps the elements where it is true, and one of floats is added. With
    `masked_zero`, a row with nothing left gives zeros in place of NaN. `dtype` must be a float
    type. `segments` cuts a vector into rows, as in sum.
    """
    temperature, masked_zero = real("temperature", temperature), flag("masked_zero", masked_zero)
    options = {"temperature": temperature, "masked_zero": masked_zero}
    return _softmax(x, axis, dtype, out, mask, segments, options)


@returns_array
def log_softmax(
    x: ArrayLike,
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    out: Any = None,
    temperature: float = 1.0,
    mask: ArrayLike | None = None,
    masked_zero: bool = False,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns the logarithm of softmax, whose arguments it takes, as SciPy's log_softmax does."""
    temperature, masked_zero = real("temperature", temperature), flag("masked_zero", masked_zero)
    options = {"temperature": temperature, "masked_zero": masked_zero, "log": True}
    return _softmax(x, axis, dtype, out, mask, segments, options)


def _weighted_logsumexp(
    x: Lazy, weights: Any, axis: Axes, keepdims: bool, dtype: Any, return_sign: bool
) -> Any:
    usual = np.result_type(x.dtype, weights if type(weights) in NUMBERS else weights.dtype)
    result = native(float_result("logsumexp", dtype, float_type(usual)))
    x = cast(x, working_float(usual, result))
    # A weight of 0 removes its term, even an infinite one.
    exponents = choose(weights != 0, x, -np.inf)
    exponents = exponents if exponents.ndim else exponents.reshape(1)
    top = reductions.max(exponents, axis, keepdims=True, initial=-np.inf)
    shift = choose(elementwise.isfinite(top), top, 0)
    terms = elementwise.multiply(elementwise.exp(exponents - shift), weights, dtype=x.dtype)
    total = reductions.sum(terms, axis, keepdims=keepdims)
    if not keepdims:
        shift = reductions.sum(shift, axis)
    value = cast(elementwise.log(abs(total) if return_sign else total) + shift, result)
    return (value, cast(elementwise.sign(total), result)) if return_sign else value


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Any = None,
    segments: ArrayLike | None = None,
) -> Any:
    """Returns log(sum(b * exp(a))) without overflow, as scipy.special.logsumexp does.

    With `return_sign`, it returns the logarithm of the sum's magnitude, and the sum's sign. `dtype`
    must be a float type. See sum for `segments`.
    """
    keepdims, return_sign = flag("keepdims", keepdims), flag("return_sign", return_sign)
    if b is None and not return_sign:
        x = operand(a)
        x = x if x.ndim else flattened(x)
        result = float_result("logsumexp", dtype, float_type(x.dtype))
        return reductions.reduce("logsumexp", x, axis, result, out, keepdims, segments)
    if segments is not None:
        raise UnsupportedError("logsumexp takes no segments with b or return_sign")
    if return_sign and out is not None:
        raise UnsupportedError("logsumexp takes no out with return_sign")
    return derive(
        lambda x, weights: _weighted_logsumexp(x, weights, axis, keepdims, dtype, return_sign),
        operand(a),
        1 if b is None else b,
        out=out,
        any_cast=True,
    )
