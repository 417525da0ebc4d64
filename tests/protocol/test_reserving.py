"""Tests `reserve`, which claims all of one job's memory at once while other requests wait."""

import contextlib
import time

import pytest
from daemons import Daemon
from lane import Lane
from observe import await_holdings, baseline
from wire import (
    MIB,
    assert_refused,
    count_copies,
    eventually,
    receive,
    resident,
    step,
    tensor,
    values_of,
)


@pytest.fixture(scope="module", params=["--max-memory", "--max-user-memory"])
def small_daemon(request):
    """A daemon with 64 MiB, by the limit of its pool or by a quota. Requests that fit in turn
    must wait for each other, and not spill."""
    running = Daemon(request.param, "64M", "--max-spill", "48M")
    yield running
    with Lane(running.dir) as client:
        assert client.status()["spill_memory"]["spilled_bytes"] == 0
    running.finish()


@pytest.fixture
def clients(small_daemon):
    """Two connections, which must leave nothing behind."""
    with Lane(small_daemon.dir) as watcher:
        before = baseline(watcher)
        with Lane(small_daemon.dir) as first, Lane(small_daemon.dir) as second:
            yield first, second
        await_holdings(watcher, before)


def reserve(client, *sizes, **keys):
    return client.call("reserve", sizes=sizes, **keys)["buffers"]


def step_with_scratch(buffer):
    """A step that takes 40 MiB of scratch."""
    return count_copies(resident(buffer, 1), 10 * MIB)


def test_the_buffers_are_zeroed_and_apart(daemon, connect, neighbour):
    with connect(daemon) as client:
        first, second = reserve(client, 12, 8, scratch_bytes=MIB)
        client.call("write", buffer=first, data=b"\xff" * 12)
        assert client.download(second, 2) == [0, 0]
        assert_refused(client.ask("read", buffer=first, size=13), "bad_argument", "past the end")
        assert_refused(client.ask("publish", buffer=first, name="x"), "bad_argument", "reserved")


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({"sizes": []}, "bad_argument"),
        ({"sizes": 4}, "bad_message"),
        ({"sizes": [1] * 1025}, "too_large"),
        ({"sizes": [2**64 - 1, 2]}, "no_memory"),
        ({"sizes": [4], "scratch_bytes": 2**64 - 1}, "no_memory"),
        ({"sizes": [60 * MIB, 50 * MIB]}, "no_memory"),
    ],
)
def test_refusals(clients, keys, status):
    assert_refused(clients[0].ask("reserve", **keys), status)


@pytest.mark.parametrize("kind", ["reserve", "alloc", "run"])
def test_a_request_waits_for_another_connections_buffers(clients, kind):
    holder, waiter = clients
    keys = {
        "reserve": {"sizes": [10 * MIB, 30 * MIB]},
        "alloc": {"size": 40 * MIB},
        "run": {"steps": [step_with_scratch(waiter.upload([0]))]},
    }
    [held] = reserve(holder, 40 * MIB)
    waiting = waiter.start(kind, **keys[kind])
    eventually(lambda: holder.status()["queued"] == 1)
    eventually(lambda: holder.ask("reserve", sizes=[0])["status"] == "no_memory")
    holder.assert_served()
    assert holder.status()["queued"] == 1
    holder.call("free", buffer=held)
    assert receive(waiting)["status"] == "ok"


def test_the_jobs_that_wait_leave_the_holder_memory_for_its_data(small_daemon, clients):
    """Their inline results would take all of the user's staging memory."""
    holder, _ = clients
    [held] = reserve(holder, 62 * MIB)
    with contextlib.ExitStack() as stack:
        for _ in range(66):
            waiter = stack.enter_context(Lane(small_daemon.dir))
            x = tensor([1], shape=[2 * MIB - 1024], strides=[0])
            waiter.start("run", steps=[step("sort", x)])
        eventually(lambda: holder.status()["queued"] == 66)
        assert holder.call("read", buffer=held, size=2 * MIB)["data"] == bytes(2 * MIB)
        assert holder.status()["queued"] == 66
    eventually(lambda: holder.status()["queued"] == 0)


def test_a_connection_never_waits_for_its_own(clients):
    holder, _ = clients
    reserve(holder, 40 * MIB)
    assert_refused(holder.ask("reserve", sizes=[10 * MIB, 30 * MIB]), "no_memory")
    assert_refused(holder.ask("alloc", size=40 * MIB), "no_memory")


def test_the_job_gets_the_scratch_that_was_reserved_for_it(clients):
    holder, other = clients
    needed = holder.call("describe", steps=[step_with_scratch(1)])["scratch_bytes"]
    assert 40 * MIB <= needed < 41 * MIB
    [x] = reserve(holder, 4, scratch_bytes=needed)
    reserve(other, 20 * MIB)
    assert values_of(holder.run(step_with_scratch(x))) == [10 * MIB]
    assert holder.status()["user"]["buffer_bytes"] < 21 * MIB


def test_a_quota_counts_the_size_asked_for_and_not_a_larger_spare_block(start_daemon):
    with Lane(start_daemon("--max-client-memory", "40M").dir) as client:
        client.call("free", buffer=client.alloc(39 * MIB))
        reserve(client, 4, scratch_bytes=20 * MIB)
        client.alloc(19 * MIB)


def test_nothing_waits_long_for_a_client_that_has_stalled(start_daemon):
    """Both daemons wait at once. The first is needed again, and the second is told to stop."""
    needed, stopped = start_daemon("--max-memory", "64M", "--max-spill", "0"), start_daemon()
    with Lane(needed.dir) as stalled, Lane(needed.dir) as waiter, Lane(stopped.dir) as idle:
        [held] = reserve(stalled, 40 * MIB)
        reserve(idle, MIB)
        started = time.monotonic()
        idle.call("stop")
        assert_refused(waiter.ask("reserve", sizes=[40 * MIB]), "no_memory")
        assert time.monotonic() - started > 5
        assert stalled.download(held, 1) == [0]
        assert stopped.process.wait(30) == 0


def test_a_stopping_daemon_serves_only_what_continues(start_daemon, connect):
    daemon = start_daemon()
    with connect(daemon) as client:
        [held] = reserve(client, 8)
        client.call("stop")
        assert_refused(client.ask("read", buffer=held, size=8), "stopping")
        assert client.call("read", buffer=held, size=8, continues=True)["data"] == bytes(8)
        client.start("free", buffer=held)
        assert daemon.process.wait(8) == 0
