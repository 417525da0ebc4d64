"""Keeps products of floats as a fraction and an exponent, since one chunk's alone can overflow."""

from __future__ import annotations

from typing import Any

import numpy as np

import vkmill

from .._host import HostArray, Shape
from .._host.ndarrays import FLOAT64, INT64
from .._ops.common import merged

SCALED = np.dtype([("fraction", FLOAT64), ("exponent", INT64)])
# With an exponent past this, any fraction gives 0 or infinity.
_MAX_EXPONENT = 4096


def _scaled(value: Any, exponent: Any) -> HostArray:
    result = np.empty(np.shape(value), SCALED)
    result["fraction"], own = np.frexp(value)
    result["exponent"] = own.astype(INT64) + exponent
    return result


def block_product(block: HostArray, axis: Shape) -> HostArray:
    plain = np.asarray(vkmill.prod(block, axis, FLOAT64, keepdims=True))
    if np.all(np.isfinite(plain) & (abs(plain) >= np.finfo(FLOAT64).tiny)):
        return _scaled(plain, 0)
    # Fractions are from 1/2 to 1, so doubling the right number of them brings the product near 1.
    fractions, exponents = np.frexp(np.asarray(merged(block, axis), FLOAT64))
    sizes = np.where(np.isfinite(fractions) & (fractions != 0), abs(fractions), 1)
    doubled = np.rint(-np.log2(sizes).sum(1, keepdims=True)).astype(INT64)
    fractions *= 1 + (np.arange(fractions.shape[1])[:, None] < doubled)
    exponent = exponents.sum(1, INT64, keepdims=True) - doubled
    return _scaled(vkmill.prod(fractions, 1, keepdims=True), exponent).reshape(plain.shape)


def product(parts: HostArray, axis: Shape) -> HostArray:
    with np.errstate(invalid="ignore"):
        fraction = parts["fraction"].prod(axis, keepdims=True)
    return _scaled(fraction, parts["exponent"].sum(axis, keepdims=True))


def running_product(parts: HostArray, axis: int) -> HostArray:
    with np.errstate(invalid="ignore"):
        return _scaled(parts["fraction"].cumprod(axis), parts["exponent"].cumsum(axis))


def value_of(scaled: HostArray) -> HostArray:
    with np.errstate(over="ignore"):
        return np.asarray(
            np.ldexp(scaled["fraction"], scaled["exponent"].clip(-_MAX_EXPONENT, _MAX_EXPONENT))
        )
