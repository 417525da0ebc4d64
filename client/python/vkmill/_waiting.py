"""Waits that Ctrl-C, or the cancelling of a task, can end. No signal ends one of libvkmill's."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from . import _native
from ._errors import for_status

T = TypeVar("T")

_TICK_MS = 50
# A piece of a copy takes this long only if the daemon is stuck, or busy with a very long job.
_COPY_GRACE_SECONDS = 1.0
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


def _together(call: Callable[[], T], count: int, grace: float = 0.0) -> T:
    """Runs the call in so many threads. After Ctrl-C they have `grace` seconds to stop."""
    if sys.is_finalizing():
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    stop = cancelled.get() or threading.Event()

    def run(done: threading.Event) -> None:
        cancelled.set(stop)
        try:
            results.append(call())
        except BaseException as error:
            errors.append(error)
        if stop.is_set():
            # Either could keep a job or a buffer, and an error is part of a cycle.
            results.clear()
            errors.clear()
        done.set()

    # In some Pythons, a thread whose join() was interrupted counts as ended.
    ends: list[threading.Event] = []
    threads = []
    try:
        for _ in range(count):
            ends.append(threading.Event())
            thread = threading.Thread(target=run, args=ends[-1:], name="vkmill", daemon=True)
            try:
                thread.start()
            except RuntimeError:
                # There are too many, or Python 3.12 or later has begun to exit.
                ends.pop()
                results.append(call())
                break
            threads.append(thread)
        for thread, done in zip(threads, ends, strict=True):
            while not done.wait(_TICK_MS / 1000):
                pass
            thread.join()
        check_cancelled()
        if errors:
            raise errors[0]
        return results[0]
    except BaseException:
        if _takes_signals():
            stop.set()
        deadline = time.monotonic() + grace
        for done in ends:
            done.wait(max(deadline - time.monotonic(), 0))
        raise
    finally:
        results.clear()
        errors.clear()


def _takes_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


def interruptibly(call: Callable[[], T]) -> T:
    """Leaves the main thread free for signals."""
    return _together(call, 1) if _takes_signals() else call()


def side_by_side(call: Callable[[], None], count: int) -> None:
    """For a copy, which must not outlast Ctrl-C: it would undo what the user writes next."""
    if count > 1 or _takes_signals():
        _together(call, count, _COPY_GRACE_SECONDS)
    else:
        call()
