"""Runs the kernels' baselines. Each is a program that starts or compiles while vkmill is timed.

A baseline reads one case a line: REPEATS OPERATION DTYPE AXIS OFFSET KEYS K LENGTH..., where AXIS
may be "all" and KEYS "none". For CUB, "segments PATTERN DTYPE" or "keep PERCENT" may follow. It
prints its device's name, its own name and release, and then a line for each case: the median time
in nanoseconds with any remark, or what went wrong. PyTorch's first reads "cuda" or "cpu".
"""

import sys
from contextlib import ExitStack
from pathlib import Path

from ..processes import LONG_TIMEOUT_SECONDS, Failure, Program, nvcc
from ..runs import Device
from .cases import Case

HERE = Path(__file__).parent


def exchange(program: Program, lines: list[str]) -> list[str]:
    """Gives a program lines of input, and returns its lines of output or raises Failure."""
    text = "".join(f"{line}\n" for line in lines)
    return program.finish(LONG_TIMEOUT_SECONDS, text).checked().output.splitlines()


class Cub:
    """cub_baseline.cu, which nvcc builds in `scratch` unless it is prebuilt."""

    def __init__(self, stack: ExitStack, prebuilt: Path | None, scratch: Path) -> None:
        self._stack = stack
        self._binary = prebuilt.resolve() if prebuilt else scratch / "cub_baseline"
        build = nvcc(HERE / "cub_baseline.cu", self._binary)
        self._compiler = None if prebuilt else Program(stack, build)

    def ask(self, device: Device, lines: list[str]) -> list[str]:
        if device.kind == "cpu":
            raise Failure("it does not run on a CPU")
        if self._compiler:
            exchange(self._compiler, [])
        return exchange(Program(self._stack, [self._binary]), lines)


class Torch:
    """time_torch.py, in the Python given or else in this one."""

    def __init__(self, stack: ExitStack, python: Path | None) -> None:
        self._program = Program(stack, [python or sys.executable, HERE / "time_torch.py"])

    def ask(self, device: Device, lines: list[str]) -> list[str]:
        return exchange(self._program, ["cpu" if device.kind == "cpu" else "cuda", *lines])


def input_line(c: Case, repeats: int) -> str:
    axis = "all" if c.axis is None else c.axis
    words = [repeats, c.operation, c.dtype, axis, c.offset, c.keys or "none", c.k, *c.shape]
    words += ["segments", c.segments, c.segment_dtype] if c.segments else []
    words += ["keep", c.keep] if c.keep else []
    return " ".join(map(str, words))


def time_baseline(
    name: str, baseline: Cub | Torch | None, device: Device, cases: list[Case], repeats: int
) -> list[str]:
    """Sets each case's baseline_ns, and returns sentences about the baseline for the report."""
    if not baseline or not cases:
        return [f"{name} was not run."]
    lines = [input_line(case, repeats) for case in cases]
    try:
        its_device, release, *answers = baseline.ask(device, lines)
    except Failure as reason:
        return [f"**{name} is missing**: {reason}."]
    notes = [f"{release} ran on {its_device}."]
    if device.kind != "cpu" and its_device != device.device:
        notes.append(f"**That is not the name of vkmill's device**, {device.device}.")
    for case, answer in zip(cases, answers, strict=True):
        ns, _, remark = answer.partition(" ")
        if ns.isdigit():
            case.baseline_ns = int(ns)
            notes += [f"On `{case.name}`, {remark}."] if remark else []
        else:
            notes.append(f"**{name} failed** on `{case.name}`: {answer}.")
    return notes
