"""Finds the daemons that commands have started under a private XDG_RUNTIME_DIR."""

import contextlib
import time
from pathlib import Path


def daemons_in(home: Path) -> list[int]:
    """Returns the live vkmilld processes whose command line names a directory under `home`."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (entry / "cmdline").read_bytes().split(b"\0")
            if words[0].endswith(b"vkmilld") and bytes(home / "vkmill") in words:
                found.append(int(entry.name))
    return found


def wait_until_none_in(home: Path) -> None:
    deadline = time.monotonic() + 60
    while daemons_in(home):
        assert time.monotonic() < deadline
        time.sleep(0.02)
