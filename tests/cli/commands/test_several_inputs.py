"""gather, map, compact, runs, searchsorted and --segments, and how several inputs are read."""

import os
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same_bits

X = np.array([5, 5, -2, 9, 9, 9, 0])
PICKS = np.array([6, 0, -1, 3])
OFFSETS = np.array([0, 3, 3, 7])
PARTS = np.split(X, OFFSETS[1:-1])
ORDERS = "shop,price,count,paid\n1,20,2,True\n1,5,1,False\n2,8,3,True\n"


def numbers(text):
    return [int(word) for word in text.split()]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("gather x.npy picks.npy", X[PICKS]),
        ("map --op sub x.npy sorted.npy", X - np.sort(X)),
        ("map --op mul --scalar -3 x.npy", X * -3),
        ("map --op mul x.npy --scalar 0.5", X * 0.5),
        ("compact x.npy keep.npy", X[X > 0]),
        ("runs x.npy", np.array([0, 2, 3, 6, 7])),
        ("searchsorted sorted.npy x.npy --right", np.searchsorted(np.sort(X), X, "right")),
        ("scan x.npy --segments offsets.npy", np.concatenate([p.cumsum() for p in PARTS])),
        ("reduce x.npy --segments offsets.npy", np.array([p.sum() for p in PARTS])),
        ("sort x.npy --segments offsets.npy", np.concatenate([np.sort(p) for p in PARTS])),
    ],
)
def test_inputs_and_options_reach_the_daemon(vkmill, words, expected):
    arrays = {"x": X, "picks": PICKS, "offsets": OFFSETS, "sorted": np.sort(X), "keep": X > 0}
    for name, array in arrays.items():
        np.save(name, array)
    assert vkmill(*words.split(), "-o", "out.npy") == ""
    assert_same_bits(np.load("out.npy"), expected)


def test_a_softmax_takes_three_inputs(vkmill):
    Path("keep.txt").write_text("true\ntrue\nfalse\ntrue\n")
    Path("offsets.txt").write_text("0 2 4\n")
    words = "softmax --dtype f32 --mask keep.txt --segments offsets.txt"
    assert vkmill(*words.split(), stdin="3 3 9 1") == "0.5\n0.5\n0.0\n1.0\n"


@pytest.mark.parametrize("keep", [X > 5, X > 9], ids=["some", "none"])
def test_a_result_has_its_true_length_in_every_format(vkmill, keep):
    np.save("x.npy", X)
    np.save("keep.npy", keep)
    words = ("compact", "x.npy", "keep.npy")
    for name in "out.npy", "out.raw", "out.csv":
        Path(name).write_text("old")
        vkmill(*words, "-o", name)
    assert_same_bits(np.load("out.npy"), X[keep])
    assert Path("out.raw").read_bytes() == X[keep].tobytes()
    assert Path("out.csv").read_text() == vkmill(*words) == "".join(f"{x}\n" for x in X[keep])
    vkmill(*words, "-o", "out.raw", "--out-strides", 2)
    assert np.fromfile("out.raw", "<i8").tolist() == ([9, 0, 9, 0, 9] if keep.any() else [])


def test_empty_inputs(vkmill):
    assert vkmill("runs") == "0\n"
    assert vkmill("compact", "-", os.devnull) == ""


def test_two_columns_of_one_file(vkmill):
    Path("orders.txt").write_text("2023:2024\n" + ORDERS.replace(",", ":"))
    first = ("orders.txt", "--column", "price", "--separator", ":", "--skip-lines", 1)
    assert vkmill("compact", *first, "--mask-column", "paid") == "20\n8\n"
    assert vkmill("compact", *first, "orders.txt", "--mask-column", 4) == "20\n8\n"
    assert vkmill("map", "--op", "sub", *first, "--b-column", "count") == "18\n4\n5\n"


def save_list(form, values):
    """Saves the values as people do, and gives the file's name."""
    words = [str(value) for value in values]
    texts = {
        "row": " ".join(words),
        "semicolons": ";".join(words) + ";\r\n",
        "spreadsheet": "\ufeffA list, May 2024\r\n\r\nvalue\r\n" + "\r\n\r\n".join(words),
        "savetxt": "".join(f"{value:.18e}\n" for value in values),
    }
    if form in texts:
        Path("list.csv").write_text(texts[form])
        return "list.csv"
    np.save("list.npy", np.reshape(values, (1, -1) if form == "npy row" else (-1, 1)))
    return "list.npy"


