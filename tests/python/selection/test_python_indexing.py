"""Compares selecting, assigning to and joining elements with NumPy."""

import operator

import numpy as np
import pytest
import vkmill
from comparisons import (
    FULL,
    ON_THE_DEVICE,
    assert_equal,
    compare,
    compare_change,
    quietly,
    sample,
    with_gaps,
)

pytestmark = ON_THE_DEVICE

TYPES = ["f4", "i8", "?", *(["f2", "f8", "u1", "i2", "u8"] if FULL else [])]


def random_index(random, shape):
    """Draws an index that mixes arrays and masks with numbers, slices, None and an ellipsis."""
    count = random.choice([0, 1, 3, 3, 5])
    items, axis = [], 0
    while axis < len(shape):
        n = shape[axis]
        kind = random.choice(["array", "array", "grid", "mask", "number", "slice", "all", "new"])
        if kind == "mask":
            lengths = shape[axis : axis + random.integers(3)]
            mask = np.zeros(lengths, bool)
            mask.flat[random.permutation(mask.size)[: count if count <= mask.size else 1]] = True
            items.append(mask)
            axis += len(lengths)
            continue
        choices = {
            "array": random.integers(-n, n, count).astype(random.choice(["i8", "i1"])),
            "grid": random.integers(-n, n, (2, 1)),
            "number": int(random.integers(-n, n)),
            "slice": slice(1, None, int(random.integers(1, 3))),
            "all": slice(None),
            "new": None,
        }
        items.append(choices[kind])
        axis += kind != "new"
    whole = [i for i, item in enumerate(items) if isinstance(item, slice) and item == slice(None)]
    if whole and random.random() < 0.5:
        items[whole[0]] = ...
    return items


def random_cases(seed):
    """Yields an array, an index of it with placeholders, and the arrays that go in their places."""
    random = np.random.default_rng(seed)
    for _ in range(400 if FULL else 25):
        shape = [(7,), (4, 5), (4, 5), (3, 4, 2), (3, 1, 2, 4)][random.integers(5)]
        items = random_index(random, shape)
        arrays = [item for item in items if isinstance(item, np.ndarray)]

        def index(given, items=items):
            given = iter(given)
            return tuple(next(given) if isinstance(x, np.ndarray) else x for x in items)

        x = np.arange(np.prod(shape), dtype="f4").reshape(shape)
        if arrays and x[index(arrays)].ndim <= 6:
            yield x, index, arrays


def test_reading_by_any_index():
    for x, index, arrays in random_cases(1):
        expected = x[index(arrays)]
        for place, others in [
            (vkmill.resident, np.asarray),
            (with_gaps, vkmill.resident),
            (vkmill.lazy, vkmill.lazy),
        ]:
            found = place(x)[index(map(others, arrays))]
            assert isinstance(found, type(place(x)))
            assert_equal(found, expected)


def test_assigning_by_any_index():
    places = vkmill.resident, with_gaps, vkmill.resident
    for i, (x, index, arrays) in enumerate(random_cases(2)):
        shape = x[index(arrays)].shape
        values = sample(i, [shape, shape[-1:], ()][i % 3])

        def assign(target, values, *arrays, index=index):
            target[index(arrays)] = values

        def add_at(target, values, *arrays, index=index):
            np.add.at(target, index(arrays), values)

        compare_change(assign, x, values, *arrays, places=places)
        # Some releases of NumPy fail to broadcast the values of add.at.
        compare_change(add_at, x, np.broadcast_to(values, shape).copy(), *arrays)


@pytest.mark.parametrize("dtype", TYPES)
def test_everyday_assignments(dtype):
    x, indices = sample(1, (6, 4), dtype, specials=True), np.array([4, -1, 0, 4])

    def change(m, i):
        m[i] = m[:4].copy()
        m[m[:, 0] > 0] = 0
        m[i, 1] = 1
        m[:, [2, 2]] += m[:, :2]
        m[m != 1] = m.T[m.T != 1]
        m.T[1:][[True, False, True], 1::2] = [[1], [0]]
        m[[]] = 1
        m[np.array(1), np.array(2)] = np.float32(2.5)

    compare_change(change, x, indices)


def test_the_values_and_the_indices_may_overlap_the_target():
    x, expected = vkmill.resident([2, 0, 1, 3]), np.array([2, 0, 1, 3])
    x[x[:3]] = x[1:]
    expected[expected[:3].copy()] = expected[1:].copy()
    assert_equal(x, expected)


