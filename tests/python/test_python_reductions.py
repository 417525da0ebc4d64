"""Tests the reductions and products that are chains of several steps, against NumPy and SciPy."""

import itertools

import numpy as np
import pytest
import scipy.sparse
import scipy.special
import vkmill
from strategies import FLOATS, FULL, PLACES, TYPES, assert_like_numpy, assert_same, seeded, some

pytestmark = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::vkmill.FetchWarning"),
]
# Each new type of a reduction costs a kernel, so only the full run has them all.
FEW_TYPES = TYPES if FULL else [np.dtype(name) for name in ("f4", "f8", "i4", "?")]
SHAPE = 3, 4, 5
AXES = [None, 0, -1, (0, 2), (1, 2), ()]
MASKS = [True, seeded(SHAPE, bool, 3), seeded((4, 1), bool, 4), False]


def small(shape, dtype, seed=0):
    """Returns values whose sums and products neither overflow nor lose digits."""
    x = seeded(shape, dtype, seed)
    return x % x.dtype.type(4) if x.dtype.kind in "iu" else x


def cases(name, *choices, count=6):
    types = FLOATS[:1] if not FULL and ("prod" in name or "cum" in name) else FEW_TYPES
    return some(itertools.product(types, PLACES, *choices), count, name, 150)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "max", "nansum", "nanprod", "nanmin", "nanmax"]
)
def test_where_and_initial(name):
    for dtype, place, axis, keepdims, mask, more in cases(
        name, AXES, [False, True], MASKS, [{}, {"initial": 2}, {"initial": 0.5}]
    ):
        options = {"axis": axis, "keepdims": keepdims, "where": mask, **more}
        if mask is not False or more or name[-3:] not in ("min", "max"):
            assert_like_numpy(name, place, small(SHAPE, dtype), **options)


@pytest.mark.parametrize("name", ["mean", "nanmean", "any", "all"])
def test_where(name):
    for dtype, place, axis, keepdims, mask in cases(name, AXES, [False, True], MASKS):
        assert_like_numpy(name, place, small(SHAPE, dtype), axis, keepdims=keepdims, where=mask)


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd"])
def test_the_spread(name):
    for dtype, place, axis, keepdims, mask, ddof in cases(name, AXES, [False, True], MASKS, [0, 1]):
        options = {"ddof": ddof, "keepdims": keepdims, "where": mask}
        assert_like_numpy(name, place, small(SHAPE, dtype), axis, **options)


@pytest.mark.parametrize("place", PLACES)
def test_the_spreads_other_arguments(place):
    x = seeded(SHAPE, "f4", specials=False)
    for options in [
        {"dtype": "f8"},
        {"correction": 1.5},
        {"ddof": 5, "axis": 0},
        {"axis": 1, "mean": x.mean(1, keepdims=True)},
        {"mean": x.mean(dtype="f8")},
        {"ddof": 1, "correction": 1},
    ]:
        assert_like_numpy("std", place, x, **options)
    out = np.zeros((4, 5))
    assert vkmill.var(place(x), 0, out=out) is out
    assert_same(out.astype("f4"), x.var(0))


@pytest.mark.parametrize(
    ("dtype", "centre"), [("f4", 1e7), ("f8", 1e15), ("f2", 1000), ("i8", 2**50)]
)
def test_the_spread_is_accurate_far_from_zero(dtype, centre):
    offsets = np.random.default_rng(1).integers(-2, 4, 4000)
    for each in offsets, np.arange(4000) == 7, offsets * 0:
        x = (centre + each).astype(dtype)
        for function in vkmill.var, vkmill.nanvar:
            assert function(x) == pytest.approx(each.var(), rel=1e-2 if dtype == "f2" else 1e-5)


@pytest.mark.parametrize("name", ["count_nonzero", "ptp", "average"])
def test_other_reductions(name):
    for dtype, place, axis, keepdims in cases(name, AXES, [False, True]):
        assert_like_numpy(name, place, small(SHAPE, dtype), axis, keepdims=keepdims)


@pytest.mark.parametrize("name", ["nanargmin", "nanargmax", "nancumsum", "nancumprod"])
def test_positions_and_scans_skip_nan(name):
    for dtype, place, axis in cases(name, [None, 0, -1]):
        assert_like_numpy(name, place, small(SHAPE, dtype), axis)


@pytest.mark.parametrize("place", PLACES)
def test_a_slice_with_only_nan(place):
    x = np.array([[np.nan, np.nan], [np.nan, np.inf], [1, np.nan]], "f4")
    for name in "nanmin", "nanmax", "nanmean", "nanstd", "nansum":
        assert_like_numpy(name, place, x, 1)
    assert_like_numpy("nanmax", place, x, 1, initial=np.nan)
    assert_like_numpy("nanargmax", place, x, 0, keepdims=True)
    with pytest.raises(ValueError, match=r"^nanargmin at .*all NaN"):
        np.asarray(vkmill.nanargmin(place(x), 1))


