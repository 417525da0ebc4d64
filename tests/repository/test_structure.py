"""Tests that scripts/check_structure.py catches each breach, in a tiny project made for it."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_structure.py"


def function(name, *callees):
    declarations = "".join(f"void {callee}(void);" for callee in callees)
    body = "".join(f"{callee}();" for callee in callees)
    return f"{declarations} void {name}(void) {{ {body} }}"


SOUND = {
    "daemon/main.c": function("start", "admit", "parse"),
    "daemon/options.c": function("parse"),
    "daemon/server/admit.c": function("admit", "submit"),
    "daemon/server/admit.h": '#include "daemon/gpu/queue.h"',
    "daemon/gpu/queue.c": function("submit"),
    "daemon/gpu/queue.h": "#include <stdint.h>",
    "daemon/gpu/loader.h": "#include <vulkan/vulkan.h>",
    # Another program has the same names, and calls them in the other order.
    "client/cli/options.c": function("parse", "start"),
    "client/cli/start.c": function("start"),
    **{f"tests/many/test_{number}.py": "" for number in range(18)},
}


def check(root, files, unbuilt=()):
    """Writes and compiles the files, and returns the script's CompletedProcess."""
    commands = []
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if path.suffix == ".c":
            words = ["cc", "-o", f"{len(commands)}.o", "-c", str(path)]
            commands.append(
                {"directory": str(root), "command": shlex.join(words), "file": words[-1]}
            )
            if name not in unbuilt:
                subprocess.run(words, cwd=root, check=True)
    (root / "compile_commands.json").write_text(json.dumps(commands))
    return subprocess.run([sys.executable, SCRIPT, root, root], capture_output=True, text=True)


def test_a_sound_project_passes(tmp_path):
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


BREACHES = {
    "a circle": (
        {f"client/lib/{a}.c": function(a, b) for a, b in ["ab", "bc", "ca"]},
        ["a circle of calls", "a.c calls b in client/lib/b.c", "c.c calls a in client/lib/a.c"],
    ),
    "a call up": (
        {"daemon/gpu/frame.c": function("record", "admit")},
        ["daemon/gpu/frame.c calls admit", "higher layer daemon/server"],
    ),
    "an include up": (
        {"daemon/ops/scan/plan.h": '#include "daemon/options.h"'},
        ["daemon/ops/scan/plan.h includes daemon/options.h"],
    ),
    "vulkan.h": (
        {"client/lib/a.h": "#include <vulkan/vulkan.h>"},
        ["client/lib/a.h gets vulkan.h"],
    ),
    "vulkan.h through a header": (
        {"daemon/server/a.h": '#include "daemon/gpu/loader.h"'},
        ["daemon/server/a.h gets vulkan.h by including daemon/gpu/loader.h"],
    ),
    "an unknown layer": ({"daemon/misc/a.h": ""}, ["daemon/misc is not among the layers"]),
    "a crowded folder": ({"tests/many/one_more.comp": ""}, ["tests/many has 19 sources"]),
    "a folder crowded by GLSL": ({"tests/many/one_more.glsl": ""}, ["tests/many has 19 sources"]),
}


@pytest.mark.parametrize("name", BREACHES)
def test_each_breach_is_reported(tmp_path, name):
    files, phrases = BREACHES[name]
    result = check(tmp_path, SOUND | files)
    [line] = result.stdout.splitlines()
    assert result.returncode == 1 and all(phrase in line for phrase in phrases), line


def test_a_source_that_was_not_built_fails_the_check(tmp_path):
    result = check(tmp_path, SOUND, unbuilt=["daemon/options.c"])
    assert result.returncode == 1 and "no object file for daemon/options.c" in result.stderr