@pytest.mark.parametrize("place", [vkmill.resident, with_gaps])
@pytest.mark.parametrize(
    "change",
    [
        lambda m: operator.setitem(m, [0, 3], 9),
        lambda m: operator.setitem(m, (slice(None), [1, -5]), 9),
        lambda m: operator.setitem(m, ([0, 0], [1, 4]), 9),
        lambda m: operator.setitem(m, ([0, 1], [1, -5]), 9),
        lambda m: operator.setitem(m, ([0, 1 << 62], 1), 9),
        lambda m: np.add.at(m, [0, 3], 9),
        lambda m: m.put([0, 12], 9),
        lambda m: np.put_along_axis(m, np.array([[0], [1], [4]]), 9, 1),
        lambda m: vkmill.scatter(m, vkmill.lazy([0, 4]), 9, out=m),
    ],
)
def test_a_bad_index_changes_nothing(place, change):
    x = sample(1, (3, 4))
    target = place(x)
    with pytest.raises(vkmill.OutOfBoundsError, match="index"):
        change(target)
    assert_equal(target, x)


def test_a_mask_whose_length_depends_on_the_data_must_fit_its_axis():
    x, first = sample(1, (3, 2)), np.array([False, True, True])
    m, target = vkmill.lazy(x), vkmill.resident(x)
    mask = vkmill.lazy([True, False, True])[first]
    if FULL:
        assert_equal(m[first][mask], x[2:])
    for wrong in [m[mask], *([m[first][[True]]] if FULL else [])]:
        with pytest.raises(IndexError, match="mask"):
            wrong.compute()
    with pytest.raises(IndexError, match="mask"):
        target[mask[mask]] = 9
    assert_equal(target, x)


def test_a_bad_index_changes_nothing_in_a_numpy_array():
    for x in np.zeros(4, "f4"), vkmill.empty(4, "f4"):
        with pytest.raises(IndexError):
            vkmill.scatter(x, [1, 4], 9, out=x)
        with pytest.raises(IndexError):
            vkmill.put(x, [1, 4], 9)
        assert not x.any()


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda m: m[[0, 1], [0, 4]], IndexError, "lengths 3 and 4"),
        (lambda m: m[[0, 1], [0, 1, 2]], IndexError, "broadcast"),
        (lambda m: m[[0], [0], [0]], IndexError, "3 axes"),
        (lambda m: m[..., [0], ...], IndexError, "ellipsis"),
        (lambda m: m[[0.5]], IndexError, "float64"),
        (lambda m: m[:, [True, False]], IndexError, r"shape \(4,\)"),
        (lambda m: operator.setitem(m, [0, 1], [1, 2]), ValueError, "broadcast"),
        (lambda m: operator.setitem(m, m > -99, [1, 2]), ValueError, "broadcast"),
        (lambda m: operator.setitem(m, [0], 1 << 70), OverflowError, "int"),
        (lambda m: operator.setitem(np.diagonal(m), [0], 1), ValueError, "read-only"),
        (lambda m: np.add.at(m, [0], 0.5), TypeError, "float64 in int64"),
        (lambda m: np.multiply.at(m, [0], 2), TypeError, "multiply.at"),
        (lambda m: np.put(vkmill.lazy(m), [0], 1), TypeError, "Lazy"),
        (lambda m: np.putmask(m, [True], 1), ValueError, "12 elements"),
        (lambda m: np.copyto(m, 0.5), TypeError, "same_kind"),
        (lambda m: np.take(m, [0], mode="nearest"), ValueError, "mode"),
        (lambda m: np.take(m[:0], [0], mode="wrap"), IndexError, "index"),
        (lambda m: np.compress([0, 0, 0, 1], m, 0), IndexError, "index"),
        (lambda m: np.nonzero(m[0, 0, ...]), ValueError, "dimension"),
        (lambda m: np.concatenate([m, m.T]), ValueError, "differ"),
        (lambda m: np.concatenate([m, m], dtype=bool), TypeError, "same_kind"),
        (lambda m: np.stack([m, m[1:]]), ValueError, "same shape"),
        (lambda m: vkmill.concatenate([]), ValueError, "at least one"),
        (lambda m: vkmill.scatter(m, [0], 1, "mul"), ValueError, "op must be"),
    ],
)
def test_errors(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call(vkmill.resident(sample(1, (3, 4), "i8")))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("op", "ufunc"), [("assign", None), ("add", np.add), ("min", np.minimum), ("max", np.maximum)]
)
def test_scatter(op, ufunc, dtype):
    x, values = sample(1, (3, 9), dtype, True), sample(2, (3, 12), dtype, True)
    indices = sample(3, (3, 12), "i8")

    def reference(x, indices, values):
        result = x.astype(x.dtype.newbyteorder("="))
        (ufunc.at if ufunc else operator.setitem)(result, (np.arange(3)[:, None], indices), values)
        return result

    compare(lambda v, *a: v.scatter(*a, op), x, indices, values, reference=reference)
    assert_equal(vkmill.scatter(x.T, indices[0], 1, op, 0), quietly(reference, x, indices[0], 1).T)


