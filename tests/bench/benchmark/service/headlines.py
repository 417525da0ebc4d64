"""The service's headline figures: where each is found, its baseline and its target."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from ..targets import FAILED, verdict
from .measurements import TRANSPORTS, Measurements

RATE, P50, SPEED = "jobs_per_second", "p50_us", "input_gb_per_second"
# A figure in microseconds or bytes is divided by one of these to be shown in that unit.
DIVISORS = {"ms": 1e3, "KiB": 1 << 10, "MiB": 1 << 20}


class Baseline(NamedTuple):
    """A baseline's title, and the measurement and key that hold its figure."""

    title: str
    measurement: str
    key: str


@dataclass(frozen=True)
class Headline:
    """One line of the first table. `goal` is a figure beyond the target, which is not judged."""

    row: str
    work: str
    key: str
    unit: str
    target: float
    goal: float | None = None
    baseline: Baseline | None = None
    relative: bool = True  # The target is for the ratio to the baseline, and not for the figure.
    transport: str = "lane"  # The ratio and the verdict are for this transport.
    source: str = ""  # The row whose measurements hold the key, if that is not `row`.

    @property
    def at_most(self) -> bool:
        return self.key not in (RATE, SPEED)

    @property
    def measurement(self) -> str:
        return f"{self.source or self.row}/{self.transport}"


# fmt: off
HEADLINES = (
    Headline("single", "one client, one small job at a time, p50", P50, "µs", 1.4, 1.0,
             Baseline("CUDA", "single/cuda-copy", P50)),
    Headline("pool", "12 processes, one small job in flight each", RATE, "jobs/s", 0.7, 1.1,
             Baseline("MPS", "pool/mps-copy", RATE)),
    Headline("deep", "12 processes, 32 in flight each", RATE, "jobs/s", 2, 8,
             Baseline("MPS", "deep/mps-copy", RATE)),
    Headline("nng", "one connection, 64 in flight (the ratio is nng's)", RATE, "jobs/s", 0.7, 0.95,
             Baseline("nng echo", "nng/echo", RATE), transport="nng"),
    Headline("connect", "a new process, connect to first result, p50", P50, "ms", 3, 1,
             Baseline("CUDA", "connect/cuda", P50), relative=False),
    Headline("connect", "device memory for each process", "device_bytes_per_client", "MiB", 0, None,
             Baseline("CUDA", "connect/cuda", "device_bytes"), relative=False, source="idle"),
    Headline("sum", "sum of 1 GiB in a shared buffer", SPEED, "GB/s", 0.85, 0.98,
             Baseline("PCIe", "pcie/cuda", "to_device_gb_per_second")),
    Headline("scan", "scan of 1 GiB, shared to shared, each way", SPEED, "GB/s", 0.85, 0.98,
             Baseline("PCIe both ways", "pcie/cuda", "each_way_gb_per_second")),
    Headline("noisy", "small jobs beside a flood of resident 1 GiB scans, p99", "p99_us", "ms", 2,
             0.2, relative=False),
    # This target is not 0, since a driver's threads wake on timers of their own.
    Headline("idle", "the idle daemon's CPU time", "cpu_percent", "% of a core", 0.1,
             relative=False),
    Headline("idle", "the daemon's memory for each idle client", "bytes_per_client", "KiB", 256,
             relative=False),
)
# fmt: on


@dataclass
class Reading:
    """A headline's figures in its unit. A missing figure is None."""

    headline: Headline
    transports: dict[str, float | None]
    # Each list holds the baseline's usual form, and then CUDA's in-place form, which is not judged.
    baselines: list[float | None]
    ratios: list[float | None]
    verdict: str


def read_headline(taken: Measurements, headline: Headline, judged: bool) -> Reading:
    def read(measurement: str, key: str) -> float | None:
        value = taken.get(measurement, key)
        return None if value is None else value / DIVISORS.get(headline.unit, 1)

    source = headline.source or headline.row
    transports = {name: read(f"{source}/{name}", headline.key) for name in TRANSPORTS}
    own = transports[headline.transport]
    baselines: list[float | None] = [None, None]
    if headline.baseline:
        _, measurement, key = headline.baseline
        baselines[0] = read(measurement, key)
        if measurement.endswith("-copy"):
            baselines[1] = read(measurement.replace("-copy", "-mapped"), key)
    ratios = [own / other if own is not None and other else None for other in baselines]
    value = ratios[0] if headline.relative else own
    result = verdict(value, headline.target, judged, headline.at_most)
    failed = taken.error(headline.measurement)
    return Reading(headline, transports, baselines, ratios, FAILED if failed else result)


def read_headlines(taken: Measurements, rows: Collection[str], judged: bool) -> list[Reading]:
    return [read_headline(taken, line, judged) for line in HEADLINES if line.row in rows]
