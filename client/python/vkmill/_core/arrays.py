"""Arrays on the device: resident ones, and the results of steps that have yet to run."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar

import numpy as np

import vkmill

from .. import _native
from .._host.layouts import (
    Bound,
    has_bound,
    layout_of,
    may_match,
    memory_order,
    require_known,
    reshaped_strides,
    stand_in,
)
from .._host.ndarrays import BOOL, INT64, UINT8, DType, HostArray, Shape, host_array
from .origins import Step

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

A = TypeVar("A", bound="DeviceArray")
L = TypeVar("L", bound="Lazy")
Operand: TypeAlias = "HostArray | DeviceArray"


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    def call(self: DeviceArray, *others: Any, **options: Any) -> Any:
        operands = (*others, self) if reflected else (self, *others)
        return getattr(vkmill, name)(*operands, **options)

    call.__doc__ = f"See vkmill.{name}."
    return call


def _in_place(name: str) -> Callable[..., Any]:
    return lambda self, other: getattr(vkmill, name)(self, other, out=self)


def _in_place_on_host(apply: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """An in-place operator that the device lacks fetches the array, and assigns the result."""

    def call(self: Resident, other: Any) -> Resident:
        self[...] = apply(self.numpy(), other)
        return self

    return call


def _redefining(apply: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A lazy array's in-place operator makes the array stand for the plain operator's result."""

    def call(self: Lazy, other: Any) -> Lazy:
        if self._views is not None and len(self._views) > 1:
            raise TypeError(
                "a lazy array that is a view, or has one, cannot change in place: "
                "write a = a + b for a += b"
            )
        result = vkmill.lazy(apply(self, other))
        self._source, self._shape, self._dtype = result._source, result._shape, result._dtype
        self._strides, self._offset, self._views = result._strides, result._offset, None
        return self

    return call


def _is_basic(index: Any) -> bool:
    is_number = isinstance(index, int | np.integer) and not isinstance(index, bool)
    return is_number or index is None or index is Ellipsis or isinstance(index, slice)


