"""Observes what a daemon holds and does, through its status and /proc."""

import contextlib
import os
import signal
from collections import Counter, namedtuple
from pathlib import Path

from lane import MEMFD_NAME
from wire import eventually

Holdings = namedtuple("Holdings", "clients buffers device_bytes shared_bytes descriptors mappings")


def open_files(pid):
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def holdings(client):
    """Returns what the daemon holds. The driver's own files vary, and so are not counted."""
    status = client.status()
    pid = status["pid"]
    return Holdings(
        status["clients"],
        status["buffers"],
        status["memory"]["used_bytes"] + status["spill_memory"]["used_bytes"],
        status["shared_memory"]["used_bytes"],
        Counter(
            name
            for name in open_files(pid)
            if name.startswith(("socket:", "pipe:")) or MEMFD_NAME in name
        ),
        Path(f"/proc/{pid}/maps").read_text().count(MEMFD_NAME),
    )


def baseline(client):
    """Returns the holdings, once the daemon has closed the memfds that it has mapped."""
    pid = client.status()["pid"]
    eventually(lambda: not any(MEMFD_NAME in name for name in open_files(pid)))
    return holdings(client)


def await_holdings(client, expected):
    """Waits until the daemon holds what is expected, and no other descriptor. An expected one
    may be gone, because the daemon closes an earlier client's socket in the background."""

    def is_settled():
        held = holdings(client)
        return held == expected._replace(descriptors=expected.descriptors & held.descriptors)

    try:
        eventually(is_settled)
    except AssertionError:
        raise AssertionError(f"the daemon holds {holdings(client)}, not {expected}") from None


def process_fields(daemon):
    """Returns the fields of /proc/PID/stat, numbered from 1 as in proc(5)."""
    after_name = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2]
    return dict(enumerate(after_name.split(), 3))


def cpu_ticks(daemon):
    fields = process_fields(daemon)
    return int(fields[14]) + int(fields[15])


def resident_bytes(daemon):
    return int(process_fields(daemon)[24]) * os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def paused(daemon):
    """Suspends the daemon, so that it later finds everything that was sent meanwhile at once."""
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: process_fields(daemon)[3] == "T")
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)
