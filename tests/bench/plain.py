"""The benchmark's first part: first calls and plain Python, beside PyTorch and all the cores."""

import argparse
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import tables
from binding import package_environment
from programs import Failure, finish, private_daemon
from results import Figures, ratio
from service import find_device
from tables import figure, table

HERE = Path(__file__).parent
PATIENCE_SECONDS = 600
DAEMON_AGE_SECONDS, PAUSE_SECONDS = 10, 6
SLOWEST_FIRST_CALL_SECONDS = 0.05
GROUPS = ("first", "resident", "ordinary", "paused")
# Drivers keep compiled kernels in these folders.
CACHE_VARIABLES = ("XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH")


class Row(NamedTuple):
    group: str
    key: str
    work: str
    target: float = 0  # the least speed beside PyTorch on the GPU


ROWS = (
    Row("first", "all", "150 first calls of new shapes", 0.5),
    Row("first", "median", "their median"),
    Row("first", "slowest", "the slowest of them"),
    Row("resident", "exp", "`exp(a)` of 2^26 resident f32", 0.85),
    Row("resident", "divide", "`a / b`", 0.85),
    Row("resident", "expression", "`((a-b)*(a-b)*0.5+a).sum()`", 0.85),
    Row("resident", "filter", "`a[a > 1].sum()`", 0.85),
    Row("resident", "transposed sum", "`m.T.sum(1)` of (65536, 1024) f32", 0.75),
    Row("resident", "sliced sum", "`m[:, :1000].sum(1)`", 0.75),
    Row("resident", "transpose", "`m.T.copy()`", 0.75),
    Row("resident", "small", "`a + a` of 1,000 elements, waited for", 1 / 3),
    Row("resident", "chain", "1,000 such, each using the last, then a read", 0.5),
    Row("paused", "sort", "sort of 2^26 resident i64, after a pause", 0.5),
    Row("paused", "filter", "`a[a > 1].sum()`, after a pause", 0.5),
)
ORDINARY_WORKS = {"sort": "sort of {:,} ordinary i32", "cumsum": "cumsum of {:,} ordinary f32"}
ORDINARY_TARGET = 1


def time_side(options: argparse.Namespace, side: str, directory: Path) -> dict[str, Figures]:
    python = (options.numpy if side == "vkmill" else options.python) or sys.executable
    # The cores have no state to lose in a pause.
    pause = 0 if side == "cores" else PAUSE_SECONDS / options.shrink
    settings = [options.seed or 1, options.shrink, options.seconds, pause]
    return {
        group: finish(
            [python, HERE / "plain_rows.py", side, group, *settings],
            PATIENCE_SECONDS,
            package_environment(options, directory),
        ).figures()
        for group in options.groups
    }


def measure(options: argparse.Namespace, scratch: Path) -> dict[str, dict[str, Figures]]:
    """The daemon starts with empty caches, and has ended before another library is timed."""
    directory = scratch / "run"
    (scratch / "caches").mkdir()
    empty_caches = {**os.environ, **dict.fromkeys(CACHE_VARIABLES, str(scratch / "caches"))}
    with private_daemon(options, directory, env=empty_caches):
        time.sleep(DAEMON_AGE_SECONDS / options.shrink)
        sides = {"vkmill": time_side(options, "vkmill", directory)}
    for side in ("torch", "cores") if options.peers in ("all", "torch") else ():
        sides[side] = time_side(options, side, directory)
    return sides


def ordinary_rows(keys: Figures) -> list[Row]:
    works = (key.split() for key in keys)
    return [
        Row("ordinary", f"{name} {size}", ORDINARY_WORKS[name].format(int(size)), ORDINARY_TARGET)
        for name, size in sorted(works, key=lambda work: work[0])
    ]


def speed_table(sides: dict[str, dict[str, Figures]], rows: list[Row], judged: bool) -> str:
    cells = []
    for row in rows:
        own, torch, cores = (
            sides.get(side, {}).get(row.group, {}).get(row.key, 0)
            for side in ("vkmill", "torch", "cores")
        )
        target, met = "", None
        if row.key == "slowest":
            target, met = (
                f"{SLOWEST_FIRST_CALL_SECONDS * 1e3:g} ms",
                own <= SLOWEST_FIRST_CALL_SECONDS,
            )
        elif row.target:
            target, met = f"{row.target:.2f} x", ratio(torch, own) >= row.target if torch else None
        verdict = "not judged" if met is None or not judged else "met" if met else "**MISSED**"
        figures = own * 1e6, torch * 1e6, cores * 1e6, ratio(torch, own), ratio(cores, own)
        cells.append([row.work, *map(figure, figures), target and f"{target} {verdict}"])
    header = ["work", "vkmill µs", "PyTorch µs", "all cores µs"]
    return table([*header, "speed / PyTorch", "speed / all cores", "bar"], cells)


def compare(options: argparse.Namespace, stack: ExitStack, scratch: Path, record: Figures) -> bool:
    """Prints the report and adds every figure to `record`. A wrong result is a Failure."""
    sides = measure(options, scratch)
    device = find_device(options, scratch / "run")
    record["plain"] = {"device": device, "seconds": sides}
    notes = tables.setting(device, options.shrink > 1)
    for side, groups in sides.items():
        errors = {figures["error"] for figures in groups.values() if "error" in figures}
        if errors and side == "vkmill":
            raise Failure(errors.pop())
        notes += [f"The side `{side}` lacks figures: {error}" for error in errors]
    rows = [row for row in ROWS if row.group in options.groups]
    rows += ordinary_rows(sides["vkmill"].get("ordinary", {}))
    judged = device.kind != "cpu" and options.shrink == 1
    print(f"{tables.bullets(notes)}\n\n{speed_table(sides, rows, judged)}")
    return True
