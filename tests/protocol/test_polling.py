"""Tests the polling kernel: its results' bits, and when it runs.

A job that asks for its stats is always submitted, and so gives the bits to compare with. With
VKMILL_FULL=1, as on a GPU, every operation runs in every type.
"""

import itertools
import os
import time
from functools import partial

import msgpack
import numpy as np
import pytest
from arrays import array_of, assert_same_bits, described, make_step
from daemons import Daemon
from lane import Lane
from observe import cpu_ticks
from polling import POLLING, await_probe, polling, repeat_until
from wire import eventually, receive, resident, step, tensor, unpack_reply, values_of

FULL = os.environ.get("VKMILL_FULL") == "1"
FLOATS = ("f4", "f8", "f2")
NUMBERS = (*FLOATS, "u4", "i4", "i8", "u1")
ROUND, ARRAY_BYTES = 32, 8 * 4096
JOB_BYTES = 4 * ARRAY_BYTES
# Each row is an operation, its inputs, its options, and its types. The first few always run.
CASES = [
    ("scan", "x", {}, NUMBERS),
    ("reduce", "x", {"op": "argmax"}, NUMBERS[::-1]),
    ("softmax", "x mask", {"temperature": 0.7}, FLOATS),
    ("map", "a b", {"op": "mul"}, ("f8", "f4", "i4", "i8")),
    ("scan", "x", {"op": "prod"}, ("f4", "f8", "i8")),
    ("scan", "x", {"op": "max", "reverse": True}, ("f4", "i8")),
    ("scan", "x", {"exclusive": True, "initial": 3}, ("f4", "i4")),
    ("reduce", "x", {}, NUMBERS),
    ("reduce", "x", {"op": "min"}, ("f4", "f8", "i4")),
    ("reduce", "x", {"op": "prod"}, ("f4", "f8")),
    ("reduce", "x", {"op": "mean"}, ("f4", "f8")),
    ("reduce", "x", {"op": "logsumexp"}, ("f4", "f8")),
    ("softmax", "x", {}, FLOATS),
    ("softmax", "x", {"log": True}, ("f4", "f8")),
    ("map", "a", {"op": "exp"}, FLOATS),
    ("map", "a", {"op": "add", "scalar": 3}, ("f4", "i8", "u1")),
    ("map", "a b", {"op": "div"}, ("f4", "f8")),
    ("map", "a b", {"op": "lt"}, ("f4", "i8")),
    ("where", "condition a b", {}, ("f4", "f8")),
]


@pytest.fixture(scope="module")
def daemon():
    """The polling kernel's daemon. A GPU's machine may lack the validation layer."""
    running = Daemon(*POLLING, validate=not FULL)
    with Lane(running.dir) as client:
        await_probe(client)
    yield running
    running.finish()


class Comparison:
    """Runs one operation on new data each time, and compares the two ways' results."""

    def __init__(self, client, operation, names, options, dtype):
        self.client, self.operation, self.options = client, operation, options
        self.names, self.dtype = names.split(), np.dtype(dtype)
        self.random = np.random.default_rng(1)
        self.shared, self.bytes = client.share(ROUND * JOB_BYTES)
        self.resident = client.alloc(ROUND * JOB_BYTES)

    def draw(self, name, length):
        if name == "condition":
            return self.random.integers(0, 2, length, np.uint8)
        if self.dtype.kind == "f":
            return self.random.normal(1, 0.5, length).astype(self.dtype)
        return np.frombuffer(self.random.bytes(length * self.dtype.itemsize), self.dtype)

    def place(self, array, buffer, offset):
        if buffer is None:
            return array
        if buffer == self.resident:
            self.client.call("write", buffer=buffer, offset=offset, data=array.tobytes())
        else:
            self.bytes[offset : offset + array.nbytes] = array.tobytes()
        return described(array, buffer=buffer, offset=offset)

    def make_job(self, start, length):
        """Returns a step, each of whose operands is inline, shared or resident."""
        buffers = iter(self.random.choice([None, self.shared, self.resident], 4))
        offsets = iter(range(start, start + JOB_BYTES, ARRAY_BYTES))
        inputs = {
            name: self.place(self.draw(name, length), next(buffers), next(offsets))
            for name in self.names
        }
        out = {"buffer": buffer, "offset": next(offsets)} if (buffer := next(buffers)) else {}
        return make_step(self.operation, inputs, {"out": out}, **self.options)

    def results(self, jobs, **keys):
        """Runs all the jobs before it reads any result, so that they come in quick succession."""
        replies = [self.client.call("run", steps=[job], **keys) for job in jobs]
        for job, reply in zip(jobs, replies, strict=True):
            out = reply["steps"][0]["outputs"]["out"]
            if place := job["outputs"]["out"]:
                size = int(np.prod(out["shape"])) * int(out["dtype"][1:]) // 8
                out["data"] = self.client.call("read", size=size, **place)["data"]
                self.client.call("write", data=bytes(size), **place)
            yield array_of(out)

    def run_round(self, lengths):
        jobs = [self.make_job(i * JOB_BYTES, self.random.choice(lengths)) for i in range(ROUND)]
        polled = list(self.results(jobs))
        for got, wanted in zip(polled, self.results(jobs, stats=True), strict=True):
            assert_same_bits(got, wanted)


