"""Compares lexsort, distinct values, quantiles, histograms and groups with NumPy."""

import numpy as np
import pytest
import vkmill
from comparisons import FULL, ON_THE_DEVICE, assert_equal, compare, quietly, sample

pytestmark = ON_THE_DEVICE

TYPES = ["f4", "i8", *(["f2", "f8", "?", "u1", "i1", "i4", "u8"] if FULL else [])]
METHODS = ["linear", "lower", "higher", "nearest", "midpoint", "closest_observation", "hazen"]
METHODS += ["inverted_cdf", "averaged_inverted_cdf", "interpolated_inverted_cdf", "weibull"]
METHODS += ["median_unbiased", "normal_unbiased"]
OPS = ["count", "sum", "mean", "min", "max", "var"]


def tolerance(dtype):
    return {"f2": 4e-3, "f4": 2e-5}.get(dtype, 1e-12)


@pytest.mark.parametrize("shape", [(0,), (30,), (4, 6)])
def test_lexsort(shape):
    keys = sample(1, shape, specials=True, spread=2), sample(2, shape, "i8", spread=2)
    compare(lambda v, a, b: v.lexsort((a, b)), *keys)
    compare(lambda v, a, b: v.lexsort((b, a, b), 0), *keys)


@pytest.mark.parametrize("shape", [(1,), (3, 20), (40, 20)])
def test_lexsort_of_the_rows_of_an_array(shape):
    compare(lambda v, a: v.lexsort(a), sample(1, shape, "i8", spread=1))


def test_searchsorted_with_a_sorter():
    x, queries = sample(1, 30, specials=True), sample(2, (3, 4), specials=True)
    compare(lambda v, a, q, i: v.searchsorted(a, q, "right", i), x, queries, np.argsort(x))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(), (0,), (8, 7)])
def test_unique(shape, dtype):
    x = sample(1, shape, dtype, specials=True)
    compare(lambda v, a: v.unique(a), x)
    compare(lambda v, a: v.unique(a, True, True, True), x)
    compare(lambda v, a: v.unique_all(a), x)


def test_the_forms_of_unique():
    x = sample(1, 40, specials=True)
    ours = vkmill.resident(x)
    assert_equal(np.unique_values(ours), np.sort(np.unique_values(x)))
    assert_equal(np.unique_counts(ours).counts, np.unique_counts(x).counts)
    assert_equal(np.unique_inverse(ours).inverse_indices, np.unique_all(x).inverse_indices)
    assert_equal(np.unique(vkmill.lazy(x)[x > 0], return_counts=True), np.unique_counts(x[x > 0]))


@pytest.mark.parametrize(
    ("shape", "axis"), [((30, 2), 0), ((2, 30, 2), -2), ((0, 2), 0), ((3, 0), 0)]
)
def test_unique_slices(shape, axis):
    compare(lambda v, a: v.unique(a, True, True, True, axis), sample(1, shape, "f4", True, 1))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("shape", "axis"), [((), None), ((7, 6), None), ((7, 6), 1), ((3, 4, 3), (0, 2)), ((0, 2), 0)]
)
def test_median(shape, axis, dtype):
    x = sample(1, shape, dtype, specials=True)
    compare(lambda v, a: (v.median(a, axis), v.nanmedian(a, axis, keepdims=True)), x)


def test_median_of_extreme_values():
    compare(lambda v, a: v.median(a, 1), np.array([[3e38, np.inf, 1], [np.inf, np.inf, 0]], "f4"))
    compare(lambda v, a: v.median(a), np.array([1 << 62, (1 << 63) - 1]))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_of_quantile(method):
    # The rows have from 0 to 10 numbers.
    x = np.where(np.tri(11, 10, -1), sample(1, (11, 10), "f8", spread=99), np.nan)
    x[-1, :2] = np.inf, -np.inf
    q = np.linspace(0, 1, 21)
    for function in np.quantile, np.nanquantile:
        found = function(vkmill.resident(x), q, 1, method=method)
        assert_equal(found, quietly(lambda f=function: f(x, q, 1, method=method)), 1e-14)


