"""Hypothesis strategies for arrays of every type and layout, and a comparison with NumPy."""

import os
import random

import numpy as np
import pytest
import vkmill
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

FULL = os.environ.get("VKMILL_FULL") == "1"
INTEGERS = [np.dtype(name) for name in ("i4", "u1", "i1", "u2", "i2", "u4", "u8", "i8")]
FLOATS = [np.dtype(name) for name in ("f4", "f2", "f8")]
TYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]
SPECIALS = [np.nan, np.inf, -np.inf, -0.0, 0.0]

LAYOUTS = {
    "C": lambda x: x,
    "Fortran": lambda x: x.copy("F"),
    "gaps": lambda x: np.stack([x, x], axis=-1)[..., 1],
    "backwards": lambda x: np.flip(np.flip(x).copy()) if x.ndim else x,
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    "bools of any byte": lambda x: any_byte(x) if x.dtype == bool else x,
    "shared": lambda x: shared(x),
    "resident": vkmill.resident,
    "resident, transposed": lambda x: vkmill.resident(x.T.copy()).T,
    "resident, swapped": lambda x: vkmill.resident(x).astype(x.dtype.newbyteorder()),
    "lazy": vkmill.lazy,
    "lazy, backwards": lambda x: vkmill.lazy(LAYOUTS["backwards"](x)),
}
PLACES = [np.asarray, vkmill.resident, vkmill.lazy]
layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)


def shared(x):
    array = vkmill.empty(x.shape, x.dtype)
    array[...] = x
    return array


def any_byte(bools):
    """Returns the same bools, with bytes from 1 to 255 for the true ones."""
    noise = np.random.default_rng(bools.size).integers(1, 256, bools.shape, "u1")
    return np.asarray(bools * noise).view(bool)


def shapes(min_dims=0, min_side=0, max_side=6):
    sides = st.sampled_from([3, 2, max_side, 1, 4, 5, min_side])
    dims = st.sampled_from([n for n in (2, 1, 3, 2, 1, 3, 4, 0) if n >= min_dims])
    return dims.flatmap(lambda n: st.tuples(*[sides] * n))


@st.composite
def arrays(draw, types=TYPES, shape=None, small=False, specials=True):
    """Draws an array. Floats are small, with a few special values; so are integers if `small`."""
    dtype = draw(st.sampled_from(types))
    shape = draw(
        shapes()
        if shape is None
        else shape
        if isinstance(shape, st.SearchStrategy)
        else st.just(shape)
    )
    random = np.random.default_rng(draw(st.integers(0, 1 << 16)))
    if dtype.kind == "f":
        x = np.asarray(random.integers(-24, 25, shape) / 16, dtype)
        if specials and x.size and draw(st.booleans()):
            x.flat[random.integers(x.size, size=2)] = random.choice(SPECIALS, 2)
        return x
    if small or dtype.kind == "b" or draw(st.booleans()):
        return np.asarray(random.integers(0, 2 if dtype.kind == "b" else 5, shape), dtype)
    return np.asarray(
        random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    )


def seeded(shape, dtype, seed=0, specials=True):
    """Returns small floats with some special values, or integers of which half are small."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        x, others = generator.integers(-40, 41, shape) / 16, generator.choice(SPECIALS, shape)
        return np.where(specials & (generator.random(shape) < 0.15), others, x).astype(dtype)
    if dtype.kind == "b":
        return np.asarray(generator.random(shape) < 0.6)
    limits = np.iinfo(dtype)
    x = generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    few = np.asarray(generator.integers(max(limits.min, -3), 4, shape), dtype)
    return np.where(generator.random(shape) < 0.5, x, few)


def some(cases, count, seed, most=1000):
    """Returns `count` of the cases, or in a full run up to `most`. The seed may be any value."""
    cases = list(cases)
    return random.Random(repr(seed)).sample(cases, min(most if FULL else count, len(cases)))


def one_axis(x):
    return st.sampled_from([*range(-x.ndim, x.ndim), None])


def axes(x):
    return one_axis(x) | hnp.valid_tuple_axes(x.ndim)


def assert_same(found, expected, scale=1.0):
    """Compares type, shape and values. `scale` is the size of a float result's terms."""
    if isinstance(found, vkmill.DeviceArray):
        found = found.numpy()
    else:
        assert isinstance(found, np.ndarray if np.ndim(expected) else np.generic)
    expected = np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if found.dtype.kind == "f":
        tolerance = {2: 1e-2, 4: 5e-5, 8: 1e-11}[found.dtype.itemsize]
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(found, expected)


def assert_like_numpy(name, place, *args, theirs=None, **options):
    """Calls vkmill's function on placed arrays, and expects NumPy's results or NumPy's error."""

    def ours():
        placed = [place(x) if isinstance(x, np.ndarray) else x for x in args]
        named = {k: place(x) if isinstance(x, np.ndarray) else x for k, x in options.items()}
        results = getattr(vkmill, name)(*placed, **named)
        return results if isinstance(results, tuple) else (results,)

    try:
        expected = (theirs or getattr(np, name))(*args, **options)
    except (TypeError, ValueError, OverflowError) as error:
        kind = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
        with pytest.raises(kind):
            list(map(np.asarray, ours()))
        return
    for pair in zip(ours(), expected if isinstance(expected, tuple) else [expected], strict=True):
        kind = type(place([0]))
        assert isinstance(pair[0], kind if np.ndim(pair[1]) or kind is vkmill.Lazy else np.generic)
        assert_same(*pair)
