"""Missing values: NaN by default, and --skip-missing."""

from pathlib import Path

import pytest

LARGE = 2**53 + 1


@pytest.fixture(autouse=True)
def table(command_at):
    Path("t.csv").write_text(f"id,price,paid\n{LARGE},30,True\n2,,True\nNA,20,\n4,10,False\n")


def test_a_missing_value_is_nan_unless_it_is_skipped(vkmill):
    words = ("t.csv", "--column", "price")
    assert vkmill("copy", *words) == "30.0\nnan\n20.0\n10.0\n"
    assert vkmill("reduce", "--op", "mean", "--skip-missing", *words) == "20.0\n"
    assert vkmill("copy", "--skip-missing", stdin="1 NA 3") == "1 3\n"
    assert vkmill("copy", "--skip-missing", stdin="NA\n") == ""


def test_columns_of_one_table_stay_aligned_and_exact(vkmill):
    words = ("t.csv", "--column", "price")
    ids = ("--values-column", "id", "--values-out", "ids.txt")
    assert vkmill("sort", *words, *ids, "--skip-missing") == "10\n30\n"
    assert Path("ids.txt").read_text() == f"4\n{LARGE}\n"
    assert vkmill("compact", *words, "--mask-column", "paid", "--mask-skip-missing") == "30\n"


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("reduce t.txt", 1, "this is a matrix"),
        ("reduce t.csv --column price --shape 2,2", 2, "shape"),
        ("reduce t.csv --column price --op argmax", 2, "positions"),
        ("sort t.csv --column price --indices", 2, "positions"),
        ("runs t.csv --column price", 2, "positions"),
        ("gather t.csv t.txt --column price", 2, "positions"),
        ("scan t.csv --column price --segments t.txt", 2, "segments"),
        ("map --op add t.csv t.txt --column price", 2, "wrong rows"),
    ],
)
def test_skipping_is_refused_where_it_would_mislead(offline, words, status, cause):
    Path("t.txt").write_text("1 2\n3 NA\n")
    assert cause in offline.refusal(*words.split(), "--skip-missing", status=status)


@pytest.mark.parametrize(
    ("words", "place", "offer"),
    [
        ("copy t.csv --column price --dtype i32", "line 3, column 2", "--skip-missing"),
        ("runs t.csv --column price --dtype i32", "line 3, column 2", None),
        ("compact t.csv --column 2 --mask-column paid", "line 4, column 3", "--mask-skip-missing"),
        ("softmax t.csv --column 2 --mask-column 2", "line 3, column 2", "--mask-skip-missing"),
        ("gather t.csv --column 2 --indices-column id", "line 4, column 1", None),
    ],
)
def test_an_input_that_cannot_hold_nan_names_the_cell(offline, words, place, offer):
    message = offline.refusal(*words.split())
    assert f"{place}: the value is missing" in message
    assert offer in message if offer else "skip-missing" not in message
