"""Compares a function of NumPy's with vkmill's, on ordinary, resident and lazy arrays."""

import os
import warnings

import numpy as np
import pytest
import vkmill

FULL = os.environ.get("VKMILL_FULL") == "1"
# With these marks a test has a daemon, and fails if NumPy fetches one of its arrays.
ON_THE_DEVICE = [
    pytest.mark.usefixtures("default_daemon"),
    pytest.mark.filterwarnings("error::vkmill.FetchWarning"),
]


def with_gaps(x):
    """Returns a resident view of the values that is transposed and has gaps."""
    return vkmill.resident(np.stack([x.T, x.T], axis=-1))[..., 1].T


def assert_equal(found, expected, rtol=0):
    """Compares types, shapes and values, which may be in tuples."""
    if isinstance(expected, tuple):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_equal(*pair, rtol)
        return
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if rtol and found.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=rtol)
    else:
        np.testing.assert_array_equal(found, expected)


def quietly(function, *arguments):
    """Calls NumPy without its warnings of NaN and of empty arrays, which vkmill does not give."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments)


def compare(call, *arrays, rtol=0, reference=None):
    """Checks call(library, *arrays). Arrays on the device go through NumPy's own functions."""
    expected = quietly(reference, *arrays) if reference else quietly(call, np, *arrays)
    for place, kind in [
        (np.array, np.ndarray),
        (vkmill.resident, vkmill.Resident),
        (with_gaps, vkmill.Resident),
        (vkmill.lazy, vkmill.Lazy),
    ]:
        library = vkmill if reference or place is np.array else np
        found = call(library, *map(place, arrays))
        assert_equal(found, expected, rtol)
        for each in found if isinstance(found, tuple) else [found]:
            assert isinstance(each, kind if each.ndim or kind is vkmill.Lazy else np.generic)


def compare_change(change, target, *arrays, places=(vkmill.resident, with_gaps), rtol=0):
    """Checks what change(target, *arrays) leaves in the target."""
    expected = target.copy()
    quietly(change, expected, *arrays)
    for place, others in zip(places, (np.asarray, vkmill.resident, vkmill.lazy), strict=False):
        changed = place(target)
        change(changed, *map(others, arrays))
        assert_equal(changed, expected, rtol)


def sample(seed, shape, dtype="f4", specials=False, spread=8):
    """Returns seeded values with many repeats. `specials` adds NaN and -0, or NaT."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    low = 0 if dtype.kind in "bu" else -spread
    x = np.asarray(random.integers(low, 2 if dtype.kind == "b" else spread, shape))
    x = np.asarray(x / 4 if dtype.kind == "f" else x).astype(dtype)
    if specials and dtype.kind in "fmM":
        x[random.random(shape) < 0.15] = np.nan if dtype.kind == "f" else "NaT"
    if specials and dtype.kind == "f":
        x[random.random(shape) < 0.1] = -0.0
    return x
