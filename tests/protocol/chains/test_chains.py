"""Tests steps that read earlier steps' outputs, on both transports."""

import numpy as np
import pytest
from arrays import array_of, assert_same_bits, described, make_step, results
from lane import Lane
from observe import paused
from wire import MIB, assert_refused, receive, resident

X = np.array([5, 0, 3, 9, 0, 3, 7, 1, 0, 4, 4, 2], np.uint32)
SCAN = make_step("scan", {"x": X})


def after(step, **keys):
    return {"step": step, **keys}


def copy(x, **output):
    return make_step("copy", {"x": x}, {"out": output})


@pytest.fixture
def client(daemon, connect, neighbour):
    with connect(daemon) as connected:
        yield connected


def test_a_reply_has_the_outputs_that_are_listed_or_that_no_step_reads(client):
    steps = [
        SCAN,
        make_step("scan", {"x": after(0)}, ["out"]),
        make_step("sort", {"x": X}, ["keys"]),
        make_step("copy", {"x": after(2, output="indices")}),
        make_step("scan", {"x": after(1)}),
    ]
    ran = [step["outputs"] for step in client.call("run", steps=steps)["steps"]]
    assert [list(outputs) for outputs in ran] == [[], ["out"], ["keys"], ["out"], ["out"]]
    twice = X.cumsum().cumsum()
    expected = [twice, np.sort(X), np.argsort(X, kind="stable"), twice.cumsum()]
    for outputs, values in zip(ran[1:], expected, strict=True):
        (output,) = outputs.values()
        assert array_of(output).tolist() == values.tolist()
        del output["data"]
    assert [step["outputs"] for step in client.call("describe", steps=steps)["steps"]] == ran


def test_a_later_write_to_its_buffer_does_not_change_a_kept_output(client):
    buffer = client.alloc(X.nbytes)
    steps = [
        make_step("scan", {"x": X}, {"out": {"buffer": buffer}}),
        copy(X[:2], buffer=buffer),
        copy(after(0)),
    ]
    assert results(client, *steps)["out"].tolist() == X.cumsum().tolist()
    assert client.download(buffer, 4) == [5, 0, 8, 17]


VIEWS = {
    "reshape": ({"shape": [3, 4]}, lambda sums: sums.reshape(3, 4)),
    "slice": ({"shape": [5], "offset": 28}, lambda sums: sums[7:]),
    "transpose": ({"shape": [4, 3], "strides": [1, 4]}, lambda sums: sums.reshape(3, 4).T),
    "broadcast": ({"shape": [9], "strides": [0], "offset": 44}, lambda sums: sums[[11] * 9]),
    "empty": ({"shape": [0], "offset": 48}, lambda sums: sums[:0]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_of_a_result(client, name):
    keys, view = VIEWS[name]
    actual = results(client, SCAN, copy(after(0, **keys)))["out"]
    assert_same_bits(actual, view(X.cumsum(dtype=np.uint32)))


BAD_LINKS = {
    "itself": (after(1), "bad_argument", "earlier step"),
    "later": (after(2), "bad_argument", "earlier step"),
    "far": (after(2**32), "bad_argument", "earlier step"),
    "negative": (after(-1), "bad_argument", "negative"),
    "unknown output": (after(0, output="keys"), "bad_argument", 'unknown output "keys"'),
    "no step": ({"output": "out"}, "bad_message", '"step" is missing'),
    "dtype": (after(0, dtype="u32"), "bad_message", '"dtype"'),
    "buffer": (after(0, buffer=1), "bad_message", '"buffer"'),
    "offset alone": (after(0, offset=4), "bad_message", "offset needs"),
    "strides alone": (after(0, strides=[1]), "bad_message", "strides needs"),
    "long view": (after(0, shape=[13]), "bad_argument", "past the end of step 0's result"),
    "wide view": (after(0, shape=[2], strides=[12]), "bad_argument", "past the end"),
    "wrapping view": (after(0, shape=[2], offset=2**64 - 4), "bad_argument", "past the end"),
    "misaligned view": (after(0, shape=[2], offset=2), "bad_argument", "multiple"),
}


def test_a_bad_link_is_refused_by_its_step_before_anything_runs(client):
    buffer = client.alloc(X.nbytes)
    for link, status, words in BAD_LINKS.values():
        reply = client.ask("run", steps=[copy(X, buffer=buffer), copy(link), SCAN])
        assert_refused(reply, status, words)
        assert reply["message"].startswith("step 1: input x: ")
    reply = client.ask("run", steps=[SCAN, copy(X, **after(0))])
    assert_refused(reply, "bad_message", "step 1: output out", '"step"')
    assert client.download(buffer, len(X)) == [0] * len(X)


def test_a_repeated_chain_uses_its_new_handles_and_offsets(client):
    source, target = client.upload(range(8)), client.alloc(64)
    for turn in range(4):
        steps = [
            make_step("scan", {"x": resident(source, 3, offset=4 * turn)}),
            copy(after(0, shape=[1], offset=4 * (turn // 2)), buffer=target, offset=4 * turn),
        ]
        reply = client.repeat(steps)
        assert reply["status"] == "ok", reply
    assert client.download(target, 4) == [0, 1, 2 + 3, 3 + 4]


def test_sixty_steps_need_memory_for_two_results(start_daemon):
    x = np.arange(MIB // 2, dtype=np.uint32)
    with Lane(start_daemon("--max-memory", "5M", "--max-spill", "0").dir) as client:
        steps = [make_step("copy", {"x": after(i - 1) if i else x}) for i in range(60)]
        assert_same_bits(results(client, *steps)["out"], x)
        assert client.status()["memory"]["used_bytes"] == 0
        reply = client.ask("run", steps=[*steps, copy(after(0, shape=[1]))])
        assert_refused(reply, "no_memory", f"{3 * x.nbytes} bytes")


def test_a_kept_output_may_be_larger_than_a_message(client):
    x = described(X[:1], shape=[5 * MIB], strides=[0], data=X[:1].tobytes())
    last = copy(after(0, shape=[2], offset=20 * MIB - 8))
    assert results(client, make_step("copy", {"x": x}), last)["out"].tolist() == [5, 5]


def test_chains_batch_with_other_clients_jobs(daemon, neighbour):
    chain = [SCAN, make_step("scan", {"x": after(0)})]
    phases = [make_step("compact", {"x": X, "mask": X}), make_step("scan", {"x": after(0)})]
    expected = [X.cumsum().cumsum(), X[X != 0].cumsum(), X.cumsum()]
    with Lane(daemon.dir) as first, Lane(daemon.dir) as second, Lane(daemon.dir) as third:
        work = [(first, chain), (second, phases), (third, [SCAN])]
        shared = 0
        for _ in range(20):  # The first round builds kernels, and any may meet a slow allocation.
            with paused(daemon):
                jobs = [client.start("run", steps=steps, stats=True) for client, steps in work]
            replies = [receive(job) for job in jobs]
            for reply, values in zip(replies, expected, strict=True):
                assert array_of(reply["steps"][-1]["outputs"]["out"]).tolist() == values.tolist()
            if (shared := min(reply["stats"]["batch_clients"] for reply in replies)) == 3:
                break
        assert shared == 3
