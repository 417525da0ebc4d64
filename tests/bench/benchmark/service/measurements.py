"""Holds the service's measurements, and the loads that they are made under.

A measurement's name is ROW/SIDE and then any point of a sweep, such as `curve/lane/5000`. A side is
one of vkmill's transports or a baseline.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ..processes import CHILD_ERRORS
from ..runs import Figures


class Flood(NamedTuple):
    """The large jobs that a noisy neighbour sends."""

    title: str
    op: str
    memory: str


TRANSPORTS = ("lane", "nng")
# Each closed loop of small jobs has a number of processes, and of jobs in flight in each.
CLOSED_LOOPS = {"single": (1, 1), "pool": (12, 1), "deep": (12, 32), "nng": (1, 64)}
CROWDS = {"crowd/{}/1": (64, 1), "crowd/{}/32": (64, 32)}
MIX, MIX_SIZES = (12, 32), "1-4096"
CURVE_CLIENTS, NOISY_CLIENTS = 12, 4
# Each of these rows times small jobs beside a flood.
FLOODS = {
    "noisy": Flood("resident 1 GiB scans", "scan", "resident"),
    "noisy-shared": Flood("1 GiB scans in shared buffers", "scan", "shared"),
    "noisy-sort": Flood("resident sorts of 2^28", "sort", "resident"),
}
# Beside each flood, the row `unpolled` sends sorts, which the polling kernel does not serve.
UNPOLLED_KEYS, UNPOLLED_RATE = 1000, 1000
# The row `beside` times CUDA programs of these kinds of kernel, in each of these states.
CUDA_KERNELS = {"long": "long kernels", "short": "short kernels"}
BESIDE_STATES = {
    "alone": "no daemon",
    "idle": "an idle daemon",
    "busy": "small jobs",
    "batches": "the same, polling=0",
}
# The row `sizes` sweeps each of these operations in each kind of memory.
SWEEPS = [(op, memory) for op in ("scan", "sum", "softmax") for memory in ("ordinary", "shared")]
SIDE_TITLES = {
    "lane": "vkmill, lane",
    "nng": "vkmill, nng",
    "echo": "nng echo",
    "cuda-copy": "CUDA",
    "cuda-mapped": "CUDA, in place",
    "mps-copy": "MPS",
    "mps-mapped": "MPS, in place",
}
# An open loop that takes this many times as long as its arrivals did is overloaded.
OVERRUN = 1.02
# A line of progress shows these figures, if the measurement has them.
MAIN_FIGURES = (
    *("jobs_per_second", "p50_us", "p99_us", "mean_batch", "cpu_us", "device_bytes"),
    *("to_device_gb_per_second", "each_way_gb_per_second", "cpu_percent", "loop_cpu_percent"),
    *("bytes_per_client", "device_bytes_per_client", "gpu_growth_bytes", "gpu_percent"),
    *("bare_cpu_percent", "child_cpu_percent", "polled_share", "fallbacks"),
    *("noise_jobs_per_second", "kernels_per_second", "daemon_jobs_per_second", "error"),
)


def beside_name(kind: str, state: str) -> str:
    return f"beside/lane/{kind}-{state}"


@dataclass
class Measurements:
    """A view of a run's `figures`, which maps each measurement's name to its figures."""

    figures: dict[str, Figures]

    def add(self, name: str, figures: Figures) -> None:
        """Keeps a measurement, and prints a line of progress."""
        self.figures[name] = figures
        shown = {key: figures[key] for key in MAIN_FIGURES if figures.get(key) is not None}
        shown |= {"sm_mhz": self.clock(name)} if figures.get("sm_mhz") else {}
        words = (f"{k}={round(v, 3) if isinstance(v, float) else v}" for k, v in shown.items())
        print(f"{name}:", *words, f"({figures.get('wall_seconds', 0):.1f} s)", file=sys.stderr)

    def take(self, name: str, measure: Callable[[], Figures]) -> None:
        """Makes and keeps a measurement. A failure becomes its `error`, and stops no other."""
        start = time.monotonic()
        try:
            figures = measure()
        except CHILD_ERRORS as error:
            figures = {"error": str(error)}
        self.add(name, {**figures, "wall_seconds": time.monotonic() - start})

    @contextmanager
    def failing(self, *names: str) -> Iterator[None]:
        """Makes a failure of the block the error of these measurements, so it stops no other."""
        try:
            yield
        except CHILD_ERRORS as error:
            for name in names:
                self.add(name, {"error": str(error)})

    def error(self, name: str) -> str:
        return str(self.figures.get(name, {}).get("error", ""))

    def get(self, name: str, key: str) -> float | None:
        """Returns a figure, or None if it was not measured or its measurement failed."""
        return None if self.error(name) else self.figures.get(name, {}).get(key)

    def clock(self, name: str) -> str:
        """Formats the SM clock in MHz, or its range."""
        samples = self.figures.get(name, {}).get("sm_mhz")
        return "-".join(map(str, sorted({min(samples), max(samples)}))) if samples else "-"

    def points(self, series: str) -> dict[int, str]:
        """Maps each rate or size of a sweep to its measurement's name."""
        parts = ((name.rpartition("/"), name) for name in self.figures)
        return {int(point): name for (head, _, point), name in parts if head == series}

    def kept_up(self, name: str) -> bool:
        """True if an open loop's jobs were all sent, and all done soon after the last arrived."""
        seconds, asked = self.get(name, "seconds"), self.get(name, "asked_seconds")
        return bool(
            seconds and asked and seconds <= OVERRUN * asked and not self.get(name, "unsent")
        )

    def cuda_speed(self, kind: str, state: str) -> float | None:
        """Returns a CUDA program's speed as a ratio to its speed with no daemon."""
        rate, alone = (
            self.get(beside_name(kind, s), "kernels_per_second") for s in (state, "alone")
        )
        return rate / alone if rate is not None and alone else None

    def speedups(self, op: str, memory: str) -> dict[int, float]:
        """Maps each size of a sweep to vkmill's speed as a ratio to one CPU core's."""
        return {
            size: cpu_us / us
            for size, name in self.points(f"sizes/lane/{op}-{memory}").items()
            if (cpu_us := self.get(name, "cpu_us")) and (us := self.get(name, "p50_us"))
        }
