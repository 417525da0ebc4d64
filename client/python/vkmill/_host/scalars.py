"""Checks arguments that are one value for the whole array. An error names the argument."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def _converted(name: str, value: Any, wanted: str, convert: Callable[[Any], T]) -> T:
    is_array = bool(getattr(value, "ndim", 0))
    try:
        if not is_array and (hasattr(value, "ndim") or not hasattr(value, "__len__")):
            return convert(value)
    except (TypeError, ValueError):
        pass
    given = "an array" if is_array else type(value).__name__
    raise TypeError(f"{name} must be {wanted}, not {given}")


def integer(name: str, value: Any) -> int:
    return value if type(value) is int else _converted(name, value, "one integer", operator.index)


def _exact(value: Any) -> int | float:
    item = value.item() if hasattr(value, "item") else value
    return int(item) if isinstance(item, int) else float(item)


def number(name: str, value: Any) -> int | float:
    """Returns an int or a float. An integer stays one, since a float would round it."""
    return _converted(name, value, "one number", _exact)


def real(name: str, value: Any) -> float:
    return value if type(value) is float else float(number(name, value))


def flag(name: str, value: Any) -> bool:
    return value if type(value) is bool else _converted(name, value, "True or False", bool)


def bit_range(bits: Any) -> tuple[int, int]:
    try:
        low, high = map(operator.index, bits)
    except (TypeError, ValueError):
        raise TypeError(f"bits must be two integers, (low, high), not {bits!r}") from None
    return low, high
