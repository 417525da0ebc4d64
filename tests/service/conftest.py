"""Fixtures for a daemon that several users share."""

import contextlib
import os

import pytest

# Numbers that need no account.
ALICE, BOB, STRANGER = 61001, 61002, 61003
IS_ROOT = os.geteuid() == 0
GROUP = 61000 if IS_ROOT else os.getegid()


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
    """A daemon that is open to GROUP. Its clients are closed with it."""

    def __init__(self, daemon, connect, stack):
        self.daemon, self._connect, self._stack = daemon, connect, stack

    def client(self, uid, connect=None):
        if not IS_ROOT and uid != ALICE:
            pytest.skip("only root can act as a second user")
        groups = [] if uid == STRANGER else [GROUP]
        with acting_as(uid, groups) if IS_ROOT else contextlib.nullcontext():
            return self._stack.enter_context((connect or self._connect)(self.daemon))

    def alice(self, connect=None):
        return self.client(ALICE, connect)

    def bob(self, connect=None):
        return self.client(BOB, connect)

    def stranger(self):
        return self.client(STRANGER)


@pytest.fixture
def site(start_daemon, short_path, connect):
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: Site(
            start_daemon("--group", GROUP, *flags, dir=short_path / "run", **options),
            connect,
            stack,
        )
