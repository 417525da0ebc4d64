"""Fixtures for a daemon whose calls can be made to fail."""

import pytest
from control import open_faults


@pytest.fixture
def faults(tmp_path):
    return open_faults(tmp_path / "faults")


@pytest.fixture
def start_faulty(start_daemon, bin_dir, faults, tmp_path):
    """Like start_daemon, for the daemon that `faults` controls."""

    def start(*flags, env=None, **options):
        env = {"VKMILL_FAULTS": str(tmp_path / "faults"), **(env or {})}
        program = bin_dir.parent / "tests/bin/vkmilld-faulty"
        return start_daemon(*flags, env=env, program=program, **options)

    return start
