"""Tests how the daemon starts, treats its directory and cache, loses clients, and ends."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from lane import WANTS_ROOM, Lane, frame
from observe import await_holdings, baseline, holdings, paused
from wire import (
    MIB,
    PATIENCE_SECONDS,
    Client,
    eventually,
    receive,
    resident,
    step,
    values_of,
)

SOCKETS = ["rpc.sock", "lane.sock"]


@pytest.fixture
def vkmilld(bin_dir, short_path):
    """Runs a daemon that is expected to end by itself."""

    def run(*flags):
        return subprocess.run(
            [bin_dir / "vkmilld", *flags],
            env={
                **os.environ,
                "XDG_RUNTIME_DIR": str(short_path),
                "XDG_CACHE_HOME": str(short_path),
            },
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    return run


def assert_serves(daemon):
    with Client(daemon.url) as client, Lane(daemon.dir) as lane:
        client.assert_served()
        lane.assert_served()


def assert_ends_cleanly(daemon):
    assert daemon.process.wait(PATIENCE_SECONDS) == 0, daemon.log()
    assert not any((daemon.dir / name).exists() for name in SOCKETS)


@pytest.mark.parametrize(
    ("connect", "how"),
    [("lane", "SIGTERM"), ("nng", "SIGINT"), ("nng", "stop")],
    indirect=["connect"],
)
def test_accepted_work_is_finished(start_daemon, connect, how):
    daemon = start_daemon()
    with connect(daemon) as client:
        x = resident(client.alloc(4 * MIB), MIB)
        steps = [step("scan", x, x, op="max", initial=3), step("reduce", x)]
        jobs = [client.start("run", steps=steps, after=id - 1, id=id) for id in range(2, 5)]
        # This follows the jobs, so its answer shows that they are accepted.
        status = client.call("status", id=5, after=4)
        assert status["queued"] > 0, "the jobs ended too soon to show anything"
        if how == "stop":
            client.call("stop", id=6)
        else:
            daemon.process.send_signal(getattr(signal, how))
        for job in jobs:
            assert values_of(receive(job)["steps"][-1]["outputs"]["out"]) == [3 * MIB]
        assert_ends_cleanly(daemon)


def test_a_request_that_waits_for_ever_does_not_hold_up_the_end(start_daemon):
    daemon = start_daemon()
    with Client(daemon.url) as client:
        client.start("hello", id=1000, after=999)
        client.assert_served()
        daemon.process.terminate()
        assert_ends_cleanly(daemon)


def test_a_stop_ends_every_lane(start_daemon):
    """No client holds a stop up: idle, ungreeted, not reading, or halfway through a message."""
    daemon = start_daemon()
    with (
        Lane(daemon.dir) as idle,
        Lane(daemon.dir, greet=False) as ungreeted,
        Lane(daemon.dir) as non_reader,
        Lane(daemon.dir) as slow,
        Lane(daemon.dir) as owner,
    ):
        _, memory = idle.share(MIB)
        memory[:4] = b"kept"
        slow.write(frame(bytes(100))[:50])
        non_reader.start("read", buffer=non_reader.alloc(MIB), size=MIB)
        eventually(lambda: non_reader.daemon_wants.load() & WANTS_ROOM)
        owner.call("stop")
        assert_ends_cleanly(daemon)
        for lane in idle, ungreeted, non_reader, slow, owner:
            lane.await_hangup()
        assert memory[:4] == b"kept"


def test_a_second_daemon_is_refused(daemon, vkmilld):
    with Client(daemon.url) as client:
        buffer = client.upload([1, 2])
        second = vkmilld("--dir", daemon.dir)
        assert second.returncode == 1
        assert str(daemon.dir) in second.stderr
        assert client.download(buffer, 2) == [1, 2]
    assert_serves(daemon)


def test_a_killed_daemons_directory_is_taken_over(start_daemon):
    first = start_daemon()
    first.process.kill()
    first.process.wait()
    assert all((first.dir / name).is_socket() for name in SOCKETS)
    assert_serves(start_daemon(dir=first.dir))


@pytest.mark.parametrize("removed", ["directory", "contents", "sockets"])
def test_a_daemon_that_cannot_be_reached_makes_way(start_daemon, short_path, removed):
    first = start_daemon(dir=short_path / "run")
    with Lane(first.dir) as old:
        buffer = old.upload([1, 2])
        old.call("publish", buffer=buffer, name="kept")
        if removed == "directory":
            shutil.rmtree(first.dir)
        for path in first.dir.glob("*" if removed == "contents" else "*.sock"):
            path.unlink()
        if removed == "sockets":  # The lock is still the first daemon's, until that notices.
            eventually(lambda: "no new client can connect" in first.log())
        second = start_daemon(dir=first.dir)
        eventually(lambda: "no new client can connect" in first.log())
        assert old.download(buffer, 2) == [1, 2]
    assert first.process.wait(PATIENCE_SECONDS) == 1
    assert "Sanitizer" not in first.log()
    assert_serves(second)


def test_a_daemon_removes_only_its_own_sockets(start_daemon, short_path):
    """The first daemon is told to stop before it can notice that its sockets have gone."""
    first = start_daemon(dir=short_path / "run")
    with paused(first):
        for path in first.dir.iterdir():
            path.unlink()
        second = start_daemon(dir=first.dir)
        first.process.terminate()
    first.process.wait(PATIENCE_SECONDS)
    assert_serves(second)


def test_sighup_is_only_logged(start_daemon):
    daemon = start_daemon()
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "SIGHUP" in daemon.log())
    assert_serves(daemon)


def test_the_sockets_are_private_whatever_the_umask(start_daemon):
    before = os.umask(0)
    try:
        daemon = start_daemon()
    finally:
        os.umask(before)
    assert stat.S_IMODE(daemon.dir.stat().st_mode) == 0o700
    for name in SOCKETS:
        assert stat.S_IMODE((daemon.dir / name).stat().st_mode) == 0o600


def test_a_default_directory_that_is_open_to_others_is_refused(vkmilld, short_path):
    (short_path / "vkmill").mkdir()
    (short_path / "vkmill").chmod(0o777)
    result = vkmilld()
    assert result.returncode == 1
    assert str(short_path / "vkmill") in result.stderr


@pytest.mark.parametrize("name", SOCKETS)
def test_a_file_at_a_sockets_path_is_kept(vkmilld, short_path, name):
    (short_path / name).write_text("precious")
    result = vkmilld("--dir", short_path)
    assert result.returncode == 1
    assert name in result.stderr
    assert (short_path / name).read_text() == "precious"
    assert not any(path.is_socket() for path in short_path.iterdir())


def flip(data, position):
    return data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :]


def test_a_damaged_or_foreign_cache_is_ignored(start_daemon, short_path):
    def serve_once():
        daemon = start_daemon("--cache-dir", short_path)
        assert_serves(daemon)
        daemon.stop()
        return daemon.log()

    assert "ignor" not in serve_once()
    [cache] = [path for path in short_path.rglob("*") if path.is_file()]
    good = cache.read_bytes()
    assert "ignor" not in serve_once()
    for bad in (good[: len(good) // 2], flip(good, len(good) - 1), b"another program's" * 99):
        cache.write_bytes(bad)
        assert "ignor" in serve_once()
        assert cache.read_bytes() != bad


def test_the_device_is_picked_by_index_or_name(daemon, start_daemon, vkmilld):
    with Client(daemon.url) as client:
        device = client.status()["device"]
    assert device["name"] in vkmilld("--list-devices").stdout
    assert device["name"] in daemon.log()
    assert ("CPU" in daemon.log()) == (device["kind"] == "cpu")
    for choice in device["index"], device["name"]:
        with Client(start_daemon("--device", choice).url) as client:
            assert client.status()["device"]["name"] == device["name"]


@pytest.mark.parametrize("choice", ["99", "abacus"])
def test_a_device_that_is_not_there(vkmilld, short_path, choice):
    result = vkmilld("--device", choice)
    assert result.returncode == 1
    assert choice in result.stderr
    assert not (short_path / "vkmill/rpc.sock").exists()


@pytest.mark.parametrize(
    "flags",
    [["--frobnicate"], ["--max-memory", "lots"], ["--max-shared", "-1"], ["--idle-exit", "-1"]],
    ids=" ".join,
)
def test_bad_flags(vkmilld, flags):
    result = vkmilld(*flags)
    assert result.returncode == 2
    assert flags[0] in result.stderr


def test_a_connections_end_frees_its_buffers(start_daemon):
    daemon = start_daemon()
    with Client(daemon.url) as watcher:
        before = baseline(watcher)
        with Client(daemon.url) as leaver:
            for size in 4, MIB, 100 * MIB:
                leaver.alloc(size)
            assert holdings(watcher)[:2] == (2, 3)
        await_holdings(watcher, before)


def test_idle_exit_waits_for_the_last_client(start_daemon, connect):
    daemon = start_daemon("--idle-exit", "2")
    with connect(daemon) as client:
        client.call("hello")
        time.sleep(2.5)
        client.call("hello")
    assert_ends_cleanly(daemon)


def test_idle_exit_with_no_client_at_all(vkmilld):
    assert vkmilld("--idle-exit", "1").returncode == 0


VICTIM = """
import sys
from wire import *
client = Client(sys.argv[1])
x = resident(client.alloc(8 * MIB), MIB)
for _ in range(4):
    client.start("run", steps=[step("scan", x)])
print(flush=True)
input()
client.start("write", buffer=x["buffer"], data=bytes(8 * MIB))
print(flush=True)
input()
"""


def test_clients_killed_in_the_middle_of_a_message(start_daemon):
    """Each client has jobs in flight. The daemon is paused, so its last message is cut short."""
    daemon = start_daemon()
    with Client(daemon.url) as watcher:
        before = baseline(watcher)
        for _ in range(4):
            with subprocess.Popen(
                [sys.executable, "-c", VICTIM, daemon.url],
                cwd=Path(__file__).parents[1] / "support",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            ) as victim:
                try:
                    assert victim.stdout.readline() == b"\n"
                    daemon.process.send_signal(signal.SIGSTOP)
                    victim.stdin.write(b"\n")
                    assert victim.stdout.readline() == b"\n"
                finally:
                    victim.kill()
                    victim.wait()
                    daemon.process.send_signal(signal.SIGCONT)
            watcher.assert_served()
        await_holdings(watcher, before)
    assert_serves(daemon)
