"""Tests that arrays larger than the device's memory give the bits that they give on the device."""

import asyncio
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vkmill
import vkmill.aio
from daemons import PLAIN_BUILD, Daemon

MIB = 1 << 20
X = np.random.default_rng(1).standard_normal((1031, 2053), np.float32)  # just over 8 MiB
SHORTAGES = {
    "device": ["--max-memory", "4M"],
    "quota": ["--max-user-memory", "4M", "--no-import"],
}


def start(*flags):
    return Daemon(*flags, program=PLAIN_BUILD / "bin/vkmilld", validate=False)


@pytest.fixture(scope="module")
def daemons():
    running = {name: start(*flags) for name, flags in {"ample": [], **SHORTAGES}.items()}
    yield running
    for each in running.values():
        each.finish()


def spilled():
    return vkmill.status()["spill_memory.spilled_bytes"]


def compare(daemons, address, call):
    with vkmill.using(daemons["ample"].dir):
        expected = np.array(call())
        assert spilled() == 0
    with vkmill.using(address):
        before = spilled()
        result = np.asarray(call())
        assert spilled() > before
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(result.reshape(-1).view("u1"), expected.reshape(-1).view("u1"))


def in_place():
    x = X.copy()
    return vkmill.cumsum(x, axis=1, out=x)


def in_shared_memory():
    x = vkmill.empty(X.shape, "f4", "F")
    x[:] = X
    return vkmill.sum(x)


CALLS = {
    "cumsum": lambda: vkmill.cumsum(X),
    "softmax of columns": lambda: vkmill.softmax(X, 0),
    "map": lambda: vkmill.multiply(X, X[0]),
    "in place": in_place,
    "gaps": lambda: vkmill.sum(X[:, 1:], 1),
    "only the output is large": lambda: vkmill.add(X[:, :1], X[0]),
    "only the scratch is large": in_shared_memory,
    "chain": lambda: vkmill.cumsum(vkmill.lazy(X.T)[vkmill.lazy(X.T) > 0]).compute(),
    "unknown length": lambda: vkmill.max(vkmill.lazy(X)[X[:, 0] > -9], 0, initial=0).compute(),
    "sort": lambda: vkmill.sort(X.view("u4").ravel(), bits=(0, 8)),
    "aio": lambda: asyncio.run(vkmill.aio.sum(X)),
}


# The others are slow only because two daemons must compile their kernels.
QUICK = {"map", "only the output is large", "aio"}


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in CALLS],
)
def test_the_bits_are_the_same(daemons, name):
    compare(daemons, daemons["device"].dir, CALLS[name])


@pytest.mark.parametrize("address_kind", ["dir", "url"])
def test_a_memmap_beyond_a_quota(daemons, tmp_path, address_kind):
    X.tofile(tmp_path / "x")
    x = np.memmap(tmp_path / "x", "f4", "r")
    out = np.memmap(tmp_path / "out", "f4", "w+", shape=x.shape)
    compare(daemons, getattr(daemons["quota"], address_kind), lambda: vkmill.add(x, 1, out=out))


def test_a_call_between_memmaps_holds_one_copy(daemons, tmp_path):
    X.tofile(tmp_path / "x")
    x = np.memmap(tmp_path / "x", "f4", "r", shape=X.shape)
    out = np.memmap(tmp_path / "out", "f4", "w+", shape=X.shape)
    with vkmill.using(daemons["device"].dir):
        before = spilled()
        tracemalloc.start()
        assert vkmill.add(x, 1, out=out) is out
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < MIB and spilled() - before < X.nbytes + MIB
        assert np.array_equal(out, X + 1) and np.array_equal(x, X)
        # The result cannot replace an input that the step reads twice.
        assert np.array_equal(vkmill.add(x, x), X + X)


@pytest.mark.slow
def test_a_resident_result_gets_the_device_and_its_input_spills(own_daemon):
    with vkmill.using(own_daemon("--max-memory", "12M").dir):
        kept = vkmill.resident(vkmill.lazy(X) * 2)
        assert np.array_equal(kept.numpy(), X * 2)
        for refused in lambda: vkmill.resident(X), lambda: kept * 2, lambda: kept * X:
            with pytest.raises(vkmill.OutOfMemoryError, match="device's memory"):
                refused()
        assert spilled() < 2 * X.nbytes  # The refusals came before any array was sent.
        assert np.array_equal((vkmill.lazy(kept) * 2).compute(), X * 4)


def test_calls_take_turns_within_the_limit_and_one_beyond_it_is_refused(own_daemon):
    daemon = own_daemon("--max-memory", "4M", "--max-spill", "12M")

    def greatest(address):
        with vkmill.using(address):
            return vkmill.max(X)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(greatest, [daemon.dir, daemon.url] * 2)) == {X.max()}
    with vkmill.using(daemon.dir), pytest.raises(MemoryError, match=r"--max-spill .* raise it"):
        vkmill.cumsum(X, dtype="f8")
