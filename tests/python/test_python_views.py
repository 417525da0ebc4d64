"""Tests that sequences of views and writes leave the same values as they do in NumPy."""

import copy
import itertools
import math
import operator

import dask.array as da
import numpy as np
import pytest
import vkmill
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import assert_same, shapes, shared

pytestmark = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("ignore::vkmill.FetchWarning"),
]


def forward_indices(shape):
    def along(length):
        ends, steps = st.none() | st.integers(-length, length), st.sampled_from([None, 2, 3])
        cuts = st.builds(slice, ends, ends, steps) | st.builds(slice, st.none(), st.none(), steps)
        return cuts | st.integers(-length, length - 1) if length else cuts

    parts = st.tuples(*map(along, shape))
    tails = st.sampled_from([(...,), (..., None), (None, ...)])
    return st.builds(lambda part, n, tail: part[:n] + tail, parts, st.integers(1, 4), tails)


@st.composite
def shapes_of(draw, size):
    lengths = []
    for _ in range(draw(st.integers(0, 3))):
        lengths.append(draw(st.sampled_from([n for n in range(1, size + 2) if size % n == 0])))
        size //= lengths[-1]
    return (*lengths, size)


@st.composite
def derivations(draw, x):
    """Draws a function that gives a view or a copy of a NumPy or resident array like x."""
    index, shape = draw(forward_indices(x.shape)), draw(shapes_of(x.size))
    axes, order = draw(st.permutations(range(x.ndim))), draw(st.sampled_from("CCFA"))
    choices = [
        lambda a: a[index],
        lambda a: a[index].T,
        lambda a: a.transpose(axes),
        lambda a: a.reshape(shape, order=order),
        lambda a: np.reshape(a, shape),
        lambda a: a.ravel(order),
        lambda a: np.ravel(a, "K"),
        lambda a: np.squeeze(a),
        lambda a: np.expand_dims(a, -1) if a.ndim < 4 else a,
        lambda a: a.copy(),
    ]
    if x.ndim:
        choices += [
            lambda a: np.swapaxes(a, axes[0], -1),
            lambda a: np.moveaxis(a, axes[0], 0),
            lambda a: np.array_split(a, 2, axes[0])[1],
            lambda a: np.ascontiguousarray(a[[0]]) if isinstance(a, np.ndarray) else a[[0]],
        ][: 4 if len(x) else 3]
    return draw(st.sampled_from(choices).filter(lambda derive: derive(x).ndim <= 6))


def assign(_, source, out):
    out[...] = source


def add_in_place(_, source, out):
    out += source


# Each function takes the module numpy or vkmill, and two arrays of one shape.
WRITES = [
    assign,
    add_in_place,
    lambda _, source, out: assign(_, source[None], out),
    lambda library, source, out: library.subtract(source, out, out=out),
    lambda library, source, out: library.multiply(source, 3, out=out),
    lambda library, source, out: library.cumsum(source[None], -1, out=out[None]),
    lambda library, source, out: library.max(source[None], 0, out=out),
    lambda library, source, out: (
        vkmill.argsort(source[None], out=out[None])
        if library is vkmill
        else assign(np, np.argsort(source[None], stable=True), out)
    ),
]


