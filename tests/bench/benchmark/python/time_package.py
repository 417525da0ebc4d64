"""Times the Python package for package.py, checks each result, and prints the times as JSON.

Its arguments are: small|large|dask SHRINK SECONDS WARM_UP_SECONDS WORKERS
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import vkmill

from .timing import median_seconds, require_close

ELEMENTS = 1 << 24
CHUNKS_FOR_EACH_WORKER = 2
DASK_REPEATS = 5
ROW_LENGTH = 1024

check = partial(require_close, tolerance=1e-4)


def small(seconds: float, warm_up: float) -> dict[str, float]:
    x = np.random.default_rng(1).integers(1 << 32, size=1024, dtype=np.uint32)
    check(vkmill.cumsum(x, dtype=np.uint32), np.cumsum(x, dtype=np.uint32))
    return {
        "python": 1e6 * median_seconds(lambda: vkmill.cumsum(x, dtype=np.uint32), seconds, warm_up)
    }


def large(size: int, seconds: float, warm_up: float) -> dict[str, dict[str, float]]:
    import scipy.special

    random = np.random.default_rng(1)
    keys = random.integers(1 << 32, size=size, dtype=np.uint32)
    numbers = random.random(size, np.float32)
    rows = numbers.reshape(-1, ROW_LENGTH)
    works: dict[str, tuple[Any, Callable[..., Any], Callable[..., Any]]] = {
        "argsort of u32": (keys, vkmill.argsort, np.argsort),
        "sort of u32": (keys, vkmill.sort, np.sort),
        "cumsum of u32": (keys, vkmill.cumsum, np.cumsum),
        "sum of f32": (numbers, vkmill.sum, np.sum),
        "softmax of f32 rows": (
            rows,
            partial(vkmill.softmax, axis=1),
            partial(scipy.special.softmax, axis=1),
        ),
    }
    times = {}
    for name, (x, ours, theirs) in works.items():
        expected = np.argsort(x, kind="stable") if theirs is np.argsort else theirs(x)
        shared, shared_out = (
            vkmill.empty(x.shape, x.dtype),
            vkmill.empty(expected.shape, expected.dtype),
        )
        shared[...] = x
        sides = {"ordinary": partial(ours, x), "shared": partial(ours, shared, out=shared_out)}
        for call in sides.values():
            check(call(), expected)
        times[name] = {
            side: 1e3 * median_seconds(call, seconds, warm_up) for side, call in sides.items()
        }
        times[name]["numpy"] = 1e3 * median_seconds(partial(theirs, x), seconds, 0)
    return times


def dask_softmax(x: Any) -> Any:
    powers = np.exp(x - x.max())
    return powers / powers.sum()


def on_dask(size: int, workers: int) -> dict[str, dict[str, float]]:
    """Times work whose arrays stay on the workers. NumPy's sort runs in vkmill's graph."""
    import dask.array
    import distributed
    import scipy.special
    import vkmill.dask
    from vkmill.dask._sort import sort_with

    da: Any = dask.array
    cluster: Any = distributed
    whole = size * workers * CHUNKS_FOR_EACH_WORKER
    settings = {"threads_per_worker": 1, "dashboard_address": None, "memory_limit": None}
    with cluster.Client(n_workers=workers, host="127.0.0.1", **settings) as client:
        random = da.random.default_rng(1)
        keys = random.integers(1 << 32, size=whole, chunks=size, dtype=np.uint32).persist()
        numbers = random.random(whole, chunks=size, dtype=np.float32).persist()
        rows = numbers.reshape(-1, ROW_LENGTH).persist()
        works = {
            "sum of f32": (vkmill.dask.sum(numbers), numbers.sum()),
            "cumsum of u32": (vkmill.dask.cumsum(keys), da.cumsum(keys, axis=0, method="blelloch")),
            "softmax of f32 rows": (
                vkmill.dask.softmax(rows, 1),
                rows.map_blocks(scipy.special.softmax, 1, meta=rows._meta),
            ),
            "softmax of all the f32": (vkmill.dask.softmax(numbers), dask_softmax(numbers)),
            "sort of u32": (
                vkmill.dask.sort(keys),
                sort_with(keys, np.sort, partial(np.argsort, kind="stable")),
            ),
        }

        def once(result: Any) -> float:
            start = time.perf_counter()
            held = result.persist()
            cluster.wait(held)
            elapsed = time.perf_counter() - start
            # The scheduler must drop the result, or the next run would reuse it.
            keys = {str(future.key) for future in cluster.futures_of(held)}
            del held
            while keys & set(map(str, client.who_has())):
                time.sleep(0.02)
            return elapsed

        times = {}
        for name, (ours, theirs) in works.items():
            same = (
                da.allclose(ours, theirs, 1e-4, 0)
                if ours.dtype.kind == "f"
                else (ours == theirs).all()
            )
            if not same.compute():
                sys.exit(f"{name} is wrong")
            runs = [
                (once(ours), once(theirs)) for _ in range(DASK_REPEATS if size == ELEMENTS else 1)
            ]
            medians = (1e3 * statistics.median(side) for side in zip(*runs, strict=True))
            times[name] = dict(zip(("vkmill", "numpy"), medians, strict=True))
    return times


def main() -> None:
    row, shrink, seconds, warm_up, workers = sys.argv[1:]
    size = max(ELEMENTS // int(shrink) // ROW_LENGTH, 1) * ROW_LENGTH
    rows: dict[str, Callable[[], Any]] = {
        "small": lambda: small(float(seconds), float(warm_up)),
        "large": lambda: large(size, float(seconds), float(warm_up)),
        "dask": lambda: on_dask(size, int(workers)),
    }
    print(json.dumps(rows[row]()))


if __name__ == "__main__":
    main()
