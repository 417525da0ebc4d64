"""Measures what idle clients cost a daemon: its CPU time and memory, and the device's."""

import argparse
import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..daemon import daemon_status, idle_clients, polling_count, private_daemon
from ..gpu_monitor import GpuMonitor
from ..processes import Failure, read_line, running
from ..runs import Figures
from .threads import activity, children, read_threads

CLIENTS = 200
# After its last job the daemon may still build a specialised pipeline, and trims its heap.
SETTLE_SECONDS = 2
DAEMON, CHILD, BARE = "vkmilld", "vkmilld-clock", "bare Vulkan"


def resident_bytes(pid: int) -> int:
    """Sums the process's pages, shared ones in full, from smaps, which unlike VmRSS is exact."""
    sizes = re.findall(rb"^Rss: +(\d+) kB", Path(f"/proc/{pid}/smaps").read_bytes(), re.MULTILINE)
    return sum(map(int, sizes)) << 10


def cpu_seconds(pid: int) -> float:
    """Reads the CPU time of all the process's threads, including those that have ended."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise Failure("the daemon's CPU time cannot be read")
    return time.clock_gettime(clock.value)


@contextmanager
def bare_vulkan(device: str) -> Iterator[dict[int, str]]:
    """Runs a program that only opens the device. Yields its pid and title, unless it fails."""
    command = [sys.executable, Path(__file__).with_name("bare_vulkan.py"), device]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            read_line(process.stdout, "bare_vulkan.py")
            started = {process.pid: BARE}
        except Failure:
            started = {}
        yield started


def watch(pid: int, others: dict[int, str], seconds: float, monitor: GpuMonitor) -> Figures:
    """Measures the CPU time of the daemon, of its child and of other processes, and the GPU's."""
    processes = {pid: DAEMON} | dict.fromkeys(children(pid), CHILD) | others
    before, start, cpu = read_threads(processes), time.monotonic(), cpu_seconds(pid)
    time.sleep(seconds)
    after, seconds, cpu = read_threads(processes), time.monotonic() - start, cpu_seconds(pid) - cpu
    threads = activity(before, after, seconds)

    def percent(title: str) -> float | None:
        total = sum(thread["cpu_percent"] for thread in threads if thread["process"] == title)
        return total if title in processes.values() else None

    return {
        "seconds": seconds,
        "cpu_percent": 100 * cpu / seconds,
        "loop_cpu_percent": sum(each["cpu_percent"] for each in threads if each["id"] == pid),
        "child_cpu_percent": percent(CHILD),
        "bare_cpu_percent": percent(BARE),
        "threads": threads,
        "gpu_percent": monitor.busiest_since(start),
    }


def gpu_starts(status: Figures) -> int:
    """Counts the times that the daemon has given the device something to do."""
    return int(status["submissions"]) + polling_count(status, "launches")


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
        bare_vulkan(idle.device.device) as bare,
    ):
        # The first client pays for what all of them share.
        used, reserved = idle.add(1)
        time.sleep(SETTLE_SECONDS / options.shrink)
        on_gpu, resident = monitor.used_bytes(), resident_bytes(daemon.pid)
        used_after, reserved_after = idle.add(clients)
        # A client's departure gives the daemon work, so this one leaves before the daemon settles.
        before = daemon_status(options, directory)
        time.sleep(SETTLE_SECONDS / options.shrink)

        figures = watch(daemon.pid, bare, 2 * options.seconds, monitor)
        growth, on_gpu_after = resident_bytes(daemon.pid) - resident, monitor.used_bytes()
        after = daemon_status(options, directory)
        return figures | {
            "clients": clients,
            "submissions": gpu_starts(after) - gpu_starts(before),
            "polling_state": after.get("polling", {}).get("state"),
            "polled_jobs": polling_count(after, "jobs"),
            "bytes_per_client": growth / clients,
            "device_bytes_per_client": (used_after - used) / clients,
            "device_reserved_growth_bytes": reserved_after - reserved,
            "gpu_growth_bytes": on_gpu_after - on_gpu if on_gpu and on_gpu_after else None,
        }
