"""Tests queued jobs on both transports: fusing, fairness, deadlines and cancelling."""

import contextlib
import itertools
import time

import pytest
from observe import paused
from wire import (
    MIB,
    assert_refused,
    in_place,
    receive,
    resident,
    step,
    tensor,
    values_of,
)

FLOOD_JOBS = 200
FLOOD_JOB_NS = 30_000_000


@pytest.fixture
def client(daemon, connect, neighbour):
    """A client whose kernel is built. Closing it drops any of its jobs that still wait."""
    with connect(daemon) as connected:
        connected.run(in_place(connected.alloc(4), initial=1))
        yield connected


class Flood:
    """Large jobs of one client, which would take the device seconds."""

    def __init__(self, client, **keys):
        length = MIB // 2 if client.status()["device"]["kind"] == "cpu" else 128 * MIB
        copy = step("copy", *(resident(client.alloc(4 * length), length) for _ in range(2)))
        # A driver may finish compiling a kernel during its first run.
        ns = min(client.call("run", steps=[copy], stats=True)["stats"]["gpu_ns"] for _ in range(2))
        steps = [copy] * min(FLOOD_JOB_NS // ns + 1, 64)
        self.client, self.jobs, self.last = client, [], client.call("hello")["id"]
        for _ in range(FLOOD_JOBS):
            self.jobs.append(self.then("run", steps=steps, **keys))
        assert receive(self.then("hello"))["status"] == "ok"

    def then(self, command, **keys):
        """Starts a request that follows all before it."""
        started = self.client.start(command, after=self.last, **keys)
        self.last = started.id
        return started

    def cancel(self, job):
        return self.client.call("cancel", job=job.id, after=job.id)["cancelled"]

    def end(self):
        """Cancels the jobs that still wait, and returns how many there were."""
        answers = [self.cancel(job) for job in reversed(self.jobs)][::-1]
        statuses = [receive(job)["status"] for job in self.jobs]
        assert statuses == ["cancelled" if cancelled else "ok" for cancelled in answers]
        assert answers == sorted(answers), "a connection's jobs start in order"
        return sum(answers)


def test_a_cancelled_job_leaves_no_trace(client):
    buffer = client.upload([5])
    flood = Flood(client)
    jobs = [flood.then("run", steps=[in_place(buffer, initial=n)]) for n in (10, 200, 3000)]
    assert flood.cancel(jobs[1]) is True
    assert_refused(receive(jobs[1]), "cancelled")
    assert flood.cancel(jobs[1]) is False
    assert flood.end() > 0
    assert receive(jobs[0])["status"] == receive(jobs[2])["status"] == "ok"
    assert client.download(buffer, 1) == [3015]


def test_only_a_connections_own_waiting_run_can_be_cancelled(daemon, connect, client):
    done = client.call("run", steps=[step("scan", tensor([1]))])["id"]
    buffer = client.alloc(4)
    flood = Flood(client)
    write = flood.then("write", buffer=buffer, data=b"mill")
    assert flood.cancel(write) is False
    for job in done, 2**64 - 1:
        assert client.call("cancel", job=job)["cancelled"] is False
    with connect(daemon) as other:
        assert other.call("cancel", job=flood.jobs[-1].id)["cancelled"] is False
    assert flood.end() > 0
    assert receive(write)["status"] == "ok"


def test_a_job_that_waits_past_its_deadline_leaves_no_trace(client):
    """The refusal comes while the jobs before it still wait."""
    buffer = client.upload([5])
    flood = Flood(client)
    late, *patient = (
        flood.then("run", steps=[in_place(buffer, initial=n)], deadline_us=deadline)
        for n, deadline in ((10, 20_000), (200, 600_000_000), (3000, 2**64 - 1))
    )
    assert_refused(receive(late), "expired", "deadline")
    assert flood.end() > 0
    assert [receive(job)["status"] for job in patient] == ["ok", "ok"]
    assert client.download(buffer, 1) == [3205]


def test_queue_ns_counts_the_wait(client):
    """One job waits at least as long as it takes the deadline of the next to pass."""
    flood = Flood(client)
    steps = [step("scan", tensor([1]))]
    started = time.monotonic_ns()
    waiting = flood.then("run", steps=steps, stats=True)
    assert receive(flood.then("run", steps=steps, deadline_us=50_000))["status"] == "expired"
    flood.end()
    assert 50_000_000 <= receive(waiting)["stats"]["queue_ns"] <= time.monotonic_ns() - started


def test_a_full_queue_is_busy_but_can_be_cancelled(client):
    buffer = client.alloc(4)
    flood = Flood(client)
    jobs = [flood.then("run", steps=[in_place(buffer, initial=1)]) for _ in range(256)]
    receive(flood.then("hello"))
    assert flood.end() > 0
    replies = [receive(job) for job in jobs]
    statuses = [reply["status"] for reply in replies]
    assert set(statuses) == {"ok", "busy"}
    assert_refused(replies[statuses.index("busy")], "busy", "256")
    assert client.download(buffer, 1) == [statuses.count("ok")]


@pytest.mark.parametrize("priority", range(-4, 5))
def test_any_priority_in_range_runs(client, priority):
    reply = client.call("run", steps=[step("scan", tensor([3, 1, 4]))], priority=priority)
    assert values_of(reply["steps"][0]["outputs"]["out"]) == [3, 4, 8]


def test_small_jobs_pass_another_clients_flood(daemon, connect, client):
    """They pass even when the flood has the highest priority and they have the lowest."""
    with connect(daemon) as small:
        flood = Flood(client, priority=4)
        for _ in range(5):
            reply = small.call("run", steps=[step("scan", tensor([3, 1, 4]))], priority=-4)
            assert values_of(reply["steps"][0]["outputs"]["out"]) == [3, 4, 8]
        assert flood.end() > 0


def test_small_jobs_of_several_clients_and_sizes_share_dispatches(daemon, connect, neighbour):
    """These lengths all take one kernel, and alone each job takes one dispatch."""
    lengths = list(range(57, 65)) * 4
    with contextlib.ExitStack() as stack:
        members = [stack.enter_context(connect(daemon)) for _ in range(4)]
        before = neighbour.status()["dispatches"]
        members[0].run(step("scan", tensor([1] * 64)))
        assert neighbour.status()["dispatches"] == before + 1
        cases = list(itertools.product(lengths, enumerate(members, 1)))
        with paused(daemon):
            jobs = [
                member.start("run", steps=[step("scan", tensor([number] * length))], stats=True)
                for length, (number, member) in cases
            ]
        replies = [receive(job) for job in jobs]
    for (length, (number, _)), reply in zip(cases, replies, strict=True):
        out = reply["steps"][0]["outputs"]["out"]
        assert values_of(out) == list(range(number, number * length + 1, number))
    assert neighbour.status()["dispatches"] - before < len(jobs)
    assert max(reply["stats"]["batch_clients"] for reply in replies) > 1
