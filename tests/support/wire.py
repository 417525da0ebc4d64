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
PREPARED_MARK = 0xC1
PREPARED_RUN = struct.Struct("<BBhIQQQ")
PLAIN_SUCCESS = struct.Struct("<QQ")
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


def unpack_reply(data):
    """Gives a prepared run's plain success as a map too, which has only `id` and `status`."""
    if data[0] != PREPARED_MARK:
        return msgpack.unpackb(data)
    mark, id = PLAIN_SUCCESS.unpack(data)
    assert mark == PREPARED_MARK
    return {"id": id, "status": "ok"}


def receive(channel):
    return unpack_reply(channel.recv())


def split_operands(steps):
    """Turns the steps of a `run` into those of a `prepare`, and their handles and offsets."""
    operands = []

    def listed(tensor):
        if "buffer" not in tensor:
            return tensor
        rest = dict(tensor)
        operands.append((rest.pop("buffer"), rest.pop("offset", 0)))
        return rest | {"operand": len(operands) - 1}

    def converted(step):
        sides = [side for side in ("inputs", "outputs") if side in step]
        return step | {side: {k: listed(v) for k, v in step[side].items()} for side in sides}

    return [converted(step) for step in steps], operands


def prepared_run(id, program, operands, after=0, stats=False, priority=0, deadline_us=None):
    flags = stats | 2 * (deadline_us is not None)
    header = PREPARED_RUN.pack(PREPARED_MARK, flags, priority, program, id, after, deadline_us or 0)
    return header + b"".join(struct.pack("<QQ", *operand) for operand in operands)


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
        self.programs = {}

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

    def packed_repeat(self, steps, id=None, **keys):
        """Prepares the steps of a `run` unless it has before, and packs a prepared run of them."""
        source, operands = split_operands(steps)
        if repr(source) not in self.programs:
            self.call("prepare", program=len(self.programs), steps=source)
            self.programs[repr(source)] = len(self.programs)
        id = next(self.ids) if id is None else id
        return prepared_run(id, self.programs[repr(source)], operands, **keys)

    def repeat(self, steps, **keys):
        """Is like ask("run"), but in the prepared form."""
        return self.exchange(self.packed_repeat(steps, **keys))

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