@pytest.mark.parametrize("place", PLACES)
def test_an_empty_array(place):
    x = np.zeros((0, 3), "f4")
    for name in "any", "all", "var", "count_nonzero", "nanmean", "ptp", "nanmax":
        assert_like_numpy(name, place, x, 0)
    for axis in None, 0, 1:
        assert_like_numpy("max", place, x, axis, initial=-4)


def test_a_length_that_depends_on_the_data():
    x = seeded(30, "f4", specials=False)
    for function in [
        lambda a: a.std(ddof=1),
        lambda a: a.mean(where=a > 1),
        lambda a: a.max(initial=-1),
        lambda a: a[a > 9].prod(initial=3),
        lambda a: a[a > 9].min(initial=3, keepdims=True),
        lambda a: a[a > 9].all(),
        lambda a: np.nanvar(a),
        lambda a: np.average(a, weights=a),
        lambda a: np.average(a, returned=True)[1],
        lambda a: a @ a,
        lambda a: np.linalg.norm(a, np.inf),
    ]:
        assert_same(function(vkmill.lazy(x)[x > 0]), function(x[x > 0]))


@pytest.mark.parametrize("least", [1, 99])
def test_initial_with_rows_whose_number_depends_on_the_data(least):
    x = np.arange(6, dtype="f4").reshape(3, 2)
    kept = x[:, 0] > least
    for function, axis in itertools.product([np.min, np.nanmax], [None, 0, 1]):
        found = function(vkmill.lazy(x)[kept], axis, initial=3)
        assert_same(found, function(x[kept], axis, initial=3))


def test_float16_is_rounded_after_initial_is_folded_in():
    assert_same(vkmill.sum(np.array([2048, 1], "f2"), initial=-2048), np.float16(1))
    assert_same(vkmill.prod(np.array([256, 256], "f2"), initial=0.5), np.float16(32768))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("dtype", "exponent"), [("f4", 100), ("f8", 1000)])
def test_a_product_with_initial_overflows_only_in_its_result(place, dtype, exponent):
    huge, tiny = 2.0**exponent, 2.0**-exponent
    for factor, initial, expected in (huge, tiny, huge), (tiny, huge, tiny), (huge, 0, 0):
        x = np.full((2, 3), factor, dtype)
        assert_same(vkmill.prod(place(x), 0, initial=initial), np.full(3, expected, dtype))
        found = vkmill.prod(place(x[0, :2]), initial=initial, segments=[0, 0, 2, 2])
        assert_same(found, np.array([initial, expected, initial], dtype))


def test_a_product_with_initial_refuses_offsets_out_of_order():
    with pytest.raises(ValueError, match="offsets"):
        vkmill.prod(np.ones(5), initial=2, segments=[0, 3, 2, 5])


@pytest.mark.parametrize(
    ("name", "x", "options"),
    [
        ("ptp", np.array([-100, 100], "i1"), {}),
        ("nanmean", np.array([3e38, np.nan, 3e38], "f4"), {}),
        ("median", np.array([3e38, 3e38], "f4"), {}),
        ("std", np.array([2**63, -(2**63)] * 4, "f4"), {}),
        ("max", np.array([1, 2], "i1"), {"initial": 2.5}),
        ("nanmax", np.array([1, 2], "i1"), {"initial": 2.5}),
    ],
)
def test_a_wider_out_widens_the_work(name, x, options):
    found, expected = (getattr(v, name)(x, out=np.zeros(()), **options) for v in (vkmill, np))
    assert_same(found[()], expected)


def test_where_and_initial_with_segments():
    x, options = np.array([3, 1, 2, 5, 4], "i4"), {"segments": [0, 3, 3, 5]}
    assert vkmill.sum(x, where=x > 1, initial=10, **options).tolist() == [15, 10, 19]
    assert vkmill.min(x, where=x > 1, initial=3, **options).tolist() == [2, 3, 3]
    assert_same(vkmill.mean(x, where=x > 1, **options), [2.5, np.nan, 4.5])


def test_a_weighted_average():
    shapes = [(None, SHAPE), (1, SHAPE), (1, (4,)), ((2, 0), (5, 3)), (None, (5,)), (0, (5,))]
    for dtype, place, (axis, shape), kind, returned in cases(
        "average", shapes, ["f4", "i4"], [False, True]
    ):
        weights = abs(seeded(shape, "f4", 1, specials=False) * 4).astype(kind) + 1
        assert_like_numpy("average", place, small(SHAPE, dtype), axis, weights, returned)
    for place in PLACES:
        with pytest.raises(ZeroDivisionError, match="weights sum to zero"):
            np.asarray(vkmill.average(place([[1.0, 2], [3, 4]]), 1, [[1.0, 2], [1, -1]]))