@pytest.mark.parametrize("dtype", [each for each in TYPES if each != "?"])
@pytest.mark.parametrize("q", [0.3, 1, [0.5], [[0.1, 0.9], [0, 0.5]], np.float32(0.25), []])
def test_the_shapes_and_types_of_quantiles(q, dtype):
    x, holed = sample(1, (3, 5), dtype), sample(2, (3, 5), dtype, specials=True)

    def call(v, a, b):
        plain = v.quantile(a, q), v.percentile(b, q, 0, keepdims=True, method="lower")
        return *plain, v.nanpercentile(b, q, -1)

    compare(call, x, holed, rtol=tolerance(dtype))


def test_quantiles_of_a_selection_and_into_out():
    x, out = sample(1, 30), vkmill.resident(np.zeros(2))
    assert np.percentile(vkmill.lazy(x)[x > 0], [10, 90], out=out) is out
    assert_equal(out, np.percentile(x[x > 0], [10, 90]), 1e-14)
    assert vkmill.quantile(np.array([-100, 100], "i1"), 0.75) == 50


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", *(["u1", "i4", "u8"] if FULL else [])])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 7, "range": (0.1, 5.7)},
        {"bins": 3, "range": (-3, 0), "density": True},
        {"bins": [-np.inf, 0, 0, 0.3, 2, np.inf]},
        {"bins": [1, 2, 255]},
    ],
)
def test_histogram(options, dtype):
    x = sample(1, 50, dtype)
    edges = np.histogram_bin_edges(x, options.get("bins", 10), options.get("range"))
    if x.dtype.kind == "f":
        near = edges.astype(dtype)
        near = np.concatenate([near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)])
        others = np.array([np.nan, np.inf, -np.inf, -0.0], dtype)
        x = np.concatenate([x, near, others] if options else [x, near.clip(x.min(), x.max())])
    rtol = 1e-14 if "density" in options else 0
    compare(lambda v, a: v.histogram(a, **options), x, rtol=rtol)
    weights = sample(2, x.shape, "f4" if dtype == "f8" else "i8") + 9
    compare(lambda v, a, w: v.histogram(a, weights=w, **options), x, weights, rtol=rtol)


@pytest.mark.parametrize("x", [[], [2.5], [[1, 1], [1, 1]], [True, False, True]])
def test_histogram_of_few_values(x):
    compare(lambda v, a: v.histogram(a, 3), np.array(x))


def test_histogram_of_integers_that_floats_would_round():
    low, high = 1 << 60, (1 << 63) - 1
    x = np.array([low - 1, low, low + 1, high])
    compare(lambda v, a: v.histogram(a, 2, (low, high - 1)), x)
    compare(lambda v, a: v.histogram(a, [low, low + 1, high]), x)


@pytest.mark.parametrize("dtype", ["i8", "?"])
@pytest.mark.parametrize("minlength", [0, 12])
@pytest.mark.parametrize("length", [0, 40])
def test_bincount(length, minlength, dtype):
    x, weights = abs(sample(1, length, dtype)), sample(2, length, specials=True)
    compare(lambda v, a: v.bincount(a, minlength=minlength), x)
    if length:
        compare(lambda v, a, w: v.bincount(a, w, minlength), x, weights)


def test_bincount_grows_beyond_minlength():
    assert vkmill.bincount(vkmill.resident([3, 0]), minlength=2).tolist() == [1, 0, 0, 1]


def groups_by_numpy(keys, values, ops):
    distinct, inverse = np.unique(keys, return_inverse=True)
    results = [distinct]
    for op in ops:
        function = (lambda part: np.int64(len(part))) if op == "count" else getattr(np, op)
        each = [function(values[inverse == i]) for i in range(len(distinct))]
        results.append(np.array(each, function(np.ones(1, values.dtype)).dtype))
    return tuple(results)


def compare_groups(keys, values, ops, rtol=0):
    def reference(k, x):
        return groups_by_numpy(k, x, ops)

    compare(lambda v, k, x: v.group_by(k, x, ops), keys, values, reference=reference, rtol=rtol)


