"""Fixtures for the Python package's tests.

The package comes from the build with no sanitizer, since Python could not load a sanitized one.
"""

import os
import subprocess
import sys
import textwrap

import pytest
from daemons import PATIENCE_SECONDS, PLAIN_BUILD, Daemon
from hypothesis import HealthCheck, settings

sys.path.insert(0, str(PLAIN_BUILD / "python"))

# On lavapipe each new kernel takes a moment to compile, and most examples need one.
settings.register_profile(
    "vkmill",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=400 if os.environ.get("VKMILL_FULL") == "1" else 12,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("vkmill")


def plain_daemon(*flags, **options):
    return Daemon(*flags, program=PLAIN_BUILD / "bin/vkmilld", validate=False, **options)


@pytest.fixture(scope="module")
def default_daemon():
    """Runs a daemon that this process, and those that it starts, use by default."""
    running = plain_daemon()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VKMILL_ADDRESS", str(running.dir))
        patch.setenv("PYTHONPATH", str(PLAIN_BUILD / "python"))
        yield running
    running.finish()


@pytest.fixture
def own_daemon():
    """own_daemon(*flags, **options) starts a daemon that the test may stop or kill."""
    started = []

    def start(*flags, **options):
        started.append(plain_daemon(*flags, **options))
        return started[-1]

    yield start
    for each in started:
        each.discard()


@pytest.fixture
def python(default_daemon):
    """python(code, **environment) runs a program that must succeed, and returns the process."""

    def run(code, **environment):
        done = subprocess.run(
            [sys.executable, "-c", "import numpy as np, vkmill\n" + textwrap.dedent(code)],
            env={**os.environ, **{name: str(value) for name, value in environment.items()}},
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
