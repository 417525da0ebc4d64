"""Lays out the steps of a chain as the tensors and steps that libvkmill takes."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from .. import _native
from .._client.jobs import LARGE_BYTES, Steps, Tensors, moved_arrays
from .._client.published import Published
from .._host import HostArray, Shape
from .._host.ndarrays import readable, type_code, type_name
from .arrays import DeviceArray, Lazy, Operand, Step

_UNQUEUED = _native.unqueued_operations()


def may_be_queued(operation: str, inputs: Container[str]) -> bool:
    """False if the call must wait: the step can refuse its data, or finds its result's length."""
    return operation not in _UNQUEUED and "segments" not in inputs


def is_whole_output(array: DeviceArray) -> bool:
    """True if the array is all of a step's output, in C order."""
    source = array._source
    if not isinstance(source, tuple) or array._strides is not None:
        return False
    return array._shape == source[0].shape or math.prod(array._shape) == math.prod(source[0].shape)


def describe(array: Operand, shape: Shape | None = None) -> tuple[Any, ...]:
    """Returns the tensor of a NumPy or resident array. A dense one may take a new `shape`."""
    if not isinstance(array, DeviceArray):
        is_shaped = shape is None or shape == array.shape
        return type_code(array.dtype), array if is_shaped else array.reshape(shape)
    dtype, shape = array._dtype, array._shape if shape is None else shape
    source = array._source.buffer if type(array._source) is Published else array._source
    return type_code(dtype), source, shape, array._strides, array._offset * dtype.itemsize


def _redundant_copies(
    client: _native.Client,
    steps: list[Step],
    arrays: Mapping[int, HostArray],
    outputs: list[_native.Tensor],
) -> dict[Step, HostArray]:
    """Finds the steps by which lazy() would copy a large array to the device for nothing.

    Such an array either gets a device buffer anyway, or is read just once and as a whole. The
    result maps each of those steps to its array.
    """
    inputs = [x for step in steps for x in step.inputs.values()]
    moved = moved_arrays(
        client, [*(describe(arrays[id(x)]) for x in inputs if id(x) in arrays), *outputs]
    ).values()
    redundant = {}
    for step in steps:
        x = arrays.get(id(step.inputs["x"])) if step.operation == "copy" else None
        if x is None or step.options["out_dtype"] != type_name(x.dtype):
            continue
        readers = [y for y in inputs if isinstance(y, DeviceArray) and y._source == (step, "out")]
        is_read_once = len(readers) == 1 and readers[0].shape == x.shape
        if any(x is each for each in moved) or (
            x.nbytes > LARGE_BYTES and is_read_once and is_whole_output(readers[0])
        ):
            redundant[step] = x
    return redundant


class Request:
    """A chain's tensors and steps for libvkmill. `kept` has the Step behind each of those steps."""

    def __init__(self, steps: list[Step], host: list[HostArray]) -> None:
        """`host` has the NumPy arrays that the steps read."""
        self.kept = steps
        self._tensors: list[_native.Tensor] = []
        self._outputs: dict[Step, dict[str, int]] = {step: {} for step in steps}
        # A chain's NumPy arrays are first read here, whatever their layout and type.
        self._arrays: dict[int, HostArray] = {}
        self._has_large_array = False
        for x in host:
            if id(x) not in self._arrays:
                self._arrays[id(x)] = readable(x)
                self._has_large_array |= x.nbytes > LARGE_BYTES

    def add_result(self, value: Lazy, destination: Operand, is_new: bool) -> None:
        """Sends an output to an array, whose buffer the job creates if it is new.

        Any output that is sent nowhere is an intermediate.
        """
        assert isinstance(value._source, tuple)
        step, name = value._source
        tensor = describe(destination, step.shape)
        self._outputs[step][name] = len(self._tensors)
        self._tensors.append((*tensor, True) if is_new else tensor)

    def _skip_redundant_copies(self, client: _native.Client) -> None:
        redundant = _redundant_copies(client, self.kept, self._arrays, self._tensors)
        skipped = {step: x for step, x in redundant.items() if not self._outputs[step]}
        for step, array in skipped.items():
            self._outputs[step]["out"] = len(self._tensors)
            self._tensors.append(describe(array))
        self.kept = [step for step in self.kept if step not in skipped]

    def finish(self, client: _native.Client) -> tuple[Tensors, Steps]:
        """Adds the inputs and the intermediates, and returns all the tensors and steps."""
        if self._has_large_array:
            self._skip_redundant_copies(client)
        steps: list[_native.Step] = []
        # This runs backwards, since only a step's readers tell which of its outputs are needed.
        for step in reversed(self.kept):
            outputs, inputs = self._outputs[step], {}
            for name, x in step.reads(outputs).items():
                inputs[name] = self._read(x)
            steps.append((step.operation, step.options, inputs, outputs))
        steps.reverse()
        return tuple(self._tensors), tuple(steps)

    def _read(self, array: Operand) -> int:
        """Returns the index of an input's tensor, which it adds if need be."""
        tensors = self._tensors
        if isinstance(array, np.ndarray):
            tensors.append(describe(self._arrays[id(array)]))
            return len(tensors) - 1
        source: Any = array._source
        if type(source) is tuple:
            step, name = source
            outputs = self._outputs[step]
            if name not in outputs:
                outputs[name] = len(tensors)
                tensors.append(None)
            source = outputs[name]
            if array._strides is None and array._shape == step.shape:
                return int(source)
        elif type(source) is Published:
            source = source.buffer
        dtype = array._dtype
        offset = array._offset * dtype.itemsize
        tensors.append((type_code(dtype), source, array._shape, array._strides, offset))
        return len(tensors) - 1
