"""Keys that are words: how they are read, ordered and written back."""

import csv
import io
import os
import pty
import random
from collections import Counter

import pytest

COUNT = ("unique", "--counts", "--out-format", "csv")


def rows_of(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


@pytest.mark.parametrize(("name", "separator"), [("csv", ","), ("tsv", "\t"), ("text", " ")])
def test_any_word_comes_back_as_it_was(vkmill, name, separator):
    rng = random.Random(1)
    words = ["a" + "".join(rng.choices(' ,;"\n\t#é名7', k=2)) + "z" for _ in range(400)]
    table = io.StringIO()
    csv.writer(table).writerows([("id", "name"), *enumerate(words)])
    text = vkmill(*COUNT[:3], name, "--column", "name", stdin=table.getvalue())
    expected = sorted(Counter(words).items(), key=lambda pair: pair[0].encode())
    assert rows_of(text, delimiter=separator) == [[word, str(count)] for word, count in expected]


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("", "10\n9\n10.0\n", "9.0,1 10.0,2"),
        ("", "10\n9\n9b\n", "10,1 9,1 9b,1"),
        ("", "02134\n2134\n", "02134,1 2134,1"),
        ("--dtype i64", "02134\n2134\n", "2134,2"),
        ("", "True\nFalse\nTrue\n", "False,1 True,2"),
        ("", "2024-03-01\n2023-12-31\n", "2023-12-31,1 2024-03-01,1"),
        ("", f"{2**70}\n{2**70 + 1}\n", f"{2**70},1 {2**70 + 1},1"),
        ("", "bob\nann\n12\n", "12,1 ann,1 bob,1"),
        ("", "zip\n02134\n10001\n", "02134,1 10001,1"),
        ("", "paid\nTrue\nTrue\n", "True,2"),
        ("", "10\n9\u00a0\n9\n", "9,2 10,1"),
        ("--column shop", "shop\u00a0,n\nann\u00a0,1\n\u200bann,2\nTotal,3\n", "Total,1 ann,2"),
        ("--header", "name\nann\nann\n", "ann,2"),
        ("--column name", "name\nann\n Ann \nann\n", "Ann,1 ann,2"),
        ("--column town", "town;zone\nOslo;north\nRome;south\n", "Oslo,1 Rome,1"),
    ],
)
def test_a_column_is_words_unless_all_of_it_is_plain_numbers(vkmill, words, text, expected):
    assert vkmill(*COUNT, *words.split(), stdin=text).split() == expected.split()


def test_keys_that_differ_only_by_a_no_break_space_are_refused(vkmill):
    table = "town,n\nNew\u00a0York,1\nOslo,2\n"
    assert vkmill("unique", "--column", "town", stdin=table) == "New\u00a0York\nOslo\n"
    assert "'New York' also occurs with a no-break space" in vkmill.refusal(
        "unique", "--column", "town", stdin=table + "New York,3\n"
    )


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_second_header_of_joined_files_is_no_key(vkmill, mark):
    table = f"{mark}shop,cents\r\n7,1\r\n" * 2
    count = ("group-by", "--op", "count", "--out-format", "csv", "--by")
    remedy = "--keys-skip-lines 1 --keys-no-header"
    message = vkmill.refusal(*count, "shop", stdin=table)
    assert f"line 3 repeats the header; if it is data, give {remedy}" in message
    as_data = vkmill(*count, 1, *remedy.split(), stdin=table)
    assert as_data.split() == ["7,2", "shop,1"]


def test_words_in_another_encoding_are_written_as_utf8(vkmill):
    assert vkmill("unique", "--encoding", "CP1252", stdin="Köln\n".encode("cp1252")) == "Köln\n"


def test_a_word_that_could_be_a_comment_is_not_dropped(vkmill):
    table = "name,n\nann,1\n# 1 fan,2\n"
    assert "--comment" in vkmill.refusal("unique", "--column", "name", stdin=table)
    assert vkmill("unique", "--column", "name", "--comment", "none", stdin=table) == (
        '"# 1 fan"\nann\n'
    )


def test_a_spreadsheet_runs_no_word_as_a_formula(vkmill):
    words = "=1+2\n@SUM(A1)\n-5\n+a\n-\n"
    as_csv = vkmill("unique", "--out-format", "csv", stdin=words)
    assert rows_of(as_csv) == [["'+a"], ["-"], ["-5"], ["'=1+2"], ["'@SUM(A1)"]]
    assert vkmill("unique", stdin=words).split() == sorted(words.split())


def test_a_terminal_gets_no_control_character(vkmill):
    screen, terminal = pty.openpty()
    vkmill.run("unique", stdin="a\x1b[2Jb\n", stdout=terminal)
    assert os.read(screen, 100) == b"a\\x1b[2Jb\r\n"
    os.close(screen)
    os.close(terminal)
