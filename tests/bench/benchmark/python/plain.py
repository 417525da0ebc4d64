"""The part `plain`: first calls and plain Python, beside PyTorch and all the CPU's cores."""

import argparse
import os
import time
from pathlib import Path
from typing import NamedTuple

from ..daemon import private_daemon
from ..markdown import figure, speedup, table
from ..runs import Figures, is_representative, ratio
from ..targets import verdict
from .scripts import run_python

DAEMON_AGE_SECONDS, PAUSE_SECONDS = 10, 6
GROUPS = ("first", "resident", "ordinary", "paused")
SIDES = ("vkmill", "torch", "cores")
# Drivers keep compiled kernels in the folders that these variables name.
CACHE_VARIABLES = ("XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH")


class Work(NamedTuple):
    """A row of the report. `group` and `key` locate its time in time_plain.py's output."""

    group: str
    key: str
    title: str
    target: float = 0  # The least speed as a ratio to PyTorch's on the GPU, or 0 for no target.
    target_ms: float = 0  # The longest time, or 0 for no target.


WORKS = (
    Work("first", "all", "150 first calls of new shapes", 0.5),
    Work("first", "median", "the median first call"),
    Work("first", "slowest", "the slowest first call", target_ms=50),
    Work("resident", "exp", "`exp(a)` of 2^26 resident f32", 0.85),
    Work("resident", "divide", "`a / b`", 0.85),
    Work("resident", "expression", "`((a-b)*(a-b)*0.5+a).sum()`", 0.85),
    Work("resident", "filter", "`a[a > 1].sum()`", 0.85),
    Work("resident", "transposed sum", "`m.T.sum(1)` of (65536, 1024) f32", 0.75),
    Work("resident", "sliced sum", "`m[:, :1000].sum(1)`", 0.75),
    Work("resident", "transpose", "`m.T.copy()`", 0.75),
    Work("resident", "small", "`a + a` of 1,000 elements, waited for", 1 / 3),
    Work("resident", "chain", "1,000 such in a chain, then a read", 0.5),
    Work("paused", "sort", "sort of 2^26 resident i64, after a pause", 0.5),
    Work("paused", "filter", "`a[a > 1].sum()`, after a pause", 0.5),
)
ORDINARY_DTYPES = {"sort": "i32", "cumsum": "f32"}


def time_side(options: argparse.Namespace, side: str, directory: Path) -> dict[str, Figures]:
    python = options.numpy if side == "vkmill" else options.python
    # The cores have no state to lose in a pause.
    pause = 0 if side == "cores" else PAUSE_SECONDS / options.shrink
    script = ["-m", f"{__package__}.time_plain", side]
    settings = [options.seed or 1, options.shrink, options.seconds, pause]
    return {
        group: run_python(options, directory, python, *script, group, *settings).figures()
        for group in options.groups
    }


def pop_errors(groups: dict[str, Figures]) -> list[str]:
    """Removes the errors from one side's figures, and returns them."""
    return sorted({figures.pop("error") for figures in groups.values() if "error" in figures})


def measure(options: argparse.Namespace, scratch: Path, run: Figures) -> list[str]:
    """Times vkmill on a daemon that starts with empty caches, and ends before the baselines run."""
    directory = scratch / "run"
    (scratch / "caches").mkdir()
    empty_caches = {**os.environ, **dict.fromkeys(CACHE_VARIABLES, str(scratch / "caches"))}
    with private_daemon(options, directory, env=empty_caches):
        time.sleep(DAEMON_AGE_SECONDS / options.shrink)
        sides = run["seconds"] = {"vkmill": time_side(options, "vkmill", directory)}
    for side in SIDES[1:] if options.peers in ("all", "torch") else ():
        sides[side] = time_side(options, side, directory)
        run["notes"] += [f"The side `{side}` lacks figures: {e}" for e in pop_errors(sides[side])]
    return pop_errors(sides["vkmill"])


def ordinary_work(key: str) -> Work:
    """Describes a key of the group `ordinary`, such as `sort 65536`."""
    name, size = key.split()[0], int(key.split()[1])
    length = f"2^{size.bit_length() - 1}" if size.bit_count() == 1 else f"{size:,}"
    return Work("ordinary", key, f"{name} of {length} ordinary {ORDINARY_DTYPES[name]}", 1)


def seconds(run: Figures, work: Work) -> list[float]:
    """Returns the work's time on each of SIDES, or 0 where it was not measured."""
    return [run["seconds"].get(side, {}).get(work.group, {}).get(work.key, 0) for side in SIDES]


def target_cell(work: Work, own: float, torch: float, judged: bool) -> str:
    if work.target_ms:
        return f"{work.target_ms:g} ms {verdict(own * 1e3, work.target_ms, judged, at_most=True)}"
    if work.target:
        return f"{work.target:.2f} x {verdict(ratio(torch, own) or None, work.target, judged)}"
    return ""


def report(run: Figures, internal: bool) -> list[str]:
    measured = run["seconds"]["vkmill"]
    works = [work for work in WORKS if measured.get(work.group)]
    works += map(ordinary_work, sorted(measured.get("ordinary", ()), key=lambda k: k.split()[0]))
    rows = []
    for work in works:
        own, torch, cores = seconds(run, work)
        row = {
            "work": work.title,
            "vkmill µs": figure(own * 1e6),
            "PyTorch µs": figure(torch * 1e6),
            "all cores µs": figure(cores * 1e6),
            "speed / PyTorch": speedup(ratio(torch, own)),
            "speed / all cores": speedup(ratio(cores, own)),
        }
        if internal:
            row["target"] = target_cell(work, own, torch, is_representative(run))
        rows.append(row)
    lead = (
        "Times are by the client's clock. An *ordinary* array is a NumPy array, and so is its "
        f"result. A pause lasts {PAUSE_SECONDS} s."
    )
    return [table(rows, lead)]
