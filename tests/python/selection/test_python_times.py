"""Compares what vkmill does with datetime64 and timedelta64 with NumPy."""

import inspect
import itertools
import operator

import numpy as np
import pytest
import vkmill
from comparisons import FULL, ON_THE_DEVICE, assert_equal, compare, compare_change, quietly, sample

pytestmark = ON_THE_DEVICE

both_kinds = pytest.mark.parametrize("kind", ["M8", "m8"])


def times(seed, shape, dtype):
    x = sample(seed, shape, dtype, specials=True)
    if np.datetime_data(x.dtype)[0] == "ns":
        x.flat[:2] = np.array([(1 << 63) - 1, 1 - (1 << 63)]).view(dtype)
    return x


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[D]"])
@pytest.mark.parametrize(
    "call",
    [
        lambda v, a: (v.sort(a, 0), v.argsort(a, stable=True)),
        lambda v, a: (v.min(a, 0), v.max(a, 0), v.argmin(a, 0), v.argmax(a, 0), v.max(a)),
        lambda v, a: (v.nanmin(a, 0), v.nanmax(a, 0), v.nanmax(a[a != a])),
        lambda v, a: v.unique(a, True, True, True),
        lambda v, a: v.unique_all(a),
        lambda v, a: v.lexsort(a),
        lambda v, a: (v.take(a, [2, -1], 1), v.extract(a == a, a), v.flatnonzero(a), v.isnat(a)),
        lambda v, a: v.quantile(a, [0.3, 1], 0, method="lower"),
        lambda v, a: v.nanquantile(a, 0.5, 1, method="higher"),
    ],
)
def test_ordering_and_moving(call, dtype):
    compare(call, times(1, (3, 12), dtype))


@both_kinds
def test_two_units_are_reconciled(kind):
    days = times(1, 30, f"{kind}[D]")
    hours = times(2, 30, f"{kind}[D]") + sample(3, 30, "m8[h]", spread=1)
    names = "less less_equal greater greater_equal equal not_equal minimum maximum fmin fmax"
    compare(lambda v, a, b: tuple(getattr(v, name)(a, b) for name in names.split()), days, hours)
    compare(lambda v, a, b: v.searchsorted(v.sort(a), b, "right"), days, hours)
    compare(lambda v, a, b: (v.concatenate([a, b]), v.where(a < b, a, b)), days, hours)
    for scalar in np.array([5, "NaT"], f"{kind}[h]"):
        compare(lambda v, a, x=scalar: (v.less_equal(x, a), v.where(a > x, a, x)), days)
        compare(lambda v, a, x=scalar: v.searchsorted(v.sort(a), x), days)


def test_times_compare_with_months_and_spans_with_integers():
    x = sample(1, 30, "M8[D]", specials=True, spread=70)
    compare(lambda v, a: v.greater_equal(a, np.datetime64("1970-02")), x)
    compare(lambda v, a: v.clip(a, np.datetime64("1970"), np.datetime64(99, "h")), x)
    compare(lambda v, a: v.greater(a, 0), x.view("m8[D]"))
    compare(lambda v, a: v.max(a, initial=np.datetime64(9, "W"), where=a == a), x)


@both_kinds
def test_conversion_between_units(kind):
    units = ["Y", "3M", "W", "D", "s", *(["M", "h", "10m", "ms"] if FULL else [])]
    for old, new in itertools.permutations(units, 2):
        x = sample(1, 200, f"{kind}[{old}]", True, 1 << 40 if old == "s" else 1 << 18)
        assert_equal(vkmill.resident(x).astype(f"{kind}[{new}]"), x.astype(f"{kind}[{new}]"))


def test_conversion_to_and_from_integers():
    x = times(1, 9, "M8[ns]")
    numbers = vkmill.resident(x).astype(np.int64)
    assert_equal((numbers, numbers.astype(x.dtype)), (x.view(np.int64), x))
    assert_equal(vkmill.sort(x.astype(">M8[ns]")), np.sort(x))


