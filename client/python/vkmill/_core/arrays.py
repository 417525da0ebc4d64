"""Arrays on the device: resident ones, and lazy ones with the steps that will compute them.

This module has their attributes and views. The methods that run an operation are in _methods.py.
"""

from __future__ import annotations

import itertools
import math
import operator
import sys
import weakref
from collections.abc import Callable, Container, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from .. import _native
from .._client.published import DeviceMemory, Published
from .._host import DType, DTypeLike, HostArray, Shape
from .._host.layouts import (
    Bound,
    has_bound,
    layout_of,
    layout_proxy,
    memory_order,
    require_known,
    reshaped_strides,
)
from .._host.ndarrays import BOOL, INT64, UINT8, host_array, native
from .origins import calling_line

__all__ = ["DeviceArray", "Lazy", "Resident"]

A = TypeVar("A", bound="DeviceArray")
L = TypeVar("L", bound="Lazy")
Operand: TypeAlias = "HostArray | DeviceArray"

_serial = itertools.count()


class Step:
    """One operation of a chain. Its `serial` is above those of the steps that it reads."""

    __slots__ = ("failure", "inputs", "operation", "options", "origin", "serial", "shape")

    def __init__(
        self, operation: str, options: dict[str, Any], inputs: dict[str, Operand], shape: Shape
    ) -> None:
        self.operation, self.options, self.inputs, self.shape = operation, options, inputs, shape
        self.serial = next(_serial)
        # This may hold the class and the text of the exception for data that the step refuses.
        self.failure: tuple[type[Exception], str] | None = None
        # The origin names the Python call that made the step, for errors. A step with no lazy input
        # needs none: it only copies, or runs within that call.
        self.origin = ""
        for x in inputs.values():
            if isinstance(x, Lazy):
                self.origin = calling_line()
                break

    def reads(self, outputs: Container[Any]) -> dict[str, Operand]:
        """Returns the inputs that those outputs need: a sort reads values only to return them."""
        if self.operation != "sort" or "values" in outputs:
            return self.inputs
        return {k: x for k, x in self.inputs.items() if k != "values"}


