"""Tests the lane as docs/user/lane.md describes it: the rings, sleeping, and shared buffers."""

import contextlib
import random
import select
import time

import msgpack
import pytest
from lane import (
    PAGE_BYTES,
    RING_BYTES,
    TAKES_DESCRIPTOR,
    WANTS_DATA,
    WANTS_ROOM,
    Lane,
    file_size,
    memfd,
)
from observe import await_holdings, baseline, cpu_ticks, holdings, paused
from wire import (
    MIB,
    assert_refused,
    decode,
    encode,
    eventually,
    in_place,
    receive,
    resident,
    step,
    tensor,
    values_of,
)


@pytest.mark.parametrize("size", [RING_BYTES - 60, RING_BYTES, RING_BYTES + 1, 3 * MIB + 7])
def test_messages_longer_than_the_ring(lane, size):
    """The second write goes in while the first read comes out."""
    first, second = (random.Random(size + seed).randbytes(size) for seed in range(2))
    buffer = lane.alloc(size)
    started = [
        request
        for data in (first, second)
        for request in (
            lane.start("write", buffer=buffer, data=data),
            lane.start("read", buffer=buffer, size=size),
        )
    ]
    assert [receive(each).get("data") for each in started] == [None, first, None, second]


def test_a_message_may_come_a_byte_at_a_time_and_across_the_rings_end(lane):
    buffer = lane.alloc(RING_BYTES)
    for before_end in 1, 4, 7, 8, 9:
        overhead = len(lane.framed("write", buffer=buffer, data=bytes(PAGE_BYTES))) - PAGE_BYTES
        filler = (-before_end - lane.written.load() - overhead) % RING_BYTES
        lane.call("write", buffer=buffer, data=bytes(filler))
        assert lane.written.load() % RING_BYTES == RING_BYTES - before_end
        for byte in lane.framed("run", steps=[step("scan", tensor([before_end, 1, 1]))]):
            lane.write(bytes([byte]))
            time.sleep(0.0001)
        out = msgpack.unpackb(lane.take())["steps"][0]["outputs"]["out"]
        assert values_of(out) == [before_end, before_end + 1, before_end + 2]


def test_requests_take_effect_in_the_rings_order(lane):
    buffer, expected, started = lane.alloc(4), 0, []
    for number in range(1, 60):
        started.append(lane.start("run", steps=[in_place(buffer, initial=number)]))
        started.append(lane.start("run", steps=[in_place(buffer, op="prod", initial=3)]))
        expected = (expected + number) * 3 % 2**32
    assert lane.download(buffer, 1) == [expected]
    assert {receive(each)["status"] for each in started} == {"ok"}


def round_trip_without_sleeping(lane):
    """Makes a round trip, after which the daemon has sent any doorbell that it owed."""
    lane.write(lane.framed("hello"))
    while not lane.replies:
        eventually(lane.readable)
        lane.read_some()
    lane.replies.clear()


def assert_no_doorbell(lane):
    for _ in range(2):
        round_trip_without_sleeping(lane)
    assert not select.select([lane.socket], [], [], 0)[0]


@pytest.mark.parametrize("wants", [WANTS_DATA, WANTS_ROOM, WANTS_DATA | WANTS_ROOM])
def test_a_sleeping_client_gets_exactly_one_doorbell(daemon, lane, wants):
    buffer = lane.alloc(RING_BYTES)
    for _ in range(3):
        assert_no_doorbell(lane)
        requests = b"".join(lane.framed("write", buffer=buffer, data=bytes(999)) for _ in range(40))
        with paused(daemon):
            sent = lane.write_some(requests)
            assert lane.free_bytes() == 0
            lane.wants.swap(wants)
        lane.await_doorbell()
        assert lane.wants.load() == 0
        lane.write(requests[sent:])
        assert {msgpack.unpackb(lane.take())["status"] for _ in range(40)} == {"ok"}
    assert_no_doorbell(lane)


