"""Tests buffers that are published under a name, on both transports."""

import subprocess

import pytest
from lane import Lane
from observe import paused
from wire import (
    MIB,
    PATIENCE_SECONDS,
    Client,
    assert_refused,
    encode,
    eventually,
    in_place,
    receive,
    resident,
    step,
    tensor,
    values_of,
)

NOTHING = {"buffer_bytes": 0, "named_buffers": 0, "named_bytes": 0}


def names(client):
    return [entry["name"] for entry in client.call("list")["names"]]


def publish(client, name, values, **keys):
    buffer = client.upload(values)
    client.call("publish", buffer=buffer, name=name, **keys)
    return buffer


def read(client, name, length):
    return client.download(client.call("open", name=name)["buffer"], length)


@pytest.fixture
def client(daemon, connect, neighbour):
    with connect(daemon) as connected:
        yield connected
        for name in names(connected):
            connected.call("remove", name=name)


def test_a_name_outlives_every_connection_and_ends_with_the_daemon(start_daemon, connect):
    daemon = start_daemon()
    with connect(daemon) as publisher:
        publish(publisher, "column", range(6), dtype="u32", shape=[2, 2])
    with connect(daemon) as worker:
        eventually(lambda: worker.status()["clients"] == 1)
        opened = worker.call("open", name="column")
        assert (opened["size"], opened["dtype"], opened["shape"]) == (24, "u32", [2, 2])
        assert values_of(worker.run(step("scan", resident(opened["buffer"], 4)))) == [0, 1, 3, 6]
    daemon.stop()


def test_names_are_text_and_are_listed_in_order(client):
    given = ["b", "é" * 127 + "x", "a/../%s %n", "B", "a"]
    for name in given:
        publish(client, name, [1, 2], **({"dtype": "f64", "shape": []} if name == "a" else {}))
    typed = {"a": {"dtype": "f64", "shape": []}}
    expected = [{"name": name, "size": 8, **typed.get(name, {})} for name in sorted(given)]
    assert client.call("list")["names"] == expected
    assert "dtype" not in client.call("open", name="b")
    client.call("remove", name="a")
    assert names(client) == sorted(given[:-1])
    for command in ("open", "remove"):
        assert_refused(client.ask(command, name="a"), "not_found", '"a"')


def test_each_name_keeps_its_own_logical_type(client):
    buffer = publish(client, "mask", [1], logical_type="bool")
    client.call("publish", buffer=buffer, name="bytes")
    mask, plain = (client.call("open", name=name) for name in ("mask", "bytes"))
    assert (mask["logical_type"], mask["stamp"]) == ("bool", plain["stamp"])
    assert "logical_type" not in plain


def test_a_stamp_opens_its_buffer_until_nothing_holds_that(daemon, connect, client):
    own = publish(client, "a", [1, 2])
    first = client.call("open", name="a")
    client.call("free", buffer=first["buffer"])
    publish(client, "a", [3, 4], replace=True)
    assert client.call("open", name="a")["stamp"] != first["stamp"]
    with connect(daemon) as worker:
        buffer = worker.call("open", stamp=first["stamp"])["buffer"]
        client.call("free", buffer=own)
        assert worker.download(buffer, 2) == [1, 2]
        assert_refused(worker.ask("write", buffer=buffer, data=encode([9])), "denied")
        worker.call("free", buffer=buffer)
    for stamp in first["stamp"], 0:
        assert_refused(client.ask("open", stamp=stamp), "not_found", "stamp")
    for keys in {}, {"name": "a", "stamp": 1}:
        assert_refused(client.ask("open", **keys), "bad_message", "name or a stamp")


def test_a_lock_has_one_holder_and_ends_with_its_connection(daemon, connect, client):
    with connect(daemon) as holder:
        for name in "ab":
            holder.call("lock", name=name)
        for other in holder, client:
            assert_refused(other.ask("lock", name="a"), "exists", '"a" is locked')
        assert_refused(client.ask("unlock", name="a"), "not_found", '"a"')
        holder.call("unlock", name="a")
        client.call("lock", name="a")
    eventually(lambda: client.ask("lock", name="b")["status"] == "ok")
    assert_refused(client.ask("lock", name="a"), "exists")
    assert names(client) == []


def test_a_users_locks_are_limited(lane):
    most = lane.call("hello")["limits"]["named_buffers"]
    for name in range(most):
        lane.call("lock", name=f"lock {name}")
    assert_refused(lane.ask("lock", name="more"), "too_large", f"{most} locks")
    for name in range(most):
        lane.call("unlock", name=f"lock {name}")


def test_no_handle_can_write_to_a_published_buffer(client):
    own, other = publish(client, "fixed", [1, 2]), client.alloc(8)
    opened = client.call("open", name="fixed")["buffer"]
    client.call("remove", name="fixed")
    for buffer in (own, opened):
        for command, keys in [
            ("write", {"buffer": buffer, "data": encode([9])}),
            ("transfer", {"from": other, "to": buffer, "size": 4}),
            ("run", {"steps": [in_place(buffer, initial=1)]}),
            ("run", {"steps": [step("copy", tensor([9]), {"buffer": buffer})]}),
        ]:
            assert_refused(client.ask(command, **keys), "denied", "published", "read-only")
        client.call("transfer", **{"from": buffer, "to": other, "size": 8})
        assert client.download(other, 2) == [1, 2]


