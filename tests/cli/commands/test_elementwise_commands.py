"""where, arange, fill, scatter and map's operators: what the command infers for each."""

from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same_bits

FILES = {
    "orders.csv": "price,paid,fee\n20,True,0.5\n5,False,1.5\n8,True,2.5\n",
    "row.txt": "1 0 1\n",
    "square.txt": "1 2 3\n4 5 6\n7 8 9\n",
    "column.txt": "1\n0\n1\n",
    "gaps.txt": "1\nNA\n0\n",
    "zeros.txt": "0\n0\n0\n",
    "at.txt": "2 0 2\n",
    "halves.txt": "0.5 1.5 2.5\n",
}


@pytest.fixture(autouse=True)
def files(vkmill):
    for name, text in FILES.items():
        Path(name).write_text(text)
    np.save("small.npy", np.zeros(3, np.int32))
    np.save("halves.npy", [0.5, 1.5, 2.5])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("where --column paid --a-column price --scalar 0 orders.csv", "20 0 8"),
        ("where --column paid --a-column price --b-column fee orders.csv", "20.0 1.5 8.0"),
        ("where row.txt gaps.txt --scalar -1", "1.0 -1.0 0.0"),
        ("where row.txt square.txt --scalar 0", "1 0 3 4 0 6 7 0 9"),
        ("where column.txt --shape 3,1 square.txt --scalar 0", "1 2 3 0 0 0 7 8 9"),
        ("arange --length 3", "0 1 2"),
        ("arange --length 3 --start 1 --step -0.5", "1.0 0.5 0.0"),
        ("arange --length 0", ""),
        ("fill --value -7 --length 2", "-7 -7"),
        ("fill --value nan", "nan"),
        ("scatter zeros.txt at.txt row.txt", "0 0 1"),
        ("scatter --op add zeros.txt at.txt halves.txt", "1.5 0.0 3.0"),
        ("scatter --op add zeros.txt at.txt --scalar 0.5", "0.5 0.0 1.0"),
        ("scatter --op add small.npy at.txt row.txt", "0 0 2"),
        ("scatter --column paid orders.csv at.txt --scalar 300", "300 0 300"),
        ("scatter small.npy at.txt halves.npy --out-dtype i32", "1 0 2"),
        ("map --op neg --column paid orders.csv", "-1 0 -1"),
        ("map --op pow --scalar -1 --out-dtype f64 --column price orders.csv", "0.05 0.2 0.125"),
        ("map --op mod --scalar -3 --column price orders.csv", "-1 -1 -1"),
        ("map --op isnan gaps.txt", "0 1 0"),
    ],
)
def test_text_gives_the_numbers_that_it_should(vkmill, words, expected):
    assert vkmill(*words.split()).split() == expected.split()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("where gaps.txt zeros.txt --scalar 0", "gaps.txt: line 2, column 1: the value is missing"),
        ("where column.txt square.txt --scalar 0", "give --shape 3 for every row"),
        ("where row.txt at.txt halves.txt --a-dtype i32", "follows --a-dtype; --b-dtype picks"),
        ("where row.txt at.txt 5", "give --scalar 5"),
        ("scatter small.npy at.txt halves.txt", "small.npy holds i32, which could change"),
        ("scatter small.npy at.txt halves.npy", "--out-dtype f64"),
        ("scatter small.npy at.txt --scalar 3000000000", "--out-dtype i32 to cut"),
        ("scatter zeros.txt gaps.txt --scalar 1", "the value is missing"),
        ("scatter --column price orders.csv at.txt --scalar 1 -o orders.csv", "replace the table"),
        ("map --op pow --scalar -1 at.txt", "negative power is a fraction"),
        ("arange --length -1", "length"),
    ],
)
def test_a_likely_mistake_is_refused(vkmill, words, cause):
    assert cause in vkmill.refusal(*words.split())


def test_where_reads_its_condition_and_values_from_one_pipe(vkmill):
    words = "where --column paid --a-column price --scalar 0 --skip-missing"
    assert vkmill(*words.split(), stdin="price,paid\n3,true\n,true\n4,false\n5,\n") == "3\n0\n"


def test_where_keeps_the_type_of_a_and_b(vkmill):
    words = "where row.txt at.txt halves.txt --a-dtype f32 -o out.npy"
    vkmill(*words.split())
    assert_same_bits(np.load("out.npy"), np.float32([[2, 1.5, 2]]))


def test_scatter_is_numpys_and_counts_its_indices(vkmill):
    rng = np.random.default_rng(4)
    totals, at, values = (
        rng.integers(0, 9, 20),
        rng.integers(-20, 20, 500),
        rng.integers(0, 99, 500),
    )
    for name, array in ("totals.npy", totals), ("at.npy", at), ("values.npy", values):
        np.save(name, array)
    words = "scatter --op add totals.npy at.npy values.npy -o totals.npy --counts-out n.npy"
    vkmill(*words.split())
    np.add.at(totals, at, values)
    assert_same_bits(np.load("totals.npy"), totals)
    assert np.load("n.npy").tolist() == np.bincount(at % 20, minlength=20).tolist()
