"""Tests `vkmill status`, the metrics and `vkmill doctor`."""

import contextlib
import fcntl
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from daemons import StartFailed
from lane import Lane
from wire import PATIENCE_SECONDS, assert_refused


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(port, method="GET", path="/metrics"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    with contextlib.closing(connection):
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_status_and_metrics_tell_of_the_same_work(start_daemon, command):
    port = free_port()
    daemon = start_daemon("--metrics-port", port)
    idle = json.loads(command("--connect", daemon.dir, "status", "--json").stdout)
    assert (idle["errors"], idle["other_users"], idle["recent"]["latency_ns"]["p99"]) == ({}, [], 0)
    with Lane(daemon.dir) as client, socket.create_connection(("127.0.0.1", port)) as slow:
        slow.sendall(b"GET /met")
        client.alloc(4096)
        for _ in range(9):
            client.assert_served()
        assert_refused(client.ask("free", buffer=2**41), "bad_handle")
        status = json.loads(command("--connect", daemon.dir, "status", "--json").stdout)
        assert status.keys() == client.status().keys() - {"version", "id", "status"}
        assert status["devices"] == client.status()["devices"]
        shown = command("--connect", daemon.dir, "status").stdout
        code, text = fetch(port)

    recent = status["recent"]
    assert recent["batch_jobs"] == {"count": 10, "mean": 1, "p50": 1, "p99": 1, "max": 1}
    assert (
        0 < recent["queue_ns"]["p50"] <= recent["latency_ns"]["p50"] <= recent["latency_ns"]["max"]
    )
    assert re.search(r"^recent.latency_ns.p99 +\d+ \([\d.]+ [um]?s\)$", shown, re.MULTILINE)

    assert code == 200
    lint = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (lint.returncode, lint.stdout + lint.stderr) == (0, "")
    pinned = Path(__file__).parents[1] / "compatibility/metrics.txt"
    assert set(pinned.read_text().splitlines()) <= set(
        re.findall(r"^# TYPE (.*)", text, re.MULTILINE)
    )
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    for name, value in {
        "jobs_total": 10,
        "memory_used_bytes": 4096,
        'errors_total{status="bad_handle"}': 1,
        'batch_jobs_bucket{le="1"}': 10,
        'job_latency_seconds_bucket{le="34.359738368"}': 10,
        "job_latency_seconds_sum": recent["latency_ns"]["mean"] * 10 / 1e9,
    }.items():
        assert float(samples[f"vkmill_{name}"]) == pytest.approx(value, rel=1e-4)
    assert 0 <= time.time() - int(samples["vkmill_start_time_seconds"]) < 600

    assert (fetch(port, path="/")[0], fetch(port, "POST")[0]) == (404, 405)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))
    with pytest.raises(StartFailed, match=f"127.0.0.1:{port}"):
        start_daemon("--metrics-port", port)


@pytest.fixture
def doctor(command, short_path):
    """Runs `vkmill doctor`, checks its exit status, and returns each problem with its remedies."""

    def run(*words, env=None, **options):
        env = {"XDG_RUNTIME_DIR": str(short_path), "VKMILL_ADDRESS": "", **(env or {})}
        result = command(*words, "doctor", env=env, **options)
        problems = re.findall(r"^problem .*\n(?:  remedy .*\n)*", result.stdout, re.MULTILINE)
        assert result.returncode == bool(problems), result.stderr
        assert all("remedy" in problem for problem in problems)
        return problems

    return run


def assert_found(problems, *words):
    assert any(all(word in problem for word in words) for problem in problems), problems


def test_doctor_on_a_cpu_and_with_no_driver(doctor, daemon, short_path):
    with Lane(daemon.dir) as client:
        if client.status()["device"]["kind"] == "cpu":
            assert_found(doctor("--connect", daemon.dir), "is a CPU", "Vulkan driver")
            assert_found(doctor("--connect", short_path), "is a CPU", "Vulkan driver")
    none = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(short_path))
    problems = doctor("--connect", short_path, env=none)
    assert_found(problems, "no Vulkan driver", "install", "unset VK_DRIVER_FILES")
    assert_found(problems, "no daemon answers", "vkmilld --dir")


def test_doctor_on_a_dead_daemon_and_a_mute_one(doctor, start_daemon, short_path):
    daemon = start_daemon(dir=short_path / "vkmill")
    daemon.process.kill()
    daemon.process.wait()
    for address in daemon.dir, daemon.url:
        assert_found(doctor("--connect", address), "is dead", "start it again")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"{short_path}/lane.sock")
        listener.listen()
        threading.Thread(target=lambda: listener.accept()[0].close()).start()
        assert_found(doctor("--connect", short_path), "stuck", "log")


def test_doctor_on_a_gpu(doctor, bin_dir, short_path):
    """The command asks the vkmilld that is beside it."""
    shutil.copy(bin_dir / "vkmill", short_path)
    table = r"index kind name\n0      discrete    Big GPU (its driver)\n"
    (short_path / "vkmilld").write_text(f'#!/bin/sh\nprintf "{table}"\n')
    (short_path / "vkmilld").chmod(0o755)
    [problem] = doctor("--connect", short_path, program=short_path / "vkmill")
    assert "no daemon answers" in problem


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_doctor_on_permissions(doctor, start_daemon, bin_dir, short_path):
    shutil.copy(bin_dir / "vkmill", short_path)
    stranger = {"program": short_path / "vkmill", "user": 61003, "group": 61003, "extra_groups": []}
    stranger["env"] = {"LSAN_OPTIONS": ""}
    private, shared = start_daemon(), start_daemon("--group", 61000, dir=short_path / "run")
    assert_found(doctor("--connect", private.dir, **stranger), "permission", "--group")
    assert_found(doctor("--connect", shared.dir, **stranger), "permission", "group 61000")


def test_doctor_on_a_directory_that_is_held_with_no_socket(doctor, short_path):
    (short_path / "vkmill").mkdir(mode=0o700)
    with open(short_path / "vkmill/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert_found(doctor("--connect", short_path / "vkmill"), "has no socket")


def test_doctor_on_a_lost_nng_socket(doctor, start_daemon):
    daemon = start_daemon()
    (daemon.dir / "rpc.sock").unlink()
    assert_found(doctor("--connect", daemon.dir), "no client can reach it", "rpc.sock")


def test_doctor_on_a_runtime_directory_that_is_gone(doctor, short_path):
    problems = doctor(env={"XDG_RUNTIME_DIR": str(short_path / "gone")})
    assert_found(problems, "none can start", "unset XDG_RUNTIME_DIR")
