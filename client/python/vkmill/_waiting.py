"""Waits that Ctrl-C, or the cancelling of a task, can end. No signal ends one of libvkmill's."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from . import _native
from ._errors import for_status

T = TypeVar("T")

_TICK_MS = 50
cancelled: ContextVar[threading.Event | None] = ContextVar("vkmill.cancelled", default=None)


def check_cancelled() -> None:
    event = cancelled.get()
    if event and event.is_set():
        raise for_status("cancelled", "the task was cancelled")


def finish(job: _native.Job) -> None:
    try:
        while not job.wait(_TICK_MS):
            check_cancelled()
    except BaseException:
        # A traceback can keep the job alive for long.
        job.abandon()
        raise


def interruptibly(call: Callable[[], T]) -> T:
    """Leaves the main thread free for signals. An interrupted call goes on, to no effect."""
    if threading.current_thread() is not threading.main_thread():
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    wanted = [True]

    def run() -> None:
        try:
            results.append(call())
        except BaseException as error:
            errors.append(error)
        if not wanted:
            results.clear()

    thread = threading.Thread(target=run, name="vkmill", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        # Python starts no thread once it has begun to exit.
        return call()
    try:
        while thread.is_alive():
            thread.join(_TICK_MS / 1000)
        if errors:
            raise errors.pop()
        return results[0]
    finally:
        wanted.clear()
        results.clear()
