"""Tests the elementwise functions, the operators and the makers of arrays against NumPy's."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest
import vkmill
from strategies import PLACES, TYPES, assert_like_numpy, assert_same, seeded, some

pytestmark = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::vkmill.FetchWarning"),
]
UFUNCS = [name for name in vkmill.__all__ if isinstance(getattr(np, name, None), np.ufunc)]
UNARY = [name for name in UFUNCS if getattr(np, name).nin == 1]
BINARY = [name for name in UFUNCS if getattr(np, name).nin == 2 and name != "matmul"]
NUMBERS = [2, 0, 1, -1, 300, 0.5, -2.5, np.nan, True, np.float32(2), np.int8(3), np.uint64(2)]
OPERATORS = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]


def reference(name):
    """Returns NumPy's function, with vkmill's answer where NumPy has none or C's."""
    if name == "reciprocal":
        return lambda x: np.reciprocal(x) if x.dtype.kind == "f" else np.reciprocal(x) * (x != 0)
    return getattr(np, name)


@pytest.mark.parametrize("name", UNARY)
def test_a_function_of_one_array(name):
    for dtype, place in some(itertools.product(TYPES, PLACES), 6, name):
        assert_like_numpy(name, place, seeded((3, 7), dtype), theirs=reference(name))


@pytest.mark.parametrize("name", BINARY)
def test_a_function_of_two_arrays(name):
    for first, second, place in some(itertools.product(TYPES, TYPES, PLACES), 8, name, 120):
        x, y = seeded((5, 1), first), seeded(7, second, 1)
        if name == "power" and y.dtype.kind == "i":
            y = y & 63
        assert_like_numpy(name, place, x, y)


@pytest.mark.parametrize("name", BINARY)
def test_a_function_of_an_array_and_a_number(name):
    cases = itertools.product(TYPES, NUMBERS, PLACES, [1, -1])
    for dtype, number, place, order in some(cases, 10, name, 200):
        x = seeded(9, dtype)
        if name == "power" and order < 0 and x.dtype.kind == "i":
            x = x & 63
        assert_like_numpy(name, place, *(x, number)[::order])


@pytest.mark.parametrize("place", PLACES)
def test_the_commonest_powers_are_exact(place):
    x = np.array([-np.inf, -0.0, 0.1, 3, np.inf], "f4")
    for exponent, function in (2, np.square), (0.5, np.sqrt), (-1, np.reciprocal), (1, np.positive):
        np.testing.assert_array_equal(vkmill.power(place(x), exponent), function(x), strict=True)
    with pytest.raises(ValueError, match="negative integer power"):
        vkmill.power(place([1, 2]), -1)


