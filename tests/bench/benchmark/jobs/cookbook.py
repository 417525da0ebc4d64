"""The cookbook's jobs as workloads. vkmill's sides run the code in client/examples."""

import multiprocessing
from functools import cache, partial
from typing import Any

import numpy as np
from nucleus import wrong_draws

from ..python.libraries import sample_sort
from .sides import CORES, THREADS, DuckDB, Program, Programs, Side, Torch, Vkmill, on_all_cores
from .workloads import (
    MILLION,
    NEAREST,
    ROWS,
    Forms,
    Job,
    Nearest,
    bincount_on_all_cores,
    by_key,
    integers,
)

EDGES, VERTICES = 32 * MILLION, 2 * MILLION
LEAST = 50
SEQUENCES, TOKENS, TEMPERATURE, P = 64, 1 << 17, 0.8, 0.9
WORKERS, QUERIES = 4, 32


def joined(function: Any, *arrays: Any) -> Any:
    """Applies a function to parts of the arrays on all cores, and joins the results."""
    return np.concatenate(on_all_cores(function, *arrays))


class Csr(Job):
    def __init__(self, shrink: int) -> None:
        self.vertices = max(VERTICES // shrink, 100)
        self.edges = (
            integers(2 * max(EDGES // shrink, 100), self.vertices).view("u4").reshape(-1, 2)
        )
        self.inputs = (self.edges,)
        self.degrees = bincount_on_all_cores(self.vertices, self.edges[:, 0])
        # The check compares all of the offsets, and the edges of every 61st vertex.
        sample = joined(lambda edges: edges[edges[:, 0] % 61 == 0], self.edges)
        self.sample = sample[np.argsort(sample[:, 0], kind="stable"), 1]

    def check(self, *result: Any) -> None:
        offsets, columns = result
        np.testing.assert_array_equal(offsets, np.append(0, np.cumsum(self.degrees)))
        is_sampled = np.repeat(np.arange(self.vertices) % 61 == 0, self.degrees)
        np.testing.assert_array_equal(columns[is_sampled], self.sample)

    def vkmill(self, side: Vkmill) -> Forms:
        return [partial(side.example("recipes").csr, self.edges, self.vertices)]

    def c(self, side: Programs) -> Forms:
        return [Program("csr", [side.save(self.edges), None, None, self.vertices])]

    def torch(self, side: Torch) -> Forms:
        def build() -> tuple[Any, Any]:
            edges = side.put(self.edges.view("i4"))
            sources, order = edges[:, 0].contiguous().sort(stable=True)
            ids = side.library.arange(self.vertices + 1, dtype=edges.dtype, device=edges.device)
            return side.get(side.library.searchsorted(sources, ids)), side.get(edges[:, 1][order])

        return [build]

    def numpy(self, side: Side) -> Forms:
        def build() -> tuple[Any, Any]:
            # A key holds an edge's source above its place in the list, so any sort is stable.
            places = np.arange(len(self.edges), dtype="u8")
            on_all_cores(
                lambda e, keys: keys.__ior__(e[:, 0].astype("u8") << 32), self.edges, places
            )
            keys = sample_sort(THREADS, CORES, places)
            offsets = joined(keys.searchsorted, np.arange(self.vertices + 1, dtype="u8") << 32)
            return offsets, joined(lambda part: self.edges[part.astype("u4"), 1], keys)

        return [build]


@cache
def sales(rows: int, groups: int) -> tuple[Any, ...]:
    """Returns keys, values and marks, and each key's sum of the values whose marks pass."""
    keys, marks = integers(rows, groups), integers(rows, 101)
    values = joined(lambda part: part.astype("i8"), integers(rows, 100_000))
    kept = joined(lambda v, m: v * (m >= LEAST), values, marks)
    return keys, values, marks, bincount_on_all_cores(groups, keys, kept).astype("i8")


class Totals(Job):
    def __init__(self, shrink: int) -> None:
        self.groups = max(MILLION // shrink, 100)
        *columns, self.expected = sales(max(ROWS // shrink, 100), self.groups)
        self.inputs = tuple(columns)

    def check(self, *result: Any) -> None:
        np.testing.assert_array_equal(by_key(self.groups, *result), self.expected)

    def vkmill(self, side: Vkmill) -> Forms:
        columns = map(side.put, self.inputs)
        return [partial(side.example("recipes").totals, *columns, LEAST, self.groups)]

    def c(self, side: Programs) -> Forms:
        return [Program("totals", [*side.publish(self.inputs), LEAST, self.groups, None])]

    def torch(self, side: Torch) -> Forms:
        k, v, m = map(side.put, self.inputs)
        return [lambda: side.get(v.new_zeros(self.groups).index_add_(0, k, v * (m >= LEAST)))]

    def duckdb(self, side: DuckDB) -> Forms:
        side.load(**dict(zip("kvm", self.inputs, strict=True)))
        return [
            partial(side.query, f"SELECT k, sum(v)::BIGINT FROM t WHERE m >= {LEAST} GROUP BY k")
        ]

    def numpy(self, side: Side) -> Forms:
        def part(k: Any, v: Any, m: Any) -> Any:
            return np.bincount(k, v * (m >= LEAST), self.groups)

        return [lambda: joined(lambda *sums: sum(sums), *on_all_cores(part, *self.inputs))]


class GroupBy(Totals):
    """The same job, with a random i64 in place of each key."""

    def __init__(self, shrink: int) -> None:
        super().__init__(shrink)
        self.keys = np.sort(np.random.default_rng(6).integers(-(2**63), 2**63, self.groups))
        self.inputs = (joined(self.keys.take, self.inputs[0]), *self.inputs[1:])

    def check(self, *result: Any) -> None:
        keys, sums = result
        places = np.searchsorted(self.keys[:-1], keys)
        np.testing.assert_array_equal(self.keys[places], keys)
        super().check(places, sums)

    def vkmill(self, side: Vkmill) -> Forms:
        group_by, columns = side.example("recipes").group_by, list(map(side.put, self.inputs))
        return [lambda: tuple(map(side.get, group_by(*columns, LEAST)))]

    def c(self, side: Programs) -> Forms:
        return [Program("group_by", [*side.publish(self.inputs), LEAST, None, None])]

    def torch(self, side: Torch) -> Forms:
        k, v, m = map(side.put, self.inputs)

        def group() -> tuple[Any, Any]:
            kept = m >= LEAST
            keys, places = k[kept].unique(return_inverse=True)
            return side.get(keys), side.get(v.new_zeros(len(keys)).index_add_(0, places, v[kept]))

        return [group]

    def numpy(self, side: Side) -> Forms:
        return []


class TopP(Job):
    def __init__(self, shrink: int) -> None:
        random = np.random.default_rng(7)
        logits = 2 * random.standard_normal((SEQUENCES, max(TOKENS // shrink, 8)), "f4")
        self.inputs = logits, random.random((SEQUENCES, 1))

    def check(self, *result: Any) -> None:
        def count(logits: Any, randoms: Any, tokens: Any) -> int:
            return wrong_draws(logits, randoms, TEMPERATURE, P, tokens)

        assert not sum(on_all_cores(count, *self.inputs, *result)), "a token is not the right one"

    def vkmill(self, side: Vkmill) -> Forms:
        return [partial(side.example("recipes").top_p, *self.inputs, TEMPERATURE, P)]

    def c(self, side: Programs) -> Forms:
        return [Program("top_p", [*map(side.save, self.inputs), TEMPERATURE, P, None])]

    def torch(self, side: Torch) -> Forms:
        def sample() -> Any:
            logits, randoms = map(side.put, self.inputs)
            ranked, order = logits.sort(descending=True, stable=True)
            running = (ranked / TEMPERATURE).softmax(1).cumsum(1, dtype=randoms.dtype)
            mass = running.gather(1, side.library.searchsorted(running, P * running[:, -1:]))
            ranks = side.library.searchsorted(running, randoms * mass, right=True)
            return side.get(order.gather(1, ranks))

        return [sample]

    def numpy(self, side: Side) -> Forms:
        def sample(row: Any, draws: Any) -> Any:
            """Sorts only the values, which is far quicker, and then finds the drawn one's index."""
            ranked = np.sort(row)[::-1]
            running = np.exp((ranked - ranked[0]) / TEMPERATURE).cumsum(dtype="f8")
            mass = running[running.searchsorted(P * running[-1])]
            rank = running.searchsorted(draws[0] * mass, "right")
            return [np.flatnonzero(row == ranked[rank])[rank - np.sum(row > ranked[rank])]]

        return [lambda: np.array(list(THREADS.map(sample, *self.inputs)))]


class Search(Job):
    """Many searches of one matrix, one query at a time. Only vkmill's side has a pool."""

    def __init__(self, shrink: int) -> None:
        self.searches = [Nearest(shrink, seed) for seed in range(QUERIES)]
        self.inputs = self.searches[0].inputs

    def check(self, *result: Any) -> None:
        assert len(result[0]) == QUERIES, "a query has no answer"
        for search, rows in zip(self.searches, result[0], strict=True):
            search.check(rows)

    def vkmill(self, side: Vkmill) -> Forms:
        nearest = partial(side.example("search").nearest, side.save(*self.inputs), NEAREST)
        pool = multiprocessing.get_context("spawn").Pool(WORKERS)
        return [partial(pool.map, nearest, [search.query for search in self.searches], 1)]

    def torch(self, side: Torch) -> Forms:
        matrix = side.put(*self.inputs)
        return [lambda: np.array([search.on_torch(side, matrix) for search in self.searches])]

    def numpy(self, side: Side) -> Forms:
        return [lambda: [search.on_numpy() for search in self.searches]]


RECIPES = {"csr": Csr, "totals": Totals, "group_by": GroupBy, "top_p": TopP, "search": Search}
