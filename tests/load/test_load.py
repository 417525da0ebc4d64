"""Tests vkmill-load against a real daemon. No test depends on how fast either is."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import threading
from pathlib import Path

import msgpack
import pynng
import pytest
from wire import PATIENCE_SECONDS, eventually

BRIEF = ["--seconds", "0.05", "--warm-up", "0"]
TRANSPORTS = pytest.mark.parametrize("transport", ["lane", "nng"])
# Each class of size costs the daemon a pipeline, so the tests keep to few. LARGE is checked in
# spots, and reaches past the input's first period.
LARGE = 60000


@pytest.fixture(scope="module")
def start(bin_dir):
    def start(*flags, **keys):
        command = [str(word) for word in (bin_dir / "vkmill-load", *BRIEF, *flags)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, **{**pipes, **keys})

    return start


def finish(process):
    """Waits for the process, and returns its exit status, standard output and standard error."""
    try:
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    return process.returncode, output, errors


@pytest.fixture
def report(start, daemon):
    def report(*flags):
        status, output, errors = finish(start("--connect", daemon.dir, *flags))
        assert (status, errors) == (0, "")
        return output

    return report


@pytest.fixture
def runs(report):
    def runs(*flags):
        found = [json.loads(line) for line in report("--json", *flags).splitlines()]
        for run in found:
            assert run["errors"] == run["wrong"] == 0 < run["jobs"] + run["unsent"]
        return found

    return runs


@TRANSPORTS
def test_a_closed_loops_figures_agree_with_each_other(runs, transport):
    [run] = runs("--door", transport)
    settings = {"door": transport, "scenario": "steady", "memory": "ordinary", "op": "scan"}
    settings |= {"size": 1024, "clients": 1, "depth": 1, "rate": None, "seed": 1, "unsent": 0}
    assert run.items() >= settings.items()
    assert run["seconds"] >= 0.05
    assert run["jobs_per_second"] == pytest.approx(run["jobs"] / run["seconds"])
    assert run["gb_per_second"] == pytest.approx(run["jobs_per_second"] * 8192 / 1e9)
    assert 0 < run["p50_us"] <= run["p90_us"] <= run["p99_us"] <= run["p999_us"] <= run["max_us"]
    # With one job at a time, their latencies cannot add up to more than the run.
    assert 0 < run["mean_us"] * run["jobs"] <= run["seconds"] * 1e6
    assert run["cpu_us"] * run["cpu_jobs_per_second"] == pytest.approx(1e6)
    assert run["speedup"] == pytest.approx(run["jobs_per_second"] / run["cpu_jobs_per_second"])
    assert (run["mean_batch"], run["pipelines_built"]) == (1, 0)


@pytest.mark.parametrize(
    ("transport", "memory"),
    [("lane", "ordinary"), ("lane", "shared"), ("lane", "resident"), ("nng", "resident")],
)
def test_a_mix(runs, transport, memory):
    mix = ["--op", "scan,sum,softmax,sort-offset,sort", "--size", f"1020-1K,{LARGE}"]
    [run] = runs("--door", transport, "--memory", memory, "--clients", 2, "--depth", 4, *mix)
    assert (run["memory"], run["sizes"], run["size"]) == (memory, f"1020-1024,{LARGE}", None)


def test_a_range_has_its_pipelines_before_it_is_timed(runs):
    # Six, seven and eight rows take a kernel each. With this seed, no warm-up job has seven.
    [run] = runs("--op", "sort-offset", "--size", "96-128", "--seed", 5)
    assert run["pipelines_built"] == 0


@TRANSPORTS
def test_an_open_loop_sends_its_rate(runs, transport):
    [run] = runs("--door", transport, "--rate", 400, "--clients", 2, "--seconds", 0.5)
    assert (run["rate"], run["depth"]) == (400, 256)
    # 200 jobs are expected, with a standard deviation of 14.
    assert 140 < run["jobs"] + run["unsent"] < 260


def test_overload_counts_the_jobs_that_were_never_sent(runs):
    [run] = runs("--rate", "1000M", "--depth", 2)
    assert run["jobs"] + run["unsent"] == pytest.approx(0.05e9, rel=0.01)
    # Nearly all were due in the first 50 ms, and waited through the 100 ms that follow.
    assert run["p50_us"] > 120_000


def test_sweeps(runs):
    found = runs("--clients", "1,2", "--depth", "1,3", "--size", "2^9-1K", "--each-size")
    expected = [(c, d, size) for c in (1, 2) for d in (1, 3) for size in (512, 1024)]
    assert [(run["clients"], run["depth"], run["size"]) for run in found] == expected
    assert [run["rate"] for run in runs("--rate", "1K,2000.5")] == [1000, 2000.5]


def test_the_report_for_people(report, runs):
    text = report()
    for part in ("jobs/s", "GB/s", "p50", "p99.9", "mean batch", "one core", "0 wrong"):
        assert part in text
    # No daemon beats a core at 1,024 elements, one job at a time.
    assert "The daemon does not pay at this size" in text
    assert ("device is a CPU" in text) == runs()[0]["device_is_cpu"]

    table = report("--size", "512,1024", "--each-size")
    assert re.findall(r"^ +(\d+) +1 +1 ", table, re.MULTILINE) == ["512", "1024"]
    assert table.endswith("does not pay at the largest of these sizes.\n")


def test_progress_goes_to_a_terminal(start, daemon):
    terminal, line = pty.openpty()
    with open(terminal, "rb", buffering=0) as screen, open(line, "wb") as errors:
        status, output, _ = finish(start("--connect", daemon.dir, "--json", stderr=errors))
        assert (status, json.loads(output)["wrong"]) == (0, 0)
        assert b"timing one CPU core" in screen.read(4096)


def test_the_address_comes_from_the_environment(start, daemon):
    for address, transport in ((daemon.dir, "lane"), (daemon.url, "nng")):
        process = start("--json", env={**os.environ, "VKMILL_ADDRESS": str(address)})
        assert json.loads(finish(process)[1])["door"] == transport


@pytest.mark.parametrize(
    ("flags", "op", "memory"),
    [
        ([], "scan", "resident"),
        (["--noise-memory", "shared"], "scan", "shared"),
        (["--noise-memory", "ordinary"], "scan", "ordinary"),
        (["--noise-op", "sort"], "sort", "resident"),
    ],
)
def test_a_noisy_neighbour(runs, flags, op, memory):
    noise = ["--scenario", "noisy", "--noise-size", LARGE, "--seconds", 0.2, *flags]
    run = eventually(lambda: (run := runs(*noise)[0])["noise_jobs_per_second"] > 0 and run)
    assert (run["noise_op"], run["noise_size"], run["noise_memory"]) == (op, LARGE, memory)
    speed = run["noise_jobs_per_second"] * 8 * LARGE / 1e9
    assert run["noise_gb_per_second"] == pytest.approx(speed)
    assert run["gb_per_second"] == pytest.approx(run["jobs_per_second"] * 8192 / 1e9)


@pytest.mark.parametrize("flags", [["--memory", "shared"], ["--door", "nng"]])
def test_killed_clients_leave_nothing(runs, flags):
    def some_die_at_random():
        [run] = runs("--scenario", "kill", "--depth", 4, "--seconds", 0.3, *flags)
        assert not run["leaked"]
        # There is no verdict while an earlier test's flood drains. The two victims that are alive
        # at the end are killed too.
        return run["leaked"] is False and run["killed"] > 2

    eventually(some_die_at_random)


def test_kill_does_not_judge_a_daemon_with_other_users(runs, daemon):
    with pynng.Req0(dial=daemon.url, block_on_dial=True) as other:
        other.send(msgpack.packb({"version": 1, "id": 1, "command": "hello"}))
        other.recv()
        assert runs("--scenario", "kill")[0]["leaked"] is None


@TRANSPORTS
def test_a_process_for_each_job(runs, transport):
    [run] = runs("--scenario", "connect", "--door", transport, "--clients", 2)
    assert run["jobs"] >= 2
    assert 0 < run["mean_us"] * run["jobs"] <= 2 * run["seconds"] * 1e6
    assert run["speedup"] == pytest.approx(run["cpu_us"] / run["mean_us"])


# ---- Wrong results ----


@contextlib.contextmanager
def proxy(daemon, corrupt):
    """Yields a URL that leads to the daemon. corrupt(reply, number) may change a `run` reply."""
    url = f"ipc://{daemon.dir}/proxy.sock"
    waits = {"recv_timeout": PATIENCE_SECONDS * 1000}
    stop = threading.Event()

    def serve(front, back):
        runs = ids = 0
        while not stop.is_set():
            try:
                request = msgpack.unpackb(front.recv())
            except pynng.Timeout:
                continue
            # All clients share one connection behind the proxy, which takes each id once.
            ids += 1
            request.pop("after", None)
            back.send(msgpack.packb({**request, "id": ids}))
            reply = {**msgpack.unpackb(back.recv()), "id": request["id"]}
            if request["command"] == "run":
                runs += 1
                corrupt(reply, runs)
            front.send(msgpack.packb(reply))

    with (
        pynng.Rep0(listen=url, recv_timeout=20) as front,
        pynng.Req0(dial=daemon.url, block_on_dial=True, resend_time=-1, **waits) as back,
    ):
        thread = threading.Thread(target=serve, args=(front, back))
        thread.start()
        try:
            yield url
        finally:
            stop.set()
            thread.join()


def output_of(reply):
    [output] = reply["steps"][-1]["outputs"].values()
    return output


def flip(byte, bit, run):
    """Returns a corrupt() that flips one bit of the result of the job with that number."""

    def corrupt(reply, number):
        if number == run:
            data = bytearray(output_of(reply)["data"])
            data[byte] ^= 1 << bit
            output_of(reply)["data"] = bytes(data)

    return corrupt


def repeat_the_second():
    kept = []

    def corrupt(reply, number):
        kept.append(output_of(reply)["data"])
        if number == 3:
            output_of(reply)["data"] = kept[1]

    return corrupt


def corrupted_run(start, daemon, corrupt, *flags):
    with proxy(daemon, corrupt) as url:
        status, output, errors = finish(start("--connect", url, "--json", *flags))
    return status, json.loads(output), errors


# Bit 10 of a float is 6e-5 to 1.2e-4 of its value, which is just past each tolerance.
@pytest.mark.parametrize(
    ("flags", "corrupt"),
    [
        (["--op", "scan"], flip(2000, 0, run=3)),
        (["--op", "sort-offset"], flip(-4, 0, run=3)),
        (["--op", "sort"], flip(2000, 0, run=3)),
        (["--op", "sort", "--size", LARGE], flip(-4, 0, run=3)),
        (["--op", "sort"], repeat_the_second()),
        (["--op", "sum"], flip(1, 2, run=3)),
        (["--op", "softmax"], flip(-3, 2, run=3)),
        (["--memory", "resident"], flip(500, 0, run=3)),
        (["--size", LARGE], flip(-4, 0, run=3)),
        (["--size", LARGE], flip(2 * LARGE, 0, run=1)),
        (["--size", LARGE, "--check-all"], flip(2 * LARGE, 0, run=3)),
        (["--scenario", "connect"], flip(0, 0, run=3)),
        (["--op", "scan"], repeat_the_second()),
        (["--op", "sum", "--size", LARGE], repeat_the_second()),
    ],
)
def test_one_wrong_result_fails_the_run(start, daemon, flags, corrupt):
    status, run, errors = corrupted_run(start, daemon, corrupt, *flags)
    assert (status, run["wrong"], run["errors"]) == (1, 1, 0)
    assert "the result is wrong" in errors


def test_a_floats_last_bit_may_differ(start, daemon):
    status, run, _ = corrupted_run(start, daemon, flip(0, 0, run=3), "--op", "softmax")
    assert (status, run["wrong"]) == (0, 0)


def fail_the_third(reply, number):
    if number == 3:
        reply.update(status="device_error", message="the device fell over")


def test_one_failed_job_fails_the_run(start, daemon):
    status, run, errors = corrupted_run(start, daemon, fail_the_third)
    assert (status, run["wrong"], run["errors"]) == (1, 0, 1)
    assert "the device fell over" in errors


@pytest.mark.parametrize(
    ("corrupt", "fault"),
    [(flip(0, 0, run=3), "the result is wrong"), (fail_the_third, "the device fell over")],
)
def test_a_daemons_end_does_not_hide_an_earlier_fault(start, daemon, corrupt, fault):
    def corrupt_and_stop(reply, number):
        corrupt(reply, number)
        if number == 4:
            reply.update(status="stopping", message="the daemon is leaving")

    with proxy(daemon, corrupt_and_stop) as url:
        status, _, errors = finish(start("--connect", url, "--seconds", 1000))
    assert status == 1
    assert fault in errors
    assert "the daemon is leaving" in errors


# ---- Runs that cannot finish ----


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def start_long_run(start, request):
    """Starts a long run, and returns it and its three clients once those have started."""

    def start_long_run(daemon, *flags):
        long_run = ["--connect", daemon.dir, "--clients", 3, "--seconds", 1000]
        process = start(*long_run, *flags, start_new_session=True)
        request.addfinalizer(process.kill)
        clients = eventually(lambda: len(found := children_of(process.pid)) == 3 and found)
        return process, clients

    return start_long_run


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_client_outlives_the_parent(start_long_run, daemon, ending):
    process, clients = start_long_run(daemon)
    process.send_signal(ending)
    status, _, errors = finish(process)
    assert (status, errors) == (-ending, "")
    eventually(lambda: not any(map(is_running, clients)))


def test_ctrl_c(start_long_run, daemon):
    # A shell starts a background job, as these tests may be, with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process, clients = start_long_run(daemon)
    finally:
        signal.signal(signal.SIGINT, inherited)
    os.killpg(process.pid, signal.SIGINT)
    status, _, errors = finish(process)
    assert (status, errors) == (-signal.SIGINT, "")
    assert not any(map(is_running, clients))


def test_a_crashed_client_is_reported(start_long_run, daemon):
    process, clients = start_long_run(daemon)
    os.kill(clients[0], signal.SIGKILL)
    status, _, errors = finish(process)
    assert status == 1
    assert re.search(r"client \d: .*signal 9", errors)
    assert not any(map(is_running, clients))


def test_a_daemon_that_hangs_or_dies_is_reported(start_long_run, start_daemon):
    doomed = start_daemon()
    process, _ = start_long_run(doomed, "--timeout", 2)
    doomed.process.send_signal(signal.SIGSTOP)
    status, _, errors = finish(process)
    doomed.process.send_signal(signal.SIGCONT)
    assert status == 3
    assert "answer" in errors

    process, _ = start_long_run(doomed)
    doomed.process.kill()
    doomed.process.wait()
    status, _, errors = finish(process)
    assert status == 3
    assert errors.startswith("vkmill-load: ")


@TRANSPORTS
def test_no_daemon(start, daemon, transport):
    status, output, errors = finish(start("--connect", daemon.dir / "absent", "--door", transport))
    assert (status, output) == (3, "")
    assert "absent" in errors


def test_an_address_that_nng_refuses_is_no_daemon(start):
    status, _, errors = finish(start("--connect", "bogus://nowhere"))
    assert status == 3
    assert "bogus://nowhere" in errors


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--bogus", "--bogus"),
        ("stray", "stray"),
        ("--size", "--size needs a value"),
        ("--clients 0", "--clients"),
        ("--clients 1,,2", "--clients"),
        ("--clients 1.5", "--clients"),
        ("--clients " + "1," * 64 + "1", "at most 64"),
        ("--depth 257", "--depth"),
        ("--rate 0", "--rate"),
        ("--rate nan", "--rate"),
        ("--size 0", "--size"),
        ("--size -5", "--size"),
        ("--size 2^64", "--size"),
        ("--size 4K-1K", "--size"),
        ("--size 1KB", "--size"),
        ("--size 16G --depth 256 --clients 4096", "GiB"),
        ("--size 1-2^30,1-2^30,1-2^30 --each-size", "--each-size"),
        ("--seconds 0", "--seconds"),
        ("--warm-up 1e99", "--warm-up"),
        ("--seed -1", "--seed"),
        ("--op scan,topk", "sort-offset"),
        ("--memory gpu", "resident"),
        ("--noise-size 1M", "--scenario noisy"),
        ("--noise-op sort", "--scenario noisy"),
        ("--scenario noisy --noise-memory shared --door nng", "--noise-memory shared"),
        ("--scenario connect --depth 2", "--depth"),
        ("--memory resident --check-all", "--check-all"),
        ("--door nng --memory shared", "--memory shared"),
        ("--door lane --connect ipc://{absent}", "--door lane"),
    ],
)
def test_usage_errors(start, daemon, flags, named):
    absent = daemon.dir / "absent"
    status, output, errors = finish(
        start("--connect", absent, *flags.format(absent=absent).split())
    )
    assert (status, output) == (2, "")
    assert named in errors


def test_nng_needs_an_address(start):
    status, _, errors = finish(start("--door", "nng", env={**os.environ, "VKMILL_ADDRESS": ""}))
    assert status == 2
    assert "--connect" in errors


def test_help_version_and_manual(start, runs):
    status, text, _ = finish(start("--help"))
    flags = set(re.findall(r"--[a-z][a-z-]+", text))
    manual = (Path(__file__).parents[2] / "docs/admin/load.md").read_text()
    assert status == 0
    assert flags == set(re.findall(r"--[a-z][a-z-]+", manual))
    assert [key for key in runs()[0] if f"`{key}`" not in manual] == []
    assert re.fullmatch(r"vkmill-load \d+\.\d+\.\d+\n", finish(start("--version"))[1])
