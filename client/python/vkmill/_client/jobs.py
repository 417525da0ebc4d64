"""Runs a job, and moves its large NumPy arrays to the device and back.

libvkmill would move those too, but it fetches results within a wait that Ctrl-C could not end.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from .. import _native
from .._errors import ArgumentError, OutOfBoundsError, OutOfMemoryError
from .._host import HostArray
from .._host.ndarrays import address_of, bytes_of, is_in_file
from .waiting import interruptibly, submit_and_wait

# Python moves a larger array to the device itself. libvkmill stages arrays of up to 4 or 8 MiB.
LARGE_BYTES = 8 << 20
# If a job's smaller arrays total at most this, they are sure to need no device memory.
SMALL_ARRAYS_BYTES = 8 << 20
# Staging is grown for a job whose arrays total over LEAST_STAGED_BYTES, up to MOST_STAGED_BYTES.
# That is quicker than sending them inline.
LEAST_STAGED_BYTES, MOST_STAGED_BYTES = 128 << 10, 16 << 20
# These operations need no more scratch or time if their result replaces their first input.
_FIRST_INPUTS = {"scan": "x", "softmax": "x", "map": "a"}

Tensors: TypeAlias = "tuple[_native.Tensor, ...]"
Steps: TypeAlias = "tuple[_native.Step, ...]"
Origins: TypeAlias = "tuple[str, ...] | None"


def _ordinary_bytes(client: _native.Client, tensor: _native.Tensor) -> int:
    """Returns the size of a tensor in this process's own, unshared memory, and otherwise 0."""
    if tensor is None or len(tensor) > 2 or client.shares(tensor):
        return 0
    return int(tensor[1].nbytes)


def _is_view(tensor: _native.Tensor) -> bool:
    return tensor is not None and isinstance(tensor[1], int)


def _is_large(client: _native.Client, tensor: _native.Tensor) -> bool:
    if tensor is None or len(tensor) > 2 or tensor[1].nbytes <= LARGE_BYTES:
        return False
    return not client.shares(tensor)


def moved_arrays(client: _native.Client, tensors: Sequence[_native.Tensor]) -> dict[int, HostArray]:
    """Returns the arrays that run() moves through a device buffer each, by their tensor's index.

    A job's memory must be reserved all at once. So if libvkmill may need a buffer for any array, as
    it does for a large one with gaps, libvkmill moves them all and this returns none.
    """
    large = {i: each[1] for i, each in enumerate(tensors) if each and _is_large(client, each)}
    rest = (each for i, each in enumerate(tensors) if i not in large)
    if sum(_ordinary_bytes(client, each) for each in rest) > SMALL_ARRAYS_BYTES:
        return {}
    return large if all(array.flags.c_contiguous for array in large.values()) else {}


def _reuse_input_buffer(
    tensors: Tensors, step: _native.Step, extents: dict[int, tuple[int, int]]
) -> None:
    """Lets a lone step write over the copy of its input, which halves its memory."""
    operation, _, inputs, outputs = step
    x, out = inputs.get(_FIRST_INPUTS.get(operation, ""), -1), outputs.get("out", -1)
    if x not in extents or out not in extents:
        return
    first: Any = tensors[x]
    result: Any = tensors[out]
    is_alike = first[0] == result[0] and first[1].shape == result[1].shape
    # Another input may be the same array, or a view of it.
    is_alone = all(
        name == _FIRST_INPUTS[operation]
        or (extents.get(i) != extents[x] and not _is_view(tensors[i]))
        for name, i in inputs.items()
    )
    if is_alike and is_alone:
        extents[out] = extents[x]


