"""The benchmark's service part. Nothing here depends on how fast anything is."""

import argparse
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import bars
import cuda_rows
import plot
import programs
import pytest
import service_tables
from card import Card
from daemons import PLAIN_BUILD
from measurements import Measurements
from results import Device

COMPARE = [sys.executable, Path(__file__).with_name("compare.py")]

# Stand-ins for NVIDIA's programs. MPS runs while the file `control` is in its directory.
CONTROL = """
cd "$CUDA_MPS_PIPE_DIRECTORY" && [ -d "$CUDA_MPS_LOG_DIRECTORY" ] || exit 1
[ "$1" = -d ] && exec touch control
[ -e control ] || exit 1
read -r command _
[ "$command" != quit ] || rm control
"""
PEER = """
shared=0
[ -e "$CUDA_MPS_PIPE_DIRECTORY/control" ] && shared=$2 && eval "$UNDER_MPS"
echo '{"device": "Card", "release": "CUDA 13.0"}'
for form in copy mapped; do
    printf '{"form": "%s", "depth": %s, "mps_processes": %s, "jobs_per_second": 5}\\n' \\
        $form $5 $shared
done
"""


def measured(figures):
    return Measurements(Device("Card", "discrete", "driver"), figures=figures)


def report_with_package(bin_dir, tmp_path, *flags):
    # Only the sanitized build has the benchmark's programs, and only the other the package.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/vkmill-bench-idle").symlink_to(bin_dir / "vkmill-bench-idle")
    for name in "bin/vkmilld", "bin/vkmill-load", "python":
        (tmp_path / name).symlink_to(PLAIN_BUILD / name)
    command = [*COMPARE, "--bin", tmp_path / "bin", "--seconds=0.02", "--shrink=16384", *flags]
    compare = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert compare.returncode == 0, compare.stderr
    return compare.stdout


def test_plain_python_is_measured(bin_dir, tmp_path):
    report = report_with_package(bin_dir, tmp_path, "--only=plain", "--peers=none")
    assert "first calls of new shapes" in report and "after a pause" in report
    assert "ordinary i32" in report and "MISSED" not in report


def test_the_python_package_is_measured(bin_dir, tmp_path):
    report = report_with_package(
        bin_dir, tmp_path, "--only=python", "--workers=1", "--warm-up=0.02"
    )
    assert report.count("not judged") == 4
    assert report.count("| sort of u32 |") == 2


def test_the_service_is_measured_without_cuda(bin_dir, tmp_path):
    command = [*COMPARE, "--bin", bin_dir, "--rows=single,nng,connect,scan,noisy,idle"]
    command += ["--seconds=0.1", "--shrink=65536", "--cuda", tmp_path / "absent"]
    command += [f"--daemon-flags=--cache-dir {tmp_path}", "--json", tmp_path / "figures.json"]
    compare = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert compare.returncode == 0, compare.stderr
    assert "**CUDA is missing**" in compare.stdout
    assert "Bars: 0 met, 0 missed, 8 not judged." in compare.stdout
    figures = json.loads((tmp_path / "figures.json").read_text())["service"]["figures"]
    assert all(f"{name}:" in compare.stderr for name in figures)
    assert not any("error" in each for each in figures.values())
    assert figures["nng/echo"]["depth"] == figures["nng/nng"]["depth"] == 64
    assert figures["scan/lane"]["memory"] == "shared"
    for door in ("lane", "nng"):
        assert figures[f"single/{door}"]["door"] == door
        assert figures[f"noisy/{door}"]["scenario"] == "noisy"
        assert figures[f"idle/{door}"]["clients"] == 4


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
    stuck = programs.finish(["sleep", 600], timeout=0.01)
    assert stuck.figures() == {"error": "sleep did not end within 0 s"}
    cut_short = programs.Outcome('{"a": 1}\n{"b"', stuck.failure)
    assert cut_short.figures() == {"a": 1, "error": stuck.failure}


@pytest.fixture
def time_pool(tmp_path, monkeypatch):
    """Times CUDA's side of the row `pool`. Under MPS, the peer first runs a shell command."""
    for name, script in (("nvidia-cuda-mps-control", CONTROL), ("peer", PEER), ("nvidia-smi", "")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_MPS_PIPE_DIRECTORY", raising=False)
    options = argparse.Namespace(rows=["pool"], peers="all", seconds=1, warm_up=None)
    options.cuda = tmp_path / "peer"

    def run(under_mps):
        monkeypatch.setenv("UNDER_MPS", under_mps)
        taken = measured({})
        with ExitStack() as stack:
            cuda_rows.measure(options, taken, Card(stack), tmp_path)
        return taken

    yield run
    assert list((tmp_path / "mps").iterdir()) == [], "MPS is still running"


@pytest.mark.parametrize(
    ("under_mps", "error"),
    [
        (":", ""),
        ("shared=11", "11 of its 12 processes ran under MPS"),
        ("echo broken >&2; exit 1", "peer ended with status 1: broken"),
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


def test_each_bar_is_judged_in_its_own_direction():
    taken = measured(
        {
            "single/lane": {"p50_us": 28},
            "single/nng": {"p50_us": 100},
            "single/cuda-copy": {"p50_us": 20},
            "single/cuda-mapped": {"p50_us": 10},
            "pool/lane": {"jobs_per_second": 69},
            "pool/mps-copy": {"jobs_per_second": 100},
            "deep/lane": {"jobs_per_second": 900},
            "nng/lane": {"jobs_per_second": 1},
            "nng/nng": {"jobs_per_second": 70},
            "nng/echo": {"jobs_per_second": 100},
            "connect/lane": {"p50_us": 3001},
            "idle/lane": {"device_bytes_per_client": 0},
            "noisy/lane": {"p99_us": 1, "error": "wrong"},
        }
    )
    lines = bars.judge(taken, ["single", "pool", "deep", "nng", "connect", "noisy"], judged=True)
    verdicts = ["met", "**MISSED**", "not judged", "met", "**MISSED**", "met", "**FAILED**"]
    assert [line.verdict for line in lines] == verdicts
    text = service_tables.report(taken, lines)
    assert "| 28.0 | 100 | CUDA 20.0 (10.0) | 1.40 (2.80) | ≤ 1.4x met | 1x |" in text
    assert "Bars: 3 met, 3 missed, 1 not judged." in text


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        ({1000: 0.5, 4000: 2}, "below 2,000"),
        ({10: 0.5, 100: 3, 1000: 0.5, 4000: 2}, "below 2,000"),
        ({1000: 2, 4000: 0.9}, "at the largest size"),
        ({1000: 1, 4000: 2}, "at no size"),
    ],
)
def test_the_cpu_wins_below_the_last_crossing(gains, words):
    assert service_tables.break_even(gains) == words


def test_the_plot_ends_where_a_door_is_overloaded():
    usual = {"asked_seconds": 1, "seconds": 1.01, "unsent": 0, "p50_us": 20, "p99_us": 90}
    points = {1000: {}, 2000: {}, 5000: {"seconds": 1.2}, 10000: {"unsent": 1}}
    taken = measured({f"curve/lane/{rate}": usual | points[rate] for rate in points})
    svg = ElementTree.fromstring(plot.latency_against_load(taken))
    p50_low, p50_high, p99_low, _ = (
        (float(dot.get("cx")), float(dot.get("cy"))) for dot in svg.findall("{*}circle")
    )
    assert p50_low[0] == p99_low[0] < p50_high[0]
    assert p99_low[1] < p50_low[1] == p50_high[1]
