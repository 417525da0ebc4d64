"""Tests that the manual's links and anchors resolve, and that the paths which it names exist."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
)
CONTRIBUTORS_PAGES = [page for page in PAGES if page.startswith(("docs/dev/", "CONTRIBUTING"))]
# A path may start at the root, or at one of these folders.
BASES = [ROOT, ROOT / "daemon", ROOT / "client", ROOT / "shaders", ROOT / "tests"]


def prose_of(path):
    """Returns a page's text without its fenced blocks of code."""
    return re.sub(r"^ *```.*?^ *```", "", path.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(path):
    """Yields the anchors that GitHub gives to a page's headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*)", prose_of(path), re.MULTILINE):
        text = re.sub(r"\]\(.*?\)", "", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(path):
    text = re.sub(r"`[^`\n]*`", "", prose_of(path))
    for link in re.findall(r"\]\(([^)\s]+)", text):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if ":" in name:
            continue
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def missing_paths(path):
    """Yields each path of the repository in backticks that matches no file.

    A word may be a glob, and a part in capitals, as in `daemon/ops/NAME`, stands for any name.
    """
    for word in " ".join(re.findall(r"`([^`]+)`", prose_of(path))).split():
        if not re.fullmatch(r"\.?[\w-]+/[\w./*-]*", word) or word.startswith("build/"):
            continue
        pattern = re.sub(r"\b[A-Z]+\b", "*", word.rstrip("/"))
        bases = [base for base in BASES if (base / word.split("/")[0]).is_dir()]
        is_source = word.endswith((".c", ".h", ".py", ".sh", ".comp", ".glsl"))
        if (bases or is_source) and not any(list(base.glob(pattern)) for base in bases):
            yield word


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    assert list(broken_links(ROOT / page)) == []


@pytest.mark.parametrize("page", CONTRIBUTORS_PAGES)
def test_named_paths_exist(page):
    assert list(missing_paths(ROOT / page)) == []


def test_the_checks_find_what_is_wrong(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `run` command\n[a](#the-run-command) [b](page.md#gone) [c](gone.md) [d](a:b)\n"
        "`daemon/main.c` `daemon/gone.c` `gone/file.c` `gpu/*.c` `daemon/ops/NAME/` `and/or`\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]
    assert list(missing_paths(page)) == ["daemon/gone.c", "gone/file.c"]
