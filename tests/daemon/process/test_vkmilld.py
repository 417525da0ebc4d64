"""Tests vkmilld with clients that misbehave below nng's API, and on deficient machines."""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import tempfile
import threading

import msgpack
import pynng
import pytest

PATIENCE_SECONDS = 60
REQ_GREETING = b"\0SP\0\0\x30\0\0"


def request(id, command, **keys):
    return msgpack.packb({"version": 1, "id": id, "command": command, **keys})


def frame(id, command, **keys):
    """Returns a request as nng's IPC transport carries it."""
    body = struct.pack(">I", 1 << 31 | id) + request(id, command, **keys)
    return struct.pack(">BQ", 1, len(body)) + body


def connect(daemon):
    plain = socket.socket(socket.AF_UNIX)
    plain.settimeout(PATIENCE_SECONDS)
    plain.connect(str(daemon.dir / "rpc.sock"))
    plain.sendall(REQ_GREETING)
    assert plain.recv(len(REQ_GREETING)).startswith(b"\0SP")
    return plain


def assert_serves(daemon):
    step = {"operation": "copy", "inputs": {"x": {"dtype": "u8", "shape": [2], "data": b"ab"}}}
    with pynng.Req0(dial=daemon.url, recv_timeout=PATIENCE_SECONDS * 1000) as client:
        client.send(request(1, "run", steps=[step]))
        assert msgpack.unpackb(client.recv())["steps"][0]["outputs"]["out"]["data"] == b"ab"


def test_a_client_that_never_reads_is_cut_off(start_daemon):
    daemon = start_daemon()
    with connect(daemon) as non_reader, pytest.raises(ConnectionError):
        for id in range(1, 100_000):
            non_reader.sendall(frame(id, "hello"))
    assert_serves(daemon)
    assert "does not read" in daemon.log()


def test_unread_replies_and_half_a_message_do_not_hold_up_the_end(start_daemon):
    daemon = start_daemon()
    with connect(daemon) as non_reader:
        for id in range(1, 2000):
            non_reader.sendall(frame(id, "hello"))
        assert_serves(daemon)
        with connect(daemon) as quitter:
            quitter.sendall(frame(1, "hello")[:-5])
        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(PATIENCE_SECONDS) == 0, daemon.log()
    assert not (daemon.dir / "rpc.sock").exists()


def test_a_cache_that_cannot_be_written_is_a_warning(start_daemon, tmp_path):
    (tmp_path / "file").touch()
    daemon = start_daemon("--cache-dir", tmp_path / "file/cache\n")
    assert_serves(daemon)
    daemon.stop()
    assert "warning: the pipeline cache is not saved" in daemon.log()
    assert "cache\\x0a" in daemon.log()


def test_no_driver_is_said_plainly(bin_dir, tmp_path):
    result = subprocess.run(
        [bin_dir / "vkmilld", "--list-devices"],
        env={**os.environ, "VK_ICD_FILENAMES": str(tmp_path), "VK_DRIVER_FILES": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 1
    assert "no Vulkan driver is installed" in result.stderr


def test_a_validation_message_fails_the_exit_status(start_daemon):
    """The layer's checks of best practice always warn, if only that debugging is on."""
    env = {"VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT"}
    daemon = start_daemon(env=env)
    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE_SECONDS) == 1
    assert "vkmilld: validation: " in daemon.log()
    assert "the validation layer had" in daemon.log()


def test_a_shared_lock_is_not_taken_for_a_daemon(start_daemon):
    first = start_daemon()
    first.stop()
    with open(first.dir / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        letting_go = threading.Timer(0.5, fcntl.flock, (lock, fcntl.LOCK_UN))
        letting_go.start()
        try:
            second = start_daemon(dir=first.dir)
        finally:
            letting_go.join()
    connect(second).close()


def test_closed_standard_descriptors_do_no_harm(bin_dir):
    with tempfile.TemporaryDirectory(prefix="vkmill-") as home:
        flags = ["--dir", home, "--cache-dir", home, "--idle-exit", "0.01"]
        command = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", bin_dir / "vkmilld", *flags]
        assert subprocess.run(command, timeout=PATIENCE_SECONDS).returncode == 0
        assert os.path.getsize(f"{home}/lock") == 0
