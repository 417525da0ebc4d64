"""Scans: each block's total, a scan of the totals, and then each block from its carry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import vkmill

from .._host import DType, HostArray, Shape, sum_type
from ._blocks import (
    Array,
    checked,
    each_block,
    is_chunked,
    totals,
    without_empty_chunks,
    working_type,
)
from ._reduce import product_type

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Op = Literal["sum", "prod", "min", "max"]


def _scan(block: HostArray, result: DType, **options: Any) -> HostArray:
    return vkmill.scan(block, dtype=result, **options)


def _total(block: HostArray, axis: Shape, op: Op, result: DType) -> HostArray:
    if op in ("sum", "prod"):
        return np.asarray(getattr(vkmill, op)(block, axis, result, keepdims=True))
    if block.shape[axis[0]]:
        return np.asarray(getattr(vkmill, op)(block, axis, keepdims=True))
    # An exclusive scan starts with the identity.
    shape = [1 if i in axis else n for i, n in enumerate(block.shape)]
    return vkmill.scan(np.zeros(shape, result), op, axis[0], exclusive=True)


def _scan_from(
    block: HostArray, carry: HostArray, result: DType, axis: int, reverse: bool, **options: Any
) -> HostArray:
    options |= {"axis": axis, "reverse": reverse}
    if carry.size == 1 and carry.dtype == result:
        return vkmill.scan(block, dtype=result, initial=carry.item(), **options)
    if options["op"] == "sum" and result.kind != "b":
        running = vkmill.scan(vkmill.lazy(block), dtype=carry.dtype, **options) + carry
        return np.asarray(running if carry.dtype == result else running.astype(result))
    # The carry goes in as one more element.
    parts = [block.astype(carry.dtype, copy=False), carry]
    joined = np.concatenate(parts if reverse else parts[::-1], axis)
    own = (slice(None),) * axis + (slice(None, -1) if reverse else slice(1, None),)
    return vkmill.scan(joined, dtype=result, **options)[own]


def scan(
    a: Any,
    op: Op = "sum",
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
) -> Array:
    """As vkmill.scan. With no `axis`, Dask first flattens the array, which may move chunks."""
    if op not in ("sum", "prod", "min", "max"):
        raise ValueError(f"op must be sum, prod, min or max, not {op!r}")
    x = checked(a)
    if (axis is None and x.ndim > 1) or x.ndim == 0:
        x = without_empty_chunks(x, range(x.ndim))
        x = x.ravel() if x.size else checked(np.empty(0, x.dtype))
    axis = normalize_axis_index(axis or 0, x.ndim)
    if op in ("min", "max"):
        x = x if dtype is None else x.astype(dtype)
        result = carried = x.dtype
    else:
        result = sum_type(x.dtype) if dtype is None else np.dtype(dtype)
        carried = working_type(result) if op == "sum" else product_type(result)
    options: dict[str, Any] = {"op": op, "axis": axis, "reverse": bool(reverse)}
    if not is_chunked(x, [axis]):
        return each_block(_scan, x, dtype=result, result=result, exclusive=exclusive, **options)
    parts = totals(_total, (axis,), x, dtype=carried, op=op, result=carried)
    together = parts.rechunk({axis: -1}, method="tasks")
    carries = each_block(_scan, together, dtype=carried, result=carried, exclusive=True, **options)
    carries = carries.rechunk({axis: 1}, method="tasks")
    return each_block(
        _scan_from, x, carries, dtype=result, result=result, exclusive=exclusive, **options
    )


def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """As numpy.cumsum."""
    return scan(a, "sum", axis, dtype)


def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """As numpy.cumprod."""
    return scan(a, "prod", axis, dtype)
