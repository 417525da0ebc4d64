"""Tests the cookbook's programs against NumPy, and its page against the programs.

The inputs keep to few types and classes of shape, since each new kernel must be compiled.
"""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from daemons import CPU_NOTICE
from manual import assert_prints_as_shown, code_blocks
from nucleus import wrong_draws

ROOT = Path(__file__).parents[2]
COOKBOOK = (ROOT / "docs/user/cookbook.md").read_text()
BELOW_ONE = np.nextafter(1, 0)


@pytest.fixture
def shell(bin_dir, daemon, tmp_path, monkeypatch):
    """shell(*words, status=0) runs a program, found as in the cookbook, and returns its output."""
    monkeypatch.chdir(tmp_path)
    path = f"{bin_dir}:{bin_dir.parent / 'examples'}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "VKMILL_ADDRESS": str(daemon.dir)}

    def run(*words, status=0):
        done = subprocess.run(list(map(str, words)), env=env, capture_output=True, timeout=300)
        printed = CPU_NOTICE.sub("", (done.stdout + done.stderr).decode())
        assert done.returncode == status, printed
        assert "Sanitizer" not in printed
        return printed

    return run


@pytest.fixture
def example(shell):
    """example(program, *arguments) runs one of the programs, and returns its outputs.

    An argument that is an array becomes a file, and each None stands for an output.
    """

    def run(program, *arguments):
        words = list(arguments)
        for i, argument in enumerate(arguments):
            if argument is None or isinstance(argument, np.ndarray):
                words[i] = f"{i}.npy"
            if isinstance(argument, np.ndarray):
                np.save(words[i], argument)
        shell(program, *words)
        return [np.load(f"{i}.npy").tolist() for i, each in enumerate(arguments) if each is None]

    return run


def test_csr_keeps_the_lists_order_and_empty_rows(example):
    edges = np.random.default_rng(1).integers(5, 900, size=(3000, 2))
    edges[::3, 0] = 77
    offsets, columns = example("csr", np.asfortranarray(edges), None, None, 1000)
    assert offsets == [0, *np.cumsum(np.bincount(edges[:, 0], minlength=1000))]
    assert columns == edges[np.argsort(edges[:, 0], kind="stable"), 1].tolist()


@pytest.mark.parametrize(
    ("text", "vertices", "answer"),
    [
        ("# A graph\r\n# From\tTo\r\n2\t1\r\n0\t2\r\n2\t0\r\n", 4, [[0, 1, 1, 3, 3], [2, 1, 0]]),
        ("\ufeffsource,target\n2,1\n0,2\n\n2,0", 3, [[0, 1, 1, 3], [2, 1, 0]]),
        ("2.0e+00 1.0e+00\n0.0e+00 2.0e+00\n2.0e+00 0.0e+00\n", 3, [[0, 1, 1, 3], [2, 1, 0]]),
        ("# No edges\n", 2, [[0, 0, 0], []]),
        ("", 0, [[0], []]),
    ],
)
def test_csr_reads_text(example, text, vertices, answer):
    Path("edges").write_bytes(text.encode())
    assert example("csr", "edges", None, None, vertices) == answer


@pytest.mark.parametrize(
    ("rows", "groups", "least", "found"),
    [(3000, 40, 50, 40), (3000, 3000, 0, 3000), (3000, 40, 100, 0), (0, 1, 0, 0)],
)
def test_group_by(example, rows, groups, least, found):
    random = np.random.default_rng(2)
    ends = [0, -(2**63), 2**63 - 1]
    keys = np.append(ends, random.integers(-(2**63), 2**63, size=groups))[:groups]
    keys = random.permutation(np.resize(keys, rows))
    values = random.integers(-(2**55), 2**55, size=rows)
    marks = random.integers(100, size=rows)
    got_keys, sums = example("group_by", keys, values, marks, least, None, None)
    assert len(got_keys) == found and got_keys == np.unique(keys[marks >= least]).tolist()
    assert sums == [values[(keys == key) & (marks >= least)].sum() for key in got_keys]


@pytest.mark.parametrize(("rows", "count", "least"), [(3000, 41, 50), (3000, 40, 100), (0, 2, 0)])
def test_totals(example, rows, count, least):
    random = np.random.default_rng(2)
    keys, values, marks = (random.integers(limit, size=rows) for limit in (40, 2**55, 100))
    [sums] = example("totals", keys, values, marks, least, count, None)
    assert sums == [values[(keys == key) & (marks >= least)].sum() for key in range(count)]


def test_group_by_takes_rows_and_leaves_names_alone(shell):
    Path("keys").write_text("7 3 7\n")
    shell("sh", "-c", "echo 5 | vkmill put keys")
    assert shell("group_by", "keys", "keys", "keys", 0, "groups", "-") == "3\n14\n"
    assert shell("sh", "-c", "vkmill get keys && vkmill rm keys") == "5\n"


def sample(example, logits, randoms, p):
    """Returns the tokens for two rows that have the same random numbers."""
    logits, randoms = np.array(logits, np.float32), np.array([randoms] * 2, np.float64)
    return example("top_p", logits, randoms, 0.7, p, None)[0]


