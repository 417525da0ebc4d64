"""Softmax and its logarithm."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.arrays import as_mask, broadcast, operand
from .._core.calls import call, finish_call, lazy_step, returns_array
from .._core.chains import lazy_if_any
from .._core.outs import check_cast, check_out
from .._host import ArrayLike, DTypeLike
from .._host.ndarrays import exp_type, float_result, type_name
from .._host.scalars import flag, real
from .common import Axes, are_adjacent, chosen_axes, last_order, merged, with_segments

__all__ = ["log_softmax", "softmax"]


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
