"""Tests that a user of a shared daemon can neither starve another nor learn of their data."""

import os
import stat
from pathlib import Path

import numpy as np
import pynng
import pytest
from lane import HEADER, Lane, memfd
from observe import open_files
from wire import (
    MIB,
    assert_refused,
    count_copies,
    eventually,
    receive,
    resident,
    step,
    tensor,
    values_of,
)

on_the_lane = pytest.mark.parametrize("connect", ["lane"], indirect=True)


def test_users_are_kept_apart(start_shared):
    shared = start_shared()
    with pytest.raises((PermissionError, pynng.exceptions.PermissionDenied)):
        shared.stranger()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in shared.daemon.dir.glob("*.sock")]
    assert modes == [0o660] * 2

    alice, bob = shared.alice(), shared.bob()
    secret = alice.upload([0x5EC2E7] * 1024)
    alice.call("publish", buffer=secret, name="payroll")
    stamp = alice.call("open", name="payroll")["stamp"]
    assert_refused(bob.ask("open", stamp=stamp), "not_found")
    for user in alice, bob:
        user.call("lock", name="payroll")
    assert bob.call("list")["names"] == []
    assert_refused(bob.ask("open", name="payroll"), "not_found")
    assert_refused(bob.ask("remove", name="payroll"), "not_found")
    assert_refused(bob.ask("read", buffer=secret, size=4), "bad_handle")
    assert_refused(bob.ask("free", buffer=secret), "bad_handle")
    bob.call("publish", buffer=bob.upload([1]), name="payroll")
    assert alice.call("open", name="payroll")["size"] == 4096

    alice.call("free", buffer=alice.upload([0x5EC2E7] * 1024))
    assert bob.download(bob.alloc(4096), 1024) == [0] * 1024
    gaps = bob.run(step("copy", tensor([7, 7]), {"strides": [1023]}))
    assert values_of(gaps) == [7, *[0] * 1022, 7]

    status = bob.status()
    assert status["other_users"] == [] and status["user"]["named_bytes"] == 4
    others = shared.client(0).status()["other_users"]
    assert sorted(user["named_bytes"] for user in others) == [4, 4096]

    assert_refused(bob.ask("stop"), "denied", "owner")
    alice.assert_served()


