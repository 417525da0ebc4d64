"""The commands put, get, ls and rm, and named arrays as inputs (@NAME)."""

import os
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same_bits


@pytest.fixture(autouse=True)
def no_names_are_left(vkmill):
    yield
    names = [line.split("\t")[0] for line in vkmill("ls").splitlines()]
    if names:
        vkmill("rm", "--", *names)
    assert vkmill("ls") == ""


@pytest.mark.parametrize(
    ("x", "listed"),
    [
        (np.arange(6, dtype=np.float16).reshape(2, 3), "f16\t2,3\t12"),
        (np.asfortranarray(np.arange(6).reshape(2, 3)), "i64\t2,3\t48"),
        (np.array(2.5), "f64\t[]\t8"),
        (np.zeros((2, 0), np.int32), "i32\t2,0\t0"),
        (np.arange(5_000_001, dtype=np.uint32), "u32\t5000001\t20000004"),
    ],
    ids=["matrix", "fortran", "scalar", "empty", "large"],
)
def test_an_array_comes_back_as_it_was_put(vkmill, x, listed):
    np.save("x.npy", x)
    assert vkmill("put", "x", "x.npy") == ""
    assert vkmill("ls") == f"x\t{listed}\n"
    vkmill("get", "x", "-o", "back.npy")
    assert_same_bits(np.load("back.npy"), x.copy("C"))


def test_put_reads_as_an_operation_does(vkmill):
    vkmill("put", "price", "--column", "price", "--dtype", "bf16", stdin="item;price\npen;1.5\n")
    assert vkmill("get", "price") == "1.5\n"
    assert vkmill.run("get", "price", "--out-format", "raw")[0] == b"\xc0\x3f"
    assert "no type for bf16" in vkmill.refusal("get", "price", "-o", "price.npy")
    assert os.listdir() == []


def test_put_replaces_only_on_success(vkmill):
    vkmill("put", "x", stdin="1")
    vkmill("put", "old", "@x")
    vkmill("put", "x", stdin="2 3")
    assert "'oops' is not a number" in vkmill.refusal("put", "x", stdin="4\noops\n")
    assert (vkmill("get", "x"), vkmill("get", "old")) == ("2 3\n", "1\n")


def test_a_name_serves_as_any_input(vkmill):
    for name, text in {"x": "3 1 2", "keep": "True False True", "ids": "2\n0\n1\n"}.items():
        vkmill("put", name, stdin=text)
    vkmill("put", "offsets", stdin="0 1 3")
    assert vkmill("compact", "@x", "@keep") == "3\n2\n"
    assert vkmill("gather", "-", "@ids", stdin="7\n8\n9\n") == "9\n7\n8\n"
    assert vkmill("map", "--op", "sub", "@x", "@x") == "0 0 0\n"
    assert vkmill("softmax", "--mask", "@keep", stdin="7 8 7") == "0.5 0.0 0.5\n"
    assert vkmill("sort", "@x", "--values", "@ids", "--values-out", "ids.txt") == "1 2 3\n"
    assert Path("ids.txt").read_text() == "0 1 2\n"
    assert vkmill("get", "x") == "3 1 2\n"
    assert vkmill("reduce", "@x", "--segments", "@offsets") == "3\n3\n"


def test_shape_applies_to_a_name_and_dtype_must_agree(vkmill):
    vkmill("put", "x", stdin="1\n2\n3\n4\n")
    assert vkmill("copy", "@x", "--dtype", "i64", "--shape", "2,2") == "1 2\n3 4\n"
    assert "@x: it holds i64, not f32" in vkmill.refusal("copy", "@x", "--dtype", "f32")
    assert "@x: shape [3] needs 3 numbers" in vkmill.refusal("copy", "@x", "--shape", 3)


def test_a_missing_name_exits_with_1(vkmill):
    for words in "get gone -o out.txt", "rm gone", "scan @gone", "scan --segments @gone":
        assert vkmill.refusal(*words.split()) == "vkmill: no array is named 'gone'\n"
    assert os.listdir() == []
    for name in "ab":
        vkmill("put", name, stdin="1")
    assert "'gone'" in vkmill.refusal("rm", "a", "gone", "b")
    assert vkmill("ls") == ""


def test_a_file_may_start_with_an_at_sign(vkmill):
    vkmill("copy", "-o", "./@x", stdin="1")
    assert "write ./@x" in vkmill.refusal("copy", "@x")
    assert vkmill("copy", "./@x") == "1\n"


