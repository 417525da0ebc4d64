"""Which daemon a worker uses, and what a task does when that one goes away."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
import time
from collections.abc import Callable, Iterable
from typing import IO, Any

from distributed import Worker, WorkerPlugin, get_worker

import vkmill
from vkmill import _native

# Long enough for a service manager to start a daemon again, and for a lost device to come back.
PATIENCE_SECONDS = 30.0
_PAUSE_SECONDS = 0.25


def _take_seat() -> tuple[int, IO[bytes]]:
    """The lowest number that no other worker of this user's on the machine holds."""
    directory = _native.user_directory()
    for seat in itertools.count():
        file = open(os.path.join(directory, f"worker-{seat}.lock"), "ab")  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
        else:
            break
    return seat, file


class Daemons(WorkerPlugin):
    """Spreads each machine's workers evenly over several daemons, one for each of its GPUs.

        client.register_plugin(vkmill.dask.Daemons(devices=[0, 1]))

    `devices` are indices from `vkmill devices`, whose daemons are started if need be. `addresses`
    are of daemons that something else runs. A worker whose daemon fails turns to the next.
    """

    name = "vkmill"

    def __init__(
        self, *, devices: Iterable[int] = (), addresses: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        if isinstance(addresses, str):
            raise TypeError("addresses must be a list, not one string")
        self._choices: list[dict[str, Any]] = [{"device": device} for device in devices]
        self._choices += [{"address": os.fspath(address)} for address in addresses]
        if not self._choices:
            raise ValueError("Daemons needs some devices or addresses")

    def setup(self, worker: Worker) -> None:
        seat, self._seat = _take_seat()
        first = seat % len(self._choices)
        self._choices = self._choices[first:] + self._choices[:first]

    def teardown(self, worker: Worker) -> None:
        self._seat.close()


def _choices() -> list[dict[str, Any]]:
    with contextlib.suppress(ValueError):  # The scheduler has no workers.
        plugin = get_worker().plugins.get(Daemons.name)
        if isinstance(plugin, Daemons):
            return plugin._choices
    return [{}]


def on_daemon(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The body of every task. Those have no effects, so one that loses its daemon runs again."""
    deadline = None
    while True:
        for choice in _choices():
            try:
                with vkmill.using(**choice) if choice else contextlib.nullcontext():
                    return function(*args, **kwargs)
            except (vkmill.NoDaemonError, vkmill.DeviceError) as error:
                if error.status == "device_error":
                    raise
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                if time.monotonic() > deadline:
                    raise
        time.sleep(_PAUSE_SECONDS)
