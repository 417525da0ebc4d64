"""Tests what the functions take as arrays and as `out`, and what they refuse."""

import array
import pickle

import ml_dtypes
import numpy as np
import pytest
import vkmill
import vkmill.dask
from strategies import assert_same, shared

pytestmark = pytest.mark.usefixtures("default_daemon")
X = np.arange(12, dtype="f4").reshape(3, 4)


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


@pytest.mark.parametrize(
    "given",
    [
        [1, 2, 3],
        range(1, 4),
        b"\1\2\3",
        bytearray(b"\1\2\3"),
        array.array("B", [1, 2, 3]),
        memoryview(b"\1\0\2\0\3")[::2],
        OnlyDLPack(np.array([1, 2, 3])),
        np.array([(0, 1), (0, 2), (0, 3)], "u1,i8")["f1"],
    ],
    ids=lambda given: type(given).__name__,
)
def test_any_array_like_is_accepted(given):
    assert vkmill.cumsum(given).tolist() == [1, 3, 6]


def test_bfloat16_keeps_its_type():
    found = vkmill.cumsum(X.astype(ml_dtypes.bfloat16))
    assert found.dtype == ml_dtypes.bfloat16
    assert found.astype("f4").tolist() == np.cumsum(X).tolist()


def test_large_arrays_have_the_same_bits_in_any_layout():
    x = np.random.default_rng(1).random((3, 700, 600), "f4")
    expected = vkmill.cumsum(x, 2)
    assert_same(expected, np.cumsum(x, 2))
    for arranged in x.copy("F"), x.transpose(1, 2, 0).copy().transpose(2, 0, 1), shared(x):
        assert vkmill.cumsum(arranged, 2).tobytes() == expected.tobytes()
    assert_same(vkmill.cumsum(np.broadcast_to(x[0, 0], x.shape), 2)[2, 5], expected[0, 0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((3, 4), "f4"),
        lambda: np.zeros((3, 4), "f4", "F"),
        lambda: np.zeros((3, 4), ">f4"),
        lambda: np.zeros((3, 8), "f4")[::-1, ::2],
        lambda: np.zeros((3, 4), "i4"),
        lambda: vkmill.empty((5, 4), "f4")[1:4],
        lambda: vkmill.resident(np.zeros((3, 4), "f4")),
        lambda: vkmill.resident(np.zeros((4, 3), "i4")).T,
    ],
)
def test_out_is_filled_and_returned(make):
    out = make()
    assert vkmill.cumsum(X, 1, "f4", out) is out
    assert np.array_equal(np.asarray(out), np.cumsum(X, 1))


@pytest.mark.parametrize("place", [np.array, shared, vkmill.resident])
def test_out_may_overlap_the_inputs(place):
    x = place(np.ones(6, "f4"))
    vkmill.cumsum(x, out=x)
    assert np.asarray(x).tolist() == [1, 2, 3, 4, 5, 6]
    vkmill.cumsum(x[:5], out=x[1:])
    assert np.asarray(x).tolist() == [1, 1, 3, 6, 10, 15]
    vkmill.subtract(np.full(6, 20, "f4"), x, out=x)
    assert np.asarray(x).tolist() == [19, 19, 17, 14, 10, 5]


def test_out_and_dtype_work_as_in_a_ufunc():
    assert vkmill.add(1, 1, out=(np.zeros(3, int),)).tolist() == [2, 2, 2]
    assert vkmill.subtract([1 + 1e-10], [1.0], dtype="f4").tolist() == [0]
    with pytest.raises(OverflowError):
        vkmill.equal(1 << 70, 1 << 71)


