"""Tests the cookbook's Python: its functions against NumPy, and its page against the sources."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import recipes
import search
import vkmill
from daemons import PATIENCE_SECONDS
from manual import code_blocks
from nucleus import wrong_draws

pytestmark = pytest.mark.usefixtures("default_daemon")
COOKBOOK = (Path(__file__).parents[3] / "docs/user/cookbook.md").read_text()


def test_csr():
    edges = np.random.default_rng(1).integers(5, 900, size=(3000, 2), dtype="u4")
    offsets, columns = recipes.csr(edges, 1000)
    assert offsets.tolist() == [0, *np.cumsum(np.bincount(edges[:, 0], minlength=1000))]
    assert np.array_equal(columns, edges[np.argsort(edges[:, 0], kind="stable"), 1])


@pytest.mark.parametrize("least", [50, 100])
def test_totals_and_group_by(least):
    random = np.random.default_rng(2)
    ids, values, marks = (random.integers(limit, size=3000) for limit in (40, 2**55, 100))
    expected = [values[(ids == i) & (marks >= least)].sum() for i in range(41)]
    ids, values, marks = map(vkmill.resident, (ids, values, marks))
    assert recipes.totals(ids, values, marks, least, 41).tolist() == expected
    keys, sums = recipes.group_by((ids - 20) * 2**50, values, marks, least)
    groups = [((i - 20) * 2**50, total) for i, total in enumerate(expected) if total]
    assert list(zip(keys.tolist(), sums.tolist(), strict=True)) == groups


def test_top_p():
    logits = np.random.default_rng(3).integers(-8, 8, size=(2, 300)).astype("f4") / 4
    logits[:, ::7] = -np.inf
    randoms = np.array([np.append(np.arange(0, 1, 1 / 499), np.nextafter(1, 0))] * 2)
    tokens = recipes.top_p(logits, randoms, 0.7, 0.8)
    assert not wrong_draws(logits, randoms, 0.7, 0.8, tokens)
    assert wrong_draws(logits, randoms, 0.7, 0.78, tokens)


@pytest.fixture
def embeddings(tmp_path, monkeypatch):
    """Saves a matrix of small whole numbers, whose dot products are exact, in a new folder."""
    monkeypatch.chdir(tmp_path)
    matrix = np.random.default_rng(4).integers(-9, 10, size=(200, 16)).astype("f4")
    np.save("embeddings.npy", matrix)
    return matrix


def run_search(queries):
    np.save("queries.npy", queries)
    command = [sys.executable, "-Wignore", search.__file__, "embeddings.npy", "queries.npy", "-k3"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def test_a_pool_searches_and_leaves_no_name(embeddings):
    done = run_search(embeddings[:9])
    best = np.argsort(-embeddings[:9] @ embeddings.T, kind="stable")[:, :3]
    assert (done.stdout, done.stderr) == ("".join(f"{a} {b} {c}\n" for a, b, c in best), "")
    assert not vkmill.named
    done = run_search(np.ones(5, "f4"))
    assert done.returncode == 1 and done.stderr.startswith("search.py: ")
    assert not vkmill.named


def test_a_search_sees_a_changed_file(embeddings):
    for seconds, matrix in enumerate([embeddings, -embeddings]):
        np.save("embeddings.npy", matrix)
        os.utime("embeddings.npy", (seconds, seconds))
        best = np.argmax(matrix @ embeddings[0])
        assert search.nearest("embeddings.npy", 3, embeddings[0])[0] == best
    vkmill.named.clear()


def test_the_cookbook_shows_each_function_as_it_is():
    sources = "".join(Path(module.__file__).read_text() + "\n" for module in (recipes, search))
    excerpts = code_blocks(COOKBOOK, "python")
    assert len(excerpts) == 5
    for excerpt in excerpts:
        assert f"\n{excerpt}\n" in sources
