"""Softmax and its logarithm."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import as_mask, broadcast, operand
from .._core.calls import array_function, call, lazy_step, settled
from .._core.chains import deferred
from .._core.outs import check_cast, check_out
from .._host.ndarrays import DType, float_result, is_float, type_name
from .._host.scalars import flag, real
from .folds import Axes, are_adjacent, chosen_axes, last_order, merged, with_segments

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._host.ndarrays import ArrayLike


def exp_type(dtype: DType) -> DType:
    """The smallest float type that holds it, as numpy.exp gives."""
    return dtype if is_float(dtype) else np.promote_types(dtype, np.float16)


def _softmax(
    given: Any, axis: Axes, dtype: Any, out: Any, mask: Any, segments: Any, **options: Any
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
        name: merged(broadcast(deferred(each, *inputs.values()), x.shape), axes)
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
    return settled([back], inputs.values(), out)[0]


@array_function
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
    """As scipy.special.softmax, of x / temperature.

    A `mask` of bools keeps the elements where it is true, and one of floats is added. With
    `masked_zero`, a row with nothing left gives zeros in place of NaN.
    """
    return _softmax(
        x,
        axis,
        dtype,
        out,
        mask,
        segments,
        temperature=real("temperature", temperature),
        masked_zero=flag("masked_zero", masked_zero),
    )


@array_function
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
    """As scipy.special.log_softmax, with the other arguments of softmax."""
    return _softmax(
        x,
        axis,
        dtype,
        out,
        mask,
        segments,
        temperature=real("temperature", temperature),
        masked_zero=flag("masked_zero", masked_zero),
        log=True,
    )
