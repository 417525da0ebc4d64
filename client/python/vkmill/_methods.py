"""The methods and operators of resident and lazy arrays that run something on the device.

The operations take and return those arrays, so the classes lie below them, in _core/arrays.py.
That module declares these methods for type checkers, and install() adds them to the classes.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from . import _numpy_dispatch
from ._core import chains, memory
from ._core.arrays import DeviceArray, Lazy, Resident
from ._core.outs import check_cast, check_out
from ._errors import UnsupportedError
from ._host import ArrayLike, DTypeLike, HostArray, Integer
from ._ops import (
    casts,
    elementwise,
    linalg,
    moments,
    piecewise,
    reductions,
    scans,
    selection,
    sorting,
)
from ._ops.moving import indexing, scattering

Method = Callable[..., Any]


def _matmul(first: Any, second: Any, out: Resident | None = None) -> Any:
    """Implements @ and @=, which leave two large matrices, or a sparse one, to the CPU."""
    try:
        return linalg.matmul(first, second, out)
    except UnsupportedError as error:
        cause = str(error)
    product = _numpy_dispatch.on_fetched(operator.matmul, (first, second), {}, "@", cause)
    if out is None:
        return product
    check_out(out, product.shape)
    check_cast(product.dtype, out.dtype)
    memory.assign(out, product)
    return out


# Each of these operators also has a reflected form, and one that works in place.
_OPERATORS: dict[str, Method] = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "truediv": elementwise.divide,
    "floordiv": elementwise.floor_divide,
    "mod": elementwise.remainder,
    "pow": elementwise.power,
    "and": elementwise.bitwise_and,
    "or": elementwise.bitwise_or,
    "xor": elementwise.bitwise_xor,
    "lshift": elementwise.left_shift,
    "rshift": elementwise.right_shift,
    "matmul": _matmul,
}


def _reflected(function: Method) -> Method:
    return lambda self, other: function(other, self)


def _in_place(function: Method) -> Method:
    return lambda self, other: function(self, other, self)


def _rebinding(apply: Method) -> Method:
    """Makes an in-place operator by which a lazy array comes to stand for apply()'s result."""

    def method(self: Lazy, other: Any) -> Lazy:
        if self._read_only or (self._views is not None and len(self._views) > 1):
            raise TypeError(
                "a lazy array that is read-only, is a view or has one cannot change in place: "
                "write a = a + b for a += b"
            )
        result = chains.lazy(apply(self, other))
        self._source, self._shape, self._dtype = result._source, result._shape, result._dtype
        self._strides, self._offset, self._views = result._strides, result._offset, None
        return self

    return method


class _DeviceArrayMethods(DeviceArray):
    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Any:
        """Returns an array of the same kind, with the values converted to `dtype`.

        It is a new array, unless `copy` is false and the type is already right.
        """
        if not copy and np.dtype(dtype) == self._dtype:
            return self
        return casts.convert(self, np.dtype(dtype))

    def compress(self, condition: ArrayLike, axis: Integer | None = None, out: Any = None) -> Any:
        """Returns the slices for which the condition is true, as vkmill.compress does."""
        return selection.compress(condition, self, axis, out)

    __getitem__ = indexing.get_item
    __array_function__ = _numpy_dispatch.array_function
    __array_ufunc__ = _numpy_dispatch.array_ufunc
    __neg__, __pos__ = elementwise.negative, elementwise.positive
    __abs__, __invert__ = elementwise.absolute, elementwise.invert
    __divmod__, __rdivmod__ = elementwise.divmod, _reflected(elementwise.divmod)
    __lt__, __le__ = elementwise.less, elementwise.less_equal
    __gt__, __ge__ = elementwise.greater, elementwise.greater_equal
    __eq__, __ne__ = elementwise.equal, elementwise.not_equal
    sum, prod, mean = reductions.sum, reductions.prod, reductions.mean
    min, max, argmin, argmax = reductions.min, reductions.max, reductions.argmin, reductions.argmax
    cumsum, cumprod, argsort = scans.cumsum, scans.cumprod, sorting.argsort
    all, any, var, std = reductions.all, reductions.any, moments.var, moments.std
    clip, round, dot = piecewise.clip, piecewise.round, linalg.dot
    take, nonzero, searchsorted = selection.take, selection.nonzero, sorting.searchsorted


class _ResidentMethods(Resident):
    def numpy(self) -> HostArray:
        return memory.download(self)

    def wait(self) -> Resident:
        """Returns the array once the calls that write it have ended, or raises their failure."""
        memory.wait(self)
        return self

    def fill(self, value: Any) -> None:
        """Sets every element to one value."""
        if np.ndim(value):
            raise ValueError("fill takes one value, not an array")
        memory.assign(self, value)

    __setitem__ = indexing.set_item
    put, sort = scattering.put, sorting.sort_in_place


class _LazyMethods(Lazy):
    def compute(self, *, out: HostArray | Resident | None = None) -> Any:
        """Runs the chain that leads to this array as one request, and returns its values."""
        if out is None:
            return chains.scalar_if_0d(chains.evaluate((self,), (None,), False)[0])
        return chains.compute(self, out=(out,))[0]

    def numpy(self) -> HostArray:
        return np.asarray(self.compute())


def install() -> None:
    """Copies the methods of each class above to its base class, and adds the operators."""
    for name, function in _OPERATORS.items():
        setattr(DeviceArray, f"__{name}__", function)
        setattr(DeviceArray, f"__r{name}__", _reflected(function))
        setattr(Resident, f"__i{name}__", _in_place(function))
        setattr(Lazy, f"__i{name}__", _rebinding(function))
    for methods in _DeviceArrayMethods, _ResidentMethods, _LazyMethods:
        (base,) = methods.__bases__
        for name, method in vars(methods).items():
            if isinstance(method, FunctionType):
                method.__qualname__ = method.__qualname__.replace(methods.__name__, base.__name__)
                setattr(base, name, method)
