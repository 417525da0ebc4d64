"""Tests that rewriting shared memory during a sort or a scatter can spoil only its result."""

import contextlib
import itertools
import threading

import numpy as np
import pytest
from arrays import described, make_step

POISON = 0xDEADBEEF
GUARD = 0xA5
GUARD_BYTES = 4096
# An index made of this byte is far out of range.
SCRIBBLE = 0x7B
ROWS, LONG = (30, 300), (12_001,)
# Indices as wide as the values share their kernels.
NARROW = {"out_dtype": "u32"}

# Each job is an operation, its inputs' shape, its outputs and its options.
JOBS = {
    "rows": ("sort", ROWS, ["keys", "indices", "values"], NARROW),
    "long keys": ("sort", LONG, ["keys"], {}),
    "long indices": ("sort", LONG, ["keys", "indices"], NARROW),
    "long values": ("sort", LONG, ["keys", "values"], {}),
    "small k": ("topk", LONG, ["keys", "indices"], {"k": 20, **NARROW}),
    "large k": ("topk", LONG, ["keys", "indices"], {"k": 3000, **NARROW}),
    "histogram": ("histogram", LONG, ["out"], {"bits": "24:32", "tile": 1000}),
}


class Output:
    """An output between guards, in a shared or a resident buffer that starts as guard bytes."""

    def __init__(self, lane, description, shared):
        self.lane, self.shape = lane, description["shape"]
        self.dtype = np.dtype({"u32": "u4", "i64": "i8"}[description["dtype"]])
        self.size = 2 * GUARD_BYTES + self.dtype.itemsize * int(np.prod(self.shape))
        self.buffer, self.memory = (
            lane.share(self.size) if shared else (lane.alloc(self.size), None)
        )
        self.tensor = {"buffer": self.buffer, "offset": GUARD_BYTES}
        lane.call("write", buffer=self.buffer, data=bytes([GUARD]) * self.size)

    def within(self, data):
        inner = np.frombuffer(data, np.uint8, self.size)[GUARD_BYTES:-GUARD_BYTES]
        return inner.view(self.dtype).reshape(self.shape)

    def filled_with(self, byte):
        return np.frombuffer(bytes([byte]) * 8, self.dtype)[0]

    def result(self):
        data = self.lane.call("read", buffer=self.buffer, size=self.size)["data"]
        assert data[:GUARD_BYTES] == data[-GUARD_BYTES:] == bytes([GUARD]) * GUARD_BYTES
        return self.within(data)


@contextlib.contextmanager
def rewriting(targets):
    """Rewrites arrays on a thread. Each target is an array and the contents to cycle through."""
    running, done = threading.Event(), threading.Event()

    def rewrite():
        for turn in itertools.count():
            for array, contents in targets:
                np.bitwise_or(contents[turn % len(contents)], 0, out=array)
            running.set()
            if done.is_set():
                return

    thread = threading.Thread(target=rewrite)
    thread.start()
    try:
        assert running.wait(60)
        yield
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


def poison_the_pool(client, job):
    """Fills the pool with POISON, by running the same job and by freeing buffers of each size."""
    operation, shape, names, options = job
    poison = np.full(shape, POISON, np.uint32)
    inputs = dict.fromkeys({"x"} | {"values"} & set(names), poison)
    client.call("run", steps=[make_step(operation, inputs, names, **options)])
    buffers = {client.alloc(1 << log): 1 << log for log in range(8, 21)}
    for buffer, size in buffers.items():
        client.call("write", buffer=buffer, data=POISON.to_bytes(4, "little") * (size // 4))
    for buffer in buffers:
        client.call("free", buffer=buffer)


def assert_distinct_and_within(indices, length):
    ordered = np.sort(indices)
    assert ordered.max() < length
    assert np.diff(ordered).all()


@pytest.mark.parametrize("place", ["resident", "shared", "scribbled"])
@pytest.mark.parametrize("name", JOBS)
def test_rewritten_keys_harm_only_the_order(lane, neighbour, name, place):
    operation, shape, names, options = JOBS[name]
    random = np.random.default_rng(list(f"{name} {place}".encode()))
    own = np.sort(random.integers(1, 2**32, 1000, np.uint32))
    # These contents differ widely, so that one pass's counts do not fit the next pass's keys.
    contents = [random.choice(some, shape) for some in (own, own[:1], own[-3:], own, own[-1:])]
    inputs, targets = {}, []
    for each in {"x"} | {"values"} & set(names):
        buffer, memory = lane.share(contents[0].nbytes)
        inputs[each] = described(contents[0], buffer=buffer)
        targets.append((np.ndarray(shape, np.uint32, memory), contents))
    reply = lane.call("describe", steps=[make_step(operation, inputs, names, **options)])
    outputs = {
        each: Output(lane, description, place != "resident")
        for each, description in reply["steps"][0]["outputs"].items()
    }
    if place == "scribbled":
        targets += [
            (out.within(out.memory), [out.filled_with(SCRIBBLE)]) for out in outputs.values()
        ]
    tensors = {each: out.tensor for each, out in outputs.items()}

    poison_the_pool(neighbour, JOBS[name])
    with rewriting(targets):
        lane.call("run", steps=[make_step(operation, inputs, tensors, **options)])
        found = {each: output.result() for each, output in outputs.items()}

    for each, result in found.items():
        if place == "scribbled":
            left = result[result != outputs[each].filled_with(SCRIBBLE)]
            if each == "out":
                # A count may have been added to a scribble.
                assert POISON not in left.view(np.uint32)
            else:
                assert np.isin(left, np.arange(shape[-1]) if each == "indices" else own).all()
        elif each == "indices":
            assert_distinct_and_within(result, shape[-1])
        elif each == "out":
            assert result.sum(1).tolist() == [1000] * 12 + [1]
            assert not np.delete(result, own >> 24, 1).any()
        else:
            assert np.isin(result, own).all()


@pytest.mark.parametrize("length", [3, 1000, 20_000])
def test_rewritten_indices_keep_a_scatter_within_its_output(lane, neighbour, length):
    """The lengths are those of a cached x, an uncached one, and one that sorts its indices."""
    valid = np.random.default_rng(length).integers(0, length, (2, 3000), np.uint32)
    buffer, memory = lane.share(valid[0].nbytes)
    shared = np.ndarray(valid[0].shape, np.uint32, memory)
    inputs = {
        "x": np.zeros(length, np.uint32),
        "indices": described(valid[0], buffer=buffer),
        "values": np.full(3000, 7, np.uint32),
    }
    poison_the_pool(neighbour, JOBS["long keys"])
    for contents in (list(valid), [*valid, valid[0] + length, ~valid[0]]):
        out = Output(lane, {"dtype": "u32", "shape": [length]}, shared=False)
        with rewriting([(shared, contents)]):
            reply = lane.ask("run", steps=[make_step("scatter", inputs, {"out": out.tensor})])
        if reply["status"] == "ok":
            assert out.result().max() == 7
            assert np.isin(out.result(), [0, 7]).all()
        else:
            assert (len(contents), reply["status"]) == (4, "bad_argument")
            assert (out.result() == out.filled_with(GUARD)).all()
