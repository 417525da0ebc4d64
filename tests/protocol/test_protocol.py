"""Tests the protocol as docs/user/protocol.md describes it, on both transports."""

import math
import re
import select
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pynng
import pytest
from manual import code_blocks
from wire import (
    FORMATS,
    PATIENCE_SECONDS,
    Client,
    decode,
    encode,
    in_place,
    receive,
    resident,
    step,
    tensor,
    values_of,
)

PAGE = (Path(__file__).parents[2] / "docs/user/protocol.md").read_text()


@pytest.fixture
def client(daemon, connect):
    with connect(daemon) as connected:
        yield connected


def test_the_pages_own_example(daemon):
    example = code_blocks(PAGE, "python")[0]
    program, addresses = re.subn(r'"ipc://[^"]*"', repr(daemon.url), example)
    assert addresses == 1
    printed = subprocess.check_output([sys.executable, "-c", program], timeout=PATIENCE_SECONDS)
    assert printed == b"(1, 3, 6, 10)\n"


def test_hello(client):
    hello = client.call("hello")
    assert re.fullmatch(r"\d+\.\d+\.\d+", hello["release"])
    assert 1 in hello["protocol_versions"]
    assert set(hello["dtypes"]) == {*FORMATS, "i8", "u16", "i16", "bf16"}
    assert all(f"`{name}`" in PAGE for name in [*hello["dtypes"], *hello["operations"]])
    stated = {
        "message_bytes": 16 << 20,
        "message_depth": 16,
        "steps": 64,
        "dims": 8,
        "elements": 2**36,
        "in_flight": 256,
        "buffers": 65536,
        "shared_buffers": 4096,
    }
    assert hello["limits"].items() >= stated.items()
    assert all(f"| `{name}` |" in PAGE for name in hello["limits"])
    folds, sorting = {"scan", "sort_offset", "reduce", "softmax"}, {"sort", "topk", "histogram"}
    selection = {"map", "gather", "compact", "runs", "searchsorted"}
    selection |= {"where", "scatter"}
    assert set(hello["operations"]) == {*folds, *sorting, *selection, "arange", "fill", "copy"}
    assert all(f"`{name}`" in PAGE for name in hello["operations"])
    assert hello["operations"]["arange"]["inputs"] == []
    assert hello["operations"]["sort"]["outputs"] == ["keys", "indices", "values"]
    softmax = hello["operations"]["softmax"]
    assert (softmax["inputs"], softmax["outputs"]) == (["x", "mask", "segments"], ["out"])
    assert "temperature" in softmax["options"]


def test_status(client, daemon):
    before = client.status()
    client.alloc(1 << 20)
    client.assert_served()
    status = client.status()
    assert status["pid"] == daemon.process.pid
    assert status["jobs"] > before["jobs"]
    assert status["submissions"] > before["submissions"]
    assert min(status[key] for key in ("clients", "buffers", "pipelines", "largest_batch")) >= 1
    assert status["queued"] == 0
    memory = status["memory"]
    assert 1 << 20 <= memory["used_bytes"] <= memory["reserved_bytes"] <= memory["total_bytes"]
    assert status["shared_memory"]["used_bytes"] == 0 < status["shared_memory"]["total_bytes"]
    assert status["dispatches"] > before["dispatches"]
    device = status["device"]
    assert {"driver", "subgroup_size", "single_pass_scan", "shares_in_place"} <= set(device)
    listed = status["devices"][device["index"]]
    assert (listed["name"], listed["kind"]) == (device["name"], device["kind"])
    assert listed["usable"] is True


def test_buffer_commands(client):
    buffer = client.alloc(9)
    client.call("write", buffer=buffer, offset=3, data=b"mill")
    assert client.call("read", buffer=buffer, size=9)["data"] == b"\0\0\0mill\0\0"
    assert client.call("read", buffer=buffer, offset=4, size=3)["data"] == b"ill"
    client.call("free", buffer=buffer)