@pytest.mark.parametrize("dtype", [*TYPES, "?"])
@pytest.mark.parametrize("ops", [OPS, ["median", *OPS]])
@pytest.mark.parametrize("length", [0, 60])
def test_each_op_of_group_by(length, ops, dtype):
    keys, values = sample(1, length, "i4") * 3, sample(2, length, dtype, specials=True)
    compare_groups(keys, values, ops, tolerance(dtype))


@pytest.mark.parametrize(
    "keys",
    [
        sample(1, 40, specials=True),
        sample(1, 40, "?"),
        sample(1, 40, "i8") << 59,
        sample(1, 40, "i8") + (1 << 62),
        sample(1, 40, "i8") - ((1 << 63) - 8),
        sample(1, 40, "u8") + ((1 << 64) - 8),
        sample(1, 40, "i4") * 100 + 2000,
        np.resize(np.array([-128, 127, 0], "i1"), 40),
        np.full(40, 7),
    ],
)
def test_keys_of_any_type_and_range(keys):
    compare_groups(keys, sample(2, 40, "i8") + (1 << 56), ["sum", "count"])


@pytest.mark.parametrize("scale", [1, 1 << 40])
def test_variance_is_stable_far_from_zero(scale):
    keys, values = sample(1, 300, "i8", spread=2) * scale, sample(2, 300, "f8")
    _, expected = groups_by_numpy(keys, values, ["var"])
    assert_equal(vkmill.group_by(keys, values + 1e9, "var")[1], expected, 1e-9)
    assert_equal(
        vkmill.group_by(keys, (values + 1e6).astype("f4"), "var")[1], expected.astype("f4"), 1e-6
    )


def test_the_default_op_of_group_by():
    assert [x.tolist() for x in vkmill.group_by([4, 2, 4])] == [[2, 4], [1, 2]]
    assert [x.tolist() for x in vkmill.group_by([4.5, 2, 4.5], [1, 2, 3])] == [[2, 4.5], [2, 4]]


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda x: np.lexsort((x, x[1:])), ValueError, "same shape"),
        (lambda x: vkmill.lexsort([]), TypeError, "one key"),
        (lambda x: np.searchsorted(x, 1, sorter=[0]), ValueError, "sorter"),
        (lambda x: np.searchsorted(x, 1, sorter=[0, 1, 3]), ValueError, "index"),
        (lambda x: np.quantile(x, 1.5), ValueError, "range"),
        (lambda x: np.percentile(x, 5, method="cubic"), ValueError, "cubic"),
        (lambda x: np.quantile(x[:0], 0.5), IndexError, "empty"),
        (lambda x: np.histogram(x / 0), ValueError, "not finite"),
        (lambda x: np.histogram(x, [2, 1]), ValueError, "increase"),
        (lambda x: np.histogram(x, [0, np.nan, 4]), ValueError, "NaN"),
        (lambda x: np.histogram(x, weights=[1]), ValueError, "weights"),
        (lambda x: np.bincount(x), ValueError, "negative"),
        (lambda x: np.bincount(x, x, 9), ValueError, "negative"),
        (lambda x: np.bincount(vkmill.lazy(x), x, 9).compute(), ValueError, "bincount"),
        (lambda x: vkmill.group_by(x, x[1:]), ValueError, "shape"),
        (lambda x: vkmill.group_by(x[None]), ValueError, "vector"),
        (lambda x: vkmill.group_by(x, op="sum"), ValueError, "needs values"),
        (lambda x: vkmill.group_by(x, x, "mode"), ValueError, "mode"),
    ],
)
def test_errors(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call(vkmill.resident([2, -1, 0]))


def test_bins_that_need_an_estimator_are_left_to_numpy():
    x = sample(1, 30)
    with pytest.warns(vkmill.FetchWarning, match="numpy.histogram"):
        assert_equal(np.histogram(vkmill.resident(x), "auto"), np.histogram(x, "auto"))
