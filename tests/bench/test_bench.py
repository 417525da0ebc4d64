"""The benchmark runs and checks its cases. Nothing here depends on how fast they are."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import tables
from results import Result

COMPARE = Path(__file__).with_name("compare.py")
TINY = ["--shrink=16384", "--repeats=1", "--warm-ms=1"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_standard_cases_are_timed_and_right(bin_dir, daemon):
    bench = run(bin_dir / "vkmill-bench", "--connect", daemon.dir, "--json", *TINY)
    assert bench.returncode == 0, bench.stdout + bench.stderr
    device, *cases = map(json.loads, bench.stdout.splitlines())
    assert device["device"]
    assert sum(case["first_bar"] > 0 for case in cases) == 38
    assert all(case["ns"] > 0 for case in cases)


def test_cases_longer_than_the_random_block_are_right(bin_dir, daemon):
    cases = ["scan:u64:1100001:offset=8", "argmax:f32:400001x3:axis=0:offset=4", "sum:f32:2^21"]
    bench = run(bin_dir / "vkmill-bench", "--connect", daemon.dir, "--repeats=1", *cases)
    assert bench.returncode == 0, bench.stdout + bench.stderr
    assert [line.split()[0] for line in bench.stdout.splitlines()[2:]] == cases


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("sort:u32:8", "operation"),
        ("scan:f8:8", "type"),
        ("scan:u32:0", "shape"),
        ("scan:u32:2^30x2^30", "shape"),
        ("scan:u32:4x4:axis=2", "axis"),
        ("scan:u32:8:offset=2", "multiple of 4"),
        ("copy:u32:8:axis=0", "only :offset"),
        ("softmax:u32:8", "float"),
        ("sort-offset:u32:8", "GROUPSxDIGITS"),
        ("--filter=(", "regular expression"),
        ("--filter=nothing", "no case matches"),
        ("--repeats=0", "--repeats"),
    ],
)
def test_a_bad_argument_is_named(bin_dir, argument, cause):
    bench = run(bin_dir / "vkmill-bench", "--list", argument)
    assert (bench.returncode, bench.stdout) == (2, "")
    assert cause in bench.stderr


def test_compare_says_what_it_could_not_judge(bin_dir, tmp_path):
    command = [sys.executable, COMPARE, "--bin", bin_dir, "--filter=sort-offset|sum:f32:8x", *TINY]
    command += ["--neighbours", "--peers=torch", "--python", tmp_path / "absent"]
    command += [f"--daemon-flags=--cache-dir {tmp_path}", "--json", tmp_path / "figures.json"]
    compare = run(*command)
    assert compare.returncode == 0, compare.stderr
    assert "**PyTorch is missing**" in compare.stdout
    assert "First bars: 0 met, 0 missed, 2 not judged." in compare.stdout
    _, copy, sort_offset, _ = json.loads((tmp_path / "figures.json").read_text())["results"]
    assert (sort_offset["peer_ns"], sort_offset["shape"]) == (copy["ns"], copy["shape"])
    assert len(sort_offset["neighbours"]) == 3


def test_a_bar_is_a_ratio_of_speeds():
    def case(ns):
        return Result("a", "sum", "f32", [8], None, 0, 9000, 0.9, False, ns=ns, peer_ns=90)

    text = tables.speeds([case(100), case(101)], copy_limit=100, read_limit=180, judged=True)
    assert "| `a` | 0.10 | 90.0 | 0.09 | 100 | 0.90 | 0.50 | 0.9 met |" in text
    assert text.endswith("First bars: 1 met, 1 missed, 0 not judged.")
