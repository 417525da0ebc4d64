"""Tests of the first C examples, and of the symbols that the library exports."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIRST = ROOT / "client/examples/first.c"


def output(*command, **variables):
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.check_output(command, env=env, text=True, timeout=120)


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("first", "1 3 6 10"),
        ("resident", "min 0, max 999, sum 499500000"),
        ("shared", "the last list starts at 2499996"),
    ],
)
def test_example(bin_dir, daemon, name, printed):
    assert output(bin_dir.parent / "examples" / name, VKMILL_ADDRESS=daemon.dir) == printed + "\n"


@pytest.mark.parametrize("page", ["README.md", "docs/user/c-api.md"])
def test_the_manual_shows_the_first_example(page):
    assert FIRST.read_text().partition("\n")[2] in (ROOT / page).read_text()


def test_the_library_exports_its_header_and_no_more(bin_dir):
    library = bin_dir.parent / "lib/libvkmill.so"
    generated = bin_dir.parent / "client/lib/include/vkmill_operations.h"
    header = (ROOT / "client/include/vkmill.h").read_text() + generated.read_text()
    declared = set(re.findall(r"^VKM_API [^(]*\b(vkm_\w+)\(", header, re.MULTILINE))
    exported = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    assert set(re.findall(r"^(?!VKMILL_)\w+", exported, re.MULTILINE)) == declared
    dynamic = output("readelf", "--dynamic", library)
    assert "[libvkmill.so.0]" in dynamic
    assert "vulkan" not in dynamic
