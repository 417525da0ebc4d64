"""Measures what idle clients cost a daemon: its CPU time, its memory and the device's."""

import argparse
import ctypes
import re
import time
from pathlib import Path

from ..daemon import idle_clients, private_daemon
from ..gpu_monitor import GpuMonitor
from ..processes import Failure
from ..runs import Figures

CLIENTS = 200
# After its last job the daemon may still build a specialised pipeline.
SETTLE_SECONDS = 2


def resident_bytes(pid: int) -> int:
    """Sums the process's pages, shared ones in full, from smaps, which unlike VmRSS is exact."""
    sizes = re.findall(rb"^Rss: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_bytes(), re.MULTILINE)
    return sum(map(int, sizes)) << 10


def cpu_seconds(pid: int) -> float:
    """Reads the CPU time of all the process's threads, which /proc has only to 10 ms."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise Failure("the daemon's CPU time cannot be read")
    return time.clock_gettime(clock.value)


def loop_seconds(pid: int) -> float:
    """Reads the CPU time of the daemon's first thread, which runs the event loop."""
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def measure(
    options: argparse.Namespace, directory: Path, transport: str, monitor: GpuMonitor
) -> Figures:
    """Measures a new daemon, since memory that an earlier row had freed would hide the growth."""
    clients = max(CLIENTS // options.shrink, 4)
    # A daemon is not idle until it has built its pipelines, which a quick run does not wait for.
    flags = ["--warm-up"] if options.shrink == 1 else []
    with (
        private_daemon(options, directory, *flags) as daemon,
        idle_clients(options, directory, transport) as idle,
    ):
        # The first client pays for what all of them share.
        used, reserved = idle.add(1)
        time.sleep(SETTLE_SECONDS / options.shrink)
        on_gpu, resident = monitor.used_bytes(), resident_bytes(daemon.pid)
        used_after, reserved_after = idle.add(clients)
        time.sleep(SETTLE_SECONDS / options.shrink)

        start, cpu, loop = time.monotonic(), cpu_seconds(daemon.pid), loop_seconds(daemon.pid)
        on_gpu_after = monitor.used_bytes()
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
            "gpu_growth_bytes": on_gpu_after - on_gpu if on_gpu and on_gpu_after else None,
        }
