"""Tests that a client which misuses the lane loses only its connection, and leaks nothing."""

import contextlib
import fcntl
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import msgpack
import pytest
from lane import (
    GREETING,
    HEADER,
    MEMFD_NAME,
    MEMORY_BYTES,
    PAGE_BYTES,
    REPLIES,
    REQUESTS,
    RING_BYTES,
    TAKES_DESCRIPTOR,
    WANTS_ROOM,
    Lane,
    memfd,
)
from observe import paused, resident_bytes
from wire import MIB, Client, assert_refused, eventually, receive, resident, step

F_SEAL_FUTURE_WRITE = 0x10  # which Python's fcntl lacks


@pytest.fixture
def ungreeted(daemon, neighbour):
    """A client that has connected and has not sent its greeting."""
    with Lane(daemon.dir, greet=False) as connected:
        yield connected


@pytest.mark.parametrize(
    ("greeting", "status"),
    [
        (b"\xc1", "bad_message"),
        (GREETING[:-1], "bad_message"),
        (GREETING + b"\0", "bad_message"),
        (GREETING + bytes(2 * PAGE_BYTES), "bad_message"),
        (msgpack.packb([1]), "bad_message"),
        (msgpack.packb({}), "bad_message"),
        (msgpack.packb({"lane": "1"}), "bad_message"),
        (msgpack.packb({"lane": 0}), "unsupported"),
        (msgpack.packb({"lane": 2}), "unsupported"),
        (msgpack.packb({"lane": 2**32 + 1}), "unsupported"),
    ],
    ids=lambda value: value[:12].hex() if isinstance(value, bytes) else value,
)
def test_a_bad_greeting(ungreeted, greeting, status):
    assert_refused(ungreeted.greet(greeting, ungreeted.file), status)
    ungreeted.await_hangup()


def test_a_greeting_with_no_descriptor(ungreeted):
    assert_refused(ungreeted.greet(GREETING), "bad_argument", "descriptor")
    ungreeted.await_hangup()


def test_no_greeting_at_all(daemon, ungreeted, neighbour):
    for _ in range(50):
        Lane(daemon.dir, greet=False).close()
        with Lane(daemon.dir, greet=False) as hasty:
            hasty.packet(GREETING, hasty.file)
    neighbour.assert_served()
    assert ungreeted.greet(GREETING, ungreeted.file)["status"] == "ok"
    ungreeted.assert_served()


def reopened(size, mode):
    with memfd(size) as file:
        return open(f"/proc/self/fd/{file.fileno()}", mode, opener=without_truncating)


def without_truncating(path, flags):
    return os.open(path, flags & ~os.O_TRUNC)


def regular_file(size):
    file = tempfile.TemporaryFile(prefix=MEMFD_NAME)  # noqa: SIM115
    file.truncate(size)
    return file


def pipe(size):
    reader, writer = os.pipe()
    os.close(writer)
    return open(reader, "rb")


