"""Chains: lazy arrays, and computing them in one request."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._client.connection import is_live, with_client, with_owner
from .._client.jobs import run
from .._client.published import DeviceMemory
from .._client.waiting import interruptibly
from .._errors import Error
from .._host import DType, HostArray, Shape
from .._host.layouts import has_bound, require_known
from .._host.ndarrays import (
    INT64,
    dense_order,
    host_array,
    is_in_file,
    is_scalar,
    native,
    option_value,
    type_name,
)
from .arrays import DeviceArray, Lazy, Operand, Resident, Step, operand
from .origins import explain_failure, function_of
from .outs import check_cast, check_out, memory_of, overlaps, takes_directly
from .requests import Request, is_whole_output, may_be_queued

__all__ = ["compute", "lazy"]


def lazy_copy(array: Operand, dtype: DType | None = None) -> Lazy:
    array = operand(array)
    if dtype is None:
        dtype = array.dtype if isinstance(array, DeviceArray) else native(array.dtype)
    step = Step("copy", {"out_dtype": type_name(dtype)}, {"x": array}, array.shape)
    return Lazy((step, "out"), array.shape, dtype)


def constant(value: Any, dtype: DType, shape: Shape = ()) -> Lazy:
    """Returns a lazy array that is full of one number, which NumPy first converts to `dtype`.

    A step that can be fused with this one reads no memory for it.
    """
    require_known(shape)
    options = {"out_dtype": type_name(dtype), "value": option_value(np.asarray(value, dtype))}
    if shape:
        options["length"] = math.prod(shape)
    return Lazy((Step("fill", options, {}, shape and (math.prod(shape),)), "out"), shape, dtype)


def lazy_arange(length: int, dtype: DType = INT64, start: float = 0, step: float = 1) -> Lazy:
    """Returns the lazy vector of start + i * step, which is fused as constant() is."""
    require_known((length,))
    options = {"length": length, "start": start, "step": step, "out_dtype": type_name(dtype)}
    return Lazy((Step("arange", options, {}, (length,)), "out"), (length,), dtype)


def lazy(a: Any) -> Lazy:
    """Starts a chain: returns a lazy array, on which functions and operators are deferred.

    compute() runs a chain as one request of up to 64 steps, whose intermediate results stay on the
    device. `a` is read each time that the chain is computed, and not by this call. It crosses the
    bus once, however many steps use it.
    """
    if isinstance(a, DeviceArray):
        return Lazy(a._source, a._shape, a._dtype, a._strides, a._offset)
    if is_scalar(a):
        return constant(a, a.dtype)
    array = host_array(a)
    order = dense_order(array)
    if order is None:
        return lazy_copy(array)
    return lazy_copy(array.transpose(order)).transpose(np.argsort(order))


def lazy_if_any(array: Operand, *others: Any) -> Operand:
    """Makes the array lazy if one of the others is, so that copying it does not read it early."""
    return operand(lazy(array)) if any(isinstance(x, Lazy) for x in others) else array


def flattened(array: Operand, *others: Any) -> Operand:
    """Returns the array as a vector, for a step that also reads the others."""
    if array.ndim == 1:
        return array
    is_dense = isinstance(array, np.ndarray) and array.flags.c_contiguous
    return (array if is_dense else lazy_if_any(array, *others)).reshape(-1)


def _trace(arrays: Sequence[Operand]) -> tuple[list[Step], list[HostArray], list[DeviceMemory]]:
    """Returns the steps that the arrays need, in order, and the memory that those steps read."""
    seen: set[tuple[Step, str]] = set()
    steps: dict[int, Step] = {}
    host: list[HostArray] = []
    buffers: list[DeviceMemory] = []
    pending = list(arrays)
    for array in pending:
        if isinstance(array, np.ndarray):
            host.append(array)
        elif not isinstance(source := array._source, tuple):
            buffers.append(source)
        elif source not in seen:
            seen.add(source)
            step = source[0]
            steps[step.serial] = step
            pending += step.reads(source).values()
    return [steps[serial] for serial in sorted(steps)], host, buffers


def _shortened(buffer: HostArray | Resident, shape: Shape) -> HostArray | Resident:
    """Returns the start of a result whose true shape turned out to be `shape`."""
    size = math.prod(shape)
    result: HostArray | Resident = (
        Resident(buffer._source, shape, buffer.dtype)
        if isinstance(buffer, Resident)
        else buffer.reshape(-1)[:size].reshape(shape)
    )
    # A view would keep all of the memory.
    return result.copy() if size < buffer.size // 2 else result


def _declared(client: _native.Client, shape: Shape, dtype: DType) -> Resident:
    return Resident(client.declare_result(math.prod(shape) * dtype.itemsize), shape, dtype)


def _prepare(
    values: Sequence[Lazy], outs: Sequence[Any]
) -> tuple[list[Lazy], list[HostArray | Resident | None]]:
    """Makes each value the whole of an output of its own, and finds its destination.

    The destination is the value's out if the step can write there directly, and otherwise None. An
    out that overlaps an input or another out is written after all the steps, in its turn.
    """
    finals: dict[Any, Lazy] = {}
    destinations: list[HostArray | Resident | None] = []
    for i, value in enumerate(values):
        out, is_direct = outs[i], False
        if out is not None:
            check_out(out, value._shape)
            if isinstance(out, Resident):
                is_direct = out._strides is None
                if native(out.dtype) != native(value.dtype):
                    value = value.astype(out.dtype)
            else:
                is_direct = takes_directly(out, native(value.dtype))
        if value._source in finals or not is_whole_output(value):
            value = lazy_copy(value)
        finals[value._source] = value
        if is_direct:
            _, host, buffers = _trace(values)
            written = [memory_of(x) for j, x in enumerate(outs) if j != i and x is not None]
            is_direct = not overlaps(out, [*host, *buffers, *written])
        destinations.append(out if is_direct else None)
    prepared = list(finals.values())
    for i, out in enumerate(outs):
        if type(out) is Resident and destinations[i] is None:
            # This out is written last of all, by a step of its own.
            prepared[i], destinations[i] = lazy_copy(prepared[i]), out
    return prepared, destinations


def _origins(steps: list[Step]) -> tuple[str, ...] | None:
    """Names the Python call behind each step, or returns None if one of them cannot be queued."""
    names = []
    for step in steps:
        if not may_be_queued(step.operation, step.inputs):
            return None
        names.append(step.origin or function_of(step.operation, step.options))
    return tuple(names)


def _run_chain(
    client: _native.Client,
    steps: list[Step],
    host: list[HostArray],
    finals: list[Lazy],
    destinations: list[HostArray | Resident | None],
    outs: Sequence[Any],
    resident: bool,
    may_queue: bool,
) -> list[HostArray | Resident]:
    request = Request(steps, host)
    results: list[HostArray | Resident] = []
    for i, value in enumerate(finals):
        result, is_new = destinations[i], resident and outs[i] is None
        if is_new:
            result = _declared(client, tuple(map(int, value._shape)), value._dtype)
        elif result is None:
            result = np.empty(value._shape, native(value._dtype))
        request.add_result(value, result, is_new)
        results.append(result)
        may_queue &= type(result) is Resident
    tensors, described = request.finish(client)
    try:
        job = run(client, tensors, described, _origins(request.kept) if may_queue else None)
    except Error as error:
        explain_failure(error, request.kept)
        raise
    for i, value in enumerate(finals):
        if has_bound(value._shape):
            assert isinstance(value._source, tuple)
            step, name = value._source
            true_shape = job.shape(request.kept.index(step), name)[: value.ndim]
            results[i] = _shortened(results[i], true_shape)
        if outs[i] is None:
            if results[i].dtype != value._dtype:
                results[i] = results[i].astype(value._dtype)  # This changes the byte order.
        elif results[i] is not outs[i]:
            np.copyto(outs[i], results[i], casting="unsafe")
            results[i] = outs[i]
    return results


def evaluate(
    values: Sequence[Lazy], outs: Sequence[Any], resident: bool, beside: Sequence[Resident] = ()
) -> list[Any]:
    """Computes each value into its out, or else into a new array, which is resident if asked.

    The job goes to the daemon that has the resident inputs, the outs and the arrays in `beside`.
    """
    finals, destinations = _prepare(values, outs)
    steps, host, buffers = _trace(finals)
    clients = {buffer.client for buffer in buffers}
    for each in *outs, *beside:
        if type(each) is Resident:
            clients.add(each._source.client)
    work = steps, host, finals, destinations, outs, resident
    if not clients:
        # Such a job is never queued, so that it can be repeated if the daemon has gone. It is not
        # repeated once it may have written to a file, which an input may map too.
        to_file = any(isinstance(x, np.ndarray) and is_in_file(x) for x in destinations)
        return with_client(_run_chain, *work, False, may_repeat=not to_file)
    if len(clients) == 1:
        owner = clients.pop()
    else:
        # Of several connections, one that has ended gives the clearest error.
        owner = min(clients, key=is_live)
        with_owner(owner, interruptibly, lambda: owner.query("hello"))
    return with_owner(owner, _run_chain, owner, *work, True)


def scalar_if_0d(result: Any) -> Any:
    """Turns a result with no dimensions into a scalar, as NumPy does."""
    return result if result.ndim else result[()]


def compute(
    *arrays: Any, out: Sequence[HostArray | Resident | None] | None = None
) -> tuple[Any, ...]:
    """Computes lazy arrays in one request, and returns a tuple of their values.

    Steps that the arrays have in common run once. `out` is a tuple with an item for each array: a
    NumPy or resident array to write it to, or None for a new NumPy array.
    """
    outs = [None] * len(arrays) if out is None else out
    if not isinstance(outs, tuple | list) or len(outs) != len(arrays):
        raise ValueError(f"out must be a tuple of {len(arrays)} arrays or Nones")
    if any(isinstance(array, list | tuple) for array in arrays):
        raise TypeError("compute takes each array as an argument of its own: use compute(*arrays)")
    values = [lazy(array) for array in arrays]
    for value, given in zip(values, outs, strict=True):
        if given is not None:
            check_out(given, value._shape)
            check_cast(value.dtype, given.dtype)
    results = evaluate(values, outs, resident=False) if values else []
    return tuple(scalar_if_0d(x) if o is None else x for x, o in zip(results, outs, strict=True))
