"""Tests outputs whose buffers the job itself makes, on both transports."""

import pytest
from wire import MIB, assert_refused, encode, receive, resident, step, tensor

ONES = tensor([1, 1, 1])


@pytest.fixture
def client(daemon, connect, neighbour):
    with connect(daemon) as connected:
        yield connected


def new(handle, **keys):
    return {"buffer": handle, "new": True, **keys}


def gather(indices, out):
    inputs = {"x": ONES, "indices": indices}
    return {"operation": "gather", "inputs": inputs, "outputs": {"out": out}}


def poison(daemon, connect, size):
    """Leaves another connection's bytes in the blocks that the next buffers of that size get."""
    with connect(daemon) as other:
        buffers = [other.alloc(size) for _ in range(4)]
        for buffer in buffers:
            other.call("write", buffer=buffer, data=b"\xa5" * size)
        for buffer in buffers:
            other.call("free", buffer=buffer)


def test_a_later_job_uses_a_new_buffer_without_waiting_for_a_reply(client):
    first = client.start("run", steps=[step("scan", ONES, new(7))])
    second = client.start("run", steps=[step("scan", resident(7, 3), new(8))], after=first.id)
    assert receive(second)["status"] == receive(first)["status"] == "ok"
    assert client.download(8, 3) == [1, 3, 6]
    assert client.status()["user"]["buffer_bytes"] > 0
    client.call("free", buffer=7)
    client.run(step("copy", tensor([9]), new(7)))
    assert client.download(7, 1) == [9]


@pytest.mark.parametrize("size", [4096, 3 * MIB])
def test_a_new_buffer_holds_only_the_elements_that_were_written(client, daemon, connect, size):
    mask = tensor([0, 1, *[0] * (size // 4 - 2)])
    poison(daemon, connect, size)
    compact = {"operation": "compact", "inputs": {"x": mask, "mask": mask}}
    maker = client.start("run", steps=[{**compact, "outputs": {"out": new(1)}}])
    reader = client.start("read", buffer=1, size=8, after=maker.id)
    assert_refused(receive(reader), "bad_argument", "past the end")
    assert receive(maker)["status"] == "ok"
    assert client.download(1, 1) == [1]


@pytest.mark.parametrize("size", [4096, 3 * MIB])
def test_a_new_buffer_ends_with_a_job_that_fails_on_the_device(client, daemon, connect, size):
    indices = tensor([3] * (size // 4))
    poison(daemon, connect, size)
    maker = client.start("run", steps=[gather(indices, new(1))])
    reader = client.start("read", buffer=1, size=size, after=maker.id)
    copier = client.start("run", steps=[step("copy", resident(1, size // 4))], after=reader.id)
    assert_refused(receive(maker), "bad_argument", "index")
    assert_refused(receive(reader), "bad_handle")
    assert_refused(receive(copier), "bad_handle")
    client.call("free", buffer=1)


def test_a_later_step_that_never_ran_leaves_no_buffer(client):
    found = {"operation": "compact", "inputs": {"x": ONES, "mask": tensor([0, 0, 0])}}
    least = step("reduce", {"step": 0}, new(1), op="min")
    assert_refused(client.ask("run", steps=[found, least]), "bad_argument")
    assert_refused(client.ask("read", buffer=1, size=4), "bad_handle")


def test_a_job_past_its_deadline_leaves_no_buffer(client):
    reply = client.ask("run", steps=[step("scan", ONES, new(1))], deadline_us=0)
    assert reply["status"] != "ok"
    assert_refused(client.ask("read", buffer=1, size=4), "bad_handle")


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([step("scan", ONES, new(2**40 + 1))], "2^40"),
        ([step("scan", ONES, new(1, offset=4))], "offset"),
        ([step("scan", ONES, new(1, strides=[2]))], "strides"),
        ([step("scan", ONES, new(1, pack_axis=0, pack_lanes=4))], "packing"),
        ([step("scan", ONES, {"new": True})], "buffer"),
        ([step("scan", resident(1, 3, new=True))], "new"),
        ([step("scan", resident(1, 3), new(1))], "new"),
        ([step("scan", ONES, new(1)), step("scan", ONES, new(1))], "new"),
        ([step("copy", resident(1, 3)), step("scan", ONES, new(1))], "new"),
    ],
)
def test_refusals(client, steps, words):
    reply = client.ask("run", steps=steps)
    assert reply["status"] != "ok" and words in reply["message"], reply
    assert_refused(client.ask("read", buffer=1, size=4), "bad_handle")


def test_a_handle_in_use_keeps_its_buffer(client):
    client.run(step("copy", tensor([5]), new(1)))
    assert_refused(client.ask("run", steps=[step("scan", ONES, new(1))]), "bad_argument", "in use")
    assert client.call("read", buffer=1, size=4)["data"] == encode([5])


def test_a_new_buffer_counts_against_the_quota(start_daemon, connect):
    with connect(start_daemon("--max-client-memory", "10M")) as client:
        six = tensor([1], shape=[6 * MIB // 4], strides=[0])
        client.run(step("copy", six, new(1)))
        refused = client.ask("run", steps=[step("copy", six, new(2))])
        assert_refused(refused, "no_memory", "--max-client-memory")
        client.call("free", buffer=1)
        client.run(step("copy", six, new(2)))
