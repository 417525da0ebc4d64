"""group-by and unique, checked against NumPy."""

import os
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same_bits

FULL = os.environ.get("VKMILL_FULL") == "1"
SALES = "shop,cents\nsouth,250\nnorth,100\nsouth,50\neast,7\nnorth,300\n"
BY_SHOP = ("group-by", "--by", "shop", "--column", "cents")
TOP = 2**63 - 1
STATISTICS = {
    "count": len,
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "var": np.var,
    "std": np.std,
    "median": np.median,
}


def table_of(text):
    return np.array([line.split() for line in text.splitlines()], float)


def grouped(keys, values, function):
    return np.array([function(values[keys == key]) for key in np.unique(keys)])


@pytest.mark.parametrize("dtype", ["f8", "i8", *(["f4", "u1", "i4", "u8"] if FULL else [])])
@pytest.mark.parametrize(("rows", "groups"), [(3000, 7), (300, 200)])
def test_every_statistic_is_numpys(vkmill, dtype, rows, groups):
    rng = np.random.default_rng(rows)
    keys, values = rng.integers(-5, groups, rows), rng.uniform(1, 250, rows).astype(dtype)
    if dtype[0] == "f":
        values[np.flatnonzero(keys == keys[0])[-1]] = np.nan
    np.save("keys.npy", keys)
    np.save("values.npy", values)
    text = vkmill("group-by", "--keys", "keys.npy", "--op", ",".join(STATISTICS), "values.npy")
    expected = [grouped(keys, values, function) for function in STATISTICS.values()]
    np.testing.assert_allclose(
        table_of(text).T, [np.unique(keys), *expected], rtol=1e-5 if dtype == "f4" else 1e-12
    )


def test_variance_is_accurate_far_from_zero(vkmill):
    rng = np.random.default_rng(2)
    keys, values = np.r_[rng.integers(0, 3, 500), 3], 1e9 + rng.normal(size=501)
    np.save("keys.npy", keys)
    np.save("values.npy", values)
    words = "group-by --keys keys.npy --op var --ddof 1 values.npy -o var.npy"
    vkmill(*words.split())
    expected = grouped(keys[:-1], values[:-1], lambda group: np.var(group, ddof=1))
    np.testing.assert_allclose(np.load("var.npy"), [*expected, np.nan], rtol=1e-9)


def test_a_median_keeps_the_least_and_greatest_floats(vkmill):
    least, greatest = 5e-324, np.finfo("f8").max
    np.save("keys.npy", [0, 1, 1, 2, 2])
    np.save("values.npy", [least, least, 5 * least, greatest, greatest])
    words = "group-by --keys keys.npy --op median values.npy -o medians.npy"
    vkmill(*words.split())
    assert np.load("medians.npy").tolist() == [least, 3 * least, greatest]


def test_integer_sums_are_exact_or_refused(vkmill):
    assert vkmill(*BY_SHOP, stdin=f"shop,cents\n1,{TOP - 1}\n2,{TOP}\n1,1\n") == (
        f"1 {TOP}\n2 {TOP}\n"
    )
    too_much = f"shop,cents\n1,{TOP}\n2,5\n1,1\n"
    assert "overflows i64" in vkmill.refusal(*BY_SHOP, stdin=too_much)
    assert vkmill(*BY_SHOP, "--out-dtype", "i64", stdin=too_much) == f"1 {-TOP - 1}\n2 5\n"
    narrow = f"shop,cents\n1,{2**31 - 1}\n1,1\n"
    assert vkmill(*BY_SHOP, "--dtype", "i32", stdin=narrow) == f"1 {2**31}\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--by shop --column cents --op mean sales.csv", "east 7.0\nnorth 200.0\nsouth 150.0\n"),
        ("--by 1 --column 2 --op max,count", "east 7 1\nnorth 300 2\nsouth 250 2\n"),
        ("--by shop --op count sales.csv", "east 1\nnorth 2\nsouth 2\n"),
        ("--by shop --op count", "east 1\nnorth 2\nsouth 2\n"),
        ("--keys shops.txt --op count", "a 3\nb 2\n"),
        ("--keys shops.txt --column cents --out-format csv sales.csv", "a,307\nb,400\n"),
        ("--keys sales.csv --by shop ones.txt", "east 1\nnorth 2\nsouth 2\n"),
    ],
)
def test_keys_and_values_come_from_tables_pipes_and_other_files(vkmill, words, expected):
    Path("sales.csv").write_text(SALES)
    Path("shops.txt").write_text("a\nb\na\na\nb\n")
    Path("ones.txt").write_text("1 1 1 1 1\n")
    assert vkmill("group-by", *words.split(), stdin=SALES) == expected


