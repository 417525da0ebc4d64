"""Conversions of arrays to another type."""

from __future__ import annotations

from typing import Any

from .._core import times
from .._core.arrays import Lazy, Operand, Resident, operand
from .._core.calls import call, lazy_step
from .._core.chains import evaluate, lazy, lazy_copy
from .._host import DType
from .._host.ndarrays import BOOL, is_time, type_name


def _converted(x: Operand, dtype: DType) -> Lazy:
    if is_time(x.dtype) or is_time(dtype):
        return lazy_copy(times.converted(lazy(x), dtype))
    if dtype != BOOL or x.dtype == BOOL:
        return lazy_copy(x, dtype)
    return lazy_step("map", {"op": "ne", "scalar": 0}, {"a": x}, x.shape, {"out": BOOL})[0]


def cast(given: Any, dtype: DType) -> Lazy:
    """Returns a lazy array of that type. It adds no plain copy, which could not be fused."""
    x = lazy(given)
    if is_time(x._dtype) or is_time(dtype):
        return times.converted(x, dtype)
    if type_name(x._dtype) == type_name(dtype) and (dtype != BOOL or x._dtype == BOOL):
        return Lazy(x._source, x._shape, dtype, x._strides, x._offset)
    return _converted(operand(x), dtype)


def convert(x: Operand, dtype: DType) -> Any:
    """Implements astype: the result is the same kind of array as x, even with no dimensions."""
    is_plain = (dtype != BOOL or x.dtype == BOOL) and not is_time(dtype) and not is_time(x.dtype)
    if type(x) is Resident and x.ndim and dtype.isnative and is_plain:
        return call("copy", {"out_dtype": type_name(dtype)}, {"x": x}, x.shape, dtype)
    value = _converted(operand(x), dtype)
    return value if isinstance(x, Lazy) else evaluate([value], [None], isinstance(x, Resident))[0]