@pytest.mark.parametrize(
    ("p", "tokens"),
    [
        (1, [[1, 3, 4, 5], [2, 2, 2, 2]]),
        (0.5, [[1, 1, 3, 3], [2, 2, 2, 2]]),
        (0.5001, [[1, 1, 3, 4], [2, 2, 2, 2]]),
        (5e-324, [[1, 1, 1, 1], [2, 2, 2, 2]]),
    ],
)
def test_top_p_at_the_edges_of_ties_and_of_impossible_tokens(example, p, tokens):
    logits = [[-np.inf, 0, -np.inf, -0.0, 0, 0], [-np.inf, -200, 1e30, -np.inf, 0, -3e38]]
    assert sample(example, logits, [0, 0.25, 0.5, BELOW_ONE], p) == tokens


def test_top_p_draws_from_the_whole_nucleus_and_no_more(example):
    logits = np.random.default_rng(3).integers(-8, 8, size=(2, 300)).astype(np.float32) / 4
    logits[:, ::7] = -np.inf
    randoms = np.append(np.arange(0, 1, 1 / 499), BELOW_ONE)
    tokens = np.array(sample(example, logits, randoms, 0.8))
    assert not wrong_draws(logits, np.array([randoms] * 2), 0.7, 0.8, tokens)
    assert wrong_draws(logits, np.array([randoms] * 2), 0.7, 0.78, tokens)
    for row, chosen in zip(logits, tokens, strict=True):
        order = np.argsort(-row, kind="stable")
        running = np.cumsum(np.exp(row[order] / 0.7, dtype=np.float64))
        assert set(chosen) == set(order[: np.searchsorted(running, 0.8 * running[-1]) + 1])


def test_top_p_of_no_rows(example):
    assert example("top_p", np.zeros((0, 6), np.float32), np.zeros((0, 4)), 1, 1, None) == [[]]


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("csr in out out 3", "0 1\n2 3\n", "edge 1 has vertex 3, and vertices must be below 3"),
        ("csr in out out", "0 1\n-1 3\n", "in: element 2 is -1, which does not fit u32"),
        ("csr in out out", "0 4294967297\n", "element 1 is 4294967297, which does not fit u32"),
        ("csr in out out", "0 1.5\n", "element 1 is 1.5, which does not fit u32"),
        ("csr in out out", "0 1 2\n1 2 0\n", "in must have two columns"),
        ("csr in out out", "0 1\n2 x\n", "in: line 2, column 2: 'x' is not a number"),
        ("csr in out out many", "0 1\n", "VERTICES is 'many'"),
        ("csr in out ./out", "0 1\n", "both results would go to out"),
        ("csr in out absent/out", "0 1\n", "absent/out"),
        ("csr in out out.npz", "0 1\n", "out.npz: name it .npy"),
        ("csr absent out out", "", "absent: cannot open"),
        ("csr in", "", "usage: csr EDGES"),
        ("group_by in in half 0 out out", "1\n2\n", "differ in length: 2, 2 and 1 rows"),
        ("group_by in @absent in 0 out out", "1\n", "absent"),
        ("group_by in in in 0 out out", "1 2\n3 4\n", "in is not one column"),
        ("group_by in in in low out out", "1\n", "LEAST is 'low'"),
        ("totals in in in 0 2 out", "1\n2\n", "index"),
        ("totals in in in 0 -1 out", "1\n", "COUNT is '-1'"),
        ("top_p in half 1 0 out", "1 2\n", "P is 0, outside (0, 1]"),
        ("top_p in half 1 1.5 out", "1 2\n", "P is 1.5, outside (0, 1]"),
        ("top_p in half 1 nan out", "1 2\n", "P is nan, outside (0, 1]"),
        ("top_p in half 0 1 out", "1 2\n", "TEMPERATURE is 0"),
        ("top_p in half 1 1 out", "1 2\n3 4\n", "2 rows of logits, and 1 of random numbers"),
        ("top_p in half 1 1 out", "1 nan\n", "row 0 has the logit nan"),
        ("top_p in half 1 1 out", "1 1e39\n", "does not fit f32"),
        ("top_p in half 1 1 out", "-inf -inf\n", "row 0 has no logit above -inf"),
        ("top_p half in 1 1 out", "1\n", "row 0 has the random number 1, outside [0, 1)"),
    ],
)
def test_bad_input(shell, command, text, message):
    Path("in").write_text(text)
    Path("half").write_text("0.5\n")
    assert message in shell(*command.split(), status=1)
    assert not Path("out").exists()


def test_the_cookbook_shows_each_chain_as_it_is():
    excerpts = code_blocks(COOKBOOK, "c")
    for name, excerpt in zip(("totals", "csr", "top_p"), excerpts, strict=True):
        source = (ROOT / f"client/examples/{name}.c").read_text()
        chain = re.search(r"vkm_chain_create.*?\n(.*?)    while", source, re.DOTALL)[1]
        assert excerpt == textwrap.dedent(chain)


def test_the_cookbooks_commands_print_what_it_shows(shell):
    sessions = "".join(code_blocks(COOKBOOK, "console"))
    assert_prints_as_shown(sessions, lambda line: shell("sh", "-c", line))
