"""Tests lazy arrays: when they read their inputs, lengths that vary, and their errors."""

import asyncio
import inspect
import operator

import numpy as np
import pytest
import vkmill
from strategies import assert_same, shared

pytestmark = pytest.mark.usefixtures("default_daemon")
X = np.arange(60, dtype="f4").reshape(3, 4, 5)
ZEROS = {
    "C": lambda: np.zeros((2, 3), int),
    "Fortran": lambda: np.zeros((2, 3), int, "F"),
    "large, Fortran": lambda: np.zeros((2, 1 << 13), int, "F"),
    "gaps": lambda: np.zeros((2, 7), int)[:, :6:2],
    "backwards": lambda: np.zeros((2, 3), int)[::-1],
    "swapped": lambda: np.zeros((2, 3), ">i8"),
    "unaligned": lambda: np.zeros((2, 3), "u1,i8")["f1"],
    "bools of any byte": lambda: np.full((2, 3), 9, "u1").view(bool),
    "shared": lambda: vkmill.empty((2, 3), int),
    "resident": lambda: vkmill.resident(np.zeros((3, 2), int)).T,
}


@pytest.mark.parametrize("layout", ZEROS)
def test_an_input_of_any_layout_is_read_when_the_chain_is_computed(layout):
    x = ZEROS[layout]()
    first, ends = vkmill.lazy([0, 1]), vkmill.lazy([0, x.size])
    chains = [
        vkmill.lazy(x).ravel(),
        vkmill.multiply(x, first[1], dtype="i4").ravel(),
        vkmill.take(x, first),
        vkmill.take(first, x).ravel(),
        vkmill.take_along_axis(x, first, None),
        vkmill.extract(first + 1, x),
        vkmill.sort(x, None, descending=True, segments=ends),
        vkmill.cumprod(x, dtype=bool, segments=ends),
        vkmill.softmax(x, mask=first[1] > 0).ravel() > 1 / x.size,
    ]
    x[...] = 0
    x[0, 0] = 1
    assert [found[:2].tolist() for found in vkmill.compute(*chains)] == [[1, 0]] * len(chains)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "xor", "lshift", "rshift"]
)
def test_an_in_place_operator_changes_a_lazy_array_under_all_its_names(name):
    x, y = np.array([8, 5]), np.array([2, 3])
    a = vkmill.lazy(x)
    earlier = a.cumsum()
    assert getattr(operator, f"i{name}")(a, y) is a
    assert_same(a, getattr(operator, name)(x, y))
    assert (earlier.tolist(), x.tolist()) == ([8, 13], [8, 5])


def test_a_lazy_array_changes_in_place_only_while_no_view_would_be_left_behind():
    a = vkmill.lazy(np.arange(4).reshape(2, 2))
    a -= a.T.min(keepdims=True) + a[0]
    row = a[1]
    for each in a, row:
        with pytest.raises(TypeError, match=r"view.*cannot change in place"):
            each += 1
    del a
    row *= row
    kept = row[row > 0]
    kept += 1
    assert kept.tolist() == [5, 5]


def test_a_varying_length_combines_with_any_array_of_that_length():
    x = vkmill.lazy([3, -1, 2, -4, 1])
    kept, vector = x[x > 0], np.array([10, 30, 20])
    other = vkmill.lazy(vector)[vector > 0]
    cases = [
        (kept + vector, [13, 32, 21]),
        ((vector * kept)[1:], [60, 20]),
        (kept + other, [13, 32, 21]),
        (x[x > 2] + np.arange(7), list(range(3, 10))),
        (x[x > 2] + other, [13, 33, 23]),
        (kept * np.array([[1], [2]]), [[3, 2, 1], [6, 4, 2]]),
        (kept[vector > 10], [2, 1]),
        (vkmill.lazy(vector)[kept > 1], [10, 30]),
        (vkmill.sort_by_key(kept, vector)[1], [20, 30, 10]),
        (vkmill.sort_by_key(vector, kept)[1], [3, 1, 2]),
        (vkmill.extract([False, True], kept), [2]),
        (vkmill.extract(kept > 1, x), [3, -1]),
    ]
    for found, expected in cases:
        assert found.tolist() == expected
    assert (kept + vector).compute(out=np.zeros(3, int)).tolist() == [13, 32, 21]
    with pytest.raises(ValueError, match=r"^add at .*\[3\].*\[5\]"):
        (kept + x).compute()


