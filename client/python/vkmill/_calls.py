"""One call of an operation: run at once, or deferred in a chain."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, ParamSpec, Protocol, cast, overload

import numpy as np

from . import _native
from ._arrays import DeviceArray, Lazy, Operand, Resident
from ._chains import evaluate, lazy, unboxed
from ._connection import attempt
from ._host import DType, HostArray, Shape, dense_order, native, readable, type_code
from ._outs import check_cast, check_out, overlaps, replaces_first, takes_directly
from ._running import run
from ._steps import Step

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


def lazy_step(
    operation: str,
    options: dict[str, Any],
    inputs: dict[str, Operand],
    shape: Shape,
    outputs: dict[str, DType],
) -> list[Lazy]:
    """A step's outputs, which all have one shape. A `Bound` in it is a length that varies."""
    read = {
        name: lazy(x) if isinstance(x, np.ndarray) and dense_order(x) else x
        for name, x in inputs.items()
    }
    step = Step(operation, options, read, shape)
    return [Lazy((step, name), shape, native(dtype)) for name, dtype in outputs.items()]


def settled(values: list[Lazy], operands: Collection[Any], out: Any = None) -> list[Any]:
    """The values in the form that the operands call for: lazy, resident or NumPy's."""
    if out is not None:
        return evaluate(values, [out], resident=False)
    if any(isinstance(x, Lazy) for x in operands):
        return values
    resident = values[0].ndim > 0 and any(isinstance(x, Resident) for x in operands)
    return [unboxed(result) for result in evaluate(values, [None] * len(values), resident)]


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
    if not dtype.isnative:
        dtype = native(dtype)
    if out is not None:
        check_out(out, final)
        if not any_cast:
            check_cast(dtype, out.dtype)
    for x in inputs.values():
        if not isinstance(x, np.ndarray) or (x.ndim > 1 and dense_order(x)):
            break
    else:
        # The usual call, with NumPy arrays alone, is too quick to build a chain for.
        if out is None or (isinstance(out, np.ndarray) and takes_directly(out, dtype)):
            arrays: dict[str, Any] = inputs
            result = np.empty(final, dtype) if out is None else out
            written = result if final == shape else result.reshape(shape)
            in_place = out is not None and overlaps(written, arrays.values())
            if not in_place or replaces_first(written, arrays.values()):
                tensors: list[_native.Tensor] = [(type_code(dtype), written)]
                places = {}
                for name, array in arrays.items():
                    places[name] = len(tensors)
                    tensors.append((type_code(array.dtype), readable(array)))
                steps = ((operation, options, places, {output: 0}),)
                attempt(run, tuple(tensors), steps, may_repeat=not in_place)
                return unboxed(result) if out is None else out
    (value,) = lazy_step(operation, options, inputs, shape, {output: dtype})
    return settled([value if final == shape else value.reshape(final)], inputs.values(), out)[0]
