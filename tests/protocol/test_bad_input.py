"""Tests that each bad request gets a clear error on both transports, and harms no client."""

import msgpack
import pynng
import pytest
from wire import (
    MIB,
    Client,
    assert_refused,
    count_copies,
    eventually,
    in_place,
    receive,
    resident,
    step,
    tensor,
    values_of,
)

X = tensor([1, 2, 3, 4])
SCAN = step("scan", X)
RUN = {"command": "run", "steps": [SCAN]}
HELLO = {"version": 1, "id": 1000, "command": "hello"}


@pytest.fixture(scope="module")
def bystander(daemon):
    with Client(daemon.url) as connected:
        yield connected, connected.upload([7, 8, 9])


@pytest.fixture
def client(daemon, connect, bystander):
    """A client. After the test, it and the bystander must both still have their buffers."""
    with connect(daemon) as connected:
        own = connected.upload([7, 8, 9])
        yield connected
        for each, buffer in ((connected, own), bystander):
            assert values_of(each.run(step("scan", resident(buffer, 3)))) == [7, 15, 24]


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xc1",
        b"GET / HTTP/1.1\r\n\r\n",
        msgpack.packb([HELLO]),
        msgpack.packb(HELLO) + b"\0",
        msgpack.packb({**HELLO, 1: 2}),
        b"\x84" + msgpack.packb(HELLO)[1:] + msgpack.packb("version") + b"\x01",
    ],
    ids=["empty", "reserved", "text", "list", "trailing", "number key", "repeated key"],
)
def test_malformed(client, data):
    assert_refused(client.exchange(data), "bad_message")


def test_every_truncation(client):
    whole = msgpack.packb(client.message("run", steps=[SCAN]))
    for length in range(1, len(whole)):
        assert_refused(client.exchange(whole[:length]), "bad_message")


@pytest.mark.parametrize("kind", [b"\xdd", b"\xdf", b"\xdb", b"\xc6"], ids=lambda kind: kind.hex())
def test_five_bytes_that_promise_gigabytes(client, kind):
    reply = client.exchange(kind + b"\x3f\xff\xff\xff")
    assert_refused(reply, "bad_message")
    assert reply["id"] == 0


def test_nesting(client):
    assert_refused(client.ask("hello", deep=nested(15)), "bad_message", "deep")
    too_deep = msgpack.packb({**HELLO, "deep": nested(16)})
    assert_refused(client.exchange(too_deep), "too_large", "16")
    assert_refused(client.exchange(b"\x91" * MIB + b"\0"), "too_large", "16")


def test_too_many_values(client):
    crowded = msgpack.packb({**HELLO, "crowd": [0] * 65536})
    assert_refused(client.exchange(crowded), "too_large", "65536")


def test_message_size(client):
    buffer = client.alloc(32 * MIB)
    client.call("write", buffer=buffer, data=bytes(16 * MIB - 100))
    limit = str(16 * MIB)
    assert_refused(client.ask("write", buffer=buffer, data=bytes(16 * MIB)), "too_large", limit)
    assert_refused(client.ask("read", buffer=buffer, size=16 * MIB), "too_large", limit)
    for out, x in (None, resident(buffer, 4 * MIB)), ({"strides": [1 << 30]}, X):
        assert_refused(client.ask("run", steps=[step("scan", x, out)]), "too_large", limit)
    halves = [step("scan", resident(buffer, 2 * MIB))] * 2
    assert_refused(client.ask("run", steps=halves), "too_large", limit)


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("connect", ["nng"], indirect=True)
def test_a_far_larger_message_ends_only_its_connection(daemon):
    with Client(daemon.url) as greedy, pytest.raises(pynng.ConnectionReset):
        greedy.exchange(bytes(33 * MIB))