def test_a_result_of_known_length_can_follow_one_that_varies():
    x = vkmill.lazy([1, 2, 3, 4])
    kept = x[x > 2]
    firsts = [vkmill.topk(kept, 2)[0][0], vkmill.take(kept, 0), vkmill.searchsorted(kept, [4])[0]]
    assert vkmill.compute(*firsts, vkmill.bincount(kept, minlength=5)[3]) == (4, 3, 1, 1)
    assert vkmill.max(kept > 3, segments=vkmill.runs(kept)).tolist() == [False, True]
    assert kept.cumsum(dtype=bool).tolist() == [True, True]
    for misuse in lambda: kept.reshape(4), lambda: vkmill.add(kept, 1, out=np.zeros(2, int)):
        with pytest.raises(ValueError, match="depends on the data"):
            misuse()
    assert (kept.astype(bool).tolist(), vkmill.resident(kept * 2).tolist()) == ([True] * 2, [6, 8])


def test_a_chain_is_one_request():
    random = np.random.default_rng(1)
    keys, amounts = random.integers(0, 9, 500, dtype="u4"), random.random(500, "f4")
    before = vkmill.status()["recent.latency_ns.count"]
    amount = vkmill.lazy(amounts)
    large = amount > 0.5
    in_order, moved = vkmill.sort_by_key(vkmill.lazy(keys)[large], amount[large])
    sums = vkmill.sum(moved, segments=vkmill.runs(in_order))
    assert vkmill.status()["recent.latency_ns.count"] == before
    found, count, again = vkmill.compute(sums, large.sum(), sums)
    assert vkmill.status()["recent.latency_ns.count"] == before + 1
    assert_same(found, np.bincount(keys, amounts * (amounts > 0.5)).astype("f4"))
    assert_same(again, found)
    assert_same(count, np.sum(amounts > 0.5))
    assert_same(in_order, np.sort(keys[amounts > 0.5]))


def test_a_chain_reads_its_inputs_each_time_that_it_runs():
    x, out = shared(X[0, 0]), vkmill.empty(5, "f4")
    chain = vkmill.lazy(x).cumsum() * 2
    for value in 1, 2:
        x[:] = value
        assert chain.compute(out=out).tolist() == [2 * value * i for i in range(1, 6)]
    assert_same(vkmill.resident(chain), out)


def test_a_chain_has_at_most_64_steps():
    chain = vkmill.lazy(X)
    for _ in range(2000):
        chain = chain + 1
    with pytest.raises(ValueError, match=r"limit of 64.*vkmill\.resident"):
        chain.compute()


def next_line():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno + 1}"


def test_a_failed_step_names_its_call_and_its_line():
    x = vkmill.lazy([1, 2, 3]) + 1
    location = next_line()
    failing = {"take": x[[7]], "min": np.min(x[x > 9]), "topk": vkmill.topk(x, 4)[0]}
    for name, value in failing.items():
        with pytest.raises(vkmill.ArgumentError) as caught:
            (value * 2).compute()
        assert str(caught.value).startswith(f"{name} at {location}: ")
        assert "step" not in str(caught.value)
    with pytest.raises(IndexError, match=r"^take: "):
        asyncio.run(vkmill.aio.take(x, [7])).compute()
    with pytest.raises(IndexError, match=r"^(?!.*step)"):
        vkmill.take([1], [7], out=vkmill.resident([0.0]))
