"""Times one library on plain Python for plain.py, checks each result, and prints seconds as JSON.

Its arguments are: vkmill|torch|cores first|resident|ordinary|paused SEED SHRINK SECONDS PAUSE
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .libraries import SIDES, Side
from .timing import median_seconds, require_close, timed

FIRST_CALLS = 150
ELEMENTS = 1 << 26
ROW_LENGTH, SLICE_LENGTH = 1024, 1000
SMALL_ELEMENTS, CHAIN_CALLS = 1000, 1000
SORT_AND_SCAN_POWERS = range(16, 27)
PAUSES = 3
# Each size of an ordinary array is timed for this share of SECONDS.
SIZE_SHARE = 0.25
# Each row has a quarter of its time to warm up. vkmill builds kernels for what recurs meanwhile.
WARM_UP_SHARE = 0.25

check = partial(require_close, tolerance=2e-3)


@dataclass
class Trial:
    """The library to time, and the script's other arguments."""

    side: Side
    random: np.random.Generator
    shrink: int
    seconds: float
    pause: float

    def median(self, call: Callable[[], Any], share: float = 1) -> float:
        seconds = share * self.seconds
        return median_seconds(call, seconds, WARM_UP_SHARE * seconds)


def reference(name: str, x: Any, axis: int) -> Any:
    if name in ("sort", "argmax") or x.dtype.kind != "f":
        return getattr(np, name)(x, axis=axis)
    if name != "softmax":
        return getattr(np, name)(x, axis=axis, dtype=np.float64)
    powers = np.exp(x, dtype=np.float64)
    return powers / powers.sum(axis, keepdims=True)


def drawn_calls(trial: Trial) -> Iterator[tuple[str, Any, int]]:
    """Draws calls. A size's logarithm is uniform, and 1 to 3 axes divide it at random."""
    random = trial.random
    for _ in range(max(FIRST_CALLS // trial.shrink, 5)):
        name = str(random.choice(["cumsum", "sum", "argmax", "softmax", "sort"]))
        dtype = np.dtype(random.choice(["f4", "f8", "i4", "i8"][: 2 if name == "softmax" else 4]))
        size = max(2 ** random.uniform(8, 20) / trial.shrink, 2)
        shape = [round(size**share) for share in random.dirichlet([1] * random.integers(1, 4))]
        values = random.random(shape) * (1 if dtype.kind == "f" else 1e6)
        yield name, values.astype(dtype), int(random.integers(len(shape)))


def first(trial: Trial) -> dict[str, float]:
    calls, times, results = list(drawn_calls(trial)), [], []
    for call in calls:
        start = time.perf_counter()
        results.append(trial.side.on_ordinary(*call))
        times.append(time.perf_counter() - start)
    for call, result in zip(calls, results, strict=True):
        check(result, reference(*call))
    return {"all": sum(times), "median": statistics.median(times), "slowest": max(times)}


def chained(a: Any) -> Any:
    total = a
    for _ in range(CHAIN_CALLS):
        total = total + a
    return total


def resident(trial: Trial) -> dict[str, float]:
    side, rows = trial.side, max(ELEMENTS // trial.shrink // ROW_LENGTH, 2)
    host = [trial.random.random(rows * ROW_LENGTH, np.float32) * 2 + 2**-10 for _ in "ab"]
    host += [host[0].reshape(rows, ROW_LENGTH), np.arange(SMALL_ELEMENTS, dtype=np.float32)]
    arrays = [side.put(x) for x in host]

    def is_host(x: Any) -> bool:
        return isinstance(x, np.ndarray)

    works: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
        "exp": lambda a, b, m, _: np.exp(a) if is_host(a) else side.exp(a),
        "divide": lambda a, b, m, _: a / b,
        "expression": lambda a, b, m, _: ((a - b) * (a - b) * 0.5 + a).sum(),
        "filter": lambda a, b, m, _: a[a > 1].sum(),
        "transposed sum": lambda a, b, m, _: m.T.sum(1),
        "sliced sum": lambda a, b, m, _: m[:, :SLICE_LENGTH].sum(1),
        "transpose": lambda a, b, m, _: m.T if is_host(m) else side.dense(m.T),
        "small": lambda a, b, m, small: small + small,
        "chain": lambda a, b, m, small: chained(small),
    }
    times = {}
    for name, work in works.items():
        check(side.get(work(*arrays)), work(*host))
        end = side.get if name == "chain" else side.wait
        times[name] = trial.median(partial(lambda e, w: e(w(*arrays)), end, work))
    return times


def ordinary(trial: Trial) -> dict[str, float]:
    """Times each power of two, and one size drawn from the octave above it."""
    powers = SORT_AND_SCAN_POWERS
    sizes = [2**p for p in powers] + [int(2 ** (p + trial.random.random())) for p in powers[:-1]]
    most = max(sizes) // trial.shrink + 1
    keys = trial.random.integers(-(1 << 31), 1 << 31, most, np.int32)
    inputs = {"sort": keys, "cumsum": trial.random.random(most, np.float32)}
    times = {}
    for size in sorted(sizes):
        for name, values in inputs.items():
            x = values[: -(-size // trial.shrink)]
            call = partial(trial.side.on_ordinary, name, x, 0)
            check(call(), reference(name, x, 0))
            times[f"{name} {size}"] = trial.median(call, SIZE_SHARE)
    return times


def paused(trial: Trial) -> dict[str, float]:
    side, size = trial.side, max(ELEMENTS // trial.shrink, 2)
    host_keys = trial.random.integers(-(1 << 63), 1 << 63, size)
    host = trial.random.random(size, np.float32) * 2
    keys, a = side.put(host_keys), side.put(host)
    works: dict[str, tuple[Callable[[], Any], Any]] = {
        "sort": (lambda: side.wait(side.apply("sort", keys, 0)), np.sort(host_keys)),
        "filter": (lambda: side.wait(a[a > 1].sum()), host[host > 1].sum()),
    }
    times = {}
    for name, (work, expected) in works.items():
        check(side.get(work()), expected)
        work()
        after = []
        for _ in range(PAUSES):
            time.sleep(trial.pause)
            after.append(timed(work))
        times[name] = statistics.median(after)
    return times


GROUPS = {"first": first, "resident": resident, "ordinary": ordinary, "paused": paused}


def main() -> None:
    side, group, seed, shrink, seconds, pause = sys.argv[1:]
    random = np.random.default_rng(int(seed))
    trial = Trial(SIDES[side](), random, int(shrink), float(seconds), float(pause))
    print(json.dumps(GROUPS[group](trial)))


if __name__ == "__main__":
    main()
