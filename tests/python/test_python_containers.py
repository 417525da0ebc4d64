"""Tests that other libraries' containers give the right values, or an error with the cause."""

import asyncio
import ctypes
import sys

import dask.array as da
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import vkmill
import vkmill.dask
from strategies import assert_same

pytestmark = pytest.mark.usefixtures("default_daemon")
BYTES = np.array([0, 255, 1, 2], "u1")
LARGE = [2**53 + 1, 2**53]


def shared_bools():
    array = vkmill.empty(4, "u1")
    array[:] = BYTES
    return array.view(bool)


def assigned_bools():
    array = vkmill.resident(np.zeros(4, bool))
    array[:] = BYTES.view(bool)
    return array


@pytest.mark.parametrize(
    "make",
    [
        lambda: BYTES.view(bool),
        lambda: BYTES.repeat(2).view(bool)[::2],
        lambda: BYTES[::-1].copy().view(bool)[::-1],
        lambda: memoryview(BYTES).cast("?"),
        lambda: vkmill.resident(BYTES.view(bool)),
        lambda: vkmill.lazy(BYTES.view(bool)),
        shared_bools,
        assigned_bools,
    ],
)
def test_any_nonzero_byte_is_a_true_bool(make):
    bools, numbers = make(), np.array([5, 6, 7, 8])
    assert int(vkmill.sum(bools)) == 3
    assert int(vkmill.argmax(bools[2:])) == 0
    assert vkmill.equal(bools, True).tolist() == [False, True, True, True]
    assert vkmill.multiply(vkmill.lazy(numbers), bools).tolist() == [0, 6, 7, 8]
    assert vkmill.take(numbers, bools).tolist() == [5, 6, 6, 6]
    assert vkmill.extract(bools, numbers).tolist() == [6, 7, 8]
    assert_same(vkmill.softmax(np.zeros(4), mask=bools), np.array([0, 1, 1, 1]) / 3)


def test_any_nonzero_byte_is_a_true_bool_in_asyncio_and_dask():
    bools = np.tile(BYTES, 1000).view(bool)
    assert asyncio.run(vkmill.aio.sum(bools)) == 3000
    chunked = da.from_array(bools, 3000)
    found = da.compute(vkmill.dask.sum(chunked), vkmill.dask.cumsum(chunked)[-1], scheduler="sync")
    assert found == (3000, 3000)
    assert bools.view("u1").max() == 255


class WithUnit:
    units = "km"

    def __array__(self, dtype=None, copy=None):
        return np.ones(3)


class Modular(np.ndarray):
    def __array_ufunc__(self, *_, **__):
        return NotImplemented


MASKED = np.ma.array([1, 2, 3], mask=[False, True, False])
MATRIX = np.arange(3).reshape(1, 3).view(np.matrix)
SIZES = pd.Categorical([30, 10, 20], categories=[30, 20, 10], ordered=True)
WITH_MEANING = [
    (pd.Series([*LARGE, None], dtype="Int64"), "pandas.Series.*nulls"),
    (pd.array([1.5, None, 2], dtype="Float64"), "nulls"),
    (pd.Index([*LARGE, None], dtype="Int64"), "nulls"),
    (pd.Series([*LARGE, None], dtype="int64[pyarrow]"), "nulls"),
    (pd.DataFrame({"a": [1.0], "b": pd.array([None], dtype="Int64"), "c": [2.0]}), "nulls"),
    (pa.array([*LARGE, None]), "pyarrow.Int64Array.*nulls"),
    (pa.chunked_array([LARGE, [None]]), "nulls"),
    (pa.table({"a": [*LARGE, None]}), "nulls"),
    (pa.RunEndEncodedArray.from_arrays([2, 3], [1, None]), "nulls"),
    ([pa.array([*LARGE, None])], "nulls"),
    (SIZES, "pandas.Categorical.*categories"),
    (pd.Series(SIZES), "categories"),
    (pd.Categorical([*LARGE, None]), "nulls"),
    (pa.array([*LARGE, None]).dictionary_encode("encode"), "nulls"),
    (pd.arrays.ArrowExtensionArray(pa.array([*LARGE, None]).dictionary_encode("encode")), "nulls"),
    (pa.array(SIZES), "categories"),
    (pd.arrays.ArrowExtensionArray(pa.array(SIZES)), "categories"),
    (MASKED, "MaskedArray.*mask"),
    ([MASKED], "mask"),
    (da.from_array(MASKED, asarray=False), "mask"),
    (MATRIX, "numpy.matrix"),
    (WithUnit(), "unit"),
    (np.arange(3).view(Modular), "Modular.*arithmetic"),
]


