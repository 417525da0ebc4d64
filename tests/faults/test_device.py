"""Tests recovery from a device that is lost or hung, as injector.c makes it seem."""

import fcntl
import socket
import time

import pytest
from connected import Neighbour
from control import ALLOCATE, FINISH, OPEN, SUBMIT
from lane import Lane
from observe import await_holdings, baseline
from wire import (
    MIB,
    PATIENCE_SECONDS,
    Client,
    assert_refused,
    decode,
    encode,
    eventually,
    receive,
    resident,
    step,
    tensor,
    values_of,
)

SCAN = [step("scan", tensor([3, 1, 4]))]


@pytest.mark.parametrize(
    ("connect", "lost_at", "flags"),
    [("lane", SUBMIT, []), ("nng", FINISH, []), ("lane", FINISH, ["--no-import"])],
    indirect=["connect"],
)
def test_a_lost_device_is_replaced_under_its_clients(start_faulty, faults, connect, lost_at, flags):
    daemon = start_faulty(*flags)
    with Neighbour(daemon.dir) as neighbour:
        neighbour.assert_served()
        before = baseline(neighbour)
        with connect(daemon) as client:
            for resets in 1, 2:
                buffer = client.upload([1, 2, 3])
                client.call("publish", buffer=client.alloc(MIB), name="column")
                faults.lost = lost_at
                assert_refused(client.ask("run", steps=SCAN), "device_lost", "lost")
                client.assert_served()
                neighbour.assert_served()

                scan = [step("scan", resident(buffer, 3))]
                assert_refused(client.ask("run", steps=scan), "buffer_lost", str(buffer))
                assert_refused(client.ask("read", buffer=buffer, size=4), "buffer_lost")
                assert_refused(client.ask("publish", buffer=buffer, name="x"), "buffer_lost")
                assert_refused(client.ask("open", name="column"), "not_found", "reset")
                client.call("free", buffer=buffer)
                status = client.status()
                assert (status["device"]["resets"], status["pid"]) == (resets, daemon.process.pid)
                assert status["user"]["buffer_bytes"] == status["memory"]["used_bytes"] == 0
        await_holdings(neighbour, before)


def test_prepared_programs_outlast_a_lost_device(start_faulty, faults):
    with Lane(start_faulty().dir) as client:
        (shared, memory), on_device = client.share(12), client.upload([1, 2, 3])
        memory[:12] = encode([1, 2, 3])

        def scan(buffer):
            return client.repeat([step("scan", resident(buffer, 3), {"buffer": buffer})])

        assert scan(shared)["status"] == scan(on_device)["status"] == "ok"
        faults.lost = SUBMIT
        assert_refused(scan(on_device), "device_lost")
        assert scan(shared)["status"] == "ok"
        assert_refused(scan(on_device), "buffer_lost", str(on_device))
        assert decode(memory[:12]) == [1, 4, 10]


def test_jobs_behind_a_lost_one_fail_and_later_ones_wait(start_faulty, faults):
    daemon = start_faulty()
    with Neighbour(daemon.dir) as neighbour, Lane(daemon.dir) as client, Lane(daemon.dir) as other:
        client.assert_served()
        other.share(MIB)
        faults.stalled, faults.blocked = 1, OPEN
        jobs = [client.start("run", steps=SCAN) for _ in range(20)]
        eventually(lambda: neighbour.status()["user"]["queued_jobs"] == len(jobs))
        faults.lost, faults.stalled = FINISH, 0
        assert {receive(job)["status"] for job in jobs} == {"device_lost"}

        later = client.start("run", steps=SCAN)
        other.close()
        eventually(lambda: neighbour.status()["clients"] == 2)
        assert not neighbour.status()["device"]["ready"]
        faults.blocked = 0
        assert values_of(receive(later)["steps"][0]["outputs"]["out"]) == [3, 4, 8]
        neighbour.assert_served()
        eventually(lambda: neighbour.status()["shared_memory"]["used_bytes"] == 4096)


def await_restart(daemon):
    eventually(lambda: daemon.log().count("listening in") == 2)
    assert daemon.process.poll() is None


