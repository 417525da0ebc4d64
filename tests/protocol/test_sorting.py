"""Tests sort, topk and histogram against NumPy on both transports, and what each refuses."""

import numpy as np
import pytest
from arrays import assert_same_bits, described, make_step, results, stable_order
from wire import assert_refused, in_place, receive, resident, step

RANDOM = np.random.default_rng(4)
KEYS = RANDOM.integers(0, 2**32, 5000, np.uint32)
FEW = KEYS[:4]
FLOATS = RANDOM.choice(
    np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 1.5], np.float32), (7, 30)
)


@pytest.fixture
def client(daemon, connect, neighbour):
    with connect(daemon) as connected:
        yield connected
        connected.assert_served()


@pytest.mark.parametrize(("axis", "descending"), [(-1, False), (0, True)])
def test_sort_gives_three_outputs(client, axis, descending):
    values = KEYS[: FLOATS.size].reshape(FLOATS.shape)
    inputs, names = {"x": FLOATS, "values": values}, ["keys", "indices", "values"]
    out = results(client, make_step("sort", inputs, names, axis=axis, descending=descending))
    order = stable_order(FLOATS, axis, descending)
    assert_same_bits(out["indices"], order)
    assert_same_bits(out["keys"], np.take_along_axis(FLOATS, order, axis))
    assert_same_bits(out["values"], np.take_along_axis(values, order, axis))


@pytest.mark.parametrize(("k", "smallest"), [(0, False), (9, False), (30, True)])
def test_topk(client, k, smallest):
    out = results(
        client, make_step("topk", {"x": FLOATS}, ["keys", "indices"], k=k, smallest=smallest)
    )
    order = stable_order(FLOATS, descending=not smallest)[:, :k]
    assert_same_bits(out["indices"], order)
    assert_same_bits(out["keys"], np.take_along_axis(FLOATS, order, -1))


def test_histogram(client):
    x = (KEYS % 37).reshape(50, 100)
    out = results(client, make_step("histogram", {"x": x}, bins=40))
    assert_same_bits(out["out"], np.bincount(x.ravel(), minlength=40))


