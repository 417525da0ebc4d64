"""Named arrays, which all of a user's processes can read."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, MutableMapping
from typing import Any

from . import _native
from ._client.connection import call_client, with_owner
from ._client.waiting import interruptibly
from ._core.arrays import DeviceArray, Resident, operand
from ._core.memory import resident
from ._core.requests import describe
from ._errors import NotFoundError, UnsupportedError
from ._host import ArrayLike
from ._host.ndarrays import BOOL, is_time, readable, type_of_code

__all__ = ["named", "published"]


def _publish(name: str, a: Any, replace: bool) -> None:
    array = operand(a)
    if is_time(array.dtype):
        # The array would come back as int64, without its unit.
        raise UnsupportedError(f"a named array cannot be of {array.dtype}: name its astype(int64)")
    if array.dtype == BOOL:
        # The array would come back as uint8, which indexes by position and is no mask.
        raise TypeError(
            "a named array cannot be of bool: name its astype(uint8), and compare with 0"
        )
    if isinstance(array, DeviceArray):
        # Naming a buffer makes all of it read-only, so the name goes to a copy.
        copy = resident(array).wait()
        client = copy._source.client
        with_owner(client, interruptibly, lambda: client.publish(name, describe(copy), replace))
    else:
        call_client(_native.Client.publish, name, describe(readable(array)), replace)


class Names(MutableMapping[str, Any]):
    """A dictionary of read-only resident arrays that all of the user's processes share.

    Setting a name copies the array, which cannot be of bool. The name lasts until it is deleted or
    the daemon stops. An array that has been looked up keeps its values, whatever becomes of its
    name.
    """

    def __getitem__(self, name: str) -> Resident:
        buffer, code, shape = call_client(_native.Client.open, name)
        return Resident(buffer, shape, type_of_code(code))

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
