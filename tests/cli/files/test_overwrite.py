"""A result does not replace data that the user cannot have meant to lose."""

import os
import subprocess
from pathlib import Path

import pytest

TABLE = "id,price\n7,4\n8,1\n"


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("sort -o old.txt", "--format text"),
        ("sort /dev/stdin -o old.txt", "--format text"),
        ("gather old.txt -o old.txt", "--indices-format text"),
        ("sort --format raw --dtype i64 -o old.txt", "--shape 0"),
    ],
)
def test_an_empty_stream_replaces_a_file_only_if_it_is_meant(vkmill, words, option):
    Path("old.txt").write_text("1\n2\n")
    assert option in vkmill.refusal(*words.split())
    assert Path("old.txt").read_text() == "1\n2\n"
    vkmill(*words.split(), *option.split())
    assert Path("old.txt").read_text() == ""


def test_a_rightly_empty_result_is_written(vkmill):
    Path("empty.txt").touch()
    empty_npy = vkmill.run("copy", "--out-format", "npy")[0]
    for words, stdin in ("empty.txt", ""), ("-", empty_npy), ("--skip-missing", "NA\n"):
        Path("old.txt").write_text("old")
        vkmill("sort", words, "-o", "old.txt", stdin=stdin)
        assert Path("old.txt").read_text() == ""


@pytest.mark.parametrize(
    "words",
    [
        "sort t.csv --column price -o t.csv",
        "sort t.csv --column price -o soft.csv",
        "sort hard.csv --column price -o t.csv",
        "sort --column price -o t.csv",
        "map --op add list.txt t.csv --b-column id -o t.csv",
        "sort list.txt --values t.csv --values-column id --values-out t.csv",
    ],
)
def test_one_column_never_replaces_its_table(offline, words):
    Path("t.csv").write_text(TABLE)
    Path("list.txt").write_text("1\n2\n")
    os.symlink("t.csv", "soft.csv")
    os.link("t.csv", "hard.csv")
    with open("t.csv") as table:
        command = [offline.program, *words.split()]
        done = subprocess.run(command, stdin=table, env=offline.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "one column would replace the table" in done.stderr
    assert Path("t.csv").read_text() == TABLE


def test_a_piped_table_is_known_by_its_first_line(vkmill):
    Path("t.csv").write_text(TABLE)
    words = ("sort", "--column", "price", "-o")
    assert "would replace the table" in vkmill.refusal(*words, "t.csv", stdin=TABLE)
    assert Path("t.csv").read_text() == TABLE
    Path("old.csv").write_text("other,table\n1,2\n")
    vkmill(*words, "old.csv", stdin=TABLE)
    assert Path("old.csv").read_text() == vkmill("sort", "--column", "price", stdin=TABLE)


@pytest.mark.parametrize(
    ("table", "piped"),
    [
        (TABLE, "7,4\n8,1\n"),
        (TABLE, "\n8,1\n7,4\n"),
        (TABLE.rstrip(), "8,1\n"),
        (TABLE.replace("\n", "\r\n"), TABLE),
        (TABLE.replace("\n", "\r"), "7,4\r8,1\r"),
        (f"id,price\n{'x' * 99},4\n", f"{'x' * 99},4\n"),
    ],
)
def test_a_table_is_known_by_the_rows_that_a_filter_passes_on(vkmill, table, piped):
    Path("t.csv").write_bytes(table.encode())
    words = ("sort", "--format", "csv", "--column", 2, "-o", "t.csv")
    assert "would replace the table" in vkmill.refusal(*words, stdin=piped)
    assert Path("t.csv").read_bytes() == table.encode()


def test_a_row_within_a_longer_one_is_not_that_row(vkmill):
    Path("old.csv").write_text("17,4\n7,41\n")
    vkmill("sort", "--format", "csv", "--column", 2, "-o", "old.csv", stdin="7,4\n8,1\n")
    assert Path("old.csv").read_text() == "1\n4\n"


def test_a_table_of_one_column_may_be_replaced(vkmill):
    Path("t.csv").write_text("price\n4\n1\n")
    vkmill("sort", "t.csv", "--column", "price", "-o", "t.csv")
    assert Path("t.csv").read_text() == "1\n4\n"
