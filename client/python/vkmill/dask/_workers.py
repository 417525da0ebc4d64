"""Chooses the daemon that a worker uses, and retries a task when that daemon goes away."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import logging
import operator
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, Any

from distributed import Worker, WorkerPlugin, get_worker

import vkmill

from .. import _native
from .._client.connection import has_address

# A task retries for this long, in which a service manager can restart a daemon or a lost device can
# come back. If vkmill itself fails to start a daemon, the task retries only _STARTS times.
PATIENCE_SECONDS = 30.0
_PAUSE_SECONDS = 0.25
_STARTS = 2

_log = logging.getLogger("vkmill.dask")


def _take_slot() -> tuple[int, IO[bytes]]:
    """Locks and returns the lowest number that none of the user's workers on the machine holds."""
    directory = _native.user_directory()
    for slot in itertools.count():
        file = open(os.path.join(directory, f"worker-{slot}.lock"), "ab")  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
        else:
            break
    return slot, file


@dataclass
class _Choice:
    using: dict[str, Any]
    avoid_until: float = 0.0


# Each worker's lock and daemons are kept by its ID, since workers may share a process and a plugin.
_workers: dict[str, tuple[IO[bytes], list[_Choice]]] = {}


class Daemons(WorkerPlugin):
    """Spreads each machine's workers evenly over several daemons, one for each of its GPUs.

        client.register_plugin(vkmill.dask.Daemons(devices=[0, 1]))

    `devices` are indices from `vkmill devices`, whose daemons are started if need be. `addresses`
    name daemons that something else runs. A worker whose daemon fails turns to the next.
    """

    name = "vkmill"

    def __init__(
        self, *, devices: Iterable[int] = (), addresses: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        if isinstance(addresses, str):
            raise TypeError("addresses must be a list, not one string")
        self._daemons: list[dict[str, Any]] = [{"device": operator.index(each)} for each in devices]
        self._daemons += [{"address": os.fspath(each)} for each in addresses]
        if not self._daemons:
            raise ValueError("Daemons needs some devices or addresses")
        for daemon in self._daemons:
            with vkmill.using(**daemon):
                pass  # using() has checked the arguments.

    def setup(self, worker: Worker) -> None:
        slot, file = _take_slot()
        first = slot % len(self._daemons)
        order = self._daemons[first:] + self._daemons[:first]
        _workers[worker.id] = file, [_Choice(daemon) for daemon in order]

    def teardown(self, worker: Worker) -> None:
        if worker.id in _workers:
            _workers.pop(worker.id)[0].close()


def _choices() -> list[_Choice]:
    """Returns this worker's daemons, in the order in which to try them."""
    try:
        _, choices = _workers[get_worker().id]
    except (ValueError, KeyError):  # The scheduler has no workers, or they have no plugin.
        return [_Choice({})]
    return sorted(choices, key=lambda choice: choice.avoid_until > time.monotonic())


def on_daemon(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Runs the body of a task. Tasks have no side effects, so one that loses its daemon reruns."""
    deadline, may_return = None, False
    for turn in itertools.count(1):
        for choice in _choices():
            with vkmill.using(**choice.using) if choice.using else contextlib.nullcontext():
                try:
                    return function(*args, **kwargs)
                except (vkmill.NoDaemonError, vkmill.DeviceError) as error:
                    if error.status == "device_error":
                        raise
                    # Waiting does nothing for a daemon that vkmill itself could not start.
                    may_return |= has_address() or isinstance(error, vkmill.DeviceError)
                    now = time.monotonic()
                    deadline = deadline or now + PATIENCE_SECONDS
                    if now > deadline or (turn > _STARTS and not may_return):
                        raise
                    if turn == 1:
                        _log.warning("vkmill will run a task again: %s", error)
                    choice.avoid_until = now + PATIENCE_SECONDS
        time.sleep(_PAUSE_SECONDS)
