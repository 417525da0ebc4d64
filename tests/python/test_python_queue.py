"""Tests that calls on resident arrays return once they are queued, and that reading waits."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vkmill
from observe import eventually, paused

pytestmark = pytest.mark.usefixtures("default_daemon")
X = np.arange(1000, dtype="i4")


def test_calls_return_while_the_daemon_is_frozen(default_daemon):
    def work(x):
        y = x + x
        y *= 3
        return vkmill.sort(y, descending=True).cumsum().sum(keepdims=True)

    x = vkmill.resident(X)
    for _ in range(2):
        work(x).wait()
    with ThreadPoolExecutor(1) as pool, paused(default_daemon):
        total = work(x)
        waiting = pool.submit(total.wait)
        time.sleep(0.1)
        assert not waiting.done()
    assert waiting.result() is total
    assert total.numpy() == (6 * X[::-1]).cumsum().sum()


def test_an_ordinary_input_may_change_once_its_call_returns():
    x, other = vkmill.resident(X), np.zeros_like(X)
    for value in range(200):
        other[:] = value
        x = x + other
    assert np.array_equal(x.numpy(), X + sum(range(200)))


def test_a_shared_input_may_change_once_its_call_returns():
    x, other = vkmill.resident(X), vkmill.empty(X.shape, X.dtype)
    for value in range(200):
        other[:] = value
        x = x + other
    assert np.array_equal(x.numpy(), X + sum(range(200)))


def test_a_long_loop_keeps_its_order_and_leaves_nothing_behind():
    x, expected = vkmill.resident(X), X.copy()
    before = vkmill.status()["user.buffer_bytes"]
    for step in range(1500):
        x, expected = x * 3, expected * 3
        x += step
        expected += step
    assert np.array_equal(x.numpy(), expected)
    eventually(lambda: vkmill.status()["user.buffer_bytes"] <= before)


def test_threads_queue_calls_on_one_array():
    x = vkmill.resident(X)

    def work(amount):
        y = x
        for _ in range(300):
            y = y + amount
        return y.numpy()

    with ThreadPoolExecutor(4) as pool:
        for amount, result in enumerate(pool.map(work, range(4))):
            assert np.array_equal(result, X + 300 * amount)


def test_a_read_does_not_wait_for_what_another_thread_queues_later():
    both, stop = vkmill.resident(np.zeros(1 << 16, "i4")), threading.Event()

    def write():
        most = both[:-4]
        for _ in range(100_000):
            most += 1
            if stop.is_set():
                return True
        return False

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        eventually(lambda: both[0] > 100)
        assert both[-4:].wait().tolist() == [0] * 4
        stop.set()
        assert writer.result()


@pytest.mark.parametrize(
    "limit", ["user-queue=2", "user-queue=2048", "user-queue-bytes=32M", "client-queue=2"]
)
def test_a_low_limit_on_the_queue_refuses_no_call(own_daemon, limit):
    with vkmill.using(own_daemon(f"--max-{limit}").dir):
        x = vkmill.resident(np.zeros(1 << 16, "f4"))
        for _ in range(100):
            x += 1
            x = x + 1
        assert x.min() == x.max() == 200


def test_errors_in_the_data_are_raised_at_the_call():
    x = vkmill.resident(X)
    for _ in range(2):
        vkmill.take(x, x)
    with pytest.raises(IndexError):
        vkmill.take(x, x + 1)
    with pytest.raises(vkmill.ArgumentError):
        vkmill.sum(x, segments=vkmill.resident(np.array([0, 5, 2])))


def test_a_lack_of_memory_is_raised_at_the_call(own_daemon):
    with vkmill.using(own_daemon("--max-client-memory", "20M").dir):
        x = vkmill.resident(np.ones(1 << 20, "f4"))
        kept = [x + 1 for _ in range(4)]
        with pytest.raises(vkmill.OutOfMemoryError, match="--max-client-memory") as raised:
            x + 1
        assert "earlier" not in str(raised.value)
        del kept
        assert (x + 1).sum() == 2 << 20


def test_a_later_failure_comes_at_the_next_use_and_names_its_call(own_daemon):
    """Another connection takes the memory that the same call had before."""
    daemon = own_daemon("--max-memory", "32M", "--max-user-memory", "32M")
    with vkmill.using(daemon.dir):
        x = vkmill.resident(np.ones(1 << 21, "f4"))
        for _ in range(2):
            (vkmill.exp(x) * 2).wait()
        eventually(lambda: vkmill.status()["user.buffer_bytes"] == x.nbytes)
    with vkmill.using(daemon.url):
        competitor = vkmill.resident(np.ones(5 << 20, "f4"))
    with paused(daemon):
        failed = vkmill.exp(x)
        follower = failed * 2
    for use in failed.numpy, failed.sum, failed.wait, follower.numpy:
        with pytest.raises(vkmill.OutOfMemoryError, match=r"^an earlier exp failed: "):
            use()
    del competitor
    assert x.sum() == x.size


def test_a_daemon_that_dies_fails_the_pending_results(own_daemon):
    daemon = own_daemon()
    with vkmill.using(daemon.dir):
        x = vkmill.resident(X)
        for _ in range(2):
            (x + x).wait()
        daemon.process.send_signal(signal.SIGSTOP)
        pending = x + x
        daemon.process.kill()
        with pytest.raises(vkmill.NoDaemonError):
            pending.numpy()


def test_a_program_may_fork_and_end_with_calls_queued(python):
    python(
        """
        import os
        large = np.arange(1 << 22)
        assert vkmill.cumsum(large)[-1] == large.sum()
        x = vkmill.resident(large[:1000])
        for _ in range(50):
            x = x + x
        if not os.fork():
            os._exit(int(vkmill.cumsum(large)[-1] != large.sum()))
        assert os.wait()[1] == 0
        for _ in range(50):
            x = x + x
        """
    )
