"""Tests finding and starting a daemon, and using it from threads and forked children."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vkmill
from daemons import PLAIN_BUILD
from observe import paused

pytestmark = pytest.mark.usefixtures("default_daemon")


@pytest.fixture
def nothing_running(short_path):
    """Gives the environment of a user who has no daemon and has set no address."""
    yield {
        "VKMILL_ADDRESS": "",
        "XDG_RUNTIME_DIR": short_path,
        "XDG_CACHE_HOME": short_path,
        "PATH": PLAIN_BUILD / "bin",
    }
    for socket in short_path.glob("**/lane.sock"):
        subprocess.run([PLAIN_BUILD / "bin/vkmill", "--connect", socket.parent, "stop"])


def test_a_daemon_is_started_and_started_again(python, nothing_running, short_path):
    code = """
        import os, subprocess
        print(vkmill.sum([1, 2]), flush=True)
        x = vkmill.empty(2, int)
        subprocess.run(["vkmill", "stop"], check=True)
        x[:] = 2
        keep = os.dup(1)
        os.closerange(0, 3)
        os.write(keep, str(vkmill.sum(x)).encode())
        os._exit(0)
    """
    assert python(code, **nothing_running).stdout == "3\n4"


def test_the_package_starts_its_own_daemon_and_keeps_no_child(python, nothing_running):
    code = """
        import os
        print(vkmill.sum([1, 2]))
        try:
            os.wait()
        except ChildProcessError:
            print("no child")
    """
    assert python(code, **{**nothing_running, "PATH": ""}).stdout == "3\nno child\n"


def test_a_cpu_is_warned_of_once_and_can_be_refused(python):
    code = """
        print(vkmill.sum([1, 2]), vkmill.sum([3, 4]))
        for call in vkmill.require_gpu, vkmill.status:
            try:
                call()
            except vkmill.DeviceError as error:
                print(str(error).partition(",")[0])
    """
    done, on_cpu = python(code), vkmill.status()["device.kind"] == "cpu"
    assert done.stdout == "3 7\n" + "a GPU is required\n" * 2 * on_cpu
    assert done.stderr.count("is a CPU") == on_cpu and "connection.py" not in done.stderr


def test_the_library_names_the_limits_of_a_daemon_that_dies(own_daemon):
    limited = own_daemon(launcher=["prlimit", "--cpu=600"])
    with vkmill.using(limited.dir):
        x = vkmill.resident([1, 2])
        limited.process.kill()
        limited.process.wait()
        with pytest.raises(vkmill.NoDaemonError, match="ulimit -t 600"):
            x.sum()


def test_a_device_has_a_daemon_of_its_own(python, nothing_running, short_path):
    code = """
        with vkmill.using(device=0):
            print(vkmill.sum([1, 2]))
        try:
            with vkmill.using(device=99):
                vkmill.sum([1, 2])
        except vkmill.NoDaemonError as error:
            print(error)
    """
    total, refusal = python(code, **nothing_running).stdout.split("\n", 1)
    assert total == "3"
    assert "could not start" in refusal and "99" in refusal
    assert [path.parent.name for path in short_path.glob("**/lane.sock")] == ["device-0"]


def test_a_missing_daemon_is_named(python, nothing_running, short_path):
    code = """
        try:
            vkmill.sum([1])
        except ConnectionError as error:
            print(error)
    """
    named = {**nothing_running, "VKMILL_ADDRESS": short_path / "absent"}
    assert str(short_path / "absent") in python(code, **named).stdout
    assert not list(short_path.glob("**/lane.sock"))


def test_a_restarted_daemon_is_used_and_resident_arrays_are_lost(own_daemon, short_path):
    first = own_daemon(dir=short_path / "run")
    with vkmill.using(first.dir):
        x = vkmill.resident([1, 2])
        first.process.kill()
        first.process.wait()
        own_daemon(dir=first.dir)
        assert vkmill.sum([1, 2]) == 3
        with pytest.raises(vkmill.NoDaemonError, match="resident buffers are lost"):
            vkmill.resident([1, 2]) + x


def test_a_url_is_an_address(default_daemon):
    with vkmill.using(default_daemon.url):
        assert vkmill.sum([1, 2]) == 3
        with pytest.raises(vkmill.ArgumentError, match="lane"):
            vkmill.empty(1)


def test_importing_loads_no_heavy_module(python):
    code = "import sys; print({'asyncio', 'dask', 'scipy', 'subprocess'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"


def test_threads_share_the_connection_and_its_arrays():
    table = vkmill.resident(np.arange(100))

    def work(i):
        x = vkmill.empty(100, int)
        x[:] = i
        return vkmill.sum(table + x)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == [4950 + 100 * i for i in range(200)]


def test_a_waiting_call_lets_other_threads_run(default_daemon):
    assert vkmill.sum([1, 2]) == 3
    with ThreadPoolExecutor(1) as pool:
        with paused(default_daemon):
            total = pool.submit(vkmill.sum, [1, 2])
            threading.Event().wait(0.2)
            assert total.running()
        assert total.result() == 3


def test_a_call_works_as_python_exits(python):
    code = """
        class Last:
            def __del__(self, total=vkmill.sum, print=print):
                print(total([1, 2]))

        last = Last()
    """
    assert python(code).stdout == "3\n"


def test_forked_workers_connect_by_themselves(python):
    code = """
        import multiprocessing, threading

        shared, kept = vkmill.empty((8, 4), int), vkmill.resident([1, 2])
        stop = threading.Event()

        def keep_busy():
            while not stop.is_set():
                assert kept.sum() == 3

        def work(i):
            vkmill.cumsum(vkmill.named["ones"] * i, out=shared[i])
            try:
                kept.sum()
            except vkmill.Error as error:
                return "vkmill.named" in str(error)

        busy = threading.Thread(target=keep_busy)
        busy.start()
        try:
            with vkmill.published("ones", np.ones(4, int)):
                with multiprocessing.get_context("fork").Pool(3, maxtasksperchild=1) as pool:
                    assert all(pool.map(work, range(8), 1))
        finally:
            stop.set()
        print(vkmill.sum(shared, 1).tolist(), kept.sum())
    """
    assert python(code).stdout == f"{list(range(0, 80, 10))} 3\n"
