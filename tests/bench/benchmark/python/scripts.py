"""Runs the timing scripts in another Python, which finds the built package and a private daemon."""

import argparse
import os
import sys
from pathlib import Path

from ..processes import LONG_TIMEOUT_SECONDS, Outcome, run_program
from ..runs import ROOT

# These folders hold the package `benchmark`, the cookbook's Python, and a check of its results.
IMPORT_ROOTS = [ROOT / name for name in ("tests/bench", "client/examples", "tests/examples")]


def run_python(
    options: argparse.Namespace, directory: Path, python: Path | None, *arguments: object
) -> Outcome:
    """Runs `python`, or else this Python, as a client of the daemon in `directory`."""
    env = {**os.environ, "VKMILL_ADDRESS": str(directory)}
    paths = [options.bin.parent / "python", *IMPORT_ROOTS, env.get("PYTHONPATH")]
    env["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)
    # An installed package has its bytecode cached, so the timed import must have it too.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return run_program([python or sys.executable, *arguments], LONG_TIMEOUT_SECONDS, env)
