"""Fixtures for the Python tests, which drive the programs that are built in $VKMILL_BUILD."""

import os
import re
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("VKMILL_BUILD", Path(__file__).parent.parent / "build")).resolve()
# Only a hang takes this long, even with sanitizers and validation on a busy machine.
PATIENCE_SECONDS = 60


def nng_version():
    """The (major, minor) of the nng that the programs are built with."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    include = re.search(r"^NNG_INCLUDE_DIR:\w+=(.*)$", cache, re.MULTILINE)[1]
    header = Path(include, "nng/nng.h").read_text()
    return tuple(map(int, re.findall(r"define NNG_(?:MAJOR|MINOR)_VERSION (\d+)", header)))


def pytest_runtest_setup(item):
    if item.get_closest_marker("safe_nng") and nng_version() < (1, 9):
        pytest.skip("built with nng {}.{}, which is unsafe as a server".format(*nng_version()))


class Daemon:
    """A vkmilld with validation on, in a private directory unless `dir` names one.

    `env` is added to the environment. The constructor returns once the daemon listens.
    """

    def __init__(self, *flags, env=None, dir=None):
        # pytest's own temporary paths can be too long for a socket's address.
        self._home = Path(tempfile.mkdtemp(prefix="vkmill-"))
        self.dir = Path(dir) if dir else self._home / "run"
        self.url = f"ipc://{self.dir}/rpc.sock"
        self._log = self._home / "log"
        ready, signal = os.pipe()
        command = [BUILD / "bin/vkmilld", "--dir", self.dir, "--validate", "--ready-fd", signal]
        with open(ready, "rb", buffering=0) as pipe, self._log.open("wb") as log:
            try:
                self.process = subprocess.Popen(
                    [str(word) for word in (*command, *flags)],
                    env={**os.environ, "XDG_CACHE_HOME": str(self._home), **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stderr=log,
                    pass_fds=[signal],
                )
            finally:
                os.close(signal)
            if not (select.select([pipe], [], [], PATIENCE_SECONDS)[0] and pipe.read(1)):
                text = self.log()
                self.discard()
                raise RuntimeError(f"vkmilld did not start:\n{text}")

    def log(self):
        """What the daemon has written to standard error so far."""
        return self._log.read_text(errors="replace")

    def stop(self):
        """Ends the daemon and requires a clean exit: no leak and no validation message."""
        self.process.terminate()
        status = self.process.wait(PATIENCE_SECONDS)
        assert status == 0, f"vkmilld ended with status {status}:\n{self.log()}"

    def discard(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._home)

    def finish(self):
        """A test that has waited for the process itself has judged its status too."""
        try:
            if self.process.returncode is None:
                self.stop()
        finally:
            self.discard()


@pytest.fixture(scope="session")
def bin_dir():
    return BUILD / "bin"


@pytest.fixture
def start_daemon(request):
    """start_daemon(*flags, env=None, dir=None) gives a Daemon that is stopped and checked later."""

    def start(*flags, env=None, dir=None):
        started = Daemon(*flags, env=env, dir=dir)
        request.addfinalizer(started.finish)
        return started

    return start


@pytest.fixture(scope="module")
def daemon():
    shared = Daemon()
    yield shared
    shared.finish()
