"""Waits that Ctrl-C, or the cancelling of a task, can end. No signal ends one of libvkmill's.

However a wait ends, nothing writes to the arrays of its call afterwards.
"""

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
# This is set in a thread that runs a call for an asyncio task.
cancelled: ContextVar[threading.Event | None] = ContextVar("vkmill.cancelled", default=None)
# This is set in a thread that `interruptibly` has started.
_permit: ContextVar[_native.Permit | None] = ContextVar("vkmill.permit", default=None)


def check_cancelled() -> None:
    event, permit = cancelled.get(), _permit.get()
    if (event and event.is_set()) or (permit and permit.is_revoked):
        raise for_status("cancelled", "the task was cancelled")


def finish(job: _native.Job, submit: Callable[[], None]) -> None:
    """Submits the job by that function, and waits for its end."""
    try:
        submit()
        while not job.wait(_TICK_MS):
            check_cancelled()
    except BaseException:
        job.abandon()
        raise


def _can_be_interrupted() -> bool:
    return threading.current_thread() is threading.main_thread() or cancelled.get() is not None


def interruptibly(call: Callable[[], T], count: int = 1) -> T:
    """Runs a blocking call in `count` threads at once, and leaves this one free for signals.

    An interruption leaves those threads behind. It revokes their permit first, so that libvkmill
    lets them change no array.
    """
    if (count == 1 and not _can_be_interrupted()) or sys.is_finalizing():
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    inherited = _permit.get()
    permit = inherited or _native.permit()

    def run(done: threading.Event) -> None:
        cancelled.set(None)
        _permit.set(permit)
        try:
            results.append(permit.run(call))
        except BaseException as error:
            errors.append(error)
        if permit.is_revoked:
            # Either could keep a job or a buffer, and an error is part of a cycle.
            results.clear()
            errors.clear()
        done.set()

    # In some Pythons, a thread whose join() was interrupted counts as ended.
    started: list[tuple[threading.Thread, threading.Event]] = []
    try:
        for _ in range(count):
            done = threading.Event()
            thread = threading.Thread(target=run, args=[done], name="vkmill", daemon=True)
            try:
                thread.start()
            except RuntimeError:
                # There are too many, or Python 3.12 or later has begun to exit.
                results.append(call())
                break
            started.append((thread, done))
        for thread, done in started:
            while not done.wait(_TICK_MS / 1000):
                if not inherited:
                    check_cancelled()
            thread.join()
        check_cancelled()
        if errors:
            raise errors[0]
        return results[0]
    except BaseException:
        if not inherited:
            permit.revoke()
        raise
    finally:
        results.clear()
        errors.clear()
