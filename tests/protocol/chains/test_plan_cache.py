"""Tests that a request which hits the plan cache is checked as fully as the first one.

A `run` hits the cache if it differs from an earlier one only in ids, deadlines, handles and offsets
that are written as 64-bit integers.
"""

import itertools
import random
import struct

import msgpack
import pytest
from lane import Lane
from wire import MIB, assert_refused, resident, step

WIDE_KEYS = {"id", "after", "deadline_us", "buffer", "offset"}
ELEMENTS = 16
ITSELF = object()  # stands for a request's own id


def pack_wide(value, key=None):
    """Packs a message, with the values of WIDE_KEYS as 64-bit integers."""
    packer = msgpack.Packer()
    if isinstance(value, dict):
        items = (packer.pack(name) + pack_wide(item, name) for name, item in value.items())
        return packer.pack_map_header(len(value)) + b"".join(items)
    if isinstance(value, list):
        return packer.pack_array_header(len(value)) + b"".join(map(pack_wide, value))
    return struct.pack(">BQ", 0xCF, value) if key in WIDE_KEYS else packer.pack(value)


class Repeater:
    """Scans three u32 from one place to another, always with a request of the same form."""

    def __init__(self, client):
        self.client = client
        self.buffer = client.upload(range(ELEMENTS))
        self.first = client.call("hello")["id"]

    def ask(self, x=None, out=None, **keys):
        x = resident(self.buffer, 3, offset=0) | (x or {})
        out = {"buffer": self.buffer, "offset": 16} | (out or {})
        keys = {"after": self.first, "deadline_us": 600_000_000} | keys
        message = self.client.message("run", steps=[step("scan", x, out)], **keys)
        return self.client.exchange(pack_wide(message))

    def run(self, **changes):
        reply = self.ask(**changes)
        assert reply["status"] == "ok", reply
        assert reply["steps"] == [{"outputs": {"out": {"dtype": "u32", "shape": [3]}}}]
        return reply


@pytest.fixture
def repeater(daemon, connect, neighbour):
    with connect(daemon) as client:
        yield Repeater(client)


def freed(client):
    buffer = client.alloc(4 * ELEMENTS)
    client.call("free", buffer=buffer)
    return buffer


# Each change is a function of the repeater and of another connection's handle. Where the status is
# None, any of the bad_* statuses will do.
BAD_CHANGES = {
    "id 0": (None, lambda own, foreign: {"id": 0}),
    "used id": ("duplicate", lambda own, foreign: {"id": own.first, "after": own.first - 1}),
    "after itself": ("bad_argument", lambda own, foreign: {"after": ITSELF}),
    "input handle 0": (None, lambda own, foreign: {"x": {"buffer": 0}}),
    "output handle 0": (None, lambda own, foreign: {"out": {"buffer": 0}}),
    "foreign input": ("bad_handle", lambda own, foreign: {"x": {"buffer": foreign}}),
    "foreign output": ("bad_handle", lambda own, foreign: {"out": {"buffer": foreign}}),
    "freed input": ("bad_handle", lambda own, foreign: {"x": {"buffer": freed(own.client)}}),
    "small input": ("bad_argument", lambda own, foreign: {"x": {"buffer": own.client.alloc(11)}}),
    "small output": (
        "bad_argument",
        lambda own, foreign: {"out": {"buffer": own.client.alloc(27)}},
    ),
    "misaligned input": ("bad_argument", lambda own, foreign: {"x": {"offset": 2}}),
    "misaligned output": ("bad_argument", lambda own, foreign: {"out": {"offset": 17}}),
    "output inside input": ("bad_argument", lambda own, foreign: {"out": {"offset": 8}}),
    "input inside output": ("bad_argument", lambda own, foreign: {"x": {"offset": 20}}),
    "input past the end": ("bad_argument", lambda own, foreign: {"x": {"offset": 56}}),
    "output past the end": ("bad_argument", lambda own, foreign: {"out": {"offset": 56}}),
    "offset of 2^32": ("bad_argument", lambda own, foreign: {"out": {"offset": 2**32 + 16}}),
    "offset that wraps": ("bad_argument", lambda own, foreign: {"out": {"offset": 2**64 - 4}}),
}


@pytest.mark.parametrize("name", BAD_CHANGES)
def test_a_bad_repeat_is_refused_as_at_first(repeater, neighbour, name):
    status, choose = BAD_CHANGES[name]
    changes = choose(repeater, neighbour.buffer)

    def refusal():
        id = next(repeater.client.ids)
        own = {"id": id} | {key: id if new is ITSELF else new for key, new in changes.items()}
        reply = repeater.ask(**own)
        assert reply.pop("id") == own["id"]
        assert reply["status"] in (
            [status] if status else ["bad_message", "bad_argument", "bad_handle"]
        ), reply
        return reply

    first = refusal()
    for _ in range(3):
        repeater.run()
    assert refusal() == first
    repeater.run()
    assert repeater.client.download(repeater.buffer, 8) == [0, 1, 2, 3, 0, 1, 3, 7]


def test_good_repeats_use_their_new_handles_and_offsets(repeater):
    """The scans start at any alignment, and run both in place and between buffers."""
    client = repeater.client
    model = {repeater.buffer: list(range(ELEMENTS)), client.upload([9] * ELEMENTS): [9] * ELEMENTS}
    rng = random.Random(1)
    for _ in range(60):
        source, target = rng.choices(list(model), k=2)
        start = rng.randrange(ELEMENTS - 2)
        allowed = range(ELEMENTS - 2)
        end = rng.choice(
            [at for at in allowed if source != target or abs(at - start) not in (1, 2)]
        )
        repeater.run(
            x={"buffer": source, "offset": 4 * start}, out={"buffer": target, "offset": 4 * end}
        )
        sums = itertools.accumulate(model[source][start : start + 3])
        model[target][end : end + 3] = [total % 2**32 for total in sums]
    assert {buffer: client.download(buffer, ELEMENTS) for buffer in model} == model


def test_a_repeat_on_a_buffer_that_has_since_been_freed(repeater):
    for _ in range(3):
        repeater.run()
    repeater.client.call("free", buffer=repeater.buffer)
    successor = repeater.client.upload([5] * ELEMENTS)
    assert_refused(repeater.ask(), "bad_handle")
    assert repeater.client.download(successor, ELEMENTS) == [5] * ELEMENTS


def test_a_plan_for_work_in_place_serves_no_other_request(start_daemon):
    """In place, a gather needs scratch for its whole result, which does not fit here."""
    with Lane(start_daemon("--max-memory", "40M", "--max-spill", "0").dir) as client:
        a, b = client.alloc(16 * MIB), client.alloc(16 * MIB)
        indices = resident(client.upload([0]), 4 * MIB, strides=[0])

        def gather(out):
            inputs = {"x": resident(a, 4 * MIB), "indices": indices}
            steps = [{"operation": "gather", "inputs": inputs, "outputs": {"out": {"buffer": out}}}]
            return client.exchange(pack_wide(client.message("run", steps=steps)))["status"]

        assert [gather(out) for out in (b, a, b, a, b)] == ["ok", "no_memory"] * 2 + ["ok"]
