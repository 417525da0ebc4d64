"""The libraries on which time_jobs.py runs a job. Each loads data, and finishes a job's result."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..python import libraries

CORES = len(os.sched_getaffinity(0))
# A piece of this many elements stays in a core's cache between NumPy's passes over it.
CACHED_ELEMENTS = 1 << 17
LIMIT_BYTES = 1 << 32

_threads = ThreadPoolExecutor(CORES)


def on_all_cores(function: Callable[..., Any], *arrays: Any) -> list[Any]:
    """Gives each core a part of the arrays' rows, and returns the function's result for each."""
    return list(_threads.map(function, *(np.array_split(x, CORES) for x in arrays)))


def sum_in_pieces(function: Callable[..., Any], *arrays: Any) -> float:
    """Sums a function of small pieces of the arrays, on all cores."""

    def part(*columns: Any) -> float:
        starts = range(0, len(columns[0]), CACHED_ELEMENTS)
        return sum(float(function(*(x[i : i + CACHED_ELEMENTS] for x in columns))) for i in starts)

    return float(sum(on_all_cores(part, *arrays)))


def generate(shape: Sequence[int], dtype: Any, seed: int, draw: Callable[[Any, Any], Any]) -> Any:
    """Fills an array on all cores. `draw(generator, size)` gives the values of each piece."""
    array = np.empty(shape, dtype)
    flat, step = array.reshape(-1), 8 * CACHED_ELEMENTS

    def fill(start: int) -> None:
        piece = flat[start : start + step]
        piece[:] = draw(np.random.default_rng([seed, start]), len(piece))

    list(_threads.map(fill, range(0, len(flat), step)))
    return array


class Side:
    """NumPy on all cores, and the methods that the other libraries replace."""

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.release = f"NumPy {np.__version__}"

    def wait(self, result: Any) -> Any:
        """Returns one array of a job's result once it is computed."""
        return result

    def get(self, result: Any) -> Any:
        return np.asarray(result)

    def settle(self) -> None:
        """Waits for the library's background work."""

    def read_gb_per_second(self) -> float:
        """Measures how fast the GPU reads its memory. It returns 0 if this side cannot."""
        return 0


class Vkmill(libraries.Vkmill, Side):
    """The vkmill package."""

    def __init__(self, on_gpu: bool) -> None:
        super().__init__()
        self.on_gpu = on_gpu
        self.release = f"vkmill {self.library.__version__}"

    def settle(self) -> None:
        # A CPU device takes minutes to compile its kernels, and its times are not judged.
        while self.on_gpu and self.library.status()["pending_pipelines"]:
            time.sleep(0.02)


class Torch(libraries.Torch, Side):
    """PyTorch, on the same kind of device as vkmill."""

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.device = "cuda" if on_gpu else "cpu"
        super().__init__()
        name = self.library.cuda.get_device_name() if on_gpu else "the CPU"
        self.release = f"PyTorch {self.library.__version__} on {name}"

    def get(self, result: Any) -> Any:
        return result if isinstance(result, np.ndarray) else super().get(result)

    def read_gb_per_second(self) -> float:
        """Times sums of an array so large that launching them does not count."""
        if not self.on_gpu:
            return 0
        cuda, rounds = self.library.cuda, 10
        count = min(LIMIT_BYTES, cuda.mem_get_info()[0] // 2) // 4
        x = self.library.rand(count, device="cuda")
        best = float("inf")
        for _ in range(5):
            start = time.perf_counter()
            self.wait([x.sum() for _ in range(rounds)])
            best = min(best, time.perf_counter() - start)
        return float(4 * count * rounds / best / 1e9)


class DuckDB(Side):
    """DuckDB on all cores, with its table in memory."""

    def __init__(self, on_gpu: bool) -> None:
        import duckdb

        self.on_gpu = on_gpu
        self.release = f"DuckDB {duckdb.__version__}"
        self._database: Any = duckdb.connect(config={"threads": CORES})
        self._database.execute("SET enable_progress_bar = false")

    def load(self, **columns: Any) -> None:
        """Copies the columns into the table `t`."""
        self._database.register("source", columns)
        self._database.execute("CREATE OR REPLACE TABLE t AS FROM source")
        self._database.unregister("source")

    def query(self, sql: str) -> tuple[Any, ...]:
        """Returns the columns of a query's answer."""
        return tuple(self._database.execute(sql).fetchnumpy().values())


SIDES: dict[str, type[Side]] = {
    "vkmill": Vkmill,
    "torch": Torch,
    "compiled": Torch,
    "duckdb": DuckDB,
    "numpy": Side,
}
