"""Measures vkmill's side of the service rows, with vkmill-load."""

import argparse
import time
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

from card import Card
from measurements import TEAMS, Measurements
from programs import PATIENCE_SECONDS, Process, finish, private_daemon
from results import Figures

# With --no-clock-hold, NVIDIA's driver lowers the clock after about 4 s of light load.
CLOCK_FALL_SECONDS = 5
# Filling a large array leaves the device idle for seconds, and its clocks need time to rise again.
CLOCK_RISE_SECONDS = 0.75
# New clients' staging areas grow for a moment, and each growth stalls the daemon.
GROWTH_SECONDS = 0.6
# At a new rate the clock takes this long to find its level.
RATE_SECONDS = 1.5
# Any other warm-up, as a share of the timed seconds.
WARM_UP_SHARE = 0.4
# The shares of --seconds for a row without a bar, and for a size of the sweep.
EXTRA_SHARE, SIZE_SHARE = 0.6, 0.1
# Beyond its warm-up and timed seconds, a run on a GPU needs only the time to fill and check arrays.
GPU_PATIENCE_SECONDS = 30

LARGE_ELEMENTS = 1 << 28
CURVE_CLIENTS = 12
RATES = tuple(1000 * k for k in (2, 5, 10, 20, 50, 100, 200, 400, 700, 1000, 1400, 2000, 5000))
SIZES = tuple(4**power for power in range(5, 13))
SWEEPS = [(op, memory) for op in ("scan", "sum", "softmax") for memory in ("ordinary", "shared")]
CROWDS = {"crowd/{}/1": (64, 1), "crowd/{}/32": (64, 32)}
MIX, MIX_SIZES = (12, 32), "1-4096"
NOISY_CLIENTS = 4


def team(clients: int, depth: int) -> list[str]:
    return [f"--clients={clients}", f"--depth={depth}"]


class VkmillRows:
    """One daemon serves the rows, and ends with `stack`."""

    def __init__(
        self,
        options: argparse.Namespace,
        taken: Measurements,
        card: Card,
        directory: Path,
        stack: ExitStack,
    ) -> None:
        self._options, self._taken, self._card, self._directory = options, taken, card, directory
        self._stack = stack
        self._daemon: Process | None = None

    def _load(self, door: str, flags: list[str], share: float, settling: float) -> Figures:
        options = self._options
        if not self._daemon:
            self._daemon = self._stack.enter_context(private_daemon(options, self._directory))
            settling = CLOCK_FALL_SECONDS
        seconds = options.seconds * share
        gpu = self._taken.device.kind != "cpu"
        warm_up = options.warm_up or max(settling if gpu else 0, WARM_UP_SHARE * seconds)
        patience = GPU_PATIENCE_SECONDS if gpu else PATIENCE_SECONDS
        command = [options.bin / "vkmill-load", "--connect", self._directory, "--door", door]
        command += [f"--seconds={seconds:.4f}", f"--warm-up={warm_up:.4f}", "--json", *flags]
        start = time.monotonic()
        figures = finish(command, patience + warm_up + seconds).figures()
        clock = self._card.clock_since(start + warm_up)
        if self._daemon.poll() is not None:
            figures["error"] = f"vkmilld ended with status {self._daemon.returncode}"
        if "error" in figures:
            # Whatever state the daemon is in, the next row does not inherit it.
            self._stack.close()
            self._daemon = None
        return figures | {"warm_up": warm_up, "asked_seconds": seconds} | clock

    def run(self, name: str, *flags: str, share: float = 1, settling: float = 0) -> None:
        """`settling` is the least warm-up on a GPU."""
        row, door = name.split("/")[:2]
        if row in self._options.rows:
            self._taken.take(name, partial(self._load, door, [*flags], share, settling))

    def curve(self, door: str) -> None:
        """One stall of the machine can pass for overload, so it takes two to end the sweep."""
        overloads = 0
        for rate in sorted({max(rate // self._options.shrink, 100) for rate in RATES}):
            name, flags = f"curve/{door}/{rate}", [f"--clients={CURVE_CLIENTS}", f"--rate={rate}"]
            self.run(name, *flags, settling=RATE_SECONDS)
            overloads += not self._taken.kept_up(name)
            if overloads == 2 or self._taken.error(name):
                break

    def sizes(self) -> None:
        largest = max(SIZES[-1] // self._options.shrink, SIZES[0])
        for size, (op, memory) in product((size for size in SIZES if size <= largest), SWEEPS):
            series = f"sizes/lane/{op}-{memory}"
            if not any(map(self._taken.error, self._taken.points(series).values())):
                flags = [f"--op={op}", f"--memory={memory}", f"--size={size}"]
                self.run(f"{series}/{size}", *flags, share=SIZE_SHARE)

    def small_jobs(self, door: str) -> None:
        self.run(f"single/{door}", *team(*TEAMS["single"]), settling=CLOCK_FALL_SECONDS)
        self.run(f"connect/{door}", "--scenario=connect", share=EXTRA_SHARE)
        self.curve(door)
        for row in ("nng", "pool", "deep"):
            self.run(f"{row}/{door}", *team(*TEAMS[row]), settling=GROWTH_SECONDS)
        extras = {name.format(door): team(*crowd) for name, crowd in CROWDS.items()}
        for name, flags in {f"mix/{door}": [*team(*MIX), f"--size={MIX_SIZES}"], **extras}.items():
            self.run(name, *flags, share=EXTRA_SHARE, settling=GROWTH_SECONDS)

    def measure(self) -> None:
        """The clock rises quickly and falls slowly, so the rows go from light loads to heavy."""
        self.small_jobs("nng")
        self.sizes()
        self.small_jobs("lane")
        size = max(LARGE_ELEMENTS // self._options.shrink, 1)
        for op in ("sum", "scan"):
            flags = [f"--op={op}", "--memory=shared", f"--size={size}"]
            self.run(f"{op}/lane", *flags, settling=CLOCK_RISE_SECONDS)
            # The median job's speed leaves out the client's checking between jobs.
            if us := self._taken.get(f"{op}/lane", "p50_us"):
                self._taken.figures[f"{op}/lane"]["input_gb_per_second"] = 4 * size / us / 1e3
        noise = ["--scenario=noisy", f"--noise-size={size}", f"--clients={NOISY_CLIENTS}"]
        for door in ("lane", "nng"):
            self.run(f"noisy/{door}", *noise, settling=CLOCK_RISE_SECONDS)
