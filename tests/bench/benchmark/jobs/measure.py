"""Measures the parts `jobs` and `examples`, by running time_jobs.py for each side in turn."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from ..daemon import private_daemon
from ..python.scripts import run_python
from ..runs import Figures, on_gpu
from .rows import OWN_SIDES, SIDES, Row

# Each form of a job is timed for this share of --seconds.
TIME_SHARE = 0.25


def time_side(
    options: argparse.Namespace, directory: Path, run: Figures, side: str, names: list[str]
) -> list[str]:
    """Adds one side's figures to the run, and returns its errors.

    After a job fails, the rest get a new process and a new daemon, since either may be broken.
    """
    python = options.numpy if side in (*OWN_SIDES, "numpy") else options.python
    script = ["-m", f"{__package__}.time_jobs", side, "gpu" if on_gpu(run) else "cpu"]
    script += [str(options.shrink), str(TIME_SHARE * options.seconds)]
    script += [str(options.bin.parent), str(directory.parent)]
    errors: list[str] = []
    while names:
        with private_daemon(options, directory) if side in OWN_SIDES else nullcontext():
            outcome = run_python(options, directory, python, *script, *names)
        if not outcome.objects():
            return [*errors, f"**{SIDES[side]} is missing**: {outcome.failure}"]
        facts, *timed = outcome.objects()
        run["releases"][side] = facts["release"]
        run["read_gb_per_second"] = max(run["read_gb_per_second"], facts["read_gb_per_second"])
        for name, figures in zip(names, timed, strict=False):
            run["jobs"].setdefault(name, {})[side] = figures
        if names := names[len(timed) :]:
            run["jobs"].setdefault(names[0], {})[side] = {"failed": True}
            errors.append(f"**{SIDES[side]} failed** on `{names.pop(0)}`: {outcome.failure}")
    return errors


def measure(
    rows: dict[str, Row], options: argparse.Namespace, scratch: Path, run: Figures
) -> list[str]:
    chosen = [name for name in options.jobs or rows if name in rows]
    run |= {"jobs": {name: {} for name in chosen}, "releases": {}, "read_gb_per_second": 0}
    errors = []
    for side in options.sides:
        names = [name for name in chosen if side in rows[name].sides]
        if side in OWN_SIDES:
            errors += time_side(options, scratch / "run", run, side, names)
        else:
            names = list(dict.fromkeys(rows[name].like or name for name in names))
            run["notes"] += time_side(options, scratch / "run", run, side, names)
    return errors
