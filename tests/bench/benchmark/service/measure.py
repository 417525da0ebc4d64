"""Measures the part `service`: vkmill's side, and then the baselines, with its daemon gone."""

import argparse
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ..gpu_monitor import GpuMonitor
from ..processes import TIMEOUT_SECONDS, run_program
from ..runs import Figures, on_gpu
from . import cuda_side, idle
from .measurements import FLOODS, TRANSPORTS, Measurements
from .vkmill_side import WARM_UP_SHARE, VkmillSide

ROWS = (
    *("single", "pool", "deep", "nng", "connect", "sum", "scan", *FLOODS, "unpolled"),
    *("idle", "beside", "crowd", "mix", "curve", "sizes"),
)


def time_echo(options: argparse.Namespace, scratch: Path) -> Figures:
    timing = [options.warm_up or WARM_UP_SHARE * options.seconds, options.seconds]
    command = [options.bin / "vkmill-bench-echo", f"ipc://{scratch}/echo.sock", *timing]
    return run_program(command, TIMEOUT_SECONDS + sum(timing)).figures()


def measure(options: argparse.Namespace, scratch: Path, run: Figures) -> list[str]:
    run["rows"], run["figures"] = options.rows, {}
    taken, directory = Measurements(run["figures"]), scratch / "run"
    with ExitStack() as stack:
        monitor = GpuMonitor(stack)
        with ExitStack() as daemon:
            VkmillSide(options, taken, monitor, directory, on_gpu(run), daemon).measure()
        # The idle clients also show what device memory a connection takes.
        if "idle" in options.rows or "connect" in options.rows:
            for transport in options.transports:
                measure_idle = partial(idle.measure, options, directory, transport, monitor)
                taken.take(f"idle/{transport}", measure_idle)
        if "nng" in options.rows and "nng" in options.transports:
            taken.take("nng/echo", partial(time_echo, options, scratch))
        cuda_side.measure(options, scratch, run, monitor)
    own = (name for name in taken.figures if name.split("/")[1] in TRANSPORTS)
    return [f"{name}: {taken.error(name)}" for name in own if taken.error(name)]
