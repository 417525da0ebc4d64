"""datetime64 and timedelta64, which the device holds as int64, where NaT is the least number.

A step that only moves them needs nothing more. A step that orders them works on keys: subtracting
1 wraps NaT round to the greatest number, and keeps the order of all others. Any other is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .._host import DType, Shape
from .._host.ndarrays import INT64, is_time, native
from .arrays import Lazy, Operand, operand, viewed_as
from .chains import constant, lazy
from .origins import function_of

NAT = -(1 << 63)

# These are the inputs whose values go into each operation's result, or are compared.
_DATA = {
    "copy": ("x",),
    "gather": ("x",),
    "compact": ("x",),
    "runs": ("x",),
    "where": ("a", "b"),
    "scatter": ("x", "values"),
    "sort": ("x",),
    "topk": ("x",),
    "searchsorted": ("x", "queries"),
    "reduce": ("x",),
    "scan": ("x",),
    "map": ("a", "b"),
}
# These steps need NaT to be greatest. min gives NaT as it is, since NaT is the least int64.
_ON_KEYS = ("sort", "topk", "searchsorted", "max", "argmax")
_AS_INT64 = ("copy", "gather", "compact", "runs", "where", "assign", "min", "argmin")
# This maps a comparison to the operand whose NaT would otherwise give the wrong answer.
_COMPARISONS = {"lt": "a", "le": "a", "gt": "b", "ge": "b", "eq": "a", "ne": "a"}

# 400 years of the calendar have this many days. NumPy takes the average for a span of months.
_CYCLE_DAYS = 146097
_DAY = Fraction(86400)
_SECONDS = {"Y": _DAY * _CYCLE_DAYS / 400, "M": _DAY * _CYCLE_DAYS / 4800, "W": 7 * _DAY, "D": _DAY}
_SECONDS |= {"h": _DAY / 24, "m": _DAY / 1440}
_SECONDS |= {f"{prefix}s": Fraction(1, 1000**i) for i, prefix in enumerate(["", *"munpfa"])}
# The calendar's formulas count from 1 March of the year 0, so that a leap day ends its year.
_EPOCH_MONTHS, _EPOCH_DAYS = 1970 * 12 - 2, 719468


def refusal(what: str, dtype: DType) -> UnsupportedError:
    return UnsupportedError(
        f"{what} does not take {dtype}, which vkmill only orders and moves: use astype(int64)"
    )


def _first_day(months: Any) -> Any:
    """Turns months since 1970 into days since 1970."""
    months = months + _EPOCH_MONTHS
    years = months // 12
    in_year = (months % 12 * 153 + 2) // 5
    return years * 1461 // 4 - years // 100 + years // 400 + in_year - _EPOCH_DAYS


def _month_of(days: Any) -> Any:
    """Turns days since 1970 into months since 1970."""
    # In quarters of a day, all centuries have one length, and so do all the years of a century.
    quarters = days * 4 + (4 * _EPOCH_DAYS + 3)
    in_century = quarters % _CYCLE_DAYS | 3
    years = quarters // _CYCLE_DAYS * 100 + in_century // 1461
    return years * 12 + (in_century % 1461 // 4 * 5 + 2) // 153 - _EPOCH_MONTHS


def _scaled(numbers: Any, factor: Fraction) -> Any:
    numbers = numbers if factor.numerator == 1 else numbers * factor.numerator
    return numbers if factor.denominator == 1 else numbers // factor.denominator


def _in_unit(numbers: Lazy, source: DType, target: DType) -> Lazy:
    """Converts counts of one unit to counts of another, and rounds down. NaT stays NaT."""
    (old, old_count), (new, new_count) = np.datetime_data(source), np.datetime_data(target)
    if old == "generic" or (old, old_count) == (new, new_count):
        return numbers
    result, seconds = numbers, _SECONDS[old] * old_count
    if source.kind == "M" and old in "YM" and new not in "YM":
        result, seconds = _first_day(_scaled(numbers, seconds / _SECONDS["M"])), _DAY
    elif source.kind == "M" and new in "YM" and old not in "YM":
        result, seconds = _month_of(_scaled(numbers, seconds / _DAY)), _SECONDS["M"]
    result = _scaled(result, seconds / (_SECONDS[new] * new_count))
    return lazy(np.where(numbers == NAT, numbers, result))


def converted(x: Lazy, dtype: DType) -> Lazy:
    """Converts between units of time, or between times and integers. It may return a view."""
    source = x.dtype
    if source.kind != dtype.kind and not {source.kind, dtype.kind} & set("biu"):
        raise UnsupportedError(f"vkmill does not convert {source} to {dtype}")
    # A type with no unit takes that of the array.
    dtype = np.empty(0, source).astype(dtype).dtype
    if not is_time(dtype):
        numbers: Lazy = viewed_as(x, INT64)
        return numbers if dtype == INT64 else numbers.astype(dtype)
    if not is_time(source):
        return lazy(viewed_as(x if source == INT64 else x.astype(INT64), dtype))
    if isinstance(x._source, tuple) and x._source[0].operation == "fill":
        value = np.array(x._source[0].options["value"], INT64).view(native(source))
        return constant(value.astype(dtype), dtype, x._shape)
    return lazy(viewed_as(_in_unit(viewed_as(x, INT64), source, dtype), dtype))


def only_moves(operation: str, options: dict[str, Any], inputs: dict[str, Operand]) -> bool:
    """True for a gather or an assignment whose times need no conversion, and so no other step."""
    op = options.get("op", operation)
    if op not in ("gather", "assign") or is_time(inputs["indices"].dtype):
        return False
    return inputs["x"].dtype == inputs.get("values", inputs["x"]).dtype


def _common_type(operation: str, data: dict[str, Operand]) -> DType:
    """Returns the type to which a step converts its data, as NumPy would."""
    if operation == "scatter":
        return native(data["x"].dtype)
    return native(np.result_type(*(x.dtype for x in data.values())))


def steps_on_times(
    make_step: Callable[..., list[Lazy]],
    operation: str,
    options: dict[str, Any],
    inputs: dict[str, Operand],
    shape: Shape,
    outputs: dict[str, DType],
) -> list[Lazy]:
    """Returns the outputs of a step that has times among its inputs. It makes steps on int64."""
    op = options.get("op", operation)
    times = {name: x.dtype for name, x in inputs.items() if is_time(x.dtype)}
    is_known = op in _ON_KEYS or op in _AS_INT64 or op in _COMPARISONS
    gives_numbers = op in ("min", "max") and not is_time(outputs["out"])
    if not is_known or gives_numbers or {"initial", "indices", "segments"} & {*options, *times}:
        raise refusal(function_of(operation, options), next(iter(times.values())))
    data = {name: inputs[name] for name in _DATA[operation] if name in inputs}
    # The only times may be a mask, or the values that a sort moves.
    is_on_times = not times.keys().isdisjoint(data)
    is_on_keys = is_on_times and op in _ON_KEYS
    numbers = {name: viewed_as(x, INT64) if name in times else x for name, x in inputs.items()}
    if is_on_times:
        common = _common_type(operation, data)
        for name, x in data.items():
            alike = converted(lazy(x), common)
            alike = viewed_as(alike, INT64) if is_time(common) else alike
            numbers[name] = operand(alike - 1 if is_on_keys else alike)
    stored = {name: INT64 if is_time(dtype) else dtype for name, dtype in outputs.items()}
    results = make_step(operation, options, numbers, shape, stored)
    if op in _COMPARISONS:
        side = numbers[_COMPARISONS[op]]
        return [results[0] | (side == NAT) if op == "ne" else results[0] & (side != NAT)]
    for i, (name, dtype) in enumerate(outputs.items()):
        if is_time(dtype) and name == "values":
            results[i] = viewed_as(results[i], native(dtype))
        elif is_time(dtype):
            found = viewed_as(results[i] + 1 if is_on_keys else results[i], common)
            results[i] = converted(found, native(dtype))
    return results
