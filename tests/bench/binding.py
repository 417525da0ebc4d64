"""The benchmark's fourth part: the Python package, beside NumPy and the same call from C."""

import argparse
import os
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path

import tables
from programs import Command, Failure, finish, private_daemon
from results import Figures
from service import find_device
from tables import figure, table
from vkmill_rows import CLOCK_FALL_SECONDS, CLOCK_RISE_SECONDS

HERE = Path(__file__).parent
PATIENCE_SECONDS = 600
# The two sides of the small call take turns, and a new process is timed, this many times.
TURNS, STARTS = 3, 15
FIRST_RESULT = """
import json, time, numpy
x = numpy.ones(1024, "u4")
start = time.perf_counter()
import vkmill
last = vkmill.cumsum(x, dtype="u4")[-1]
elapsed = time.perf_counter() - start
assert last == 1024
print(json.dumps({"ms": elapsed * 1e3}))
"""


def package_environment(options: argparse.Namespace, directory: Path) -> dict[str, str]:
    """The environment in which the built package uses the daemon of that directory."""
    env = {**os.environ, "VKMILL_ADDRESS": str(directory)}
    env["PYTHONPATH"] = os.pathsep.join(
        [str(options.bin.parent / "python"), env.get("PYTHONPATH", "")]
    )
    # As once it is installed, the package is not compiled at each import.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env


def measure(options: argparse.Namespace, scratch: Path, taken: Figures, gpu: bool) -> None:
    directory = scratch / "run"
    env = package_environment(options, directory)
    python = options.numpy or sys.executable

    def figures(command: Command) -> Figures:
        found = finish(command, PATIENCE_SECONDS, env).figures()
        if "error" in found:
            raise Failure(found["error"])
        return found

    def script(name: str, row: str, warm_up: float) -> Figures:
        sizes = [options.shrink, options.seconds, options.warm_up or warm_up, options.workers]
        return figures([python, HERE / name, row, *sizes])

    load = [options.bin / "vkmill-load", "--connect", directory, "--door=lane", "--json"]
    load += ["--clients=1", "--depth=1", f"--seconds={options.seconds}"]
    with private_daemon(options, directory):
        small = []
        for turn in range(TURNS if gpu else 1):
            warm_up = options.warm_up or (CLOCK_RISE_SECONDS if turn else CLOCK_FALL_SECONDS)
            from_c = figures([*load, f"--warm-up={warm_up}"])["p50_us"]
            small.append({"c": from_c, **script("binding_rows.py", "small", CLOCK_RISE_SECONDS)})
        taken["small_us"] = {
            key: statistics.median(each[key] for each in small) for key in small[0]
        }
        starts = [figures([python, "-c", FIRST_RESULT])["ms"] for _ in range(STARTS if gpu else 1)]
        taken["first_result_ms"] = statistics.median(starts)
        taken["large_ms"] = script("binding_rows.py", "large", CLOCK_RISE_SECONDS)
        taken["dask_ms"] = script("binding_rows.py", "dask", 0)


def bar_table(taken: Figures, judged: bool) -> str:
    small, argsort = taken["small_us"], taken["large_ms"]["argsort of u32"]
    extra = small["python"] - small["c"]
    rows = [
        (
            f"a small call ({figure(small['python'])} µs) over C's ({figure(small['c'])}), µs",
            extra,
            "≤",
            15,
        ),
        ("`import vkmill` to first result, ms", taken["first_result_ms"], "≤", 20),
        (
            "argsort of an ordinary array, speed / NumPy",
            argsort["numpy"] / argsort["ordinary"],
            "≥",
            20,
        ),
        (
            "argsort of a shared array, speed / NumPy",
            argsort["numpy"] / argsort["shared"],
            "≥",
            100,
        ),
    ]
    cells = []
    for work, value, sign, bar in rows:
        met = value <= bar if sign == "≤" else value >= bar
        verdict = "not judged" if not judged else "met" if met else "**MISSED**"
        cells.append([work, figure(value), f"{sign} {bar}", verdict])
    return table(["work", "figure", "bar", "verdict"], cells)


def speed_table(title: str, times: Figures) -> str:
    sides = [side for side in next(iter(times.values())) if side != "numpy"]
    header = [title, "NumPy ms", *(f"{side} {unit}" for side in sides for unit in ("ms", "speed"))]
    rows = []
    for work, ms in times.items():
        cells = [value for side in sides for value in (ms[side], ms["numpy"] / ms[side])]
        rows.append([work, *map(figure, (ms["numpy"], *cells))])
    return table(header, rows)


def compare(options: argparse.Namespace, stack: ExitStack, scratch: Path, record: Figures) -> bool:
    """Prints the report and adds every figure to `record`. A wrong result is a Failure."""
    device = find_device(options, scratch / "run")
    gpu, small = device.kind != "cpu", options.shrink > 1
    taken: Figures = {"device": device}
    record["python"] = taken
    measure(options, scratch, taken, gpu)
    parts = [
        tables.bullets(tables.setting(device, small)),
        bar_table(taken, gpu and not small),
        speed_table("2^24 elements", taken["large_ms"]),
        speed_table(f"{options.workers} Dask workers", taken["dask_ms"]),
    ]
    print("\n\n".join(parts))
    return True