@pytest.mark.parametrize(
    ("change", "status", "word"),
    [
        ({"version": 2}, "unsupported", "version"),
        ({"version": None}, "bad_message", "version"),
        ({"id": None}, "bad_message", "id"),
        ({"id": -1}, None, "id"),
        ({"id": 0}, None, "id"),
        ({"id": "one"}, "bad_message", "id"),
        ({"command": None}, "bad_message", "command"),
        ({"command": "reboot"}, "bad_argument", "reboot"),
        ({"colour": "red"}, "bad_message", "colour"),
        ({"size": 4}, "bad_message", "size"),
        ({"after": 1000}, "bad_argument", "after"),
        ({"command": "alloc"}, "bad_message", "size"),
        ({"command": "alloc", "size": 1.5}, "bad_message", "size"),
        ({"command": "cancel"}, "bad_message", "job"),
        ({"command": "cancel", "job": "last"}, "bad_message", "job"),
        ({"command": "transfer", "from": 1, "size": 4}, "bad_message", "to"),
        ({"priority": 1}, "bad_message", "priority"),
        ({**RUN, "priority": 5}, "bad_argument", "priority"),
        ({**RUN, "priority": -5}, "bad_argument", "priority"),
        ({**RUN, "priority": 2**32}, "bad_argument", "priority"),
        ({**RUN, "priority": 2**64 - 1}, None, "priority"),
        ({**RUN, "priority": 1.0}, "bad_message", "priority"),
        ({**RUN, "priority": "high"}, "bad_message", "priority"),
        ({**RUN, "priority": True}, "bad_message", "priority"),
        ({**RUN, "deadline_us": -1}, None, "deadline_us"),
        ({**RUN, "deadline_us": 0.5}, "bad_message", "deadline_us"),
        ({"command": "run", "steps": {}}, "bad_message", "steps"),
        ({"command": "run", "steps": []}, "bad_argument", "steps"),
        ({"command": "run", "steps": [SCAN] * 65}, "too_large", "64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_envelope(client, change, status, word):
    """A change to None leaves the key out. Without a status, either kind of bad will do."""
    message = {key: value for key, value in {**HELLO, **change}.items() if value is not None}
    reply = client.exchange(msgpack.packb(message))
    assert reply["status"] in ([status] if status else ["bad_message", "bad_argument"]), reply
    assert word in reply["message"]


def scan_of(**keys):
    return step("scan", {**X, **keys})


BAD_STEPS = {
    "operation": (step("fft", X), "bad_argument", "fft"),
    "step key": ({**SCAN, "option": {}}, "bad_message", "option"),
    "tensor key": (scan_of(stride=[1]), "bad_message", "stride"),
    "option": (step("scan", X, axes=0), "bad_argument", "axes"),
    "another's option": (step("scan", X, keepdims=True), "bad_argument", "keepdims"),
    "input": ({**SCAN, "inputs": {"x": X, "weights": X}}, "bad_argument", "weights"),
    "output": ({**SCAN, "outputs": {"result": {}}}, "bad_argument", "result"),
    "fold": (step("scan", X, op="argmax"), "bad_argument", "argmax"),
    "dtype": (scan_of(dtype="c64"), "bad_argument", "c64"),
    "integer softmax": (step("softmax", X, out_dtype="u32"), "bad_argument", "u32"),
    "output dtype": (step("scan", X, {"dtype": "f32"}), "bad_argument", "f32"),
    "output shape": (step("scan", X, {"shape": [5]}), "bad_argument", "[5]"),
    "text for data": (scan_of(data="1234123412341234"), "bad_message", "data"),
    "number for shape": (scan_of(shape=4), "bad_message", "shape"),
    "axis": (step("scan", X, axis=1), "bad_argument", "axis"),
    "negative axis": (step("reduce", X, axis=-(2**63)), "bad_argument", "axis"),
    "temperature": (step("softmax", X, temperature=0), "bad_argument", "temperature"),
    "initial": (step("scan", X, initial=-1), "bad_argument", "initial"),
    "empty min": (step("reduce", tensor([]), op="min"), "bad_argument", "empty"),
    "dims": (scan_of(shape=[4] + [1] * 8), "too_large", "8"),
    "wraps to 4": (scan_of(shape=[2**62 + 1, 4]), "too_large", str(2**36)),
    "wraps to 0": (scan_of(shape=[2**32, 2**32], data=b""), "too_large", str(2**36)),
    "empty but huge": (scan_of(shape=[0, 2**40], data=b""), "too_large", str(2**36)),
    "stride wraps": (scan_of(strides=[2**63]), "too_large", "strides"),
    "stride count": (scan_of(strides=[1, 1]), "bad_argument", "strides"),
    "too few bytes": (scan_of(shape=[5]), "bad_argument", "16"),
    "too many bytes": (scan_of(shape=[3]), "bad_argument", "16"),
    "strides past the bytes": (scan_of(strides=[2]), "bad_argument", "16"),
    "no padding": (step("scan", tensor([1], pack_axis=0, pack_lanes=4)), "bad_argument", "16"),
    "lanes": (scan_of(pack_axis=0, pack_lanes=3), "bad_argument", "pack_lanes"),
    "broadcast output": (step("scan", X, {"strides": [0]}), "bad_argument", "stride"),
}


@pytest.mark.parametrize("name", BAD_STEPS)
def test_bad_step(client, name):
    bad, status, word = BAD_STEPS[name]
    assert_refused(client.ask("run", steps=[bad]), status, word)


def test_a_name_comes_back_as_harmless_text(client, daemon):
    key = msgpack.packb("%n\x1b[2J\n" + "é" * 500)
    for name in key, b"\xa3\xff\xfe\0":
        reply = client.exchange(b"\x84" + msgpack.packb(client.message("hello"))[1:] + name + b"\0")
        assert_refused(reply, "bad_message")
        assert reply["message"].isprintable()
    assert "\x1b" not in daemon.log()


@pytest.mark.parametrize("offset", [4, 16, 20, 2**32, 2**64 - 16, 2**64 - 4])
def test_ranges(client, offset):
    buffer, other = client.upload([1, 2, 3, 4]), client.alloc(64)
    for command, keys in [
        ("read", {"buffer": buffer, "offset": offset, "size": 16}),
        ("write", {"buffer": buffer, "offset": offset, "data": bytes(16)}),
        ("transfer", {"from": buffer, "from_offset": offset, "to": other, "size": 16}),
        ("transfer", {"from": other, "to": buffer, "to_offset": offset, "size": 16}),
        ("run", {"steps": [step("scan", resident(buffer, 4, offset=offset))]}),
        ("run", {"steps": [step("scan", X, {"buffer": buffer, "offset": offset})]}),
        ("run", {"steps": [step("scan", X, {"buffer": buffer, "strides": [2]})]}),
    ]:
        assert_refused(client.ask(command, **keys), "bad_argument", "16")
    assert client.download(buffer, 4) == [1, 2, 3, 4]


def test_misaligned_offset(client):
    x = resident(client.alloc(16), 2, offset=2)
    assert_refused(client.ask("run", steps=[step("scan", x)]), "bad_argument", "offset")


def test_overlap(client):
    buffer = client.upload([1, 2, 3, 4])
    x = resident(buffer, 2)
    for bad in (
        step("scan", x, {"buffer": buffer, "offset": 4}),
        step("scan", x, {"buffer": buffer, "strides": [2]}),
        step("scan", x, {"buffer": buffer}, out_dtype="u64"),
    ):
        assert_refused(client.ask("run", steps=[bad]), "bad_argument", "overlap")
    for source, target in (0, 0), (0, 7), (7, 0):
        keys = {"from": buffer, "from_offset": source, "to": buffer, "to_offset": target}
        assert_refused(client.ask("transfer", size=8, **keys), "bad_argument", "overlap")
    client.run(step("scan", x, {"buffer": buffer, "offset": 8}))
    assert client.download(buffer, 4) == [1, 2, 1, 3]


def assert_bad_handle(client, buffer):
    own = client.alloc(4)
    for command, keys in [
        ("read", {"buffer": buffer, "size": 4}),
        ("write", {"buffer": buffer, "data": bytes(4)}),
        ("run", {"steps": [step("scan", resident(buffer, 1))]}),
        ("run", {"steps": [step("scan", tensor([1]), {"buffer": buffer})]}),
        ("transfer", {"from": buffer, "to": own, "size": 4}),
        ("transfer", {"from": own, "to": buffer, "size": 4}),
        ("free", {"buffer": buffer}),
    ]:
        assert_refused(client.ask(command, **keys), "bad_handle")


def test_stale_handle(client):
    stale = client.alloc(4)
    client.call("free", buffer=stale)
    successor = client.upload([5])
    assert_bad_handle(client, stale)
    assert client.download(successor, 1) == [5]
    assert_bad_handle(client, 2**64 - 1)


def test_foreign_handle(client, bystander):
    """The client has a buffer too, which a handle that counts per connection would name."""
    assert_bad_handle(client, bystander[1])


def start_and_arrive(client, command, **keys):
    """Starts a request and waits until it has arrived, since nng can reorder requests.

    A cancel is answered once the request that it follows has arrived, and counts toward no limit.
    This one names the first request, which ended long ago.
    """
    started = client.start(command, **keys)
    assert not client.call("cancel", job=1, after=started.id)["cancelled"]
    return started


def test_in_flight_limit(client):
    """Each request waits for one that is sent last, so all of them are unanswered together."""
    buffer = client.alloc(4)
    gate = next(client.ids)
    add = {"after": gate, "steps": [in_place(buffer, initial=1)]}
    contexts = [start_and_arrive(client, "run", **add) for _ in range(256)]
    assert_refused(client.ask("status"), "busy", "256")
    assert client.ask("hello", id=gate)["status"] in ("ok", "busy")
    assert {receive(context)["status"] for context in contexts} == {"ok"}
    assert client.download(buffer, 1) == [256]


def test_in_flight_bytes_limit(client):
    """Eight of these replies are within 128 MiB, and nine are not."""
    gate = next(client.ids)
    read = {"after": gate, "buffer": client.alloc(15 * MIB), "size": 15 * MIB}
    contexts = [start_and_arrive(client, "read", **read) for _ in range(8)]
    assert_refused(client.ask("read", **read), "busy", str(128 * MIB))
    client.call("hello", id=gate)
    assert [len(receive(context)["data"]) for context in contexts] == [15 * MIB] * 8


def test_full_device(start_daemon):
    daemon = start_daemon("--max-memory", "128M", "--max-spill", "1G")
    with Client(daemon.url) as client, Client(daemon.url) as other:
        assert client.status()["memory"]["total_bytes"] == 128 * MIB
        assert_refused(client.ask("alloc", size=129 * MIB), "no_memory")
        assert client.ask("alloc", size=2**64 - 1)["status"] in ("no_memory", "too_large")
        assert_refused(client.ask("run", steps=[count_copies(tensor([0]), 2**30)]), "no_memory")
        other.assert_served()

        held = []
        while (reply := client.ask("alloc", size=8 * MIB))["status"] == "ok":
            held.append(reply["buffer"])
            assert len(held) <= 16
        assert_refused(reply, "no_memory")
        assert len(held) >= 8
        other.assert_served()
        for buffer in held:
            client.call("free", buffer=buffer)
        other.alloc(64 * MIB)
        client.assert_served()


@pytest.mark.parametrize("size", [4, 1000, MIB, 12 * MIB])
def test_nobody_sees_what_another_left(client, daemon, connect, size):
    """The client's own small buffer keeps the pool from going back to the driver."""
    before = client.status()["clients"]
    with connect(daemon) as earlier:
        for _ in range(3):
            buffer = earlier.alloc(size)
            earlier.call("write", buffer=buffer, data=b"\xa5" * size)
        earlier.run(step("copy", resident(buffer, size // 4)))
        earlier.call("free", buffer=buffer)
    eventually(lambda: client.status()["clients"] <= before)
    gaps = client.run(step("copy", tensor([0, 0]), {"strides": [size // 4]}))["data"]
    assert gaps.count(0) == len(gaps) == size + 4
    for _ in range(3):
        assert client.call("read", buffer=client.alloc(size), size=size)["data"].count(0) == size