def test_a_hung_device_causes_a_restart(start_faulty, faults, connect):
    daemon = start_faulty("--hang-timeout", 3)
    with connect(daemon) as client, Neighbour(daemon.dir) as neighbour:
        buffer = client.upload([1, 2, 3])
        faults.stalled = 1
        job = client.start("read", buffer=buffer, size=4)
        assert neighbour.status()["device"]["ready"]
        assert_refused(receive(job), "device_lost", "hung", "3 seconds")
        neighbour.await_hangup()
    await_restart(daemon)
    with connect(daemon) as client:
        assert_refused(client.ask("read", buffer=buffer, size=4), "buffer_lost")
        assert_refused(client.ask("read", buffer=1, size=4), "bad_handle")
        assert client.download(client.upload([5, 6]), 2) == [5, 6]
        assert client.status()["device"]["resets"] == 1


@pytest.mark.parametrize("trouble", ["refused", "stuck"])
def test_a_device_that_cannot_be_reopened_causes_a_restart(start_faulty, faults, trouble):
    daemon = start_faulty("--hang-timeout", 3)
    with Lane(daemon.dir) as client:
        faults.blocked = OPEN if trouble == "stuck" else 0
        faults.lost = SUBMIT | (OPEN if trouble == "refused" else 0)
        assert_refused(client.ask("alloc", size=4), "device_lost")
        client.await_hangup()
    await_restart(daemon)
    with Client(daemon.url) as client:
        assert client.download(client.upload([5, 6]), 2) == [5, 6]


def test_an_allocation_can_find_the_device_lost_or_hung(start_faulty, faults):
    daemon = start_faulty("--hang-timeout", 3)
    with Lane(daemon.dir) as client:
        faults.lost = ALLOCATE
        assert_refused(client.ask("alloc", size=4), "device_lost")
        client.alloc(4)
        faults.blocked = ALLOCATE
        client.start("alloc", size=8 * MIB)
        client.await_hangup()
    await_restart(daemon)


def test_a_restart_keeps_the_lock_and_the_settings(start_faulty, faults, tmp_path):
    (tmp_path / "conf").write_text("hang-timeout=3\nno-import=yes\nwarm-up=no\nmax-memory=1M")
    daemon = start_faulty("--config", tmp_path / "conf", "--max-memory", "64M")
    (tmp_path / "conf").write_text("a slip")
    with Lane(daemon.dir) as client, (daemon.dir / "lock").open() as lock:
        faults.stalled = 1
        client.start("alloc", size=4)
        while daemon.log().count("listening in") < 2:
            with pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            time.sleep(0.002)
    with Lane(daemon.dir) as client:
        status = client.status()
    assert (status["memory"]["total_bytes"], status["pipelines"]) == (64 * MIB, 0)
    assert not status["device"]["shares_in_place"]


def test_a_hang_does_not_hold_up_a_stop(start_faulty, faults):
    daemon = start_faulty("--hang-timeout", 3)
    with Lane(daemon.dir) as client, Lane(daemon.dir) as owner:
        faults.stalled = 1
        job = client.start("alloc", size=4)
        eventually(lambda: owner.status()["submissions"])
        owner.call("stop")
        assert_refused(receive(job), "device_lost", "hung")
    assert daemon.process.wait(PATIENCE_SECONDS) == 1


def test_the_watchdog_hears_only_of_progress(start_faulty, faults, manager):
    def pings(seconds):
        manager.drain()
        return manager.listen(seconds).count("WATCHDOG=1")

    daemon = start_faulty(env={**manager.env, "WATCHDOG_USEC": "400000"})
    with Lane(daemon.dir) as client, Lane(daemon.dir) as watcher:
        manager.expect("WATCHDOG=1")
        faults.stalled = 1
        job = client.start("alloc", size=4)
        eventually(lambda: watcher.status()["submissions"])
        assert pings(0.6) == 0
        faults.stalled = 0
        assert receive(job)["status"] == "ok"
        manager.expect("WATCHDOG=1")


def test_a_passed_socket_outlasts_a_restart(start_faulty, faults, short_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"{short_path}/lane.sock")
        listener.listen()
        daemon = start_faulty("--hang-timeout", 3, dir=short_path, listener=listener)
    with Lane(daemon.dir) as client:
        faults.stalled = 1
        assert_refused(client.ask("alloc", size=4), "device_lost")
        client.await_hangup()
    with Lane(daemon.dir) as client:
        assert client.status()["device"]["resets"] == 1