class DeviceArray:
    """What Resident and Lazy have in common: NumPy's attributes, views and operators."""

    __slots__ = ("__weakref__", "_dtype", "_offset", "_read_only", "_shape", "_source", "_strides")

    def __init__(
        self,
        source: _native.Buffer | tuple[Step, str],
        shape: Shape,
        dtype: DType,
        strides: Shape | None = None,
        offset: int = 0,
        read_only: bool = False,
    ) -> None:
        """Not for users. Strides and the offset are in elements; no strides means C order.

        The device holds the elements in this machine's byte order, whatever `dtype` says.
        """
        self._source, self._shape, self._dtype = source, shape, dtype
        self._strides, self._offset, self._read_only = strides, offset, read_only

    @property
    def shape(self) -> Shape:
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
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def _byte_offset(self) -> int:
        return self._offset * self._dtype.itemsize

    def _stand_in(self) -> HostArray:
        require_known(self._shape)
        return stand_in(self._shape, self._strides, self._offset, self._read_only)

    def _with_layout(
        self: A, shape: Shape, strides: Shape | None, offset: int, read_only: bool
    ) -> A:
        """A view of the same elements."""
        return type(self)(self._source, shape, self._dtype, strides, offset, read_only)

    def _view(self: A, derive: Callable[[HostArray], HostArray]) -> A:
        """NumPy works out the layout. `derive` must give a view, and read no element."""
        part = derive(self._stand_in())
        return self._with_layout(part.shape, *layout_of(part), not part.flags.writeable)

    def _is_fortran(self, order: str | None) -> bool:
        """Whether NumPy's `order` has the first axis change fastest in this array."""
        letter = str(order or "C").upper()
        if letter not in ("C", "F", "A"):
            raise ValueError(f"order must be 'C', 'F' or 'A', not {order!r}")
        return letter == "F" or (letter == "A" and self._stand_in().flags.fnc)

    def reshape(self: A, *shape: Any, order: str | None = "C", copy: bool | None = None) -> A:
        """As in NumPy, this is a view if strides can describe it, and otherwise a copy."""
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
        """As in NumPy, this is a view if the elements lie in that order with no gaps."""
        if order in ("K", "k"):
            ordered = self.transpose(memory_order(self._shape, self._strides))
        else:
            ordered = self.T if self._is_fortran(order) else self
        return (ordered.copy() if ordered._strides else ordered).reshape(-1)

    def transpose(self: A, *axes: Any) -> A:
        return self._view(lambda whole: whole.transpose(*axes))

    @property
    def T(self: A) -> A:
        return self.transpose()

    def _slice(self: A, indices: tuple[Any, ...]) -> A:
        # With an ellipsis NumPy gives a view even of one element, which it would otherwise read.
        rest = () if any(index is Ellipsis for index in indices) else (Ellipsis,)
        return self._view(lambda whole: whole[indices + rest])

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if all(map(_is_basic, indices)):
            return self._slice(indices)
        if len(indices) > 1:
            raise IndexError("an array of indices or a mask must be the only index")
        chosen = integers(indices[0])
        if chosen.dtype != BOOL:
            return vkmill.take(self, chosen, axis=0)
        if not may_match(chosen.shape, self._shape):
            raise IndexError(f"a mask needs the shape {self._shape}, and has {chosen.shape}")
        return vkmill._ops.selection.compacted(operand(self), chosen)

    def __len__(self) -> int:
        require_known(self._shape)
        if not self._shape:
            raise TypeError("an array with no dimensions has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def astype(self: A, dtype: DTypeLike) -> A:
        converted: A = vkmill._ops.elementwise.convert(self, np.dtype(dtype))
        return converted

    def copy(self: A) -> A:
        return self.astype(self._dtype)

    __copy__ = copy

    def __deepcopy__(self: A, memo: Any) -> A:
        return self.copy()

    def numpy(self) -> HostArray:
        """The values, in a new NumPy array."""
        raise NotImplementedError

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an array on the device cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return vkmill._dispatch.array_ufunc(ufunc, method, inputs, options)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self) -> Any:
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

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "an array on the device cannot be pickled: send numpy() of it, or use vkmill.named"
        )

    def __neg__(self) -> Any:
        if self._dtype == BOOL:
            raise TypeError("an array of bool has no negative: use ~")
        return vkmill.multiply(self, np.array(-1).astype(self._dtype))

    def _logical(self, function: Callable[..., Any], other: Any, out: Any = None) -> Any:
        other = operand(other)
        if self._dtype != BOOL or other.dtype != BOOL:
            raise TypeError("on the device, &, | and ~ take only arrays of bool")
        return function(self, other, out)

    def __and__(self, other: Any) -> Any:
        return self._logical(vkmill.logical_and, other)

    def __or__(self, other: Any) -> Any:
        return self._logical(vkmill.logical_or, other)

    def __invert__(self) -> Any:
        return self._logical(vkmill.equal, False)

    __rand__, __ror__ = __and__, __or__
    __add__, __radd__ = _method("add"), _method("add", reflected=True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", reflected=True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", reflected=True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", reflected=True)
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__, __ne__ = _method("equal"), _method("not_equal")
    sum, prod, mean = _method("sum"), _method("prod"), _method("mean")
    min, max = _method("min"), _method("max")
    argmin, argmax, argsort = _method("argmin"), _method("argmax"), _method("argsort")
    cumsum, cumprod = _method("cumsum"), _method("cumprod")


class Resident(DeviceArray):
    """An array in device memory, from vkmill.resident(). It is freed with its last view."""

    __slots__ = ()
    _source: _native.Buffer

    def numpy(self) -> HostArray:
        return vkmill._core.memory.download(self)

    def wait(self) -> Resident:
        """Returns the array once the calls that write it have ended, or raises their failure."""
        vkmill._core.memory.wait(self)
        return self

    def __array_function__(self, function: Any, kinds: Any, args: Any, options: Any) -> Any:
        return vkmill._dispatch.array_function(function, kinds, args, options)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        indices = index if isinstance(index, tuple) else (index,)
        # As in NumPy, one element is a scalar, and with an ellipsis a view.
        is_element = isinstance(part, Resident) and not part.ndim
        return part.numpy()[()] if is_element and all(i is not ... for i in indices) else part

    def __setitem__(self, index: Any, value: Any) -> None:
        indices = index if isinstance(index, tuple) else (index,)
        if not all(map(_is_basic, indices)):
            raise IndexError("only numbers and slices can choose the elements to assign to")
        vkmill._core.memory.assign(self._slice(indices), value)

    def __iand__(self, other: Any) -> Any:
        return self._logical(vkmill.logical_and, other, self)

    def __ior__(self, other: Any) -> Any:
        return self._logical(vkmill.logical_or, other, self)

    __iadd__, __isub__ = _in_place("add"), _in_place("subtract")
    __imul__, __itruediv__ = _in_place("multiply"), _in_place("divide")
    # Without these, Python could bind the name to a new array, and leave the old one as it was.
    __ifloordiv__, __imod__ = (
        _in_place_on_host(operator.ifloordiv),
        _in_place_on_host(operator.imod),
    )
    __ipow__, __imatmul__ = _in_place_on_host(operator.ipow), _in_place_on_host(operator.imatmul)
    __ixor__, __ilshift__ = _in_place_on_host(operator.ixor), _in_place_on_host(operator.ilshift)
    __irshift__ = _in_place_on_host(operator.irshift)


class Lazy(DeviceArray):
    """A result that is yet to be computed, from vkmill.lazy() and whatever is done with that."""

    __slots__ = ("_views",)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # Once there is a view, this array and all its views share this record of one another.
        self._views: weakref.WeakValueDictionary[int, Lazy] | None = None

    def _with_layout(self: L, *layout: Any) -> L:
        view = super()._with_layout(*layout)
        if self._views is None:
            self._views = weakref.WeakValueDictionary({id(self): self})
        view._views = self._views
        view._views[id(view)] = view
        return view

    def compute(self, *, out: HostArray | Resident | None = None) -> Any:
        """Runs all the steps that lead here, as one request."""
        return vkmill.compute(self, out=(out,))[0]

    def numpy(self) -> HostArray:
        return np.asarray(self.compute())

    __iadd__, __isub__ = _redefining(operator.add), _redefining(operator.sub)
    __imul__, __itruediv__ = _redefining(operator.mul), _redefining(operator.truediv)
    __iand__, __ior__ = _redefining(operator.and_), _redefining(operator.or_)
    __ifloordiv__, __imod__ = _redefining(operator.floordiv), _redefining(operator.mod)
    __ipow__, __imatmul__ = _redefining(operator.pow), _redefining(operator.matmul)
    __ixor__, __ilshift__ = _redefining(operator.xor), _redefining(operator.lshift)
    __irshift__ = _redefining(operator.rshift)


class _Bounded(Lazy):
    """How the functions see an array whose length depends on the data: as long as it can be."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def size(self) -> int:
        return self._shape[0] if self.ndim == 1 else Bound(math.prod(self._shape))


def operand(given: Any) -> Operand:
    if type(given) is Resident:
        return given
    if not isinstance(given, Lazy):
        return host_array(given)
    # A step keeps an object of its own, which the user's in-place operators do not redefine.
    kind = _Bounded if has_bound(given._shape) else Lazy
    return kind(given._source, given._shape, given._dtype, given._strides, given._offset)


def as_mask(array: Operand) -> Operand:
    """A step tests each byte of a mask against 0, so the host need not look at a mask of bools."""
    return array.view(UINT8) if isinstance(array, np.ndarray) and array.dtype == BOOL else array


def integers(given: Any) -> Operand:
    array = operand(given)
    # NumPy makes floats of an empty list.
    is_untyped = isinstance(given, list | tuple | range) and not array.size
    return array.astype(INT64) if is_untyped else array


def broadcast(array: Operand, shape: Shape) -> Operand:
    if array.shape == shape and not has_bound(shape + array.shape):
        return array
    require_known(shape)
    if isinstance(array, DeviceArray):
        return array._view(lambda whole: np.broadcast_to(whole, shape))
    return np.broadcast_to(array, shape)
