"""One call of an operation: run at once, or noted in a chain."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, ParamSpec, Protocol, cast, overload

import numpy as np

from . import _native
from ._arrays import DeviceArray, Lazy, Operand, Resident, Step
from ._chains import (
    check_cast,
    check_out,
    evaluate,
    lazy,
    takes_directly,
    unboxed,
    varies,
)
from ._connection import attempt
from ._host import DType, HostArray, Shape, address_of, dense_order, type_code
from ._running import run

P = ParamSpec("P")


class ArrayFunction(Protocol[P]):
    """A function that gives a NumPy array for one."""

    __name__: str

    @overload
    def __call__(self, a: DeviceArray, /, *args: Any, **kwargs: Any) -> Any: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> HostArray: ...


def array_function(function: Callable[P, Any]) -> ArrayFunction[P]:
    """Only tells type checkers what it returns."""
    return cast("ArrayFunction[P]", function)


# Where x is a vector, the result's length follows only this input, if the step has it.
_LENGTH_FROM = {"gather": "indices", "searchsorted": "queries", "reduce": "segments", "topk": ""}


def _length_varies(step: Step) -> bool:
    if step.operation in ("compact", "runs"):
        return True
    if not step.shape or (step.operation == "histogram" and "tile" not in step.options):
        return False
    if step.operation in _LENGTH_FROM and step.inputs["x"].ndim == 1:
        deciding = step.inputs.get(_LENGTH_FROM[step.operation])
        return deciding is not None and varies(deciding)
    return any(map(varies, step.inputs.values()))


def noted(
    operation: str,
    options: dict[str, Any],
    inputs: dict[str, Operand],
    shape: Shape,
    outputs: dict[str, DType],
) -> list[Lazy]:
    """A step's outputs, which all have one shape."""
    read = {
        name: lazy(x) if isinstance(x, np.ndarray) and dense_order(x) else x
        for name, x in inputs.items()
    }
    step = Step(operation, options, read, shape)
    unknown = _length_varies(step)
    return [Lazy((step, name), shape, dtype, varies=unknown) for name, dtype in outputs.items()]


def settled(values: list[Lazy], operands: Collection[Any], out: Any = None) -> list[Any]:
    """The values in the form that the operands call for: lazy, resident or NumPy's."""
    if out is not None:
        return evaluate(values, [out], resident=False)
    if any(isinstance(x, Lazy) for x in operands):
        return values
    resident = values[0].ndim > 0 and any(isinstance(x, Resident) for x in operands)
    return [unboxed(result) for result in evaluate(values, [None] * len(values), resident)]


def _is_same_memory(a: HostArray, b: HostArray) -> bool:
    same_start = address_of(a) == address_of(b)
    return same_start and a.dtype == b.dtype and a.shape == b.shape and a.flags.c_contiguous


def _overlap(result: HostArray, inputs: Collection[Any]) -> bool | None:
    """False for none, True where the result replaces the first input, and None for any other."""
    first, *others = inputs
    if any(np.may_share_memory(result, x) for x in others):
        return None
    return bool(np.may_share_memory(result, first)) and (_is_same_memory(result, first) or None)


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
    """Gives a step's one output, of `shape`, perhaps reshaped to `final_shape`."""
    final = shape if final_shape is None else final_shape
    if out is not None:
        # Where a length varies, it is for the chain to say whether the result's does.
        check_out(out, getattr(out, "shape", final) if any(map(varies, inputs.values())) else final)
        if not any_cast:
            check_cast(dtype, out.dtype)
    tensors: list[_native.Tensor] = []
    places = {}
    for name, x in inputs.items():
        if not isinstance(x, np.ndarray) or (x.ndim > 1 and dense_order(x)):
            break
        places[name] = len(tensors)
        tensors.append((type_code(x.dtype), x))
    else:
        # The usual call, with NumPy arrays alone, is too quick to build a chain for.
        if out is None or (isinstance(out, np.ndarray) and takes_directly(out, dtype)):
            result = np.empty(final, dtype) if out is None else out
            written = result if final == shape else result.reshape(shape)
            in_place = out is not None and _overlap(written, inputs.values())
            if in_place is not None:
                steps = ((operation, options, places, {output: len(tensors)}),)
                tensors.append((type_code(dtype), written))
                attempt(run, tuple(tensors), steps, may_repeat=not in_place)
                return unboxed(result) if out is None else out
    (value,) = noted(operation, options, inputs, shape, {output: dtype})
    return settled([value if final == shape else value.reshape(final)], inputs.values(), out)[0]