def _run_large(client: _native.Client, tensors: Tensors, steps: Steps) -> _native.Job:
    moved = moved_arrays(client, tensors)
    if not moved:
        return _finish_or_repeat(client, tensors, steps, None, submit_waits=True)
    written = {i: (n, name) for n, step in enumerate(steps) for name, i in step[3].items()}
    # Buffers are keyed by address and size, so that an array that is passed twice has only one.
    extents = {i: (address_of(array), array.nbytes) for i, array in moved.items()}
    inputs = {extents[i]: array for i, array in moved.items() if i not in written}
    new_results = [i for i in moved.keys() & written.keys() if extents[i] not in inputs]
    if len(steps) == 1:
        _reuse_input_buffer(tensors, steps[0], extents)
    need_pages = {extents[i] for i in new_results if not is_in_file(moved[i])}
    # Other jobs wait for these buffers, so nothing may keep them for long, not even a traceback.
    buffers = {
        extent: client.declare_temporary(extent[1], extent in need_pages)
        for extent in extents.values()
    }
    sent = list(tensors)
    for i, tensor in enumerate(tensors):
        if tensor and i in moved:
            sent[i] = tensor[0], buffers[extents[i]], moved[i].shape, None, 0
        elif tensor and isinstance(tensor[1], int) and tensor[1] in moved.keys() - written.keys():
            sent[i] = tensor[0], buffers[extents[tensor[1]]], *tensor[2:]  # a view of an input

    def upload() -> None:
        client.job(tuple(sent), steps).reserve()
        for extent, array in inputs.items():
            buffers[extent].write(0, bytes_of(array))

    def download(job: _native.Job) -> None:
        for i in moved.keys() & written.keys():
            size = math.prod(job.shape(*written[i])[: moved[i].ndim])
            buffers[extents[i]].read(0, bytes_of(moved[i].reshape(-1)[:size]), True)

    try:
        interruptibly(upload)
        job = client.job(tuple(sent), steps)
        submit_and_wait(job, job.submit)
        sent.clear()
        for extent in inputs.keys() - {extents[i] for i in moved.keys() & written.keys()}:
            del buffers[extent]
        if moved.keys() & written.keys():
            interruptibly(functools.partial(download, job))
        return job
    finally:
        sent.clear()
        buffers.clear()


def _grow_staging(client: _native.Client, tensors: Tensors) -> None:
    # The 256 bytes allow for alignment. Rounding up to a power of two makes growth rare.
    size = min(sum(_ordinary_bytes(client, each) + 256 for each in tensors), MOST_STAGED_BYTES)
    if size > max(client.requested_staging_bytes, LEAST_STAGED_BYTES):
        interruptibly(lambda: client.grow_staging(1 << (size - 1).bit_length()))


def _finish_or_repeat(
    client: _native.Client,
    tensors: Tensors,
    steps: Steps,
    origins: Origins,
    submit_waits: bool = False,
) -> _native.Job:
    job = client.job(tensors, steps, origins)
    try:
        submit_and_wait(
            job, functools.partial(interruptibly, job.submit) if submit_waits else job.submit
        )
    except OutOfMemoryError as error:
        if error._is_of_earlier_call:
            raise
        # Other threads' large arrays may have left no memory for the job's scratch. It is safe to
        # repeat: the steps that replace an input come last, after any step that could be refused.
        job = client.job(tensors, steps)
        submit_and_wait(job, functools.partial(interruptibly, job.submit_alone))
    return job


def run(
    client: _native.Client, tensors: Tensors, steps: Steps, origins: Origins = None
) -> _native.Job:
    """Runs a job, and returns once it has succeeded.

    If the job's outputs are all resident, `origins` may name the Python call behind each step.
    run() then returns once the job is queued, unless it has a large or a shared input.
    """
    try:
        size = 0
        for tensor in tensors:
            if tensor and len(tensor) == 2:
                size += tensor[1].nbytes
        if size > LARGE_BYTES and any(_is_large(client, tensor) for tensor in tensors):
            return _run_large(client, tensors, steps)
        if size > LEAST_STAGED_BYTES and size >= client.requested_staging_bytes:
            _grow_staging(client, tensors)
        return _finish_or_repeat(client, tensors, steps, origins)
    except ArgumentError as error:
        # The protocol has one status for all of a step's faults.
        if "index" in str(error) and any(step[0] in ("gather", "scatter") for step in steps):
            raise OutOfBoundsError(*error.args) from None
        raise
