#!/usr/bin/env python3
"""Draws the charts and tables of docs/user/speed/ from the results.json there.

Each FILE is the output of `./run bench --json FILE`. The files' runs first replace all that
results.json holds of the same parts. If a part has several runs, the charts use the first, except
that each group of the part `plain` comes from the first run that has it.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from benchmark import runs
from benchmark.charts.charts import CHARTS
from benchmark.markdown import bullets, paragraphs
from benchmark.parts import PARTS
from benchmark.runs import Figures

FOLDER = runs.ROOT / "docs/user/speed"
RESULTS = "results.json"
# The results map each part's name to its runs.
Results = dict[str, list[Figures]]

# Of each kernel case and each measurement of the service, only these keys are published.
CASE_KEYS = {
    *("name", "operation", "dtype", "shape", "traffic", "random", "keys", "segments"),
    *("ns", "baseline_ns", "neighbours"),
}
SERVICE_KEYS = {
    *("jobs_per_second", "p50_us", "p99_us", "mean_batch", "cpu_us", "error"),
    *("seconds", "asked_seconds", "unsent", "device_bytes", "input_gb_per_second"),
    *("to_device_gb_per_second", "each_way_gb_per_second", "cpu_percent", "loop_cpu_percent"),
    *("bytes_per_client", "device_bytes_per_client", "gpu_growth_bytes", "clients"),
    *("max_us", "polled_share", "noise_jobs_per_second", "kernels_per_second"),
    *("daemon_jobs_per_second", "child_cpu_percent", "bare_cpu_percent", "gpu_percent"),
    "submissions",
}
INTRODUCTION = """\
# Speed: the full tables

`tests/bench/publish.py` generates this page from [results.json](results.json). [Speed](../speed.md)
has the charts, and [The benchmark](../../dev/benchmark.md) says how each side is timed and how a
kernel's case is named. A speed above 1 means that vkmill is faster, and a loss is in bold."""


def select(figures: Figures, keys: set[str]) -> Figures:
    return {key: value for key, value in figures.items() if key in keys and value is not None}


def compact_case(case: Figures) -> Figures:
    """Keeps the keys that the tables need, which are few for a random shape or a neighbour."""
    kept = select(case, CASE_KEYS - ({"dtype", "shape"} if case.get("random") else set()))
    if "neighbours" in case:
        kept["neighbours"] = [select(c, {"name", "traffic", "ns"}) for c in case["neighbours"]]
    return kept


def compact(run: Figures) -> Figures:
    """Drops the targets and the diagnostics from a run."""
    run = {key: value for key, value in run.items() if key != "errors"}
    if "cases" in run:
        # A baseline's remark on one case is a diagnostic too.
        run["notes"] = [note for note in run["notes"] if not note.startswith("On `")]
        run["cases"] = [compact_case(case) for case in run["cases"]]
    if "figures" in run:
        run["figures"] = {name: select(f, SERVICE_KEYS) for name, f in run["figures"].items()}
    return run


def to_json(value: Any, levels: int = 4, indent: str = "") -> str:
    """Formats JSON with a line for each item of the outer levels, so a measurement has a line."""
    if not levels or not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    keys = [f"{json.dumps(key)}: " if isinstance(value, dict) else "" for key in value]
    items = value.values() if isinstance(value, dict) else value
    lines = ",\n".join(
        f"{indent} {key}{to_json(item, levels - 1, indent + ' ')}"
        for key, item in zip(keys, items, strict=True)
    )
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{lines}\n{indent}{closing}"


def read_runs(paths: list[Path]) -> Results:
    """Reads the benchmark's files, with floats rounded to five digits."""
    results: Results = {}
    for path in paths:
        text = path.read_text(encoding="utf-8")
        for part, run in json.loads(text, parse_float=lambda n: float(f"{float(n):.5g}")).items():
            if part not in PARTS or not isinstance(run, dict):
                raise ValueError(f"{path} is not the output of ./run bench --json")
            if run.get("errors") != []:
                raise ValueError(f"{path}: the part {part} failed or was cut short")
            if not runs.is_representative(run):
                raise ValueError(f"{path}: the part {part} was shrunk or ran on a CPU")
            results.setdefault(part, []).append(compact(run))
    return results


def tables(results: Results) -> str:
    blocks = [INTRODUCTION]
    for name, part in PARTS.items():
        blocks += [f"## {part.title}"] if name in results else []
        for run in results.get(name, []):
            blocks += [f"```sh\n{run['command']}\n```", bullets(runs.notes(run))]
            blocks += part.report(run, False)
    return paragraphs(blocks) + "\n"


def generate(results: Results) -> dict[str, str]:
    """Returns the text of every file of the folder, by the file's name."""
    first = {part: part_runs[0] for part, part_runs in results.items()}
    groups: dict[str, Figures] = {}
    for run in results["plain"]:
        for side, measured in run["seconds"].items():
            groups[side] = measured | groups.get(side, {})
    first["plain"] = first["plain"] | {"seconds": groups}
    files = {RESULTS: to_json(results) + "\n", "tables.md": tables(results)}
    return files | {name: chart for name, draw in CHARTS.items() if (chart := draw(first))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="new runs")
    options = parser.parse_args()
    try:
        results = json.loads((FOLDER / RESULTS).read_text(encoding="utf-8"))
        results |= read_runs(options.files)
    except (OSError, ValueError) as error:
        sys.exit(f"publish.py: {error}")
    for name, text in generate(results).items():
        (FOLDER / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
