"""The service's bars, and how each is read off the measurements."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from measurements import DOORS, Measurements

RATE, P50, SPEED = "jobs_per_second", "p50_us", "input_gb_per_second"
# What a figure in microseconds or bytes is divided by, to be shown in one of these units.
DIVISORS = {"ms": 1e3, "KiB": 1 << 10, "MiB": 1 << 20}


class Peer(NamedTuple):
    title: str
    measurement: str
    key: str


@dataclass(frozen=True)
class Bar:
    row: str
    work: str
    key: str
    unit: str
    bar: float
    goal: float | None = None
    peer: Peer | None = None
    relative: bool = True  # the bar is on the ratio to the peer, and else on the figure itself
    door: str = "lane"  # the one that is judged
    source: str = ""  # the row whose measurements have the key, if it is another

    @property
    def at_least(self) -> bool:
        return self.key in (RATE, SPEED)


# fmt: off
BARS = (
    Bar("single", "one client, one small job at a time, p50", P50, "µs", 1.4, 1.0,
        Peer("CUDA", "single/cuda-copy", P50)),
    Bar("pool", "12 processes, one small job in flight each", RATE, "jobs/s", 0.7, 1.1,
        Peer("MPS", "pool/mps-copy", RATE)),
    Bar("deep", "12 processes, 32 in flight each", RATE, "jobs/s", 2, 8,
        Peer("MPS", "deep/mps-copy", RATE)),
    Bar("nng", "one connection, 64 in flight (nng is judged)", RATE, "jobs/s", 0.7, 0.95,
        Peer("nng echo", "nng/echo", RATE), door="nng"),
    Bar("connect", "a new process, connect to first result, p50", P50, "ms", 3, 1,
        Peer("CUDA", "connect/cuda", P50), relative=False),
    Bar("connect", "device memory for each process", "device_bytes_per_client", "MiB", 0, None,
        Peer("CUDA", "connect/cuda", "device_bytes"), relative=False, source="idle"),
    Bar("sum", "sum of 1 GiB in a shared buffer", SPEED, "GB/s", 0.85, 0.98,
        Peer("PCIe", "pcie/cuda", "to_device_gb_per_second")),
    Bar("scan", "scan of 1 GiB, shared to shared, each way", SPEED, "GB/s", 0.85, 0.98,
        Peer("PCIe both ways", "pcie/cuda", "each_way_gb_per_second")),
    Bar("noisy", "small jobs beside a flood of resident 1 GiB scans, p99", "p99_us", "ms", 2, 0.2,
        relative=False),
    # Next to none: a driver's threads wake on timers of their own.
    Bar("idle", "the idle daemon's CPU time", "cpu_percent", "% of a core", 0.1, relative=False),
    Bar("idle", "the daemon's memory for each idle client", "bytes_per_client", "KiB", 256,
        relative=False),
)
# fmt: on


@dataclass
class Judged:
    """Figures are in the bar's unit, and None where they are missing."""

    bar: Bar
    doors: dict[str, float | None]
    peer: float | None
    peer_in_place: float | None  # CUDA's second form, which is only shown
    ratio: float | None
    ratio_in_place: float | None
    sm_mhz: str
    verdict: str


def judge_bar(taken: Measurements, bar: Bar, judged: bool) -> Judged:
    def read(measurement: str, key: str) -> float | None:
        value = taken.get(measurement, key)
        return None if value is None else value / DIVISORS.get(bar.unit, 1)

    source = bar.source or bar.row
    doors = {door: read(f"{source}/{door}", bar.key) for door in DOORS}
    own, peer, in_place = doors[bar.door], None, None
    if bar.peer:
        _, measurement, key = bar.peer
        peer = read(measurement, key)
        if measurement.endswith("-copy"):
            in_place = read(measurement.replace("-copy", "-mapped"), key)
    ratios = [own / p if bar.relative and own is not None and p else None for p in (peer, in_place)]

    value = ratios[0] if bar.relative else own
    if taken.error(f"{source}/{bar.door}"):
        verdict = "**FAILED**"
    elif value is None or not judged:
        verdict = "not judged"
    else:
        verdict = (
            "met" if (value >= bar.bar if bar.at_least else value <= bar.bar) else "**MISSED**"
        )
    clock = taken.clock(f"{source}/{bar.door}")
    return Judged(bar, doors, peer, in_place, ratios[0], ratios[1], clock, verdict)


def judge(taken: Measurements, rows: Collection[str], judged: bool) -> list[Judged]:
    return [judge_bar(taken, bar, judged) for bar in BARS if bar.row in rows]
