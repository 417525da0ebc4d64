"""Measures CUDA's side of the service rows, with cuda_baseline.cu."""

import argparse
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..gpu_monitor import GpuMonitor
from ..processes import (
    CHILD_ERRORS,
    LONG_TIMEOUT_SECONDS,
    TIMEOUT_SECONDS,
    Environment,
    Failure,
    nvcc,
    run_program,
)
from ..runs import Figures, on_gpu
from . import beside
from .measurements import CLOSED_LOOPS, Measurements
from .mps import private_mps

SOURCE = Path(__file__).with_name("cuda_baseline.cu")
ROWS = {"single", "pool", "deep", "connect", "sum", "scan", "beside"}
START_REPEATS = 3
PCIE_REPEATS = 5
# CUDA keeps its clock up, so its jobs are at their steady speed at once.
WARM_UP_SECONDS = 0.1


@dataclass
class CudaSide:
    """Runs the built baseline, `program`, for each row."""

    options: argparse.Namespace
    taken: Measurements
    monitor: GpuMonitor
    program: Path

    def _clock(self, start: float) -> Figures:
        """Returns the clock in a run's second half, since the first goes to making contexts."""
        return {"sm_mhz": self.monitor.clock_since((start + time.monotonic()) / 2)}

    def run_once(self, *arguments: object) -> Figures:
        start = time.monotonic()
        figures = run_program([self.program, *arguments], TIMEOUT_SECONDS).figures()
        return figures | self._clock(start)

    def jobs(self, side: str, rows: list[str], env: Environment = None) -> None:
        """Times rows of equally many processes in one go, since their contexts start slowly."""
        processes, depths = CLOSED_LOOPS[rows[0]][0], [CLOSED_LOOPS[row][1] for row in rows]
        timing = [self.options.warm_up or WARM_UP_SECONDS, self.options.seconds]
        busy_seconds, start = 2 * len(rows) * sum(timing), time.monotonic()
        command = [self.program, "jobs", processes, *timing, *depths]
        outcome = run_program(command, TIMEOUT_SECONDS + busy_seconds, env)
        header, *lines = outcome.objects() or [{}]
        header |= self._clock(start)
        header["wall_seconds"] = time.monotonic() - start
        found = {(line["depth"], line["form"]): line for line in lines}
        for row, depth in zip(rows, depths, strict=True):
            for form in ("copy", "mapped"):
                figures = found.get((depth, form), {"error": outcome.failure or "no figures"})
                wanted = processes if side == "mps" else 0
                if (shared := figures.get("mps_processes", wanted)) != wanted:
                    figures["error"] = f"{shared} of its {processes} processes ran under MPS"
                self.taken.add(f"{row}/{side}-{form}", header | figures)

    def measure(self, scratch: Path, notes: list[str]) -> None:
        rows = self.options.rows
        pooled = [row for row in ("pool", "deep") if row in rows]
        if "connect" in rows:
            self.taken.take("connect/cuda", partial(self.run_once, "start", START_REPEATS))
        if "sum" in rows or "scan" in rows:
            self.taken.take("pcie/cuda", partial(self.run_once, "pcie", PCIE_REPEATS))
        if "single" in rows:
            self.jobs("cuda", ["single"])
        if "beside" in rows:
            with self.taken.failing("beside/cuda"):
                beside.measure(
                    self.options, self.taken, scratch / "run", self.program, WARM_UP_SECONDS
                )
        if pooled:
            self.jobs("cuda", pooled)
            # MPS goes last, so that a server that is slow to leave disturbs nothing.
            try:
                with private_mps(scratch) as env:
                    self.jobs("mps", pooled, env)
            except CHILD_ERRORS as reason:
                notes.append(f"**MPS is missing**: {reason}.")


def find_or_build(options: argparse.Namespace, scratch: Path, run: Figures) -> Path:
    if options.cuda:
        if not options.cuda.is_file():
            raise Failure(f"there is no file {options.cuda}")
        return Path(options.cuda.resolve())
    if not on_gpu(run):
        raise Failure("it does not run on a CPU")
    program = scratch / SOURCE.stem
    run_program(nvcc(SOURCE, program), LONG_TIMEOUT_SECONDS).checked()
    return program


def measure(options: argparse.Namespace, scratch: Path, run: Figures, monitor: GpuMonitor) -> None:
    """Adds CUDA's figures to the run, or a note that says why there are none."""
    taken, notes = Measurements(run["figures"]), run["notes"]
    if ROWS.isdisjoint(options.rows):
        return
    if options.peers not in ("all", "cuda"):
        notes.append("CUDA was not run.")
        return
    try:
        program = find_or_build(options, scratch, run)
        CudaSide(options, taken, monitor, program).measure(scratch, notes)
    except CHILD_ERRORS as reason:
        notes.append(f"**CUDA is missing**: {reason}.")
    ran = [f for name, f in taken.figures.items() if "/cuda" in name and "device" in f]
    if ran:
        notes.append(f"{ran[0]['release']} ran on {ran[0]['device']}.")
        if ran[0]["device"] != run["device"]["device"]:
            notes.append("**That is not the name of vkmill's device.**")
