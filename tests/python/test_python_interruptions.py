"""Tests that Ctrl-C, timeouts and cancelling end a call, with no write to its arrays afterwards."""

import asyncio
import contextlib
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vkmill
from daemons import PATIENCE_SECONDS
from observe import eventually, paused
from strategies import shared

pytestmark = pytest.mark.usefixtures("default_daemon")
KEYS = np.random.default_rng(1).integers(0, 1 << 32, 1 << 18, "u4")


@contextlib.contextmanager
def interrupted_when(is_due):
    """Ends the block with the exception of a signal, which comes once is_due() is true."""

    def time_out(*_):
        raise TimeoutError

    def send():
        try:
            eventually(is_due)
        finally:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    earlier, sender = signal.signal(signal.SIGUSR1, time_out), threading.Thread(target=send)
    try:
        with pytest.raises(TimeoutError):
            sender.start()
            yield
            # A fast device can end the call first.
            time.sleep(PATIENCE_SECONDS)
    finally:
        sender.join()
        signal.signal(signal.SIGUSR1, earlier)


def threads_in(call=""):
    """Counts the threads that are in the module `waiting`, on a line that contains `call`."""
    stacks = map(traceback.extract_stack, sys._current_frames().values())
    return sum(
        any(
            at.filename == vkmill._client.waiting.__file__ and call in (at.line or "")
            for at in stack
        )
        for stack in stacks
    )


def has_begun(daemon):
    """Returns a function that is true once the daemon has made another submission."""

    def submissions():
        with vkmill.using(daemon.dir):
            return vkmill.status()["submissions"]

    before = submissions()
    return lambda: submissions() > before


def wait_until_idle():
    """Waits until all that an interrupted call left behind has ended."""
    eventually(lambda: not threads_in())
    assert vkmill.sum([1, 2]) == 3
    eventually(lambda: not vkmill.status()["queued"])


def is_shared(array):
    return vkmill._client.connection._current().shares((vkmill._native.u32, array))


def test_a_job_that_has_begun_ends_before_its_call(default_daemon):
    keys, out = shared(KEYS), shared(KEYS)
    vkmill.sort(keys, out=out)
    with interrupted_when(has_begun(default_daemon)):
        vkmill.sort(keys, out=out)
    out[:] = 7
    wait_until_idle()
    assert (out == 7).all() and is_shared(out)


def test_a_task_that_is_cancelled_again_still_waits_for_its_job(default_daemon):
    out = vkmill.empty(2, int)

    async def main():
        with paused(default_daemon):
            task = asyncio.create_task(vkmill.aio.cumsum([1, 2], out=out))
            await asyncio.to_thread(eventually, lambda: threads_in("job.wait("))
            for _ in range(3):
                assert task.cancel()
                await asyncio.sleep(0.1)
        await asyncio.wait([task])
        out[:] = 7
        assert task.cancelled()

    asyncio.run(main())
    wait_until_idle()
    assert (out == 7).all()


def test_a_job_that_another_thread_was_to_submit_is_not_submitted(default_daemon):
    spread, out = np.ones(1 << 23, "u4")[::2], vkmill.empty(1 << 22, "u4")

    def resume_daemon():
        eventually(lambda: threads_in("job.abandon("))
        default_daemon.process.send_signal(signal.SIGCONT)

    with paused(default_daemon), interrupted_when(lambda: threads_in("token.run(")):
        threading.Thread(target=resume_daemon).start()
        vkmill.cumsum(spread, out=out)
    wait_until_idle()
    assert not out.any() and is_shared(out)


def test_a_frozen_daemon_loses_a_shared_array_that_it_was_to_write(default_daemon):
    counts, out, rest = np.split(shared(np.tile(KEYS, 3)), 3)
    stop = threading.Event()

    def count_without_gil():
        rounds = 0
        while not stop.is_set():
            np.add(counts, 1, out=counts)
            rounds += 1
        return rounds

    with ThreadPoolExecutor(2) as pool, paused(default_daemon), contextlib.ExitStack() as stack:
        stack.callback(stop.set)
        counter = pool.submit(count_without_gil)
        neighbour = pool.submit(vkmill.cumsum, KEYS[:4], out=rest[:4])
        with interrupted_when(lambda: threads_in("job.wait(") == 2):
            vkmill.sort(KEYS[:4], out=out[:4])
        out[:] = 7
    wait_until_idle()
    assert (out == 7).all() and np.array_equal(rest, KEYS)
    assert np.array_equal(counts, KEYS + counter.result())
    assert "out holds no result" in str(neighbour.exception())
    assert vkmill.cumsum(out[:3], out=out[:3]).tolist() == [7, 14, 21]


