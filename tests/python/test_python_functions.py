"""Tests that each function gives NumPy's or SciPy's values, shape and type, in every layout."""

import numpy as np
import pytest
import scipy.special
import vkmill
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import FLOATS, INTEGERS, TYPES, arrays, assert_same, axes, layouts, one_axis, shapes

pytestmark = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def names(*choices):
    return st.sampled_from(choices)


def rounded_once(function, x, **options):
    """Returns NumPy's result in its own type, without the error of its float16 arithmetic."""
    expected = function(x, **options)
    if x.dtype != np.float16 or options.get("dtype"):
        return expected
    return function(x.astype("f8"), **options).astype(expected.dtype)


@given(names("cumsum", "cumprod"), arrays(), layouts, st.data())
def test_scans(name, x, layout, data):
    axis = data.draw(one_axis(x))
    expected = rounded_once(getattr(np, name), x, axis=axis)
    assert_same(getattr(vkmill, name)(layout(x), axis), expected, x.size)


@given(names("min", "max", "sum"), arrays(shape=shapes(1, 1)), st.booleans(), st.data())
def test_scans_backwards(op, x, reverse, data):
    axis = data.draw(st.integers(0, x.ndim - 1))
    orient = (lambda a: np.flip(a, axis)) if reverse else np.asarray
    fold = {"min": np.minimum, "max": np.maximum, "sum": np.add}[op].accumulate
    assert_same(vkmill.scan(x, op, axis, reverse=reverse), orient(fold(orient(x), axis)), x.size)


@given(names("sum", "prod", "mean"), arrays(), layouts, st.booleans(), st.data())
def test_sums(name, x, layout, keepdims, data):
    options = {"axis": data.draw(axes(x)), "keepdims": keepdims}
    expected = rounded_once(getattr(np, name), x, **options)
    scale = np.abs(x.astype(float)).max(initial=1) if x.dtype.kind != "f" else x.size
    assert_same(getattr(vkmill, name)(layout(x), **options), expected, scale)


@given(names("sum", "prod", "cumsum"), arrays(small=True, specials=False), st.sampled_from(TYPES))
def test_dtype_sets_the_result_type(name, x, dtype):
    # NumPy leaves it to C what a negative float is as an unsigned integer.
    x = abs(x.ravel()[:6]) if x.dtype.kind == "f" else x.ravel()[:6]
    assume(x.dtype != np.float16 or dtype.kind != "f")
    assert_same(getattr(vkmill, name)(x, dtype=dtype), getattr(np, name)(x, dtype=dtype))


@given(names("min", "max", "argmin", "argmax"), arrays(), layouts, st.booleans(), st.data())
def test_min_max_and_their_indices(name, x, layout, keepdims, data):
    options = {"axis": data.draw(one_axis(x) if "arg" in name else axes(x)), "keepdims": keepdims}
    try:
        expected = getattr(np, name)(x, **options)
    except ValueError:
        with pytest.raises(ValueError, match="empty"):
            np.asarray(getattr(vkmill, name)(layout(x), **options))
    else:
        assert_same(getattr(vkmill, name)(layout(x), **options), expected, 0)


@given(arrays(shape=shapes(0, 1), small=True), layouts, st.booleans(), st.data())
def test_logsumexp(x, layout, keepdims, data):
    options = {"axis": data.draw(axes(x)), "keepdims": keepdims}
    assert_same(vkmill.logsumexp(layout(x), **options), scipy.special.logsumexp(x, **options))


@given(
    names("softmax", "log_softmax"),
    arrays([*FLOATS, *INTEGERS], shapes(0, 1), small=True),
    layouts,
    st.data(),
)
def test_softmax(name, x, layout, data):
    axis, theirs = data.draw(axes(x)), getattr(scipy.special, name)
    # Beside +inf, SciPy's log_softmax gives -inf where its softmax gives NaN.
    assume(name == "softmax" or not np.isposinf(x.astype(float)).any())
    expected = np.asarray(theirs(x.astype("f8"), axis)).astype(theirs(x, axis).dtype)
    assert_same(getattr(vkmill, name)(layout(x), axis), expected)


@given(arrays(FLOATS, shapes(1, 1), specials=False), st.data())
def test_softmax_with_a_mask_and_a_temperature(x, data):
    axis, keep = data.draw(axes(x)), data.draw(arrays([np.dtype(bool)], x.shape[-1:]))
    expected = scipy.special.softmax(np.where(keep, x.astype("f8") / 0.5, -np.inf), axis)
    found = vkmill.softmax(x, axis, temperature=0.5, mask=keep, masked_zero=True)
    assert_same(found, np.nan_to_num(expected).astype(x.dtype))


@given(names("sort", "argsort"), arrays(shape=shapes(1)), layouts, st.data())
def test_sorts(name, x, layout, data):
    axis = data.draw(one_axis(x))
    assert_same(getattr(vkmill, name)(layout(x), axis), getattr(np, name)(x, axis, stable=True), 0)


@given(arrays(shape=shapes(1)), layouts, st.booleans(), st.data())
def test_topk(x, layout, largest, data):
    axis = data.draw(st.integers(0, x.ndim - 1))
    k = data.draw(st.integers(0, x.shape[axis]))
    order = np.argsort(np.flip(x, axis) if largest else x, axis, stable=True)
    order = (x.shape[axis] - 1 - np.flip(order, axis) if largest else order).take(range(k), axis)
    values, indices = vkmill.topk(layout(x), k, axis, largest=largest)
    assert_same(indices, order)
    assert_same(values, np.take_along_axis(x, order, axis), 0)


