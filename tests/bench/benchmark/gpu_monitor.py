"""Watches an NVIDIA GPU's clock, memory and load through nvidia-smi, which only reads them."""

import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

from .processes import Failure, running

# Each query takes a lock of the driver's, so queries are kept rare.
PERIOD_SECONDS = 0.25


@dataclass
class Sample:
    time: float
    mhz: int
    used_bytes: int
    busy_percent: int | None  # The share of a recent period in which any kernel ran.


class GpuMonitor:
    """Samples the first GPU until `stack` closes. Without nvidia-smi there are no samples."""

    def __init__(self, stack: ExitStack) -> None:
        self._samples: list[Sample] = []
        command = ["nvidia-smi", "--id=0", "--query-gpu=clocks.sm,memory.used,utilization.gpu"]
        command += ["--format=csv,noheader,nounits", f"--loop-ms={PERIOD_SECONDS * 1000:.0f}"]
        with suppress(Failure):
            process = stack.enter_context(running(command, stdout=subprocess.PIPE))
            threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def _read(self, pipe: IO[bytes]) -> None:
        # The main thread closes the pipe at the end, while this thread still reads it.
        with suppress(ValueError, OSError):
            for line in pipe:
                mhz, mib, busy, *_ = (word.strip() for word in (line + b",,").split(b","))
                if mhz.isdigit() and mib.isdigit():
                    percent = int(busy) if busy.isdigit() else None
                    sample = Sample(time.monotonic(), int(mhz), int(mib) << 20, percent)
                    self._samples.append(sample)

    def clock_since(self, start: float) -> list[int]:
        """Returns the SM clock's samples in MHz since `start`, or else the last one before it."""
        inside = [sample for sample in self._samples if sample.time >= start]
        return [sample.mhz for sample in inside or self._samples[-1:]]

    def busiest_since(self, start: float) -> int | None:
        """Returns the GPU's highest utilisation since `start`, in percent."""
        percents = [sample.busy_percent for sample in self._samples if sample.time >= start]
        return max((percent for percent in percents if percent is not None), default=None)

    def used_bytes(self) -> int | None:
        """Waits for a fresh sample, and returns the GPU's memory that is in use."""
        if not self._samples:
            return None
        time.sleep(1.2 * PERIOD_SECONDS)
        return self._samples[-1].used_bytes