def test_an_idle_daemon_with_idle_clients_uses_no_cpu(daemon, lane):
    def is_idle():
        before = cpu_ticks(daemon)
        time.sleep(0.5)
        return cpu_ticks(daemon) == before

    with Lane(daemon.dir) as halfway, Lane(daemon.dir) as non_reader, Lane(daemon.dir, greet=False):
        halfway.write(halfway.framed("hello")[:-1])
        non_reader.start("read", buffer=non_reader.alloc(MIB), size=MIB)
        eventually(lambda: non_reader.daemon_wants.load() & WANTS_ROOM)
        non_reader.start("hello")
        lane.assert_served()
        eventually(is_idle)
        assert lane.daemon_wants.load() & WANTS_DATA
        lane.assert_served()


def test_a_pipelined_stream_needs_few_doorbells(lane):
    """Two bursts are in flight, so each side mostly finds the other awake or with work waiting."""
    bursts, burst = 20, 100
    buffer, memory = lane.share(4 * burst)
    steps = [
        step("scan", resident(buffer, 1, offset=at), {"buffer": buffer, "offset": at}, initial=1)
        for at in range(0, 4 * burst, 4)
    ]
    for number in range(bursts + 1):
        if number < bursts:
            lane.write(b"".join(lane.framed("run", steps=[each]) for each in steps))
        if number:
            assert {msgpack.unpackb(lane.take())["status"] for _ in steps} == {"ok"}
    assert decode(memory[: 4 * burst]) == [bursts] * burst
    assert lane.doorbells_sent + lane.doorbells_heard < bursts * burst / 4


@pytest.mark.parametrize("size", [0, 1, PAGE_BYTES, PAGE_BYTES + 1, 5 * MIB])
def test_a_shared_buffer_has_its_size_and_is_the_clients_memory(lane, size):
    before = baseline(lane)
    buffer, memory = lane.share(size)
    assert holdings(lane).shared_bytes == before.shared_bytes + file_size(size)
    first, second = (random.Random(seed).randbytes(size) for seed in range(2))
    memory[:size] = first
    assert lane.call("read", buffer=buffer, size=size)["data"] == first
    lane.call("write", buffer=buffer, data=second)
    assert memory[:] == second.ljust(file_size(size), b"\0")
    assert_refused(lane.ask("read", buffer=buffer, size=size + 1), "bad_argument", str(size))
    lane.call("free", buffer=buffer)
    await_holdings(lane, before)
    assert memory[:size] == second


def test_sharing_keeps_what_the_file_holds(lane):
    with memfd(PAGE_BYTES) as file:
        file.write(encode([5, 6, 7]))
        buffer = lane.offer(file, 12)["buffer"]
    assert values_of(lane.run(step("scan", resident(buffer, 3)))) == [5, 11, 18]


def test_descriptors_are_taken_in_order(lane):
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(memfd(PAGE_BYTES)) for _ in range(8)]
        for number, file in enumerate(files):
            file.write(encode([number]))
            lane.ring(file)
    lane.assert_served()
    assert [lane.download(lane.claim(4)["buffer"], 1) for _ in files] == [[n] for n in range(8)]


@pytest.fixture(params=["imported", "copied"])
def sharer(request, daemon, start_daemon, neighbour):
    """A client of a daemon that imports shared memory, and then of one that copies it."""
    copied = request.param == "copied"
    with Lane((start_daemon("--no-import") if copied else daemon).dir) as connected:
        assert not (copied and connected.status()["device"]["shares_in_place"])
        yield connected


def test_steps_before_a_failed_one_take_effect_and_later_ones_do_not(sharer):
    shared, memory = sharer.share(48)
    memory[:48] = encode([1, 2, 3, 4] + [7] * 8)
    x = resident(shared, 4)
    steps = [
        step("scan", x, resident(shared, 4, offset=16)),
        step("histogram", x, bins=2),
        step("scan", x, resident(shared, 4, offset=32)),
    ]
    assert sharer.ask("run", steps=steps)["status"] == "bad_argument"
    assert memory[:48] == encode([1, 2, 3, 4, 1, 3, 6, 10, 7, 7, 7, 7])


