"""check_structure.py ROOT BUILD checks the rules of structure in CONTRIBUTING.md.

It prints each breach, and then exits with 1. Calls are read from the symbols of the object files in
BUILD, so the daemon, the library, the commands and the Python module must have been built there.
"""

import graphlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

PRODUCT = ("client", "daemon", "proto", "shaders")
NOT_PRODUCT = ("client/examples",)
# A file may use its own layer and those after it. The first has the files directly in daemon/.
LAYERS = (
    "daemon",
    "daemon/transport",
    "daemon/server",
    "daemon/stats",
    "daemon/program",
    "daemon/device",
    "daemon/memory",
    "daemon/ops",
    "daemon/gpu",
    "daemon/base",
    "proto",
)
VULKAN_LAYER = "daemon/gpu"
SOURCE_SUFFIXES = (".c", ".py", ".comp", ".glsl")
# A folder should have about 16 sources at most. This leaves a little slack.
MAX_SOURCES = 18

# For each file, the files that it uses, each with the name of one symbol or header as evidence.
Uses = dict[Path, dict[Path, str]]


def files_under(root: Path, folders: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
    found = (path for folder in folders for path in (root / folder).rglob("*"))
    return sorted(path.relative_to(root) for path in found if path.suffix in suffixes)


def layer_of(path: Path) -> str:
    """Returns the file's folder in daemon/, or its top-level folder if it lies elsewhere."""
    return "/".join(path.parent.parts[: 2 if path.parts[0] == "daemon" else 1])


def includes_of(root: Path, path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (root / path).read_text(), re.MULTILINE)


def find_objects(root: Path, build: Path) -> dict[Path, Path]:
    """Returns an object file for each of the product's C files, or exits if one was not built."""
    built = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = Path(entry["directory"], words[words.index("-o") + 1])
        if output.exists():
            built[Path(entry["file"]).resolve()] = output
    sources = files_under(root, PRODUCT, (".c",))
    sources = [path for path in sources if not str(path).startswith(NOT_PRODUCT)]
    if missing := [str(path) for path in sources if root / path not in built]:
        sys.exit(f"{build} has no object file for {', '.join(missing)}")
    return {path: built[root / path] for path in sources}


def find_calls(objects: dict[Path, Path]) -> Uses:
    """Matches each function that a file uses with the file that defines it."""
    definers: dict[str, list[Path]] = defaultdict(list)
    needs = []
    for source, output in objects.items():
        listing = subprocess.check_output(["nm", "--extern-only", "-P", output], text=True)
        for name, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                needs.append((source, name))
            elif kind == "T":
                definers[name].append(source)
    calls: Uses = {source: {} for source in objects}
    for source, name in needs:
        # Two programs may define one name. A file then means the definition that lies nearest.
        shared = {len(Path(os.path.commonpath([source, by])).parts): by for by in definers[name]}
        if shared:
            calls[source].setdefault(shared[max(shared)], name)
    return calls


def check_circles(calls: Uses) -> Iterator[str]:
    remaining = {caller: set(callees) for caller, callees in calls.items()}
    while True:
        try:
            graphlib.TopologicalSorter(remaining).prepare()
            return
        except graphlib.CycleError as error:
            circle: list[Path] = error.args[1][::-1]
        steps = [f"{a} calls {calls[a][b]} in" for a, b in itertools.pairwise(circle)]
        yield f"a circle of calls: {' '.join(steps)} {circle[0]}"
        for caller, callee in itertools.pairwise(circle):
            remaining[caller].remove(callee)


def check_layers(uses: Uses, verb: str) -> Iterator[str]:
    for user, used in uses.items():
        own = layer_of(user)
        above = LAYERS[: LAYERS.index(own)] if own in LAYERS else ()
        for path, name in used.items():
            if layer_of(path) in above:
                yield f"{user} {verb} {name}, which is in the higher layer {layer_of(path)}"


def check_includes(root: Path) -> Iterator[str]:
    """Checks that includes go down, and that Vulkan's header stays in its layer."""
    includes = {path: includes_of(root, path) for path in files_under(root, PRODUCT, (".c", ".h"))}
    uses = {path: {Path(name): name for name in names} for path, names in includes.items()}
    yield from check_layers(uses, "includes")

    def reaches_vulkan(name: str, seen: frozenset[str] = frozenset()) -> bool:
        further = set(includes.get(Path(name), ())) - seen
        return name.startswith("vulkan/") or any(reaches_vulkan(n, seen | {name}) for n in further)

    for path, names in includes.items():
        for name in names:
            if layer_of(path) != VULKAN_LAYER and reaches_vulkan(name):
                yield f"{path} gets vulkan.h by including {name}, but only {VULKAN_LAYER} may"
    for layer in sorted({layer_of(path) for path in includes} - set(LAYERS)):
        if layer.startswith("daemon/"):
            yield f"{layer} is not among the layers in {Path(__file__).name}"


def check_folders(root: Path) -> Iterator[str]:
    sources = files_under(root, (*PRODUCT, "scripts", "tests"), SOURCE_SUFFIXES)
    for folder, count in Counter(path.parent for path in sources).items():
        if count > MAX_SOURCES:
            yield f"{folder} has {count} sources, more than {MAX_SOURCES}: group them by subject"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(f"usage: {sys.argv[0]} ROOT BUILD")
    root, build = (Path(word).resolve() for word in sys.argv[1:])
    calls = find_calls(find_objects(root, build))
    breaches = [
        *check_circles(calls),
        *check_layers(calls, "calls"),
        *check_includes(root),
        *check_folders(root),
    ]
    for breach in breaches:
        print(breach)
    sys.exit(bool(breaches))


if __name__ == "__main__":
    main()
