"""Tests vkmill-bench and the benchmark's part `kernels`. No test depends on a speed."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from benchmark.kernels.baselines import time_baseline
from benchmark.kernels.cases import Case, Targets
from benchmark.kernels.report import Report
from benchmark.runs import Device
from daemons import PLAIN_BUILD

pytestmark = pytest.mark.slow

COMPARE = Path(__file__).with_name("compare.py")
TINY = ["--shrink=16384", "--repeats=1", "--warm-ms=1"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def listed(bin_dir, *arguments):
    bench = run(bin_dir / "vkmill-bench", "--list", *arguments)
    assert bench.returncode == 0, bench.stderr
    return bench.stdout.split()


def timed(bin_dir, daemon, *arguments):
    bench = run(bin_dir / "vkmill-bench", "--connect", daemon.dir, "--json", *arguments)
    assert bench.returncode == 0, bench.stdout + bench.stderr
    device, *cases = map(json.loads, bench.stdout.splitlines())
    assert device["device"]
    assert all(case["ns"] > 0 for case in cases)
    return cases


def test_the_standard_cases_are_timed_and_right(bin_dir, start_daemon):
    # The sanitizers would double the time to compile their many kernels.
    daemon = start_daemon(program=PLAIN_BUILD / "bin/vkmilld", validate=False)
    cases = timed(bin_dir, daemon, "--random=0", *TINY)
    kinds = ("peer", "limit", "uniform")
    counts = [sum(case["bars"][kind] > 0 for case in cases) for kind in kinds]
    assert counts == [58, 41, 5]


def test_narrow_types_count_their_real_bytes(bin_dir, daemon):
    cases = ["scan:i8:100:offset=3", "max:bf16:10x10:axis=1:traffic=all"]
    assert [case["traffic"] for case in timed(bin_dir, daemon, *cases, *TINY[1:])] == [900, 220]


def test_offsets_masks_and_results_count_as_traffic(bin_dir, daemon):
    cases = ["sum:f32:1000:segments=4", "compact:u32:1000:keep=50", "gather:u32:1000:table=10"]
    traffic = [case["traffic"] for case in timed(bin_dir, daemon, *cases, *TINY[1:])]
    assert traffic == [4000 + 1004 + 1000, 4000 + 1000 + 2000, 40 + 4000 + 4000]


def test_random_shapes_follow_their_seed_and_can_be_named(bin_dir):
    names = listed(bin_dir, "--random=200")[1:]
    assert names == listed(bin_dir)[-200:] == listed(bin_dir, *names)
    assert not set(names) & set(listed(bin_dir, "--random=200", "--seed=2"))
    works, dtypes, shapes = zip(*(name.split(":")[:3] for name in names), strict=True)
    assert (len(set(works)), len(set(dtypes))) == (5, 12)
    for dtype, shape in zip(dtypes, shapes, strict=True):
        bits = math.prod(map(int, shape.split("x"))) * int(dtype.lstrip("buif"))
        assert 64 <= bits / 2**23 <= 256


def test_skewed_keys_bring_their_uniform_case_once(bin_dir):
    names = listed(bin_dir, "--limits", "--filter=keys=(few|zipf)")[1:]
    assert names == ["sort:u32:2^28", "sort:u32:2^28:keys=few", "sort:u32:2^28:keys=zipf"]


def test_cases_longer_than_the_random_block_are_right(bin_dir, daemon):
    cases = ["scan:u64:1100001:offset=8", "argmax:f32:400001x3:axis=0:offset=4", "sum:f32:2^21"]
    bench = run(bin_dir / "vkmill-bench", "--connect", daemon.dir, "--repeats=1", *cases)
    assert bench.returncode == 0, bench.stdout + bench.stderr
    assert [line.split()[0] for line in bench.stdout.splitlines()[2:]] == cases


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("shuffle:u32:8", "operation"),
        ("scan:f8:8", "type"),
        ("scan:u32:0", "shape"),
        ("scan:u32:2^30x2^30", "shape"),
        ("scan:u32:4x4:axis=2", "axis"),
        ("scan:u32:8:offset=2", "multiple of 4"),
        ("copy:u32:8:axis=0", "only :offset"),
        ("softmax:u32:8", "float"),
        ("sort-offset:u32:8", "GROUPSxDIGITS"),
        ("sort:u32:8:keys=odd", "zipf"),
        ("scan:u32:8:keys=few", "only :axis=N, :segments=PATTERN, :offset"),
        ("topk:f32:8", ":k=N"),
        ("topk:f32:8x4:k=5", ":k=N"),
        ("histogram:f32:8", "unsigned"),
        ("scan:u32:8:segments=0", "power-law"),
        ("sort:u32:8x2:segments=4", "vector"),
        ("compact:u32:8", ":keep=PERCENT"),
        ("compact:u32:8:keep=101", "1 to 100"),
        ("runs:u32:8", ":run=N"),
        ("add:u32:8", "f32 only"),
        ("--random=", "--random"),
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
    assert "Targets: 0 met, 0 missed, 2 not judged." in compare.stdout
    _, copy, sort_offset, _ = json.loads((tmp_path / "figures.json").read_text())["kernels"][
        "cases"
    ]
    assert (sort_offset["baseline_ns"], sort_offset["shape"]) == (copy["ns"], copy["shape"])
    assert len(sort_offset["neighbours"]) == 3


REPORT = Report(copy_limit=100, read_limit=180, internal=True, judged=True)


def timed_case(name, ns, targets, operation="sum", **others):
    return Case(name, operation, "u32", [500], None, 0, 9000, targets, ns=ns, **others)


def test_a_target_is_a_ratio_of_speeds():
    cases = [
        timed_case("a", ns, Targets(baseline=0.9, limit=0.4), baseline_ns=90) for ns in (100, 101)
    ]
    cases.append(timed_case("b", 100, Targets(uniform=0.8), "sort", keys="few", uniform_ns=70))
    sums, sorts = REPORT.speeds(cases)
    assert "| 0.10 | 90.0 | 0.09 | 100 | 0.90 | 0.50 | 0.9 x CUB met; 0.4 x limit met |" in sums
    assert "| 0.10 | 5.00 | - | - | - | 0.90 | 0.70 | 0.8 x uniform **MISSED** |" in sorts
    assert REPORT.misses(cases).splitlines() == [
        "Targets: 3 met, 2 missed, 0 not judged.",
        "",
        "- `a`: 0.891 x CUB, for a target of 0.9",
        "- `b`: 0.700 x uniform, for a target of 0.8",
    ]


def test_cub_gets_the_same_segments_and_its_remark_is_kept():
    class Cub:
        def ask(self, _device, lines):
            assert lines == ["3 sort u32 all 0 uniform 0 500 segments huge i64"]
            return ["card", "CUB 3", "80 both were timed"]

    case = timed_case(
        "a", 100, Targets(), "sort", keys="uniform", segments="huge", segment_dtype="i64"
    )
    notes = time_baseline(case.baseline, Cub(), Device("card", "discrete", ""), [case], 3)
    assert (case.baseline, case.baseline_ns, notes[1:]) == ("CUB", 80, ["On `a`, both were timed."])


def test_the_random_shapes_share_a_target():
    cases = [timed_case(f"r{ns}", ns, Targets(limit=0.4), random=True) for ns in range(50, 160, 10)]
    summary, _, _, _, worst, *others = REPORT.random_shapes(cases).splitlines()
    assert "3 of 11 are under 0.4 of the limit, and the median is 0.50" in summary
    assert (worst.split()[1], len(others)) == ("`r150`", 9)
    text = REPORT.misses(cases)
    assert text.startswith("Targets: 0 met, 1 missed, 0 not judged.\n\n- 3 of 11 random shapes")
