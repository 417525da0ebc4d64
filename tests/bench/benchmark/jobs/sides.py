"""The libraries on which time_jobs.py runs a job. Each loads data, and finishes a job's result."""

import importlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from ..python import libraries
from ..python.timing import median_seconds

CORES = len(os.sched_getaffinity(0))
# A piece of this many elements stays in a core's cache between NumPy's passes over it.
CACHED_ELEMENTS = 1 << 17
LIMIT_BYTES = 1 << 32
# Each warm-up lasts for this share of the time for which a job is timed.
WARM_UP_SHARE = 0.2

THREADS = ThreadPoolExecutor(CORES)


def on_all_cores(function: Callable[..., Any], *arrays: Any) -> list[Any]:
    """Gives each core a part of the arrays' rows, and returns the function's result for each."""
    return list(THREADS.map(function, *(np.array_split(x, CORES) for x in arrays)))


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

    list(THREADS.map(fill, range(0, len(flat), step)))
    return array


@dataclass
class Setting:
    """The device's kind, how long to time each job, the build's folder, and one for files."""

    on_gpu: bool
    seconds: float
    build: Path
    scratch: Path


class Side:
    """NumPy on all cores, and the methods that the other libraries replace."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.release = f"NumPy {np.__version__}"

    def wait(self, result: Any) -> Any:
        """Returns one array of a job's result once it is computed."""
        return result

    def get(self, result: Any) -> Any:
        return np.asarray(result)

    def settle(self) -> None:
        """Waits for the library's background work."""

    def specialise(self, call: Callable[[], Any]) -> None:
        """Lets the library prepare for a call that recurs."""

    def read_gb_per_second(self) -> float:
        """Measures how fast the GPU reads its memory. It returns 0 if this side cannot."""
        return 0

    def time(self, form: Any, check: Callable[..., None]) -> dict[str, float]:
        """Times a form's first call and its later ones. Their kernels differ, so it checks both."""

        def call() -> list[Any]:
            result = form()
            return [self.wait(x) for x in (result if isinstance(result, tuple) else [result])]

        seconds = self.setting.seconds
        self.settle()
        start = time.perf_counter()
        result = call()
        first = time.perf_counter() - start
        check(*map(self.get, result))
        self.specialise(call)
        warm = median_seconds(call, seconds, WARM_UP_SHARE * seconds)
        check(*map(self.get, call()))
        return {"warm": warm, "first": first}


class Vkmill(libraries.Vkmill, Side):
    """The vkmill package."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.setting = setting
        self.release = f"vkmill {self.library.__version__}"

    def settle(self) -> None:
        # A CPU device takes minutes to compile its kernels, and its times are not judged.
        while self.setting.on_gpu and self.library.status()["pending_pipelines"]:
            time.sleep(0.02)

    def specialise(self, call: Callable[[], Any]) -> None:
        median_seconds(call, WARM_UP_SHARE * self.setting.seconds, 0)
        self.settle()

    def example(self, module: str) -> Any:
        """Imports one of the cookbook's modules, each of which imports vkmill."""
        return importlib.import_module(module)

    def new_file(self) -> str:
        descriptor, path = tempfile.mkstemp(".npy", dir=self.setting.scratch)
        os.close(descriptor)
        return path

    def save(self, array: Any) -> str:
        path = self.new_file()
        np.save(path, array)
        return path


@dataclass
class Program:
    """One of the cookbook's C programs. Each None among the arguments stands for an output file."""

    name: str
    arguments: list[Any]


class Programs(Vkmill):
    """The cookbook's C programs, which time themselves."""

    def publish(self, columns: Sequence[Any]) -> list[str]:
        """Names the columns, and returns the arguments that refer to them."""
        self.library.named.update({str(i): column for i, column in enumerate(columns)})
        return [f"@{i}" for i in range(len(columns))]

    def _run(self, program: Program, check: Callable[..., None], seconds: float) -> list[float]:
        """Returns the time of the program's set-up, and then that of each of its runs."""
        outputs = {i: self.new_file() for i, word in enumerate(program.arguments) if word is None}
        words = [outputs.get(i, str(word)) for i, word in enumerate(program.arguments)]
        command = [str(self.setting.build / "examples" / program.name), *words]
        env = {**os.environ, "EXAMPLE_SECONDS": str(seconds)}
        self.settle()
        done = subprocess.run(command, env=env, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(f"status {done.returncode}: {done.stderr}")
        check(*map(np.load, outputs.values()))
        laps = [line.split() for line in done.stderr.splitlines()]
        setup = sum(float(lap[1]) for lap in laps if lap[0] == "setup")
        return [setup, *(float(lap[1]) for lap in laps if lap[0] == "run")]

    def time(self, form: Any, check: Callable[..., None]) -> dict[str, float]:
        setup, first, *_ = self._run(form, check, WARM_UP_SHARE * self.setting.seconds)
        _, _, *warm = self._run(form, check, self.setting.seconds)
        return {"warm": median(warm), "first": setup + first}


class Torch(libraries.Torch, Side):
    """PyTorch, on the same kind of device as vkmill."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.device = "cuda" if setting.on_gpu else "cpu"
        super().__init__()
        name = self.library.cuda.get_device_name() if setting.on_gpu else "the CPU"
        self.release = f"PyTorch {self.library.__version__} on {name}"

    def get(self, result: Any) -> Any:
        return result if isinstance(result, np.ndarray) else super().get(result)

    def read_gb_per_second(self) -> float:
        """Times sums of an array so large that launching them does not count."""
        if not self.setting.on_gpu:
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

    def __init__(self, setting: Setting) -> None:
        import duckdb

        self.setting = setting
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
    "c": Programs,
    "torch": Torch,
    "compiled": Torch,
    "duckdb": DuckDB,
    "numpy": Side,
}
