"""Reductions of Dask arrays, which reduce each block and then a tree of the blocks' totals."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import vkmill

from .._host import DType, DTypeLike, HostArray, Shape
from .._host.ndarrays import FLOAT64, INT64, float_result, float_type, is_float, sum_type
from .._host.scalars import flag
from .._ops.common import Axes, chosen_axes
from . import _products
from ._blocks import Array, checked, each_block, folded, totals, without_empty_chunks, working_type


def _total(block: HostArray, axis: Shape, op: str, result: DType | None) -> HostArray:
    options = {} if result is None else {"dtype": result}
    total = getattr(vkmill, op)(block, axis, keepdims=True, **options)
    return np.reshape(total, [1 if i in axis else n for i, n in enumerate(block.shape)])


def _squeezed(array: Array, axes: Shape, keepdims: bool) -> Array:
    """Drops the reduced axes, unless `keepdims`. An index gives a scalar where no axis is left."""
    keepdims = flag("keepdims", keepdims)
    if not array.ndim:
        return array[None][0]
    return (
        array
        if keepdims
        else array[tuple(0 if i in axes else slice(None) for i in range(array.ndim))]
    )


def _require_elements(x: Array, axes: Shape, op: str) -> None:
    if any(x.shape[axis] == 0 for axis in axes):
        raise ValueError(f"{op} of an empty axis has no result")


def _reduce(op: str, x: Array, axis: Axes, working: DType | None, keepdims: bool) -> Array:
    axes = chosen_axes(axis, x.ndim)
    if working is None:
        _require_elements(x, axes, op)
    options: dict[str, Any] = {"op": op, "result": working}
    dtype = x.dtype if working is None else working
    parts = totals(_total, axes, without_empty_chunks(x, range(x.ndim)), dtype=dtype, **options)
    return _squeezed(folded(_total, axes, parts, x, **options), axes, keepdims)


def sum(
    a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """Returns the sum over the given axes, or of all elements, as numpy.sum does."""
    x = checked(a)
    result = sum_type(x.dtype, dtype)
    return _reduce("sum", x, axis, working_type(result), keepdims).astype(result)


def prod(
    a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """Returns the product over the given axes, or of all elements, as numpy.prod does."""
    x = checked(a)
    result = sum_type(x.dtype, dtype)
    if not is_float(result):
        return _reduce("prod", x, axis, result, keepdims)
    axes, x = chosen_axes(axis, x.ndim), without_empty_chunks(x, range(x.ndim))
    parts = totals(_products.block_product, axes, x, dtype=_products.SCALED)
    value = each_block(_products.value_of, folded(_products.product, axes, parts, x), dtype=FLOAT64)
    return _squeezed(value.astype(result), axes, keepdims)


def mean(
    a: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """Returns the mean, as numpy.mean does. `dtype` must be a float type."""
    x = checked(a)
    result = float_result("mean", dtype, float_type(x.dtype))
    count = math.prod(x.shape[i] for i in chosen_axes(axis, x.ndim))
    total = _reduce("sum", x, axis, working_type(result), keepdims)
    return (total / (count or np.nan)).astype(result)


def logsumexp(
    a: Any, axis: Axes = None, *, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Array:
    """Returns log(sum(exp(a))), as scipy.special.logsumexp does. It takes no weights."""
    x = checked(a)
    x = x if x.ndim else x.reshape(1)
    result = float_result("logsumexp", dtype, float_type(x.dtype))
    return _reduce("logsumexp", x, axis, working_type(result), keepdims).astype(result)


def min(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the least element along the given axes, or of all, as numpy.min does."""
    return _reduce("min", checked(a), axis, None, keepdims)


def max(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the greatest element along the given axes, or of all, as numpy.max does."""
    return _reduce("max", checked(a), axis, None, keepdims)


def _candidate_type(dtype: DType) -> DType:
    return np.dtype([("value", dtype), ("index", INT64)])


def _candidates(
    block: HostArray, start: list[int], axis: Shape, op: str, whole: Shape
) -> HostArray:
    """Returns the block's least or greatest values, with their indices in the whole array."""
    if len(axis) == 1:
        local = getattr(vkmill, op)(block, axis[0], keepdims=True)
        value, index = np.take_along_axis(block, local, axis[0]), local + start[axis[0]]
    else:
        place = np.unravel_index(getattr(vkmill, op)(block), block.shape)
        value = np.reshape(block[place], (1,) * block.ndim)
        index = np.ravel_multi_index(tuple(np.add(start, place)), whole)
    found = np.empty(value.shape, _candidate_type(block.dtype))
    found["value"], found["index"] = value, index
    return found


def _best(found: HostArray, axis: Shape, op: str) -> HostArray:
    """Picks the best candidates. It orders them by index first, so the first of equals wins."""
    along = axis[0] if len(axis) == 1 else 0
    lines = found if len(axis) == 1 else found.reshape(-1)
    lines = np.take_along_axis(lines, np.argsort(lines["index"], along), along)
    place = getattr(vkmill, op)(lines["value"], along, keepdims=True)
    shape = [1 if i in axis else n for i, n in enumerate(found.shape)]
    return np.take_along_axis(lines, place, along).reshape(shape)


def _find(op: str, a: Any, axis: int | None, keepdims: bool) -> Array:
    x = checked(a)
    if isinstance(axis, tuple):
        raise TypeError(f"{op} takes one axis, or None")
    if x.ndim == 0:
        return _find(op, x.reshape(1), axis, keepdims=False)
    axes = chosen_axes(axis, x.ndim)
    _require_elements(x, axes, op)
    x = without_empty_chunks(x, range(x.ndim))
    kind = _candidate_type(x.dtype)
    found = totals(_candidates, axes, x, dtype=kind, located=True, op=op, whole=x.shape)
    return _squeezed(folded(_best, axes, found, x, op=op)["index"], axes, keepdims)


def argmin(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Returns the index of the first least element, as numpy.argmin does."""
    return _find("argmin", a, axis, keepdims)


def argmax(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Returns the index of the first greatest element, as numpy.argmax does."""
    return _find("argmax", a, axis, keepdims)
