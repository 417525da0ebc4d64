"""quantile, and histogram with equal bins, checked against NumPy."""

import os

import numpy as np
import pytest
from arrays import assert_same_bits

FULL = os.environ.get("VKMILL_FULL") == "1"


@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "q"),
    [
        ("f8", (1001,), None, [0, 0.1, 0.5, 0.99, 1]),
        ("f8", (6, 5), None, 0.3),
        ("f8", (4, 9, 3), 1, [0.75, 0.2]),
        ("f8", (4, 9, 3), -1, 0.5),
        ("f8", (0, 3), 1, [0.5, 0.6]),
        ("f8", (), None, 0.4),
        ("i8", (10, 3), 0, [0.25, 0.5]),
    ],
)
def test_quantiles_have_numpys_bits(vkmill, dtype, shape, axis, q):
    x = np.asarray(np.random.default_rng(1).normal(0, 1000, shape), dtype, order="F")
    np.save("x.npy", x)
    along = () if axis is None else ("--axis", axis)
    vkmill("quantile", "-q", ",".join(map(str, np.ravel(q))), *along, "x.npy", "-o", "out.npy")
    assert_same_bits(np.load("out.npy"), np.asarray(np.quantile(x, q, axis), order="C"))


def test_a_quantile_of_narrow_floats_keeps_their_type(vkmill):
    x = np.random.default_rng(2).random(100, np.float32)
    np.save("x.npy", x)
    vkmill("quantile", "-q", 0.37, "x.npy", "-o", "out.npy")
    np.testing.assert_allclose(np.load("out.npy"), np.quantile(x, 0.37), rtol=2e-7, strict=True)


def test_a_nan_spoils_the_quantiles_of_its_own_row(vkmill):
    assert vkmill("quantile", "-q", "0,0.5", "--axis", 1, stdin="7 nan 3\n4 5 9\n") == (
        "nan 4.0\nnan 5.0\n"
    )
    assert vkmill("quantile", "-q", 0.5, "--skip-missing", stdin="1\nNA\n4\n") == "2.5\n"


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ("1 2 inf", "1.0 1.5 2.0 inf inf"),
        ("-inf -inf 3", "-inf -inf -inf -inf 3.0"),
        ("-inf inf", "-inf nan nan nan inf"),
        ("-1e308 1e308", "-1e+308 -5e+307 0.0 5e+307 1e+308"),
    ],
)
def test_quantiles_are_right_beside_an_infinite_gap(vkmill, numbers, expected):
    assert vkmill("quantile", "-q", "0,0.25,0.5,0.75,1", stdin=numbers).split() == expected.split()


def test_a_quantile_needs_numbers_and_an_axis_that_exists(vkmill):
    assert "no numbers" in vkmill.refusal("quantile", "-q", 0.5)
    assert "[2], which has no axis -2" in vkmill.refusal(
        "quantile", "-q", 0.5, "--axis", -2, stdin="1\n2\n"
    )


def assert_histogram_is_numpys(vkmill, x, bins, span):
    np.save("x.npy", x)
    limits = ("--range", f"{span[0]}:{span[1]}") if span else ()
    vkmill("histogram", "--bins", bins, *limits, "x.npy", "-o", "n.npy", "--edges-out", "e.npy")
    counts, edges = np.histogram(x, bins, span)
    assert_same_bits(np.load("e.npy"), edges)
    assert_same_bits(np.load("n.npy"), counts)


@pytest.mark.parametrize("dtype", ["f8", "f4", *(["f2"] if FULL else [])])
@pytest.mark.parametrize("has_range", [False, True])
def test_values_at_and_beside_the_edges_fall_as_in_numpy(vkmill, dtype, has_range):
    rng = np.random.default_rng(3)
    for _ in range(40 if FULL else 4):
        bins, low = int(rng.integers(1, 60)), round(rng.uniform(-9, 3), 1)
        span = (low, round(low + rng.uniform(4, 20), 1))
        edges = np.histogram_bin_edges(np.array(span, dtype), bins, span if has_range else None)
        x = np.r_[edges, np.nextafter(edges[1:], -99), np.nextafter(edges[:-1], 99)]
        if has_range:
            outside = [np.nextafter(edges[0], -99), np.nextafter(edges[-1], 99), np.nan, np.inf]
            x = np.r_[x, np.array(outside, dtype)]
        assert_histogram_is_numpys(vkmill, x, bins, span if has_range else None)


@pytest.mark.parametrize(
    ("x", "span"),
    [
        (np.full((2, 3), 2.5), None),
        (np.zeros(0), None),
        (np.arange(5.0), (3, 3)),
        (np.arange(-20, 200), (-5, 100)),
    ],
    ids=["constant", "empty", "point", "integers"],
)
def test_other_ranges_are_numpys(vkmill, x, span):
    assert_histogram_is_numpys(vkmill, x, 7, span)


def test_edges_stand_before_their_counts(vkmill):
    words = ("histogram", "--bins", 2, "--edges")
    assert vkmill(*words, stdin="1.0\n2\n5\n") == "1.0 3.0 2\n3.0 5.0 1\n"
    assert vkmill(*words, stdin="1\n1\n0\n") == "0 1 1\n1 2 2\n"


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        (
            "--bins 2",
            "1.5\nNA\n",
            "NaN, so its range is not finite; give --range or --skip-missing",
        ),
        ("--bins 2", "1.5\ninf\n", "an infinity"),
        ("--bins 0", "1.5\n", "at least 1"),
        ("--bins 9", "1\n1.0000000000000002\n", "cannot divide the range"),
        ("--bins 2 --range -1e308:1e308", "1.5\n", "cannot divide the range"),
        ("--bins 2", "10\n25\n", "for wider bins, give --range"),
    ],
)
def test_a_histogram_that_has_no_bins_is_refused(vkmill, words, text, cause):
    assert cause in vkmill.refusal("histogram", *words.split(), stdin=text)
