"""Runs one call of an operation at once, or defers it as a step of a chain."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, Protocol, cast, overload

import numpy as np

from .. import _native
from .._client.connection import with_client, with_owner
from .._client.jobs import run
from .._host import DType, HostArray, Shape
from .._host.ndarrays import dense_order, is_in_file, native, readable, type_code
from .arrays import DeviceArray, Lazy, Operand, Resident, Step
from .chains import evaluate, lazy, scalar_if_0d
from .origins import as_one_call, function_of
from .outs import check_cast, check_out, memory_of, overlaps, replaces_first, takes_directly
from .requests import describe, may_be_queued
from .times import only_moves, steps_on_times

P = ParamSpec("P")
# Python's own numbers have no type until NumPy's rules give them that of the other operands.
NUMBERS = (int, float)


class ArrayFunction(Protocol[P]):
    """The type of a function that returns a NumPy array unless it is given a device array."""

    __name__: str

    @overload
    def __call__(self, a: DeviceArray, /, *args: Any, **kwargs: Any) -> Any: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> HostArray: ...


def returns_array(function: Callable[P, Any]) -> ArrayFunction[P]:
    """Marks a function as an ArrayFunction for type checkers, and changes nothing."""
    return cast("ArrayFunction[P]", function)


def lazy_step(
    operation: str,
    options: dict[str, Any],
    inputs: dict[str, Operand],
    shape: Shape,
    outputs: dict[str, DType],
) -> list[Lazy]:
    """Adds a step to a chain, and returns its outputs, which all have the shape `shape`."""
    for name, x in inputs.items():
        if x.dtype.kind in "mM":
            return steps_on_times(lazy_step, operation, options, inputs, shape, outputs)
        if isinstance(x, np.ndarray) and dense_order(x):
            inputs = {**inputs, name: lazy(x)}
    step = Step(operation, options, inputs, shape)
    return [Lazy((step, name), shape, native(dtype)) for name, dtype in outputs.items()]


def finish_call(values: list[Lazy], operands: Collection[Any], out: Any = None) -> list[Any]:
    """Returns the values in the form that the operands call for: lazy, resident or NumPy's.

    `out` is an array for the only value, or a tuple with an array or None for each.
    """
    outs = out if type(out) is tuple else (out,) * len(values)
    has_out = out is not None and any(each is not None for each in outs)
    resident = False
    for x in operands:
        if isinstance(x, Lazy) and not has_out:
            return values
        resident |= type(x) is Resident
    results = evaluate(values, outs, resident and any(value._shape for value in values))
    return [scalar_if_0d(x) if each is None else x for x, each in zip(results, outs, strict=True)]


def derive(chain: Callable[..., Any], *arrays: Any, out: Any = None, any_cast: bool = False) -> Any:
    """Runs a function that is written as a chain, and returns what its arguments call for.

    `chain` gets a lazy array for each of `arrays`, but None and Python's numbers as they are. It
    returns a lazy array, or a tuple of them. The result is lazy if one of the arrays is, and else
    is computed in one request, on the device if one of them is resident. `out` and `any_cast` are
    as in call().
    """
    value = as_one_call(chain, *[x if x is None or type(x) in NUMBERS else lazy(x) for x in arrays])
    if isinstance(value, tuple):
        return tuple(finish_call(list(value), arrays))
    if out is not None:
        check_out(out, value._shape)
        if not any_cast:
            check_cast(value.dtype, out.dtype)
    return finish_call([value], arrays, out)[0]


def _can_write_directly(
    out: Any, shape: Shape, dtype: DType, inputs: Collection[Any], client: _native.Client | None
) -> bool:
    """True if the step can write straight to `out`, with no copy and no forbidden overlap."""
    if isinstance(out, np.ndarray):
        if not takes_directly(out, dtype):
            return False
    elif out._strides is not None or out.dtype != dtype or out._source.client is not client:
        return False
    return not overlaps(out, map(memory_of, inputs)) or (
        out.shape == shape and replaces_first(out, inputs)
    )


def _run_step(
    client: _native.Client | None,
    step: _native.Step,
    inputs: dict[str, Any],
    shape: Shape,
    final: Shape,
    dtype: DType,
    out: Any,
) -> Any:
    """Adds the inputs to `step`, and runs it. `client` owns the resident inputs, if any."""
    result, code = out, type_code(dtype)
    if out is None and client and final:
        buffer = client.declare_result(math.prod(final) * dtype.itemsize)
        result = Resident(buffer, final, dtype)
        tensors: list[_native.Tensor] = [(code, buffer, shape, None, 0, True)]
    elif type(out) is Resident:
        tensors = [describe(out, shape)]
    else:
        result = np.empty(final, dtype) if out is None else out
        tensors = [(code, result if final == shape else result.reshape(shape))]
    operation, options, indices, _ = step
    for name, x in inputs.items():
        indices[name] = len(tensors)
        tensors.append(describe(x) if type(x) is Resident else (type_code(x.dtype), readable(x)))
    if client is None:
        # An input may be another mapping of the file that holds `out`.
        in_place = out is not None and (overlaps(out, inputs.values()) or is_in_file(out))
        with_client(run, tuple(tensors), (step,), may_repeat=not in_place)
    else:
        is_queued = type(result) is Resident and may_be_queued(operation, inputs)
        origins = (function_of(operation, options),) if is_queued else None
        with_owner(client, run, client, tuple(tensors), (step,), origins)
    return result if final or out is not None else result[()]


def call(
    operation: str,
    options: dict[str, Any],
    inputs: dict[str, Operand],
    shape: Shape,
    dtype: DType,
    out: Any = None,
    output: str = "out",
    final_shape: Shape | None = None,
    any_cast: bool = False,
) -> Any:
    """Runs or defers an operation, and returns its one output, which is named `output`.

    The step gives `shape`, which is then reshaped to any `final_shape`. With `any_cast`, `out` may
    have a type that NumPy's rule "same_kind" would refuse.
    """
    final = shape if final_shape is None else final_shape
    if not dtype.isnative:
        dtype = native(dtype)
    if out is not None:
        check_out(out, final)
        if not any_cast:
            check_cast(dtype, out.dtype)
    # Most calls are one step on arrays that need no preparing, and skip the cost of a chain.
    client = None
    for x in inputs.values():
        if x.dtype.kind in "mM" and not only_moves(operation, options, inputs):
            break
        if type(x) is Resident and client in (None, x._source.client):
            client = x._source.client
        elif not isinstance(x, np.ndarray) or (x.ndim > 1 and dense_order(x)):
            break
    else:
        if out is None or _can_write_directly(out, shape, dtype, inputs.values(), client):
            step: _native.Step = (operation, options, {}, {output: 0})
            return _run_step(client, step, inputs, shape, final, dtype, out)
    is_plain = type(x) is Lazy and x._dtype.kind not in "mM"
    if is_plain and out is None and len(inputs) == 1 and final == shape:
        return Lazy((Step(operation, options, inputs, shape), output), shape, dtype)
    (value,) = lazy_step(operation, options, inputs, shape, {output: dtype})
    return finish_call([value if final == shape else value.reshape(final)], inputs.values(), out)[0]