def test_transfer(client):
    first, second = client.alloc(8), client.alloc(5)
    client.call("write", buffer=first, data=b"windmill")
    client.call("transfer", **{"from": first}, to=second, size=3, from_offset=4, to_offset=1)
    assert client.call("read", buffer=second, size=5)["data"] == b"\0mil\0"
    client.call("transfer", **{"from": first}, to=first, size=4, to_offset=4)
    client.call("transfer", **{"from": second}, to=first, size=0, from_offset=5, to_offset=8)
    assert client.call("read", buffer=first, size=8)["data"] == b"windwind"


def test_describe_runs_nothing(client):
    jobs = client.status()["jobs"]
    described = step("reduce", {"dtype": "i32", "shape": [1 << 20, 1 << 15]}, op="mean", axis=0)
    reply = client.call("describe", steps=[described])
    assert reply["steps"] == [{"outputs": {"out": {"dtype": "f64", "shape": [1 << 15]}}}]
    assert client.status()["jobs"] == jobs


@pytest.mark.parametrize("dtype", [name for name in FORMATS if name != "u8"])
def test_scan(client, dtype):
    out = client.run(step("scan", tensor([1, 2, 3], dtype), exclusive=True, initial=10))
    assert (out["dtype"], out["shape"], values_of(out)) == (dtype, [3], [10, 11, 13])


def test_sort_offset(client):
    counts = tensor([1, 2, 3, 4], shape=[2, 2])
    out = client.run({"operation": "sort_offset", "inputs": {"counts": counts}})
    assert (out["shape"], values_of(out)) == ([2, 2], [0, 4, 1, 6])


def test_reduce(client):
    x = tensor([1, 9, 3, 8, 2, 4], "f32", shape=[2, 3])
    out = client.run(step("reduce", x, op="argmax", axis=-1, keepdims=True))
    assert (out["dtype"], out["shape"], values_of(out)) == ("i64", [2, 1], [1, 0])
    out = client.run(step("reduce", x))
    assert (out["shape"], values_of(out)) == ([], [27])


def test_softmax(client):
    masked = step("softmax", tensor([0, 2 * math.log(3), 50], "f32"), temperature=2)
    masked["inputs"]["mask"] = tensor([1, 1, 0], "u8")
    assert values_of(client.run(masked)) == pytest.approx([0.25, 0.75, 0], rel=1e-4)


def test_copy(client):
    out = client.run(step("copy", tensor([-1.5, 2.5], "f32"), out_dtype="i64"))
    assert (out["dtype"], values_of(out)) == ("i64", [-1, 2])


def test_strides_and_packing(client):
    transposed = tensor([1, 2, 3, 4, 5, 6], shape=[3, 2], strides=[1, 3])
    assert values_of(client.run(step("copy", transposed))) == [1, 4, 2, 5, 3, 6]
    assert values_of(client.run(step("scan", tensor([2], shape=[3], strides=[0])))) == [2, 4, 6]
    x = tensor([1, 2, 3])
    assert values_of(client.run(step("copy", x, {"strides": [2]}))) == [1, 0, 2, 0, 3]
    assert values_of(client.run(step("copy", x, {"pack_axis": 0, "pack_lanes": 4}))) == [1, 2, 3, 0]

    buffer = client.upload([9] * 6)
    out = client.run(step("copy", x, {"buffer": buffer, "offset": 4, "strides": [2]}))
    assert "data" not in out
    assert client.download(buffer, 6) == [9, 1, 9, 2, 9, 3]


def test_a_step_sees_the_one_before(client):
    buffer = client.alloc(12)
    steps = [step("scan", tensor([1, 2, 3]), {"buffer": buffer}), step("scan", resident(buffer, 3))]
    reply = client.call("run", steps=steps, stats=True)
    assert decode(reply["steps"][1]["outputs"]["out"]["data"]) == [1, 4, 10]
    assert reply["stats"]["batch_jobs"] >= reply["stats"]["batch_clients"] >= 1
    assert reply["stats"]["gpu_ns"] > 0


