"""Maps the first words of the injector's control file. injector.c says what each one does."""

import ctypes
import mmap
from pathlib import Path

KIND_HOST, KIND_VULKAN = 1, 2
SUBMIT, FINISH, OPEN, ALLOCATE = 1, 2, 4, 8
WORDS = (
    *("kind", "failures", "round", "stalled", "blocked", "lost", "injected", "guarded"),
    *("polling", "polling_injected"),
)
# These are the bits of `polling`, from injector.h.
STALE_JOB, TORN_JOB, SLOW_JOB, LOST_DOORBELL, TORN_RESULT, SLOW_RESULT, LOST_RECEIPT = (
    1 << bit for bit in range(7)
)
SILENT, NEVER_STARTS, NEVER_ENDS, WRONG_RESULT = (1 << bit for bit in range(7, 11))


class Faults(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint32) for name in WORDS]


def open_faults(path: Path) -> Faults:
    with path.open("w+b") as file:
        file.truncate(ctypes.sizeof(Faults))
        return Faults.from_buffer(mmap.mmap(file.fileno(), 0))
