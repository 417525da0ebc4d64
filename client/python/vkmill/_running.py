"""Runs a request, and moves the large arrays of ordinary memory that it names.

libvkmill would move those too, but it starts no thread, and one core copies at a fraction of the
bus's speed: more so into a new array, whose pages it is the first to touch.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import TypeAlias

from . import _native
from ._errors import ArgumentError, OutOfBoundsError
from ._host import HostArray, address_of, bytes_of
from ._waiting import check_cancelled, finish, interruptibly, side_by_side

# Up to this, libvkmill copies an array without waiting for the daemon.
LARGE_BYTES = 4 << 20
# What a thread takes at a time, and the least that pays for one.
PIECE_BYTES = 8 << 20
MAX_THREADS = 4

Tensors: TypeAlias = "tuple[_native.Tensor, ...]"
Steps: TypeAlias = "tuple[_native.Step, ...]"


def move(copy: Callable[[int, HostArray], None], offset: int, dense: HostArray) -> None:
    """`copy` is a buffer's `read` or `write`."""
    data = bytes_of(dense)
    if len(data) <= LARGE_BYTES:
        side_by_side(lambda: copy(offset, data), 1)
        return
    count = -(-len(data) // PIECE_BYTES)
    starts = iter(range(0, len(data), PIECE_BYTES))

    def take_pieces() -> None:
        for start in starts:
            check_cancelled()
            copy(offset + start, data[start : start + PIECE_BYTES])

    side_by_side(take_pieces, min(count, MAX_THREADS, len(os.sched_getaffinity(0))))


def _is_large(client: _native.Client, tensor: _native.Tensor) -> bool:
    if tensor is None or len(tensor) > 2 or tensor[1].nbytes <= LARGE_BYTES:
        return False
    return not client.shares(tensor)


def _run_large(client: _native.Client, tensors: Tensors, steps: Steps) -> _native.Job:
    written = {i: (n, name) for n, step in enumerate(steps) for name, i in step[3].items()}
    moved = {
        i: tensor
        for i, tensor in enumerate(tensors)
        if tensor and _is_large(client, tensor) and tensor[1].flags.c_contiguous
    }
    # By their place in memory, so that an array that is named twice has one buffer.
    places = {i: (address_of(array), array.nbytes) for i, (_, array) in moved.items()}
    buffers: dict[tuple[int, int], _native.Buffer] = {}

    def start() -> _native.Job:
        buffers.update({place: client.allocate(place[1], False) for place in set(places.values())})
        sent = list(tensors)
        for i, (code, array) in moved.items():
            sent[i] = code, buffers[places[i]], array.shape, None, 0
        inputs = {places[i]: array for i, (_, array) in moved.items() if i not in written}
        for place, array in inputs.items():
            move(buffers[place].write, 0, array)
        return client.submit(tuple(sent), steps)

    try:
        job = interruptibly(start)
        finish(job)
        for i in moved.keys() & written.keys():
            room = moved[i][1]
            size = math.prod(job.shape(*written[i])[: room.ndim])
            move(buffers[places[i]].read, 0, room.reshape(-1)[:size])
        return job
    finally:
        # A traceback would keep them.
        buffers.clear()


def run(client: _native.Client, tensors: Tensors, steps: Steps) -> _native.Job:
    """Returns once the job has succeeded."""
    try:
        for tensor in tensors:
            if _is_large(client, tensor):
                return _run_large(client, tensors, steps)
        job = client.submit(tensors, steps)
        finish(job)
    except ArgumentError as error:
        # The protocol has one status for all of a step's faults.
        if "index" in str(error) and any(step[0] == "gather" for step in steps):
            raise OutOfBoundsError(*error.args) from None
        raise
    return job