@pytest.mark.parametrize(("given", "cause"), WITH_MEANING, ids=lambda each: type(each).__name__)
def test_a_container_that_means_more_than_its_values_is_refused(given, cause):
    kept = vkmill.resident([0, 0, 0])
    for use in vkmill.argsort, vkmill.lazy, vkmill.dask.sum, lambda x: kept.__setitem__(..., x):
        with pytest.raises(TypeError, match=cause):
            use(given)


@pytest.mark.parametrize("out", [MASKED, MATRIX, pd.Series([0, 0, 0])], ids=type)
def test_such_a_container_is_refused_as_out(out):
    x = np.ones(out.shape, int)
    for use in lambda: vkmill.add(x, x, out=out), lambda: vkmill.lazy(x).compute(out=out):
        with pytest.raises(TypeError, match=f"{type(out).__name__} as out|out must.*Series"):
            use()


@pytest.mark.parametrize(
    "given",
    [
        pd.Series(LARGE, index=["a", "b"]),
        pd.Series(LARGE, dtype="Int64"),
        pd.Series(LARGE, dtype="int64[pyarrow]"),
        pd.Series(LARGE, dtype="category"),
        pd.DataFrame({"unit": LARGE}),
        pa.array(LARGE).dictionary_encode(),
        pa.array([None, *LARGE])[1:],
        pa.chunked_array([LARGE[:1], LARGE[1:]]),
        np.array(LARGE).view(np.recarray),
    ],
    ids=type,
)
def test_a_container_of_plain_values_keeps_them_exactly(given):
    assert vkmill.sort(given, axis=None).tolist() == LARGE[::-1]


def test_a_memmap_is_an_operand_and_an_out(tmp_path):
    x = np.memmap(tmp_path / "x", int, "w+", shape=3)
    x[:] = 1
    assert vkmill.cumsum(x, out=x).tolist() == [1, 2, 3]


def test_elements_pair_by_position_unless_their_labels_pair_them_otherwise():
    x = pd.Series([1, 2], index=["a", "b"])
    assert vkmill.add(x, x * 10).tolist() == [11, 22]
    assert vkmill.subtract(x[1:], x[:-1]).tolist() == [1]
    with pytest.raises(ValueError, match="labels"):
        vkmill.add(x, x[::-1])


class Bfloat16Tensor:
    """An array that, like PyTorch's, gives bfloat16 through DLPack and not through __array__."""

    def __init__(self, values, is_versioned):
        self.bits, self.is_versioned = values.view("u2"), is_versioned

    def __array__(self, dtype=None, copy=None):
        raise TypeError("NumPy has no such type")

    def __dlpack__(self, max_version=None, **_):
        options = {"max_version": max_version} if self.is_versioned and max_version else {}
        capsule = self.bits.__dlpack__(**options)
        open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        name, header_bytes = (b"dltensor_versioned", 32) if options else (b"dltensor", 0)
        type_code = ctypes.c_uint8.from_address(open_capsule(capsule, name) + header_bytes + 20)
        type_code.value = 4
        return capsule


@pytest.mark.parametrize("is_versioned", [False, True])
def test_bfloat16_comes_through_dlpack(is_versioned, monkeypatch):
    values = np.array([[3, -1.5], [0.25, 2]], ml_dtypes.bfloat16).T
    tensor = Bfloat16Tensor(values, is_versioned)
    found = vkmill.sort(tensor)
    assert (found.dtype, found.tolist()) == (values.dtype, [[0.25, 3], [-1.5, 2]])
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    assert_same(vkmill.sort(tensor), found.astype("f4"), 0)
