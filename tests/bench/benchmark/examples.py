"""The part `examples`: the cookbook's programs beside one CPU core, by time_examples.py."""

import argparse
from pathlib import Path

from .daemon import private_daemon
from .markdown import bullets, figure, speedup, table
from .python.scripts import run_python
from .runs import ROOT, Figures, is_representative
from .targets import verdict

SCRIPT = ROOT / "tests/examples/time_examples.py"
# A warm run should be at least this many times as fast as one core.
TARGETS = {"csr": 20, "group_by": 20, "top_p": 10}


def measure(options: argparse.Namespace, scratch: Path, run: Figures) -> list[str]:
    directory = scratch / "run"
    script = [SCRIPT, "--json", "--build", options.bin.parent, f"--shrink={options.shrink}"]
    script += [f"--seconds={options.seconds}", *(["--pause=0"] if options.shrink > 1 else [])]
    with private_daemon(options, directory):
        outcome = run_python(options, directory, options.numpy, *script)
    run["programs"] = {program.pop("name"): program for program in outcome.objects()}
    return [outcome.failure] if outcome.failure else []


def report(run: Figures, internal: bool) -> list[str]:
    rows = []
    for name, program in run["programs"].items():
        for timed, (own, core) in program["ms"].items():
            row = {
                "program": f"`{name}`",
                "timed": timed,
                "vkmill ms": figure(own),
                "one core ms": figure(core),
                "speed / one core": speedup(core / own),
            }
            if internal:
                judgement = verdict(core / own, TARGETS[name], is_representative(run))
                row["target"] = f"{TARGETS[name]} x {judgement}" if timed == "warm" else ""
            rows.append(row)
    inputs = bullets(f"`{name}`: {program['note']}" for name, program in run["programs"].items())
    return [table(rows, "Times run from input in host memory to the answer there."), inputs]
