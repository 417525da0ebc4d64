"""NumPy's types and arrays: those that libvkmill takes, and the types of results."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _native
from .._errors import UnsupportedError
from . import DType, HostArray, Integer
from .containers import as_numpy, name_of
from .scalars import integer

BOOL: DType = np.dtype(np.bool_)
INT64: DType = np.dtype(np.int64)
UINT8: DType = np.dtype(np.uint8)
UINT64: DType = np.dtype(np.uint64)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

_NAMES: dict[DType, str] = {
    np.dtype(f"{name[0]}{int(name[1:]) // 8}"): name
    for name in ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64")
}
_NAMES[BOOL] = "u8"
_CODES: dict[DType, int] = {}
# For up to this many bools, searching a copy of the bytes is quicker than a NumPy reduction.
_FEW_BOOLS = 2048


def native(dtype: DType) -> DType:
    """Returns the type in this machine's byte order, which is the only one on the device."""
    return dtype if dtype.isnative else dtype.newbyteorder()


def type_name(dtype: DType) -> str:
    """Returns the protocol's name for a type, or raises TypeError if vkmill lacks the type."""
    name = _NAMES.get(dtype)
    if name is None:
        stored = INT64 if is_time(dtype) else native(dtype)
        name = "bf16" if dtype.name == "bfloat16" else _NAMES.get(stored)
        if name is None:
            raise UnsupportedError(
                "vkmill takes bool, integers, float16, bfloat16, float32, float64, datetime64 and "
                f"timedelta64, not {dtype}"
            )
        _NAMES[dtype] = name
    return name


def type_code(dtype: DType) -> int:
    code = _CODES.get(dtype)
    if code is None:
        code = _CODES[dtype] = int(getattr(_native, type_name(dtype)))
    return code


def type_of_code(code: int) -> DType:
    if code == _native.bf16:
        import ml_dtypes

        bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return next(dtype for dtype in _NAMES if type_code(dtype) == code)


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biumM"


def is_time(dtype: DType) -> bool:
    """True for datetime64 and timedelta64."""
    return dtype.kind in "mM"


def has_nan(dtype: DType) -> bool:
    """True if the type has a value that is unequal to itself: NaN or NaT."""
    return is_float(dtype) or is_time(dtype)


def is_scalar(given: Any) -> bool:
    """True for one of NumPy's scalars that is a bool, a real number or a time."""
    # The kind of bfloat16 is V.
    return isinstance(given, np.generic) and given.dtype.kind in "biufVmM"


def option_value(number: HostArray | np.generic) -> int | float:
    """Returns one element as the number that a step's option takes."""
    if is_time(number.dtype):
        return int(number.astype(INT64))
    return float(number.item()) if is_float(number.dtype) else int(number.item())


def float_type(dtype: DType) -> DType:
    return dtype if is_float(dtype) else FLOAT64


def exp_type(dtype: DType) -> DType:
    """Returns the type that numpy.exp gives: the smallest float type that holds `dtype`."""
    return dtype if is_float(dtype) else np.promote_types(dtype, np.float16)


def float_result(op: str, asked: Any, default: DType) -> DType:
    result: DType = default if asked is None else np.dtype(asked)
    if not is_float(result):
        raise UnsupportedError(f"{op} needs a float type for its result, not {result}")
    return result


def sum_type(dtype: DType, asked: Any = None) -> DType:
    """Returns the type that is asked for, or else that of NumPy's sums and products."""
    if asked is not None:
        result: DType = np.dtype(asked)
        return result
    return dtype if is_float(dtype) else UINT64 if dtype.kind == "u" else INT64


@functools.cache
def unsigned_type(dtype: DType) -> DType:
    """Returns the unsigned integer type of the same size."""
    return np.dtype(f"u{dtype.itemsize}")


def index_type(greatest: int) -> DType:
    """Returns a type for indices that users do not see: int32 if it is enough, to save memory."""
    return np.dtype(np.int32) if greatest < 1 << 31 else INT64


def axis_index(axis: Integer, ndim: int) -> int:
    return normalize_axis_index(integer("axis", axis), ndim)


def host_array(given: Any) -> HostArray:
    """Returns a NumPy array, over the same memory if it can. It reads no element of an array."""
    array: HostArray = given if type(given) is np.ndarray else as_numpy(given)
    if array.dtype not in _NAMES:
        if array.dtype.kind == "O" and array is not given:
            raise UnsupportedError(f"NumPy makes objects of this {name_of(given)}, and not numbers")
        type_name(array.dtype)
    return array


def _has_only_0_and_1(bools: HostArray) -> bool:
    if bools.size <= _FEW_BOOLS:
        return not bools.tobytes().translate(None, b"\0\1")
    return bool(bools.view(UINT8).max() <= 1)


def readable(array: HostArray) -> HostArray:
    """Returns the array, or a copy if libvkmill cannot read it. Call this as the array is sent.

    In NumPy any byte but 0 is a true bool, while the device takes bools as the numbers 0 and 1.
    """
    dtype, flags = array.dtype, array.flags
    if dtype.kind == "b" and not _has_only_0_and_1(array):
        return array.view(UINT8).astype(BOOL, "C")
    if (
        dtype.isnative
        and flags.aligned
        and (
            flags.c_contiguous
            or all(stride >= 0 and stride % dtype.itemsize == 0 for stride in array.strides)
        )
    ):
        return array
    return array.astype(native(dtype), "C")


def address_of(array: HostArray) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def is_in_file(array: HostArray) -> bool:
    """True for a memmap that writes to its file, and for a view of one."""
    owner: Any = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    return isinstance(owner, np.memmap) and owner.mode in ("r+", "w+")


def bytes_of(dense: HostArray) -> HostArray:
    return dense.reshape(-1).view(np.uint8)


def dense_order(array: HostArray) -> list[int] | None:
    """Returns the order of axes that makes a large transposed array dense, and otherwise None.

    The device transposes such an array much sooner than one core could gather its elements.
    """
    if array.nbytes < 1 << 16 or array.flags.c_contiguous:
        return None
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    return order if array.transpose(order).flags.c_contiguous else None
