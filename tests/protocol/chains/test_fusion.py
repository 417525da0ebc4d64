"""Tests that a chain's elementwise steps fuse, and that nothing but memory shows it."""

import numpy as np
import pytest
from arrays import array_of, assert_same_bits, described, make_step, results
from test_chains import after
from wire import MIB, resident

RNG = np.random.default_rng(21)
A, B = RNG.normal(size=(2, 37, 130)).astype(np.float32)
ROW = RNG.normal(size=130).astype(np.float32)


def mapped(op, a, b=None, **options):
    return make_step("map", {"a": a} if b is None else {"a": a, "b": b}, op=op, **options)


@pytest.fixture
def client(daemon, connect):
    with connect(daemon) as connected:
        yield connected


def test_a_broadcast_product_is_summed_without_being_stored(start_daemon, connect):
    """The product would take 32 MiB, which this daemon cannot spare."""
    left = RNG.integers(0, 9, (256, 1, 128)).astype(np.float32)
    right = RNG.integers(0, 9, (256, 128)).astype(np.float32)
    product, total = mapped("mul", left, right), make_step("reduce", {"x": after(0)}, axis=-1)
    with connect(start_daemon("--max-memory", "24M", "--max-spill", "0")) as client:
        shapes = mapped("mul", described(left), described(right))
        assert client.call("describe", steps=[shapes, total])["scratch_bytes"] < MIB // 16
        assert_same_bits(results(client, product, total)["out"], left[:, 0] @ right.T)

        unfused = [shapes, make_step("topk", {"x": after(0)}, k=1)]
        assert client.call("describe", steps=unfused)["scratch_bytes"] >= 32 * MIB


CHAINS = {
    "sum of squares": [
        mapped("sub", A, B),
        mapped("mul", after(0), after(0)),
        mapped("add", after(1), ROW),
        make_step("reduce", {"x": after(2)}),
    ],
    "rounded between steps": [
        mapped("mul", A, B, out_dtype="f16"),
        make_step("copy", {"x": after(0)}, out_dtype="f32"),
        mapped("add", after(1), A),
        make_step("scan", {"x": after(2)}),
    ],
    "chosen": [
        mapped("gt", A, scalar=0),
        make_step("fill", {}, value=0.1, out_dtype="f32"),
        make_step("where", {"condition": after(0), "a": B, "b": after(1)}),
        make_step("reduce", {"x": after(2)}, axis=0),
    ],
    "positions": [
        make_step("arange", {}, length=ROW.size, start=5, step=3),
        mapped("lt", ROW, scalar=0),
        make_step("compact", {"x": after(0), "mask": after(1)}),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_gives_the_bytes_of_its_steps_run_apart(client, name):
    apart = []
    for step in CHAINS[name]:
        inputs = {
            key: apart[tensor["step"]] if "step" in tensor else tensor
            for key, tensor in step["inputs"].items()
        }
        apart.append(client.run(step | {"inputs": inputs}))
    assert_same_bits(results(client, *CHAINS[name])["out"], array_of(apart[-1]))


def test_a_fold_reads_nothing_past_a_short_strided_source(start_daemon, connect):
    """A specialised kernel reads runs of elements. A run here would end far outside the buffer."""
    stride = 64 * MIB
    with connect(start_daemon("--tune", "general_runs=0")) as client:
        buffer = client.alloc(stride + 1)
        client.call("write", buffer=buffer, data=b"\x03")
        client.call("write", buffer=buffer, offset=stride, data=b"\x05")
        sums = mapped("add", resident(buffer, 2, dtype="u8", strides=[stride]), scalar=1)
        for fold, expected in ("reduce", 6), ("scan", [4, 6]):
            last = make_step(fold, {"x": after(0)}, op="max")
            assert results(client, sums, last)["out"].tolist() == expected


@pytest.mark.parametrize("reader", ["map", "scan"])
def test_a_cached_plan_stays_right_when_its_input_and_output_come_to_overlap(client, reader):
    """A fused reader would overwrite elements that the first step has yet to read."""
    length = 20_000
    start = np.arange(2 * length, dtype=np.uint32)
    buffer, other = client.alloc(start.nbytes), client.alloc(start.nbytes)
    places = [(other, 0), (other, 0), (buffer, 4000), (buffer, 0), (buffer, length), (buffer, 1)]
    for target, first in places * 2:
        client.call("write", buffer=buffer, data=start.tobytes())
        last = (
            mapped("add", after(0), scalar=1)
            if reader == "map"
            else make_step("scan", {"x": after(0)})
        )
        steps = [
            mapped("mul", resident(buffer, length, offset=0), scalar=3),
            last | {"outputs": {"out": {"buffer": target, "offset": 4 * first}}},
        ]
        reply = client.repeat(steps)
        assert reply["status"] == "ok", reply
        tripled = 3 * start[:length]
        expected = tripled + 1 if reader == "map" else tripled.cumsum(dtype=np.uint32)
        data = client.call("read", buffer=target, offset=4 * first, size=4 * length)["data"]
        assert_same_bits(np.frombuffer(data, np.uint32), expected)
