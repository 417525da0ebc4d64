"""Tests that whatever a release has offered stays.

The files beside this one are only ever added to: record.py and signatures.py print new entries.
The build compiles api.c, which pins the functions' types, the structs and the constants.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import msgpack
from daemons import PLAIN_BUILD

HERE = Path(__file__).parent
# Under these keys of a reply, only the names and types are fixed.
FIGURES = {"stats", "release", "limits", "message"}
# These keys depend on the machine and on what has happened, or may be dropped.
UNPROMISED = {"errors", "devices", "dtypes", "subgroup_size", "single_pass_scan", "pipelines"}


def test_the_exported_symbols(bin_dir):
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols"]
    listed = subprocess.check_output([*command, bin_dir.parent / "lib/libvkmill.so"], text=True)
    exported = {name.replace("@@", "@") for name in listed.split() if name[:7] != "VKMILL_"}
    text = (HERE / "api.c").read_text()
    parts = re.split(r"/\* Since (VKMILL_[\d.]+) \*/", text)[1:]
    pinned = {
        f"{name}@{version}"
        for version, declarations in zip(parts[::2], parts[1::2], strict=True)
        for name in re.findall(r"\b(vkm_\w+)\(", declarations)
    }
    assert exported == pinned


def test_the_python_names():
    """A later release may add parameters, and may also take a keyword by its position."""
    env = {**os.environ, "PYTHONPATH": str(PLAIN_BUILD / "python")}
    printed = subprocess.check_output([sys.executable, HERE / "signatures.py"], env=env, text=True)
    offered = {line.split()[0]: line.split()[1:] for line in printed.splitlines()}
    for name, *parameters in map(str.split, (HERE / "python.txt").read_text().splitlines()):
        positional = [each for each in parameters if each[0] != "*"]
        assert offered[name][: len(positional)] == positional, name
        keywords = {each.lstrip("*") for each in offered[name]}
        assert {each.lstrip("*") for each in parameters} <= keywords, name


def test_the_flags(command):
    for line in (HERE / "flags.txt").read_text().splitlines():
        words, flags = (part.split() for part in line.split(":"))
        if words[0] == "vkmill":
            offered = command("__complete", *words[1:], "-").stdout.split()
        else:
            offered = re.findall(r"--[a-z-]+", command("--help", program=words[0]).stdout)
        assert set(flags) <= set(offered), words


def assert_covers(reply, recorded, exact):
    """A later daemon may add keys, and entries to a list of names."""
    assert type(reply) is type(recorded)
    if isinstance(recorded, dict):
        for key in recorded.keys() - UNPROMISED:
            assert_covers(reply[key], recorded[key], exact and key not in FIGURES)
    elif isinstance(recorded, list) and exact:
        for pair in zip(reply, recorded, strict=True):
            assert_covers(*pair, exact)
    elif isinstance(recorded, list):
        assert all(entry in reply for entry in recorded)
    else:
        assert reply == recorded or not exact


def replay(client, exchanges):
    """Replays a conversation with new handles, which like the old always take nine bytes."""
    handles = {}
    for request, recorded in ([bytes.fromhex(text) for text in pair] for pair in exchanges):
        for old, new in handles.items():
            request = request.replace(msgpack.packb(old), msgpack.packb(new))
        reply, expected = client.exchange(request), msgpack.unpackb(recorded)
        assert reply["status"] == expected["status"], (msgpack.unpackb(request), reply)
        if "buffer" in expected:
            handles[expected.pop("buffer")] = reply["buffer"]
        assert_covers(
            reply, expected, msgpack.unpackb(request)["command"] not in ("hello", "status")
        )


def test_the_recorded_messages(daemon, connect):
    conversations = [
        json.loads(line) for line in (HERE / "messages.jsonl").read_text().splitlines()
    ]
    assert len(conversations) > 20
    for conversation in conversations:
        with connect(daemon) as client:
            if conversation["name"] != "by hand":
                client.call("hello")
            replay(client, conversation["exchanges"])
