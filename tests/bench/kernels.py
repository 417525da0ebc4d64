"""The benchmark's second part: kernels on resident data, beside CUB, PyTorch and the limits."""

import argparse
import dataclasses
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import tables
from card import Card
from kernel_bars import Limits
from peers import CubPeer, TorchPeer, time_peer
from programs import Failure, private_daemon, running
from results import Device, Figures, Result, parse, ratio


def time_vkmill(options: argparse.Namespace, directory: Path) -> tuple[Device, list[Result]]:
    command = [options.bin / "vkmill-bench", "--connect", directory, "--json", "--limits"]
    command += [f"--repeats={options.repeats}", f"--shrink={options.shrink}"]
    command += [f"--filter={options.filter}"] if options.filter else []
    command += [f"--warm-ms={options.warm_ms}"] if options.warm_ms else []
    command += ["--neighbours"] if options.neighbours else []
    command += [f"--random={options.random}"] if options.random is not None else []
    command += [f"--seed={options.seed}"] if options.seed is not None else []
    lines: list[Figures] = []
    with private_daemon(options, directory), ExitStack() as stack:
        card = Card(stack)
        bench = stack.enter_context(running([*command, *options.cases], stdout=subprocess.PIPE))
        for line in bench.stdout or ():
            if line.endswith(b"}\n"):
                lines.append(json.loads(line))
                if "name" in lines[-1]:
                    lines[-1]["sm_mhz"] = card.clock_since(time.monotonic()).get("sm_mhz", [0])[-1]
        status = bench.wait()
    if status < 0 or len(lines) < 2:
        raise Failure(f"vkmill-bench ended with status {status}")
    return parse(lines[0], lines[1:])


def report(
    device: Device, results: list[Result], read: Result, notes: list[str], small: bool
) -> str:
    copy_limit, read_limit = results[0].speed, ratio(read.traffic, read.peer_ns)
    notes = [*tables.setting(device, small), *notes]
    notes.append(
        f"The copy limit is vkmill's `{results[0].name}`: {tables.figure(copy_limit)} GB/s."
    )
    notes.append(
        f"The read limit, for reductions, is a CUDA kernel's: {tables.figure(read_limit)} GB/s."
        if read_limit
        else "No read limit was measured, so reductions are compared with the copy limit."
    )
    judged = device.kind != "cpu" and not small
    limits = Limits(copy_limit, read_limit or copy_limit)
    parts = [tables.bullets(notes)]
    parts += tables.speeds([r for r in results if not r.random], limits, judged)
    if any(result.neighbours for result in results):
        parts.append(tables.neighbours(results))
    if random := [r for r in results if r.random]:
        parts.append(tables.random_shapes(random, limits))
    return "\n\n".join([*parts, tables.misses(results, limits, judged)])


def compare(options: argparse.Namespace, stack: ExitStack, scratch: Path, record: Figures) -> bool:
    """Prints the report and adds every figure to `record`. False if a job failed."""
    cub = CubPeer(stack, options.cub, scratch) if options.peers in ("all", "cub") else None
    torch = TorchPeer(stack, options.python) if options.peers in ("all", "torch") else None
    device, results = time_vkmill(options, scratch / "run")

    # The first result is the copy limit; the read limit reads the same input.
    read = dataclasses.replace(results[0], operation="read", traffic=results[0].traffic // 2)
    for_cub = [read, *(r for r in results if r.peer in ("CUB", "cudaMemcpy"))]
    for_torch = [r for r in results if r.peer == "PyTorch"]
    notes = time_peer("CUB", cub, device, for_cub, options.repeats)
    notes += time_peer("PyTorch", torch, device, for_torch, options.repeats)

    print(report(device, results, read, notes, options.shrink > 1))
    failed = [r for result in results for r in (result, *result.neighbours) if r.error]
    for result in failed:
        print(f"compare.py: {result.name}: {result.error}", file=sys.stderr)
    record.update(device=device, notes=notes, read_ns=read.peer_ns, results=results)
    return not failed
