"""The commands status, devices and stop, and the daemon that an operation starts."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from started_daemons import daemons_in, wait_until_none_in


def test_status_devices_and_stop(command_at, start_daemon):
    daemon = start_daemon()
    vkmill = command_at("nowhere")
    assert vkmill("--connect", daemon.dir, "reduce", stdin="1 2") == "3\n"
    status = vkmill("status", "--connect", daemon.url)
    assert re.search(rf"^pid +{daemon.process.pid}$", status, re.MULTILINE)
    assert re.search(r"^jobs +1$", status, re.MULTILINE)
    assert re.search(r"^device.shares_in_place +(yes|no)$", status, re.MULTILINE)
    assert re.search(r"^shared_memory.total_bytes +\d+ \([\d.]+ .iB\)$", status, re.MULTILINE)
    assert len({re.match(r"\S+ +", line).end() for line in status.splitlines()}) == 1
    device = re.search(r"^device.name +(.*)$", status, re.MULTILINE)[1]
    assert device in vkmill("--connect", daemon.dir, "devices")
    assert vkmill("--connect", daemon.dir, "stop") == ""
    vkmill.refusal("--connect", daemon.dir, "status", status=3)
    assert daemon.process.wait(60) == 0


def test_a_directory_takes_the_lane_and_a_url_nng(command_at, start_daemon):
    daemon = start_daemon()
    (daemon.dir / "rpc.sock").rename(daemon.dir / "moved.sock")
    for address in daemon.dir, f"ipc://{daemon.dir}/moved.sock":
        assert command_at(address)("reduce", "--priority", 4, stdin="1 2") == "3\n"


def test_a_job_past_its_deadline_writes_nothing(command_at, start_daemon):
    """A new daemon has to compile the kernel, which takes more than a microsecond."""
    vkmill = command_at(start_daemon().dir)
    assert "deadline" in vkmill.refusal("reduce", "--deadline", 1e-6, "-o", "out", stdin="1 2")
    assert not Path("out").exists()
    assert vkmill("reduce", "--deadline", 600, stdin="1 2") == "3\n"


@pytest.mark.parametrize(
    "command", ["scan", "put x --format text", "get x", "ls", "status", "devices", "stop"]
)
def test_a_named_daemon_is_never_started(fresh, home, command):
    assert "nowhere" in fresh.refusal("--connect", "nowhere", *command.split(), status=3)
    fresh.env["VKMILL_ADDRESS"] = "nowhere"
    assert "nowhere" in fresh.refusal(*command.split(), status=3)
    assert not (home / "vkmill").exists()


def test_only_operations_and_put_start_a_daemon(fresh, home, vkmill):
    fresh.refusal("status", status=3)
    fresh.refusal("stop", status=3)
    assert fresh("devices") == vkmill("devices")
    assert fresh("ls") == ""
    for words in "get x", "rm x", "scan @x", "put y @x":
        assert "no array is named 'x': no daemon is running" in fresh.refusal(*words.split())
    assert not (home / "vkmill").exists()
    fresh.run("put", "x", stdin="1\n2\n")
    assert fresh("get", "x") == "1\n2\n"


def test_the_daemon_starts_once_and_holds_nothing_of_the_caller(fresh, home):
    reader, writer = os.pipe()
    out, _ = fresh.run("scan", stdin="1\n2\n3\n", pass_fds=[writer])
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:
        os.set_blocking(reader, False)
        assert pipe.read() == b""
    assert out == b"1\n3\n6\n"
    [pid] = daemons_in(home)
    assert os.getsid(pid) == pid
    assert os.readlink(f"/proc/{pid}/cwd") == "/"
    assert os.readlink(f"/proc/{pid}/fd/2") == str(home / "vkmill/vkmilld.log")
    assert b"--idle-exit" in Path(f"/proc/{pid}/cmdline").read_bytes()
    assert fresh("reduce", stdin="1\n2\n3\n") == "6\n"
    assert daemons_in(home) == [pid]
    fresh("stop")
    wait_until_none_in(home)


def is_on_cpu(vkmill):
    return bool(re.search(r"^device.kind +cpu$", vkmill("status"), re.MULTILINE))


def test_every_command_says_once_that_its_daemon_is_on_a_cpu(vkmill):
    for words in "put x", "scan", "scan @x", "rm x":
        with vkmill.start(*words.split()) as process:
            _, message = process.communicate(b"1 2")
        assert (process.returncode, message.count(b"is a CPU")) == (0, is_on_cpu(vkmill))


def test_a_gpu_can_be_required(vkmill):
    if not is_on_cpu(vkmill):
        assert vkmill("reduce", "--require-gpu", stdin="1 2") == "3\n"
        return
    assert "a GPU is required" in vkmill.refusal("reduce", "--require-gpu", stdin="1 2", status=3)
    vkmill.env["VKMILL_REQUIRE_GPU"] = "1"
    for words in "reduce", "put x":
        assert "a GPU is required" in vkmill.refusal(*words.split(), stdin="1 2", status=3)
    assert is_on_cpu(vkmill)
    vkmill.env["VKMILL_REQUIRE_GPU"] = "0"
    assert vkmill("reduce", stdin="1 2") == "3\n"


def test_commands_that_succeed_count_no_error(command_at, start_daemon):
    vkmill = command_at(start_daemon().dir)
    for words in "put x", "put x", "put y @x", "scan @y", "get x", "ls", "rm x y":
        vkmill(*words.split(), stdin="1 2")
    assert json.loads(vkmill("status", "--json"))["errors"] == {}


def run_many(fresh, count, meanwhile=lambda: None):
    Path("x.txt").write_text("1\n2\n")
    words = ("scan", "x.txt", "--initial")
    processes = [fresh.start(*words, i, stdin=subprocess.DEVNULL) for i in range(count)]
    meanwhile()
    results = [process.communicate(timeout=120) for process in processes]
    for i, (out, message) in enumerate(results):
        assert (processes[i].returncode, out) == (0, f"{i + 1}\n{i + 3}\n".encode()), message


def test_many_commands_at_once_share_one_daemon(fresh, home):
    run_many(fresh, 12)
    assert len(daemons_in(home)) == 1
    assert re.search(r"^jobs +12$", fresh("status"), re.MULTILINE)


def test_commands_outlast_a_daemon_that_is_exiting(fresh, home, start_daemon):
    leaving = start_daemon(dir=home / "vkmill")
    run_many(fresh, 6, meanwhile=leaving.process.terminate)
    assert leaving.process.wait(60) == 0
    run_many(fresh, 1)
    assert len(daemons_in(home)) == 1


def test_a_command_waits_for_a_daemon_to_give_up_its_directory(fresh, home, start_daemon):
    start_daemon(dir=home / "vkmill").stop()
    with open(home / "vkmill/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)

        def release_later():
            time.sleep(0.5)
            assert not daemons_in(home)
            fcntl.flock(lock, fcntl.LOCK_UN)

        run_many(fresh, 2, meanwhile=release_later)


def test_a_killed_daemon_is_replaced(fresh, home):
    fresh.run("scan", stdin="1")
    os.kill(*daemons_in(home), signal.SIGKILL)
    assert fresh.run("scan", stdin="2")[0] == b"2\n"


def test_a_job_whose_daemon_exits_is_run_again(fresh, home, start_daemon):
    doomed = start_daemon(dir=home / "vkmill").process
    count = 1 << 21
    Path("x.txt").write_text("1\n" * count)
    command = fresh.start("reduce", "x.txt", stdin=subprocess.DEVNULL)
    # After the rings, the daemon maps the staging area, through which the job's input comes.
    maps = Path(f"/proc/{doomed.pid}/maps")
    while maps.read_text().count("memfd:vkmill") < 2 and command.poll() is None:
        time.sleep(0.001)
    doomed.kill()
    doomed.wait()
    out, message = command.communicate(timeout=120)
    assert (command.returncode, out) == (0, b"%d\n" % count), message


def test_a_daemon_that_cannot_start_gives_its_reason(fresh, home):
    fresh.env |= dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), str(home / "none.json"))
    assert "Vulkan" in fresh.refusal("scan", stdin="1", status=3)
    assert not daemons_in(home)


def test_a_directory_that_others_can_enter_is_refused(fresh, home):
    (home / "vkmill").mkdir()
    (home / "vkmill").chmod(0o777)
    assert "open to other users" in fresh.refusal("scan", stdin="1", status=3)
    assert not os.listdir(home / "vkmill")


def test_vkmilld_is_sought_on_the_path(fresh, bin_dir, tmp_path):
    (tmp_path / "bin").mkdir()
    fresh.program = shutil.copy(fresh.program, tmp_path / "bin")
    fresh.env["PATH"] = str(tmp_path)
    assert "cannot run vkmilld" in fresh.refusal("scan", stdin="1", status=3)
    (tmp_path / "vkmilld").mkdir()
    fresh.env["PATH"] = f"{tmp_path}:{os.path.relpath(bin_dir)}"
    assert fresh.run("scan", stdin="1")[0] == b"1\n"
