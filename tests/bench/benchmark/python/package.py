"""The part `python`: the Python package beside NumPy, Dask and the same call from C."""

import argparse
import statistics
from pathlib import Path

from ..daemon import CLOCK_FALL_SECONDS, CLOCK_RISE_SECONDS, private_daemon
from ..markdown import Row, figure, speedup, table
from ..processes import LONG_TIMEOUT_SECONDS, run_program
from ..runs import Figures, is_representative, on_gpu
from ..targets import verdict
from .scripts import run_python

# C and Python take this many turns at the small call.
TURNS = 3
# This many new processes run FIRST_RESULT.
STARTS = 15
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


def measure(options: argparse.Namespace, scratch: Path, run: Figures) -> list[str]:
    directory, gpu = scratch / "run", on_gpu(run)

    def python(*arguments: object) -> Figures:
        return run_python(options, directory, options.numpy, *arguments).checked().figures()

    def script(group: str, warm_up: float) -> Figures:
        settings = [options.shrink, options.seconds, options.warm_up or warm_up, options.workers]
        return python("-m", f"{__package__}.time_package", group, *settings)

    load = [options.bin / "vkmill-load", "--connect", directory, "--door=lane", "--json"]
    load += ["--clients=1", "--depth=1", f"--seconds={options.seconds}"]
    with private_daemon(options, directory):
        small = []
        for turn in range(TURNS if gpu else 1):
            warm_up = options.warm_up or (CLOCK_RISE_SECONDS if turn else CLOCK_FALL_SECONDS)
            from_c = run_program([*load, f"--warm-up={warm_up}"], LONG_TIMEOUT_SECONDS).checked()
            small.append({"c": from_c.figures()["p50_us"], **script("small", CLOCK_RISE_SECONDS)})
        run["small_us"] = {key: statistics.median(each[key] for each in small) for key in small[0]}
        starts = [python("-c", FIRST_RESULT)["ms"] for _ in range(STARTS if gpu else 1)]
        run["first_result_ms"] = statistics.median(starts)
        run["large_ms"] = script("large", CLOCK_RISE_SECONDS)
        run["workers"], run["dask_ms"] = options.workers, script("dask", 0)
    return []


def overhead_rows(run: Figures) -> list[Row]:
    figures = {
        "a small call from Python, µs": run["small_us"]["python"],
        "the same job from C, µs": run["small_us"]["c"],
        "`import vkmill` to first result, ms": run["first_result_ms"],
    }
    return [{"work": work, "time": figure(value)} for work, value in figures.items()]


def speed_rows(title: str, times: Figures) -> list[Row]:
    rows = []
    for work, ms in times.items():
        row = {title: work, "NumPy ms": figure(ms["numpy"])}
        for side in (side for side in ms if side != "numpy"):
            row[f"{side} ms"] = figure(ms[side])
            row[f"{side} speed / NumPy"] = speedup(ms["numpy"] / ms[side])
        rows.append(row)
    return rows


def target_rows(run: Figures) -> list[Row]:
    small, argsort = run["small_us"], run["large_ms"]["argsort of u32"]
    speed = {side: argsort["numpy"] / ms for side, ms in argsort.items()}
    targets = [
        ("a small call beyond C's, µs", small["python"] - small["c"], "≤", 15),
        ("`import vkmill` to first result, ms", run["first_result_ms"], "≤", 20),
        ("argsort of an ordinary array, speed / NumPy", speed["ordinary"], "≥", 20),
        ("argsort of a shared array, speed / NumPy", speed["shared"], "≥", 100),
    ]
    return [
        {
            "work": work,
            "figure": figure(value),
            "target": f"{sign} {target}",
            "verdict": verdict(value, target, is_representative(run), at_most=sign == "≤"),
        }
        for work, value, sign, target in targets
    ]


def report(run: Figures, internal: bool) -> list[str]:
    large = "NumPy and SciPy run on one core. A shared array has a shared `out`."
    dask = "Each worker is a process with two chunks of 2^24 elements in ordinary memory."
    return [
        table(overhead_rows(run)),
        table(speed_rows("2^24 elements", run["large_ms"]), large),
        table(speed_rows(f"{run['workers']} Dask workers", run["dask_ms"]), dask),
        table(target_rows(run)) if internal else "",
    ]
