"""The service's measurements, named ROW/SIDE and then any point of a sweep: `curve/lane/5000`."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from programs import Failure
from results import Device, Figures

DOORS = ("lane", "nng")
# The rows that are closed loops of small jobs: their processes, and the jobs in flight in each.
TEAMS = {"single": (1, 1), "pool": (12, 1), "deep": (12, 32), "nng": (1, 64)}
# An open loop that takes this many times as long as its arrivals did is overloaded.
OVERRUN = 1.02
# What a line of progress shows, of the figures that a measurement has.
HEADLINES = (
    *("jobs_per_second", "p50_us", "p99_us", "mean_batch", "cpu_us", "device_bytes"),
    *("to_device_gb_per_second", "each_way_gb_per_second", "cpu_percent", "loop_cpu_percent"),
    *("bytes_per_client", "device_bytes_per_client", "card_growth_bytes", "error"),
)
# What a child process, or its output, can make a measurement raise.
MISHAPS = (Failure, OSError, ValueError, LookupError, subprocess.TimeoutExpired)


@dataclass
class Measurements:
    device: Device
    notes: list[str] = field(default_factory=list)
    figures: dict[str, Figures] = field(default_factory=dict)

    def add(self, name: str, figures: Figures) -> None:
        self.figures[name] = figures
        shown = {key: figures[key] for key in HEADLINES if figures.get(key) is not None}
        shown |= {"sm_mhz": self.clock(name)} if "sm_mhz" in figures else {}
        words = (f"{k}={round(v, 3) if isinstance(v, float) else v}" for k, v in shown.items())
        print(f"{name}:", *words, f"({figures.get('wall_seconds', 0):.1f} s)", file=sys.stderr)

    def take(self, name: str, measure: Callable[[], Figures]) -> None:
        """A failure is kept as the measurement's `error`, and costs no other."""
        start = time.monotonic()
        try:
            figures = measure()
        except MISHAPS as error:
            figures = {"error": str(error)}
        self.add(name, {**figures, "wall_seconds": time.monotonic() - start})

    def error(self, name: str) -> str:
        return str(self.figures.get(name, {}).get("error", ""))

    def get(self, name: str, key: str) -> float | None:
        """None if it was not measured, or is from a run that failed."""
        return None if self.error(name) else self.figures.get(name, {}).get(key)

    def clock(self, name: str) -> str:
        """The SM clock in MHz, or its range."""
        samples = self.figures.get(name, {}).get("sm_mhz")
        return "-".join(map(str, sorted({min(samples), max(samples)}))) if samples else "-"

    def points(self, series: str) -> dict[int, str]:
        """The names in a sweep, by their rate or size."""
        parts = ((name.rpartition("/"), name) for name in self.figures)
        return {int(point): name for (head, _, point), name in parts if head == series}

    def kept_up(self, name: str) -> bool:
        """Whether an open loop's jobs were all sent, and all done soon after the last arrived."""
        seconds, asked = self.get(name, "seconds"), self.get(name, "asked_seconds")
        return bool(
            seconds and asked and seconds <= OVERRUN * asked and not self.get(name, "unsent")
        )
