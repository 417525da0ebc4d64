"""Fixtures that run the vkmill command in a temporary directory."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from daemons import CPU_NOTICE
from started_daemons import daemons_in, wait_until_none_in

TIMEOUT_SECONDS = 120


class Command:
    """Runs vkmill with an environment, and requires the exit status."""

    def __init__(self, program, env):
        self.program = program
        self.env = env

    def start(self, *words, **streams):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        return subprocess.Popen([self.program, *map(str, words)], env=self.env, **streams)

    def run(self, *words, stdin=b"", status=0, **streams):
        """Returns standard output as bytes, and standard error as text without the CPU notice."""
        with self.start(*words, **streams) as process:
            data = stdin.encode() if isinstance(stdin, str) else stdin
            try:
                out, err = process.communicate(data, TIMEOUT_SECONDS)
            finally:
                process.kill()
        message = err.decode(errors="replace")
        assert process.returncode == status, message
        assert "Sanitizer" not in message
        assert "runtime error" not in message
        return out, CPU_NOTICE.sub("", message, count=1)

    def __call__(self, *words, **options):
        """Returns the output of a run that must succeed with nothing on standard error."""
        out, message = self.run(*words, **options)
        assert message == ""
        return out.decode()

    def refusal(self, *words, status=1, **options):
        """Returns the message of a run that must fail and print no result."""
        out, message = self.run(*words, status=status, **options)
        assert not out
        assert message.startswith("vkmill: ")
        return message


@pytest.fixture
def command_at(bin_dir, tmp_path, monkeypatch):
    """command_at(address) gives a Command; None leaves the address to its default."""
    monkeypatch.chdir(tmp_path)

    def make(address, **variables):
        env = {name: value for name, value in os.environ.items() if name != "VKMILL_ADDRESS"}
        env |= {"VKMILL_ADDRESS": str(address)} if address else {}
        return Command(bin_dir / "vkmill", env | variables)

    return make


@pytest.fixture
def vkmill(command_at, daemon):
    return command_at(daemon.dir)


@pytest.fixture
def offline(command_at):
    """The command with an address at which no daemon runs."""
    return command_at("nowhere")


@pytest.fixture
def home():
    """A private XDG_RUNTIME_DIR, short enough for a socket, in which no daemon is left."""
    if Path("/run/vkmill").exists():
        pytest.skip("the default address would reach this machine's own daemon")
    path = Path(tempfile.mkdtemp(prefix="vkmill-"))
    yield path
    for pid in daemons_in(path):
        os.kill(pid, signal.SIGTERM)
    wait_until_none_in(path)
    shutil.rmtree(path)


@pytest.fixture
def fresh(command_at, home):
    """The command as a new user has it: no address, and no daemon."""
    return command_at(None, XDG_RUNTIME_DIR=str(home), XDG_CACHE_HOME=str(home / "cache"))
