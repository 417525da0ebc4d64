"""The package's exceptions, and the one that each of libvkmill's statuses becomes."""

import re
from collections.abc import Sequence

__all__ = ["ArgumentError", "DeniedError", "DeviceError", "Error", "ExistsError"]
__all__ += ["NoDaemonError", "NotFoundError", "OutOfBoundsError", "OutOfMemoryError"]
__all__ += ["FetchWarning", "UnsupportedError"]


class Error(Exception):
    """The base of vkmill's exceptions. Its text is the daemon's or the library's message."""

    status: str = "failed"
    """The protocol's code for the error, such as "bad_argument"."""
    _is_of_earlier_call = False

    def __str__(self) -> str:
        # KeyError would put the text in quotes.
        return Exception.__str__(self)


class ArgumentError(Error, ValueError):
    """A type, shape, option or value is wrong, or is past a limit."""


class OutOfBoundsError(ArgumentError, IndexError):
    """An index lies outside its axis."""

    status = "bad_argument"


class UnsupportedError(ArgumentError, TypeError):
    """NumPy may take this type or argument, but vkmill or its device does not."""

    status = "unsupported"


class OutOfMemoryError(Error, MemoryError):
    """The device, the host or a quota is full."""


class NoDaemonError(Error, ConnectionError):
    """No daemon answers or can be started, or it went away."""


class DeniedError(Error, PermissionError):
    """The daemon is closed to this user, or the array is read-only."""


class NotFoundError(Error, KeyError):
    """No array has that name."""


class ExistsError(Error, ValueError):
    """An array has that name already."""


class DeviceError(Error, RuntimeError):
    """The device failed or was lost, or it is a CPU and a GPU is required."""


class FetchWarning(RuntimeWarning):
    """One of NumPy's functions copied an array from the device, to run on the CPU."""


_CLASSES: dict[str, type[Error]] = {
    "bad_argument": ArgumentError,
    "bad_handle": ArgumentError,
    "too_large": ArgumentError,
    "unsupported": UnsupportedError,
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


def for_status(status: str, message: str) -> Error:
    """Returns the exception for a status. The native module calls this, and for_queued()."""
    error = _CLASSES.get(status, Error)(message)
    error.status = status
    return error


def for_queued(status: str, message: str, calls: Sequence[str]) -> Error:
    """Returns the exception for a job whose call has returned. `calls` names each step's call."""
    numbered = re.match(r"step (\d+): ", message)
    call = calls[int(numbered[1]) if numbered else -1]
    cause = message[numbered.end() :] if numbered else message
    error = for_status(status, f"an earlier {call} failed: {cause}")
    error._is_of_earlier_call = True
    return error
