"""Tests named arrays in pools of workers: forking, pickling, types and get_or_build()."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vkmill
from daemons import PATIENCE_SECONDS, PLAIN_BUILD
from observe import eventually
from strategies import assert_same

X = np.arange(24).reshape(4, 6)
# A worker says when it builds, and then does what its standard input says.
WORKER = f"""
import os, signal, sys, vkmill

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm({int(4 * PATIENCE_SECONDS)})

def build():
    print("building", flush=True)
    order = input()
    if order == "fork and die":
        if os.fork():
            os.kill(os.getpid(), 9)
        sys.stdin.read()
        os._exit(0)
    return [int(order)]

try:
    print(vkmill.named.get_or_build("table", build).item(), flush=True)
except (ValueError, KeyboardInterrupt) as error:
    print(type(error).__name__, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def no_names(default_daemon):
    yield
    vkmill.named.clear()


@pytest.fixture
def start_worker():
    started = []

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        started.append(subprocess.Popen([sys.executable, "-W", "ignore", "-c", WORKER], **pipes))
        return started[-1]

    yield start
    for worker in started:
        with worker:
            worker.kill()


def wait_for_a_refused_lock():
    before = vkmill.status().get("errors.exists", 0)
    eventually(lambda: vkmill.status().get("errors.exists", 0) > before)


def never():
    raise AssertionError("the array was built again")


def test_arrays_views_and_chains_work_in_forked_children(python):
    code = """
        import multiprocessing, os

        address = os.environ.pop("VKMILL_ADDRESS")
        with vkmill.using(address):
            vkmill.named["table"] = np.arange(24).reshape(4, 6)
            table = vkmill.named["table"]
            vkmill.named["table"] = np.zeros((4, 6), int)
        column, chain = table[:, 1], vkmill.lazy(table).sum()

        def work(i):
            return int(table.wait()[i].sum()), int(column[i]), int(chain.compute())

        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map(work, range(4), 1), table.sum())
    """
    expected = [(int(row.sum()), int(row[1]), 276) for row in X]
    assert python(code).stdout == f"{expected} 276\n"


def test_a_pool_gets_and_returns_pickled_arrays_and_survives_one_that_is_gone(python):
    code = """
        import multiprocessing, pickle

        vkmill.named.update(table=np.arange(24).reshape(4, 6), brief=[1])
        table, gone = vkmill.named["table"], pickle.loads(pickle.dumps(vkmill.named.pop("brief")))
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                pool.apply(vkmill.sum, [gone])
            except vkmill.NotFoundError as error:
                print('"brief" is gone' in str(error))
            print(*pool.map(vkmill.sum, [table, table[2], table.T[1]]))
            print(pool.apply(np.transpose, [table])[5].tolist())
    """
    assert python(code).stdout == "True\n276 87 40\n[5, 11, 17, 23]\n"


def test_a_pickle_keeps_its_values_while_anything_keeps_the_array():
    vkmill.named["table"] = X
    kept = vkmill.named["table"]
    pickled = pickle.dumps(np.broadcast_to(kept[1:, ::2].T, (2, 3, 3)))
    vkmill.named["table"] = X + 1
    copy = pickle.loads(pickled)
    assert_same(copy, np.broadcast_to(X[1:, ::2].T, (2, 3, 3)))
    with pytest.raises(PermissionError, match="read-only"):
        pickle.loads(pickle.dumps(kept))[0] = 0
    del kept, copy
    with pytest.raises(vkmill.NotFoundError, match='"table" is gone'):
        pickle.loads(pickled).sum()


def test_after_a_restart_the_array_is_built_again_and_a_pickle_is_refused(own_daemon, short_path):
    first = own_daemon(dir=short_path / "run")
    with vkmill.using(first.dir):
        pickled = pickle.dumps(vkmill.named.get_or_build("table", lambda: X))
    assert_same(pickle.loads(pickled), X)
    first.stop()
    with vkmill.using(own_daemon(dir=first.dir).dir):
        assert_same(vkmill.named.get_or_build("table", lambda: X + 1), X + 1)
        with pytest.raises(vkmill.NotFoundError, match="is gone"):
            pickle.loads(pickled).sum()


@pytest.mark.parametrize("place", [np.asarray, vkmill.resident, vkmill.lazy])
def test_bools_stay_bools(place):
    mask = np.array([0, 2, 0, 1], np.uint8).view(bool)
    vkmill.named["mask"] = place(mask)
    found = vkmill.named["mask"]
    assert_same(found, np.array([False, True, False, True]))
    assert vkmill.resident([5, 6, 7, 8])[found].tolist() == [6, 8]
    assert found.sum() == 2


@pytest.mark.parametrize("place", [np.asarray, vkmill.resident])
@pytest.mark.parametrize("dtype", ["M8[ms]", ">m8[5D]"])
def test_times_keep_their_unit(place, dtype):
    times = np.array([3, "NaT", 1], object).astype(dtype)
    vkmill.named["times"] = place(times)
    found = vkmill.named["times"].numpy()
    assert found.dtype == times.dtype.newbyteorder("=")
    assert found.tolist() == times.tolist()


def test_bools_are_bools_to_another_process_and_bytes_to_the_command(python):
    vkmill.named["mask"] = [True, False]
    assert python("print(vkmill.named['mask'].tolist())").stdout == "[True, False]\n"
    command = [PLAIN_BUILD / "bin/vkmill", "get", "mask"]
    assert subprocess.check_output(command, text=True).split() == ["1", "0"]


@pytest.mark.parametrize("words", ["put copy @first", "get first -o @copy"])
@pytest.mark.parametrize("dtype", ["?", "M8[ms]"])
def test_the_command_copies_an_array_with_its_type(words, dtype):
    x = np.array([1, 0, 1]).astype(dtype)
    vkmill.named["first"] = x
    subprocess.check_call([PLAIN_BUILD / "bin/vkmill", *words.split()])
    found = vkmill.named.pop("copy").numpy()
    assert (found.dtype, found.tolist()) == (x.dtype, x.tolist())


@pytest.mark.parametrize(
    ("words", "flag", "numbers"),
    [
        ("sort @times", "--dtype", [-(2**63), 1, 3]),
        ("unique @times", "--dtype", [-(2**63), 1, 3]),
        ("searchsorted @edges @times", "--queries-dtype", [0, 1, 2]),
    ],
)
def test_the_command_computes_on_times_only_when_asked_for_numbers(words, flag, numbers):
    vkmill.named["times"] = np.array(["NaT", 1, 3], object).astype("M8[ms]")
    vkmill.named["edges"] = np.array([0, 2])
    command = [PLAIN_BUILD / "bin/vkmill", *words.split()]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "@times: it holds datetime64[ms]" in refused.stderr
    assert f"; {flag} i64 takes" in refused.stderr
    assert list(map(int, subprocess.check_output([*command, flag, "i64"]).split())) == numbers


def test_one_of_many_threads_builds():
    built = []

    def build():
        wait_for_a_refused_lock()
        built.append(threading.get_ident())
        return vkmill.named.get_or_build("part", lambda: X)[1:]

    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda _: vkmill.named.get_or_build("table", build), range(6)))
    assert len(built) == 1
    for each in found:
        assert_same(each, X[1:])
    assert_same(vkmill.named.get_or_build("table", never), X[1:])