def test_logsumexp_with_weights():
    weights = [None, 2, seeded(SHAPE, "f4", 1, specials=False), np.arange(5)]
    choices = itertools.product(
        FLOATS[::2], PLACES, AXES[:-1], weights, [False, True], [False, True]
    )
    for dtype, place, axis, b, keepdims, return_sign in some(choices, 12, 1, 150):
        x = seeded(SHAPE, dtype, specials=False) + 500
        options = {"keepdims": keepdims, "return_sign": return_sign}
        assert_like_numpy("logsumexp", place, x, axis, b, theirs=scipy.special.logsumexp, **options)
    x = np.array([[np.inf, 1], [-np.inf, -np.inf], [np.inf, 0], [2, 2], [np.nan, 0]])
    b = np.array([[0, 1], [1, 1], [-1, 1], [1, -1], [1, 1]])
    found = vkmill.logsumexp(x, 1, b, return_sign=True)
    assert_same(np.stack(found), [[1, -np.inf, np.inf, -np.inf, np.nan], [1, 0, -1, 0, np.nan]])


PRODUCTS = [((7,), (7,)), ((9, 7), (7,)), ((7,), (7, 9)), ((9, 7), (7, 3)), ((3, 7), (7, 9))]
PRODUCTS += [((2, 4, 7), (7,)), ((2, 1, 4, 7), (3, 7, 2)), ((7,), (2, 7, 3)), ((3, 0), (0, 2))]
PRODUCTS += [((3, 1), (7,)), ((), (3,))]


@pytest.mark.parametrize(("left", "right"), PRODUCTS)
def test_products(left, right):
    def by_columns(x):
        return vkmill.resident(x.T.copy()).T

    for dtype, place, other in cases(str(left), ["f4", None], count=2):
        x, y = seeded(left, dtype, specials=False), seeded(right, other or dtype, 1, specials=False)
        x = small(left, dtype) if other and x.dtype.kind in "iu" else x
        assert_like_numpy("matmul", place, x, y)
        if x.ndim < 2 or y.ndim < 3:
            assert_like_numpy("dot", place, x, y)
    x, y = small(left, "i4"), small(right, "i4", 1)
    if left[-1:] == (7,):
        for pair in (by_columns(x), y), (x, by_columns(y)), (by_columns(x), by_columns(y)):
            assert_same(pair[0] @ pair[1], x @ y)


def test_a_product_of_float16_is_rounded_once():
    assert vkmill.dot(np.array([300, -300], "f2"), np.array([300, 299], "f2")) == 300


def test_a_product_in_place_or_of_two_large_matrices():
    x = small((65, 65), "i4")
    square, row = vkmill.resident(x), vkmill.resident(x[:2])
    row @= square
    assert_same(row, x[:2] @ x)
    with pytest.warns(vkmill.FetchWarning, match="@ copies.*64 vectors"):
        square @= square
    assert_same(square, x @ x)
    with pytest.warns(vkmill.FetchWarning):
        assert_same(row @ scipy.sparse.csr_array(x), x[:2] @ x @ x)


def test_a_product_stores_nothing_but_its_result(own_daemon):
    m, vectors = seeded((256, 64), "f4", specials=False), small((64, 4), "i4").astype("f4")
    with vkmill.using(own_daemon("--max-client-memory", "100K", "--max-spill", "0").dir):
        kept = vkmill.resident(m)
        for product in [
            lambda a: a @ vectors[:, 0],
            lambda a: a @ vectors,
            lambda a: vectors.T @ a.T,
            lambda a: m[:, :4].T @ a,
            lambda a: np.linalg.norm(a, axis=1),
            lambda a: a.var(1),
        ]:
            assert_same(product(kept), product(m), 100)
        with pytest.raises(vkmill.OutOfMemoryError):
            (kept * vectors[:, 0]).sum()


def test_norms():
    orders = [None, 2, 1, 0, 3, 0.5, np.inf, -np.inf]
    for dtype, place, order, axis, keepdims in cases(
        "norm", orders, [0, -1], [False, True], count=12
    ):
        x = small((4, 5), dtype)
        assert_like_numpy("norm", place, x, order, axis, keepdims, theirs=np.linalg.norm)
    x = seeded(SHAPE, "f4", specials=False)
    for options in {}, {"axis": (0, 2), "ord": "fro"}, {"ord": 1}, {"axis": 0, "ord": "fro"}:
        assert_like_numpy("norm", vkmill.resident, x, theirs=np.linalg.norm, **options)
