"""Runs NVIDIA's Multi-Process Service in a private directory, for the baseline's processes only."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..processes import GRACE_SECONDS, Failure, run_program

CONTROL = "nvidia-cuda-mps-control"


def send_command(command: str, env: dict[str, str]) -> bool:
    """Sends a command to the control daemon. Returns true if the daemon took it."""
    return not run_program([CONTROL], GRACE_SECONDS, env, f"{command}\n").failure


def wait_until(condition: Callable[[], bool]) -> bool:
    end = time.monotonic() + GRACE_SECONDS
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(0.1)
    return True


def control_pid(pipes: Path) -> int | None:
    """Returns the pid of the control daemon of this pipe directory, if it still runs."""
    with suppress(OSError, ValueError):
        pid = int((pipes / f"{CONTROL}.pid").read_text())
        if CONTROL.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
            return pid
    return None


def shut_down(pipes: Path, env: dict[str, str]) -> None:
    # A plain quit waits for the server's clients. With a timeout, it ends a server that is stuck.
    for command in ("quit", "quit -t 1"):
        send_command(command, env)
        if wait_until(lambda: not control_pid(pipes) and not send_command("get_server_list", env)):
            return
    print(f"compare.py: {CONTROL} did not quit", file=sys.stderr)
    if pid := control_pid(pipes):
        os.kill(pid, signal.SIGTERM)


@contextmanager
def private_mps(directory: Path) -> Iterator[dict[str, str]]:
    """Yields a client's environment. A client that cannot reach MPS silently runs without it."""
    if not shutil.which(CONTROL):
        raise Failure(f"there is no {CONTROL}")
    pipes, logs = directory / "mps", directory / "mps-log"
    pipes.mkdir()
    logs.mkdir()
    env = {**os.environ, "CUDA_MPS_PIPE_DIRECTORY": str(pipes), "CUDA_MPS_LOG_DIRECTORY": str(logs)}
    try:
        run_program([CONTROL, "-d"], GRACE_SECONDS, env).checked()
        if not wait_until(lambda: send_command("get_server_list", env)):
            raise Failure(f"{CONTROL} does not answer")
        yield env
    finally:
        try:
            shut_down(pipes, env)
        except SystemExit:
            # A signal interrupted the shutdown. compare.py ignores any further signal.
            shut_down(pipes, env)
            raise