def test_a_process_takes_over_from_one_that_raises_or_is_killed(start_worker):
    builder = start_worker()
    assert builder.stdout.readline() == "building\n"
    for order in "no number", "fork and die":
        waiter = start_worker()
        wait_for_a_refused_lock()
        print(order, file=builder.stdin)
        assert waiter.stdout.readline() == "building\n"
        builder = waiter
    waiter = start_worker()
    wait_for_a_refused_lock()
    print(7, file=builder.stdin)
    assert (builder.stdout.readline(), waiter.stdout.readline()) == ("7\n", "7\n")


def test_ctrl_c_and_cancelling_end_a_wait(start_worker):
    async def cancel():
        task = asyncio.create_task(vkmill.aio.run(vkmill.named.get_or_build, "table", never))
        await asyncio.to_thread(wait_for_a_refused_lock)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await asyncio.wait_for(task, PATIENCE_SECONDS)

    builder = start_worker()
    assert builder.stdout.readline() == "building\n"
    asyncio.run(cancel())
    waiter = start_worker()
    wait_for_a_refused_lock()
    os.kill(waiter.pid, signal.SIGINT)
    assert waiter.stdout.readline() == "KeyboardInterrupt\n"
    # A builder that is interrupted lets the next caller build.
    os.kill(builder.pid, signal.SIGINT)
    assert vkmill.named.get_or_build("table", lambda: [3]).item() == 3


@pytest.mark.parametrize(
    ("name", "build", "kind", "cause"),
    [
        ("table", lambda: vkmill.named["absent"], vkmill.NotFoundError, "absent"),
        ("table", lambda: vkmill.named.get_or_build("table", never), RuntimeError, "itself"),
        ("table", lambda: None, TypeError, "NoneType"),
        ("", never, vkmill.ArgumentError, "from 1 to 255"),
    ],
)
def test_a_failed_build_raises_and_leaves_no_lock(name, build, kind, cause):
    with pytest.raises(kind, match=cause) as kept:
        vkmill.named.get_or_build(name, build)
    assert vkmill.named.get_or_build("table", lambda: [1]).item() == 1
    assert kept.tb


def test_an_assignment_during_the_build_wins():
    def build():
        vkmill.named["table"] = [1]
        return [2]

    assert vkmill.named.get_or_build("table", build).item() == 1
