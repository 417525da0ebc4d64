"""The commands sort, topk and histogram, and a sort's second output file."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same_bits, stable_order

X = np.random.default_rng(5).integers(0, 8, (6, 20), np.uint64)
DOWN = stable_order(X, descending=True)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("sort --axis 0", np.sort(X, 0)),
        ("sort --descending --indices", DOWN),
        ("sort --bits 1:3 --indices", stable_order(X >> 1)),
        ("topk -k 3", np.take_along_axis(X, DOWN[:, :3], -1)),
        ("topk -k3 --indices", DOWN[:, :3]),
        ("topk --k 2 --smallest --axis 0 --indices", stable_order(X, 0)[:2]),
        ("histogram --bins 9", (X[..., None] == np.arange(9)).sum((0, 1))),
        ("histogram --bits 1:3 --tile 20", (X[..., None] >> 1 == np.arange(4)).sum(1)),
    ],
)
def test_options_reach_the_daemon(vkmill, words, expected):
    np.save("x.npy", X)
    assert vkmill(*words.split(), "x.npy", "-o", "out.npy") == ""
    assert_same_bits(np.load("out.npy"), expected)


def test_sorted_text_reads_back(vkmill):
    text = vkmill("sort", stdin="nan 5e-324 0.0 inf -0.0 0.30000000000000004 -5e-324 -inf")
    assert text == "-inf -5e-324 0.0 -0.0 5e-324 0.30000000000000004 inf nan\n"
    assert vkmill("sort", stdin=text) == text


@pytest.fixture
def pairs(vkmill):
    """The words of a sort of two columns of one file."""
    Path("sales.csv").write_text("id,price\n7,30\n8,10\n9,20\n")
    return ["sort", "--column=price", "sales.csv", "--values=sales.csv", "--values-column=id"]


def test_each_output_follows_its_own_extension(vkmill, pairs):
    assert vkmill(*pairs, "--values-out", "ids.npy") == "10\n20\n30\n"
    assert np.load("ids.npy").tolist() == [8, 9, 7]
    words = ("-o", "prices", "--out-format", "raw", "--values-out", "-")
    assert vkmill(*pairs, *words) == "8\n9\n7\n"
    assert np.fromfile("prices", "<i8").tolist() == [10, 20, 30]


def test_both_outputs_may_replace_their_inputs(vkmill):
    np.save("keys.npy", [3, 1, 2])
    np.array([7, 8, 9], "<i8").tofile("ids.bin")
    words = "sort keys.npy -o keys.npy --values ids.bin --values-dtype i64 --values-out ids.bin"
    vkmill(*words.split())
    assert np.load("keys.npy").tolist() == [1, 2, 3]
    assert np.fromfile("ids.bin", "<i8").tolist() == [8, 9, 7]


@pytest.mark.parametrize("bad", ["gone/out.txt", "/dev/full", ".", "n" * 300], ids=lambda s: s[:12])
def test_neither_file_is_replaced_unless_both_can_be_written(vkmill, pairs, bad):
    Path("old.txt").write_text("old")
    for keys, values in ("old.txt", bad), (bad, "old.txt"):
        assert f"{bad}: cannot" in vkmill.refusal(*pairs, "-o", keys, "--values-out", values)
    assert Path("old.txt").read_text() == "old"
    assert sorted(os.listdir()) == ["old.txt", "sales.csv"]


def test_nothing_is_printed_if_the_other_file_fails(vkmill, pairs):
    assert "gone/ids.txt" in vkmill.refusal(*pairs, "--values-out", "gone/ids.txt")


def test_a_closed_pipe_leaves_no_unfinished_file(vkmill, pairs):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        vkmill.run(*pairs, "--values-out", "ids.txt", stdout=pipe, status=-signal.SIGPIPE)
    assert os.listdir() == ["sales.csv"]


def test_two_names_of_one_file_are_refused(offline):
    words = ("sort", "keys.txt", "--values", "ids.txt")
    os.mkdir("sub")
    os.symlink("new.txt", "link.txt")
    for other in "./new.txt", "sub/../new.txt", "link.txt":
        message = offline.refusal(*words, "-o", "new.txt", "--values-out", other, status=2)
        assert "both go to" in message
    with open("log.txt", "wb") as log:
        assert "both go to" in offline.refusal(
            *words, "--values-out", "log.txt", stdout=log, status=2
        )
    assert "keys.txt" in offline.refusal(*words, "-o", "new.txt", "--values-out", "sub/new.txt")


def test_bits_of_text_point_to_dtype(vkmill, pairs):
    advice = "is read as i64; --dtype picks another type"
    for command in "sort", "histogram":
        assert advice in vkmill.refusal(command, "--bits", "0:8", stdin="1")
    message = vkmill.refusal(*pairs, "--values-out", "ids.txt", "--bits", "0:8")
    assert advice in message
    assert "--values-dtype" not in message


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        ("topk -k 3", "1\n2\n", "k is 3"),
        ("histogram --bins 2 --dtype u64", "1\n2\n", "bins"),
        ("histogram --bins 2 --tile 1", "0.5\n", "f64"),
        ("sort --values ids.txt --values-out out.txt", "1\n2\n", "shape"),
        ("sort --values ids.txt --values-dtype bf16 --values-out out.npy", "1", "no type for bf16"),
    ],
)
def test_a_refused_job_exits_with_1(vkmill, words, stdin, cause):
    Path("ids.txt").write_text("7\n")
    assert cause in vkmill.refusal(*words.split(), stdin=stdin)
    assert os.listdir() == ["ids.txt"]