@st.composite
def sources(draw, shape, size):
    """Draws a function that gives a view of that shape into a vector of that size."""
    count = math.prod(shape)
    step = draw(st.integers(1, min(2, size // max(count, 1))))
    start = draw(st.integers(0, size - count * step))
    order = draw(st.sampled_from("CF"))
    return lambda vector: vector[start::step][:count].reshape(shape, order=order)


@pytest.mark.parametrize("place", [vkmill.resident, shared, np.array])
@given(shape=shapes(1, 1), data=st.data())
def test_views_and_writes(place, shape, data):
    whole = np.arange(math.prod(shape)) * 7 % 11
    vectors = place(whole), whole
    pairs = [tuple(vector.reshape(shape) for vector in vectors)]
    for _ in range(8):
        ours, theirs = data.draw(st.sampled_from(pairs[::-1]))
        if data.draw(st.booleans()):
            derive = data.draw(derivations(theirs))
            pairs.append((derive(ours), derive(theirs)))
        else:
            write = data.draw(st.sampled_from(WRITES))
            source = data.draw(sources(theirs.shape, whole.size))
            write(vkmill, source(vectors[0]), ours)
            # NumPy's own assignment misses some overlaps.
            write(np, source(whole).copy(), theirs)
    for ours, theirs in pairs:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def repeated(a):
    return np.broadcast_to(a, (2, *a.shape)) if a.ndim < 4 else a


@settings(max_examples=5 * settings().max_examples)
@given(shapes(1, 1), st.data())
def test_a_view_is_a_view_exactly_where_numpys_is(shape, data):
    theirs = np.arange(math.prod(shape)).reshape(shape)
    ours = vkmill.resident(theirs)
    for _ in range(4):
        derive = data.draw(derivations(theirs) | st.just(repeated))
        assert np.shares_memory(derive(ours), ours) == np.shares_memory(derive(theirs), theirs)
        ours, theirs = derive(ours), derive(theirs)
    assert_same(ours, theirs)


@given(hnp.basic_indices((3, 4, 5), allow_newaxis=True))
def test_a_slice_has_numpys_values(index):
    x = np.arange(60, dtype="f4").reshape(3, 4, 5)
    expected = x[index]
    assume(min(expected.strides, default=0) >= 0)
    for array in vkmill.resident(x), vkmill.lazy(x):
        assert_same(array[index], expected, 0)
        assert_same(array[index].T.reshape(-1), expected.T.reshape(-1), 0)


@pytest.mark.parametrize(
    "derive",
    [
        lambda a: a[:, 0].reshape(2, 1),
        lambda a: np.reshape(a[:, 0], (1, 2)),
        lambda a: a.T.reshape(-1),
        lambda a: np.ravel(a),
        lambda a: a[0, ::2].ravel(),
        lambda a: a.T.ravel("F"),
        lambda a: np.matrix_transpose(a),
        lambda a: np.hsplit(a, 3)[1],
        lambda a: next(iter(a)),
        lambda a: a[np.array(1)],
        lambda a: a.astype(a.dtype),
        copy.copy,
    ],
)
def test_a_write_reaches_the_array_only_through_a_view(derive):
    theirs = np.arange(6).reshape(2, 3)
    ours = vkmill.resident(theirs)
    for array in ours, theirs:
        operator.iadd(derive(array), 10)
    assert_same(ours, theirs)


def test_a_read_only_view_follows_its_array():
    x = vkmill.resident(np.zeros((2, 2), int))
    diagonal, wide = np.diagonal(x), np.broadcast_to(x, (3, 2, 2))
    x += 4
    assert (diagonal.tolist(), wide.sum()) == ([4, 4], 48)
    for write in lambda: operator.iadd(diagonal, 1), lambda: assign(np, 1, wide[0]):
        with pytest.raises(ValueError, match="read-only"):
            write()


@pytest.mark.parametrize(
    ("write", "kind", "cause"),
    [
        (lambda x: assign(np, 1, np.einsum("ii->i", x)), ValueError, "read-only"),
        (lambda x: assign(np, 1, np.fliplr(x)), ValueError, "read-only"),
        (lambda x: assign(np, 1, x[::-1][0]), ValueError, "read-only"),
        (lambda x: assign(np, 1, x.T.reshape(4, copy=False)), ValueError, "needs a copy"),
        (lambda x: assign(np, np.ones((2, 2)), x[0]), ValueError, "dimensions"),
        (lambda x: np.fill_diagonal(x, 1), TypeError, "fill_diagonal"),
        (lambda x: np.outer([1, 2], [3, 4], out=x), TypeError, "outer"),
        (lambda x: assign(np, 1, np.atleast_1d(x)), ValueError, "read-only"),
        (lambda x: operator.ifloordiv(np.diagonal(x), 2), ValueError, "read-only"),
    ],
)
def test_a_write_that_would_be_lost_is_refused(write, kind, cause):
    with pytest.raises(kind, match=cause):
        write(vkmill.resident(np.zeros((2, 2), int)))


@pytest.mark.parametrize(
    "read",
    [
        np.flip,
        np.fliplr,
        np.flipud,
        np.rot90,
        lambda a: np.atleast_1d(a).std(),
        lambda a: np.broadcast_arrays(a, [1, 2, 3])[0] % 2,
    ],
)
def test_a_function_with_no_resident_view_gives_numpys_array(read):
    x = np.arange(6).reshape(2, 3)
    assert_same(read(vkmill.resident(x)), read(x), 0)


@pytest.mark.parametrize("scalar", [np.int64(300), np.float64("nan")])
def test_a_scalar_that_numpy_would_not_assign_is_refused(scalar):
    x = vkmill.resident(np.ones(2, "i1"))
    with pytest.raises((OverflowError, ValueError)):
        x[0] = scalar
    assert x.tolist() == [1, 1]


def test_the_methods_that_copy_and_those_that_do_not():
    x, expected = vkmill.resident(np.arange(6)), np.arange(6)
    for array in x, expected:
        array.flatten().fill(9)
        array.reshape(1, 2, 3).squeeze().swapaxes(0, 1)[1].fill(7)
        array.astype(int, copy=False)[0] = array.itemsize
        array.astype(float, copy=False)[2] = 9
    assert_same(x, expected, 0)
    with pytest.raises(ValueError, match="one value"):
        x.fill(expected)


def test_numpys_other_functions_give_arrays_of_their_own():
    x = vkmill.resident([1, 2])
    joined = np.hstack([x, x])
    joined += np.zeros_like(x)[0] + 1
    assert_same(joined, [2, 3, 2, 3])
    assert_same(np.concatenate([x, da.arange(2)]).compute(scheduler="sync"), [1, 2, 0, 1])


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_the_order_in_memory_of_a_broadcast_array_is_numpys(axes):
    x = np.arange(6).reshape(2, 3)
    assert_same(*(repeated(a).transpose(axes).ravel("K") for a in (vkmill.resident(x), x)))


@pytest.mark.parametrize("place", [np.array, shared, vkmill.resident])
def test_out_may_be_a_transpose_of_the_input(place):
    x = place(np.arange(4).reshape(2, 2))
    assert vkmill.cumsum(x.T, axis=1, out=x).tolist() == [[0, 2], [1, 4]]


@pytest.mark.parametrize("place", [np.array, shared, vkmill.resident])
def test_outs_that_overlap_each_other_are_written_in_their_order(place):
    x, out = vkmill.lazy([3, 1, 2]), place(np.zeros(4, int))
    first, second = x + 10, x * 2
    vkmill.compute(second, first, out=(out[:3], out[1:]))
    assert out.tolist() == [6, 13, 11, 12]
    vkmill.compute(*vkmill.sort_by_key(x, first), out=(out[:3], out[1:]))
    assert out.tolist() == [1, 11, 12, 13]


def test_a_resident_array_may_have_the_other_byte_order():
    x = np.array([[1, 258], [3, 4]])
    swapped = vkmill.resident(x).astype(">i4")
    swapped[1] = np.array([[5, 6]], ">i2")
    swapped += 1
    expected = np.array([[2, 259], [6, 7]], ">i4")
    assert_same(swapped, expected)
    assert_same(swapped.T, expected.T)
    assert_same(vkmill.lazy(swapped).astype(">f8").compute(), expected.astype(">f8"))
    assert_same(swapped.cumsum(1), expected.cumsum(1))
