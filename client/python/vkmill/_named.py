"""The user's named buffers, which all of the user's processes can read."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._client.connection import ask, on_arrays
from ._client.waiting import interruptibly
from ._core.arrays import DeviceArray, Resident, operand
from ._core.memory import resident
from ._core.requests import describe
from ._errors import NotFoundError
from ._host.ndarrays import BOOL, readable, type_of_code

if TYPE_CHECKING:
    from ._host.ndarrays import ArrayLike


def _publish(name: str, a: Any, replace: bool) -> None:
    array = operand(a)
    if array.dtype == BOOL:
        # It would come back as uint8, and so index where a mask selects.
        raise TypeError(
            "a named array cannot be of bool: name its astype(uint8), and compare with 0"
        )
    if isinstance(array, DeviceArray):
        # Naming a buffer makes all of it read-only, so it is a new one.
        copy = resident(array).wait()
        client = copy._source.client
        on_arrays(client, interruptibly, lambda: client.publish(name, describe(copy), replace))
    else:
        ask(_native.Client.publish, name, describe(readable(array)), replace)


class Names(MutableMapping[str, Any]):
    """The daemon's names, as a dictionary of read-only resident arrays.

    A name outlasts the process that set it. An array that has been looked up keeps its values,
    whatever becomes of the name.
    """

    def __getitem__(self, name: str) -> Resident:
        buffer, code, shape = ask(_native.Client.open, name)
        return Resident(buffer, shape, type_of_code(code))

    def __setitem__(self, name: str, a: ArrayLike) -> None:
        _publish(name, a, replace=True)

    def __delitem__(self, name: str) -> None:
        ask(_native.Client.remove, name)

    def _list(self) -> list[str]:
        facts = ask(_native.Client.query, "list")
        return [value for key, value in facts.items() if key.endswith(".name")]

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
    """Gives the array a name for the length of a `with` block. The name must be free."""
    _publish(name, a, replace=False)
    try:
        yield named[name]
    finally:
        with contextlib.suppress(NotFoundError):
            del named[name]