def test_jobs_and_transfers_touch_only_their_ranges(sharer):
    """The client goes on writing right beside them, which a copy of too much would undo."""
    (shared, memory), device = sharer.share(40), sharer.alloc(12)
    words, x = memoryview(memory).cast("I"), resident(shared, 3, offset=20)
    memory[4:16] = encode([1, 2, 3])
    started = [
        sharer.start("transfer", **{"from": shared}, from_offset=4, to=device, size=12),
        sharer.start("run", steps=[step("scan", resident(device, 3), {"buffer": device})]),
        sharer.start("transfer", **{"from": device}, to=shared, to_offset=20, size=12),
        sharer.start("run", steps=[step("scan", x, x)]),
    ]
    count = 0

    def is_answered():
        nonlocal count
        count += 1
        for beside in 0, 4, 8:
            words[beside] += 1
        sharer.read_some()
        return len(sharer.replies) == len(started)

    eventually(is_answered)
    assert {receive(each)["status"] for each in started} == {"ok"}
    assert decode(memory[:40]) == [count, 1, 2, 3, count, 1, 4, 10, count, 0]


def test_a_job_sees_what_one_that_is_still_running_wrote(sharer):
    """The first job adds 1 at once, and is busy elsewhere when the second comes to add 10."""
    (shared, memory), large = sharer.share(4), sharer.alloc(8 * MIB)
    copy = step("copy", resident(large, MIB), resident(large, MIB, offset=4 * MIB))
    for rounds, delay in enumerate([0, 0.002, 0.01, 0.03], 1):
        first = sharer.start("run", steps=[in_place(shared, initial=1), copy])
        time.sleep(delay)
        sharer.run(in_place(shared, initial=10))
        assert receive(first)["status"] == "ok"
        assert decode(memory[:4]) == [11 * rounds]


def test_accepted_work_on_a_freed_shared_buffer_finishes(daemon, lane):
    buffer, memory = lane.share(12)
    memory[:12] = encode([1, 2, 3])
    with paused(daemon):
        job = lane.start("run", steps=[step("scan", resident(buffer, 3), {"buffer": buffer})])
        freed = lane.start("free", buffer=buffer)
    assert receive(freed)["status"] == receive(job)["status"] == "ok"
    assert decode(memory[:12]) == [1, 3, 6]


def test_max_shared_counts_all_clients(start_daemon):
    daemon = start_daemon("--max-shared", "1M")
    with Lane(daemon.dir) as lane, memfd(MIB // 2) as file:
        before = baseline(lane)
        assert lane.status()["shared_memory"] == {"total_bytes": MIB, "used_bytes": 0}
        with Lane(daemon.dir) as other:
            other.share(MIB // 2 + 1)
            assert_refused(lane.offer(file, MIB // 2), "no_memory", str(MIB))
        await_holdings(lane, before)
        for _ in range(2):
            assert lane.offer(file, MIB // 2)["status"] == "ok"
        assert_refused(lane.offer(file, MIB // 2), "no_memory")


def test_a_share_gets_the_memory_of_a_free_just_before_it(start_daemon):
    daemon = start_daemon("--max-shared", "1M")
    with Lane(daemon.dir) as lane, memfd(MIB) as file:
        buffer, _ = lane.share(MIB)
        with paused(daemon):
            lane.ring(file)
            lane.write(lane.framed("free", buffer=buffer))
            lane.write(lane.framed("share", TAKES_DESCRIPTOR, size=MIB))
        assert [msgpack.unpackb(lane.take())["status"] for _ in range(2)] == ["ok", "ok"]


def test_a_connection_has_a_limit_of_shared_buffers(lane):
    limit = lane.call("hello")["limits"]["shared_buffers"]
    with memfd(PAGE_BYTES) as file:
        buffers = [lane.offer(file, 4)["buffer"] for _ in range(limit)]
        assert_refused(lane.offer(file, 4), "too_large", f"{limit} shared buffers")
        lane.call("free", buffer=buffers[0])
        assert lane.offer(file, 4)["status"] == "ok"
