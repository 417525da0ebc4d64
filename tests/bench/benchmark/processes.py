"""Runs the benchmark's child processes, so that none can hang it or outlive it."""

import json
import select
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .runs import ROOT, Figures

# A program is stuck if it takes this much longer than it was asked to measure for.
TIMEOUT_SECONDS = 60
# The timeout of a program that makes many measurements, or compiles.
LONG_TIMEOUT_SECONDS = 1200
# A process that is asked to end has this long before it is killed.
GRACE_SECONDS = 10

Command = Sequence[object]
Environment = Mapping[str, str] | None
Process = subprocess.Popen[bytes]


class Failure(Exception):
    """A measurement could not be made, for the reason given."""


# The exceptions that a failing child process, or its malformed output, can cause.
CHILD_ERRORS = (Failure, OSError, ValueError, LookupError, subprocess.TimeoutExpired)


@contextmanager
def running(command: Command, **popen: Any) -> Iterator[Process]:
    """Starts a process, and ends it when the block is left."""
    try:
        process = subprocess.Popen([str(word) for word in command], bufsize=0, **popen)
    except OSError as error:
        raise Failure(f"{command[0]}: {error.strerror}") from error
    with process:
        try:
            yield process
        finally:
            end(process)


def end(process: Process) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    process.kill()


def read_line(pipe: IO[bytes] | None, writer: str) -> str:
    """Reads a line with a timeout. The pipe must be unbuffered, since select() sees no buffer."""
    if not pipe or not select.select([pipe], [], [], TIMEOUT_SECONDS)[0]:
        raise Failure(f"{writer} was silent for {TIMEOUT_SECONDS} s")
    if not (line := pipe.readline()):
        raise Failure(f"{writer} ended early")
    return line.decode(errors="replace").strip()


@dataclass
class Outcome:
    """A finished program's standard output, and why it failed, which is empty if it did not."""

    output: str
    failure: str

    def checked(self) -> "Outcome":
        """Raises Failure if the program failed."""
        if self.failure:
            raise Failure(self.failure)
        return self

    def objects(self) -> list[Figures]:
        """Parses the complete lines of JSON, which even a program that failed may have printed."""
        return [json.loads(line) for line in self.output.splitlines() if line.endswith("}")]

    def figures(self) -> Figures:
        """Merges the lines of JSON into one object, with any failure as its `error`."""
        merged = {key: value for line in self.objects() for key, value in line.items()}
        failure = self.failure or ("" if merged else "it printed no figures")
        return {**merged, "error": failure} if failure else merged


class Program:
    """A child process that starts at once and gets its input later. It ends with `stack`."""

    def __init__(self, stack: ExitStack, command: Command, env: Environment = None) -> None:
        self._name = Path(str(command[0])).name
        # The output goes to files, since a descendant that stays behind would hold a pipe open.
        self._files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(2)]  # noqa: SIM115
        streams = {"stdin": subprocess.PIPE, "stdout": self._files[0], "stderr": self._files[1]}
        self._process: Process | Failure
        try:
            self._process = stack.enter_context(running(command, env=env, **streams))
        except Failure as failure:
            self._process = failure

    def finish(self, timeout: float, text: str = "") -> Outcome:
        """Gives the program `text` as its input, and waits for it to end."""
        process = self._process
        if isinstance(process, Failure):
            return Outcome("", str(process))
        try:
            process.communicate(text.encode(), timeout)
            ending = f"ended with status {process.returncode}" if process.returncode else ""
        except subprocess.TimeoutExpired:
            end(process)
            ending = f"did not end within {timeout:.0f} s"
        for file in self._files:
            file.seek(0)
        output, errors = (file.read().decode(errors="replace") for file in self._files)
        last_error = errors.strip().splitlines()[-1:]
        return Outcome(output, ending and ": ".join([f"{self._name} {ending}", *last_error]))


def run_program(
    command: Command, timeout: float, env: Environment = None, text: str = ""
) -> Outcome:
    """Runs a program to its end, with `text` as its input."""
    with ExitStack() as stack:
        return Program(stack, command, env).finish(timeout, text)


def nvcc(source: Path, binary: Path) -> Command:
    """Returns the command that builds a CUDA baseline for this machine's GPU."""
    return ["nvcc", "-O3", "-std=c++17", "-arch=native", "-I", ROOT, source, "-o", binary]
