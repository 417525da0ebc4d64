"""Starts the benchmark's own daemons, and connects idle clients to them."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .processes import (
    CHILD_ERRORS,
    TIMEOUT_SECONDS,
    Environment,
    Failure,
    Process,
    read_line,
    run_program,
    running,
)
from .runs import Device, Figures

# With --no-clock-hold, NVIDIA's driver lowers the GPU's clock after about 4 s of light load.
CLOCK_FALL_SECONDS = 5
# A new daemon holds the clock up within this time.
CLOCK_HOLD_SECONDS = 1.5
# Filling a large array leaves the GPU idle for seconds, and its clock needs this long to rise.
CLOCK_RISE_SECONDS = 0.75


@contextmanager
def private_daemon(
    options: argparse.Namespace, directory: Path, *flags: str, env: Environment = None
) -> Iterator[Process]:
    """Runs a daemon with its sockets in `directory`. The block starts once the daemon is ready."""
    read_fd, write_fd = os.pipe()
    command = [options.bin / "vkmilld", "--dir", directory, "--ready-fd", write_fd, *flags]
    command += shlex.split(options.daemon_flags)
    with (
        open(read_fd, "rb", buffering=0) as reader,
        open(write_fd, "wb") as writer,
        running(command, pass_fds=[write_fd], env=env) as process,
    ):
        writer.close()
        read_line(reader, "vkmilld")
        yield process
    if process.returncode:
        print(f"compare.py: vkmilld ended with status {process.returncode}", file=sys.stderr)


def daemon_status(options: argparse.Namespace, directory: Path) -> Figures:
    command = [options.bin / "vkmill", "status", "--json", "--connect", directory]
    return dict(json.loads(run_program(command, TIMEOUT_SECONDS).checked().output))


def polling_count(status: Figures, key: str) -> int:
    """Reads one of the polling kernel's counts. It is 0 for a daemon that reports none."""
    return int(status.get("polling", {}).get(key, 0))


class IdleClients:
    """A running vkmill-bench-idle, which holds connections to a daemon open."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self.device = Device(self._line(), self._line(), self._line())

    def _line(self) -> str:
        return read_line(self._process.stdout, "vkmill-bench-idle")

    def add(self, clients: int) -> tuple[int, int]:
        """Connects more clients. Returns the bytes of device memory then in use, and reserved."""
        assert self._process.stdin
        self._process.stdin.write(b"%d\n" % clients)
        return int(self._line()), int(self._line())


@contextmanager
def idle_clients(
    options: argparse.Namespace, directory: Path, transport: str
) -> Iterator[IdleClients]:
    address = directory if transport == "lane" else f"ipc://{directory}/rpc.sock"
    command = [options.bin / "vkmill-bench-idle", address]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield IdleClients(process)
        process.communicate(timeout=10)


def find_device(options: argparse.Namespace, directory: Path) -> Device:
    """Starts a daemon to learn which device it takes."""
    try:
        with private_daemon(options, directory), idle_clients(options, directory, "lane") as idle:
            return idle.device
    except CHILD_ERRORS as error:
        raise Failure(f"no daemon can be measured: {error}") from error
