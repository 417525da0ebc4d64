"""Runs the peers, each a program of its own that starts up while vkmill is being timed.

A peer reads one case a line: REPEATS OPERATION DTYPE AXIS OFFSET KEYS K LENGTH..., where AXIS may
be "all" and KEYS "none". For CUB, "segments PATTERN DTYPE" or "keep PERCENT" may follow. It prints
its device's name, its own name and release, then a line for each case: the median time in
nanoseconds with any remark, or what went wrong. The PyTorch peer first reads "cuda" or "cpu".
"""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from results import Device, Result

HERE = Path(__file__).parent


class PeerMissing(Exception):
    """The peer cannot run here, for the reason given."""


class Program:
    """A child process that ends with `stack`. A failure to start is raised by output()."""

    def __init__(self, stack: ExitStack, *command: str | Path) -> None:
        self._process: subprocess.Popen[str] | None = None
        try:
            pipe = subprocess.PIPE
            self._process = stack.enter_context(
                subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
            )
            stack.callback(self._process.terminate)
        except OSError as error:
            self._failure = f"{command[0]}: {error.strerror}"

    def output(self, lines: Sequence[str] = ()) -> list[str]:
        if not self._process:
            raise PeerMissing(self._failure)
        out, errors = self._process.communicate("".join(f"{line}\n" for line in lines))
        if status := self._process.returncode:
            raise PeerMissing(errors.strip().rpartition("\n")[2] or f"exit status {status}")
        return out.splitlines()


def nvcc(source: str, binary: Path) -> list[str | Path]:
    """The command that builds a CUDA peer."""
    return ["nvcc", "-O3", "-std=c++17", "-arch=native", HERE / source, "-o", binary]


class CubPeer:
    def __init__(self, stack: ExitStack, prebuilt: Path | None, scratch: Path) -> None:
        self._stack = stack
        self._binary = prebuilt.resolve() if prebuilt else scratch / "cub_peer"
        self._compiler = None if prebuilt else Program(stack, *nvcc("cub_peer.cu", self._binary))

    def ask(self, device: Device, lines: list[str]) -> list[str]:
        if device.kind == "cpu":
            raise PeerMissing("it does not run on a CPU")
        if self._compiler:
            self._compiler.output()
        return Program(self._stack, self._binary).output(lines)


class TorchPeer:
    def __init__(self, stack: ExitStack, python: Path | None) -> None:
        self._program = Program(stack, python or sys.executable, HERE / "torch_peer.py")

    def ask(self, device: Device, lines: list[str]) -> list[str]:
        return self._program.output(["cpu" if device.kind == "cpu" else "cuda", *lines])


def question(c: Result, repeats: int) -> str:
    axis = "all" if c.axis is None else c.axis
    words = [repeats, c.operation, c.dtype, axis, c.offset, c.keys or "none", c.k, *c.shape]
    words += ["segments", c.segments, c.segment_dtype] if c.segments else []
    words += ["keep", c.keep] if c.keep else []
    return " ".join(map(str, words))


def time_peer(
    name: str, peer: CubPeer | TorchPeer | None, device: Device, cases: list[Result], repeats: int
) -> list[str]:
    """Sets each case's peer_ns, and returns sentences about the peer for the report."""
    if not peer or not cases:
        return [f"{name} was not run."]
    lines = [question(case, repeats) for case in cases]
    try:
        peer_device, release, *answers = peer.ask(device, lines)
    except PeerMissing as reason:
        return [f"**{name} is missing**: {reason}."]
    notes = [f"{release} ran on {peer_device}."]
    if device.kind != "cpu" and peer_device != device.device:
        notes.append(f"**That is not the name of vkmill's device**, {device.device}.")
    for case, answer in zip(cases, answers, strict=True):
        ns, _, remark = answer.partition(" ")
        if ns.isdigit():
            case.peer_ns = int(ns)
            notes += [f"On `{case.name}`, {remark}."] if remark else []
        else:
            notes.append(f"**{name} failed** on `{case.name}`: {answer}.")
    return notes
