"""Runs NVIDIA's Multi-Process Service in a private directory, for one peer's processes alone."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from programs import GRACE_SECONDS, Failure, finish

CONTROL = "nvidia-cuda-mps-control"


def tell(command: str, env: dict[str, str]) -> bool:
    return not finish([CONTROL], GRACE_SECONDS, env, f"{command}\n").failure


def soon(condition: Callable[[], bool]) -> bool:
    end = time.monotonic() + GRACE_SECONDS
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(0.1)
    return True


def living_pid(pipes: Path) -> int | None:
    """Of the control daemon that this directory's own file names."""
    with suppress(OSError, ValueError):
        pid = int((pipes / f"{CONTROL}.pid").read_text())
        if CONTROL.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
            return pid
    return None


def shut_down(pipes: Path, env: dict[str, str]) -> None:
    # A plain quit waits for the server's clients. With a timeout, it ends a server that is stuck.
    for command in ("quit", "quit -t 1"):
        tell(command, env)
        if soon(lambda: not living_pid(pipes) and not tell("get_server_list", env)):
            return
    print(f"compare.py: {CONTROL} did not quit", file=sys.stderr)
    if pid := living_pid(pipes):
        os.kill(pid, signal.SIGTERM)


@contextmanager
def private_mps(directory: Path) -> Iterator[dict[str, str]]:
    """Gives the environment of a client. One that cannot reach MPS silently runs without it."""
    if not shutil.which(CONTROL):
        raise Failure(f"there is no {CONTROL}")
    pipes, logs = directory / "mps", directory / "mps-log"
    pipes.mkdir()
    logs.mkdir()
    env = {**os.environ, "CUDA_MPS_PIPE_DIRECTORY": str(pipes), "CUDA_MPS_LOG_DIRECTORY": str(logs)}
    try:
        if failure := finish([CONTROL, "-d"], GRACE_SECONDS, env).failure:
            raise Failure(failure)
        if not soon(lambda: tell("get_server_list", env)):
            raise Failure(f"{CONTROL} does not answer")
        yield env
    finally:
        try:
            shut_down(pipes, env)
        except SystemExit:
            # A signal came in the middle. No second one has any effect.
            shut_down(pipes, env)
            raise