def test_an_upload_does_not_go_on_once_a_frozen_daemon_wakes(default_daemon):
    ones = np.ones(8 << 20, "u4")
    kept = vkmill.resident(ones)
    with paused(default_daemon), interrupted_when(lambda: threads_in("token.run(")):
        kept[:] = ones * 2
    wait_until_idle()
    assert kept[-1] == 1


def test_a_download_does_not_go_on_once_a_frozen_daemon_wakes(default_daemon, monkeypatch):
    ones, out = np.ones(1 << 22, "u4"), np.zeros(1 << 22, "u4")
    with contextlib.ExitStack() as frozen:
        is_reading = threading.Event()

        def freeze_before_reading(array, bytes_of=vkmill._client.jobs.bytes_of):
            if np.shares_memory(array, out):
                frozen.enter_context(paused(default_daemon))
                is_reading.set()
            return bytes_of(array)

        monkeypatch.setattr(vkmill._client.jobs, "bytes_of", freeze_before_reading)
        with interrupted_when(is_reading.is_set):
            vkmill.cumsum(ones, out=out)
    wait_until_idle()
    assert not out.any()


def test_a_frozen_daemon_holds_up_no_cancelled_task(default_daemon):
    async def main():
        for call in vkmill.aio.resident(KEYS), vkmill.aio.sort(np.tile(KEYS, 5)):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(call, 0.05)

    wait_until_idle()
    with paused(default_daemon):
        asyncio.run(main())
    wait_until_idle()


def test_ctrl_c_ends_any_call(python, default_daemon):
    code = f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x, out, kept = np.ones(1 << 20, int), np.zeros(1 << 20, int), vkmill.resident([1])
        vkmill.cumsum(x[:9])
        calls = [lambda: vkmill.cumsum(x[:9], out=out[:9]), lambda: vkmill.cumsum(x, out=out)]
        calls += [kept.cumsum, kept.numpy, vkmill.status, lambda: vkmill.empty(1)]
        os.kill({default_daemon.process.pid}, signal.SIGSTOP)
        try:
            for call in calls:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                try:
                    call()
                except KeyboardInterrupt:
                    print("interrupted")
        finally:
            os.kill({default_daemon.process.pid}, signal.SIGCONT)
        print(vkmill.cumsum(x[:9])[-1], out.any())
    """
    try:
        assert python(code).stdout == "interrupted\n" * 6 + "9 False\n"
    finally:
        default_daemon.process.send_signal(signal.SIGCONT)


def test_an_interruption_at_any_moment_is_raised_and_leaves_no_thread(python):
    code = """
        import _thread, signal, time

        class Timeout(RuntimeError):
            pass

        def time_out(*_):
            raise Timeout

        signal.signal(signal.SIGALRM, time_out)
        kept = vkmill.resident([1])
        for microseconds in range(1, 1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, (microseconds % 300 + 1) / 1e6)
                kept.numpy()
                for _ in range(5000):
                    time.sleep(0.001)
                print("lost")
            except Timeout:
                pass
        while _thread._count():
            time.sleep(0.01)
        print(kept.sum())
    """
    assert python(code).stdout == "1\n"


def test_ctrl_c_in_a_copy_leaves_nothing_behind(python):
    code = """
        import _thread, gc, os, signal, time
        gc.disable()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x, pieces = np.ones(5 << 20, int), []

        def interrupting(array, bytes_of=vkmill._client.jobs.bytes_of):
            pieces.append(None)
            if len(pieces) == 1:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.2)
            return bytes_of(array)

        kept = vkmill.resident(x)
        before = vkmill.status()["user.buffer_bytes"]
        vkmill._client.jobs.bytes_of = interrupting
        try:
            vkmill.cumsum(x)
        except KeyboardInterrupt:
            print("interrupted")
        while _thread._count():
            time.sleep(0.01)
        kept[0]
        print(vkmill.status()["user.buffer_bytes"] - before)
    """
    assert python(code).stdout == "interrupted\n0\n"


def test_a_task_that_waits_for_a_thread_is_cancelled_at_once():
    async def main():
        loop, done = asyncio.get_running_loop(), threading.Event()
        loop.set_default_executor(ThreadPoolExecutor(1))
        blocker = loop.run_in_executor(None, done.wait, 30)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(vkmill.aio.sum([1]), 0.01)
        done.set()
        assert await blocker

    asyncio.run(main())


def test_tasks_wait_side_by_side_and_can_be_cancelled(default_daemon):
    async def main():
        sums = await asyncio.gather(*(vkmill.aio.sum([i, 1]) for i in range(50)))
        assert sums == list(range(1, 51))
        out = np.zeros(2, int)
        with paused(default_daemon), pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(vkmill.aio.cumsum([1, 2], out=out), 0.1)
        assert await vkmill.aio.compute(vkmill.lazy([1, 2]).sum()) == (3,)
        assert not out.any()
        with pytest.raises(ValueError, match="empty"):
            await vkmill.aio.run(vkmill.min, [])

    asyncio.run(main())
