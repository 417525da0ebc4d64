"""Tests what NumPy's own functions, and other libraries, do with resident and lazy arrays."""

import asyncio
import inspect
import warnings

import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import vkmill
import vkmill.aio
from observe import paused
from strategies import PLACES, assert_same

pytestmark = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("error::vkmill.FetchWarning"),
]
X = np.array([[3, 1, 2], [9, 0, 8]], "f4")


def jobs_of(work):
    before = vkmill.status()["jobs"]
    work()
    return vkmill.status()["jobs"] - before


@pytest.mark.parametrize("place", PLACES[1:])
def test_numpys_functions_stay_on_the_device(place):
    for function in [
        np.sort,
        np.log1p,
        lambda a: np.amax(a, 0),
        lambda a: np.around(a / 7, 2),
        lambda a: np.std(a, axis=1, ddof=1),
        lambda a: np.nanmean(a, 0),
        lambda a: np.sum(a, 0, keepdims=inspect.signature(np.sum).parameters["keepdims"].default),
        lambda a: np.sum(a, 1, where=a > 1),
        lambda a: np.sum(X, 1, where=a > 1),
        lambda a: np.where(X > 1, a, 0),
        lambda a: np.dot(a, X[0]),
        lambda a: X[:, 0] @ a,
        lambda a: np.linalg.norm(a, axis=1),
        lambda a: np.divmod(a, 2)[1],
        lambda a: np.add.reduce(a),
        lambda a: np.maximum.reduce(a, 1, initial=5),
        lambda a: np.fmin.reduce(a, axis=None, keepdims=True),
        lambda a: np.logical_and.reduce(a),
        lambda a: np.multiply.accumulate(a, 1),
        lambda a: np.minimum.accumulate(a),
        lambda a: np.minimum.accumulate(a.astype("i2") * 50, 1, dtype="i1"),
        lambda a: np.logical_or.accumulate(a > 8, axis=1),
        lambda a: np.squeeze(a.any(0, keepdims=True)),
    ]:
        found = function(place(X))
        assert type(found) is type(place(X))
        assert_same(found, function(X))


def test_a_function_takes_its_positional_arguments_in_numpys_order():
    """Dispatch passes them on by position, so another order would silently swap two of them."""
    compared = []
    for name in set(vkmill.__all__) & set(dir(np)) - {"arange", "empty", "where"}:
        if not isinstance(getattr(np, name), np.ufunc):
            ours, theirs = (
                [
                    each.name
                    for each in inspect.signature(getattr(module, name)).parameters.values()
                    if each.kind < each.VAR_POSITIONAL
                ][1:]
                for module in (vkmill, np)
            )
            assert ours[: len(theirs)] == theirs[: len(ours)], name
            compared.append(name)
    assert len(compared) > 40


@pytest.mark.parametrize("place", PLACES[1:])
@pytest.mark.parametrize(
    ("function", "text"),
    [
        (np.sin, "numpy.sin copies.*no such function"),
        (np.fft.fft, "numpy.fft.fft copies"),
        (lambda a: np.emath.sqrt(-a), "scimath.sqrt copies"),
        (lambda a: np.subtract.reduce(a), "numpy.subtract.reduce copies"),
        (lambda a: np.add(a, 1j), "numpy.add copies.*complex128"),
        (lambda a: np.add(a, 1, casting="unsafe"), "numpy.add copies.*casting"),
        (lambda a: np.sum(a, dtype=complex), "numpy.sum copies.*complex128"),
        (lambda a: np.ones_like(a, complex), "numpy.ones_like copies.*complex128"),
        (lambda a: np.linalg.norm(a, "nuc"), "numpy.linalg.norm copies.*Frobenius"),
    ],
)
def test_a_function_that_fetches_warns_at_the_users_line(place, function, text):
    with pytest.warns(vkmill.FetchWarning, match=text) as caught:
        found = function(place(X))
    assert [each.filename for each in caught] == [__file__]
    np.testing.assert_array_equal(found, function(X), strict=True)
    with pytest.raises(vkmill.FetchWarning):
        function(place(X))


def test_code_that_has_no_module_is_warned_too():
    with pytest.warns(vkmill.FetchWarning, match="numpy.sin"):
        exec("np.sin(x)", {"np": np, "x": vkmill.resident(X)})


def test_each_function_warns_once_by_default(python):
    done = python(
        """
        x = vkmill.resident([1.0, 2.0])
        for _ in range(2):
            np.sin(x)
            np.sin(x), np.cos(x)
        import warnings
        warnings.simplefilter("error", vkmill.FetchWarning)
        try:
            np.sin(x)
        except vkmill.FetchWarning:
            print("raised")
        """
    )
    assert [done.stderr.count(f"numpy.{name} copies") for name in ("sin", "cos")] == [1, 1]
    assert done.stdout == "raised\n"


@pytest.mark.parametrize("place", PLACES[1:])
def test_a_conversion_fetches_once_and_never_warns(place):
    values = np.arange(50, dtype="i4")
    x = vkmill.resident(values)
    x = place(x) if place is vkmill.lazy else x
    conversions = [np.asarray, np.array, np.from_dlpack, pa.array, pd.Series, type(x).tolist]
    if place is vkmill.resident:
        conversions += [list, lambda a: list(reversed(a))[::-1]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for convert in conversions:
            assert jobs_of(lambda convert=convert: convert(x)) == 1
            assert np.array_equal(convert(x), values)
    assert pa.array(x, pa.float64()).equals(pa.array(values, pa.float64()))
    assert pa.array(x > 0).type == pa.bool_()
    assert np.from_dlpack(x.astype(">i2")).tolist() == values.tolist()
    with pytest.raises(BufferError, match="copy"):
        x.__dlpack__(copy=False)


def test_bfloat16_leaves_through_dlpack():
    class OnlyDLPack:
        __dlpack__ = vkmill.resident(X.astype(ml_dtypes.bfloat16)).__dlpack__

    found = vkmill.positive(OnlyDLPack())
    assert (found.dtype, found.tolist()) == (ml_dtypes.bfloat16, X.tolist())


def test_a_derived_function_is_one_job():
    x = vkmill.resident(X)
    for work in x.std, lambda: np.nanmax(x), lambda: x[0] @ X[1], lambda: vkmill.clip(X, 1, 2):
        assert jobs_of(work) == 1


def test_a_search_for_the_nearest_rows_is_queued(default_daemon):
    m, query = vkmill.resident(X), np.array([1, 0, -1], "f4")
    for _ in range(2):
        vkmill.topk(m @ query, 1)[1].wait()
    with paused(default_daemon):
        _, nearest = vkmill.topk(m @ query, 1)
    assert nearest.tolist() == [0]


def test_the_functions_can_be_awaited():
    async def work():
        return await vkmill.aio.std(await vkmill.aio.sqrt(await vkmill.aio.arange(9.0)))

    assert asyncio.run(work()) == pytest.approx(np.sqrt(np.arange(9)).std())


def test_a_logical_accumulation_into_integers_is_left_to_numpy_to_refuse():
    with pytest.warns(vkmill.FetchWarning), pytest.raises(TypeError):
        np.logical_or.accumulate(vkmill.resident(X), dtype=int)
