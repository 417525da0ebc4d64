"""A daemon started under ulimits raises the soft ones, and names the hard ones in its errors."""

import contextlib
import os
import resource
import socket
import subprocess

import pytest
from daemons import PLAIN_BUILD
from lane import Lane
from started_daemons import daemons_in, wait_until_none_in
from wire import MIB, assert_refused, resident, step

# Root could raise a hard limit too.
UNPRIVILEGED = ["setpriv", "--bounding-set=-sys_resource"] * (os.geteuid() == 0)


@pytest.fixture
def start_under(fresh):
    """start_under(limits) runs a job with no sanitizer, since one needs a vast address space."""

    def start(limits, status=0):
        script = f'ulimit {limits} && exec "$0" reduce'
        command = [*UNPRIVILEGED, "bash", "-c", script, PLAIN_BUILD / "bin/vkmill"]
        done = subprocess.run(command, env=fresh.env, input="1 2", capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (status, "" if status else "3\n"), done.stderr
        return done.stderr

    return start


def test_soft_limits_are_lifted(start_under, home):
    start_under("-S -t 1 -v 200000 -d 200000 -n 20 -f 1000 -s 256")
    [pid] = daemons_in(home)
    for name in "CPU", "AS", "DATA", "NOFILE", "FSIZE":
        kind = getattr(resource, f"RLIMIT_{name}")
        assert resource.prlimit(pid, kind)[0] == resource.getrlimit(kind)[1], name
    assert resource.prlimit(pid, resource.RLIMIT_STACK)[0] >= 8 * MIB


def test_a_small_stack_does_not_reach_the_drivers_threads(fresh, home):
    """With no cache, the driver compiles the sort, which takes more stack than this."""
    script = 'ulimit -S -s 64 && seq 100000 | "$0" sort --descending'
    env = fresh.env | {"MESA_SHADER_CACHE_DIR": str(home / "empty")}
    printed = subprocess.check_output(["bash", "-c", script, PLAIN_BUILD / "bin/vkmill"], env=env)
    assert printed.split() == [b"%d" % n for n in range(100000, 0, -1)]


def test_a_hard_limit_on_cpu_time_ends_in_a_stop_that_names_it(start_under, home):
    start_under("-t 4")
    with Lane(home / "vkmill") as client:
        x = resident(client.alloc(4 * MIB), MIB)
        with contextlib.suppress(ConnectionError):
            while (reply := client.ask("run", steps=[step("scan", x, x)]))["status"] == "ok":
                pass
            assert_refused(reply, "stopping")
    wait_until_none_in(home)
    assert "limit of CPU time (ulimit -t)" in (home / "vkmill/vkmilld.log").read_text()
    assert not list(home.glob("vkmill/*.sock"))


def test_a_hard_limit_on_memory_is_named(start_under, home):
    assert "ulimit -v 60000" in start_under("-v 60000", status=3)
    start_under("-v 4000000")
    with Lane(home / "vkmill") as client:
        [pid] = daemons_in(home)
        resource.prlimit(pid, resource.RLIMIT_AS, (1 << 30, 1 << 30))
        assert_refused(client.ask("alloc", size=1 << 30), "no_memory", "ulimit -v 1048576")


def test_a_hard_limit_on_descriptors_is_named(start_under, fresh, home):
    start_under("-n 48")
    with contextlib.ExitStack() as stack:
        for _ in range(48):
            silent = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            silent.connect(str(home / "vkmill/lane.sock"))
        assert "ulimit -n 48" in fresh.refusal("reduce", stdin="1 2", status=3)
