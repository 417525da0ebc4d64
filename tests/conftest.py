"""Fixtures for the Python tests, which drive the programs that are built in $VKMILL_BUILD."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from daemons import BUILD, PATIENCE_SECONDS, Daemon
from manager import Manager

pytest_plugins = ["connected"]
# This keeps the tests' daemons from reading the user's own settings.
os.environ["XDG_CONFIG_HOME"] = os.devnull


@pytest.fixture(scope="session")
def bin_dir():
    return BUILD / "bin"


@pytest.fixture
def start_daemon(request, short_path):
    """start_daemon(*flags, **options) gives a Daemon that is stopped and checked later.

    This fixture depends on `short_path`, so pytest removes that directory only after the daemons
    have stopped. A daemon that finds its sockets removed exits with an error.
    """

    def start(*flags, **options):
        started = Daemon(*flags, **options)
        request.addfinalizer(started.finish)
        return started

    return start


@pytest.fixture(scope="module")
def daemon():
    """A daemon that all the tests of one file share."""
    shared = Daemon()
    yield shared
    shared.finish()


@pytest.fixture
def short_path():
    """A directory that any user can enter, with a name short enough for a socket's address."""
    with tempfile.TemporaryDirectory(prefix="vkmill-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def manager(short_path):
    """A stand-in for systemd, which hears a daemon that is started with its `env`."""
    listening = Manager(short_path / "notify")
    with listening.socket:
        yield listening


@pytest.fixture
def command(bin_dir):
    """command(*words, **options) runs vkmill, and gives the CompletedProcess with its text."""

    def run(*words, env=None, program="vkmill", **options):
        words = [bin_dir / program, *map(str, words)]
        options |= {"env": {**os.environ, **(env or {})}, "timeout": PATIENCE_SECONDS}
        return subprocess.run(words, capture_output=True, text=True, **options)

    return run
