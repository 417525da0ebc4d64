"""Waits that Ctrl-C, or the cancelling of a task, can end. No signal ends one of libvkmill's."""

from __future__ import annotations

import sys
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


def _together(call: Callable[[], T], count: int) -> T:
    """Runs the call in so many threads. After Ctrl-C they are told to stop, and not waited for."""
    if sys.is_finalizing():
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    stop = cancelled.get() or threading.Event()

    def run() -> None:
        cancelled.set(stop)
        try:
            results.append(call())
        except BaseException as error:
            errors.append(error)
        if stop.is_set():
            results.clear()

    threads = []
    try:
        for _ in range(count):
            thread = threading.Thread(target=run, name="vkmill", daemon=True)
            try:
                thread.start()
            except RuntimeError:
                # There are too many, or Python 3.12 or later has begun to exit.
                results.append(call())
                break
            threads.append(thread)
        for thread in threads:
            while thread.is_alive():
                thread.join(_TICK_MS / 1000)
    except BaseException:
        stop.set()
        results.clear()
        raise
    check_cancelled()
    if errors:
        del errors[1:]
        raise errors.pop()
    return results[0]


def _takes_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


def interruptibly(call: Callable[[], T]) -> T:
    """Leaves the main thread free for signals."""
    return _together(call, 1) if _takes_signals() else call()


def side_by_side(call: Callable[[], None], count: int) -> None:
    if count > 1:
        _together(call, count)
    else:
        interruptibly(call)
