"""Runs a request, and moves the large arrays of ordinary memory that it names.

libvkmill would move those too, but it fetches results within a wait that Ctrl-C could not end.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TypeAlias

from .. import _native
from .._errors import ArgumentError, OutOfBoundsError, OutOfMemoryError
from .._host.ndarrays import HostArray, address_of, bytes_of
from .waiting import finish, interruptibly

# Up to this, libvkmill copies an array through its staging, without waiting for the daemon.
LARGE_BYTES = 8 << 20
# Up to this, a job's smaller arrays are sure to need no device memory of their own.
SMALL_ARRAYS_BYTES = 8 << 20
# A job's arrays that take this much are quicker in staging even if that has to grow first. They
# never take more of it than the second.
LEAST_STAGED_BYTES, MOST_STAGED_BYTES = 128 << 10, 16 << 20

Tensors: TypeAlias = "tuple[_native.Tensor, ...]"
Steps: TypeAlias = "tuple[_native.Step, ...]"
Calls: TypeAlias = "tuple[str, ...] | None"


def _ordinary_bytes(client: _native.Client, tensor: _native.Tensor) -> int:
    if tensor is None or len(tensor) > 2 or client.shares(tensor):
        return 0
    return int(tensor[1].nbytes)


def _is_large(client: _native.Client, tensor: _native.Tensor) -> bool:
    if tensor is None or len(tensor) > 2 or tensor[1].nbytes <= LARGE_BYTES:
        return False
    return not client.shares(tensor)


def moves(client: _native.Client, tensors: Sequence[_native.Tensor]) -> dict[int, HostArray]:
    """The arrays that `run` moves through a device buffer each, by their index among the tensors.

    If libvkmill may need a buffer for any array, as it does for a large one with gaps, it moves
    them all. A job's memory must be reserved all at once.
    """
    large = {i: each[1] for i, each in enumerate(tensors) if each and _is_large(client, each)}
    rest = (each for i, each in enumerate(tensors) if i not in large)
    if sum(_ordinary_bytes(client, each) for each in rest) > SMALL_ARRAYS_BYTES:
        return {}
    return large if all(array.flags.c_contiguous for array in large.values()) else {}


def _run_large(client: _native.Client, tensors: Tensors, steps: Steps) -> _native.Job:
    moved = moves(client, tensors)
    if not moved:
        return _finish_or_repeat(client, tensors, steps, None, submit_waits=True)
    written = {i: (n, name) for n, step in enumerate(steps) for name, i in step[3].items()}
    # By their place in memory, so that an array that is named twice has one buffer.
    places = {i: (address_of(array), array.nbytes) for i, array in moved.items()}
    inputs = {places[i]: array for i, array in moved.items() if i not in written}
    # Other jobs wait for these, so nothing may keep them for long: not even a traceback.
    buffers = {place: client.declare_temporary(place[1]) for place in places.values()}
    sent = list(tensors)
    for i, tensor in enumerate(tensors):
        if tensor and i in moved:
            sent[i] = tensor[0], buffers[places[i]], moved[i].shape, None, 0
        elif tensor and isinstance(tensor[1], int) and tensor[1] in moved.keys() - written.keys():
            sent[i] = tensor[0], buffers[places[tensor[1]]], *tensor[2:]  # a view of an input

    def upload() -> None:
        client.job(tuple(sent), steps).reserve()
        for place, array in inputs.items():
            buffers[place].write(0, bytes_of(array))

    def download(job: _native.Job) -> None:
        for i in moved.keys() & written.keys():
            size = math.prod(job.shape(*written[i])[: moved[i].ndim])
            buffers[places[i]].read(0, bytes_of(moved[i].reshape(-1)[:size]), True)

    try:
        interruptibly(upload)
        job = client.job(tuple(sent), steps)
        finish(job, job.submit)
        sent.clear()
        for place in inputs.keys() - {places[i] for i in moved.keys() & written.keys()}:
            del buffers[place]
        if moved.keys() & written.keys():
            interruptibly(functools.partial(download, job))
        return job
    finally:
        sent.clear()
        buffers.clear()


def _grow_staging(client: _native.Client, tensors: Tensors) -> None:
    # Each array is aligned, and a power of two leaves room for the next sizes.
    size = min(sum(_ordinary_bytes(client, each) + 256 for each in tensors), MOST_STAGED_BYTES)
    if size > max(client.staged_bytes, LEAST_STAGED_BYTES):
        interruptibly(lambda: client.grow_staging(1 << (size - 1).bit_length()))


def _finish_or_repeat(
    client: _native.Client, tensors: Tensors, steps: Steps, calls: Calls, submit_waits: bool = False
) -> _native.Job:
    job = client.job(tensors, steps, calls)
    try:
        finish(job, functools.partial(interruptibly, job.submit) if submit_waits else job.submit)
    except OutOfMemoryError as error:
        if error._is_of_earlier_call:
            raise
        # Other threads' large arrays may have left no room for the job's scratch. It is safe to
        # repeat: the steps that replace an input come last, after any step that could be refused.
        job = client.job(tensors, steps)
        finish(job, functools.partial(interruptibly, job.submit_alone))
    return job


def run(client: _native.Client, tensors: Tensors, steps: Steps, calls: Calls = None) -> _native.Job:
    """Returns once the job has succeeded.

    A job whose outputs are all resident may give the `calls` that its steps come from. It then
    returns once it is queued, unless it has a large or a shared input.
    """
    try:
        size = 0
        for tensor in tensors:
            if tensor and len(tensor) == 2:
                size += tensor[1].nbytes
        if size > LARGE_BYTES and any(_is_large(client, tensor) for tensor in tensors):
            return _run_large(client, tensors, steps)
        if size > LEAST_STAGED_BYTES and size >= client.staged_bytes:
            _grow_staging(client, tensors)
        return _finish_or_repeat(client, tensors, steps, calls)
    except ArgumentError as error:
        # The protocol has one status for all of a step's faults.
        if "index" in str(error) and any(step[0] == "gather" for step in steps):
            raise OutOfBoundsError(*error.args) from None
        raise
