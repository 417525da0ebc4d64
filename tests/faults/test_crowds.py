"""Tests thousands of clients, and a daemon that runs short of descriptors or is killed."""

import contextlib
import os
import resource
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
from connected import Neighbour
from lane import Lane, memfd
from observe import await_holdings, baseline, cpu_ticks, holdings, open_files, resident_bytes
from wire import MIB, PATIENCE_SECONDS, Client, assert_refused, eventually, resident, step

REQ_GREETING = b"\0SP\0\0\x30\0\0"
# ThreadSanitizer's run sets this, since it needs the variety and not the numbers.
SCALE = int(os.environ.get("VKMILL_CROWD_DIVISOR", 1))
PIPELINE_BYTES = 3 * MIB
LONG = 65536  # as in crowd.c


@pytest.fixture
def crowd(bin_dir):
    def start(*words):
        command = [bin_dir.parent / "tests/bin/vkmill-crowd", *map(str, words)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    return start


def serve_beside(process, neighbour):
    while process.poll() is None:
        neighbour.assert_served()
        time.sleep(0.02)
    assert process.returncode == 0


def specialise_long_scans(neighbour):
    """The neighbour repeats the crowd's long scan until the daemon has built its kernels."""
    buffer, _ = neighbour.share(4 * LONG)
    for _ in range(200):
        neighbour.run(step("scan", resident(buffer, LONG), {"buffer": buffer, "offset": 0}))
    while neighbour.status()["pending_pipelines"]:
        neighbour.assert_served()


@pytest.mark.slow
def test_two_thousand_clients_killed_at_random_moments(start_daemon, crowd):
    """Memory is compared over the last three quarters, once the allocators have their reserves.

    Spare memory and pipelines are part of a CPU device's resident size. So the daemon keeps no
    spare memory, and its neighbour leaves it no pause in which to build pipelines ahead. The
    compiler's own memory is part of that size too, so the long scan is specialised beforehand.
    """
    daemon = start_daemon("--max-spare-memory", "0", validate=False)
    with Neighbour(daemon.dir) as neighbour:
        neighbour.assert_served()
        specialise_long_scans(neighbour)
        before, sizes = baseline(neighbour), []

        def is_served_with_no_memory():
            neighbour.assert_served()
            return neighbour.status()["memory"]["reserved_bytes"] == 0

        for count in 500, 1500:
            with crowd("kill", count // SCALE, daemon.dir, daemon.url) as victims:
                serve_beside(victims, neighbour)
            await_holdings(neighbour, before)
            eventually(is_served_with_no_memory)
            sizes.append(resident_bytes(daemon) - neighbour.status()["pipelines"] * PIPELINE_BYTES)
        assert neighbour.status()["jobs"] > 2000 // SCALE, "the victims did no work"
        assert SCALE > 1 or sizes[1] < sizes[0] + 32 * MIB


def test_a_thousand_clients_at_once(daemon, neighbour, crowd):
    with crowd("gather", 1000 // SCALE, *[daemon.dir] * 9, daemon.url) as members:
        assert members.stdout.readline() == b"\n"
        assert neighbour.status()["clients"] == 1000 // SCALE + 1
        members.stdin.write(b"\n")
        serve_beside(members, neighbour)


def plain_socket(daemon, socket_name):
    kind = socket.SOCK_SEQPACKET if socket_name == "lane" else socket.SOCK_STREAM
    plain = socket.socket(socket.AF_UNIX, kind)
    plain.connect(f"{daemon.dir}/{socket_name}.sock")
    plain.settimeout(PATIENCE_SECONDS)
    return plain


@pytest.mark.parametrize(
    ("socket_name", "sent"),
    [
        ("lane", b""),
        ("rpc", b""),
        ("rpc", REQ_GREETING[:4]),
        ("rpc", REQ_GREETING),
        ("rpc", REQ_GREETING + struct.pack(">BQ", 1, MIB)[:5]),
        ("rpc", REQ_GREETING + struct.pack(">BQ", 1, MIB) + bytes(999)),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_connect_and_close_or_half_a_message(daemon, neighbour, socket_name, sent):
    with plain_socket(daemon, socket_name) as stays:
        if sent:
            stays.sendall(sent)
        for _ in range(20):
            with plain_socket(daemon, socket_name) as leaves:
                leaves.sendall(sent)
        neighbour.assert_served()
        with Client(daemon.url) as newcomer:
            newcomer.assert_served()


def test_a_client_that_never_reads_leaves_nothing_behind(daemon, neighbour, connect):
    with (
        connect(daemon) as watcher,
        plain_socket(daemon, "rpc") as non_reader,
        Lane(daemon.dir) as lane,
    ):
        non_reader.sendall(REQ_GREETING)
        for id in range(1, 1000):
            body = struct.pack(">I", 1 << 31 | id) + msgpack.packb(lane.message("hello", id=id))
            non_reader.sendall(struct.pack(">BQ", 1, len(body)) + body)
        lane.start("read", buffer=lane.alloc(4 * MIB), size=4 * MIB)
        eventually(lambda: watcher.status()["user"]["queued_bytes"] > 4 * MIB)
        neighbour.assert_served()
    eventually(lambda: neighbour.status()["user"]["queued_bytes"] < 4096)


def test_descriptors_exhausted(start_daemon):
    daemon = start_daemon()
    pid = daemon.process.pid
    with Neighbour(daemon.dir) as neighbour:
        neighbour.assert_served()
        before = baseline(neighbour)
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        few = max(map(int, os.listdir(f"/proc/{pid}/fd"))) + 8
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (few, limits[1]))
        with contextlib.ExitStack() as stack:
            for socket_name in ["lane", "rpc"] * 24:
                stack.enter_context(plain_socket(daemon, socket_name))
            eventually(lambda: len(open_files(pid)) == few)
            neighbour.assert_served()
            ticks = cpu_ticks(daemon)
            time.sleep(1)
            assert cpu_ticks(daemon) - ticks < os.sysconf("SC_CLK_TCK") // 2
            with memfd(4096) as file:
                assert_refused(neighbour.offer(file, 4096), "bad_argument", "reached the daemon")
        with Client(daemon.url) as client:
            client.assert_served()
        eventually(lambda: holdings(neighbour)[:4] == before[:4])
        with Lane(daemon.dir) as lane:
            lane.assert_served()
        await_holdings(neighbour, before)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def test_every_waiting_client_learns_of_a_kill_within_a_second(
    start_faulty, faults, bin_dir, command
):
    """The clients wait in libvkmill, on both transports, for a device that has stalled.

    The second counts from the daemon's end, not from the signal. Linux closes the sockets only once
    the last thread has freed the process's memory. That thread may be Mesa's cache writer, which
    runs at nice 19 and so can take seconds on a busy machine.
    """

    def learn(address):
        words = [bin_dir / "vkmill", "--connect", address, "scan"]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as client:
            client.stdin.write(b"1 2 3")
            client.stdin.close()
            message = next(line for line in client.stderr if b"is a CPU" not in line)
            at = time.monotonic()
            assert client.wait() == 3 and b"ended" in message
        return at

    daemon = start_faulty()
    addresses = [daemon.dir, daemon.url] * 2
    with Lane(daemon.dir) as watcher, ThreadPoolExecutor(len(addresses)) as pool:
        faults.stalled = 1
        waiting = [pool.submit(learn, address) for address in addresses]
        try:
            eventually(lambda: watcher.status()["user"]["queued_jobs"] == len(addresses))
            eventually(lambda: watcher.status()["submissions"])
        finally:
            daemon.process.kill()
            daemon.process.wait()
        ended_at = time.monotonic()
        assert max(each.result() for each in waiting) - ended_at < 1
    start_faulty(dir=daemon.dir)
    for address in addresses[:2]:
        assert command("--connect", address, "scan", input="1 2 3").stdout == "1 3 6\n"
