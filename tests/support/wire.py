"""Helpers for messages, and a client in stock pynng, written from docs/user/protocol.md."""

import itertools
import struct
import time
from collections import namedtuple

import msgpack
import pynng

PATIENCE_SECONDS = 60
MIB = 1 << 20
FORMATS = {
    "u32": "I",
    "i32": "i",
    "u64": "Q",
    "i64": "q",
    "f16": "e",
    "f32": "f",
    "f64": "d",
    "u8": "B",
}
Started = namedtuple("Started", ["id", "recv"])


def encode(values, dtype="u32"):
    return struct.pack(f"<{len(values)}{FORMATS[dtype]}", *values)


def decode(data, dtype="u32"):
    return [value for (value,) in struct.iter_unpack(f"<{FORMATS[dtype]}", data)]


def tensor(values, dtype="u32", **keys):
    return {"dtype": dtype, "shape": [len(values)], "data": encode(values, dtype), **keys}


def resident(buffer, length, **keys):
    return {"dtype": "u32", "shape": [length], "buffer": buffer, **keys}


def step(operation, x, out=None, **options):
    outputs = {} if out is None else {"outputs": {"out": out}}
    return {"operation": operation, "inputs": {"x": x}, "options": options, **outputs}


def in_place(buffer, **options):
    """A step that folds `initial` into the first u32 of a buffer."""
    return step("scan", resident(buffer, 1), {"buffer": buffer}, **options)


def count_copies(x, length):
    """A step that counts `length` copies of x, a 0, which it first writes out in scratch."""
    return step("histogram", {**x, "shape": [length], "strides": [0]}, bins=1, out_dtype="u32")


def values_of(output):
    return decode(output["data"], output["dtype"])


def receive(channel):
    return msgpack.unpackb(channel.recv())


def assert_refused(reply, status, *words):
    assert reply["status"] == status, reply
    assert all(word in reply["message"] for word in words), reply
    assert reply["message"]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class Connection:
    """A client of either transport. A subclass adds exchange(), send() and close()."""

    def __init__(self):
        self.ids = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def message(self, command, **keys):
        return {"version": 1, "id": next(self.ids), "command": command, **keys}

    def ask(self, command, **keys):
        """Sends a request and returns its reply, whatever its status."""
        message = self.message(command, **keys)
        reply = self.exchange(msgpack.packb(message))
        assert (reply["version"], reply["id"]) == (1, message["id"])
        return reply

    def call(self, command, **keys):
        reply = self.ask(command, **keys)
        assert reply["status"] == "ok", reply
        return reply

    def start(self, command, **keys):
        """Sends a request without waiting. Pass the result to receive() for the reply."""
        message = self.message(command, **keys)
        return Started(message["id"], self.send(msgpack.packb(message), message["id"]))

    def run(self, *steps):
        """Runs the steps, and returns the last one's output."""
        return self.call("run", steps=steps)["steps"][-1]["outputs"]["out"]

    def alloc(self, size):
        return self.call("alloc", size=size)["buffer"]

    def upload(self, values):
        buffer = self.alloc(4 * len(values))
        self.call("write", buffer=buffer, data=encode(values))
        return buffer

    def download(self, buffer, length):
        return decode(self.call("read", buffer=buffer, size=4 * length)["data"])

    def status(self):
        return self.call("status")

    def assert_served(self):
        assert values_of(self.run(step("scan", tensor([3, 1, 4])))) == [3, 4, 8]


class Client(Connection):
    """A client of the nng transport."""

    def __init__(self, url, resend_time=-1):
        super().__init__()
        self.socket = pynng.Req0(
            resend_time=resend_time,
            recv_timeout=PATIENCE_SECONDS * 1000,
            send_timeout=PATIENCE_SECONDS * 1000,
        )
        self.socket.dial(url, block=True)
        self.contexts = []

    def close(self):
        for context in self.contexts:
            context.close()
        self.socket.close()

    def exchange(self, data):
        self.socket.send(data)
        return receive(self.socket)

    def send(self, data, id):
        """Sends the bytes, and returns a function that waits for the reply's bytes."""
        context = self.socket.new_context()
        self.contexts.append(context)
        context.send(data)
        return context.recv