@both_kinds
def test_assignment(kind):
    def change(a, indices, hours):
        a[indices] = hours
        a[a > a[1]] = "NaT"
        a[[0]] = a[1]
        a[-3:] = hours[:3]
        np.maximum.at(a, indices + 3, a[:4].copy())
        np.minimum.at(a, indices - 3, a[4:8].copy())
        a[4:].sort()

    hours = sample(2, 4, f"{kind}[h]", specials=True, spread=99)
    compare_change(change, times(1, 12, f"{kind}[D]"), np.array([3, -4, 3, 5]), hours)


@pytest.mark.parametrize("value", [3, "NaT"])
def test_scatter_orders_a_scalar(value):
    x, scalar = np.array([1, 5], "M8[D]"), np.datetime64(value, "D")
    assert_equal(vkmill.scatter(x, [0, 1], scalar, "max"), np.maximum(x, scalar))


def test_an_array_with_no_unit_refuses_times_that_have_one():
    target, seconds = vkmill.resident(np.zeros(2, "m8")), np.array([1, 2], "m8[s]")
    for index, place in itertools.product([..., [0, 1]], [np.array, vkmill.resident]):
        with pytest.raises(ValueError, match="no unit"):
            target[index] = place(seconds)


def test_a_named_array_keeps_its_unit():
    x = times(1, 9, "M8[10m]")
    with vkmill.published("times", x) as found:
        assert_equal(np.sort(found), np.sort(x))


def test_the_functions_that_numpy_lacks():
    x, other = times(1, 30, "M8[ns]"), times(2, 30, "m8[s]")
    order = np.argsort(x, stable=True)
    assert_equal(vkmill.sort_by_key(x, other), (x[order], other[order]))
    assert_equal(vkmill.sort_by_key(order, x)[1], x[np.argsort(order)])
    assert_equal(vkmill.topk(x, 28, largest=False), (x[order[:28]], order[:28]))
    assert_equal(vkmill.topk(x, 9)[0], x[order[:-10:-1]])
    assert_equal(vkmill.scan(x, "max"), np.maximum.accumulate(x))


@pytest.mark.parametrize("has_nat", [False, True])
def test_group_by(has_nat):
    keys, values = sample(1, 40, "M8[D]", has_nat) + 20000, times(2, 40, "m8[ns]")
    distinct, inverse = np.unique(keys, return_inverse=True)
    groups = [values[inverse == i] for i in range(len(distinct))]
    expected = distinct, *(np.array([*map(f, groups)]) for f in (np.min, np.max, len))
    assert_equal(vkmill.group_by(keys, values, ["min", "max", "count"]), expected)


@both_kinds
@pytest.mark.filterwarnings("ignore::vkmill.FetchWarning")
def test_every_function_gives_numpys_result_or_an_error(kind):
    x = times(1, (3, 3), f"{kind}[s]")
    x[0, 1], compared = "NaT", 0
    names = [
        name
        for name in vkmill.__all__
        if hasattr(np, name) and name not in ("clip", "copyto", "empty", "searchsorted")
    ]
    for name, count in itertools.product(names, (1, 2)):
        function, arguments = getattr(np, name), [x, x.T][:count]
        required = inspect.signature(getattr(vkmill, name)).parameters.values()
        if count > sum(each.default is each.empty for each in required):
            continue
        try:
            found = quietly(function, *map(vkmill.resident, arguments))
        except (TypeError, ValueError, IndexError):
            continue
        # NumPy leaves the order of equal elements open in these.
        if name not in ("argsort", "unique_inverse", "unique_values"):
            assert_equal(found, quietly(function, *arguments))
            compared += 1
    assert compared > 30


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x - x,
        lambda x: operator.iadd(x, 1),
        lambda x: x.sum(),
        lambda x: x.mean(),
        lambda x: x.var(),
        lambda x: x.astype(float),
        lambda x: vkmill.logsumexp(x),
        lambda x: vkmill.median(x),
        lambda x: vkmill.take([1], x),
        lambda x: vkmill.scatter(x, [0], x[:1], "add"),
        lambda x: vkmill.group_by([1, 2], x, "sum"),
    ],
)
def test_arithmetic_is_refused(call):
    with pytest.raises(TypeError, match=r"timedelta64\[s\]"):
        call(vkmill.resident(np.array([0, "NaT"], "m8[s]")))
