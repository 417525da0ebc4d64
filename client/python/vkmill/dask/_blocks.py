"""Builds Dask graphs over an array's blocks, which Dask also calls chunks."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from .._core.arrays import DeviceArray
from .._host import DType, Shape
from .._host.containers import as_numpy, check_plain
from .._host.ndarrays import is_float, is_time, native, type_name
from ._workers import on_daemon

# Dask's functions have no types.
Array: TypeAlias = Any
dask_array: Any = da

_MAX_FAN_IN = 32


def checked(a: Any) -> Array:
    """Returns the argument as a Dask array, with known chunks and a type that vkmill takes."""
    check_plain(a)
    # Dask would keep a resident array as it is, and cannot read an array that has only DLPack.
    needs_numpy = isinstance(a, DeviceArray) or hasattr(a, "__dlpack__")
    array = dask_array.asarray(as_numpy(a) if needs_numpy else a)
    array = array.astype(native(array.dtype))
    type_name(array.dtype)
    if is_time(array.dtype):
        raise TypeError(f"vkmill.dask takes numbers, not {array.dtype}")
    if any(math.isnan(length) for length in array.shape):
        raise ValueError("the sizes of the chunks are unknown: call compute_chunk_sizes() first")
    return array


def from_graph(name: str, graph: dict[Any, Any], source: Array, chunks: Any, dtype: DType) -> Array:
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[source])
    return dask_array.Array(layers, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def _located(
    function: Callable[..., Any], block: Any, block_info: Any = None, **options: Any
) -> Any:
    start = [first for first, _ in block_info[0]["array-location"]]
    return on_daemon(function, block, start=start, **options)


def each_block(
    function: Callable[..., Any],
    *arrays: Array,
    dtype: DType,
    chunks: Any = None,
    located: bool = False,
    **options: Any,
) -> Array:
    """Maps a function over blocks, and runs each call on a daemon.

    If `located`, the function also gets `start`, the index of its block's first element. Passing
    `meta` keeps Dask from trying the function out in the process that builds the graph.
    """
    first = arrays[0]
    return dask_array.map_blocks(
        functools.partial(_located if located else on_daemon, function, **options),
        *arrays,
        token=f"vkmill-{function.__name__.strip('_')}",
        chunks=chunks or first.chunks,
        meta=np.empty((0,) * first.ndim, dtype),
    )


def totals(
    function: Callable[..., Any], axes: Shape, array: Array, dtype: DType, **options: Any
) -> Array:
    """Reduces each block along the axes, which remain with a length of 1."""
    chunks = [(1,) * len(c) if i in axes else c for i, c in enumerate(array.chunks)]
    return each_block(function, array, dtype=dtype, chunks=tuple(chunks), axis=axes, **options)


def is_chunked(array: Array, axes: Sequence[int]) -> bool:
    return any(array.numblocks[axis] > 1 for axis in axes)


def fan_in(array: Array, axes: Shape) -> int:
    """Returns how many totals one task folds, which is at most about a chunk's worth."""
    folded_into_one: int = math.prod(array.chunksize[axis] for axis in axes)
    return min(max(folded_into_one // 4, 2), _MAX_FAN_IN)


def folded(
    function: Callable[..., Any], axes: Shape, parts: Array, source: Array, **options: Any
) -> Array:
    """Folds the totals of the source's blocks, in a tree, to one along each of the axes."""
    for axis in axes:
        while parts.numblocks[axis] > 1:
            parts = parts.rechunk({axis: fan_in(source, axes)}, method="tasks")
            parts = totals(function, axes, parts, dtype=parts.dtype, **options)
    return parts


def without_empty_chunks(array: Array, axes: Sequence[int]) -> Array:
    """Drops the empty chunks along the axes. An axis of no length keeps one."""
    for axis in axes:
        lengths = array.chunks[axis]
        if 0 in lengths and len(lengths) > 1:
            kept = [i for i, length in enumerate(lengths) if length] or [0]
            array = array.blocks[(slice(None),) * axis + (kept,)]
    return array


def working_type(dtype: DType) -> DType:
    """Returns the type for totals, in which floats get at least 32 bits to keep errors small."""
    return np.dtype(np.float32) if is_float(dtype) and dtype.itemsize < 4 else dtype
