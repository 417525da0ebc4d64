"""Products of a matrix with a few vectors, and norms. Each is a reduction of a fused product."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._core.arrays import Lazy, operand
from .._core.calls import derive
from .._core.chains import lazy_copy
from .._errors import UnsupportedError
from .._host import ArrayLike, DType, DTypeLike
from .._host.layouts import may_match
from .._host.ndarrays import float_type, is_float, native
from .._host.scalars import real
from . import elementwise, reductions
from .casts import cast
from .common import Axes, chosen_axes, working_float

__all__ = ["dot", "matmul", "norm"]

# With more vectors than this, a BLAS that reuses each operand from its cache is the right tool.
MOST_VECTORS = 64


@functools.cache
def _result_type(first: DType, second: DType) -> DType:
    return np.matmul.resolve_dtypes((first, second, None))[-1]


def _sum_of_products(x: Any, y: Any, axis: int, result: DType) -> Any:
    work = working_float(result) if is_float(result) else result
    terms = elementwise.multiply(x, y, dtype=None if x.dtype == y.dtype == work else work)
    return reductions.reduce("sum", operand(terms), axis, result, None, False)


def _swapped(matrices: Lazy) -> Lazy:
    return matrices.swapaxes(-1, -2)


def _has_dense_rows(matrices: Lazy) -> bool:
    """True if a row's elements lie closer together in memory than a column's."""
    return matrices._strides is None or not 0 < matrices._strides[-2] < matrices._strides[-1]


def _rows_by_vectors(matrix: Lazy, vectors: Lazy, result: DType) -> Any:
    """Returns matrix @ vectors.T, where both have at least two axes.

    The axes of the product follow the matrix's order in memory. The vectors' axis comes in between,
    so that each part of the matrix is still in the cache when the next vector needs it.
    """
    if _has_dense_rows(matrix):
        dense = lazy_copy(vectors) if vectors._strides else vectors
        return _sum_of_products(matrix[..., None, :], dense[..., None, :, :], -1, result)
    columns, factors = _swapped(matrix)[..., None, :], _swapped(vectors)[..., None]
    return _swapped(_sum_of_products(columns, factors, -3, result))


def _rows_by_vector(matrix: Lazy, vector: Lazy, result: DType) -> Any:
    if _has_dense_rows(matrix):
        return _sum_of_products(matrix, vector, -1, result)
    return _sum_of_products(_swapped(matrix), vector[:, None], -2, result)


def _product(x: Lazy, y: Lazy, dtype: DTypeLike | None) -> Any:
    if not x.ndim or not y.ndim:
        raise ValueError("matmul takes no scalar: use multiply")
    if not may_match((x._shape[-1],), (y._shape[-2 if y.ndim > 1 else 0],)):
        raise ValueError(f"the shapes {x._shape} and {y._shape} do not suit a matrix product")
    result = _result_type(x.dtype, y.dtype) if dtype is None else np.dtype(dtype)
    if x.ndim == y.ndim == 1:
        return _sum_of_products(x, y, 0, result)
    if y.ndim == 1:
        return _rows_by_vector(x, y, result)
    if x.ndim == 1:
        if _has_dense_rows(y):
            return _sum_of_products(y, x[:, None], -2, result)
        return _sum_of_products(_swapped(y), x, -1, result)
    rows, columns = x._shape[-2], y._shape[-1]
    if min(rows, columns) > MOST_VECTORS:
        raise UnsupportedError(f"vkmill multiplies a matrix by at most {MOST_VECTORS} vectors")
    if rows >= columns:
        return _rows_by_vectors(x, _swapped(y), result)
    return _swapped(_rows_by_vectors(_swapped(y), x, result))


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None
) -> Any:
    """Returns the matrix product, as numpy.matmul does, of a matrix and up to 64 vectors.

    The vectors may be on either side. The products of the elements are summed and never stored.
    """
    return derive(lambda x, y: _product(x, y, dtype), operand(x1), operand(x2), out=out)


def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    """Works as numpy.dot does where that is matmul, or a product with a scalar."""
    x, y = operand(a), operand(b)
    if not x.ndim or not y.ndim:
        return elementwise.multiply(x, y, out)
    if x.ndim > 1 and y.ndim > 2:
        raise UnsupportedError("dot takes no stack of matrices on the right: use matmul")
    return matmul(x, y, out)


def _norm(x: Lazy, order: float, axis: Axes, keepdims: bool) -> Any:
    result = native(float_type(x.dtype))
    x = cast(x, working_float(result))
    if order == 2:
        value = elementwise.sqrt(reductions.sum(x * x, axis, keepdims=keepdims))
    elif order == 0:
        value = reductions.count_nonzero(x, axis, keepdims=keepdims)
    elif order == np.inf:
        value = reductions.max(abs(x), axis, keepdims=keepdims, initial=0)
    elif order == -np.inf:
        value = reductions.min(abs(x), axis, keepdims=keepdims)
    else:
        value = reductions.sum(abs(x) ** order, axis, keepdims=keepdims) ** (1 / order)
    return cast(value, result)


def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Any:
    """Returns the norm of vectors, or the Frobenius norm of matrices, as numpy.linalg.norm does."""
    array = operand(x)
    count = len(chosen_axes(axis, array.ndim))
    if count not in (1, 2) and (axis is not None or ord is not None):
        raise ValueError(f"a norm is over one axis or two, not {count}")
    if count == 2 and ord not in (None, "fro", "f"):
        raise UnsupportedError("the only norm of a matrix that vkmill has is Frobenius's")
    if count == 1 and isinstance(ord, str):
        raise ValueError(f"a vector has no norm of the order {ord!r}")
    order = 2 if ord is None or count == 2 else real("ord", ord)
    return derive(lambda x: _norm(x, order, axis, keepdims), array)
