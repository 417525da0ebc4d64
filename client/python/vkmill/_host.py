"""NumPy's types and arrays, as libvkmill takes them."""

from __future__ import annotations

import operator
import sys
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _native

HostArray: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"
Shape: TypeAlias = tuple[int, ...]

Integer: TypeAlias = "int | np.integer[Any]"

if TYPE_CHECKING:
    import numpy.typing

    class SupportsDLPack(Protocol):
        @property
        def __dlpack__(self) -> Any: ...

    ArrayLike: TypeAlias = numpy.typing.ArrayLike | SupportsDLPack

BOOL: DType = np.dtype(np.bool_)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
FLOAT64: DType = np.dtype(np.float64)

_NAMES: dict[DType, str] = {
    np.dtype(f"{name[0]}{int(name[1:]) // 8}"): name
    for name in ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64")
}
_NAMES[BOOL] = "u8"


def type_name(dtype: DType) -> str:
    name = _NAMES.get(dtype)
    if name is None:
        if dtype.name != "bfloat16":
            raise TypeError(
                f"vkmill takes bool, integers, float16, bfloat16, float32 and float64, not {dtype}"
            )
        name = _NAMES[dtype] = "bf16"
    return name


def type_code(dtype: DType) -> int:
    code: int = getattr(_native, _NAMES.get(dtype) or type_name(dtype))
    return code


def type_of_code(code: int) -> DType:
    if code == _native.bf16:
        import ml_dtypes

        bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return next(dtype for dtype in _NAMES if type_code(dtype) == code)


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def float_result(op: str, asked: Any, default: DType) -> DType:
    result: DType = default if asked is None else np.dtype(asked)
    if not is_float(result):
        raise TypeError(f"{op} needs a float type for its result, not {result}")
    return result


def sum_type(dtype: DType, asked: Any = None) -> DType:
    """The type of NumPy's sums and products, unless another is asked for."""
    if asked is not None:
        result: DType = np.dtype(asked)
        return result
    return dtype if is_float(dtype) else UINT64 if dtype.kind == "u" else INT64


def axis_index(axis: Integer, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim)


def _convert(given: Any) -> HostArray:
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(given, masked.MaskedArray):
        raise TypeError("vkmill would ignore the mask of a masked array: use filled() first")
    if isinstance(given, bytes):
        return np.asarray(memoryview(given))
    if hasattr(given, "__dlpack__") and not hasattr(given, "__array__"):
        return np.from_dlpack(given)
    return np.asarray(given)


def host_array(given: Any) -> HostArray:
    """The array itself, or else a copy whose bytes libvkmill can step through."""
    array: HostArray = given if type(given) is np.ndarray else _convert(given)
    dtype, flags = array.dtype, array.flags
    if dtype not in _NAMES:
        native = dtype if dtype.isnative else dtype.newbyteorder()
        type_name(native)
        if native != dtype:
            return array.astype(native)
    if flags.aligned and (
        flags.c_contiguous
        or all(stride >= 0 and stride % dtype.itemsize == 0 for stride in array.strides)
    ):
        return array
    return array.copy()


def address_of(array: HostArray) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def bytes_of(dense: HostArray) -> HostArray:
    return dense.reshape(-1).view(np.uint8)


def dense_order(array: HostArray) -> list[int] | None:
    """For a large transposed array, the order of axes that makes it dense.

    The device transposes it much sooner than one core could gather its elements.
    """
    if array.nbytes < 1 << 16 or array.flags.c_contiguous:
        return None
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    return order if array.transpose(order).flags.c_contiguous else None
