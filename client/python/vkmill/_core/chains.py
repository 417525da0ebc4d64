"""Chains: lazy arrays, and computing them in one request."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._client.connection import is_live, with_client, with_owner
from .._client.jobs import run
from .._client.waiting import interruptibly
from .._errors import Error
from .._host import DType, HostArray, Shape
from .._host.layouts import has_bound, require_known
from .._host.ndarrays import INT64, dense_order, host_array, is_float, is_scalar, native, type_name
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
    number = np.asarray(value, dtype).item()
    options = {
        "value": float(number) if is_float(dtype) else int(number),
        "out_dtype": type_name(dtype),
    }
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


def _trace(arrays: Iterable[Operand]) -> tuple[list[Step], list[HostArray | _native.Buffer]]:
    """Returns the steps that the arrays need, in order, and the memory that those steps read."""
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
    return sorted({step for step, _ in seen}, key=lambda step: step.serial), read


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
    values: Sequence[Lazy], outs: Sequence[Any], read: list[HostArray | _native.Buffer]
) -> tuple[list[Lazy], list[HostArray | Resident | None]]:
    """Makes each value the whole of an output of its own, and finds its destination.

    The destination is the value's out if the step can write there directly, and otherwise None. An
    out that overlaps an input or another out is written after all the steps, in its turn.
    """
    finals: list[Lazy] = []
    destinations: list[HostArray | Resident | None] = []
    for i, (value, out) in enumerate(zip(values, outs, strict=True)):
        if out is not None:
            check_out(out, value._shape)
        if isinstance(out, Resident) and native(out.dtype) != native(value.dtype):
            value = value.astype(out.dtype)
        if not is_whole_output(value) or any(value._source == each._source for each in finals):
            value = lazy_copy(value)
        finals.append(value)
        if isinstance(out, Resident):
            is_direct = out._strides is None
        else:
            is_direct = out is not None and takes_directly(out, native(value.dtype))
        if is_direct:
            written = [memory_of(x) for j, x in enumerate(outs) if j != i and x is not None]
            is_direct = not overlaps(out, read + written)
        destinations.append(out if is_direct else None)
    return finals, destinations


def _run_chain(
    client: _native.Client,
    finals: list[Lazy],
    destinations: list[HostArray | Resident | None],
    outs: Sequence[Any],
    resident: bool,
    reads_resident: bool,
) -> list[HostArray | Resident]:
    results: list[HostArray | Resident] = []
    outputs: dict[tuple[Step, str], Operand] = {}
    new: set[Any] = set()
    for value, destination, out in zip(finals, destinations, outs, strict=True):
        if destination is None and isinstance(out, Resident):
            # This out is written last of all, by a step of its own.
            destination, value = out, lazy_copy(value)
        elif destination is None and resident and out is None:
            destination = _declared(client, tuple(map(int, value._shape)), value.dtype)
            new.add(value._source)
        elif destination is None:
            destination = np.empty(value._shape, native(value.dtype))
        assert isinstance(value._source, tuple)
        results.append(destination)
        outputs[value._source] = destination
    steps, _ = _trace(
        Lazy(source, (), destination.dtype) for source, destination in outputs.items()
    )
    request = Request(client, steps, outputs, new)
    # A job with no resident input is never queued, so that it can be repeated if the daemon has
    # gone.
    origins = None
    if (
        reads_resident
        and all(isinstance(x, Resident) for x in results)
        and all(may_be_queued(step.operation, step.inputs) for step in steps)
    ):
        origins = tuple(
            step.origin or function_of(step.operation, step.options) for step in request.kept
        )
    try:
        job = run(client, tuple(request.tensors), tuple(request.steps), origins)
    except Error as error:
        explain_failure(error, request.kept)
        raise
    for i, (value, (step, name)) in enumerate(zip(finals, outputs, strict=True)):
        if has_bound(value._shape):
            true_shape = job.shape(request.kept.index(step), name)[: value.ndim]
            results[i] = _shortened(results[i], true_shape)
        if outs[i] is None and results[i].dtype != value.dtype:
            results[i] = results[i].astype(value.dtype)  # This changes the byte order.
    return results


def evaluate(
    values: Sequence[Lazy], outs: Sequence[Any], resident: bool, beside: Sequence[Resident] = ()
) -> list[Any]:
    """Computes each value into its out, or else into a new array, which is resident if asked.

    The job goes to the daemon that has the resident inputs, the outs and the arrays in `beside`.
    """
    _, read = _trace(values)
    work = (*_prepare(values, outs, read), outs, resident)
    read += [out._source for out in (*outs, *beside) if isinstance(out, Resident)]
    # If the arrays belong to several connections, one that has ended gives the clearest error.
    clients = [each.client for each in read if isinstance(each, _native.Buffer)]
    owner = min(clients, key=is_live, default=None)
    if owner is None:
        results = with_client(_run_chain, *work, False)
    else:
        if len(set(clients)) > 1:
            with_owner(owner, interruptibly, lambda: owner.query("hello"))
        results = with_owner(owner, _run_chain, owner, *work, True)
    for result, out in zip(results, outs, strict=True):
        if out is not None and result is not out:
            np.copyto(out, result, casting="unsafe")
    return [result if out is None else out for result, out in zip(results, outs, strict=True)]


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
