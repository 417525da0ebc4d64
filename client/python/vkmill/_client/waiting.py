"""Waits that Ctrl-C, or the cancelling of an asyncio task, can end.

No signal ends one of libvkmill's own waits. However a wait here ends, nothing writes to the arrays
of its call afterwards.
"""

from __future__ import annotations

import _thread
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from .. import _native
from .._errors import for_status

T = TypeVar("T")

_TICK_MS = 50
# A thread that runs a call for an asyncio task has an event here, which cancelling the task sets.
cancelled: ContextVar[threading.Event | None] = ContextVar("vkmill.cancelled", default=None)


def check_cancelled() -> None:
    event = cancelled.get()
    if event and event.is_set():
        raise for_status("cancelled", "the task was cancelled")


def submit_and_wait(job: _native.Job, submit: Callable[[], None]) -> None:
    """Calls `submit`, and waits for the job to end. Any exception abandons the job."""
    try:
        submit()
        while not job.wait(_TICK_MS):
            check_cancelled()
    except BaseException:
        job.abandon()
        raise


def wait_for_writes(buffer: _native.Buffer) -> None:
    """Waits for the queued jobs that write the buffer, and raises their failure."""
    latest = buffer.latest_job()
    while not buffer.wait(latest, _TICK_MS):
        check_cancelled()


def _can_be_interrupted() -> bool:
    return threading.get_ident() == threading.main_thread().ident or cancelled.get() is not None


def interruptibly(call: Callable[[], T]) -> T:
    """Runs a blocking call in another thread, and leaves this one free for signals.

    An interruption leaves the other thread behind, but first cancels its token, so that libvkmill
    lets it change no array.
    """
    if not _can_be_interrupted() or sys.is_finalizing():
        return call()
    results: list[T] = []
    errors: list[BaseException] = []
    token = _native.cancel_token()

    def run(running: threading.Lock) -> None:
        try:
            results.append(token.run(call))
        except BaseException as error:
            errors.append(error)
        if token.is_cancelled:
            # Either list could keep a job or a buffer alive, and an error is part of a cycle.
            results.clear()
            errors.clear()
        running.release()

    # threading's Thread and Event are written in Python, where an exception from a signal handler
    # can get lost or leave a lock held. A bare thread and a bare lock are safe from that.
    running = threading.Lock()
    running.acquire()
    try:
        try:
            _thread.start_new_thread(run, (running,))
        except RuntimeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise  # A signal handler raised it.
            # There are too many threads, or Python 3.12 or later has begun to exit.
            return call()
        while not running.acquire(timeout=_TICK_MS / 1000):
            check_cancelled()
        check_cancelled()
        if errors:
            raise errors[0]
        return results[0]
    except BaseException:
        token.cancel()
        raise
    finally:
        results.clear()
        errors.clear()