@pytest.mark.parametrize(
    ("operation", "names", "options", "dtype"),
    [
        (operation, names, options, dtype)
        for operation, names, options, dtypes in (CASES if FULL else CASES[:4])
        for dtype in (dtypes if FULL else dtypes[:1])
    ],
)
def test_a_polled_job_has_the_bits_of_a_submitted_one(daemon, operation, names, options, dtype):
    with Lane(daemon.dir) as client:
        is_cpu = client.status()["device"]["kind"] == "cpu"
        comparison = Comparison(client, operation, names, options, dtype)
        # A CPU's tiles are smaller, so its longer jobs take several dispatches.
        for lengths in [range(1, 129)] if is_cpu else [range(1, 1025), [4096]]:
            repeat_until(client, partial(comparison.run_round, lengths), calls=1, jobs=16)


def test_it_runs_only_while_small_jobs_come_often(daemon, connect):
    with connect(daemon) as client:
        repeat_until(client, client.assert_served, jobs=8)
        await_probe(client)
        before = client.status()
        client.assert_served()
        after = client.status()
        assert after["polling"] == before["polling"]
        assert (after["jobs"], after["submissions"]) == (
            before["jobs"] + 1,
            before["submissions"] + 1,
        )

    def sleeps():
        ticks = cpu_ticks(daemon)
        time.sleep(0.2)
        return cpu_ticks(daemon) == ticks

    eventually(sleeps)


def test_a_job_past_its_deadline_is_not_polled(daemon):
    with Lane(daemon.dir) as client:

        def expire():
            client.assert_served()
            late = client.start("run", steps=[step("scan", tensor([3, 1, 4]))], deadline_us=0)
            assert receive(late)["status"] == "expired"

        repeat_until(client, expire, jobs=8)


def test_a_job_that_arrives_before_its_predecessor_still_follows_it(daemon):
    """The first job makes a buffer, which holds other bytes until that job has run."""
    with Lane(daemon.dir) as client:
        numbers = itertools.count(1)

        def send_out_of_order():
            for _ in range(12):
                client.assert_served()
            number = next(numbers)
            made = step("scan", tensor([number, 1, 1]), {"buffer": number, "new": True})
            first = client.message("run", steps=[made])
            second = client.message(
                "run", after=first["id"], steps=[step("scan", resident(number, 3))]
            )
            replies = [client.send(msgpack.packb(each), each["id"]) for each in (second, first)]
            out = unpack_reply(replies[0]())["steps"][0]["outputs"]["out"]
            assert unpack_reply(replies[1]())["status"] == "ok"
            assert values_of(out) == [number, 2 * number + 1, 3 * number + 3]

        repeat_until(client, send_out_of_order, calls=4, jobs=40)


def test_it_can_be_turned_off(start_daemon):
    with Lane(start_daemon(*POLLING, "--no-polling", validate=False).dir) as client:
        assert polling(client)["state"] == "off"


def test_it_is_off_on_a_driver_where_it_was_not_measured(start_daemon):
    with Lane(start_daemon(validate=False).dir) as client:
        for _ in range(100):
            client.assert_served()
        status = client.status()
        is_measured = status["device"]["driver"].startswith("NVIDIA 580.")
        assert (polling(client)["state"] != "off") == is_measured
