"""Starts and stops a daemon for a test, from the programs that are built in $VKMILL_BUILD."""

import os
import re
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("VKMILL_BUILD", Path(__file__).parents[2] / "build")).resolve()
# Tests that ASan would slow or upset use this build, which has no sanitizer.
PLAIN_BUILD = Path(
    os.environ.get("VKMILL_PLAIN_BUILD", Path(__file__).parents[2] / "build")
).resolve()
# Only a build with ASan has this library: see plain_new.c.
PLAIN_NEW = BUILD / "tests/lib/libplain-new.so"
CPU_NOTICE = re.compile(r"vkmill: the daemon's device is a CPU, not a GPU.*\n")
# Only a hang takes this long, even with sanitizers and validation on a busy machine.
PATIENCE_SECONDS = 60
# This prefix to a command passes its standard input on as systemd passes a socket.
ACTIVATE = ["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"]


class StartFailed(RuntimeError):
    def __init__(self, status, log):
        super().__init__(f"vkmilld did not start:\n{log}")
        self.status, self.log = status, log


class Daemon:
    """A vkmilld with validation on, in a private directory unless `dir` names one.

    `env` is added to the environment, `launcher` comes before the command, and `listener` is passed
    as by systemd. The constructor returns once the daemon is ready.
    """

    def __init__(
        self, *flags, env=None, dir=None, program=None, launcher=(), listener=None, validate=True
    ):
        # pytest's own temporary paths can be too long for a socket's address.
        self._home = Path(tempfile.mkdtemp(prefix="vkmill-"))
        self.dir = Path(dir) if dir else self._home / "run"
        self.url = f"ipc://{self.dir}/rpc.sock"
        self._log = self._home / "log"
        ready, signal = os.pipe()
        program = Path(program or BUILD / "bin/vkmilld")
        if PLAIN_NEW.exists() and program.is_relative_to(BUILD):
            env = {"LD_PRELOAD": str(PLAIN_NEW), **(env or {})}
        command = [*launcher, *ACTIVATE * bool(listener), program]
        command += ["--dir", self.dir, "--ready-fd", signal, *["--validate"] * validate]
        with open(ready, "rb", buffering=0) as pipe, self._log.open("wb") as log:
            try:
                self.process = subprocess.Popen(
                    [str(word) for word in (*command, *flags)],
                    env={**os.environ, "XDG_CACHE_HOME": str(self._home), **(env or {})},
                    stdin=listener or subprocess.DEVNULL,
                    stderr=log,
                    pass_fds=[signal],
                )
            finally:
                os.close(signal)
            if not (select.select([pipe], [], [], PATIENCE_SECONDS)[0] and pipe.read(1)):
                try:
                    raise StartFailed(self.process.wait(PATIENCE_SECONDS), self.log())
                finally:
                    self.discard()

    def log(self):
        """Returns what the daemon has written to standard error so far."""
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
        """Stops the daemon, unless the test has already waited for it and judged its status."""
        try:
            if self.process.returncode is None:
                self.stop()
        finally:
            self.discard()
