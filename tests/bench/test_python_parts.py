"""Tests the benchmark's parts that run Python. No test depends on a speed."""

import subprocess
import sys
from pathlib import Path

import pytest
from daemons import PLAIN_BUILD

pytestmark = pytest.mark.slow

COMPARE = [sys.executable, Path(__file__).with_name("compare.py")]


def report_with_package(bin_dir, tmp_path, *flags):
    # Only the sanitized build has the benchmark's programs, and only the other the package.
    (tmp_path / "bin").mkdir()
    for name in "bin/vkmill-bench-idle", "bin/vkmill", "examples":
        (tmp_path / name).symlink_to(bin_dir.parent / name)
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


def test_whole_jobs_are_measured(bin_dir, tmp_path):
    report = report_with_package(bin_dir, tmp_path, "--only=jobs", "--sides=vkmill,numpy")
    assert "Targets: 0 met, 0 missed, 7 not judged." in report and "NumPy µs" in report


def test_the_cookbooks_programs_are_measured(bin_dir, tmp_path):
    report = report_with_package(bin_dir, tmp_path, "--only=examples", "--peers=none")
    assert (report.count("| Python |"), report.count("| C |")) == (5, 4)
