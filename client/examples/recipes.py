"""The cookbook's jobs in Python. The C program of the same name describes each one."""

from typing import Any

import vkmill


def csr(edges: Any, vertices: int) -> tuple[Any, ...]:
    edges = vkmill.lazy(edges)
    sources, columns = vkmill.sort_by_key(edges[:, 0], edges[:, 1])
    offsets = vkmill.searchsorted(
        sources, vkmill.arange(vertices + 1, dtype=edges.dtype, like=edges)
    )
    return vkmill.compute(offsets, columns)


def totals(keys: Any, values: Any, marks: Any, least: float, count: int) -> Any:
    kept = vkmill.where(vkmill.lazy(marks) >= least, values, 0)
    zeros = vkmill.zeros(count, kept.sum().dtype, like=kept)
    return vkmill.scatter(zeros, keys, kept, "add").compute()


def group_by(keys: Any, values: Any, marks: Any, least: float) -> tuple[Any, ...]:
    kept = marks >= least
    return vkmill.group_by(keys[kept], values[kept], "sum")


def top_p(logits: Any, randoms: Any, temperature: float, p: float) -> Any:
    logits = vkmill.lazy(logits)
    order = vkmill.argsort(logits, descending=True)
    ranked = vkmill.take_along_axis(logits, order, 1)
    running = vkmill.softmax(ranked, axis=1, temperature=temperature).cumsum(1)
    mass = vkmill.take_along_axis(running, vkmill.searchsorted(running, p * running[:, -1:]), 1)
    ranks = vkmill.searchsorted(running, randoms * mass, "right")
    return vkmill.take_along_axis(order, ranks, 1).compute()
