"""The examples, and the library as a user installs it and builds against it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIRST = ROOT / "client/examples/first.c"
PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(vkmill 0.1 REQUIRED)
add_executable(first "{FIRST}")
target_link_libraries(first vkmill::vkmill)
"""


def output(*command, **variables):
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.check_output(command, env=env, text=True, timeout=120)


@pytest.fixture(scope="module")
def prefix(bin_dir, tmp_path_factory):
    """An installed tree that has since been moved."""
    place = tmp_path_factory.mktemp("install")
    output("cmake", "--install", bin_dir.parent, "--prefix", place / "before")
    return (place / "before").rename(place / "after")


@pytest.fixture(scope="module")
def library(prefix):
    [path] = prefix.rglob("libvkmill.so")
    return path


@pytest.fixture(scope="module")
def flags(library):
    """A sanitized library needs a sanitized program."""
    sanitized = "libasan" in output("readelf", "--dynamic", library)
    return ["-Wall", "-Wextra", "-Werror", *(["-fsanitize=address,undefined"] * sanitized)]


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


def test_the_manual_shows_the_first_example():
    assert FIRST.read_text().partition("\n")[2] in (ROOT / "docs/c-api.md").read_text()


def test_pkg_config(library, flags, daemon, tmp_path):
    search = {"PKG_CONFIG_LIBDIR": library.parent / "pkgconfig"}
    found = shlex.split(output("pkg-config", "--cflags", "--libs", "vkmill", **search))
    output("cc", "-std=c99", "-pedantic", *flags, FIRST, "-o", tmp_path / "first", *found)
    printed = output(tmp_path / "first", VKMILL_ADDRESS=daemon.dir, LD_LIBRARY_PATH=library.parent)
    assert printed == "1 3 6 10\n"


def test_find_package(prefix, flags, daemon, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    build = tmp_path / "build"
    options = ["-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    output("cmake", "-S", tmp_path, "-B", build, *options, CFLAGS=" ".join(flags))
    output("cmake", "--build", build)
    assert output(build / "first", VKMILL_ADDRESS=daemon.dir) == "1 3 6 10\n"


def test_the_library_exports_its_header_and_no_more(prefix, library):
    header = (prefix / "include/vkmill.h").read_text()
    declared = set(re.findall(r"^VKM_API [^(]*\b(vkm_\w+)\(", header, re.MULTILINE))
    exported = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    assert set(exported.split()) == declared
    dynamic = output("readelf", "--dynamic", library)
    assert "[libvkmill.so.0]" in dynamic
    assert "vulkan" not in dynamic