def test_histogram_and_sort_offset_make_a_radix_sort(client):
    """The tile does not divide the length, and the scatter is the plain loop."""
    tile, digits = 384, 256
    groups = -(-len(KEYS) // tile)
    counts = described(np.empty((groups, digits), np.int64), buffer=client.alloc(groups * 2048))
    keys, origins = KEYS, np.arange(len(KEYS))
    for low in range(0, 32, 8):
        offsets = results(
            client,
            make_step(
                "histogram", {"x": keys}, {"out": counts}, bits=f"{low}:{low + 8}", tile=tile
            ),
            make_step("sort_offset", {"counts": counts}),
        )["out"].tolist()
        sources = [None] * len(keys)
        for source, key in enumerate(keys.tolist()):
            row, digit = offsets[source // tile], (key >> low) % digits
            sources[row[digit]] = source
            row[digit] += 1
        keys, origins = keys[sources], origins[sources]
    assert_same_bits(keys, np.sort(KEYS))
    assert_same_bits(origins, stable_order(KEYS))


@pytest.mark.parametrize(
    ("inputs", "names", "options", "expected"),
    [
        (["x"], None, {}, {"keys": "bf16"}),
        (["x", "values"], None, {}, {"keys": "bf16", "values": "i8"}),
        (["x", "values"], ["values"], {}, {"values": "i8"}),
        (["x"], ["indices"], {}, {"indices": "i64"}),
        (["x"], ["keys"], {"out_dtype": "f32"}, {"keys": "f32"}),
        (["x"], ["keys", "indices"], {"out_dtype": "u32"}, {"keys": "bf16", "indices": "u32"}),
    ],
)
def test_a_sort_gives_the_outputs_that_it_names(client, inputs, names, options, expected):
    types = {"x": "bf16", "values": "i8"}
    tensors = {name: {"dtype": types[name], "shape": [3, 5]} for name in inputs}
    reply = client.call("describe", steps=[make_step("sort", tensors, names, **options)])
    assert reply["steps"][0]["outputs"] == {
        name: {"dtype": dtype, "shape": [3, 5]} for name, dtype in expected.items()
    }


def on_few(operation, outputs=None, **options):
    return make_step(operation, {"x": FEW}, outputs, **options)


BAD_STEPS = {
    "bits past the key": (on_few("sort", bits="8:33"), "bits"),
    "bits of signed keys": (make_step("sort", {"x": FEW.view("i4")}, bits="0:8"), "i32"),
    "bits of floats": (make_step("histogram", {"x": FLOATS}, bits="0:8"), "f32"),
    "no k": (on_few("topk"), "k"),
    "negative k": (on_few("topk", k=-1), "-1"),
    "k past the length": (on_few("topk", k=5), "5"),
    "k that wraps": (on_few("topk", k=2**32 + 1), str(2**32 + 1)),
    "topk's values": (on_few("topk", ["values"], k=1), "values"),
    "sort's out": (on_few("sort", ["out"]), "out"),
    "values in only": (make_step("sort", {"x": FEW, "values": FEW}, ["keys"]), "values"),
    "values out only": (on_few("sort", ["keys", "values"]), "values"),
    "values' shape": (make_step("sort", {"x": FEW, "values": FEW[:3]}), "[3]"),
    "float indices": (on_few("sort", ["indices"], out_dtype="f32"), "f32"),
    "neither bins nor bits": (on_few("histogram"), "bins"),
    "both bins and bits": (on_few("histogram", bins=4, bits="0:2"), "bins"),
    "negative bins": (on_few("histogram", bins=-1), "bins"),
    "empty tiles": (on_few("histogram", bins=4, tile=0), "tile"),
    "floats in bins": (make_step("histogram", {"x": FLOATS}, bins=4), "f32"),
}


def test_bad_steps(client):
    for name, (bad, word) in BAD_STEPS.items():
        reply = client.ask("run", steps=[bad])
        assert reply["status"] == "bad_argument", (name, reply)
        assert word in reply["message"], (name, reply)


def test_malformed_bits(client):
    for bits in "", "8", "8:", ":8", "8:8", "9:8", "-1:8", "0:65", "0:8:9", " 0:8", "0:8\0", "a:b":
        assert_refused(
            client.ask("run", steps=[on_few("sort", bits=bits)]), "bad_argument", "LO:HI"
        )
    assert_refused(client.ask("run", steps=[on_few("sort", bits=[0, 8])]), "bad_message", "bits")


def test_overlapping_outputs(client):
    buffer = client.upload(range(16))
    inputs = {"x": resident(buffer, 4), "values": resident(buffer, 4, offset=16)}
    for keys, values in (32, 32), (32, 44), (32, 0), (16, 32), (0, 20), (4, 32):
        offsets = {"keys": keys, "values": values}
        outputs = {name: {"buffer": buffer, "offset": at} for name, at in offsets.items()}
        reply = client.ask("run", steps=[make_step("sort", inputs, outputs)])
        assert_refused(reply, "bad_argument", "overlap")
    assert client.download(buffer, 16) == list(range(16))


@pytest.mark.parametrize("stray", [40, 2**32 - 1])
def test_a_value_outside_the_bins_fails_its_job_alone(client, stray):
    """The jobs wait for a request that is sent last, so they reach the device together."""
    good = KEYS % 40
    bad = good.copy()
    bad[-1] = stray
    first, last, gate = client.upload([1]), client.upload([1]), next(client.ids)

    def start(x):
        steps = [in_place(first, initial=1), make_step("histogram", {"x": x}, bins=40)]
        return client.start("run", after=gate, steps=[*steps, in_place(last, initial=1)])

    started = [start(x) for x in (good, bad, good)]
    client.call("hello", id=gate)
    before, failed, after = map(receive, started)
    assert_refused(failed, "bad_argument", "step 1", "bins")
    for reply in before, after:
        assert reply["steps"][1]["outputs"]["out"]["data"] == np.bincount(good).tobytes()
    assert (client.download(first, 1), client.download(last, 1)) == ([4], [3])


def test_narrow_integers_sum_in_64_bits(client):
    x = np.full(1000, -30000, np.int16)
    assert_same_bits(results(client, make_step("reduce", {"x": x}))["out"], np.array(x.sum()))


def test_bf16_is_the_upper_half_of_f32(client):
    upper = np.array([0x3F80, 0xC049, 0x7F7F, 0xFF80], np.uint16)
    x = {"dtype": "bf16", "shape": [4], "data": upper.tobytes()}
    widened = client.run(step("copy", x, out_dtype="f32"))["data"]
    assert widened == (upper.astype(np.uint32) << 16).tobytes()
