"""Tests the benchmark's part `service`, and compare.py's options. No test depends on a speed."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import pytest
from benchmark import processes
from benchmark.charts import charts
from benchmark.gpu_monitor import GpuMonitor
from benchmark.markdown import paragraphs
from benchmark.runs import Device, new_run
from benchmark.service import cuda_side, report, threads
from benchmark.service.headlines import read_headlines
from benchmark.service.measurements import FLOODS, Measurements, beside_name

COMPARE = [sys.executable, Path(__file__).with_name("compare.py")]

# These scripts stand in for NVIDIA's programs. MPS runs while its directory has the file `control`.
CONTROL = """
cd "$CUDA_MPS_PIPE_DIRECTORY" && [ -d "$CUDA_MPS_LOG_DIRECTORY" ] || exit 1
[ "$1" = -d ] && exec touch control
[ -e control ] || exit 1
read -r command _
[ "$command" != quit ] || rm control
"""
BASELINE = """
shared=0
[ -e "$CUDA_MPS_PIPE_DIRECTORY/control" ] && shared=$2 && eval "$UNDER_MPS"
echo '{"device": "Card", "release": "CUDA 13.0"}'
for form in copy mapped; do
    printf '{"form": "%s", "depth": %s, "mps_processes": %s, "jobs_per_second": 5}\\n' \\
        $form $5 $shared
done
"""
WORK = """
echo '{"device": "Card"}'
rate=100
while read -r kind; do
    echo "{\\"kernels_per_second\\": $rate}"
    [ "$kind" = long ] || rate=$((rate - 20))
done
"""


def service_run(figures, rows=()):
    run = new_run(Device("Card", "discrete", "driver"), "command", "commit", shrink=1)
    return run | {"figures": figures, "rows": rows}


@pytest.mark.slow
def test_the_service_is_measured_without_cuda(bin_dir, tmp_path):
    command = [*COMPARE, "--bin", bin_dir, "--rows=single,nng,connect,scan,noisy,idle"]
    command[-1] += ",noisy-shared,noisy-sort,unpolled"
    command += ["--seconds=0.1", "--shrink=65536", "--cuda", tmp_path / "absent"]
    command += [f"--daemon-flags=--cache-dir {tmp_path}", "--json", tmp_path / "figures.json"]
    compare = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert compare.returncode == 0, compare.stderr
    assert "**CUDA is missing**" in compare.stdout
    assert "Targets: 0 met, 0 missed, 11 not judged." in compare.stdout
    run = json.loads((tmp_path / "figures.json").read_text())["service"]
    assert run["command"].startswith("./run bench --only service ")
    assert "--rows=single,nng," in run["command"] and "--cuda" not in run["command"]
    assert run["host"]["cpu"] and run["device"]["driver"] and run["errors"] == []
    figures = run["figures"]
    assert all(f"{name}:" in compare.stderr for name in figures)
    assert not any("error" in each for each in figures.values())
    assert figures["nng/echo"]["depth"] == figures["nng/nng"]["depth"] == 64
    assert figures["scan/lane"]["memory"] == "shared"
    for transport in ("lane", "nng"):
        assert figures[f"single/{transport}"]["door"] == transport
        assert figures[f"noisy/{transport}"]["scenario"] == "noisy"
        idle = figures[f"idle/{transport}"]
        assert (idle["clients"], idle["submissions"]) == (4, 0)
        assert idle["bare_cpu_percent"] is not None
    for row, flood in FLOODS.items():
        for name, op in ((f"{row}/lane", "scan"), (f"unpolled/lane/{row}", "sort")):
            wanted = {"op": op, "noise_op": flood.op, "noise_memory": flood.memory}
            assert figures[name].items() >= wanted.items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rows=single,sinlge"], "'sinlge' is none of single,"),
        (["--seconds=0"], "from 0.01 to 600"),
        (["--only=kernels", "--rows=deep"], "leaves out"),
        (["--rows=deep", "--plot=a.svg"], "needs the service's row curve"),
        (["--json=absent/a.json"], "absent is not a directory"),
    ],
)
def test_a_bad_option_is_named(arguments, cause, tmp_path):
    compare = subprocess.run([*COMPARE, *arguments], capture_output=True, text=True, cwd=tmp_path)
    assert (compare.returncode, compare.stdout) == (2, "")
    assert cause in compare.stderr


def test_a_stuck_program_is_ended_and_keeps_its_figures():
    stuck = processes.run_program(["sleep", 600], timeout=0.01)
    assert stuck.figures() == {"error": "sleep did not end within 0 s"}
    cut_short = processes.Outcome('{"a": 1}\n{"b"', stuck.failure)
    assert cut_short.figures() == {"a": 1, "error": stuck.failure}


@pytest.fixture
def time_pool(tmp_path, monkeypatch):
    """Times CUDA's side of the row `pool`. Under MPS, the baseline first runs a shell command."""
    for name, script in (
        ("nvidia-cuda-mps-control", CONTROL),
        ("baseline", BASELINE),
        ("nvidia-smi", ""),
    ):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_MPS_PIPE_DIRECTORY", raising=False)
    options = argparse.Namespace(rows=["pool"], peers="all", seconds=1, warm_up=None)
    options.cuda = tmp_path / "baseline"

    def measure(under_mps):
        monkeypatch.setenv("UNDER_MPS", under_mps)
        run = service_run({})
        with ExitStack() as stack:
            cuda_side.measure(options, tmp_path, run, GpuMonitor(stack))
        return Measurements(run["figures"])

    yield measure
    assert list((tmp_path / "mps").iterdir()) == [], "MPS is still running"


