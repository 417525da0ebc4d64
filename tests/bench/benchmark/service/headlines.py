"""The service's headline figures: where each is found, its baseline and its target."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from ..targets import FAILED, verdict
from .measurements import FLOODS, TRANSPORTS, Measurements

RATE, P50, SPEED = "jobs_per_second", "p50_us", "input_gb_per_second"
CUDA_FORMS = ("-copy", "-mapped")
# A figure in microseconds or bytes is divided by one of these to be shown in that unit.
DIVISORS = {"ms": 1e3, "KiB": 1 << 10, "MiB": 1 << 20}


class Baseline(NamedTuple):
    """A baseline's title, and the measurement and key that hold its figure.

    If it has several `forms`, each ends the name of a measurement, and the fastest counts.
    """

    title: str
    measurement: str
    key: str
    forms: tuple[str, ...] = ("",)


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


def flood_headline(row: str, target: float, goal: float) -> Headline:
    work = f"small jobs beside a flood of {FLOODS[row].title}, p99"
    return Headline(row, work, "p99_us", "µs", target, goal, relative=False)


# fmt: off
HEADLINES = (
    Headline("single", "one client, one small job at a time, p50", P50, "µs", 0.85, 0.5,
             Baseline("CUDA", "single/cuda", P50, CUDA_FORMS)),
    Headline("pool", "12 processes, one small job in flight each", RATE, "jobs/s", 1.3, 3,
             Baseline("MPS", "pool/mps", RATE, CUDA_FORMS)),
    Headline("deep", "12 processes, 32 in flight each", RATE, "jobs/s", 3, 6,
             Baseline("MPS", "deep/mps", RATE, CUDA_FORMS)),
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
    flood_headline("noisy", 200, 50),
    flood_headline("noisy-shared", 1000, 100),
    flood_headline("noisy-sort", 1000, 100),
    # This target is not 0, since a driver's threads wake on timers of their own.
    Headline("idle", "the idle daemon's CPU time", "cpu_percent", "% of a core", 0.1, None,
             Baseline("bare Vulkan", "idle/lane", "bare_cpu_percent"), relative=False),
    Headline("idle", "the idle daemon's GPU time", "gpu_percent", "%", 0, relative=False),
    Headline("idle", "the daemon's memory for each idle client", "bytes_per_client", "KiB", 256,
             relative=False),
)
# fmt: on


@dataclass
class Reading:
    """A headline's figures in its unit. A missing figure is None."""

    headline: Headline
    transports: dict[str, float | None]
    baseline: float | None
    ratio: float | None
    verdict: str


def read_headline(taken: Measurements, headline: Headline, judged: bool) -> Reading:
    def read(measurement: str, key: str) -> float | None:
        value = taken.get(measurement, key)
        return None if value is None else value / DIVISORS.get(headline.unit, 1)

    source = headline.source or headline.row
    transports = {name: read(f"{source}/{name}", headline.key) for name in TRANSPORTS}
    own = transports[headline.transport]
    baseline = None
    if headline.baseline:
        _, measurement, key, forms = headline.baseline
        figures = [read(measurement + form, key) for form in forms]
        # Without all its forms, a baseline might be slower than it should be.
        if len(found := [figure for figure in figures if figure is not None]) == len(forms):
            baseline = min(found) if headline.at_most else max(found)
    ratio = own / baseline if own is not None and baseline else None
    value = ratio if headline.relative else own
    result = verdict(value, headline.target, judged, headline.at_most)
    failed = taken.error(headline.measurement)
    return Reading(headline, transports, baseline, ratio, FAILED if failed else result)


def read_headlines(taken: Measurements, rows: Collection[str], judged: bool) -> list[Reading]:
    return [read_headline(taken, line, judged) for line in HEADLINES if line.row in rows]
