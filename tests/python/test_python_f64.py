"""Tests that f64 and conversions give NumPy's bits, on a device with f64 and on one without."""

import ml_dtypes
import numpy as np
import pytest
import vkmill
from daemons import PLAIN_BUILD, Daemon

COUNT = 1 << 16


def using_daemon(*flags):
    running = Daemon(*flags, program=PLAIN_BUILD / "bin/vkmilld", validate=False)
    with vkmill.using(running.dir), np.errstate(all="ignore"):
        yield
    running.finish()


@pytest.fixture(scope="module", params=["no_f64=0", "no_f64=1"])
def any_device(request):
    yield from using_daemon("--tune", request.param)


@pytest.fixture(scope="class")
def without_f64():
    yield from using_daemon("--tune", "no_f64=1")


def doubles(seed):
    """Returns random bit patterns, ties, numbers near the types' limits, and special values."""
    random = np.random.default_rng(seed)
    bits = random.integers(0, 1 << 64, COUNT, np.uint64)
    short = bits >> (cut := random.integers(0, 52, COUNT, np.uint64)) << cut
    ends = random.choice([-1074, -1022, -149, -133, -126, -24, -14, 0, 0, 16, 64, 128, 1024], COUNT)
    near = np.ldexp(np.frexp(short.view(float))[0], ends + random.integers(-3, 4, COUNT))
    specials = random.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 1.0, -1.0], COUNT // 16)
    return random.permutation(
        np.concatenate([bits.view(float), near, near + near / 2**52, specials])
    )


def assert_same(found, wanted):
    numbers = wanted == wanted
    assert found.dtype == wanted.dtype and np.array_equal(found == found, numbers)
    bits = f"u{wanted.itemsize}"
    assert np.array_equal(found[numbers].view(bits), wanted[numbers].view(bits))


def converted(x, dtype):
    return vkmill.lazy(x).astype(dtype).compute()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_floats_are_rounded_once_and_keep_their_denormals(any_device, dtype):
    narrow = doubles(1).astype(dtype)
    assert_same(converted(doubles(1), dtype), narrow)
    assert_same(converted(narrow, float), narrow.astype(float))


def test_bfloat16_is_the_nearest(any_device):
    x = doubles(2)
    x = x[abs(x) < 3e38]
    step = np.ldexp(1.0, np.maximum(np.frexp(x)[1] - 8, -133))
    assert_same(converted(x, ml_dtypes.bfloat16).astype(float), np.round(x / step) * step)


def test_conversions_to_and_from_integers(any_device):
    random = np.random.default_rng(3)
    whole = random.integers(-(1 << 63), 1 << 63, COUNT) >> random.integers(0, 64, COUNT)
    for x in whole, whole.view(np.uint64):
        assert_same(converted(x, float), x.astype(float))
    x = doubles(3)
    assert_same(converted(x, np.int32), np.nan_to_num(x).clip(-(2**31), 2**31 - 1).astype(np.int32))


def test_a_wider_sum_keeps_denormals(any_device):
    x = np.array([1e-40, -3e-39], np.float32)
    assert vkmill.sum(x, dtype=float) == x.sum(dtype=float) != 0


@pytest.mark.parametrize("other", [np.int32, np.uint64, np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_16_bit_float_is_compared_with_a_wider_type_exactly(any_device, dtype, other):
    x, keys = np.arange(1 << 16, dtype=np.uint16).view(dtype), np.array([0, 0, 1, 300], other)
    wide, order = x.astype(float), np.argsort(x.astype(float))
    assert np.array_equal(vkmill.greater(x, np.zeros(len(x), other)), wide > 0)
    assert np.array_equal(vkmill.searchsorted(keys, x), np.searchsorted(keys, wide))
    assert np.array_equal(vkmill.searchsorted(x[order], keys), np.searchsorted(wide[order], keys))


@pytest.mark.usefixtures("without_f64")
class TestWithoutF64:
    @pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
    def test_arithmetic_is_exact(self, name):
        a, b = doubles(4), doubles(5)
        for second in b, a * np.frexp(b)[0], -np.nextafter(a, 0):
            assert_same(getattr(vkmill, name)(a, second), getattr(np, name)(a, second))

    def test_ordinary_work(self):
        assert not vkmill.status()["device.has_f64"]
        x, counts = np.random.default_rng(6).normal(size=5000), np.arange(-3, 5000)
        assert_same(vkmill.sort(x), np.sort(x))
        assert (vkmill.max(x), vkmill.argmin(x)) == (x.max(), x.argmin())
        assert_same(vkmill.extract(x > 0, x), x[x > 0])
        assert np.array_equal(vkmill.less(counts, 0.5), counts < 0.5)
        assert np.array_equal(vkmill.searchsorted(counts, x), np.searchsorted(counts, x))
        assert vkmill.mean(counts) == counts.mean()
        assert np.allclose(vkmill.cumsum(x), x.cumsum(), rtol=0, atol=1e-11)

    @pytest.mark.parametrize("name", ["prod", "cumprod", "exp", "softmax", "logsumexp"])
    def test_the_rest_is_refused_with_a_remedy_that_works(self, name):
        x, function = np.array([1.0, 2.0]), getattr(vkmill, name)
        with pytest.raises(vkmill.ArgumentError, match=r'astype\("float32"\)'):
            function(x)
        assert function(x.astype("float32")).dtype == np.float32