def test_a_failure_to_write_back_names_the_users_line():
    with vkmill.published("fixed", np.ones((2, 2))) as m, pytest.raises(PermissionError) as raised:
        np.put(m.T, 0, 5)
    assert f"put at {__file__}" in str(raised.value)


def test_scatter_into_the_flattened_array():
    assert vkmill.scatter([[1, 2], [3, 4]], [3, 3], [5, 6], "add", None).tolist() == [
        [1, 2],
        [3, 15],
    ]


@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.minimum, np.maximum])
def test_at_converts_its_values_as_numpy_does(ufunc):
    indices, values = np.array([0, 1, 1, -1]), np.array([300, 7, 2, 256])
    values = np.minimum(values, 255) if ufunc is np.maximum else values
    compare_change(ufunc.at, np.arange(5, 9, dtype="u1"), indices, values)
    compare_change(ufunc.at, sample(1, 4, specials=True), indices, values / 8)
    compare_change(lambda x: ufunc.at(x, (1, slice(2)), 3), sample(1, (2, 4)))
    ordinary, expected = sample(1, 4), sample(1, 4)
    ufunc.at(ordinary, vkmill.resident(indices), vkmill.resident(values))
    ufunc.at(expected, indices, values)
    assert_equal(ordinary, expected)


@pytest.mark.parametrize("library", [np, vkmill])
def test_functions_that_assign(library):
    x, indices, mask = sample(1, (3, 4)), np.array([[1, -2], [7, 1]]), sample(2, (3, 4), "?")
    places = [np.array] if library is vkmill else [vkmill.resident, with_gaps, vkmill.resident]

    for name, arrays, options in [
        ("put", (indices, sample(3, 3)), {}),
        ("put", (indices * 5, sample(3, 9)), {"mode": "wrap"}),
        ("put", (indices * 5, sample(3, ())), {"mode": "clip"}),
        ("put", (indices, sample(3, 0)), {}),
        ("put", (indices[:0], sample(3, 2)), {}),
        ("put_along_axis", (np.array([[0, 2, -1, 0]]), sample(3, 4)), {"axis": 0}),
        ("put_along_axis", (np.array([[3], [0], [3]]), sample(3, ())), {"axis": 1}),
        ("put_along_axis", (np.array([11, 0]), sample(3, 2)), {"axis": None}),
        ("putmask", (mask, sample(3, 5)), {}),
        ("putmask", (mask.ravel(), sample(3, 1)), {}),
        ("putmask", (mask, sample(3, (4, 4))), {}),
        ("copyto", (sample(3, 4, "f8"),), {}),
        ("copyto", (sample(3, (1, 3, 1), "i8"),), {"where": mask[0]}),
    ]:
        expected = x.copy()
        getattr(np, name)(expected, *arrays, **options)
        for place, others in zip(places, (np.array, vkmill.resident, vkmill.lazy), strict=False):
            target = place(x)
            assert getattr(library, name)(target, *map(others, arrays), **options) is None
            assert_equal(target, expected)


@pytest.mark.parametrize("shape", [(0,), (1,), (40,), (5, 6), (2, 0), (2, 3, 4)])
def test_positions_of_nonzero_elements(shape):
    x = sample(1, shape, specials=True, spread=2)
    compare(lambda v, a: (*v.nonzero(a), v.flatnonzero(a), v.argwhere(a)), x)


def test_positions_in_a_scalar_and_in_a_selection():
    compare(lambda v, a: (v.flatnonzero(a), v.argwhere(a)), np.array(3))
    x = sample(1, (9, 3), "i8", spread=2)
    kept = vkmill.lazy(x)[x[:, 0] >= 0]
    assert_equal(kept.nonzero(), x[x[:, 0] >= 0].nonzero())
    assert_equal(np.where(kept.sum(1)), np.where(x[x[:, 0] >= 0].sum(1)))


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_take_and_compress(axis):
    x, indices = sample(1, (4, 5)), sample(2, (2, 3), "i1", spread=128)
    for mode in "wrap", "clip":
        compare(lambda v, a, i, mode=mode: v.take(a, i, axis, mode=mode), x, indices)
    for condition in [1, 0, 1], [0, 1, 0, 1, 0, 0], [0]:
        compare(lambda v, c, a: v.compress(c, a, axis), np.array(condition), x)


