"""The whole jobs: each one's data, its code on each side, and the check of its result."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from ..python.timing import require_close
from .sides import (
    DuckDB,
    Program,
    Programs,
    Side,
    Torch,
    Vkmill,
    generate,
    on_all_cores,
    sum_in_pieces,
)

ELEMENTS, ROWS, MILLION = 1 << 26, 10**8, 10**6
DIMENSIONS, NEAREST = 384, 10
F32_TOLERANCE, F64_TOLERANCE = 1e-5, 1e-9

# These are the natural ways to write a job on one side. A function returns an array or a tuple.
Forms = list[Callable[[], Any] | Program]


@cache
def floats(count: int, dtype: Any, seed: int) -> Any:
    return generate([count], dtype, seed, lambda random, size: random.random(size, dtype))


@cache
def integers(count: int, limit: int) -> Any:
    return generate([count], "i4", limit, lambda random, size: random.integers(limit, size=size))


class Job:
    """A job on random data, which is `shrink` times smaller than usual.

    The method with a side's name loads the data there, and returns the job's forms on that side.
    """

    inputs: tuple[Any, ...]

    def check(self, *result: Any) -> None:
        """Raises AssertionError if the result is wrong."""
        raise NotImplementedError

    def vkmill(self, side: Vkmill) -> Forms:
        raise NotImplementedError

    def c(self, side: Programs) -> Forms:
        return []

    def torch(self, side: Torch) -> Forms:
        return []

    def compiled(self, side: Torch) -> Forms:
        return []

    def duckdb(self, side: DuckDB) -> Forms:
        return []

    def numpy(self, side: Side) -> Forms:
        return []


def expression(a: Any, b: Any) -> Any:
    return ((a - b) * (a - b) * 0.5 + a).sum()


class Expression(Job):
    def __init__(self, shrink: int) -> None:
        self.inputs = tuple(floats(max(ELEMENTS // shrink, 1), "f4", seed) for seed in (1, 2))
        self.expected = sum_in_pieces(lambda a, b: expression(a.astype("f8"), b), *self.inputs)

    def check(self, *result: Any) -> None:
        require_close(result[0], self.expected, F32_TOLERANCE)

    def vkmill(self, side: Vkmill) -> Forms:
        lazy, (a, b) = side.library.lazy, map(side.put, self.inputs)
        return [lambda: expression(lazy(a), lazy(b)).compute()]

    def torch(self, side: Torch) -> Forms:
        return [partial(expression, *map(side.put, self.inputs))]

    def compiled(self, side: Torch) -> Forms:
        return [partial(side.library.compile(expression), *map(side.put, self.inputs))]

    def duckdb(self, side: DuckDB) -> Forms:
        side.load(a=self.inputs[0], b=self.inputs[1])
        return [partial(side.query, "SELECT sum((a - b) * (a - b) * 0.5::FLOAT + a) FROM t")]

    def numpy(self, side: Side) -> Forms:
        return [partial(sum_in_pieces, expression, *self.inputs)]


class Filter(Job):
    """Sums the values whose keys, which are from 0 to 99, are below 50."""

    def __init__(self, shrink: int) -> None:
        rows = max(ROWS // shrink, 1)
        self.inputs = integers(rows, 100), floats(rows, "f8", 3)
        self.expected = sum_in_pieces(lambda k, v: (v * (k < 50)).sum(), *self.inputs)

    def check(self, *result: Any) -> None:
        require_close(result[0], self.expected, F64_TOLERANCE)

    def vkmill(self, side: Vkmill) -> Forms:
        lazy, (k, v) = side.library.lazy, map(side.put, self.inputs)
        return [lambda: lazy(v)[lazy(k) < 50].sum().compute()]

    def torch(self, side: Torch) -> Forms:
        where, (k, v) = side.library.where, map(side.put, self.inputs)
        return [
            lambda: v[k < 50].sum(),
            lambda: where(k < 50, v, 0).sum(),
            lambda: (v * (k < 50)).sum(),
        ]

    def duckdb(self, side: DuckDB) -> Forms:
        side.load(k=self.inputs[0], v=self.inputs[1])
        return [partial(side.query, "SELECT sum(v) FROM t WHERE k < 50")]

    def numpy(self, side: Side) -> Forms:
        forms = lambda k, v: v[k < 50].sum(), lambda k, v: (v * (k < 50)).sum()
        return [partial(sum_in_pieces, form, *self.inputs) for form in forms]


class Where(Filter):
    def vkmill(self, side: Vkmill) -> Forms:
        lazy, (k, v) = side.library.lazy, map(side.put, self.inputs)
        return [lambda: lazy(v).sum(where=lazy(k) < 50).compute()]


def bincount_on_all_cores(bins: int, *arrays: Any) -> Any:
    parts = on_all_cores(partial(np.bincount, minlength=bins), *arrays)
    return np.concatenate(on_all_cores(lambda *pieces: sum(pieces), *parts))


def by_key(length: int, *result: Any) -> Any:
    """Gives a result, which may be distinct keys and their values, an element for every key."""
    if len(result) == 1:
        return result[0]
    keys, values = result
    assert np.bincount(keys).max() == 1, "a key has two groups"
    dense = np.zeros(length, values.dtype)
    dense[keys] = values
    return dense


class Groups(Job):
    """Sums by key. PyTorch and NumPy are told that the keys are from 0 to `groups` - 1."""

    def __init__(self, groups: int, shrink: int) -> None:
        rows = max(ROWS // shrink, 1)
        self.groups = max(groups // shrink, 100)
        self.inputs = integers(rows, self.groups), floats(rows, "f8", 3)
        self.expected = bincount_on_all_cores(self.groups, *self.inputs)

    def check(self, *result: Any) -> None:
        require_close(by_key(self.groups, *result), self.expected, F64_TOLERANCE)

    def vkmill(self, side: Vkmill) -> Forms:
        return [partial(side.library.group_by, *map(side.put, self.inputs), "sum")]

    def torch(self, side: Torch) -> Forms:
        k, v = map(side.put, self.inputs)
        return [
            lambda: v.new_zeros(self.groups).index_add_(0, k, v),
            lambda: k.bincount(v, minlength=self.groups),
        ]

    def duckdb(self, side: DuckDB) -> Forms:
        side.load(k=self.inputs[0], v=self.inputs[1])
        return [partial(side.query, "SELECT k, sum(v) FROM t GROUP BY k")]

    def numpy(self, side: Side) -> Forms:
        return [partial(bincount_on_all_cores, self.groups, *self.inputs)]


class Nearest(Job):
    """Finds the rows with the greatest dot products. The query and the answer are NumPy arrays."""

    def __init__(self, shrink: int, seed: int = 5) -> None:
        rows = max(MILLION // shrink, 2 * NEAREST)
        self.inputs = (floats(rows * DIMENSIONS, "f4", 4).reshape(rows, DIMENSIONS),)
        self.query = np.random.default_rng(seed).standard_normal(DIMENSIONS, "f4")
        # A query that sums to 0 gives the best rows large scores, whose relative errors are small.
        self.query -= self.query.mean()
        self.scores = np.concatenate(
            on_all_cores(lambda rows: np.einsum("ij,j", rows, self.query), *self.inputs)
        )
        self.best = np.sort(np.partition(self.scores, -NEAREST)[-NEAREST:])[::-1]

    def check(self, *result: Any) -> None:
        assert len(set(result[0])) == NEAREST, "the rows are too few, or one is repeated"
        require_close(self.scores[result[0]], self.best, F32_TOLERANCE)

    def vkmill(self, side: Vkmill) -> Forms:
        matrix = side.put(self.inputs[0])
        return [lambda: side.get(side.library.topk(matrix @ self.query, NEAREST)[1])]

    def on_torch(self, side: Torch, matrix: Any) -> Any:
        return side.get((matrix @ side.put(self.query)).topk(NEAREST).indices)

    def torch(self, side: Torch) -> Forms:
        return [partial(self.on_torch, side, side.put(self.inputs[0]))]

    def on_numpy(self) -> Any:
        scores = self.inputs[0] @ self.query
        best = np.argpartition(scores, -NEAREST)[-NEAREST:]
        return best[np.argsort(-scores[best])]

    def numpy(self, side: Side) -> Forms:
        return [self.on_numpy]


class Bincount(Job):
    def __init__(self, shrink: int) -> None:
        self.bins = max(MILLION // shrink, 100)
        self.inputs = (integers(max(ELEMENTS // shrink, 1), self.bins),)
        self.expected = bincount_on_all_cores(self.bins, *self.inputs)

    def check(self, *result: Any) -> None:
        np.testing.assert_array_equal(by_key(self.bins, *result), self.expected)

    def vkmill(self, side: Vkmill) -> Forms:
        return [partial(side.library.bincount, side.put(self.inputs[0]), minlength=self.bins)]

    def torch(self, side: Torch) -> Forms:
        return [partial(side.put(self.inputs[0]).bincount, minlength=self.bins)]

    def duckdb(self, side: DuckDB) -> Forms:
        side.load(k=self.inputs[0])
        return [partial(side.query, "SELECT k, count(*) FROM t GROUP BY k")]

    def numpy(self, side: Side) -> Forms:
        return [partial(bincount_on_all_cores, self.bins, *self.inputs)]


WORKLOADS: dict[str, Callable[[int], Job]] = {
    "expression": Expression,
    "filter": Filter,
    "where": Where,
    "few-groups": partial(Groups, 100),
    "many-groups": partial(Groups, MILLION),
    "nearest": Nearest,
    "bincount": Bincount,
}