@pytest.mark.parametrize("place", PLACES[1:])
def test_the_operators(place):
    x, y = seeded((2, 3), "i4") & 31, np.array([1, 2, 5], "i4")
    for function in [getattr(operator, name) for name in OPERATORS]:
        for pair in (place(x), y), (y, place(x)), (3, place(x)), (place(x), place(y)):
            found = function(*pair)
            assert type(found) is type(place(x))
            assert_same(found, function(*(n if np.isscalar(n) else np.asarray(n) for n in pair)))
    for function in operator.neg, operator.pos, operator.abs, operator.invert:
        assert_same(function(place(x - 9)), function(x - 9))
    assert_same(~place(x > 9) ^ True & place(x < 20), ~(x > 9) ^ True & (x < 20))
    assert_same(divmod(place(x), 7)[1], x % 7)
    assert_same(divmod(70, place(y))[0], 70 // y)


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_writes_in_place_to_a_view(name):
    theirs = np.arange(1, 7, dtype="f8" if name == "truediv" else "i8").reshape(2, 3)
    ours = vkmill.resident(theirs)
    for array in ours, theirs:
        view, function = array[:, 1:], getattr(operator, f"i{name.strip('_')}")
        assert function(view, array[:, :2]) is view
        assert function(array, 2) is array
    assert_same(ours, theirs)


def test_an_operator_in_place_keeps_its_type():
    x = vkmill.resident([1, 2])
    for function in operator.itruediv, operator.ipow:
        with pytest.raises(TypeError, match="float64"):
            function(x, 0.5)
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize("place", PLACES)
def test_dtype_sets_the_type_in_which_a_function_works(place):
    x = np.array([-128, -3, 100], "i1")
    for name, dtype in ("abs", "i2"), ("negative", "f4"), ("square", "i4"), ("sqrt", "f4"):
        assert_like_numpy(name, place, x, dtype=dtype)
    assert_like_numpy("left_shift", place, x, 4, dtype="i4")
    assert_like_numpy("floor_divide", place, x + 1e-9, np.float64(1), dtype="f4")
    assert_like_numpy("minimum", place, x.astype("i8") * 300, 7, dtype="i2")
    assert_like_numpy("fmax", place, x, 2.5, dtype="i4")


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("keep", [np.array, vkmill.resident])
def test_where_leaves_the_rest_of_out_as_it_was(place, keep):
    x, mask = seeded(4, "i4") % 9, np.array([[True], [False], [True]])
    for name, others in ("sqrt", ()), ("subtract", (2,)), ("square", ()), ("clip", (2, 5)):
        out, expected = keep(np.full((3, 4), -1.0)), np.full((3, 4), -1.0)
        assert getattr(vkmill, name)(place(x), *others, out=out, where=place(mask)) is out
        assert_same(out, getattr(np, name)(x, *others, out=expected, where=mask))
    assert vkmill.negative(place(x), where=mask).tolist()[::2] == [(-x).tolist()] * 2
    out = keep(np.zeros(4, "i4"))
    assert vkmill.divmod(place(x), 2, (None, out))[1] is out
    assert_same(out, x % 2)
    with pytest.raises(TypeError, match="where must hold bools"):
        vkmill.exp(place(x), where=x)


def test_where():
    choices = [*(seeded(4, dtype, 1) for dtype in TYPES), *NUMBERS]
    cases = itertools.product(TYPES, choices, choices, PLACES)
    for dtype, x, y, place in some(cases, 40, "where", 600):
        assert_like_numpy("where", place, seeded((6, 1), dtype), x, y)
    assert_same(vkmill.where(True, 1, 2.5), 1.0)
    assert_same(np.where(vkmill.resident([[0, 2], [3, 0]]))[1], [1, 0])
    with pytest.raises(ValueError, match="both"):
        vkmill.where([True], 1)


def test_clip():
    bounds = [None, -1000, 0, 1, 1000, 0.5, np.nan, seeded(5, "i2", 1) % 4, seeded((2, 1), "f4", 2)]
    for dtype, low, high, place in some(
        itertools.product(TYPES, bounds, bounds, PLACES), 30, 1, 500
    ):
        if dtype.kind != "b" or low is not None or high is not None:
            assert_like_numpy("clip", place, seeded(5, dtype), low, high)
    x = vkmill.resident([1, 5, 9])
    assert np.clip(x, 2, 8, out=x) is x
    assert x.clip(max=4).tolist() == [2, 4, 4]


def test_round():
    for dtype, decimals, place in some(itertools.product(TYPES, [0, 1, 3, -1], PLACES), 20, 1):
        x = seeded(9, dtype)
        x = x * dtype.type(9.7) if dtype.kind == "f" else x % dtype.type(101)
        assert_like_numpy("round", place, x.astype(dtype), decimals)
    halves = np.array([0.5, 1.5, 2.5, -0.5, 0.125, 2.675])
    for decimals in 0, 2:
        assert vkmill.resident(halves).round(decimals).tolist() == halves.round(decimals).tolist()


def test_bfloat16_takes_numbers_as_it_does_in_numpy():
    x = np.array([1.5, -2, 3], ml_dtypes.bfloat16)
    for function in (
        lambda a: 2 - a,
        lambda a: a @ a,
        lambda a: a**2,
        lambda a: abs(a) * 0.5,
        lambda a: a.sum() - a,
    ):
        found = function(vkmill.resident(x))
        assert (found.dtype, found.tolist()) == (function(x).dtype, function(x).tolist())


def test_a_length_that_depends_on_the_data_passes_through():
    x = seeded(20, "f4")
    for function in [
        lambda a: 1 - a**2,
        lambda a: np.fmin(a, 1),
        lambda a: np.where(a > 1, 7, a).clip(0.5, 3).round(1),
        lambda a: np.ones_like(a, int),
        lambda a: np.add(a, np.float64(1), dtype="f2"),
    ]:
        assert_same(function(vkmill.lazy(x)[x > 0]), function(x[x > 0]))


RANGES = [(5,), (0,), (2, 9, 3), (9, 2, -2), (5, 2), (0, 1, 0.1), (0.5, 4), (np.int8(3),)]
RANGES += [(2**62, 2**62 + 3), (250, 260), (0, 3, 0.5), (np.float32(1), 2, 0.25), (1, 2, 5)]


def test_arange():
    for bounds, dtype in some(itertools.product(RANGES, [None, *TYPES[:-1]]), 30, 1):
        try:
            expected = np.arange(*bounds, dtype=dtype)
        except OverflowError:
            with pytest.raises(OverflowError):
                vkmill.arange(*bounds, dtype=dtype)
        else:
            found = vkmill.arange(*bounds, dtype=dtype)
            assert type(found) is vkmill.Resident
            assert_same(found, expected)
    for bounds in (0, 1, np.float32(0.01)), (np.float16(0.1), 1, 0.1):
        assert vkmill.arange(*bounds).tolist() == np.arange(*bounds).tolist()
    assert [vkmill.arange(2, 3, step).tolist() for step in (np.inf, -np.inf)] == [[2], []]
    for bounds in (7e4, 70003), (65000, 69000, 1000):
        with np.errstate(all="ignore"):
            assert_same(vkmill.arange(*bounds, dtype="f2"), np.arange(*bounds, dtype="f2"))
    for bounds, kind in ((1, 2, 0), ZeroDivisionError), ((np.inf,), ValueError), ((), TypeError):
        with pytest.raises(kind, match="arange"):
            vkmill.arange(*bounds)


@pytest.mark.parametrize("place", PLACES[1:])
def test_an_array_is_made_like_its_prototype(place):
    x = np.zeros((2, 3), "i2")
    for make in [
        np.zeros_like,
        lambda a: np.ones_like(a, bool),
        lambda a: np.full_like(a, 2.7, shape=4),
        lambda a: np.full_like(a, [1, 2, 3]),
        lambda a: np.empty_like(a) * 0,
        lambda a: np.zeros(0, like=a),
        lambda a: np.ones((), "f2", like=a),
        lambda a: np.full((3, 1, 2), np.nan, like=a),
        lambda a: np.full(2, 2**64 - 1, like=a),
        lambda a: np.empty(2, int, like=a) * 0,
        lambda a: np.arange(2, 9, like=a),
    ]:
        found = make(place(x))
        assert isinstance(found, type(place(x)) if make(x).ndim else vkmill.DeviceArray)
        assert_same(found, make(x))


def test_a_fill_value_keeps_its_unit_of_time():
    day = np.datetime64("2020-01-02")
    assert_same(vkmill.full(2, day, "M8"), [day, day])
    assert_same(vkmill.full(2, day, "M8[s]"), np.full(2, day, "M8[s]"))


def test_a_new_array_is_resident_and_has_memory_of_its_own():
    for x in (
        vkmill.zeros((2, 2), int),
        vkmill.full((2, 2), [0, 0]),
        vkmill.zeros_like([[1] * 2] * 2),
    ):
        x[0, 1] = 5
        assert_same(x, [[0, 5], [0, 0]])
    with pytest.raises(OverflowError):
        vkmill.full(2, 300, "i1")
    with pytest.raises(ValueError, match="negative"):
        vkmill.ones(-1)


def test_a_new_array_is_on_its_prototypes_daemon(own_daemon):
    with vkmill.using(own_daemon().dir):
        x = vkmill.resident([1, 2])
    assert (x + vkmill.ones_like(x)).tolist() == [2, 3]
