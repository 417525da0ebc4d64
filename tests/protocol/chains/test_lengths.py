"""Tests chains whose lengths depend on their data, on both transports."""

import numpy as np
import pytest
from arrays import array_of, assert_same_bits, described, make_step, results
from lane import Lane
from test_chains import X, after, copy
from wire import MIB, assert_refused, decode, encode, receive, resident

KEPT = X[X != 0]
COMPACT = make_step("compact", {"x": X, "mask": X})
NOTHING = make_step("compact", {"x": X, "mask": X * 0})
FOUND = after(0)


def compact_into(**output):
    return make_step("compact", {"x": X, "mask": X}, {"out": output})


@pytest.fixture
def client(daemon, connect, neighbour):
    with connect(daemon) as connected:
        yield connected


FOLLOWERS = {
    "scan": ({"x": FOUND}, {}, KEPT.cumsum()),
    "reduce": ({"x": FOUND}, {"op": "min"}, KEPT.min()),
    "softmax": ({"x": FOUND}, {"out_dtype": "f32"}, np.exp(1.0 * KEPT) / np.exp(1.0 * KEPT).sum()),
    "copy": ({"x": FOUND}, {}, KEPT),
    "sort": ({"x": FOUND}, {}, np.sort(KEPT)),
    "topk": ({"x": FOUND}, {"k": 2, "smallest": True}, np.sort(KEPT)[:2]),
    "histogram": ({"x": FOUND}, {"bins": 10}, np.bincount(KEPT)),
    "gather": ({"x": X, "indices": FOUND}, {}, X[KEPT]),
    "map": ({"a": FOUND, "b": KEPT}, {"op": "mul"}, KEPT * KEPT),
    "compact": ({"x": FOUND, "mask": KEPT & 1}, {}, KEPT[KEPT & 1 != 0]),
    "runs": ({"x": FOUND}, {}, np.flatnonzero(np.r_[1, np.diff(KEPT), 1])),
    "searchsorted": ({"x": np.sort(X), "queries": FOUND}, {}, np.sort(X).searchsorted(KEPT)),
}


@pytest.mark.parametrize("operation", FOLLOWERS)
def test_an_operation_takes_a_found_length_as_it_would_any(client, operation):
    inputs, options, expected = FOLLOWERS[operation]
    (chained,) = results(client, COMPACT, make_step(operation, inputs, **options)).values()
    np.testing.assert_allclose(chained, expected, rtol=5e-5)
    direct = {name: KEPT if value is FOUND else value for name, value in inputs.items()}
    (alone,) = results(client, make_step(operation, direct, **options)).values()
    assert_same_bits(chained, alone)


def test_a_phase_ends_only_where_a_length_is_needed(client):
    steps = [
        COMPACT,
        COMPACT,
        make_step("sort", {"x": after(0), "values": after(1)}),
        make_step("runs", {"x": after(2)}),
        make_step("reduce", {"x": after(2, output="values"), "segments": after(3)}),
    ]
    for length, phases in [(2, 1), (5, 3)]:
        before = client.status()["jobs"]
        sums = results(client, *steps[:length])["out"]
        assert client.status()["jobs"] - before == phases
    assert sums.tolist() == [KEPT[key == KEPT].sum() for key in np.unique(KEPT)]


def test_describe_gives_the_largest_length_and_run_the_true_one(client):
    steps = [compact_into(shape=[10]), copy(FOUND), make_step("reduce", {"x": FOUND})]
    for command, length in [("describe", 10), ("run", len(KEPT))]:
        outputs = [step["outputs"]["out"] for step in client.call(command, steps=steps)["steps"]]
        shapes = [(output["shape"], output.get("varying_axes")) for output in outputs]
        assert shapes == [([length], [0]), ([length], [0]), ([], None)]
    assert outputs[0]["data"] == outputs[1]["data"] == KEPT.tobytes()
    assert results(client, NOTHING, copy(FOUND))["out"].shape == (0,)


def test_a_result_takes_the_start_of_its_output(client):
    buffer = client.upload([8] * 24)
    results(client, compact_into(buffer=buffer), copy(FOUND, buffer=buffer, offset=48))
    assert client.download(buffer, 24) == 2 * [*KEPT, 8, 8, 8]


def test_gaps_that_a_short_result_leaves_are_zeroes(client):
    ones = np.ones((2, 1), np.uint32)
    rows = make_step("map", {"a": FOUND, "b": ones}, {"out": {"strides": [12, 1]}}, op="mul")
    results(client, make_step("copy", {"x": np.full(256, 7, np.uint32)}))
    assert decode(client.run(COMPACT, rows)["data"]) == [*KEPT, 0, 0, 0, *KEPT]


