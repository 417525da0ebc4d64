"""Measures what a CUDA program loses beside the daemon, and what the daemon loses beside it."""

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..daemon import CLOCK_HOLD_SECONDS, daemon_status, polling_count, private_daemon
from ..processes import TIMEOUT_SECONDS, Failure, Process, end, read_line, running
from ..runs import Figures
from .measurements import CUDA_KERNELS, Measurements, beside_name

# Each kind of kernel is timed for this share of --seconds.
SHARE = 0.6
# A client is under way once it has had more jobs than it sends to prepare.
STARTING_JOBS = 16


@dataclass
class Beside:
    """Times the kernels of `cuda`, a running `cuda_baseline work`, beside daemons of its own."""

    options: argparse.Namespace
    taken: Measurements
    directory: Path
    cuda: Process

    def _status(self) -> Figures:
        return daemon_status(self.options, self.directory)

    def _time_kernels(self, kind: str) -> Figures:
        assert self.cuda.stdin
        self.cuda.stdin.write(f"{kind}\n".encode())
        return dict(json.loads(read_line(self.cuda.stdout, "cuda_baseline")))

    def _time_both(self, kind: str, may_poll: bool) -> Figures:
        """Adds the daemon's own rate over about the same time."""
        before, start = self._status(), time.monotonic()
        figures = self._time_kernels(kind)
        after, seconds = self._status(), time.monotonic() - start
        jobs = after["jobs"] - before["jobs"]
        polled = polling_count(after, "jobs") - polling_count(before, "jobs")
        if polled and not may_poll:
            raise Failure("the polling kernel ran, though it was turned off")
        return figures | {
            "daemon_jobs_per_second": jobs / seconds,
            "polled_share": polled / jobs if jobs and "polling" in after else None,
            "fallbacks": polling_count(after, "fallbacks") - polling_count(before, "fallbacks"),
        }

    @contextmanager
    def _small_jobs(self) -> Iterator[None]:
        """Runs a client that sends one small job after another."""
        command = [self.options.bin / "vkmill-load", "--connect", self.directory, "--json"]
        command += ["--warm-up=0", "--seconds=3600"]
        with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as client:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while client.poll() is None and self._status()["jobs"] < STARTING_JOBS:
                if time.monotonic() > deadline:
                    raise Failure("vkmill-load did not start")
                time.sleep(0.05)
            time.sleep(self.options.warm_up or CLOCK_HOLD_SECONDS)
            yield
            end(client)
            # The client reports any wrong result as it ends.
            if complaint := client.communicate()[1].decode(errors="replace").strip():
                raise Failure(complaint)

    def _beside_client(self, state: str, may_poll: bool) -> None:
        with self._small_jobs():
            for kind in CUDA_KERNELS:
                self.taken.take(beside_name(kind, state), partial(self._time_both, kind, may_poll))

    def _beside_no_jobs(self, state: str) -> None:
        for kind in CUDA_KERNELS:
            self.taken.take(beside_name(kind, state), partial(self._time_kernels, kind))

    def _with_polling(self) -> None:
        with private_daemon(self.options, self.directory):
            self._beside_client("busy", may_poll=True)
            # The daemon is idle after its work, so a polling kernel that had stayed would show.
            self._beside_no_jobs("idle")

    def _without_polling(self) -> None:
        with private_daemon(self.options, self.directory, "--tune", "polling=0"):
            self._beside_client("batches", may_poll=False)

    def measure(self) -> None:
        self._beside_no_jobs("alone")
        for state, steps in (("busy", self._with_polling), ("batches", self._without_polling)):
            with self.taken.failing(*(beside_name(kind, state) for kind in CUDA_KERNELS)):
                steps()


def measure(
    options: argparse.Namespace, taken: Measurements, directory: Path, program: Path, warm_up: float
) -> None:
    command = [program, "work", warm_up, SHARE * options.seconds]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cuda:
        read_line(cuda.stdout, "cuda_baseline")
        Beside(options, taken, directory, cuda).measure()
        cuda.communicate(timeout=TIMEOUT_SECONDS)
