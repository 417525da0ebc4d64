"""Tests that calls which each fit in device memory succeed there together, and survive a stop."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import vkmill
from daemons import PLAIN_BUILD, Daemon

MIB = 1 << 20


@pytest.fixture(scope="module")
def small_daemon():
    running = Daemon("--max-memory", "32M", program=PLAIN_BUILD / "bin/vkmilld", validate=False)
    yield running
    with vkmill.using(running.dir):
        assert vkmill.status()["spill_memory.spilled_bytes"] == 0
    running.finish()


def work(address, kind):
    """Runs one of four calls, which each take from 6 to 24 MiB in arrays, scratch or both."""
    x = np.random.default_rng(kind).integers(0, 100, 3 * MIB // 2, np.uint32)
    with vkmill.using(address):
        if kind % 4 == 0:
            return np.array_equal(vkmill.cumsum(x, dtype=x.dtype), np.cumsum(x, dtype=x.dtype))
        if kind % 4 == 1:
            return np.array_equal(vkmill.sort(x, bits=(0, 8)), np.sort(x))
        if kind % 4 == 2:
            return np.array_equal(vkmill.add(x[::2], x[: len(x) // 2]), x[::2] + x[: len(x) // 2])
        return vkmill.sum(np.broadcast_to(x[:1024], (5120, 1024))) == x[:1024].sum() * 5120


@pytest.mark.parametrize("address_kind", ["dir", "url"])
def test_threads_wait_for_each_other(small_daemon, address_kind):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, [getattr(small_daemon, address_kind)] * 8, range(8)))


def test_processes_wait_for_each_other(small_daemon):
    with ProcessPoolExecutor(6, multiprocessing.get_context("fork")) as pool:
        assert all(pool.map(work, [small_daemon.dir] * 8, range(8)))


def test_a_job_with_many_smaller_arrays_beside_a_large_one_waits_too(small_daemon):
    """Through nng, the third of the smaller arrays does not fit in the request."""
    arrays = [np.full(length, 2, np.uint64) for length in [MIB // 2] * 3 + [MIB // 2 + 1]]

    def call(i):
        if i % 2:
            return work(small_daemon.url, 0)
        with vkmill.using(small_daemon.url):
            sums = vkmill.compute(*(vkmill.lazy(x).sum() for x in arrays))
        return list(sums) == [x.sum() for x in arrays]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(call, range(12)))


def test_a_small_call_waits_for_scratch_memory(small_daemon):
    def call(i):
        with vkmill.using(small_daemon.dir):
            if i % 2:
                return work(small_daemon.dir, 0)
            return wide.sum() == 6 * MIB

    with vkmill.using(small_daemon.dir):
        wide = np.broadcast_to(vkmill.resident(np.ones(1, np.uint32)), (6 * MIB,))
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(call, range(8)))


def test_a_chain_needs_no_more_memory_than_its_calls(small_daemon):
    x = np.random.default_rng(1).integers(0, 100, (2, 5 * MIB // 2), np.uint32)
    spread = np.repeat(x, 2, axis=1)[:, ::2]
    with vkmill.using(small_daemon.dir):
        shared = vkmill.empty((2, 5 * MIB), np.uint32)
        shared[:] = 1
        for each in x, spread, shared:
            assert vkmill.lazy(each).sum().compute() == vkmill.sum(each) == each.sum()
        lazy = vkmill.lazy(x)
        found = vkmill.compute(lazy[1].sum(), lazy.max(), lazy[0, 5:9].cumsum())
        assert [each.tolist() for each in found] == [x[1].sum(), 99, x[0, 5:9].cumsum().tolist()]


@pytest.mark.parametrize("delay", [0.0, 0.3, 0.7, 0.9])
def test_a_stop_leaves_an_array_whole(own_daemon, delay):
    """The daemon is stopped once the call has run for `delay` of its usual time."""
    daemon, x = own_daemon(), np.ones(3 * MIB, np.uint64)

    def scan():
        with vkmill.using(daemon.dir):
            vkmill.cumsum(x, out=x)

    for _ in range(2):
        started = time.monotonic()
        scan()
    seconds = time.monotonic() - started
    x[:] = 1
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(scan)
        time.sleep(delay * seconds)
        daemon.process.terminate()
        error = call.exception()
    assert error is None or isinstance(error, vkmill.NoDaemonError)
    assert np.array_equal(x, np.ones_like(x) if error else np.arange(1, len(x) + 1, dtype=x.dtype))
    assert daemon.process.wait(8) == 0


def test_a_stop_lets_a_download_finish(own_daemon):
    daemon, x = own_daemon(), np.arange(32 * MIB)
    with vkmill.using(daemon.dir), ThreadPoolExecutor(1) as pool:
        resident = vkmill.resident(x)
        jobs = vkmill.status()["jobs"]
        download = pool.submit(resident.numpy)
        while vkmill.status()["jobs"] < jobs + 8:
            pass
        daemon.process.terminate()
        assert np.array_equal(download.result(), x)
    assert daemon.process.wait(8) == 0
