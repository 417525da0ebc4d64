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
from ._core.arrays import DeviceArray, Lazy, Resident, operand
from ._host import DTypeLike, HostArray
from ._host.ndarrays import BOOL
from ._ops import elementwise, indexing, reductions, scans, sorting

Method = Callable[..., Any]


def _reflected(function: Method) -> Method:
    return lambda self, other: function(other, self)


def _in_place(function: Method) -> Method:
    return lambda self, other: function(self, other, out=self)


def _in_place_on_host(apply: Method) -> Method:
    """Makes an in-place operator that fetches the array, and assigns the result to it."""

    def method(self: Resident, other: Any) -> Resident:
        self[...] = apply(self.numpy(), other)
        return self

    return method


def _rebinding(apply: Method) -> Method:
    """Makes an in-place operator by which a lazy array comes to stand for apply()'s result."""

    def method(self: Lazy, other: Any) -> Lazy:
        if self._views is not None and len(self._views) > 1:
            raise TypeError(
                "a lazy array that is a view, or has one, cannot change in place: "
                "write a = a + b for a += b"
            )
        result = chains.lazy(apply(self, other))
        self._source, self._shape, self._dtype = result._source, result._shape, result._dtype
        self._strides, self._offset, self._views = result._strides, result._offset, None
        return self

    return method


def _on_bools(function: Method) -> Method:
    """Makes a bitwise operator from a logical function, which is the same only for bools."""

    def method(self: DeviceArray, other: Any, out: Any = None) -> Any:
        other = operand(other)
        if self._dtype != BOOL or other.dtype != BOOL:
            raise TypeError("on the device, &, | and ~ take only arrays of bool")
        return function(self, other, out)

    return method


_and, _or = _on_bools(elementwise.logical_and), _on_bools(elementwise.logical_or)
_equal_bools = _on_bools(elementwise.equal)


class _DeviceArrayMethods(DeviceArray):
    def astype(self, dtype: DTypeLike) -> Any:
        """Returns a new array of the same kind, with the values converted to `dtype`."""
        return elementwise.convert(self, np.dtype(dtype))

    def __neg__(self) -> Any:
        if self._dtype == BOOL:
            raise TypeError("an array of bool has no negative: use ~")
        return elementwise.multiply(self, np.array(-1).astype(self._dtype))

    def __invert__(self) -> Any:
        return _equal_bools(self, False)

    __getitem__ = indexing.get_item
    __array_function__ = _numpy_dispatch.array_function
    __array_ufunc__ = _numpy_dispatch.array_ufunc
    __and__, __rand__, __or__, __ror__ = _and, _and, _or, _or
    __add__, __radd__ = elementwise.add, _reflected(elementwise.add)
    __sub__, __rsub__ = elementwise.subtract, _reflected(elementwise.subtract)
    __mul__, __rmul__ = elementwise.multiply, _reflected(elementwise.multiply)
    __truediv__, __rtruediv__ = elementwise.divide, _reflected(elementwise.divide)
    __lt__, __le__ = elementwise.less, elementwise.less_equal
    __gt__, __ge__ = elementwise.greater, elementwise.greater_equal
    __eq__, __ne__ = elementwise.equal, elementwise.not_equal
    sum, prod, mean = reductions.sum, reductions.prod, reductions.mean
    min, max, argmin, argmax = reductions.min, reductions.max, reductions.argmin, reductions.argmax
    cumsum, cumprod, argsort = scans.cumsum, scans.cumprod, sorting.argsort


class _ResidentMethods(Resident):
    def numpy(self) -> HostArray:
        return memory.download(self)

    def wait(self) -> Resident:
        """Returns the array once the calls that write it have ended, or raises their failure."""
        memory.wait(self)
        return self

    __setitem__ = indexing.set_item
    __iadd__, __isub__ = _in_place(elementwise.add), _in_place(elementwise.subtract)
    __imul__, __itruediv__ = _in_place(elementwise.multiply), _in_place(elementwise.divide)
    __iand__, __ior__ = _in_place(_and), _in_place(_or)
    # Without these, Python could bind the name to a new array, and leave the old one as it was.
    __ifloordiv__ = _in_place_on_host(operator.ifloordiv)
    __imod__, __ipow__ = _in_place_on_host(operator.imod), _in_place_on_host(operator.ipow)
    __imatmul__, __ixor__ = _in_place_on_host(operator.imatmul), _in_place_on_host(operator.ixor)
    __ilshift__ = _in_place_on_host(operator.ilshift)
    __irshift__ = _in_place_on_host(operator.irshift)


class _LazyMethods(Lazy):
    def compute(self, *, out: HostArray | Resident | None = None) -> Any:
        """Runs the chain that leads to this array as one request, and returns its values."""
        return chains.compute(self, out=(out,))[0]

    def numpy(self) -> HostArray:
        return np.asarray(self.compute())

    __iadd__, __isub__ = _rebinding(operator.add), _rebinding(operator.sub)
    __imul__, __itruediv__ = _rebinding(operator.mul), _rebinding(operator.truediv)
    __iand__, __ior__ = _rebinding(operator.and_), _rebinding(operator.or_)
    __ifloordiv__, __imod__ = _rebinding(operator.floordiv), _rebinding(operator.mod)
    __ipow__, __imatmul__ = _rebinding(operator.pow), _rebinding(operator.matmul)
    __ixor__, __ilshift__ = _rebinding(operator.xor), _rebinding(operator.lshift)
    __irshift__ = _rebinding(operator.rshift)


def install() -> None:
    """Copies the methods of each class above to its base class."""
    for methods in _DeviceArrayMethods, _ResidentMethods, _LazyMethods:
        (base,) = methods.__bases__
        for name, method in vars(methods).items():
            if isinstance(method, FunctionType):
                method.__qualname__ = method.__qualname__.replace(methods.__name__, base.__name__)
                setattr(base, name, method)
