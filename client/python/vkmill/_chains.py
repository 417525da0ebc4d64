"""Turns lazy arrays into one request, and runs it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._arrays import DeviceArray, Lazy, Operand, Resident, Step, operand
from ._connection import attempt, holding_arrays, is_live
from ._host import DType, HostArray, Shape, dense_order, type_code, type_name
from ._running import LARGE_BYTES, moves, run
from ._waiting import interruptibly


def varies(array: Operand) -> bool:
    return isinstance(array, DeviceArray) and array._varies


def copied(array: Operand, dtype: DType | None = None) -> Lazy:
    array = operand(array)
    dtype = array.dtype if dtype is None else dtype
    step = Step("copy", {"out_dtype": type_name(dtype)}, {"x": array}, array.shape)
    return Lazy((step, "out"), array.shape, dtype, varies=varies(array))


def lazy(a: Any) -> Lazy:
    """Starts a chain: work on the result is only noted, until it is computed.

    `a` is read then, not now, and crosses the bus once however many steps use it.
    """
    array = operand(a)
    if isinstance(array, DeviceArray):
        layout = array._strides, array._offset, array._varies
        return Lazy(array._source, array.shape, array.dtype, *layout)
    order = dense_order(array)
    if order is None:
        return copied(array)
    return copied(array.transpose(order)).transpose(np.argsort(order))


def _is_whole_output(array: DeviceArray) -> bool:
    source = array._source
    if not isinstance(source, tuple) or array._strides is not None:
        return False
    return math.prod(array._shape) == math.prod(source[0].shape)


def _trace(arrays: Iterable[Operand]) -> tuple[list[Step], list[HostArray | _native.Buffer]]:
    """The steps that the arrays need, in order, and the memory that those read."""
    seen: set[tuple[Step, str]] = set()
    read: list[HostArray | _native.Buffer] = []
    pending = list(arrays)
    while pending:
        array = pending.pop()
        source = array._source if isinstance(array, DeviceArray) else array
        if not isinstance(source, tuple):
            read.append(source)
        elif source not in seen:
            seen.add(source)
            pending += source[0].reads(source[1:]).values()
    return sorted({step for step, _ in seen}, key=lambda step: step.age), read


def describe(array: Operand, shape: Shape | None = None) -> _native.Tensor:
    """The tensor of an array in memory or in a buffer; of a dense one, perhaps in a new shape."""
    if not isinstance(array, DeviceArray):
        return type_code(array.dtype), array if shape is None else array.reshape(shape)
    shape = array.shape if shape is None else shape
    return type_code(array.dtype), array._source, shape, array._strides, array._byte_offset


def _needless_copies(
    client: _native.Client, steps: list[Step], outputs: list[_native.Tensor]
) -> dict[Step, HostArray]:
    """The steps by which lazy() would hold a large array on the device for nothing, with the array.

    Such an array either has a device buffer anyway, or is read just once, and as a whole.
    """
    inputs = [x for step in steps for x in step.inputs.values()]
    arrays = [x for x in inputs if isinstance(x, np.ndarray)]
    if all(x.nbytes <= LARGE_BYTES for x in arrays):
        return {}
    moved = moves(client, [*map(describe, arrays), *outputs]).values()
    needless = {}
    for step in steps:
        x = step.inputs["x"] if step.operation == "copy" else None
        if not isinstance(x, np.ndarray) or step.options["out_dtype"] != type_name(x.dtype):
            continue
        readers = [y for y in inputs if isinstance(y, DeviceArray) and y._source == (step, "out")]
        is_read_once = len(readers) == 1 and readers[0].shape == x.shape
        if any(x is each for each in moved) or (
            x.nbytes > LARGE_BYTES and is_read_once and _is_whole_output(readers[0])
        ):
            needless[step] = x
    return needless


class _Request:
    """The steps as libvkmill takes them. Outputs without a place are intermediates."""

    def __init__(
        self, client: _native.Client, steps: list[Step], places: dict[tuple[Step, str], Operand]
    ) -> None:
        self.tensors: list[_native.Tensor] = []
        self.outputs: dict[Step, dict[str, int]] = {step: {} for step in steps}
        for (step, name), place in places.items():
            self.outputs[step][name] = self._add(describe(place, step.shape))
        needless = _needless_copies(client, steps, self.tensors)
        skipped = {step: x for step, x in needless.items() if not self.outputs[step]}
        for step, array in skipped.items():
            self.outputs[step]["out"] = self._add(describe(array))
        self.kept = [step for step in steps if step not in skipped]
        self.steps: list[_native.Step] = []
        # From the last, since only its readers tell which outputs a step needs.
        for step in reversed(self.kept):
            outputs = self.outputs[step]
            inputs = {name: self._read(x) for name, x in step.reads(outputs).items()}
            self.steps.append((step.operation, step.options, inputs, outputs))
        self.steps.reverse()

    def _add(self, tensor: _native.Tensor) -> int:
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def _read(self, array: Operand) -> int:
        if not isinstance(array, DeviceArray) or not isinstance(array._source, tuple):
            return self._add(describe(array))
        step, name = array._source
        outputs = self.outputs[step]
        if name not in outputs:
            outputs[name] = self._add(None)
        if array.shape == step.shape and _is_whole_output(array):
            return outputs[name]
        code = type_code(array.dtype)
        return self._add((code, outputs[name], array.shape, array._strides, array._byte_offset))


def _shortened(room: HostArray | Resident, shape: Shape) -> HostArray | Resident:
    size = math.prod(shape)
    result: HostArray | Resident = room.reshape(-1)[:size].reshape(shape)
    # A view would keep all of the room.
    return result.copy() if size < room.size // 2 else result


def allocate(client: _native.Client, shape: Shape, dtype: DType) -> Resident:
    size = math.prod(shape) * dtype.itemsize
    return Resident(interruptibly(lambda: client.allocate(max(size, 1), False)), shape, dtype)


def _overlaps(out: HostArray | Resident, read: list[HostArray | _native.Buffer]) -> bool:
    if isinstance(out, Resident):
        return any(memory is out._source for memory in read)
    return any(isinstance(each, np.ndarray) and np.may_share_memory(each, out) for each in read)


def takes_directly(out: HostArray, dtype: DType) -> bool:
    flags = out.flags
    return type(out) is np.ndarray and out.dtype == dtype and flags.c_contiguous and flags.aligned


def check_out(out: Any, shape: Shape) -> None:
    if not isinstance(out, np.ndarray | Resident):
        raise TypeError(f"out must be a NumPy array or a resident one, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, and the result {shape}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("out is read-only")


def _prepare(
    values: Sequence[Lazy], outs: Sequence[Any], read: list[HostArray | _native.Buffer]
) -> tuple[list[Lazy], list[HostArray | Resident | None]]:
    """Makes each value the whole of an output of its own, and finds the outs that can be that."""
    finals: list[Lazy] = []
    places: list[HostArray | Resident | None] = []
    for value, out in zip(values, outs, strict=True):
        if out is not None:
            value._require_known_length()
            check_out(out, value._shape)
        if isinstance(out, Resident) and out.dtype != value.dtype:
            value = value.astype(out.dtype)
        if not _is_whole_output(value) or any(value._source == each._source for each in finals):
            value = copied(value)
        finals.append(value)
        if isinstance(out, Resident):
            is_direct = out._strides is None
        else:
            is_direct = out is not None and takes_directly(out, value.dtype)
        places.append(out if is_direct and not _overlaps(out, read) else None)
    return finals, places


def _run_chain(
    client: _native.Client,
    finals: list[Lazy],
    places: list[HostArray | Resident | None],
    outs: Sequence[Any],
    resident: bool,
) -> list[HostArray | Resident]:
    rooms: list[HostArray | Resident] = []
    placed: dict[tuple[Step, str], Operand] = {}
    for value, place, out in zip(finals, places, outs, strict=True):
        if place is None and isinstance(out, Resident):
            # It is written last of all, by a step of its own.
            place, value = out, copied(value)
        elif place is None and resident and out is None:
            place = allocate(client, value._shape, value.dtype)
        elif place is None:
            place = np.empty(value._shape, value.dtype)
        assert isinstance(value._source, tuple)
        rooms.append(place)
        placed[value._source] = place
    steps, _ = _trace(Lazy(source, (), place.dtype) for source, place in placed.items())
    request = _Request(client, steps, placed)
    job = run(client, tuple(request.tensors), tuple(request.steps))
    for i, (value, (step, name)) in enumerate(zip(finals, placed, strict=True)):
        if value._varies:
            rooms[i] = _shortened(rooms[i], job.shape(request.kept.index(step), name)[: value.ndim])
    return rooms


def evaluate(values: Sequence[Lazy], outs: Sequence[Any], resident: bool) -> list[Any]:
    """Computes each value into its out, or else into a new array: a resident one if so asked."""
    _, read = _trace(values)
    work = (*_prepare(values, outs, read), outs, resident)
    read += [out._source for out in outs if isinstance(out, Resident)]
    # Among several, one that has ended can best say what is wrong.
    clients = [each.client for each in read if isinstance(each, _native.Buffer)]
    owner = min(clients, key=is_live, default=None)
    if owner is None:
        results = attempt(_run_chain, *work)
    else:
        with holding_arrays(owner):
            results = _run_chain(owner, *work)
    for result, out in zip(results, outs, strict=True):
        if out is not None and result is not out:
            np.copyto(out, result, casting="unsafe")
    return [result if out is None else out for result, out in zip(results, outs, strict=True)]


def unboxed(result: Any) -> Any:
    """As in NumPy, a new result with no dimensions is a scalar."""
    return result if result.ndim else result[()]


def compute(
    *arrays: Any, out: Sequence[HostArray | Resident | None] | None = None
) -> tuple[Any, ...]:
    """Computes lazy arrays in one request, which runs their common steps once.

    `out` has an array, or None, for each of them.
    """
    outs = [None] * len(arrays) if out is None else out
    if not isinstance(outs, tuple | list) or len(outs) != len(arrays):
        raise ValueError(f"out must be a tuple of {len(arrays)} arrays or Nones")
    if any(isinstance(array, list | tuple) for array in arrays):
        raise TypeError("compute takes each array as an argument of its own: use compute(*arrays)")
    values = [lazy(array) for array in arrays]
    for value, given in zip(values, outs, strict=True):
        if given is not None:
            check_out(given, value.shape)
            check_cast(value.dtype, given.dtype)
    results = evaluate(values, outs, resident=False) if values else []
    return tuple(unboxed(x) if o is None else x for x, o in zip(results, outs, strict=True))


def check_cast(dtype: DType, to: DType) -> None:
    if dtype != to and not np.can_cast(dtype, to, "same_kind"):
        raise TypeError(f"a result of {dtype} cannot go in an out of {to}")
