"""Tests that the soak notices faults, and that a brief one runs to its verdict."""

import os
import re
import subprocess
import sys

import pytest
import soak
from test_load import fail_the_third, output_of, proxy, repeat_the_second
from wire import PATIENCE_SECONDS

AT_REST = soak.Usage(
    resident_mib=300,
    heap_mib=200,
    descriptors=20,
    device_kib=0,
    reserved_mib=100,
    shared_kib=0,
    gpu_mib=700,
    pipelines=50,
)


def spoil_the_third(reply, number):
    if number == 3:
        data = bytearray(output_of(reply)["data"])
        data[-1] ^= 1
        output_of(reply)["data"] = bytes(data)


@pytest.mark.parametrize(
    ("corrupt", "counts", "cause"),
    [
        (spoil_the_third, (2, 1, 0), "the result is wrong"),
        (repeat_the_second(), (2, 1, 0), "the result is wrong"),
        (fail_the_third, (2, 0, 1), "the device fell over"),
    ],
)
def test_a_client_counts_its_first_fault_and_ends(
    bin_dir, daemon, tmp_path, corrupt, counts, cause
):
    command = [bin_dir / "vkmill-soak-client", tmp_path / "counts", "deep", "1", "256", "1", "1"]
    with proxy(daemon, corrupt) as url:
        env = {**os.environ, "VKMILL_ADDRESS": url}
        client = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE_SECONDS)
    assert client.returncode == 1
    assert cause in client.stderr.decode()
    assert soak.COUNTS.unpack((tmp_path / "counts").read_bytes()) == counts


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"resident_mib": 332, "reserved_mib": 900, "gpu_mib": 1500, "pipelines": 60}, None),
        ({"resident_mib": 333}, "resident memory"),
        ({"descriptors": 21}, "descriptors"),
        ({"device_kib": 1}, "device memory"),
        ({"shared_kib": 4}, "shared memory"),
        ({"gpu_mib": 733}, "memory in the driver"),
    ],
)
def test_growth_is_named(change, named):
    expected = [f"the daemon holds more {named} than it did"] if named else []
    assert soak.growth(AT_REST, AT_REST._replace(**change)) == expected


@pytest.mark.slow
def test_a_soak_that_runs_out_of_time_fails(bin_dir, start_daemon):
    command = [sys.executable, soak.__file__, bin_dir, "--limit=36", "--patience=120"]
    command += ["--deep=1", "--shallow=1", "--large=14", "--no-cases"]
    env = {**os.environ, "VKMILL_ADDRESS": str(start_daemon().dir)}
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 1
    assert ended.stdout.count(",REST,") == soak.ROUNDS, ended.stdout + ended.stderr
    assert re.search(r" 0 wrong, 0 errors, [1-9][\d,]* kills", ended.stdout)
    assert ended.stdout.endswith("time ran out.\n")