def test_what_cannot_hold_the_largest_length_is_refused_before_anything_runs(client):
    buffer = client.alloc(KEPT.nbytes)
    first = copy(KEPT, buffer=buffer)
    many = described(X[:1], shape=[5 * MIB], strides=[0], data=X[:1].tobytes())
    for steps, status, words in [
        ([compact_into(buffer=buffer)], "bad_argument", "step 1: output out: 48 bytes"),
        ([COMPACT, copy(after(1, shape=[1]))], "bad_argument", "step 2: input x: it cannot"),
        ([make_step("compact", {"x": many, "mask": many})], "too_large", "less room"),
    ]:
        assert_refused(client.ask("run", steps=[first, *steps]), status, words)
    assert client.download(buffer, len(KEPT)) == [0] * len(KEPT)


def test_too_small_an_output_names_the_step_and_both_lengths(client):
    for blamed, steps in enumerate(
        [[compact_into(shape=[8]), copy(FOUND)], [COMPACT, copy(FOUND, shape=[8])]]
    ):
        message = f"step {blamed}: output out: shape has room for [8], but the result's is [9]"
        assert_refused(client.ask("run", steps=steps), "bad_argument", message)
    assert_same_bits(results(client, compact_into(shape=[9]))["out"], KEPT)


@pytest.mark.parametrize("flags", [[], ["--no-import"]])
@pytest.mark.parametrize("before", [0, 1])
def test_steps_before_one_that_its_length_refuses_take_effect(start_daemon, flags, before):
    with Lane(start_daemon(*flags).dir) as client:
        buffer, memory = client.share(144)
        memory[:144] = encode([8] * 36)
        steps = [
            compact_into(buffer=buffer),
            *[copy(FOUND, buffer=buffer, offset=48)] * before,
            make_step("topk", {"x": FOUND}, k=10),
            copy(X, buffer=buffer, offset=96),
        ]
        assert_refused(client.ask("run", steps=steps), "bad_argument", f"step {1 + before}: k is")
        assert decode(memory[:144]) == (1 + before) * [*KEPT, 8, 8, 8] + (2 - before) * [8] * 12


def test_later_requests_follow_the_last_phase(client):
    source, target = client.upload([1, 2, 3]), client.alloc(48)
    steps = [COMPACT, copy(FOUND, buffer=target), copy(resident(source, 3))]
    chain = client.start("run", steps=steps, stats=True)
    write = client.start("write", buffer=source, data=bytes(12), after=chain.id)
    read = client.start("read", buffer=target, size=KEPT.nbytes, after=write.id)
    reply = receive(chain)
    assert array_of(reply["steps"][2]["outputs"]["out"]).tolist() == [1, 2, 3]
    assert reply["stats"]["gpu_ns"] > 0
    assert (receive(write)["status"], receive(read)["data"]) == ("ok", KEPT.tobytes())


def test_a_step_that_needs_more_scratch_for_fewer_elements_gets_it_if_it_fits(start_daemon):
    """topk sorts everything once k is over half of the length, and selects before that. Its scratch
    here is too large to share a slab."""
    x = np.random.default_rng(1).integers(1, 2**16, 160_000, np.uint16)
    fewer = np.r_[x[:-1], np.uint16(0)]
    with Lane(start_daemon("--max-memory", "8M", "--max-spill", "0").dir) as client:

        def top(keys, *between):
            topk = make_step("topk", {"x": FOUND}, ["keys", "indices"], k=80_000)
            compact = make_step("compact", {"x": keys, "mask": keys})
            return client.ask("run", steps=[compact, *between, topk])

        keys = array_of(top(fewer)["steps"][1]["outputs"]["keys"])
        assert_same_bits(keys, np.sort(fewer)[::-1][:80_000])
        assert client.status()["memory"]["used_bytes"] == 0

        size = 8 * MIB
        while True:
            filler = client.alloc(size)
            if top(x)["status"] == "ok":
                break
            client.call("free", buffer=filler)
            size -= MIB // 4
        assert_refused(top(fewer), "no_memory", "step 1", "more bytes")
        reader = make_step("gather", {"x": FOUND, "indices": np.int64([0])})
        assert_refused(top(fewer, reader), "no_memory", "step 2", "more bytes")
        assert client.status()["memory"]["used_bytes"] == size


@pytest.mark.parametrize("limit", ["--max-memory", "--max-client-memory"])
def test_scratch_that_a_shorter_length_outgrows_may_spill(start_daemon, limit):
    """The limit leaves the job just the scratch that it needs at the full length."""
    x = np.random.default_rng(1).integers(1, 2**16, 160_000, np.uint16)
    x[-1] = 0
    topk = make_step("topk", {"x": FOUND}, ["keys", "indices"], k=80_000)
    steps = [make_step("compact", {"x": x, "mask": x}), topk]
    with Lane(start_daemon().dir) as client:
        needed = client.call("describe", steps=steps)["scratch_bytes"]
    with Lane(start_daemon(limit, needed + MIB // 16).dir) as client:
        keys = array_of(client.call("run", steps=steps)["steps"][1]["outputs"]["keys"])
        assert_same_bits(keys, np.sort(x)[::-1][:80_000])
        status = client.status()
        assert status["spill_memory"]["spilled_bytes"] > 0
        assert status["user"]["spill_bytes"] == status["user"]["scratch_bytes"] == 0
