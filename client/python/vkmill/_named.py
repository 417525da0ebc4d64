"""Named arrays, which all of a user's processes can read."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator, MutableMapping
from contextvars import ContextVar
from typing import Any

import numpy as np

from . import _native
from ._client.connection import Target, call_client, current_target, with_owner
from ._client.published import Published
from ._client.waiting import check_cancelled, interruptibly
from ._core.arrays import DeviceArray, Resident, operand
from ._core.memory import resident
from ._core.requests import describe
from ._errors import ExistsError, NotFoundError
from ._host import ArrayLike, DType
from ._host.ndarrays import native, readable, type_code, type_of_code

__all__ = ["named", "published"]

# The daemon stores these types as integers, so a name also carries NumPy's name for them.
_LOGICAL_TYPE = re.compile(r"bool|(datetime|timedelta)64(\[\w+\])?")
# While another worker builds an array, the pause between looks doubles from one to the other.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.001, 0.05
# This has the process, the daemon and the name of each array that the current call is building.
_building: ContextVar[tuple[tuple[int, Target, str], ...]] = ContextVar(
    "vkmill.building", default=()
)


def _publish(name: str, a: Any, replace: bool) -> None:
    array = operand(a)
    type_name = native(array.dtype).name
    options = type_name if _LOGICAL_TYPE.fullmatch(type_name) else None, replace
    if isinstance(array, DeviceArray):
        # Naming a buffer makes all of it read-only, so the name goes to a copy.
        copy = resident(array).wait()
        client = copy._source.client
        with_owner(client, interruptibly, lambda: client.publish(name, describe(copy), *options))
    else:
        call_client(_native.Client.publish, name, describe(readable(array)), *options)


def _dtype_of(code: int, logical_type: str) -> DType:
    """Returns the logical type if it is one of NumPy's and is stored as `code`, else that type."""
    with contextlib.suppress(TypeError):
        if _LOGICAL_TYPE.fullmatch(logical_type) and type_code(np.dtype(logical_type)) == code:
            return np.dtype(logical_type)
    return type_of_code(code)


class Names(MutableMapping[str, Any]):
    """A dictionary of read-only resident arrays that all of the user's processes share.

    Setting a name copies the array. The name lasts until it is deleted or the daemon stops. An
    array that has been looked up keeps its values, whatever becomes of its name. It and its views
    also work in a forked child, and can be pickled for another of the user's processes.
    """

    def __getitem__(self, name: str) -> Resident:
        buffer, stamp, code, logical_type, shape = call_client(_native.Client.open, name)
        source = Published(name, stamp, current_target(), buffer)
        return Resident(source, shape, _dtype_of(code, logical_type))

    def get_or_build(self, name: str, build: Callable[[], ArrayLike]) -> Resident:
        """Returns the named array. If there is none, it first publishes what `build()` returns.

        Of the user's threads and processes that ask at once, one builds and the others wait. If
        that one raises or dies, another takes over.
        """
        pause = _SHORTEST_PAUSE_SECONDS
        while (array := self.get(name)) is None:
            if not self._build_if_unlocked(name, build):
                time.sleep(pause)
                check_cancelled()
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        found: Resident = array
        return found

    def _build_if_unlocked(self, name: str, build: Callable[[], ArrayLike]) -> bool:
        """Returns False if another caller has the name's lock."""
        outer, this = _building.get(), (os.getpid(), current_target(), name)
        if this in outer:
            raise RuntimeError(f'building the array "{name}" needs that array itself')
        lock = None
        try:
            lock = call_client(_native.Client.lock, name)
            # The last holder of the lock may have published the array since this call looked.
            if lock is not None and self.get(name) is None:
                _building.set((*outer, this))
                array = build()
                with contextlib.suppress(ExistsError):  # An assignment to the name came first.
                    _publish(name, array, replace=False)
            return lock is not None
        finally:
            del lock  # A traceback would otherwise keep the lock.
            _building.set(outer)

    def __setitem__(self, name: str, a: ArrayLike) -> None:
        _publish(name, a, replace=True)

    def __delitem__(self, name: str) -> None:
        call_client(_native.Client.remove, name)

    def _list(self) -> list[str]:
        entries = call_client(_native.Client.query, "list")
        return [value for key, value in entries.items() if key.endswith(".name")]

    def __iter__(self) -> Iterator[str]:
        return iter(self._list())

    def __len__(self) -> int:
        return len(self._list())

    def __contains__(self, name: object) -> bool:
        return name in self._list()

    def __repr__(self) -> str:
        return "<vkmill.named>"


named = Names()


@contextlib.contextmanager
def published(name: str, a: ArrayLike) -> Iterator[Resident]:
    """Puts an array in vkmill.named for a `with` block, and yields the resident array.

    It raises ExistsError if the name is taken.
    """
    _publish(name, a, replace=False)
    try:
        yield named[name]
    finally:
        with contextlib.suppress(NotFoundError):
            del named[name]
