#!/usr/bin/env python3
"""Times vkmill's kernels beside CUB, PyTorch and the memory's limits, and prints the ratios.

It starts a daemon of its own. The exit status is 1 if a job failed or gave a wrong result;
a missed bar or a missing peer is only reported.
"""

import argparse
import dataclasses
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tables
from peers import CubPeer, TorchPeer, time_peer
from results import Device, Result, parse, ratio

BUILT = Path(__file__).resolve().parents[2] / "build/bin"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="as for vkmill-bench (default: its standard ones)")
    add("--bin", type=Path, default=BUILT, metavar="DIR", help="the programs (default: build/bin)")
    add("--daemon-flags", default="", metavar="FLAGS", help="such as --daemon-flags='--device 1'")
    add("--filter", metavar="REGEX", help="only the cases whose names match")
    add("--neighbours", action="store_true", help="also odd sizes and unaligned offsets")
    add("--repeats", type=int, default=21, metavar="N", help="timed runs of each case")
    add("--warm-ms", type=int, metavar="N", help="keep the device busy this long before each case")
    add("--shrink", type=int, default=1, metavar="N", help="N times smaller, for a slow device")
    add("--peers", choices=["all", "cub", "torch", "none"], default="all", help="which to run")
    add("--cub", type=Path, metavar="FILE", help="cub_peer.cu, built (default: nvcc builds it)")
    add("--python", type=Path, metavar="FILE", help="a Python with PyTorch (default: this one)")
    add("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    return parser.parse_args()


@contextmanager
def private_daemon(program: Path, directory: Path, flags: list[str]) -> Iterator[None]:
    ready, tell = os.pipe()
    command = [str(program), "--dir", str(directory), "--ready-fd", str(tell), *flags]
    with open(ready, "rb") as pipe, subprocess.Popen(command, pass_fds=[tell]) as process:
        try:
            os.close(tell)
            if not pipe.readline():
                sys.exit("compare.py: vkmilld did not start")
            yield
        finally:
            process.terminate()
    if process.returncode:
        print(f"compare.py: vkmilld ended with status {process.returncode}", file=sys.stderr)


def time_vkmill(options: argparse.Namespace, directory: Path) -> tuple[Device, list[Result]]:
    command = [options.bin.resolve() / "vkmill-bench", "--connect", directory, "--json", "--limits"]
    command += [f"--repeats={options.repeats}", f"--shrink={options.shrink}"]
    command += [f"--filter={options.filter}"] if options.filter else []
    command += [f"--warm-ms={options.warm_ms}"] if options.warm_ms else []
    command += ["--neighbours"] if options.neighbours else []
    with private_daemon(
        options.bin.resolve() / "vkmilld", directory, shlex.split(options.daemon_flags)
    ):
        bench = subprocess.run([*command, *options.cases], stdout=subprocess.PIPE, text=True)
    if bench.returncode < 0 or len(bench.stdout.splitlines()) < 2:
        print(f"compare.py: vkmill-bench ended with status {bench.returncode}", file=sys.stderr)
        sys.exit(max(bench.returncode, 1))
    return parse(bench.stdout)


def report(
    device: Device, results: list[Result], read: Result, notes: list[str], small: bool
) -> str:
    copy_limit, read_limit = results[0].speed, ratio(read.traffic, read.peer_ns)
    notes = [f"vkmill ran on {device.device} ({device.driver}).", *notes]
    if device.kind == "cpu":
        notes.append("**The device is a CPU**: these figures say nothing of a GPU's speed.")
    if small:
        notes.append("**The cases are shrunk**, so no bar is judged.")
    notes.append(
        f"The copy limit is vkmill's `{results[0].name}`: {tables.figure(copy_limit)} GB/s."
    )
    notes.append(
        f"The read limit, for reductions, is a CUDA kernel's: {tables.figure(read_limit)} GB/s."
        if read_limit
        else "No read limit was measured, so reductions are compared with the copy limit."
    )
    judged = device.kind != "cpu" and not small
    parts = ["\n".join(f"- {note}" for note in notes)]
    parts.append(tables.speeds(results, copy_limit, read_limit or copy_limit, judged))
    if any(result.neighbours for result in results):
        parts.append(tables.neighbours(results))
    return "\n\n".join(parts)


def compare(options: argparse.Namespace, stack: ExitStack) -> bool:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vkmill-")))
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
    if options.json:
        figures = {"device": device, "notes": notes, "read_ns": read.peer_ns, "results": results}
        options.json.write_text(json.dumps(figures, default=dataclasses.asdict, indent=1))
    return not failed


def main() -> None:
    # Leaving by an exception stops the daemon and the peers.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        with ExitStack() as stack:
            sys.exit(0 if compare(arguments(), stack) else 1)
    except OSError as error:
        sys.exit(f"compare.py: {error}")


if __name__ == "__main__":
    main()
