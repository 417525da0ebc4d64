"""Handles NumPy's own functions and ufuncs when they are given an array on the device."""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ._core.arrays import DeviceArray
from ._errors import FetchWarning, UnsupportedError
from ._ops.elementwise import for_ufunc

# The package puts its public names here. Each stands in for NumPy's function of the same name.
functions: dict[str, Any] = {}
# These functions of NumPy go by another name here. vkmill.empty makes no array on the device.
_RENAMED = {"amin": "min", "amax": "max", "around": "round"}
_RENAMED |= {"empty": "zeros", "empty_like": "zeros_like"}

# This filter comes last, so that any of the user's own takes precedence.
warnings.filterwarnings("once", category=FetchWarning, append=True)
_warned: dict[Any, Any] = {}


def _functions(names: str) -> set[Any]:
    """Looks up functions of NumPy, and skips those that an older release lacks."""
    return {getattr(np, name) for name in names.split() if hasattr(np, name)}


# NumPy's code for these uses only the array's attributes, methods and views.
_BY_METHODS = _functions("""
    shape ndim size result_type iscomplexobj isrealobj reshape transpose moveaxis rollaxis split
    array_split hsplit vsplit dsplit unstack
""")
# These give a view of their first argument, and read none of its elements. The flips are left out
# since the device cannot step backwards, and atleast_1d and its kin since libraries such as SciPy
# call them to get a NumPy array.
_VIEWS = _functions("squeeze expand_dims swapaxes matrix_transpose broadcast_to diagonal") | {
    np.linalg.matrix_transpose,
    np.linalg.diagonal,
    np.lib.stride_tricks.sliding_window_view,
}
_OVERLAP_TESTS = _functions("shares_memory may_share_memory")
_WRITE_FIRST = _functions("copyto put place putmask put_along_axis fill_diagonal")


def array_ufunc(_: DeviceArray, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Implements __array_ufunc__. A ufunc that vkmill lacks fetches arrays, and writes to none."""
    if method == "__call__" and options.keys() <= {"out", "dtype"}:
        result = for_ufunc(ufunc, inputs, options.get("out"), options.get("dtype"))
        if result is not NotImplemented:
            return result
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(isinstance(x, DeviceArray) for x in written):
        return NotImplemented
    _warn_of_fetch(f"numpy.{ufunc.__name__}.{method}".removesuffix(".__call__"))
    return _on_fetched(getattr(ufunc, method), inputs, options)


def _warn_of_fetch(name: str, cause: str = "vkmill has no such function") -> None:
    """Warns, at the user's own line, that NumPy's function is about to fetch an array."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("vkmill._", "numpy.")):
        frame = frame.f_back
    text = f"{name} copies an array from the device and runs on the CPU: {cause}"
    module = frame.f_globals.get("__name__")
    warnings.warn_explicit(
        text, FetchWarning, frame.f_code.co_filename, frame.f_lineno, module, _warned
    )


def _fetched(given: Any) -> Any:
    if type(given) in (list, tuple):
        return type(given)(map(_fetched, given))
    if not isinstance(given, DeviceArray):
        return given
    values = given.numpy()
    # A write to this copy, or to a view of it, would never reach the device.
    values.flags.writeable = False
    return values


def _on_fetched(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    return function(*map(_fetched, args), **{k: _fetched(x) for k, x in options.items()})


def _numpy_implementation(function: Callable[..., Any]) -> Callable[..., Any]:
    """Returns NumPy's own implementation of the function, which does not dispatch again."""
    return lambda *args, **options: np.empty(0).__array_function__(
        function, (np.ndarray,), args, options
    )


def _share_memory(function: Callable[..., Any], first: Any, second: Any, *rest: Any) -> Any:
    sources = [getattr(x, "_source", None) for x in (first, second)]
    return sources[0] is sources[1] and function(
        first._layout_proxy(), second._layout_proxy(), *rest
    )


@functools.lru_cache(maxsize=1024)
def _counterpart(function: Any, count: int, *keywords: str) -> Callable[..., Any]:
    """Returns vkmill's function for a call of NumPy's with that many arguments and keywords."""
    name = function.__name__
    ours: Callable[..., Any] | None = functions.get(_RENAMED.get(name, name))
    # Modules such as numpy.emath give the same names other meanings.
    if ours is None or function not in (getattr(np, name, None), getattr(np.linalg, name, None)):
        raise UnsupportedError("vkmill has no such function")
    try:
        inspect.signature(ours).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise UnsupportedError(f"vkmill.{ours.__name__}: {error}") from None
    return ours


def array_function(
    self: DeviceArray, function: Any, kinds: Collection[type], args: Any, options: dict[str, Any]
) -> Any:
    """Implements __array_function__: on the device if it can, and else on read-only copies."""
    name = f"{function.__module__}.{function.__name__}"
    if not all(issubclass(kind, DeviceArray | np.ndarray) for kind in kinds):
        _warn_of_fetch(name, "another library's array is among its arguments")
        return _on_fetched(function, args, options)  # That library, such as Dask, takes over.
    if function in _BY_METHODS:
        return _numpy_implementation(function)(*args, **options)
    if function in _OVERLAP_TESTS:
        return _share_memory(function, *args, *options.values())
    first = args[0] if args else None
    if isinstance(first, DeviceArray) and function is np.ravel:
        return first.ravel(*args[1:], **options)
    if isinstance(first, DeviceArray) and function in _VIEWS:
        return first._view(lambda whole: function(whole, *args[1:], **options))
    try:
        return _counterpart(function, len(args), *options)(*args, **options)
    except UnsupportedError as error:
        cause = str(error)
    if isinstance(first if function in _WRITE_FIRST else options.get("out"), DeviceArray):
        return NotImplemented
    _warn_of_fetch(name, cause)
    return _on_fetched(_numpy_implementation(function), args, options)