def test_missing_values_spread_or_drop_their_whole_rows(vkmill):
    table = "shop,cents\nNA,1\nb,\nb,3\n,4\na,5\n"
    assert vkmill(*BY_SHOP, stdin=table) == '"" 4.0\nNA 1.0\na 5.0\nb nan\n'
    assert vkmill(*BY_SHOP, "--skip-missing", stdin=table) == "a 5\nb 3\n"
    assert vkmill(*BY_SHOP, stdin="shop,cents\n,1\n2,2\n,3\n") == "2.0 2\nnan 4\n"


def test_no_rows_give_no_groups(vkmill):
    assert vkmill(*BY_SHOP, "--op", ",".join(STATISTICS), stdin="shop,cents\n") == ""
    assert vkmill("unique", "--counts") == ""


def test_an_array_holds_the_statistic_and_the_keys_go_elsewhere(vkmill):
    vkmill(*BY_SHOP, "-o", "sums.npy", "--keys-out", "shops.txt", stdin=SALES)
    assert_same_bits(np.load("sums.npy"), np.array([7, 400, 300]))
    assert Path("shops.txt").read_text() == "east\nnorth\nsouth\n"
    assert "the keys are text" in vkmill.refusal(*BY_SHOP, "--keys-out", "k.npy", stdin=SALES)
    assert "the keys are text" in vkmill.refusal("unique", "-o", "@k", stdin="a\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--by shop sales.csv", "pick a column of numbers with --column"),
        ("--by town --column cents sales.csv", "no column is named 'town'"),
        ("--by 1 pairs.txt", "needs a vector; pick a column with --column"),
        ("--keys pairs.txt --column cents sales.csv", "needs a vector; pick a column with --by"),
        ("--keys pairs.txt --by 1 --column cents sales.csv", "has 2 keys, and sales.csv has 5"),
        ("--by shop --column cents sales.csv -o sales.csv", "would replace the table"),
        ("--by shop --op count sales.csv --keys-out sales.csv", "would replace the table"),
    ],
)
def test_group_by_names_what_is_wrong_with_its_input(vkmill, words, cause):
    Path("sales.csv").write_text(SALES)
    Path("pairs.txt").write_text("5 2\n3 4\n")
    assert cause in vkmill.refusal("group-by", *words.split())
    assert Path("sales.csv").read_text() == SALES


@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_unique_is_numpys(vkmill, dtype):
    x = np.random.default_rng(3).integers(-40, 40, (30, 20)).astype(dtype)
    if dtype == "f8":
        x[::7, 3] = np.nan
    np.save("x.npy", np.asfortranarray(x))
    keys, counts = np.unique(x, return_counts=True)
    vkmill("unique", "x.npy", "-o", "keys.npy")
    assert_same_bits(np.load("keys.npy"), keys)
    vkmill("unique", "--counts", "x.npy", "-o", "counts.npy")
    assert_same_bits(np.load("counts.npy"), counts)
    np.testing.assert_array_equal(table_of(vkmill("unique", "--counts", "x.npy")).T, [keys, counts])
