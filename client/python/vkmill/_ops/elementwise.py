"""NumPy's ufuncs: arithmetic, comparisons, logic and bit operations, element by element."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from .._core.arrays import DeviceArray, Lazy
from .._core.chains import lazy
from .._core.origins import function_names, rename
from .._host import ArrayLike, DTypeLike
from .._host.containers import check_labels
from .._host.ndarrays import has_nan, is_float
from .ufuncs import Rule, choose, lazy_map, quick_step, rules, run_ufunc

__all__ = ["add", "divide", "divmod", "floor_divide", "mod", "multiply", "remainder", "subtract"]
__all__ += ["abs", "absolute", "fabs", "negative", "positive", "reciprocal", "sign", "true_divide"]
__all__ += ["exp", "expm1", "log", "log1p", "log2", "log10", "power", "sqrt", "square", "tanh"]
__all__ += ["ceil", "floor", "fmax", "fmin", "maximum", "minimum", "rint", "trunc"]
__all__ += ["equal", "greater", "greater_equal", "less", "less_equal", "not_equal"]
__all__ += ["isfinite", "isinf", "isnan", "isnat"]
__all__ += ["logical_and", "logical_not", "logical_or", "logical_xor"]
__all__ += ["bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"]

_UNLABELLED = (np.ndarray, DeviceArray, int, float, np.generic)


class Unary(Protocol):
    """The type of the functions of one operand, such as exp."""

    __name__: str

    def __call__(
        self, x: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None, where: Any = True
    ) -> Any: ...


class Binary(Protocol):
    """The type of the functions of two operands, such as add."""

    __name__: str

    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Any = None,
        *,
        dtype: DTypeLike | None = None,
        where: Any = True,
    ) -> Any: ...


def _register(function: Any, ufunc: np.ufunc, rule: Rule) -> None:
    name, rules[ufunc] = ufunc.__name__, rule
    if isinstance(rule, str):
        function_names["map", rule] = name
    rename(function, name)
    function.__doc__ = f"Works element by element with broadcasting, as numpy.{name} does."


def _unary(ufunc: np.ufunc, rule: Rule) -> Unary:
    def function(
        x: ArrayLike, /, out: Any = None, *, dtype: DTypeLike | None = None, where: Any = True
    ) -> Any:
        return run_ufunc(ufunc, (x,), out, dtype, where)

    _register(function, ufunc, rule)
    return function


def _binary(ufunc: np.ufunc, rule: Rule) -> Binary:
    def function(
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Any = None,
        *,
        dtype: DTypeLike | None = None,
        where: Any = True,
    ) -> Any:
        if type(x1) is Lazy and out is None and dtype is None and where is True:
            value = quick_step(ufunc, x1, x2)
            if value is not None:
                return value
        elif not isinstance(x1, _UNLABELLED) and not isinstance(x2, _UNLABELLED):
            check_labels(x1, x2)
        return run_ufunc(ufunc, (x1, x2), out, dtype, where)

    _register(function, ufunc, rule)
    return function


def _reciprocal(x: Lazy) -> Any:
    if x.dtype.kind == "i":
        return lazy_map("pow", [x, x.dtype.type(-1)], x.dtype)
    return lazy_map("div" if is_float(x.dtype) else "floordiv", [x.dtype.type(1), x], x.dtype)


def _power(x: Lazy, exponent: Any) -> Any:
    if not isinstance(exponent, Lazy):
        if exponent < 0 and not is_float(x.dtype):
            raise ValueError("integers cannot be raised to a negative integer power")
        # Like NumPy, this takes the quicker and more exact way to the commonest powers.
        shortcut = {2: square, 0.5: sqrt, 1: positive, -1: reciprocal}.get(float(exponent))
        if shortcut:
            return shortcut(x)
    return lazy_map("pow", [x, exponent], x.dtype)


def _ignoring_nan(op: str) -> Rule:
    def rule(x: Lazy, other: Any) -> Any:
        y = lazy(other)
        extreme = lazy_map(op, [x, y], x.dtype)
        if not has_nan(x.dtype):
            return extreme
        return choose(not_equal(y, y), x, choose(not_equal(x, x), y, extreme))

    return rule


add = _binary(np.add, "add")
subtract = _binary(np.subtract, "sub")
multiply = _binary(np.multiply, "mul")
divide = true_divide = _binary(np.divide, "div")
floor_divide = _binary(np.floor_divide, "floordiv")
remainder = mod = _binary(np.remainder, "mod")
divmod = _binary(np.divmod, lambda x, y: (floor_divide(x, y), remainder(x, y)))
power = _binary(np.power, _power)
square = _unary(np.square, lambda x: multiply(x, x))
reciprocal = _unary(np.reciprocal, _reciprocal)
negative = _unary(np.negative, "neg")
positive = _unary(np.positive, lambda x: x)
absolute = abs = _unary(np.absolute, "abs")
fabs = _unary(np.fabs, absolute)
sign = _unary(np.sign, "sign")

sqrt = _unary(np.sqrt, "sqrt")
exp = _unary(np.exp, "exp")
expm1 = _unary(np.expm1, "expm1")
log = _unary(np.log, "log")
log2 = _unary(np.log2, "log2")
log10 = _unary(np.log10, "log10")
log1p = _unary(np.log1p, "log1p")
tanh = _unary(np.tanh, "tanh")

floor = _unary(np.floor, "floor")
ceil = _unary(np.ceil, "ceil")
trunc = _unary(np.trunc, "trunc")
rint = _unary(np.rint, "rint")
minimum = _binary(np.minimum, "min")
maximum = _binary(np.maximum, "max")
fmin = _binary(np.fmin, _ignoring_nan("min"))
fmax = _binary(np.fmax, _ignoring_nan("max"))

less = _binary(np.less, "lt")
less_equal = _binary(np.less_equal, "le")
greater = _binary(np.greater, "gt")
greater_equal = _binary(np.greater_equal, "ge")
equal = _binary(np.equal, "eq")
not_equal = _binary(np.not_equal, "ne")
isnan = _unary(np.isnan, "isnan")
isnat = _unary(np.isnat, lambda x: not_equal(x, x))
isinf = _unary(np.isinf, "isinf")
isfinite = _unary(np.isfinite, "isfinite")

logical_and = _binary(np.logical_and, "and")
logical_or = _binary(np.logical_or, "or")
logical_xor = _binary(np.logical_xor, "xor")
logical_not = _unary(np.logical_not, "not")
bitwise_and = _binary(np.bitwise_and, "bitand")
bitwise_or = _binary(np.bitwise_or, "bitor")
bitwise_xor = _binary(np.bitwise_xor, "bitxor")
invert = _unary(np.invert, "bitnot")
left_shift = _binary(np.left_shift, "shl")
right_shift = _binary(np.right_shift, "shr")
