"""Chooses the daemon that a call goes to, and keeps the process's one connection to each."""

from __future__ import annotations

import contextlib
import operator
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from .. import _native
from .._errors import DeviceError, Error, NoDaemonError, for_status
from .waiting import interruptibly

__all__ = ["require_gpu", "status", "using"]

T = TypeVar("T")
# A target is a daemon's address, or None, and the index of its device.
Target = tuple[bytes | None, int]

_ANY_DEVICE = -1
_OWN_MODULES = ("vkmill._", "vkmill.aio")
_target: ContextVar[Target] = ContextVar("vkmill.target", default=(None, _ANY_DEVICE))
_clients: dict[Target, _native.Client] = {}
_connecting = threading.Lock()
_DAEMON = os.fsencode(os.path.abspath(os.path.join(__file__, "../../vkmilld")))
_requires_gpu = False


def _reset_after_fork() -> None:
    global _connecting
    _connecting = threading.Lock()
    _clients.clear()


os.register_at_fork(after_in_child=_reset_after_fork)


@contextlib.contextmanager
def using(
    address: str | os.PathLike[str] | None = None, *, device: int | None = None
) -> Iterator[None]:
    """Sends this thread's or task's calls to another daemon, within a `with` block.

    `address` is a running daemon's directory or nng URL. `device` is an index from `vkmill
    devices`; the user's daemon for that device is started if need be. Give only one of them.
    """
    if address is not None and device is not None:
        raise ValueError("a daemon is chosen by its address or by its device, not by both")
    if device is not None and operator.index(device) < 0:
        raise ValueError(f"the index of a device cannot be {device}")
    path = None if address is None else os.fsencode(address)
    with targeting((path, _ANY_DEVICE if device is None else device)):
        yield


def current_target() -> Target:
    return _target.get()


@contextlib.contextmanager
def targeting(target: Target) -> Iterator[None]:
    token = _target.set(target)
    try:
        yield
    finally:
        _target.reset(token)


def has_address() -> bool:
    """True if the user has said where the daemon is. vkmill then starts none."""
    address, device = _target.get()
    return device == _ANY_DEVICE and bool(address or os.environ.get("VKMILL_ADDRESS"))


def _connect(target: Target) -> tuple[_native.Client, str]:
    with _connecting:
        if target in _clients:
            return _clients[target], ""
        client, warning = _native.connect(*target, _DAEMON)
        if _requires_gpu:
            client.require_gpu()
        _clients[target] = client
        return client, warning


def _depth_in_package() -> int:
    """Returns the `stacklevel` at which the caller's warning shows the user's own line."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OWN_MODULES):
        depth, frame = depth + 1, frame.f_back
    return depth


def _current() -> _native.Client:
    target = _target.get()
    client = _clients.get(target)
    if client is None:
        client, warning = interruptibly(lambda: _connect(target))
        if warning:
            warnings.warn(f"vkmill: {warning}", RuntimeWarning, stacklevel=_depth_in_package())
    return client


def _forget(dead: _native.Client) -> None:
    for target, client in list(_clients.items()):
        if client is dead:
            _clients.pop(target, None)


def with_client(work: Callable[..., T], *arguments: Any, may_repeat: bool = True) -> T:
    """Returns work(client, *arguments). If the daemon has gone, it reconnects and repeats once."""
    client = _current()
    try:
        return work(client, *arguments)
    except NoDaemonError:
        _forget(client)
        if not may_repeat:
            raise
    return with_client(work, *arguments, may_repeat=False)


def call_client(method: Callable[..., T], *arguments: Any) -> T:
    """Calls one of Client's blocking methods as with_client() does, and lets Ctrl-C end it."""
    return with_client(lambda client: interruptibly(lambda: method(client, *arguments)))


def is_live(client: _native.Client) -> bool:
    return client in _clients.values()


def with_owner(client: _native.Client, work: Callable[..., T], *arguments: Any) -> T:
    """Returns work(*arguments), which uses resident arrays of `client` and cannot reconnect."""
    try:
        return work(*arguments)
    except NoDaemonError:
        _forget(client)
        raise
    except Error as error:
        if error.status != "forked":
            raise
        raise for_status(
            error.status,
            "a resident array belongs to the process that made it, which has forked: "
            "put it in vkmill.named there, and use the named array",
        ) from None


def require_gpu() -> None:
    """Makes this process refuse a daemon whose device is a CPU, in this call and all later ones.

    The refusal is a DeviceError. Setting VKMILL_REQUIRE_GPU=1 in the environment does the same.
    """
    global _requires_gpu
    with _connecting:
        _requires_gpu = True
        for client in list(_clients.values()):
            try:
                client.require_gpu()
            except DeviceError:
                _forget(client)
    _current()


def status() -> dict[str, Any]:
    """Returns the daemon's status as a dictionary, with dotted keys such as "device.name"."""
    return call_client(_native.Client.query, "status")