class DeviceArray:
    """The base of Resident and Lazy, with NumPy's attributes, views and operators."""

    __slots__ = ("__weakref__", "_dtype", "_offset", "_read_only", "_shape", "_source", "_strides")

    def __init__(
        self,
        source: DeviceMemory | tuple[Step, str],
        shape: Shape,
        dtype: DType,
        strides: Shape | None = None,
        offset: int = 0,
        read_only: bool = False,
    ) -> None:
        """Users make arrays with vkmill.resident() and vkmill.lazy(), and not with this.

        `source` is a buffer, or a step and the name of its output. Strides and the offset are in
        elements, and no strides means C order. The device holds the elements in this machine's byte
        order, whatever `dtype` says.
        """
        self._source, self._shape, self._dtype = source, shape, dtype
        self._strides, self._offset, self._read_only = strides, offset, read_only

    @property
    def shape(self) -> Shape:
        """The lengths of the axes. It raises ValueError while one depends on the data."""
        for length in self._shape:
            if type(length) is Bound:
                require_known(self._shape)
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def _byte_offset(self) -> int:
        return self._offset * self._dtype.itemsize

    def _layout_proxy(self) -> HostArray:
        require_known(self._shape)
        return layout_proxy(self._shape, self._strides, self._offset, self._read_only)

    def _with_layout(
        self: A, shape: Shape, strides: Shape | None, offset: int, read_only: bool
    ) -> A:
        """Returns a view of the same source with that layout."""
        return type(self)(self._source, shape, self._dtype, strides, offset, read_only)

    def _view(self: A, derive: Callable[[HostArray], HostArray]) -> A:
        """Returns the view that `derive` makes of a NumPy array. It must read no element."""
        part = derive(self._layout_proxy())
        return self._with_layout(part.shape, *layout_of(part), not part.flags.writeable)

    def _is_fortran(self, order: str | None) -> bool:
        """True if NumPy's `order` makes the first axis of this array change fastest."""
        letter = str(order or "C").upper()
        if letter not in ("C", "F", "A"):
            raise ValueError(f"order must be 'C', 'F' or 'A', not {order!r}")
        return letter == "F" or (letter == "A" and self._layout_proxy().flags.fnc)

    def reshape(self: A, *shape: Any, order: str | None = "C", copy: bool | None = None) -> A:
        """Returns the array in a new shape: a view if strides can describe that, else a copy."""
        is_fortran = self._is_fortran(order)
        if self.ndim == 1 and not copy and shape in ((-1,), ((-1,),)):
            return self
        require_known(self._shape)
        wanted = np.broadcast_to(np.uint8(0), self._shape).reshape(*shape).shape
        if is_fortran:
            return self.T.reshape(wanted[::-1], copy=copy).T
        strides = self._strides and reshaped_strides(self._shape, self._strides, wanted)
        if copy or (self._strides and not strides):
            if copy is False:
                raise ValueError(f"the shape {wanted} needs a copy of this array")
            return self.copy().reshape(wanted)
        return self._with_layout(wanted, strides, self._offset, self._read_only)

    def ravel(self: A, order: str | None = "C") -> A:
        """Returns the array as a vector: a view if it is dense in that order, else a copy."""
        if order in ("K", "k"):
            ordered = self.transpose(memory_order(self._shape, self._strides))
        else:
            ordered = self.T if self._is_fortran(order) else self
        return (ordered.copy() if ordered._strides else ordered).reshape(-1)

    def flatten(self: A, order: str | None = "C") -> A:
        """Returns a copy of the array as a vector."""
        vector = self.ravel(order)
        return vector.copy() if vector._source is self._source else vector

    def squeeze(self: A, axis: Any = None) -> A:
        """Returns a view without the axes of length 1, or without those of them in `axis`."""
        return self._view(lambda whole: whole.squeeze(axis))

    def swapaxes(self: A, axis1: int, axis2: int, /) -> A:
        """Returns a view in which the two axes have changed places."""
        return self._view(lambda whole: whole.swapaxes(axis1, axis2))

    def transpose(self: A, *axes: Any) -> A:
        """Returns a view with the axes in the given order, or by default reversed."""
        return self._view(lambda whole: whole.transpose(*axes))

    @property
    def T(self: A) -> A:
        return self.transpose()

    def _slice(self: A, indices: tuple[Any, ...]) -> A:
        # With an ellipsis NumPy gives a view even of one element, which it would otherwise read.
        rest = () if any(index is Ellipsis for index in indices) else (Ellipsis,)
        return self._view(lambda whole: whole[indices + rest])

    def __len__(self) -> int:
        require_known(self._shape)
        if not self._shape:
            raise TypeError("an array with no dimensions has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def copy(self: A) -> A:
        """Returns a new array of the same kind with the same values, in C order."""
        return self.astype(self._dtype)

    __copy__ = copy

    def __deepcopy__(self: A, memo: Any) -> A:
        return self.copy()

    def numpy(self) -> HostArray:
        """Returns the values in a new NumPy array. A lazy array is computed first."""
        raise NotImplementedError

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an array on the device cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """Exports a copy in host memory, since no other library can address the daemon's."""
        if copy is False:
            raise BufferError("an array on the device cannot be exported without a copy")
        values = np.asarray(self, native(self._dtype))
        if values.dtype.name == "bfloat16":
            return _native.label_as_bfloat16(values.view(np.uint16).__dlpack__(**options))
        return values.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()

    def __arrow_array__(self, type: Any = None) -> Any:
        # Only Arrow calls this, so it has been imported.
        return sys.modules["pyarrow"].array(np.asarray(self, native(self._dtype)), type)

    def tolist(self) -> Any:
        """Returns the values as nested Python lists."""
        return self.numpy().tolist()

    def item(self) -> Any:
        """Returns the array's only element as a Python number."""
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __index__(self) -> int:
        if self._shape:
            raise TypeError("only an array with no dimensions can be an index")
        return operator.index(self.numpy())

    def __repr__(self) -> str:
        limit = "at most " if has_bound(self._shape) else ""
        return f"<vkmill.{type(self).__name__} of {self._dtype}, shape {limit}{self._shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if not isinstance(self._source, Published):
            raise TypeError(
                "an array on the device can be pickled only if it is from vkmill.named: "
                "name it, or send numpy() of it"
            )
        layout = self._strides, self._offset, self._read_only
        return type(self), (self._source, self._shape, self._dtype, *layout)

    __hash__ = None  # type: ignore[assignment]

    if TYPE_CHECKING:
        # _methods.py defines these.
        def astype(self: A, dtype: DTypeLike, *, copy: bool = True) -> A: ...
        def __getitem__(self, index: Any) -> Any: ...
        def _method(self, *args: Any, **kwargs: Any) -> Any: ...

        __array_function__ = __array_ufunc__ = __neg__ = __pos__ = __abs__ = __invert__ = _method
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _method
        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __divmod__ = _method
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _method
        __pow__ = __matmul__ = __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = _method
        __rpow__ = __rmatmul__ = __rand__ = __ror__ = __rxor__ = __rlshift__ = _method
        __rrshift__ = __rdivmod__ = _method
        sum = prod = mean = min = max = argmin = argmax = cumsum = cumprod = argsort = _method
        all = any = var = std = clip = round = dot = _method
        compress = nonzero = searchsorted = take = _method


class Resident(DeviceArray):
    """An array in device memory, from vkmill.resident(). It is freed with its last view."""

    __slots__ = ()
    _source: DeviceMemory

    def __iter__(self) -> Iterator[Any]:
        """Gives views of the rows, or a vector's elements, which it fetches all at once."""
        return iter(self.numpy()) if self.ndim == 1 else super().__iter__()

    def __reversed__(self) -> Iterator[Any]:
        yield from reversed(list(self))

    if TYPE_CHECKING:
        # _methods.py defines these.
        def wait(self) -> Resident: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...

        fill = put = sort = DeviceArray._method


class Lazy(DeviceArray):
    """A result that is yet to be computed: vkmill.lazy(a), or any function of a lazy array."""

    __slots__ = ("_views",)

    def __init__(
        self,
        source: DeviceMemory | tuple[Step, str],
        shape: Shape,
        dtype: DType,
        strides: Shape | None = None,
        offset: int = 0,
        read_only: bool = False,
    ) -> None:
        # A call of the base's method would double the time of this one, which every step pays.
        self._source, self._shape, self._dtype = source, shape, dtype
        self._strides, self._offset, self._read_only = strides, offset, read_only
        # Once there is a view, this array and all its views share this record of one another.
        self._views: weakref.WeakValueDictionary[int, Lazy] | None = None

    def _with_layout(self: L, *layout: Any) -> L:
        view = super()._with_layout(*layout)
        if self._views is None:
            self._views = weakref.WeakValueDictionary({id(self): self})
        view._views = self._views
        view._views[id(view)] = view
        return view

    if TYPE_CHECKING:
        # _methods.py defines this.
        def compute(self, *, out: HostArray | Resident | None = None) -> Any: ...


class _Bounded(Lazy):
    """A lazy operand whose length depends on the data. Its shape has that length's bound."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def size(self) -> int:
        return self._shape[0] if self.ndim == 1 else Bound(math.prod(self._shape))


def operand(given: Any) -> Operand:
    """Turns a user's argument into a NumPy array or a device array that a step can keep."""
    if type(given) is Resident:
        return given
    if not isinstance(given, Lazy):
        return host_array(given)
    # The step gets an object of its own, which the user's in-place operators do not rebind.
    kind = _Bounded if has_bound(given._shape) else Lazy
    return kind(given._source, given._shape, given._dtype, given._strides, given._offset)


def as_mask(array: Operand) -> Operand:
    """Views a NumPy array of bools as bytes, which spares readable() a look at each of them."""
    return array.view(UINT8) if isinstance(array, np.ndarray) and array.dtype == BOOL else array


def viewed_as(array: Operand, dtype: DType) -> Any:
    """Returns the same bits as another type of the same size.

    A lazy array must keep its type on the device, as one of times does when viewed as int64.
    """
    if isinstance(array, np.ndarray):
        return array.view(dtype if array.dtype.isnative else dtype.newbyteorder())
    layout = array._strides, array._offset, array._read_only
    return type(array)(array._source, array._shape, dtype, *layout)


def integers(given: Any) -> Operand:
    """Returns operand(given), but takes an empty list as integers, where NumPy makes floats."""
    array = operand(given)
    is_untyped = isinstance(given, list | tuple | range) and not array.size
    return array.astype(INT64) if is_untyped else array


def broadcast(array: Operand, shape: Shape) -> Operand:
    if array.shape == shape and not has_bound(shape + array.shape):
        return array
    require_known(shape)
    if isinstance(array, DeviceArray):
        return array._view(lambda whole: np.broadcast_to(whole, shape))
    return np.broadcast_to(array, shape)
