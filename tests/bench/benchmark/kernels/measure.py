"""Measures the part `kernels`: vkmill's side with vkmill-bench, and then the baselines."""

import argparse
import dataclasses
import json
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from ..daemon import private_daemon
from ..gpu_monitor import GpuMonitor
from ..processes import Failure, running
from ..runs import Device, Figures, ratio
from .baselines import Cub, Torch, time_baseline
from .cases import Case, parse


def time_vkmill(options: argparse.Namespace, directory: Path) -> list[Case]:
    command = [options.bin / "vkmill-bench", "--connect", directory, "--json", "--limits"]
    command += [f"--repeats={options.repeats}", f"--shrink={options.shrink}"]
    command += [f"--filter={options.filter}"] if options.filter else []
    command += [f"--warm-ms={options.warm_ms}"] if options.warm_ms else []
    command += ["--neighbours"] if options.neighbours else []
    command += [f"--random={options.random}"] if options.random is not None else []
    command += [f"--seed={options.seed}"] if options.seed is not None else []
    lines: list[Figures] = []
    with private_daemon(options, directory), ExitStack() as stack:
        monitor = GpuMonitor(stack)
        bench = stack.enter_context(running([*command, *options.cases], stdout=subprocess.PIPE))
        for line in bench.stdout or ():
            if line.endswith(b"}\n"):
                clock = monitor.clock_since(time.monotonic()) or [0]
                lines.append(json.loads(line) | {"sm_mhz": clock[-1]})
        status = bench.wait()
    if status < 0 or len(lines) < 2:
        raise Failure(f"vkmill-bench ended with status {status}")
    # The first line describes the device.
    return parse(lines[1:])


def measure(options: argparse.Namespace, scratch: Path, run: Figures) -> list[str]:
    device = Device(**run["device"])
    with ExitStack() as stack:
        cub = Cub(stack, options.cub, scratch) if options.peers in ("all", "cub") else None
        torch = Torch(stack, options.python) if options.peers in ("all", "torch") else None
        cases = time_vkmill(options, scratch / "run")

        # The first case is a copy. A CUDA kernel that reads the same input gives the read limit.
        read = dataclasses.replace(cases[0], operation="read", traffic=cases[0].traffic // 2)
        for_cub = [read, *(case for case in cases if case.baseline in ("CUB", "cudaMemcpy"))]
        for_torch = [case for case in cases if case.baseline == "PyTorch"]
        run["notes"] += time_baseline("CUB", cub, device, for_cub, options.repeats)
        run["notes"] += time_baseline("PyTorch", torch, device, for_torch, options.repeats)
    run["read_gb_per_second"] = ratio(read.traffic, read.baseline_ns)
    run["cases"] = [case.to_json() for case in cases]
    return [f"{c.name}: {c.error}" for case in cases for c in (case, *case.neighbours) if c.error]
