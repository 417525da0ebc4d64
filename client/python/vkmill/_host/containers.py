"""Converts other libraries' containers to NumPy arrays.

numpy.asarray silently drops a mask, an order of categories or a unit, and makes a NaN of a null. A
container that has one of those is refused. The checks go by attributes, and import no library.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _native
from .._errors import UnsupportedError

_NESTING = (list, tuple)
_NUMBERS = (int, float, np.generic)


def name_of(given: Any) -> str:
    kind = type(given)
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}".removeprefix("builtins.")


def _has(given: Any, attribute: str) -> bool:
    """Looks for the attribute on the object's type, since a table's columns are attributes too."""
    return hasattr(type(given), attribute)


def _columns(given: Any) -> Iterable[Any]:
    if _has(given, "iter_columns"):  # Polars
        return list(given.iter_columns())
    if _has(given, "itercolumns"):  # Arrow
        return list(given.itercolumns())
    if _has(given, "dtypes") and _has(given, "columns") and _has(given, "iloc"):  # pandas
        kinds = enumerate(given.dtypes)
        return [given.iloc[:, i] for i, kind in kinds if not isinstance(kind, np.dtype)]
    return [given]


def _type_of(column: Any) -> Any:
    """Returns the type of the column's elements, which is Arrow's where Arrow holds them."""
    is_arrow = _has(column, "null_count") and _has(column, "type")
    dtype = column.type if is_arrow else getattr(column, "dtype", None)
    return getattr(dtype, "pyarrow_dtype", dtype)


def _has_own_order(column: Any) -> bool:
    """True if the column has categories that may sort in another order than their values."""
    dtype = _type_of(column)
    if _has(dtype, "index_type"):  # an Arrow dictionary
        return bool(dtype.ordered)
    return not getattr(getattr(dtype, "categories", None), "is_monotonic_increasing", True)


def _has_nulls(column: Any) -> bool:
    dtype = _type_of(column)
    if _has(column, "isna"):  # pandas
        if _has(dtype, "value_type"):  # an Arrow type with nulls that isna() may not see
            return _has_nulls(getattr(column, "array", column).__arrow_array__())
        # In a column of one of NumPy's types, NaN is a number as it is in NumPy.
        return not isinstance(dtype, np.dtype) and bool(np.asarray(column.isna()).any())
    if not _has(column, "null_count"):
        return False
    if not callable(column.null_count):  # Arrow
        if _has(column, "chunks"):
            return any(map(_has_nulls, column.chunks))
        # A dictionary, or a column of runs, can keep its nulls among its distinct values.
        inner = [getattr(column, name) for name in ("dictionary", "values") if _has(column, name)]
        return bool(column.null_count) or any(map(_has_nulls, inner))
    # Polars nests arrays and records in a column.
    inner = [column.explode()] if hasattr(dtype, "inner") else []
    inner += column.struct.unnest().get_columns() if hasattr(dtype, "fields") else []
    return bool(column.null_count()) or any(map(_has_nulls, inner))


def _overrides_numpy(array: Any) -> bool:
    hooks = "__array_ufunc__", "__array_function__"
    return any(getattr(type(array), hook) is not getattr(np.ndarray, hook) for hook in hooks)


def _lost_meaning(given: Any) -> str | None:
    """Says what the container's plain values would lose, with the remedy, or returns None."""
    # A Dask array keeps an example of its chunks.
    array = given._meta if _has(given, "dask") and hasattr(given, "_meta") else given
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(array, masked.MaskedArray):
        return "mask: use filled() or compressed() first, or its data"
    if isinstance(array, np.matrix):
        return "rules for products and shapes: use numpy.asarray() of it"
    if any(_has(array, name) and getattr(array, name) is not None for name in ("unit", "units")):
        return "unit: use its plain values"
    if isinstance(array, np.ndarray):
        return "own arithmetic: use numpy.asarray() of it" if _overrides_numpy(array) else None
    for column in _columns(given):
        if _has_own_order(column):
            return "categories' order: use its codes, or numpy.asarray() of it"
        if _has_nulls(column):
            return "nulls: fill them or drop them first"
    return None


def check_plain(given: Any, role: str = "") -> None:
    """Raises TypeError for a container that means more than its values, even within a list."""
    if isinstance(given, _NESTING):
        # NumPy itself refuses a list that has rows after a number.
        for row in given if given and not isinstance(given[0], _NUMBERS) else ():
            check_plain(row, role)
    elif type(given) is not np.ndarray and not isinstance(given, _NUMBERS):
        lost = _lost_meaning(given)
        if lost:
            raise UnsupportedError(
                f"vkmill refuses this {name_of(given)}{role}, as it would lose its {lost}"
            )


def _labels(given: Any) -> list[Any]:
    """Returns the name and the index of each axis, where the container has them."""
    if _has(given, "isel"):  # xarray
        return [(name, getattr(given, "indexes", {}).get(name)) for name in given.dims]
    return [(None, index) for index in given.axes] if _has(given, "iloc") else []


def _is_reordered(index: Any, other: Any) -> bool:
    if index is None or other is None or len(index) != len(other) or index.equals(other):
        return False
    return bool(index.to_flat_index().isin(other.to_flat_index()).all())


def check_labels(first: Any, second: Any) -> None:
    """Refuses two containers whose elements could be paired both by label and by position.

    Different labels, as those of `s[1:]` and `s[:-1]`, leave only the positions to pair by.
    """
    pairs = zip(reversed(_labels(first)), reversed(_labels(second)), strict=False)
    for (name, index), (other_name, other) in pairs:
        if name != other_name or _is_reordered(index, other):
            raise ValueError(
                f"vkmill pairs elements by position, and the labels of this {name_of(first)} and "
                f"this {name_of(second)} pair them otherwise: align them first, or use "
                "numpy.asarray() of them"
            )


class _Relabelled:
    """A DLPack producer that passes another's bfloat16 on as uint16, which NumPy takes."""

    def __init__(self, producer: Any) -> None:
        self.producer, self.is_bfloat16 = producer, False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.is_bfloat16 = _native.relabel_bfloat16(capsule)
        return capsule

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()


def _from_dlpack(given: Any) -> np.ndarray[Any, Any]:
    producer = _Relabelled(given)
    array = np.from_dlpack(producer)
    if not producer.is_bfloat16:
        return array
    try:
        import ml_dtypes
    except ImportError:
        # NumPy then has no bfloat16. It is the upper half of a float32, which holds it exactly.
        return np.asarray(array.astype(np.uint32) << 16).view(np.float32)
    return np.asarray(array.view(ml_dtypes.bfloat16))


def as_numpy(given: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """Works as numpy.asarray does, but calls check_plain(), and also takes bytes and DLPack."""
    check_plain(given)
    if isinstance(given, bytes):
        given = memoryview(given)
    if not hasattr(given, "__dlpack__"):
        return np.asarray(given, dtype)
    if not hasattr(given, "__array__"):
        return np.asarray(_from_dlpack(given), dtype)
    try:
        return np.asarray(given, dtype)
    except TypeError as refusal:
        # PyTorch gives its bfloat16 only through DLPack.
        try:
            return np.asarray(_from_dlpack(given), dtype)
        except (BufferError, RuntimeError, TypeError):
            raise refusal from None