def test_a_refused_publish_changes_nothing(client):
    publish(client, "taken", [7])
    buffer = client.upload([1, 2])
    for keys, status, words in [
        ({"name": "taken"}, "exists", '"taken"'),
        ({"name": ""}, "bad_argument", "from 1 to 255"),
        ({"name": "x" * 256}, "bad_argument", "256 bytes"),
        ({"name": "a\nb"}, "bad_argument", '"a\\x0ab"'),
        ({"name": "a\0"}, "bad_argument", "control"),
        ({"name": b"a"}, "bad_message", "string"),
        ({"buffer": buffer + 1000}, "bad_handle", "handle"),
        ({"logical_type": "x" * 32}, "bad_argument", "from 1 to 31"),
        ({"dtype": "u32"}, "bad_message", "together"),
        ({"dtype": "u32", "shape": [3]}, "bad_argument", "needs 12 bytes"),
        ({"dtype": "u8", "shape": [2**32, 2**32]}, "too_large", "elements"),
    ]:
        reply = client.ask("publish", **{"buffer": buffer, "name": "new", **keys})
        assert_refused(reply, status, words)
    client.call("write", buffer=buffer, data=encode([3]))
    assert (names(client), read(client, "taken", 1)) == (["taken"], [7])


def test_a_shared_buffer_cannot_be_published(lane):
    buffer, _ = lane.share(16)
    assert_refused(lane.ask("publish", buffer=buffer, name="a"), "bad_argument", "shared")


def holdings(client):
    user = client.status()["user"]
    return {key: user[key] for key in NOTHING}


def test_handles_keep_what_was_replaced_or_removed_and_it_counts_once(client, daemon):
    eventually(lambda: holdings(client) == NOTHING)
    client.call("free", buffer=publish(client, "a", [1] * 100))
    with Lane(daemon.dir) as reader:
        old = [reader.call("open", name="a")["buffer"] for _ in range(2)]
        held = {"buffer_bytes": 512, "named_buffers": 1, "named_bytes": 400}
        assert holdings(client) == held
        client.call("free", buffer=publish(client, "a", [2], replace=True))
        assert holdings(client) == held | {"buffer_bytes": 768, "named_bytes": 4}
        assert read(reader, "a", 1) == [2]
        client.call("remove", name="a")
        reader.call("free", buffer=old[0])
        assert reader.download(old[1], 100) == [1] * 100
        assert holdings(client) == NOTHING | {"buffer_bytes": 768}
    eventually(lambda: holdings(client) == NOTHING)


def test_a_job_keeps_a_buffer_that_loses_its_name_and_handles(lane, daemon):
    buffer = publish(lane, "brief", [1, 2, 3])
    with paused(daemon):
        job = lane.start("run", steps=[step("scan", resident(buffer, 3))])
        rest = [lane.start("remove", name="brief"), lane.start("free", buffer=buffer)]
        rest.append(lane.start("alloc", size=12))
    assert values_of(receive(job)["steps"][0]["outputs"]["out"]) == [1, 3, 6]
    assert [receive(started)["status"] for started in rest] == ["ok"] * 3


def test_named_buffers_hold_their_memory_until_they_are_removed(start_daemon):
    daemon = start_daemon("--max-memory", "4M")
    with Lane(daemon.dir) as client:
        buffer = client.alloc(3 * MIB)
        client.call("publish", buffer=buffer, name="large")
        client.call("free", buffer=buffer)
        assert_refused(client.ask("alloc", size=2 * MIB), "no_memory", f"hold {3 * MIB}")
        client.call("remove", name="large")
        client.alloc(4 * MIB)


def test_the_longest_list_fits_a_message(daemon, lane):
    limits = lane.call("hello")["limits"]
    given = [f"{i:0{limits['name_bytes']}}" for i in range(limits["named_buffers"])]
    for start in range(0, len(given), 128):
        jobs = [lane.start("alloc", size=1) for _ in range(128)]
        for name, job in zip(given[start:], jobs, strict=False):
            buffer = receive(job)["buffer"]
            lane.call("publish", buffer=buffer, name=name, dtype="u8", shape=[1] * 8)
    assert 17 * len(given) + 9 <= limits["message_values"]
    with Client(daemon.url) as client:
        assert names(client) == names(lane) == given
    buffer = lane.alloc(1)
    assert_refused(lane.ask("publish", buffer=buffer, name="a"), "too_large", str(len(given)))
    lane.call("publish", buffer=buffer, name=given[7], replace=True)
    for name in given:
        lane.call("remove", name=name)


def test_an_idle_daemon_stays_for_its_names(start_daemon):
    daemon = start_daemon("--idle-exit", "1")
    with Lane(daemon.dir) as client:
        publish(client, "a", [4])
    with pytest.raises(subprocess.TimeoutExpired):
        daemon.process.wait(2)
    with Lane(daemon.dir) as client:
        assert read(client, "a", 1) == [4]
        client.call("remove", name="a")
    assert daemon.process.wait(PATIENCE_SECONDS) == 0
