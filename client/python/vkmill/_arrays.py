"""Arrays on the device: resident ones, and the results of steps that have yet to run."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Container, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar

import numpy as np

import vkmill

from . import _native
from ._host import BOOL, INT64, DType, HostArray, Shape, address_of, host_array

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

A = TypeVar("A", bound="DeviceArray")
Operand: TypeAlias = "HostArray | DeviceArray"

_serial = itertools.count()


class Step:
    """One operation of a chain. A step is always younger than those that it reads."""

    __slots__ = ("age", "inputs", "operation", "options", "shape")

    def __init__(
        self, operation: str, options: dict[str, Any], inputs: dict[str, Operand], shape: Shape
    ) -> None:
        self.operation, self.options, self.inputs, self.shape = operation, options, inputs, shape
        self.age = next(_serial)

    def reads(self, outputs: Container[str]) -> dict[str, Operand]:
        """The inputs that those outputs need. A sort takes values only if it gives them."""
        return {k: x for k, x in self.inputs.items() if k != "values" or k in outputs}


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    def call(self: DeviceArray, *others: Any, **options: Any) -> Any:
        operands = (*others, self) if reflected else (self, *others)
        return getattr(vkmill, name)(*operands, **options)

    call.__doc__ = f"See vkmill.{name}."
    return call


def _in_place(name: str) -> Callable[..., Any]:
    return lambda self, other: getattr(vkmill, name)(self, other, out=self)


def _is_basic(index: Any) -> bool:
    is_number = isinstance(index, int | np.integer) and not isinstance(index, bool)
    return is_number or index is None or index is Ellipsis or isinstance(index, slice)


class DeviceArray:
    """What Resident and Lazy have in common: NumPy's attributes, views and operators."""

    __slots__ = ("__weakref__", "_dtype", "_offset", "_shape", "_source", "_strides", "_varies")

    def __init__(
        self,
        source: _native.Buffer | tuple[Step, str],
        shape: Shape,
        dtype: DType,
        strides: Shape | None = None,
        offset: int = 0,
        varies: bool = False,
    ) -> None:
        """Not for users. Strides and the offset are in elements; no strides means C order."""
        self._source, self._shape, self._dtype = source, shape, dtype
        self._strides, self._offset, self._varies = strides, offset, varies

    @property
    def shape(self) -> Shape:
        self._require_known_length()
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

    def _require_known_length(self) -> None:
        if self._varies:
            raise ValueError("the length of this array depends on the data: compute it first")

    def _view(self: A, derive: Callable[[HostArray], HostArray]) -> A:
        """NumPy works out the layout, on a stand-in of bytes that are never read."""
        self._require_known_length()
        strides = self._strides or [math.prod(self._shape[i + 1 :]) for i in range(self.ndim)]
        whole = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), self._shape, strides)
        part = derive(whole)
        steps = tuple(s if n > 1 else 0 for s, n in zip(part.strides, part.shape, strict=True))
        if part.size and min(steps, default=0) < 0:
            raise ValueError("an array on the device cannot be stepped through backwards")
        skipped = address_of(part) - address_of(whole)
        return type(self)(
            self._source,
            part.shape,
            self._dtype,
            None if part.flags.c_contiguous else steps,
            self._offset + skipped if part.size else 0,
        )

    def reshape(self: A, *shape: Any) -> A:
        """A view if the array is dense, and otherwise a copy."""
        if self.ndim == 1 and shape in ((-1,), ((-1,),)):
            return self
        self._require_known_length()
        wanted = np.broadcast_to(np.uint8(0), self._shape).reshape(*shape).shape
        if wanted == self._shape:
            return self
        dense = self if self._strides is None else self.copy()
        return dense._view(lambda whole: whole.reshape(wanted))

    def ravel(self: A) -> A:
        return self.reshape(-1)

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
        if chosen.shape != self._shape:
            raise IndexError(f"a mask needs the shape {self._shape}, and has {chosen.shape}")
        return vkmill.extract(chosen, self)

    def __len__(self) -> int:
        self._require_known_length()
        if not self._shape:
            raise TypeError("an array with no dimensions has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def astype(self: A, dtype: DTypeLike) -> A:
        converted: A = vkmill._elementwise.convert(self, np.dtype(dtype))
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
        return vkmill._elementwise.for_numpy(ufunc, method, inputs, options)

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
        limit = "at most " if self._varies else ""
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
        return vkmill._memory.download(self)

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
        vkmill._memory.assign(self._slice(indices), value)

    def __iand__(self, other: Any) -> Any:
        return self._logical(vkmill.logical_and, other, self)

    def __ior__(self, other: Any) -> Any:
        return self._logical(vkmill.logical_or, other, self)

    __iadd__, __isub__ = _in_place("add"), _in_place("subtract")
    __imul__, __itruediv__ = _in_place("multiply"), _in_place("divide")


class Lazy(DeviceArray):
    """A result that is yet to be computed, from vkmill.lazy() and whatever is done with that."""

    __slots__ = ()

    def compute(self, *, out: HostArray | Resident | None = None) -> Any:
        """Runs all the steps that lead here, as one request."""
        return vkmill.compute(self, out=(out,))[0]

    def numpy(self) -> HostArray:
        return np.asarray(self.compute())


class _Room(Lazy):
    """How the functions see an array whose length depends on the data: as long as it can be."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        return self._shape


def operand(given: Any) -> Operand:
    if not isinstance(given, DeviceArray):
        return host_array(given)
    return _Room(given._source, given._shape, given._dtype, varies=True) if given._varies else given


def integers(given: Any) -> Operand:
    array = operand(given)
    # NumPy makes floats of an empty list.
    is_untyped = isinstance(given, list | tuple | range) and not array.size
    return array.astype(INT64) if is_untyped else array


def flattened(array: Operand) -> Operand:
    return array if array.ndim == 1 else array.reshape(-1)


def broadcast(array: Operand, shape: Shape) -> Operand:
    if array.shape == shape:
        return array
    if isinstance(array, DeviceArray):
        return array._view(lambda whole: np.broadcast_to(whole, shape))
    return np.broadcast_to(array, shape)
