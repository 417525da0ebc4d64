"""Fixtures for a daemon that several users share."""

import contextlib
import os

import pytest

# These user ids need no account.
ALICE, BOB, STRANGER = 61001, 61002, 61003
IS_ROOT = os.geteuid() == 0
GROUP = 61000 if IS_ROOT else os.getegid()


@contextlib.contextmanager
def acting_as(uid, groups):
    """Acts as another user. The daemon takes a client for the user who connected its socket."""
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


class SharedDaemon:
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
def start_shared(start_daemon, short_path, connect):
    """start_shared(*flags, **options) gives a SharedDaemon."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: SharedDaemon(
            start_daemon("--group", GROUP, *flags, dir=short_path / "run", **options),
            connect,
            stack,
        )