def test_names_stay_text(vkmill):
    names = ["%s%n", "-x", "007", "a b/../c.raw", "n" * 255, "größe", *(f"k{i}" for i in range(5))]
    for name in names:
        vkmill("put", "--", name, stdin="1")
    assert vkmill("ls") == "".join(f"{name}\ti64\t1\t8\n" for name in sorted(names))
    assert vkmill("copy", "@a b/../c.raw") == "1\n"
    for name in "a\x1b[2J", "a\tb", "n" * 256:
        message = vkmill.refusal("put", name, stdin="1")
        assert message.removesuffix("\n").isprintable()


def test_an_empty_pipe_replaces_nothing_unless_it_is_meant(vkmill):
    vkmill("put", "x", stdin="1")
    assert "standard input has no numbers" in vkmill.refusal("put", "x")
    assert vkmill("get", "x") == "1\n"
    vkmill("put", "x", "--format", "text")
    assert vkmill("ls") == "x\ti64\t0\t0\n"


def test_an_empty_raw_pipe_replaces_nothing_unless_it_has_a_shape(vkmill):
    vkmill("put", "x", stdin="1")
    words = ("put", "x", "--format", "raw", "--dtype", "f32")
    assert "--shape 0" in vkmill.refusal(*words)
    assert vkmill("get", "x") == "1\n"
    vkmill(*words, "--shape", 0)
    assert vkmill("ls") == "x\tf32\t0\t0\n"


def test_a_named_row_of_indices_needs_a_shape(vkmill):
    vkmill("put", "picks", stdin="1 0")
    words = ("gather", "-", "@picks", "--axis", 0)
    assert "--indices-shape 2 for whole rows" in vkmill.refusal(*words, stdin="1 2\n3 4\n")
    assert vkmill(*words, "--indices-shape", 2, stdin="1 2\n3 4\n") == "3 4\n1 2\n"


def test_a_named_arrays_sum_wraps_only_if_its_type_is_given(vkmill):
    vkmill("put", "x", stdin=f"{2**62}\n{2**62}\n")
    assert "overflows i64" in vkmill.refusal("reduce", "@x")
    assert vkmill("reduce", "@x", "--dtype", "i64") == f"{-(2**63)}\n"


@pytest.mark.parametrize(
    ("words", "listed", "expected"),
    [
        ("scan @x", "i64\t4\t32", "3 3 6 7"),
        ("reduce @x", "i64\t[]\t8", "7"),
        ("sort --indices @x --shape 2,2", "i64\t2,2\t32", "1 0 1 0"),
        ("compact @x @x", "i64\t3\t24", "3 3 1"),
        ("compact @x zeros.txt", "i64\t0\t0", ""),
        ("unique @x", "i64\t3\t24", "0 1 3"),
        ("group-by --keys @x @x", "i64\t3\t24", "0 1 6"),
        ("quantile -q 0.5 @x", "f64\t[]\t8", "2.0"),
        ("histogram --bins 2 --range 0:4 @x", "i64\t2\t16", "2 2"),
        ("arange --length 2", "i64\t2\t16", "0 1"),
        ("get x", "i64\t4\t32", "3 0 3 1"),
    ],
)
def test_a_result_replaces_a_named_array_even_if_it_is_the_input(vkmill, words, listed, expected):
    Path("zeros.txt").write_text("0 0 0 0")
    vkmill("put", "x", stdin="3\n0\n3\n1\n")
    assert vkmill(*words.split(), "-o", "@x") == ""
    assert vkmill("ls") == f"x\t{listed}\n"
    assert vkmill("get", "x").split() == expected.split()


def test_each_output_may_be_a_name_or_a_file(vkmill):
    Path("ids.txt").write_text("7 8 9")
    assert vkmill("sort", "--values", "ids.txt", "--values-out", "@ids", stdin="3 1 2") == "1 2 3\n"
    vkmill("group-by", "--keys", "@ids", "ids.txt", "-o", "@sums", "--keys-out", "@ids")
    assert (vkmill("get", "ids"), vkmill("get", "sums")) == ("7\n8\n9\n", "9\n7\n8\n")


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        ("gather @x -", "5", "an index outside"),
        ("reduce", f"{2**63 - 1} 1", "overflows"),
        ("sort", "", "so @x is left as it is"),
        ("unique --keys-out absent/keys.txt", "1", "absent/keys.txt"),
    ],
    ids=["bad index", "overflow", "empty pipe", "other output"],
)
def test_a_failure_leaves_the_named_array_as_it_was(vkmill, words, stdin, cause):
    vkmill("put", "x", stdin="4\n2\n")
    assert cause in vkmill.refusal(*words.split(), "-o", "@x", stdin=stdin)
    assert vkmill("get", "x") == "4\n2\n"
