"""Tests shared, resident and named arrays."""

import gc
import pickle

import numpy as np
import pytest
import vkmill
from strategies import assert_same

pytestmark = pytest.mark.usefixtures("default_daemon")
X = np.arange(60, dtype="f4").reshape(3, 4, 5)


def test_a_shared_array_is_used_in_place(own_daemon):
    # A copy of it would not fit.
    with vkmill.using(own_daemon("--max-memory=8M", "--max-spill=0").dir):
        x = vkmill.empty((2, 1 << 22), "f4")
        assert type(x) is np.ndarray
        x[1] = 1
        vkmill.cumsum(memoryview(x[1]), out=x[0])
        assert x[0, -1] == 1 << 22
        with pytest.raises(MemoryError, match="memory"):
            vkmill.cumsum(x[1].copy())


def test_an_array_is_freed_with_its_last_view(own_daemon):
    with vkmill.using(own_daemon("--max-memory=8M", "--max-shared=16M").dir):
        gc.disable()
        try:
            for make in (
                lambda: vkmill.empty(9 << 20, "u1"),
                lambda: vkmill.resident(np.zeros(5 << 20, "u1")),
            ):
                view = make()[5:]
                with pytest.raises(vkmill.OutOfMemoryError):
                    make()
                assert view[0].item() == 0
                del view
                assert all(len(make()) for _ in range(3))
        finally:
            gc.enable()


def test_work_on_a_resident_array_stays_there():
    x = vkmill.resident(X)
    y = (1 + X * -x / 2).cumsum(1)
    assert isinstance(y, vkmill.Resident)
    assert_same(y, (1 + X * -X / 2).cumsum(1))
    assert_same(x.sum(), X.sum())
    assert_same(np.sum(x, axis=0), X.sum(0))
    assert_same(x[(x > 50) & ~(x == 55)], X[(X > 50) & (X != 55)])
    assert_same(x[[2, 0]], X[[2, 0]])
    assert_same(x.astype(bool), X.astype(bool))
    assert (len(x), float(x[1, 2, 3]), repr(x)) == (
        3,
        33,
        "<vkmill.Resident of float32, shape (3, 4, 5)>",
    )


def test_a_resident_array_can_be_assigned_to():
    x, expected = vkmill.resident(X), X.copy()
    for array in x, expected:
        array[0] = X[2]
        array[:, 1, ::2] = 7
        array[1:] = array[:-1]
        array += array[0]
        array[0, 0, 0], array[0, 0, 1] = array[0, 0, 1], array[0, 0, 0]
    assert_same(x, expected, 0)


@pytest.mark.parametrize(
    ("use", "kind", "cause"),
    [
        (lambda x: x.__setitem__(slice(None, None, -1), 0), ValueError, "backwards"),
        (lambda x: x[3], IndexError, "out of bounds"),
        (lambda x: x.reshape(7), ValueError, "reshape"),
        (bool, ValueError, "ambiguous"),
        (pickle.dumps, TypeError, "named"),
        (lambda x: len(vkmill.lazy(x)[x > 3]), ValueError, "depends on the data"),
        (lambda x: vkmill.lazy(x)[x > 3].size, ValueError, "depends on the data"),
        (lambda x: x[[3]], IndexError, "index"),
        (lambda x: vkmill.compute([x, x]), TypeError, "argument of its own"),
        (lambda x: np.sin(x, out=x), TypeError, "sin"),
    ],
)
def test_an_unsupported_use_of_a_device_array_names_its_cause(use, kind, cause):
    with pytest.raises(kind, match=cause):
        use(vkmill.resident(X))


def test_numpys_operators_take_device_arrays():
    x, total, mask = vkmill.resident(X), np.ones_like(X), vkmill.resident(X > 10)
    same_total, same_mask = total, mask[...]
    total += x
    mask &= X < 20
    assert_same(same_total, X + 1)
    assert_same(same_mask, (X > 10) & (X < 20))
    assert isinstance(np.multiply(X, vkmill.lazy(x)), vkmill.Lazy)
    assert_same(np.sqrt(x), np.sqrt(X))
    with pytest.warns(vkmill.FetchWarning):
        assert np.array_equal(np.add(x, 1j), X + 1j)
    assert x[[]].shape == (0, 4, 5)


@pytest.mark.parametrize("size", [(1 << 19) + 1, 8 << 20, (32 << 20) + 4099])
@pytest.mark.parametrize("start", [0, (2 << 20) - 17])
def test_a_copy_by_threads_writes_each_byte_and_no_other(size, start):
    x = np.random.default_rng(size).integers(1, 256, size, "u1")
    padded = np.zeros(start + size + 4096, "u1")
    vkmill.add(x, 0, out=padded[start : start + size])
    assert np.array_equal(padded[start : start + size], x)
    assert np.count_nonzero(padded) == size


def test_large_arrays_travel_through_buffers(monkeypatch):
    monkeypatch.setattr(vkmill._client.jobs, "LARGE_BYTES", 64)
    x = X.copy()
    sums = vkmill.cumsum(vkmill.lazy(x), 1)
    found = vkmill.compute(sums, sums.T, sums[sums > 50], sums * x + x)
    running = X.cumsum(1)
    expected = running, running.T, running[running > 50], running * X + X
    for pair in zip(found, expected, strict=True):
        assert_same(*pair, 0)
    assert_same(vkmill.cumsum(x, 1, out=x), running, 0)
    assert_same(vkmill.resident(x)[1:], running[1:], 0)
    with pytest.raises(vkmill.ArgumentError, match="temperature"):
        vkmill.softmax(X, temperature=0, out=x)
    assert_same(x, running, 0)


def test_names_are_a_dictionary_for_all_processes(python):
    vkmill.named["table"] = table = vkmill.resident(X)
    table[...] = 0
    python("vkmill.named['sums'] = vkmill.lazy(vkmill.named['table']).sum(0)")
    assert list(vkmill.named) == ["sums", "table"]
    sums = vkmill.named.pop("sums")
    vkmill.named["table"] = sums[1:]
    assert_same(vkmill.named["table"], X.sum(0)[1:])
    with pytest.raises(PermissionError, match="read-only"):
        sums[0] = 0
    del vkmill.named["table"]
    with pytest.raises(KeyError, match="table"):
        vkmill.named["table"]
    assert_same(sums, X.sum(0))


def test_a_published_name_ends_with_its_block():
    with pytest.raises(ZeroDivisionError), vkmill.published("table", X) as table:
        with pytest.raises(vkmill.ExistsError, match="table"), vkmill.published("table", X):
            pass
        assert "table" in vkmill.named
        raise ZeroDivisionError
    assert not vkmill.named
    assert_same(table, X)