def steps_with_scratch(mebibytes):
    return [count_copies(tensor([0]), mebibytes * MIB // 4)]


def test_more_connections_buy_no_more_device_memory(start_shared):
    shared = start_shared("--max-memory", "32M", "--max-client-memory", "10M", "--max-spill", "0")
    first, second = shared.alice(), shared.alice()
    limits = first.call("hello")["limits"]
    assert (limits["user_memory_bytes"], limits["client_memory_bytes"]) == (16 * MIB, 10 * MIB)
    buffer = first.alloc(10 * MIB)
    assert_refused(first.ask("alloc", size=0), "no_memory", "--max-client-memory")
    assert_refused(second.ask("alloc", size=7 * MIB), "no_memory", "--max-user-memory")
    assert_refused(second.ask("run", steps=steps_with_scratch(7)), "no_memory", "--max-user-memory")

    # Jobs that fit one at a time take turns.
    jobs = [each.start("run", steps=steps_with_scratch(4)) for each in (second, shared.alice()) * 3]
    for job in jobs:
        assert values_of(receive(job)["steps"][0]["outputs"]["out"]) == [MIB]

    first.call("publish", buffer=buffer, name="kept")
    first.close()
    eventually(lambda: second.status()["user"]["clients"] == 2)
    assert_refused(second.ask("alloc", size=7 * MIB), "no_memory", "--max-user-memory")
    second.call("remove", name="kept")
    second.call("free", buffer=second.alloc(10 * MIB))
    second.alloc(10 * MIB)
    user = second.status()["user"]
    assert (user["buffer_bytes"], user["scratch_bytes"]) == (10 * MIB, 0)
    shared.bob().alloc(10 * MIB)


def test_more_connections_buy_no_more_spill_memory(start_shared):
    shared = start_shared("--max-memory", "4M", "--max-spill", "16M")
    first, second = shared.alice(), shared.alice()
    assert first.call("hello")["limits"]["user_spill_bytes"] == 8 * MIB
    assert_refused(first.ask("reserve", sizes=[9 * MIB]), "no_memory", "--max-user-spill")
    assert_refused(first.ask("run", steps=steps_with_scratch(9)), "no_memory", "--max-user-spill")

    # One user's wait holds up no other user.
    [held] = first.call("reserve", sizes=[5 * MIB])["buffers"]
    waiting = second.start("reserve", sizes=[5 * MIB])
    eventually(lambda: first.status()["queued"] == 1)
    shared.bob().call("reserve", sizes=[8 * MIB])
    assert first.status()["user"]["spill_bytes"] == 5 * MIB
    first.call("free", buffer=held)
    assert receive(waiting)["status"] == "ok"


@on_the_lane
def test_more_connections_buy_no_more_pinned_memory(start_shared):
    def offer(client, size):
        with memfd(size) as file:
            return client.offer(file, size)

    shared = start_shared("--max-shared", "8M", "--max-client-shared", "3M")
    first, second = shared.alice(), shared.alice()
    buffer, _ = first.share(3 * MIB)
    assert_refused(offer(first, 4096), "no_memory", "--max-client-shared")
    assert_refused(offer(second, 2 * MIB), "no_memory", "--max-user-shared")
    first.call("free", buffer=buffer)
    second.share(3 * MIB)
    first.share(MIB)
    assert first.status()["user"]["shared_bytes"] == 4 * MIB
    shared.bob().share(3 * MIB)


def refusal(open_client):
    """Returns why a client is refused: at its greeting on the lane, or its first nng request."""
    try:
        return str(open_client().ask("hello"))
    except AssertionError as error:
        return str(error)


def test_connections_are_limited_for_a_user_and_in_all(start_shared, command):
    shared = start_shared("--max-clients", 4)
    first = shared.alice()
    first.call("hello")
    silent = shared.alice(lambda daemon: Lane(daemon.dir, greet=False))
    eventually(lambda: first.status()["clients"] == 2)
    assert "--max-user-clients" in refusal(shared.alice)
    for _ in range(2):
        shared.bob().call("hello")
    for address in shared.daemon.dir, shared.daemon.url:
        result = command("--connect", address, "status")
        assert result.returncode == 3 and "--max-clients" in result.stderr
    assert "raise that limit" in command("--connect", shared.daemon.dir, "doctor").stdout
    silent.close()
    eventually(lambda: first.status()["clients"] == 3)
    shared.alice().assert_served()
    assert first.status()["errors"]["busy"] == 4


def test_queued_jobs_are_limited_for_a_connection_and_a_user(start_shared):
    """A job that follows a request which has not come stays in the queue."""
    shared = start_shared("--max-user-queue", 5, "--max-client-queue", 4)
    first, second = shared.alice(), shared.alice()
    assert first.call("hello")["limits"]["in_flight"] == 4
    held = [first.start("alloc", size=4, id=100 + i, after=99) for i in range(4)]
    eventually(lambda: second.status()["user"]["queued_jobs"] == 4)
    assert_refused(first.ask("alloc", size=4), "busy", "in_flight")
    held.append(second.start("alloc", size=4, id=100, after=99))
    eventually(lambda: second.status()["user"]["queued_jobs"] == 5)
    assert_refused(second.ask("alloc", size=4), "busy", "--max-user-queue")
    shared.bob().assert_served()

    # A refusal keeps its place in the order, or later requests could overtake earlier ones.
    refused = second.start("alloc", size=4, id=101, after=100)
    eventually(lambda: second.status()["queued"] == 6)
    first.ask("hello", id=99)
    second.ask("hello", id=99)
    assert [receive(job)["status"] for job in [*held, refused]] == ["ok"] * 5 + ["busy"]
    second.assert_served()


@on_the_lane
def test_a_users_messages_are_limited_even_when_unfinished(start_shared):
    shared = start_shared("--max-user-queue-bytes", "32M")
    first, second, third, asker = (shared.alice() for _ in range(4))
    buffer = asker.alloc(4 * MIB)
    for client in first, second:
        client.write(HEADER.pack(30 * MIB, 0) + bytes(100))
    eventually(lambda: asker.status()["user"]["queued_bytes"] > 60 * MIB)
    assert_refused(asker.ask("read", buffer=buffer, size=4), "busy", "queue-bytes")
    third.write(HEADER.pack(30 * MIB, 0) + bytes(100))
    third.await_hangup()
    first.close()
    second.close()
    eventually(lambda: asker.status()["user"]["queued_bytes"] < 4096)
    asker.run(step("scan", resident(buffer, MIB)))


@on_the_lane
def test_repeats_and_plans_count_as_the_users_messages(start_shared):
    shared = start_shared()
    client, asker = shared.alice(), shared.alice()
    chain = [step("scan", tensor([1]))] + [step("scan", {"step": i}) for i in range(63)]
    client.start("run", steps=chain, id=100, after=99)
    eventually(lambda: 100_000 < asker.status()["user"]["queued_bytes"] < MIB)
    client.start("write", buffer=1, data=bytes(MIB), id=100)
    eventually(lambda: asker.status()["user"]["queued_bytes"] > MIB)
    client.close()
    eventually(lambda: asker.status()["user"]["queued_bytes"] < 4096)


def test_the_library_moves_large_arrays_under_the_smallest_quota(start_daemon, command, tmp_path):
    daemon = start_daemon("--max-user-queue", 1)
    values = np.arange(4 * MIB, dtype="u4")
    np.save(tmp_path / "x.npy", values)
    for address in daemon.dir, daemon.url:
        result = command("--connect", address, "copy", "x.npy", "-o", "y.npy", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        assert np.array_equal(np.load(tmp_path / "y.npy"), values)


def test_a_directory_that_shuts_the_group_out(start_daemon, short_path):
    short_path.chmod(0o700)
    assert "cannot enter" in start_daemon("--group", os.getegid(), dir=short_path).log()


def test_only_local_sockets_take_work(daemon):
    inodes = {name[8:-1] for name in open_files(daemon.process.pid) if name.startswith("socket:")}
    local = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
    assert inodes and inodes <= local


def test_a_group_that_the_daemon_cannot_use(command, short_path):
    for flags, cause in [
        (["--group", "no-such-group", "--dir", short_path], "no-such-group"),
        (["--group", os.getegid()], "--dir"),
    ]:
        result = command(*flags, program="vkmilld")
        assert result.returncode == 2 and cause in result.stderr
