"""The buffer of a named array, in a form that any of the user's processes can open."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

from .. import _native
from .._errors import NotFoundError, for_status
from .connection import Target, call_client, targeting

# This object is replaced in a forked child, so a buffer that has the old one is the parent's.
_process = object()


def _reset_after_fork() -> None:
    global _process
    _process = object()


os.register_at_fork(after_in_child=_reset_after_fork)


class Published:
    """Stands for a published buffer, which each process opens when it first uses it.

    It opens the buffer by its stamp, so it never finds other data that has taken over the name.
    Unpickling opens nothing, because a pool whose worker fails to unpickle a task can hang.
    """

    __slots__ = ("_name", "_opened", "_stamp", "_target")

    def __init__(
        self, name: str, stamp: int, target: Target, buffer: _native.Buffer | None = None
    ) -> None:
        self._name, self._stamp, self._target = name, stamp, target
        self._opened = None if buffer is None else (_process, buffer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Published, (self._name, self._stamp, self._target)

    def _open(self) -> _native.Buffer:
        try:
            with targeting(self._target):
                return call_client(_native.Client.open_stamped, self._stamp)
        except NotFoundError:
            raise for_status(
                "not_found",
                f'the array that was named "{self._name}" is gone: its name was removed or '
                "replaced and no process kept it, or its daemon has stopped or is not this one",
            ) from None

    @property
    def buffer(self) -> _native.Buffer:
        if self._opened is None or self._opened[0] is not _process:
            self._opened = _process, self._open()
        return self._opened[1]

    @property
    def client(self) -> _native.Client:
        return self.buffer.client


# This is where a resident array's elements are.
DeviceMemory: TypeAlias = "_native.Buffer | Published"


def buffer_of(memory: DeviceMemory) -> _native.Buffer:
    return memory.buffer if isinstance(memory, Published) else memory