@given(arrays(INTEGERS, hnp.array_shapes(min_dims=2, max_dims=2)), layouts)
def test_sort_offset(counts, layout):
    totals = np.cumsum(counts.T).reshape(counts.T.shape).T
    assert_same(vkmill.sort_offset(layout(counts)), totals - counts.astype(totals.dtype))


BINARY = "add subtract multiply divide less less_equal greater greater_equal equal not_equal"
numbers = st.sampled_from([3, -1, 0.5, True, 0, 300, 1 << 70, np.float32(2), np.int8(-3)])


@given(names(*BINARY.split(), "logical_and", "logical_or"), arrays(), layouts, st.data())
def test_elementwise(name, x, layout, data):
    other = data.draw(numbers | arrays(shape=hnp.broadcastable_shapes(x.shape, min_side=0)))
    step = data.draw(names(1, -1))
    # NumPy takes a number past 64 bits only beside a float, or in a comparison with an integer.
    assume(not isinstance(other, int) or other < 1 << 64 or (x.dtype != bool and "_" not in name))
    try:
        expected = getattr(np, name)(*(x, other)[::step])
    except (TypeError, OverflowError) as error:
        with pytest.raises(type(error)):
            getattr(vkmill, name)(*(layout(x), other)[::step])
    else:
        assert_same(getattr(vkmill, name)(*(layout(x), other)[::step]), expected, 0)


@given(arrays(small=True), layouts)
def test_exp(x, layout):
    assert_same(vkmill.exp(layout(x)), np.exp(x), 0)


@given(arrays(shape=shapes(1, 1)), layouts, st.data())
def test_selection(x, layout, data):
    axis = data.draw(one_axis(x))
    length = x.size if axis is None else x.shape[axis]
    indices = data.draw(
        hnp.arrays(
            "i8",
            hnp.array_shapes(min_dims=0, max_dims=2),
            elements=st.integers(-length, length - 1),
        )
    )
    assert_same(vkmill.take(layout(x), indices, axis), np.take(x, indices, axis), 0)
    order = np.argsort(x, axis)
    assert_same(
        vkmill.take_along_axis(layout(x), order, axis), np.take_along_axis(x, order, axis), 0
    )
    keep = data.draw(arrays([np.dtype(bool)], st.just(x.shape) | shapes()))
    keep.flat[x.size :] = False
    assert_same(vkmill.extract(data.draw(layouts)(keep), layout(x)), np.extract(keep, x), 0)


@given(arrays(shape=st.tuples(st.integers(0, 40))), layouts, names("left", "right"), st.data())
def test_sorted_keys(x, layout, side, data):
    x, queries = np.sort(x), data.draw(arrays([x.dtype]))
    assert_same(vkmill.searchsorted(layout(x), queries, side), np.searchsorted(x, queries, side))
    starts = np.unique(x, return_index=True)[1]
    assert_same(vkmill.runs(layout(x)), np.append(starts, len(x)))


def test_counts():
    x = np.random.default_rng(1).integers(0, 300, 1000, dtype="u4")
    assert_same(vkmill.bincount(x), np.bincount(x))
    assert_same(vkmill.bincount(vkmill.lazy(x), minlength=400), np.bincount(x, minlength=400))
    assert_same(vkmill.bincount([]), np.zeros(0, int))
    rows = [np.bincount(part >> 2 & 3, minlength=4) for part in np.split(x, [600])]
    assert_same(vkmill.count_digits(x, (2, 4), tile=600), np.array(rows))
    assert_same(vkmill.sort(x, bits=(2, 4)), x[np.argsort(x >> 2 & 3, stable=True)])


def test_segments():
    x, segments = np.array([3, 1, 2, 5, 4], "i4"), [0, 3, 3, 5]
    assert vkmill.cumsum(x, segments=segments).tolist() == [3, 4, 6, 5, 9]
    assert vkmill.sum(x, segments=segments).tolist() == [6, 0, 9]
    assert vkmill.argsort(x, segments=segments, descending=True).tolist() == [0, 2, 1, 0, 1]
    assert vkmill.min(x > 3, segments=segments).view("u1").tolist() == [0, 1, 1]
    expected = np.concatenate([scipy.special.softmax(part) for part in (x[:3], x[3:])])
    assert_same(vkmill.softmax(x, segments=segments), expected)


def test_a_running_sum_is_unchanged_by_zeros():
    sums = vkmill.cumsum(np.array([0.1] * 8 + [0] * 12, "f4"))
    assert sums[7] == pytest.approx(0.8)
    assert (sums[8:] == sums[7]).all()


def test_no_draw_picks_a_masked_token():
    random = np.random.default_rng(2)
    logits = np.where(random.random(20_000) < 0.1, random.normal(size=20_000), -np.inf).astype("f4")
    running = vkmill.cumsum(vkmill.softmax(logits))
    edges = np.concatenate([running, np.nextafter(running, np.float32(0))])
    tokens = vkmill.searchsorted(running, edges[edges < running[-1]], "right")
    assert set(tokens) == set(np.flatnonzero(logits > -np.inf))


def test_an_exclusive_scan_starts_from_its_initial_value_or_the_identity():
    assert vkmill.scan([1, 2, 3], exclusive=True, initial=10).tolist() == [10, 11, 13]
    assert vkmill.scan([True, False], "min", exclusive=True).view("u1").tolist() == [1, 1]
