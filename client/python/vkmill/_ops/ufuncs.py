"""Turns a call of a ufunc into steps, with NumPy's rules for types, `out` and `where`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._core.arrays import DeviceArray, Lazy, Operand, Resident, Step, as_mask, broadcast, operand
from .._core.calls import NUMBERS, call, finish_call, lazy_step
from .._core.chains import lazy
from .._core.outs import check_cast, check_out
from .._host import DType, Shape
from .._host.layouts import broadcast_shapes, has_bound
from .._host.ndarrays import BOOL, FLOAT64, INT64, is_float, is_scalar, is_time, type_name
from .casts import cast

# A rule is an `op` of map, or a function that builds a chain. That function gets lazy arrays of the
# types in which NumPy would work, except that a scalar in second place stays a scalar.
Rule: TypeAlias = str | Callable[..., Any]
# elementwise.py fills this table.
rules: dict[np.ufunc, Rule] = {}

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
# This maps an op to the one that gives the same result with the operands swapped.
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"} | {
    op: op for op in ("add", "mul", "eq", "ne", "bitand", "bitor", "bitxor")
}
_OUTS = (np.ndarray, Resident)
_ON_BOOLS = {"add": "or", "mul": "and", "bitnot": "not"}


def argument(given: Any) -> Any:
    """Returns operand(given), but leaves a number as one, which a step can hold in an option."""
    kind = type(given)
    if kind is bool:
        return np.bool_(given)
    return given if kind in NUMBERS or is_scalar(given) else operand(given)


def mask_of(where: Any) -> Any:
    """Checks NumPy's argument `where`, and returns its bools, or None if it keeps everything."""
    if where is True or where is np.True_:
        return None
    is_untyped = isinstance(where, list | tuple | int | float)
    mask = operand(np.asarray(where, BOOL) if is_untyped else where)
    if mask.dtype != BOOL:
        raise TypeError(f"where must hold bools, not {mask.dtype}")
    return mask


def _comparable(number: int) -> Any:
    """Returns an int as a scalar that compares rightly with integers of any type.

    Past 64 bits, any float that is beyond all those integers will do.
    """
    fits = -(1 << 63) <= number < 1 << 64
    return np.asarray(number if fits else 1e20 if number > 0 else -1e20)[()]


# `typed` tells Python's float from float64, which are otherwise equal as keys.
@functools.lru_cache(maxsize=1024, typed=True)
def _loop_of(ufunc: np.ufunc, dtype: DType | None, *kinds: Any) -> tuple[Rule, Any, DType, bool]:
    """Returns the rule, NumPy's operand types and result type, and whether integers compare."""
    signature = (*[None] * ufunc.nin, *[dtype] * ufunc.nout)
    *types, result = ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout), signature=signature)
    rule = rules[ufunc]
    if result == BOOL and isinstance(rule, str):
        rule = _ON_BOOLS.get(rule, rule)
    has_integers = any(getattr(kind, "kind", "") in ("i", "u", "b") for kind in kinds)
    return rule, types, result, has_integers and rule in _COMPARISONS


def _as_option(number: Any, other: Operand, op: str) -> int | float | None:
    """Returns the scalar as the option of that name, or None if that would change the types."""
    own, others = number.dtype, other.dtype
    if is_time(own) or is_time(others):
        return None
    if is_float(own):
        is_alike = own == others or (own == FLOAT64 and not is_float(others))
        return float(number) if is_alike else None
    is_alike = own == others or (op in _COMPARISONS and not is_float(others))
    return int(number) if is_alike else None


def _map_step(op: str, operands: Sequence[Any], result: DType) -> tuple[Any, Any, Shape]:
    """Returns the options, inputs and shape of a step of map, whose operands may be scalars.

    A scalar becomes an option or a constant, since a kernel reads a NumPy array across the bus.
    """
    options: dict[str, Any] = {"op": op, "out_dtype": type_name(result)}
    a = operands[0]
    if len(operands) == 2:
        b = operands[1]
        if isinstance(a, np.generic) and op in _MIRRORED:
            a, b, options["op"] = b, a, _MIRRORED[op]
        scalar = _as_option(b, a, op) if isinstance(b, np.generic) else None
        if scalar is None:
            return options, {"a": _array(a), "b": _array(b)}, broadcast_shapes(a.shape, b.shape)
        options["scalar"] = scalar
    return options, {"a": _array(a)}, a.shape


def _array(x: Any) -> Any:
    return lazy(x) if isinstance(x, np.generic) else x


def lazy_map(op: str, operands: Sequence[Any], result: DType) -> Lazy:
    """Adds one step of map to a chain. Its operands are arrays, or scalars of NumPy's types."""
    options, inputs, shape = _map_step(op, [argument(x) for x in operands], result)
    return lazy_step("map", options, inputs, shape, {"out": result})[0]


def _choice_of(x: Any, result: DType) -> Any:
    """Gives a number the result's type, as numpy.where does even if it does not fit."""
    if type(x) in NUMBERS or (isinstance(x, np.generic) and x.dtype != result):
        return np.where(True, x, np.zeros((), result))[()]
    return x