@pytest.mark.parametrize(
    "form", ["row", "semicolons", "spreadsheet", "savetxt", "npy row", "npy column"]
)
def test_a_list_is_a_vector_however_it_is_saved(vkmill, form):
    def result(*words, stdin=""):
        return numbers(vkmill(*words, stdin=stdin))

    np.save("x.npy", X)
    assert result("gather", "x.npy", save_list(form, PICKS)) == X[PICKS].tolist()
    assert result("reduce", "x.npy", "--segments", save_list(form, OFFSETS)) == [8, 0, 27]
    assert result("runs", "--dtype", "i64", save_list(form, X)) == [0, 2, 3, 6, 7]
    mask = save_list(form, (X > 5) * 1)
    assert result("compact", "x.npy", mask) == [9, 9, 9]
    assert result("compact", "-", mask, stdin="1 2 3 4 5 6 7") == [4, 5, 6]


def test_dtype_reaches_operands_and_not_indices(vkmill):
    Path("tenths.txt").write_text("0.1\n0.2\n")
    words = ("searchsorted", "--dtype", "f32", "--right", "tenths.txt")
    assert vkmill(*words, "-", stdin="0.1") == "1\n"
    assert vkmill(*words, "-", "--queries-dtype", "f64", stdin="0.1") == "0\n"
    X.tofile("x.raw")
    assert numbers(vkmill("map", "--op", "sub", "--dtype", "i64", "x.raw", "x.raw")) == [0] * 7
    assert vkmill("gather", "--dtype", "f32", "tenths.txt", "-", stdin="-1") == "0.2\n"


def test_a_row_of_indices_as_wide_as_the_matrix_needs_a_shape(vkmill):
    Path("x.txt").write_text("1 2\n3 4\n")
    words = ("gather", "--axis", 0, "x.txt", "-")
    assert "--indices-shape 1,2" in vkmill.refusal(*words, stdin="1 0")
    assert vkmill(*words, "--indices-shape", 2, stdin="1 0") == "3 4\n1 2\n"
    assert vkmill(*words, stdin="1 0 1") == "3 4\n1 2\n3 4\n"
    assert vkmill(*words, "--indices-shape", "1,2", stdin="1 0") == "3 2\n"


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        ("gather x.npy -", "7", "indices"),
        ("gather x.npy -", "0.5", "standard input: line 1, column 1: '0.5' is not a whole number"),
        ("scan x.npy --segments -", "0 5 3 7", "segments"),
        ("compact x.npy -", "1\n0\n", "shape"),
        ("map --op add x.npy 3", "", "for a number, give --scalar 3"),
        ("map --op add --dtype i64 x.npy -", "0.5", "--b-dtype picks another type"),
        ("map --op add --column 1 - table.txt", "1\n2\n3\n", "--b-column picks one column"),
    ],
)
def test_a_refused_job_writes_nothing(vkmill, words, stdin, cause):
    np.save("x.npy", X)
    Path("table.txt").write_text("1 2\n3 4\n5 6\n")
    assert cause in vkmill.refusal(*words.split(), "-o", "out.txt", stdin=stdin)
    assert not Path("out.txt").exists()


def test_a_column_as_long_as_a_square_matrix_needs_a_shape(vkmill):
    Path("m.txt").write_text("5 6\n7 8\n")
    words, column = ("map", "--op", "sub", "m.txt", "-"), "1\n2\n"
    assert "--b-shape 2 for every row, or --b-shape 2,1" in vkmill.refusal(*words, stdin=column)
    assert vkmill(*words, "--b-shape", 2, stdin=column) == "4 4\n6 6\n"
    assert vkmill(*words, "--b-shape", "2,1", stdin=column) == "4 5\n5 6\n"
    assert " --shape 2,1" in vkmill.refusal("map", "--op", "sub", "-", "m.txt", stdin=column)


def test_text_that_is_compared_with_narrow_floats_needs_a_type_if_they_would_round_it(vkmill):
    np.save("x.npy", np.float32([0.1]))
    words = ("map", "--op", "eq", "x.npy", "-")
    assert "--b-dtype f32" in vkmill.refusal(*words, stdin="0.1")
    assert " --dtype f32" in vkmill.refusal("searchsorted", "-", "x.npy", stdin="0.1")
    assert vkmill(*words, "--b-dtype", "f32", stdin="0.1") == "1\n"
    assert vkmill(*words, "--dtype", "f32", stdin="0.1") == "1\n"
    assert vkmill(*words, "--b-dtype", "f64", stdin="0.1") == vkmill(*words, stdin="0.5") == "0\n"


def test_a_mask_is_not_taken_for_indices(vkmill):
    np.save("x.npy", X)
    np.save("keep.npy", X > 0)
    assert "not positions" in vkmill.refusal("gather", "x.npy", "keep.npy")
    assert "not positions" in vkmill.refusal("gather", "x.npy", "-", stdin="True\nFalse\n")


def test_one_sorted_row_serves_a_matrix_of_queries(vkmill):
    Path("m.txt").write_text("0 2\n4 9\n")
    assert vkmill("searchsorted", "-", "m.txt", stdin="1 3 5\n") == "0 1\n2 3\n"
