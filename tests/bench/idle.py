"""What idle clients cost a daemon: its CPU time, its memory and the device's."""

import argparse
import ctypes
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from card import Card
from programs import Failure, Process, private_daemon, read_line, running
from results import Device, Figures

CLIENTS = 200
# After its last job the daemon may still build a specialised pipeline.
SETTLE_SECONDS = 2


class Holder:
    """A running vkmill-bench-idle."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self.device = Device(self._line(), self._line(), self._line())

    def _line(self) -> str:
        return read_line(self._process.stdout, "vkmill-bench-idle")

    def add(self, clients: int) -> tuple[int, int]:
        """Gives the device memory that the daemon then uses, and that it has reserved."""
        assert self._process.stdin
        self._process.stdin.write(b"%d\n" % clients)
        return int(self._line()), int(self._line())


@contextmanager
def holding(options: argparse.Namespace, directory: Path, door: str) -> Iterator[Holder]:
    address = directory if door == "lane" else f"ipc://{directory}/rpc.sock"
    command = [options.bin / "vkmill-bench-idle", address]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Holder(process)
        process.communicate(timeout=10)


def resident_bytes(pid: int) -> int:
    """Pages shared with clients count in full. Unlike VmRSS, smaps is exact."""
    sizes = re.findall(rb"^Rss: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_bytes(), re.MULTILINE)
    return sum(map(int, sizes)) << 10


def cpu_seconds(pid: int) -> float:
    """Of all its threads. /proc has this only in ticks of 10 ms."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise Failure("the daemon's CPU time cannot be read")
    return time.clock_gettime(clock.value)


def loop_seconds(pid: int) -> float:
    """Of its first thread, which runs the event loop and does the work of every job."""
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def measure(options: argparse.Namespace, directory: Path, door: str, card: Card) -> Figures:
    """The daemon is new, for memory that an earlier row had freed would hide the growth."""
    clients = max(CLIENTS // options.shrink, 4)
    # A daemon is not idle until it has built its pipelines, which a quick run does not wait for.
    flags = ["--warm-up"] if options.shrink == 1 else []
    with (
        private_daemon(options, directory, *flags) as daemon,
        holding(options, directory, door) as holder,
    ):
        # The first client pays for what all of them share.
        used, reserved = holder.add(1)
        time.sleep(SETTLE_SECONDS / options.shrink)
        on_card, resident = card.used_bytes(), resident_bytes(daemon.pid)
        used_after, reserved_after = holder.add(clients)
        time.sleep(SETTLE_SECONDS / options.shrink)

        start, cpu, loop = time.monotonic(), cpu_seconds(daemon.pid), loop_seconds(daemon.pid)
        on_card_after = card.used_bytes()
        time.sleep(max(start + 2 * options.seconds - time.monotonic(), 0))
        cpu, seconds = cpu_seconds(daemon.pid) - cpu, time.monotonic() - start
        return {
            "clients": clients,
            "seconds": seconds,
            "cpu_percent": 100 * cpu / seconds,
            "loop_cpu_percent": 100 * (loop_seconds(daemon.pid) - loop) / seconds,
            "bytes_per_client": (resident_bytes(daemon.pid) - resident) / clients,
            "device_bytes_per_client": (used_after - used) / clients,
            "device_reserved_growth_bytes": reserved_after - reserved,
            "card_growth_bytes": on_card_after - on_card if on_card and on_card_after else None,
        }
