"""Fixtures for a daemon that several users share."""

import contextlib
import os

import pytest

# Numbers that need no account.
ALICE, BOB, STRANGER, GROUP = 61001, 61002, 61003, 61000


@contextlib.contextmanager
def acting_as(uid, groups):
    """A socket's peer is whoever connected it."""
    gid, before = os.getegid(), os.getgroups()
    os.setgroups(groups)
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(before)


class Site:
    """A daemon of root's that is open to GROUP. Its clients are closed with it."""

    def __init__(self, daemon, connect, stack):
        self.daemon, self._connect, self._stack = daemon, connect, stack

    def client(self, uid, connect=None):
        with acting_as(uid, [] if uid == STRANGER else [GROUP]):
            return self._stack.enter_context((connect or self._connect)(self.daemon))

    def alice(self, connect=None):
        return self.client(ALICE, connect)

    def bob(self, connect=None):
        return self.client(BOB, connect)

    def stranger(self):
        return self.client(STRANGER)


@pytest.fixture
def site(start_daemon, short_path, connect):
    if os.geteuid() != 0:
        pytest.skip("only root can act as several users")
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: Site(
            start_daemon("--group", GROUP, *flags, dir=short_path / "run", **options), connect, stack
        )