@pytest.mark.parametrize(
    ("under_mps", "error"),
    [
        (":", ""),
        ("shared=11", "11 of its 12 processes ran under MPS"),
        ("echo broken >&2; exit 1", "baseline ended with status 1: broken"),
    ],
)
def test_mps_counts_only_if_every_process_used_it(time_pool, under_mps, error):
    taken = time_pool(under_mps)
    assert taken.error("pool/mps-copy") == error
    assert taken.get("pool/mps-copy", "jobs_per_second") == (None if error else 5)
    assert taken.get("pool/cuda-copy", "mps_processes") == 0


def test_a_signal_quits_mps(time_pool):
    before = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(1))
    try:
        with pytest.raises(SystemExit):
            time_pool("kill -USR1 $PPID; exec sleep 600")
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_a_cuda_program_is_timed_beside_each_state_of_the_daemon(bin_dir, short_path):
    options = argparse.Namespace(rows=["beside"], peers="all", seconds=1, warm_up=0.01, bin=bin_dir)
    options.cuda, options.daemon_flags = short_path / "baseline", f"--cache-dir {short_path}"
    options.cuda.write_text(f"#!/bin/sh\n{WORK}")
    options.cuda.chmod(0o700)
    run = service_run({}, ["beside"])
    with ExitStack() as stack:
        cuda_side.measure(options, short_path, run, GpuMonitor(stack))
    taken = Measurements(run["figures"])
    assert list(taken.figures)[-1] == beside_name("short", "batches")
    assert [taken.cuda_speed("long", state) for state in ("alone", "busy", "idle")] == [1, 0.8, 0.6]
    assert taken.get(beside_name("short", "busy"), "daemon_jobs_per_second") is not None
    assert "| long kernels | small jobs | 80.0 | 0.80 |" in paragraphs(report.report(run, False))
    assert "80 (80%)" in charts.beside({"service": run})


def test_a_threads_time_is_counted_once():
    processes, start = {os.getpid(): "test"}, time.thread_time()
    before = threads.read_threads(processes)
    while time.thread_time() < start + 0.05:
        pass
    time.sleep(0.001)
    after = threads.read_threads(processes)
    [own] = [each for each in threads.activity(before, after, 1) if each["thread"] == "main"]
    assert own["cpu_percent"] == pytest.approx(100 * (time.thread_time() - start), abs=2)
    assert own["wakes_per_second"] >= 1
    assert threads.activity(after, after, 1) == []


def test_each_target_is_judged_in_its_own_direction():
    run = service_run(
        {
            "single/lane": {"p50_us": 8.5},
            "single/nng": {"p50_us": 100},
            "single/cuda-copy": {"p50_us": 20},
            "single/cuda-mapped": {"p50_us": 10},
            "pool/lane": {"jobs_per_second": 129},
            "pool/mps-copy": {"jobs_per_second": 50},
            "pool/mps-mapped": {"jobs_per_second": 100},
            "deep/lane": {"jobs_per_second": 900},
            "deep/mps-copy": {"jobs_per_second": 1},
            "nng/lane": {"jobs_per_second": 1},
            "nng/nng": {"jobs_per_second": 70},
            "nng/echo": {"jobs_per_second": 100},
            "connect/lane": {"p50_us": 3001},
            "idle/lane": {"device_bytes_per_client": 0},
            "noisy/lane": {"p99_us": 1, "error": "wrong"},
            "noisy-shared/lane": {"p99_us": 1000},
            "noisy-sort/lane": {"p99_us": 1001},
        },
        rows=["single", "pool", "deep", "nng", "connect", *FLOODS],
    )
    lines = read_headlines(Measurements(run["figures"]), run["rows"], judged=True)
    verdicts = ["met", "**MISSED**", "not judged", "met", "**MISSED**", "met", "**FAILED**"]
    verdicts += ["met", "**MISSED**"]
    assert [line.verdict for line in lines] == verdicts
    text = paragraphs(report.report(run, internal=True))
    assert "| 8.50 | 100 | CUDA 10.0 | 0.85 | ≤ 0.85x met | 0.5x |" in text
    assert "Targets: 4 met, 4 missed, 1 not judged." in text


@pytest.mark.parametrize(
    ("speedups", "words"),
    [
        ({1000: 0.5, 4000: 2}, "below 2,000"),
        ({10: 0.5, 100: 3, 1000: 0.5, 4000: 2}, "below 2,000"),
        ({1000: 2, 4000: 0.9}, "at the largest size"),
        ({1000: 1, 4000: 2}, "at no size"),
    ],
)
def test_the_cpu_wins_below_the_last_crossing(speedups, words):
    assert report.break_even(speedups) == words


def test_the_plot_ends_where_a_transport_is_overloaded():
    usual = {"asked_seconds": 1, "seconds": 1.01, "unsent": 0, "p50_us": 20, "p99_us": 90}
    points = {1000: {}, 2000: {}, 5000: {"seconds": 1.2}, 10000: {"unsent": 1}}
    run = service_run({f"curve/lane/{rate}": usual | points[rate] for rate in points})
    svg = ElementTree.fromstring(charts.latency({"service": run}))
    p50_low, p50_high, p99_low, _ = (
        (float(dot.get("cx")), float(dot.get("cy"))) for dot in svg.findall("{*}circle")
    )
    assert p50_low[0] == p99_low[0] < p50_high[0]
    assert p99_low[1] < p50_low[1] == p50_high[1]
