"""Reads from /proc how much each thread of some processes has run."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..runs import Figures


class Thread(NamedTuple):
    """A thread's totals. It wakes once for each time that it is given a core."""

    process: str
    name: str
    cpu_ns: int
    wakes: int


def children(pid: int) -> Iterator[int]:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                yield int(stat.parent.name)


def read_threads(processes: dict[int, str]) -> dict[int, Thread]:
    """Maps each thread's id to its totals. `processes` maps each pid to a title."""
    threads = {}
    for pid, title in processes.items():
        for task in Path(f"/proc/{pid}/task").glob("*"):
            with suppress(OSError):
                cpu_ns, _, wakes = map(int, (task / "schedstat").read_text().split())
                name = "main" if int(task.name) == pid else (task / "comm").read_text().strip()
                threads[int(task.name)] = Thread(title, name, cpu_ns, wakes)
    return threads


def activity(before: dict[int, Thread], after: dict[int, Thread], seconds: float) -> list[Figures]:
    """Lists the threads that ran between two readings."""
    found = []
    for tid, thread in sorted(after.items()):
        earlier = before.get(tid, thread._replace(cpu_ns=0, wakes=0))
        if thread.cpu_ns > earlier.cpu_ns:
            found.append(
                {
                    **{"process": thread.process, "thread": thread.name, "id": tid},
                    "cpu_percent": (thread.cpu_ns - earlier.cpu_ns) / seconds / 1e7,
                    "wakes_per_second": (thread.wakes - earlier.wakes) / seconds,
                }
            )
    return found