@pytest.mark.parametrize("flags", [[], ["--tune", "timestamps=1"]], ids=["default", "timestamps"])
def test_a_batch_is_timed_within_its_round_trip(start_daemon, connect, flags):
    with connect(start_daemon(*flags)) as client:
        steps = [step("scan", tensor([1, 2, 3]))]
        client.call("run", steps=steps)
        start = time.monotonic_ns()
        stats = client.call("run", steps=steps, stats=True)["stats"]
        assert 0 < stats["gpu_ns"] < time.monotonic_ns() - start - stats["queue_ns"]


def test_all_steps_are_checked_before_any_runs(client):
    buffer = client.upload([5])
    reply = client.ask("run", steps=[in_place(buffer, initial=1), in_place(buffer, axis=1)])
    assert reply["status"] == "bad_argument"
    assert "step 1" in reply["message"]
    assert client.download(buffer, 1) == [5]


def test_after_orders_requests_that_arrive_backwards(client):
    buffer = client.alloc(4)
    write, refused, triple, add, read = (next(client.ids) for _ in range(5))
    times_three = in_place(buffer, op="prod", initial=3)
    contexts = [
        client.start("read", id=read, after=add, buffer=buffer, size=4),
        client.start("run", id=add, after=triple, steps=[in_place(buffer, initial=1)]),
        client.start("run", id=triple, after=refused, steps=[times_three]),
        client.start("run", id=refused, after=write, steps=[in_place(buffer, typo=1)]),
        client.start("write", id=write, buffer=buffer, data=encode([5])),
    ]
    replies = [receive(context) for context in contexts]
    assert [reply["status"] for reply in replies] == ["ok", "ok", "ok", "bad_argument", "ok"]
    assert decode(replies[0]["data"]) == [16]


def test_work_on_a_freed_buffer_finishes(client):
    buffer = client.upload([1] * 100_000)
    first = next(client.ids)
    total = client.start("run", id=first, steps=[step("reduce", resident(buffer, 100_000))])
    client.call("free", buffer=buffer, after=first)
    assert values_of(receive(total)["steps"][0]["outputs"]["out"]) == [100_000]


def test_an_id_runs_once(client):
    buffer = client.alloc(4)
    again = {"id": next(client.ids), "steps": [in_place(buffer, initial=1)]}
    together = [client.start("run", **again) for _ in range(3)]
    assert sorted(receive(each)["status"] for each in together) == ["duplicate", "duplicate", "ok"]
    assert client.ask("run", **again)["status"] == "duplicate"
    assert client.download(buffer, 1) == [1]


def test_an_id_far_below_the_highest_is_refused(client):
    client.call("hello", id=100_000)
    client.call("hello", id=100_000 - 65_000)
    assert client.ask("hello", id=100_000 - 65_537)["status"] == "duplicate"


def relay(listener, path, word, copies):
    """Carries one connection's bytes, but holds back `word` until it has come `copies` times."""
    with listener.accept()[0] as near, socket.socket(socket.AF_UNIX) as far:
        far.connect(path)
        held = b""
        while ready := select.select([near, far], [], [], PATIENCE_SECONDS)[0]:
            data = ready[0].recv(1 << 16)
            if not data:
                return
            if ready[0] is far:
                near.sendall(data)
                continue
            held += data
            if not 0 < held.count(word) < copies:
                far.sendall(held)
                held, copies = b"", 0 if word in held else copies


def test_a_request_that_req_resends_runs_once(daemon):
    path = str(daemon.dir.parent / "relay.sock")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        arguments = (listener, str(daemon.dir / "rpc.sock"), b"initial", 3)
        thread = threading.Thread(target=relay, args=arguments, daemon=True)
        thread.start()
        with Client(f"ipc://{path}", resend_time=50) as client:
            # Newer versions of nng look for overdue requests only once a second.
            pynng.lib.nng_socket_set_ms(client.socket.socket, b"req:resend-tick", 10)
            buffer = client.alloc(4)
            client.run(in_place(buffer, initial=1))
            assert client.download(buffer, 1) == [1]
        thread.join()
