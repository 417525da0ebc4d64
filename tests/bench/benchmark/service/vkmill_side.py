"""Measures vkmill's side of the service rows, with vkmill-load."""

import argparse
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from ..daemon import CLOCK_HOLD_SECONDS, CLOCK_RISE_SECONDS, private_daemon
from ..gpu_monitor import GpuMonitor
from ..processes import TIMEOUT_SECONDS, Process, run_program
from ..runs import Figures
from .measurements import (
    CLOSED_LOOPS,
    CROWDS,
    CURVE_CLIENTS,
    FLOODS,
    MIX,
    MIX_SIZES,
    NOISY_CLIENTS,
    SWEEPS,
    UNPOLLED_KEYS,
    UNPOLLED_RATE,
    Measurements,
)

# New clients' staging areas grow for this long, and each growth stalls the daemon.
GROWTH_SECONDS = 0.6
# At a new rate the GPU's clock takes this long to settle.
RATE_SECONDS = 1.5
# Any other warm-up takes this share of the timed seconds.
WARM_UP_SHARE = 0.4
# A secondary row, and each size of a sweep, is timed for these shares of --seconds.
EXTRA_SHARE, SIZE_SHARE = 0.6, 0.1
# Beyond its warm-up and timed seconds, a run on a GPU needs only the time to fill and check arrays.
GPU_TIMEOUT_SECONDS = 30

LARGE_ELEMENTS = 1 << 28
RATES = tuple(1000 * k for k in (2, 5, 10, 20, 50, 100, 200, 400, 700, 1000, 1400, 2000, 5000))
SIZES = tuple(4**power for power in range(5, 13))


def loop_flags(clients: int, depth: int) -> list[str]:
    return [f"--clients={clients}", f"--depth={depth}"]


@dataclass
class VkmillSide:
    """Runs vkmill-load for each row. One daemon serves all the rows, and ends with `stack`."""

    options: argparse.Namespace
    taken: Measurements
    monitor: GpuMonitor
    directory: Path
    gpu: bool
    stack: ExitStack
    _daemon: Process | None = None

    def _load(self, transport: str, flags: list[str], share: float, settling: float) -> Figures:
        options = self.options
        if not self._daemon:
            self._daemon = self.stack.enter_context(private_daemon(options, self.directory))
            settling = max(settling, CLOCK_HOLD_SECONDS)
        seconds = options.seconds * share
        warm_up = options.warm_up or max(settling if self.gpu else 0, WARM_UP_SHARE * seconds)
        timeout = GPU_TIMEOUT_SECONDS if self.gpu else TIMEOUT_SECONDS
        command = [options.bin / "vkmill-load", "--connect", self.directory, "--door", transport]
        command += [f"--seconds={seconds:.4f}", f"--warm-up={warm_up:.4f}", "--json", *flags]
        start = time.monotonic()
        figures = run_program(command, timeout + warm_up + seconds).figures()
        figures["sm_mhz"] = self.monitor.clock_since(start + warm_up)
        if self._daemon.poll() is not None:
            figures["error"] = f"vkmilld ended with status {self._daemon.returncode}"
        if "error" in figures:
            # Whatever state the daemon is in, the next row does not inherit it.
            self.stack.close()
            self._daemon = None
        return figures | {"warm_up": warm_up, "asked_seconds": seconds}

    def run(self, name: str, *flags: str, share: float = 1, settling: float = 0) -> None:
        """Takes a measurement if it was asked for. On a GPU it warms up for `settling`."""
        row, transport = name.split("/")[:2]
        if row in self.options.rows and transport in self.options.transports:
            self.taken.take(name, partial(self._load, transport, [*flags], share, settling))

    def curve(self, transport: str) -> None:
        """Raises the rate until two overloads, since one may be a stall of the machine."""
        overloads = 0
        for rate in sorted({max(rate // self.options.shrink, 100) for rate in RATES}):
            name, flags = (
                f"curve/{transport}/{rate}",
                [f"--clients={CURVE_CLIENTS}", f"--rate={rate}"],
            )
            self.run(name, *flags, settling=RATE_SECONDS)
            overloads += not self.taken.kept_up(name)
            if overloads == 2 or self.taken.error(name):
                break

    def sizes(self) -> None:
        largest = max(SIZES[-1] // self.options.shrink, SIZES[0])
        for size, (op, memory) in product((size for size in SIZES if size <= largest), SWEEPS):
            series = f"sizes/lane/{op}-{memory}"
            if not any(map(self.taken.error, self.taken.points(series).values())):
                flags = [f"--op={op}", f"--memory={memory}", f"--size={size}"]
                self.run(f"{series}/{size}", *flags, share=SIZE_SHARE)

    def small_jobs(self, transport: str) -> None:
        self.run(f"single/{transport}", *loop_flags(*CLOSED_LOOPS["single"]))
        self.run(f"connect/{transport}", "--scenario=connect", share=EXTRA_SHARE)
        self.curve(transport)
        for row in ("nng", "pool", "deep"):
            self.run(f"{row}/{transport}", *loop_flags(*CLOSED_LOOPS[row]), settling=GROWTH_SECONDS)
        extras = {name.format(transport): loop_flags(*crowd) for name, crowd in CROWDS.items()}
        for name, flags in {
            f"mix/{transport}": [*loop_flags(*MIX), f"--size={MIX_SIZES}"],
            **extras,
        }.items():
            self.run(name, *flags, share=EXTRA_SHARE, settling=GROWTH_SECONDS)

    def floods(self, size: int) -> None:
        sorts = ["--op=sort", f"--size={UNPOLLED_KEYS}"]
        sorts.append(f"--rate={max(UNPOLLED_RATE // self.options.shrink, 100)}")
        for row, flood in FLOODS.items():
            noise = ["--scenario=noisy", f"--noise-op={flood.op}", f"--noise-size={size}"]
            noise += [f"--noise-memory={flood.memory}", f"--clients={NOISY_CLIENTS}"]
            self.run(f"{row}/lane", *noise, settling=CLOCK_RISE_SECONDS)
            if row == "noisy":
                self.run(f"{row}/nng", *noise, settling=CLOCK_RISE_SECONDS)
            self.run(f"unpolled/lane/{row}", *noise, *sorts, settling=CLOCK_RISE_SECONDS)

    def measure(self) -> None:
        """Goes from light loads to heavy, since the GPU's clock rises quickly and falls slowly."""
        self.small_jobs("nng")
        self.sizes()
        self.small_jobs("lane")
        size = max(LARGE_ELEMENTS // self.options.shrink, 1)
        for op in ("sum", "scan"):
            flags = [f"--op={op}", "--memory=shared", f"--size={size}"]
            self.run(f"{op}/lane", *flags, settling=CLOCK_RISE_SECONDS)
            # The median job's speed leaves out the client's checking between jobs.
            if us := self.taken.get(f"{op}/lane", "p50_us"):
                self.taken.figures[f"{op}/lane"]["input_gb_per_second"] = 4 * size / us / 1e3
        self.floods(size)
