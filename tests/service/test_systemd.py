"""Tests the daemon's side of systemd's protocols, and has systemd-analyze judge its units."""

import os
import re
import socket
import subprocess

import pytest
from daemons import BUILD, PLAIN_BUILD, StartFailed
from lane import GREETING, Lane
from wire import PATIENCE_SECONDS, step, tensor


@pytest.mark.slow
def test_ready_means_warm_and_a_stop_is_announced(start_daemon, manager):
    # A sanitizer would double the time that the driver takes to build every kernel.
    program = PLAIN_BUILD / "bin/vkmilld"
    daemon = start_daemon("--warm-up", env=manager.env, program=program, validate=False)
    heard = manager.expect("READY=1")
    assert any(line.startswith("STATUS=Serving on ") for line in heard)
    with Lane(daemon.dir) as client:
        pipelines = client.status()["pipelines"]
        assert pipelines >= 18
        client.run(step("scan", tensor([1] * 1024)))
        client.run(step("softmax", tensor([1.0] * 1024, "f32")))
        assert client.status()["pipelines"] == pipelines
    daemon.stop()
    assert manager.drain() == ["STOPPING=1", "STATUS=Stopping"]


def test_another_process_s_watchdog_is_left_alone(start_daemon, manager):
    start_daemon(env={**manager.env, "WATCHDOG_USEC": "100000", "WATCHDOG_PID": "1"})
    assert "WATCHDOG=1" not in manager.expect("READY=1") + manager.listen(0.3)


@pytest.fixture
def listener(short_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listening:
        listening.bind(f"{short_path}/lane.sock")
        listening.listen()
        yield listening


def test_clients_wait_at_a_passed_socket_for_each_daemon(
    start_daemon, listener, short_path, command
):
    for _ in range(2):
        with Lane(short_path, greet=False) as early:
            daemon = start_daemon(dir=short_path, listener=listener)
            assert early.greet(GREETING, early.file)["status"] == "ok"
            early.assert_served()
        daemon.stop()
    result = command("--dir", short_path, program="vkmilld")
    assert result.returncode == 1 and "vkmill.socket" in result.stderr
    assert (short_path / "lane.sock").is_socket()


def test_any_other_passed_socket_is_refused(start_daemon, listener, short_path):
    with socket.create_server(("127.0.0.1", 0)) as tcp:
        for passed, directory in (tcp, short_path), (listener, short_path / "elsewhere"):
            with pytest.raises(StartFailed, match="ListenSequentialPacket") as failure:
                start_daemon(dir=directory, listener=passed)
            assert failure.value.status == 2


@pytest.mark.parametrize(("offset", "start"), [(0, "<3>unknown"), (1, "vkmilld: error: unknown")])
def test_only_the_journal_gets_priorities(bin_dir, tmp_path, offset, start):
    with (tmp_path / "log").open("w") as log:
        file = os.fstat(log.fileno())
        env = {**os.environ, "JOURNAL_STREAM": f"{file.st_dev}:{file.st_ino + offset}"}
        subprocess.run([bin_dir / "vkmilld", "--a\n<0>b"], env=env, stderr=log)
    [line] = (tmp_path / "log").read_text().splitlines()
    assert line.startswith(start)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    place = tmp_path_factory.mktemp("units") / "100% odd"
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", place], check=True, capture_output=True
    )
    return place


def analyze(*words, **variables):
    result = subprocess.run(
        ["systemd-analyze", *words],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stderr + result.stdout
    return result


def test_the_units_verify(prefix, short_path):
    for options, folder in [([], "lib/systemd/system"), (["--user"], "share/systemd/user")]:
        units = sorted((prefix / folder).iterdir())
        result = analyze(*options, "verify", "--man=no", *units, XDG_RUNTIME_DIR=str(short_path))
        assert "vkmill" not in result.stdout + result.stderr


def test_the_service_is_hardened(prefix):
    unit = prefix / "lib/systemd/system/vkmill.service"
    report = analyze("security", "--offline=true", unit).stdout
    assert float(re.search(r"exposure level for vkmill.service: ([\d.]+)", report)[1]) <= 2.5


def test_the_daemon_s_user_can_reach_the_gpu(prefix, tmp_path):
    (tmp_path / "etc").mkdir()
    file = prefix / "lib/sysusers.d/vkmill.conf"
    subprocess.run(["systemd-sysusers", "--root", tmp_path, file], check=True, capture_output=True)
    groups = (tmp_path / "etc/group").read_text()
    assert re.search(r"^vkmill:", groups, re.MULTILINE)
    assert re.search(r"^render:.*:vkmill$", groups, re.MULTILINE)
