"""Lays out the steps of a chain as the tensors and steps that libvkmill takes."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from .. import _native
from .._client.jobs import LARGE_BYTES, moved_arrays
from .._host import HostArray, Shape
from .._host.ndarrays import readable, type_code, type_name
from .arrays import DeviceArray, Operand, Step

_UNQUEUED = _native.unqueued_operations()


def may_be_queued(operation: str, inputs: Container[str]) -> bool:
    """False if the call must wait: the step can refuse its data, or finds its result's length."""
    return operation not in _UNQUEUED and "segments" not in inputs


def is_whole_output(array: DeviceArray) -> bool:
    """True if the array is all of a step's output, in C order."""
    source = array._source
    if not isinstance(source, tuple) or array._strides is not None:
        return False
    return math.prod(array._shape) == math.prod(source[0].shape)


def describe(array: Operand, shape: Shape | None = None) -> tuple[Any, ...]:
    """Returns the tensor of a NumPy or resident array. A dense one may take a new `shape`."""
    if not isinstance(array, DeviceArray):
        return type_code(array.dtype), array if shape is None else array.reshape(shape)
    dtype, shape = array._dtype, array._shape if shape is None else shape
    return type_code(dtype), array._source, shape, array._strides, array._offset * dtype.itemsize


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
    if all(x.nbytes <= LARGE_BYTES for x in arrays.values()):
        return {}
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
    """A chain's tensors and steps for libvkmill. `kept` has the Step behind each of `steps`."""

    def __init__(
        self,
        client: _native.Client,
        steps: list[Step],
        destinations: dict[tuple[Step, str], Operand],
        new: Container[tuple[Step, str]],
    ) -> None:
        """`destinations` has an array for each result, and any other output is an intermediate.

        The job creates the buffers of the destinations that are in `new`.
        """
        self.tensors: list[_native.Tensor] = []
        self.outputs: dict[Step, dict[str, int]] = {step: {} for step in steps}
        for (step, name), destination in destinations.items():
            tensor = describe(destination, step.shape)
            self.outputs[step][name] = self._add((*tensor, True) if (step, name) in new else tensor)
        # A chain's NumPy arrays are first read here, whatever their layout and type.
        self._arrays: dict[int, HostArray] = {}
        for step in steps:
            for x in step.inputs.values():
                if isinstance(x, np.ndarray) and id(x) not in self._arrays:
                    self._arrays[id(x)] = readable(x)
        redundant = _redundant_copies(client, steps, self._arrays, self.tensors)
        skipped = {step: x for step, x in redundant.items() if not self.outputs[step]}
        for step, array in skipped.items():
            self.outputs[step]["out"] = self._add(describe(array))
        self.kept = [step for step in steps if step not in skipped]
        self.steps: list[_native.Step] = []
        # This runs backwards, since only a step's readers tell which of its outputs are needed.
        for step in reversed(self.kept):
            outputs = self.outputs[step]
            inputs = {name: self._read(x) for name, x in step.reads(outputs).items()}
            self.steps.append((step.operation, step.options, inputs, outputs))
        self.steps.reverse()

    def _add(self, tensor: _native.Tensor) -> int:
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def _read(self, array: Operand) -> int:
        """Returns the index of an input's tensor, which it adds if need be."""
        if not isinstance(array, DeviceArray):
            return self._add(describe(self._arrays[id(array)]))
        if not isinstance(array._source, tuple):
            return self._add(describe(array))
        step, name = array._source
        outputs = self.outputs[step]
        if name not in outputs:
            outputs[name] = self._add(None)
        if array.shape == step.shape and is_whole_output(array):
            return outputs[name]
        code = type_code(array.dtype)
        return self._add((code, outputs[name], array.shape, array._strides, array._byte_offset))
