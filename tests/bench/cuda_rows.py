"""Measures CUDA's side of the service rows, with service_peer.cu."""

import argparse
import time
from functools import partial
from pathlib import Path

from card import Card
from measurements import MISHAPS, TEAMS, Measurements
from mps import private_mps
from peers import nvcc
from programs import PATIENCE_SECONDS, Failure, finish
from results import Figures

ROWS = {"single", "pool", "deep", "connect", "sum", "scan"}
START_REPEATS = 3
PCIE_REPEATS = 5
# CUDA keeps its clock up, so its jobs are at their steady speed at once.
WARM_UP_SECONDS = 0.1


class CudaRows:
    def __init__(self, options: argparse.Namespace, taken: Measurements, card: Card, peer: Path):
        self._options, self._taken, self._card, self._peer = options, taken, card, peer

    def _clock(self, start: float) -> Figures:
        """Of a run's second half, for the first goes to making contexts."""
        return self._card.clock_since((start + time.monotonic()) / 2)

    def whole(self, *arguments: object) -> Figures:
        start = time.monotonic()
        figures = finish([self._peer, *arguments], PATIENCE_SECONDS).figures()
        return figures | self._clock(start)

    def jobs(self, side: str, rows: list[str], env: dict[str, str] | None = None) -> None:
        """Rows with the same processes share a run, for starting their contexts takes seconds."""
        processes, depths = TEAMS[rows[0]][0], [TEAMS[row][1] for row in rows]
        timing = [self._options.warm_up or WARM_UP_SECONDS, self._options.seconds]
        busy_seconds, start = 2 * len(rows) * sum(timing), time.monotonic()
        command = [self._peer, "jobs", processes, *timing, *depths]
        outcome = finish(command, PATIENCE_SECONDS + busy_seconds, env)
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
                self._taken.add(f"{row}/{side}-{form}", header | figures)

    def measure(self, scratch: Path) -> None:
        rows = self._options.rows
        pooled = [row for row in ("pool", "deep") if row in rows]
        if "connect" in rows:
            self._taken.take("connect/cuda", partial(self.whole, "start", START_REPEATS))
        if "sum" in rows or "scan" in rows:
            self._taken.take("pcie/cuda", partial(self.whole, "pcie", PCIE_REPEATS))
        if "single" in rows:
            self.jobs("cuda", ["single"])
        if pooled:
            self.jobs("cuda", pooled)
            # MPS goes last, so that a server that is slow to leave disturbs nothing.
            try:
                with private_mps(scratch) as env:
                    self.jobs("mps", pooled, env)
            except MISHAPS as reason:
                self._taken.notes.append(f"**MPS is missing**: {reason}.")


def find_peer(options: argparse.Namespace, taken: Measurements, scratch: Path) -> Path:
    if options.cuda:
        if not options.cuda.is_file():
            raise Failure(f"there is no file {options.cuda}")
        return Path(options.cuda.resolve())
    if taken.device.kind == "cpu":
        raise Failure("it does not run on a CPU")
    peer = scratch / "service_peer"
    if failure := finish(nvcc("service_peer.cu", peer), 2 * PATIENCE_SECONDS).failure:
        raise Failure(failure)
    return peer


def measure(options: argparse.Namespace, taken: Measurements, card: Card, scratch: Path) -> None:
    if ROWS.isdisjoint(options.rows):
        return
    if options.peers not in ("all", "cuda"):
        taken.notes.append("CUDA was not run.")
        return
    try:
        CudaRows(options, taken, card, find_peer(options, taken, scratch)).measure(scratch)
    except MISHAPS as reason:
        taken.notes.append(f"**CUDA is missing**: {reason}.")
    ran = [f for name, f in taken.figures.items() if "/cuda" in name and "device" in f]
    if ran:
        taken.notes.append(f"{ran[0]['release']} ran on {ran[0]['device']}.")
        if ran[0]["device"] != taken.device.device:
            taken.notes.append("**That is not the name of vkmill's device.**")