def choose(condition: Any, chosen: Any, other: Any) -> Lazy:
    """Returns a lazy array with the values of numpy.where(condition, chosen, other)."""
    mask, *pair = argument(condition), argument(chosen), argument(other)
    result = np.result_type(*(x if type(x) in NUMBERS else x.dtype for x in pair))
    a, b = _choice_of(pair[0], result), _choice_of(pair[1], result)
    mask = _array(np.bool_(mask) if type(mask) in NUMBERS else as_mask(mask))
    options: dict[str, Any] = {"out_dtype": type_name(result)}
    inputs = {"condition": mask, "a": _array(a)}
    if isinstance(b, np.generic) and a.dtype == result and not is_time(result):
        options["scalar"] = float(b) if is_float(result) else int(b)
    else:
        inputs["b"] = _array(b)
    shape = broadcast_shapes(mask.shape, a.shape, b.shape)
    return lazy_step("where", options, inputs, shape, {"out": result})[0]


def finish_elementwise(values: list[Lazy], given: Sequence[Any], out: Any, where: Any) -> list[Any]:
    """Returns what a ufunc would: `out` may have a larger shape, and `where` keeps its elements."""
    outs = (None,) * len(values) if out is None else out if isinstance(out, tuple) else (out,)
    if len(outs) != len(values):
        raise ValueError(f"out must be a tuple of length {len(values)}")
    mask = mask_of(where)
    for i, (value, each) in enumerate(zip(values, outs, strict=True)):
        others = [x.shape for x in (mask, each) if isinstance(x, np.ndarray | DeviceArray)]
        shape = value._shape
        if others and not has_bound(shape):
            value = lazy(broadcast(value, shape := broadcast_shapes(shape, *others)))
        if each is not None:
            check_out(each, shape)
            check_cast(value.dtype, each.dtype)
            if mask is not None:
                value = choose(mask, cast(value, each.dtype), each)
        values[i] = value
    return finish_call(values, [*given, mask], outs)


def quick_step(ufunc: np.ufunc, a: Lazy, b: Any) -> Lazy | None:
    """Does what run_ufunc() does for the commonest steps of a chain, in a third of the time.

    Those have a lazy array and another on the device, or a number. For others it returns None.
    """
    kind: Any = type(b)
    shape = a._shape
    is_array = kind is Lazy or kind is Resident
    if not is_array and kind not in NUMBERS:
        return None
    rule, types, result, _ = _loop_of(ufunc, None, a._dtype, b._dtype if is_array else kind)
    if not isinstance(rule, str) or types[0].kind in "mM" or types[-1].kind in "mM":
        return None
    options: dict[str, Any] = {"op": rule, "out_dtype": type_name(result)}
    inputs = {"a": operand(a)}
    if is_array:
        inputs["b"] = operand(b)
        if b._shape is not shape:
            shape = broadcast_shapes(shape, b._shape)
    elif types[1] != a._dtype or types[1] == BOOL:
        return None
    else:
        try:
            options["scalar"] = float(b) if is_float(a._dtype) else int(a._dtype.type(b))
        except OverflowError:
            return None
    return Lazy((Step("map", options, inputs, shape), "out"), shape, result)


def run_ufunc(ufunc: np.ufunc, given: Sequence[Any], out: Any, dtype: Any, where: Any) -> Any:
    """Runs or defers one of the ufuncs in `rules`."""
    operands = [argument(x) for x in given]
    kinds: list[Any] = [type(x) if type(x) in NUMBERS else x.dtype for x in operands]
    wanted = None if dtype is None else np.dtype(dtype)
    rule, types, result, compares_integers = _loop_of(ufunc, wanted, *kinds)
    is_one_step = where is True and isinstance(rule, str)
    for i, x in enumerate(operands):
        if type(x) is int and compares_integers:
            operands[i] = _comparable(x)
        elif type(x) in NUMBERS:
            operands[i] = np.asarray(x, INT64 if types[i].kind == "O" else types[i])[()]
        elif dtype is not None and result != BOOL and not np.can_cast(x.dtype, types[i]):
            # NumPy rounds the operands first, and the daemon only the result.
            operands[i], is_one_step = operand(cast(x, types[i])), False
    if isinstance(out, tuple) and len(out) == 1 == ufunc.nout:
        (out,) = out
    if isinstance(rule, str):
        options, inputs, shape = _map_step(rule, operands, result)
        # A scalar that is no option has become a step of its own.
        if isinstance(operands[0], np.generic) or isinstance(operands[-1], np.generic):
            is_one_step &= "scalar" in options and not isinstance(inputs["a"], Lazy)
        if is_one_step and (out is None or (isinstance(out, _OUTS) and out.shape == shape)):
            return call("map", options, inputs, shape, result, out)
        values = lazy_step("map", options, inputs, shape, {"out": result})
    else:
        type_name(result)
        value = rule(
            *(
                x.astype(types[i]) if i and isinstance(x, np.generic) else cast(x, types[i])
                for i, x in enumerate(operands)
            )
        )
        values = list(value) if isinstance(value, tuple) else [value]
    results = finish_elementwise(values, given, out, where)
    return tuple(results) if len(results) > 1 else results[0]
