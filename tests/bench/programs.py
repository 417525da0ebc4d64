"""Runs the benchmark's child processes, so that none can hang it or outlive it."""

import argparse
import json
import os
import select
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from results import Figures

# Beyond the time that it is asked to measure for, a program that takes this long is stuck.
PATIENCE_SECONDS = 60
# Between asking a process to end and killing it.
GRACE_SECONDS = 10

Command = Sequence[object]
Process = subprocess.Popen[bytes]


class Failure(Exception):
    """A measurement could not be made, for the reason given."""


@contextmanager
def running(command: Command, **popen: Any) -> Iterator[Process]:
    """A process that ends with the block."""
    try:
        process = subprocess.Popen([str(word) for word in command], bufsize=0, **popen)
    except OSError as error:
        raise Failure(f"{command[0]}: {error.strerror}") from error
    with process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
            process.kill()


def read_line(pipe: IO[bytes] | None, writer: str) -> str:
    """The pipe must be unbuffered, or a line that has been read ahead is waited for."""
    if not pipe or not select.select([pipe], [], [], PATIENCE_SECONDS)[0]:
        raise Failure(f"{writer} was silent for {PATIENCE_SECONDS} s")
    if not (line := pipe.readline()):
        raise Failure(f"{writer} ended early")
    return line.decode(errors="replace").strip()


@dataclass
class Outcome:
    output: str
    failure: str  # empty after a success

    def objects(self) -> list[Figures]:
        """The whole JSON lines, which a program that fails may have printed too."""
        return [json.loads(line) for line in self.output.splitlines() if line.endswith("}")]

    def figures(self) -> Figures:
        """Those lines as one object, with any failure as `error`."""
        merged = {key: value for line in self.objects() for key, value in line.items()}
        failure = self.failure or ("" if merged else "it printed no figures")
        return {**merged, "error": failure} if failure else merged


def finish(
    command: Command, timeout: float, env: Mapping[str, str] | None = None, text: str = ""
) -> Outcome:
    """Runs a program on the input `text`. Its output goes to files, for a descendant that stays
    behind would hold a pipe open."""
    name = Path(str(command[0])).name
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        with running(command, stdin=subprocess.PIPE, stdout=out, stderr=errors, env=env) as process:
            try:
                process.communicate(text.encode(), timeout)
                ending = f"ended with status {process.returncode}" if process.returncode else ""
            except subprocess.TimeoutExpired:
                ending = f"did not end within {timeout:.0f} s"
        out.seek(0)
        errors.seek(0)
        output, complaints = (file.read().decode(errors="replace") for file in (out, errors))
    last_words = complaints.strip().splitlines()[-1:]
    return Outcome(output, ending and ": ".join([f"{name} {ending}", *last_words]))


@contextmanager
def private_daemon(
    options: argparse.Namespace, directory: Path, *flags: str, env: Mapping[str, str] | None = None
) -> Iterator[Process]:
    ready, tell = os.pipe()
    command = [options.bin / "vkmilld", "--dir", directory, "--ready-fd", tell, *flags]
    command += shlex.split(options.daemon_flags)
    with (
        open(ready, "rb", buffering=0) as pipe,
        open(tell, "wb") as daemons_end,
        running(command, pass_fds=[tell], env=env) as process,
    ):
        daemons_end.close()
        read_line(pipe, "vkmilld")
        yield process
    if process.returncode:
        print(f"compare.py: vkmilld ended with status {process.returncode}", file=sys.stderr)