def test_a_wider_out_widens_the_sum():
    x = np.full(3, 60000, "f2")
    assert vkmill.sum(x, out=np.zeros((), "f4")) == 180000


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: vkmill.sum(X, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda: vkmill.sum(X, axis=(0, 0)), ValueError, "repeated axis"),
        (lambda: vkmill.sum([1j]), TypeError, "complex128"),
        (lambda: vkmill.sum(["a"]), TypeError, "<U1"),
        (lambda: vkmill.sum(np.ma.array([1], mask=[True])), TypeError, "mask"),
        (lambda: vkmill.sum(np.ones([1] * 9)), ValueError, "9 dimensions"),
        (lambda: vkmill.sort(X, out=np.zeros(3, "f4")), ValueError, r"shape \(3,\)"),
        (lambda: vkmill.sort(X, out=np.broadcast_to(X, X.shape)), ValueError, "read-only"),
        (lambda: vkmill.sort(X, out=[]), TypeError, "not list"),
        (lambda: vkmill.softmax(X, out=np.zeros(X.shape, int)), TypeError, "int64"),
        (lambda: vkmill.min([]), vkmill.ArgumentError, "empty"),
        (lambda: vkmill.topk(X, 5), vkmill.ArgumentError, r"\bk\b.*5"),
        (lambda: vkmill.softmax(X, temperature=0), vkmill.ArgumentError, "temperature"),
        (lambda: vkmill.scan(X, "median"), vkmill.ArgumentError, "median"),
        (lambda: vkmill.take(X, [12]), vkmill.OutOfBoundsError, "index"),
        (lambda: vkmill.sum([1.0, 2.0], segments=[0, 3]), vkmill.ArgumentError, "segments"),
        (lambda: vkmill.sum([1, None]), TypeError, "objects of this list"),
        (lambda: vkmill.take_along_axis(X, X > 5, 1), IndexError, "indices.*bool"),
        (lambda: vkmill.extract([0, 0, 1], [1, 2]), IndexError, "index"),
        (lambda: vkmill.sort(X, kind="radix"), ValueError, "kind.*radix"),
        (lambda: vkmill.argsort(X, 1, True), TypeError, "kind.*True"),
        (lambda: vkmill.dask.sort(X[0], kind="radix"), ValueError, "kind.*radix"),
        (lambda: vkmill.sum([1], (), segments=[0, 1]), ValueError, "axis"),
        (lambda: vkmill.sum([1], segments=[False, True]), TypeError, "segments"),
        (lambda: vkmill.empty(-1), ValueError, "negative"),
        (lambda: vkmill.empty(1, object), TypeError, "object"),
    ],
)
def test_a_refusal_names_its_cause(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call()
    assert vkmill.sum(X) == 66


@pytest.mark.parametrize(
    ("function", "name", "others"),
    [
        (vkmill.softmax, "temperature", {}),
        (vkmill.log_softmax, "masked_zero", {}),
        (vkmill.topk, "k", {}),
        (vkmill.topk, "largest", {"k": 1}),
        (vkmill.sort, "descending", {}),
        (vkmill.sort, "stable", {}),
        (vkmill.sort, "bits", {}),
        (vkmill.scan, "initial", {}),
        (vkmill.scan, "exclusive", {}),
        (vkmill.scan, "reverse", {}),
        (vkmill.sum, "keepdims", {}),
        (vkmill.argmax, "axis", {}),
        (vkmill.take, "axis", {"indices": [0]}),
        (vkmill.bincount, "minlength", {}),
        (vkmill.count_digits, "tile", {"bits": (0, 1)}),
        (vkmill.dask.softmax, "temperature", {}),
        (vkmill.dask.max, "keepdims", {}),
        (vkmill.dask.sort, "descending", {}),
    ],
)
def test_a_scalar_argument_refuses_an_array_by_name(function, name, others):
    for several in [0, 0, 0], np.ones((3, 1), int), np.ones(1, int), "1":
        with pytest.raises(TypeError, match=f"^{name} must be"):
            function([1, 2, 3], **{name: several}, **others)


def test_a_scalar_argument_may_be_a_numpy_scalar():
    found = vkmill.scan([1, 2], initial=np.array(2**53 + 1), reverse=np.True_, axis=np.int8(0))
    assert found.tolist() == [2**53 + 4, 2**53 + 3]
    assert vkmill.topk([1, 2], np.array(1), largest=0)[0].tolist() == [1]
    assert_same(vkmill.softmax(X, temperature=np.float16(2)), vkmill.softmax(X / 2))


def test_an_error_can_cross_to_another_process():
    with pytest.raises(ValueError) as caught:
        vkmill.min([])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.status, str(copy)) == (
        vkmill.ArgumentError,
        "bad_argument",
        str(caught.value),
    )