def test_methods():
    x = sample(1, (4, 5), specials=True)

    def use(m):
        m.sort(axis=0)
        m[1:].sort()
        m.put([0, 1], m.take([7, 23], mode="wrap"))
        return m, m.compress([0, 1], 1), m[2].searchsorted([0, 1], "right"), *m.nonzero()

    for place in vkmill.resident, with_gaps:
        assert_equal(use(place(x)), use(x.copy()))


@pytest.mark.parametrize(
    "join",
    [
        lambda v, a, b: v.concatenate([a, b, a[:0]]),
        lambda v, a, b: v.concatenate((a, b), -1, dtype="f4"),
        lambda v, a, b: v.concatenate([a[0], b, 2], None),
        lambda v, a, b: v.concatenate([a, np.ones((1, 3), "f4")] * 20),
        lambda v, a, b: v.concatenate(a),
        lambda v, a, b: v.concatenate([a[a > 0], b[b > 0]]),
        lambda v, a, b: v.concatenate([a > 0, b > 0], 1),
        lambda v, a, b: v.stack([a, b], -1),
        lambda v, a, b: v.stack([a[0, 0, ...], b[0, 0, ...]]),
        lambda v, a, b: v.hstack([a, b]),
        lambda v, a, b: v.hstack([a[0], 1.5]),
        lambda v, a, b: v.vstack([a, b[0]]),
        lambda v, a, b: v.append(a, 1),
        lambda v, a, b: v.append(a, b, 0),
    ],
)
def test_joining(join):
    compare(join, sample(1, (2, 3), specials=True), sample(2, (2, 3), "i8"))


@pytest.mark.parametrize("place", [np.array, vkmill.resident])
def test_joining_into_an_out_that_overlaps_the_parts(place):
    x = place(np.arange(5))
    assert vkmill.concatenate([x[3:], x[:3]], out=x) is x
    assert x.tolist() == [3, 4, 0, 1, 2]


def test_results_of_lazy_arrays_stay_lazy():
    x, indices = np.zeros((3, 2), "f4"), np.array([0, 0])
    m, i = vkmill.lazy(x), vkmill.lazy(indices)
    results = (m[m[:, 0] > 2], m[i, i], np.vstack([m, m]), np.flatnonzero(m), np.median(m, 0))
    x[:], indices[:] = [[3, 0], [1, 2], [4, 5]], [1, 0]
    expected = x[x[:, 0] > 2], x[indices, indices], np.vstack([x, x]), np.flatnonzero(x)
    assert_equal(vkmill.compute(*results), (*expected, np.median(x, 0)))


def test_a_lazy_scatter_converts_its_values_when_it_is_computed():
    values = np.zeros(2, "f8")
    result = vkmill.scatter(vkmill.lazy(np.zeros(3, "f4")), [2, 0], values)
    values[:] = 1, 2
    assert result.tolist() == [2, 0, 1]


def test_ordinary_operands_follow_a_resident_array_to_its_daemon(own_daemon):
    with vkmill.using(str(own_daemon().dir)):
        m = vkmill.resident(np.arange(4).reshape(2, 2))
    m[[False, True]] = [7, 8]
    assert np.concatenate([[[5, 5]], m[[False, True]]]).tolist() == [[5, 5], [7, 8]]
    assert vkmill.group_by([3, 3], m[1], "max")[1].tolist() == [8]


@pytest.mark.parametrize(
    "index",
    [np.s_[::-1], np.s_[1, 3:0:-2], np.s_[::-1, None, ::-1], np.s_[[2, 0], ::-1], np.s_[0:2:-1]],
)
def test_a_slice_that_steps_backwards(index):
    x = sample(1, (3, 5))
    for place in vkmill.resident, with_gaps, vkmill.lazy:
        found = place(x)[index]
        assert type(found) is type(place(x))
        assert_equal(found, x[index])


def test_a_backward_slice_cannot_change_in_place():
    for place in vkmill.resident, vkmill.lazy:
        with pytest.raises((TypeError, ValueError), match="read-only"):
            operator.iadd(place([1, 2])[::-1], 1)


def test_an_index_array_for_each_of_eight_axes():
    x = np.arange(256, dtype="f4").reshape((2,) * 8)
    index = tuple(sample(axis, 5, "i8", spread=2) for axis in range(8))
    assert_equal(vkmill.resident(x)[index], x[index])
    compare_change(lambda a: operator.setitem(a, index, -1), x, places=[vkmill.resident])
    with pytest.raises(IndexError):
        vkmill.resident(x)[([2], *index[1:])]