BAD_FILES = {
    "unsealed": lambda size: memfd(size, seals=0),
    "sealed against growth only": lambda size: memfd(size, seals=fcntl.F_SEAL_GROW),
    "empty": lambda size: memfd(0),
    "a byte short": lambda size: memfd(size - 1),
    "a page short": lambda size: memfd(size - PAGE_BYTES),
    "a page long": lambda size: memfd(size + PAGE_BYTES),
    "read-only": lambda size: reopened(size, "rb"),
    "write-only": lambda size: reopened(size, "wb"),
    "write-sealed": lambda size: memfd(size, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE),
    "sealed against new writers": lambda size: memfd(
        size, fcntl.F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE
    ),
    "regular file": regular_file,
    "pipe": pipe,
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_for_the_rings(ungreeted, kind):
    with BAD_FILES[kind](MEMORY_BYTES) as file:
        assert_refused(ungreeted.greet(GREETING, file), "bad_argument")
    ungreeted.await_hangup()


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_to_share(lane, kind):
    with BAD_FILES[kind](2 * PAGE_BYTES) as file:
        assert_refused(lane.offer(file, 2 * PAGE_BYTES), "bad_argument")
    lane.share(1)


def test_huge_pages_are_refused(lane):
    try:
        file = memfd(2 * MIB, flags=os.MFD_HUGETLB | os.MFD_HUGE_2MB)
    except OSError:
        pytest.skip("this kernel has no memfd of huge pages")
    with file:
        assert_refused(lane.offer(file, 2 * MIB), "bad_argument")


@pytest.mark.parametrize("size", [2**63, 2**64 - PAGE_BYTES, 2**64 - 1])
def test_a_size_that_wraps_when_rounded(lane, size):
    for file in memfd(0), memfd(PAGE_BYTES):
        with file:
            assert lane.offer(file, size)["status"] in ("bad_argument", "too_large", "no_memory")


@pytest.mark.parametrize("flags", [0, TAKES_DESCRIPTOR])
def test_share_with_no_descriptor(lane, flags):
    reply = lane.exchange(msgpack.packb(lane.message("share", size=1)), flags)
    assert_refused(reply, "bad_argument", "descriptor")
    lane.share(1)


def test_share_through_nng(daemon, neighbour):
    with Client(daemon.url) as client:
        assert_refused(client.ask("share", size=1), "unsupported", "lane")


@pytest.mark.parametrize("message", [b"\xc1", {"command": "hello"}, {"command": "share"}], ids=str)
def test_a_descriptor_goes_with_its_request_whatever_that_is(lane, message):
    """Were the pipe left waiting, the next `share` would get it."""
    data = message if isinstance(message, bytes) else msgpack.packb(lane.message(**message))
    with pipe(0) as file:
        lane.ring(file)
    lane.exchange(data, TAKES_DESCRIPTOR)
    lane.share(1)


def test_too_many_descriptors(lane):
    with memfd(PAGE_BYTES) as file:
        for _ in range(9):
            lane.ring(file)
    lane.await_hangup()


@pytest.mark.parametrize("count", [2, 200])
def test_several_descriptors_with_one_doorbell(lane, count):
    with memfd(PAGE_BYTES) as file:
        lane.ring(*[file] * count)
    assert_refused(lane.claim(1), "bad_argument", "descriptor")
    lane.share(1)


def test_descriptors_that_no_request_takes_go_with_the_connection(lane):
    with memfd(PAGE_BYTES) as file:
        for _ in range(8):
            lane.ring(file)
    lane.assert_served()


@pytest.mark.parametrize("change", [-1, RING_BYTES + 1, 2**32, 2**63])
def test_an_impossible_count_of_bytes_written(lane, change):
    lane.assert_served()
    lane.written.swap(lane.written.load() + change)
    with contextlib.suppress(ConnectionError):
        lane.ring()
    lane.await_hangup()


@pytest.mark.parametrize("change", [-2 * RING_BYTES, 2 * RING_BYTES, 2**63])
def test_an_impossible_count_of_bytes_read(lane, change):
    """The daemon need not read that count until it needs more space than it knows of."""
    buffer = lane.alloc(MIB)
    lane.read.swap((lane.read.load() + change) % 2**64)
    lane.write(lane.framed("read", buffer=buffer, size=MIB))
    lane.await_hangup()


@pytest.mark.parametrize(
    ("size", "flags"), [(1, 2), (1, 3), (1, 2**31), (32 * MIB + 1, 0), (2**32 - 1, 0)]
)
def test_an_impossible_header(lane, size, flags):
    lane.write(HEADER.pack(size, flags) + b"\x80")
    lane.await_hangup()


@pytest.mark.parametrize("sent", [3, HEADER.size, 100, 5 * RING_BYTES])
def test_half_a_message(lane, neighbour, sent):
    lane.write((HEADER.pack(32 * MIB, 0) + bytes(sent))[:sent])
    neighbour.assert_served()
    assert not lane.readable()


def test_doorbells_for_nothing(lane, neighbour):
    for _ in range(1000):
        lane.ring()
    neighbour.assert_served()
    lane.assert_served()


def start_jobs(lane, count):
    """Starts scans of a shared buffer in place. Returns its memory and the jobs."""
    buffer, memory = lane.share(PAGE_BYTES)
    x = resident(buffer, 3)
    return memory, [lane.start("run", steps=[step("scan", x, x)]) for _ in range(count)]


def scribble(memory, start, end, rng):
    at = rng.randrange(start, end)
    size = min(rng.choice([1, 1, 2, 8, 64]), end - at)
    memory[at : at + size] = rng.randbytes(size)


def test_scribbling_on_a_shared_buffer_spoils_only_results(lane, neighbour):
    rng = random.Random(1)
    memory, jobs = start_jobs(lane, 100)
    for job in jobs:
        scribble(memory, 0, 12, rng)
        assert receive(job)["status"] == "ok"
    lane.assert_served()


@pytest.mark.parametrize("part", ["words", "requests", "replies"])
def test_scribbling_on_the_lane_while_jobs_run(daemon, neighbour, part):
    for seed in range(12):
        rng = random.Random(seed)
        with Lane(daemon.dir) as scribbler, contextlib.suppress(ConnectionError):
            start_jobs(scribbler, 30)
            unread = REQUESTS + scribbler.written.load()
            x = resident(scribbler.alloc(12), 3)
            requests = b"".join(
                scribbler.framed("run", steps=[step("scan", x, x)]) for _ in range(60)
            )
            with paused(daemon):
                scribbler.write(requests)
                for _ in range(20):
                    if part == "words":
                        word = 128 * rng.randrange(7)
                        scribble(scribbler.memory, word, word + 8, rng)
                    elif part == "requests":
                        scribble(scribbler.memory, unread, unread + len(requests), rng)
            for _ in range(200):
                first = {"words": 0, "requests": REQUESTS, "replies": REPLIES}[part]
                scribble(scribbler.memory, first, MEMORY_BYTES, rng)
            scribbler.ring()
            neighbour.assert_served()


def test_a_client_that_never_reads_is_held_back_until_it_does(daemon, lane, neighbour):
    """Its requests ask for 5 GiB, of which the daemon may hold `in_flight_bytes`."""
    size, count = MIB // 4, 20_000
    buffer = lane.upload([7] * (size // 4))
    first, before = next(lane.ids) + 1, resident_bytes(daemon)
    requests = [lane.framed("read", buffer=buffer, size=size) for _ in range(count)]
    stream, sent = memoryview(b"".join(requests)), 0

    def is_stuck():
        nonlocal sent
        neighbour.assert_served()
        more = lane.write_some(stream[sent:])
        sent += more
        return not more and lane.daemon_wants.load() & WANTS_ROOM

    for _ in range(5):
        eventually(is_stuck)
    assert sent < len(stream) / 4
    # Each reply is in the device's staging memory as well, and a sanitizer keeps freed memory.
    assert resident_bytes(daemon) - before < 3 * 128 * MIB

    begun = ends = 0
    while ends < sent:
        ends, begun = ends + len(requests[begun]), begun + 1
    lane.write(stream[sent:ends])
    statuses = {}
    for _ in range(begun):
        reply = msgpack.unpackb(lane.take())
        statuses[reply["id"]] = reply["status"]
        assert reply["status"] == "busy" or reply["data"] == b"\7\0\0\0" * (size // 4)
    assert sorted(statuses) == list(range(first, first + begun))
    assert statuses[first] == "ok"
    lane.assert_served()


VICTIM = """
import sys
from lane import *
from wire import *
lanes = [Lane(sys.argv[1]) for _ in range(3)]
for lane, buffer in zip(lanes, (lanes[0].share(MIB)[0], lanes[1].alloc(MIB))):
    x = resident(buffer, 3)
    lane.start("read", buffer=buffer, size=MIB)
    lane.write(b"".join(lane.framed("run", steps=[step("scan", x, x)] * 8) for _ in range(20)))
print(flush=True)
while True:
    buffer, memory = lanes[2].share(MIB)
    x = resident(buffer, 3)
    jobs = [lanes[2].start("run", steps=[step("scan", x, x)]) for _ in range(30)]
    lanes[2].call("write", buffer=buffer, data=bytes(MIB))
    lanes[2].call("free", buffer=buffer)
    for job in jobs:
        receive(job)
"""


def test_clients_killed_with_jobs_in_flight(daemon, neighbour):
    for rounds in 0, 1, 5, 20:
        with subprocess.Popen(
            [sys.executable, "-c", VICTIM, daemon.dir],
            cwd=Path(__file__).parents[2] / "support",
            stdout=subprocess.PIPE,
        ) as victim:
            try:
                assert victim.stdout.readline() == b"\n"
                for _ in range(rounds):
                    neighbour.assert_served()
                assert victim.poll() is None
            finally:
                victim.kill()
        neighbour.assert_served()
