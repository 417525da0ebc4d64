"""libvkmill's statuses as exceptions."""

import re
from collections.abc import Sequence


class Error(Exception):
    """A refusal or a failure. Its text is the daemon's or the library's sentence."""

    status: str = "failed"
    """The protocol's name for it, such as "bad_argument"."""
    _is_of_earlier_call = False

    def __str__(self) -> str:
        # KeyError would put it in quotes.
        return Exception.__str__(self)


class ArgumentError(Error, ValueError):
    """A wrong type, shape, option or value, or one that is past a limit."""


class OutOfBoundsError(ArgumentError, IndexError):
    """An index lies outside its axis."""

    status = "bad_argument"


class OutOfMemoryError(Error, MemoryError):
    """The device, the host or a quota is full."""


class NoDaemonError(Error, ConnectionError):
    """No daemon answers or can be started, or it went away."""


class DeniedError(Error, PermissionError):
    """The daemon is closed to this user, or the array is read-only."""


class NotFoundError(Error, KeyError):
    """No buffer has that name."""


class ExistsError(Error, ValueError):
    """A buffer has that name already."""


class DeviceError(Error, RuntimeError):
    """The device failed or was lost."""


_CLASSES: dict[str, type[Error]] = {
    "bad_argument": ArgumentError,
    "bad_handle": ArgumentError,
    "too_large": ArgumentError,
    "unsupported": ArgumentError,
    "no_memory": OutOfMemoryError,
    "no_daemon": NoDaemonError,
    "stopping": NoDaemonError,
    "denied": DeniedError,
    "not_found": NotFoundError,
    "exists": ExistsError,
    "device_error": DeviceError,
    "device_lost": DeviceError,
    "buffer_lost": DeviceError,
}


def for_status(status: str, sentence: str) -> Error:
    error = _CLASSES.get(status, Error)(sentence)
    error.status = status
    return error


def for_queued(status: str, sentence: str, calls: Sequence[str]) -> Error:
    """The failure of a job whose call has returned. `calls` names the call of each of its steps."""
    numbered = re.match(r"step (\d+): ", sentence)
    call = calls[int(numbered[1]) if numbered else -1]
    cause = sentence[numbered.end() :] if numbered else sentence
    error = for_status(status, f"an earlier {call} failed: {cause}")
    error._is_of_earlier_call = True
    return error
