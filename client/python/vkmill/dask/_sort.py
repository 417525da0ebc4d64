"""A stable sort of a Dask vector in one exchange, whose chunks come out even whatever the keys.

Each chunk is sorted, and every `stride`-th key of it is a sample. Put keys in order by value, then
chunk, then place. The first R keys then hold the first m samples, for some m from
(R - chunks * (stride - 1)) / stride to R / stride, and a chunk that gave c of those gave from
c * stride to (c + 1) * stride - 1 of the keys. That brackets where each chunk is cut for rank R. A
chunk of the result takes all that its two brackets span, sorts it, and drops the known excess.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from dask.base import tokenize

import vkmill

from .._host import HostArray
from .._host.ndarrays import axis_index
from .._host.scalars import flag
from .._ops.sorting import Kind, check_method
from ._blocks import Array, checked, from_graph, without_empty_chunks
from ._workers import on_daemon

Sorter = Callable[[HostArray], HostArray]

# The brackets add at most four strides from every chunk, so a merge sorts at most an eighth more.
_STRIDES_IN_A_PIECE = 32


def _samples(run: HostArray, stride: int) -> HostArray:
    return run[stride - 1 :: stride].copy()


def _plan(samples: list[HostArray], argsort: Sorter, stride: int, ranks: list[int]) -> HostArray:
    """Returns the start and the end of the piece that each result chunk takes from each run."""
    runs = len(samples)
    owners = np.repeat(np.arange(runs), [len(each) for each in samples])
    owners = owners[argsort(np.concatenate(samples))]

    def given(counts: list[int]) -> HostArray:
        """For each of some rising counts n, says how many of the first n samples each run gave."""
        parts = np.split(owners, counts)[:-1]
        return np.cumsum([np.bincount(part, minlength=runs) for part in parts], axis=0)

    fewest = [max(0, -((runs * (stride - 1) - rank) // stride)) for rank in ranks[:-1]]
    most = [rank // stride for rank in ranks[1:]]
    return np.stack([given(fewest) * stride, (given(most) + 1) * stride - 1], axis=-1)


def _cut(run: HostArray, plan: HostArray, source: int) -> list[HostArray]:
    """Cuts a run into all its pieces at once: a task that needs the plan may move the run to it."""
    return [run[start:end] for start, end in plan[:, source]]


def _piece(pieces: list[HostArray], target: int) -> HostArray:
    # A view would keep the whole run in memory.
    return pieces[target].copy()


def _merge(
    pieces: list[HostArray], plan: HostArray, sort: Sorter, target: int, first: int, end: int
) -> HostArray:
    below = int(plan[target, :, 0].sum())
    return sort(np.concatenate(pieces))[first - below : end - below]


def sort_with(x: Array, sort: Sorter, argsort: Sorter) -> Array:
    """Sorts a Dask vector with two functions for NumPy vectors. `argsort` must be stable."""
    x = without_empty_chunks(x, [0])
    count, token = x.numblocks[0], tokenize(x, sort, argsort)
    run, sample, plan, cut, piece, merge = (
        f"vkmill-{stage}-{token}" for stage in ("run", "sample", "plan", "cut", "piece", "sort")
    )
    ranks = [len(x) * i // count for i in range(count + 1)]
    graph: dict[Any, Any] = {}
    if count == 1:
        graph[merge, 0] = (sort, (x.name, 0))
    else:
        stride = max(1, len(x) // (count * count * _STRIDES_IN_A_PIECE))
        planner = functools.partial(_plan, argsort=argsort, stride=stride, ranks=ranks)
        graph[plan] = (planner, [(sample, i) for i in range(count)])
        for i in range(count):
            graph[run, i] = (sort, (x.name, i))
            graph[sample, i] = (_samples, (run, i), stride)
            graph[cut, i] = (_cut, (run, i), plan, i)
            graph |= {(piece, i, j): (_piece, (cut, j), i) for j in range(count)}
            merger = functools.partial(
                _merge, sort=sort, target=i, first=ranks[i], end=ranks[i + 1]
            )
            graph[merge, i] = (merger, [(piece, i, j) for j in range(count)], plan)
    return from_graph(merge, graph, x, (tuple(np.diff(ranks).tolist()),), x.dtype)


def sort(
    a: Any,
    axis: int | None = -1,
    kind: Kind = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Sorts a vector, as vkmill.sort does.

    The result has a chunk for each one that is not empty in `a`, and they are of even size.
    """
    x = checked(a)
    if x.ndim != 1:
        raise ValueError(f"only a vector can be sorted across chunks, not the shape {x.shape}")
    axis_index(0 if axis is None else axis, 1)
    check_method(kind, stable)
    sorter, argsorter = (
        functools.partial(on_daemon, function, descending=flag("descending", descending))
        for function in (vkmill.sort, vkmill.argsort)
    )
    return sort_with(x, sorter, argsorter)
