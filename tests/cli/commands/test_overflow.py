"""Sums and products overflow only in a type that the user chose."""

import numpy as np
import pytest

TOP = 2**63 - 1


def lines(*values):
    return "".join(f"{value}\n" for value in values)


@pytest.mark.parametrize(
    ("words", "dtype", "expected"),
    [
        ("reduce", "i4", np.int64(2**32 - 2)),
        ("reduce --op prod", "u4", np.uint64((2**31 - 1) ** 2)),
        ("reduce --out-dtype i32", "i4", np.int32(-2)),
        ("reduce --op max", "i4", np.int32(2**31 - 1)),
        ("scan", "u4", np.uint64([2**31 - 1, 2**32 - 2])),
        ("sort-offset --shape 1,2", "u4", np.uint64([[0, 2**31 - 1]])),
        ("map --op add x.npy", "i4", np.int32([-2, -2])),
    ],
)
def test_narrow_integers_give_the_type_that_numpy_gives(vkmill, words, dtype, expected):
    np.save("x.npy", np.full(2, 2**31 - 1, dtype))
    vkmill(*words.split(), "x.npy", "-o", "out.npy")
    result = np.load("out.npy")
    assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize(
    ("words", "fits", "result", "overflows"),
    [
        ("reduce", lines(TOP, TOP, -TOP), lines(TOP), lines(TOP, 1)),
        ("reduce", lines(-TOP, -1), lines(-TOP - 1), lines(-TOP, -2)),
        ("reduce --op prod", lines(2**62, -2), lines(-(2**63)), lines(2**62, 2)),
        ("reduce --op prod", lines(*[TOP] * 40, 0), lines(0), lines(*[2**32] * 40)),
        ("reduce --op prod --dtype u32", lines(2**31, 2**31, 2), lines(2**63), lines(*[2**31] * 3)),
        ("scan", lines(TOP, -1, 1), lines(TOP, TOP - 1, TOP), lines(TOP, 1, -1)),
        ("scan --exclusive --initial 1", lines(TOP - 1, 9), lines(1, TOP), lines(TOP, 9)),
        ("reduce", lines(1e308, "inf"), lines("inf"), lines(1e308, 1e308)),
        ("sort-offset", f"{TOP} 5", f"0 {TOP}\n", f"{TOP} 5 5"),
        ("map --op sub --scalar 2", lines(1 - TOP), lines(-TOP - 1), lines(-TOP)),
        ("map --op mul --scalar 7", lines(TOP // 7), lines(TOP), lines(TOP // 7 + 1)),
        ("map --op floordiv --scalar -1", lines(-TOP), lines(TOP), lines(-TOP - 1)),
        ("map --op neg", lines(-TOP), lines(TOP), lines(-TOP - 1)),
        ("map --op abs", lines(-TOP), lines(TOP), lines(-TOP - 1)),
        ("map --op pow --scalar 63", lines(-2, 0), lines(-TOP - 1, 0), lines(2)),
        ("map --op pow --scalar 2", lines(3037000499), lines(3037000499**2), lines(3037000500)),
        ("map --op pow --scalar 2.5", lines(-1.0, 4), lines("nan", 32.0), lines(1e200)),
        ("map --op shl --scalar 62", lines(1, -2), lines(2**62, -TOP - 1), lines(2)),
        ("map --op shl --scalar 200", lines(0), lines(0), lines(1)),
    ],
    ids=lambda value: value[:24],
)
def test_only_a_true_overflow_is_refused(vkmill, words, fits, result, overflows):
    assert vkmill(*words.split(), stdin=fits) == result
    assert "--out-dtype f64" in vkmill.refusal(*words.split(), stdin=overflows)


def test_a_result_with_gaps_is_judged_too(vkmill):
    words = ("scan", "--out-strides", 2, "-o", "out.raw")
    vkmill(*words, stdin=lines(TOP, -1))
    assert np.fromfile("out.raw", np.int64).tolist() == [TOP, 0, TOP - 1]
    assert "overflows i64" in vkmill.refusal(*words, stdin=lines(TOP, 1))


def test_arange_and_scatter_do_not_wrap(vkmill, tmp_path):
    assert vkmill("arange", "--start", TOP - 1, "--length", 2) == lines(TOP - 1, TOP)
    assert "overflows i64" in vkmill.refusal("arange", "--start", TOP - 1, "--length", 3)
    (tmp_path / "at.txt").write_text("0 1 0")
    words = ("scatter", "--op", "add", "-", "at.txt", "--scalar", 1)
    assert vkmill(*words, stdin=lines(TOP - 2, TOP - 1)) == lines(TOP, TOP)
    assert "overflows i64" in vkmill.refusal(*words, stdin=lines(TOP - 1, 0))


@pytest.mark.parametrize("op", ["assign", "max"])
def test_text_does_not_wrap_the_u64_values_that_are_scattered_into_it(vkmill, op):
    np.save("at.npy", [1])
    words = ("scatter", "--op", op, "-", "at.npy", "values.npy")
    np.save("values.npy", np.uint64([2**62]))
    assert vkmill(*words, stdin=lines(-1, 0)) == lines(-1, 2**62)
    np.save("values.npy", np.uint64([TOP + 6]))
    assert "--out-dtype u64" in vkmill.refusal(*words, stdin=lines(0, 0))
    assert vkmill(*words, "--out-dtype", "u64", stdin=lines(0, 0)) == lines(0, TOP + 6)


@pytest.mark.parametrize(("op", "exact", "real"), [("floordiv", 3, "inf"), ("mod", 1, "nan")])
def test_an_integer_divided_by_zero_is_refused(vkmill, op, exact, real):
    np.save("b.npy", [2, 0])
    words, sevens = ("map", "--op", op, "-", "b.npy"), lines(7, 7)
    assert "divided by 0" in vkmill.refusal(*words, stdin=sevens)
    assert "divided by 0" in vkmill.refusal(*words[:3], "--scalar", 0, stdin=sevens)
    assert vkmill(*words, "--out-dtype", "i64", stdin=sevens) == lines(exact, 0)
    assert vkmill(*words, stdin=lines(7.0, 7.0)) == lines(float(exact), real)


def test_arithmetic_on_truth_values_does_not_wrap(vkmill):
    truths = lines("true", "false")
    assert vkmill("map", "--op", "sub", "--scalar", 1, stdin=truths) == lines(0, -1)
    assert vkmill("map", "--op", "mul", "--scalar", 300, stdin=truths) == lines(300, 0)


def test_each_segment_and_row_is_judged_alone(vkmill, tmp_path):
    (tmp_path / "offsets.txt").write_text("0 1 2")
    both = lines(TOP, TOP)
    assert vkmill("reduce", "--segments", "offsets.txt", stdin=both) == both
    assert vkmill("reduce", "--axis", 1, stdin=f"{TOP} 0\n0 {TOP}\n") == both


def test_a_chosen_type_wraps_or_rounds(vkmill):
    np.save("x.npy", [TOP, 1])
    text, wrapped = lines(TOP, 1), lines(-TOP - 1)
    assert vkmill("reduce", "x.npy") == wrapped
    assert vkmill("reduce", "--dtype", "i64", stdin=text) == wrapped
    assert vkmill("reduce", "--out-dtype", "i64", stdin=text) == wrapped
    assert float(vkmill("reduce", "--out-dtype", "f64", stdin=text)) == 2**63
