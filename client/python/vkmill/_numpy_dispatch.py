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
from ._ops import nans, reductions, scans
from ._ops.moving import indexing

# The package puts its public names here. Each stands in for NumPy's function of the same name.
functions: dict[str, Any] = {}
# These functions of NumPy go by another name here. vkmill.empty makes no array on the device.
_RENAMED = {"amin": "min", "amax": "max", "around": "round"}
_RENAMED |= {"empty": "zeros", "empty_like": "zeros_like"}
# NumPy dispatches these by their argument `like`, which it then leaves out.
_MAKERS = ("arange", "empty", "full", "ones", "zeros")
# A keyword with such a value means nothing. Wrappers pass on NumPy's mark for "not given".
_NO_VALUE, _UNSET = getattr(np, "_NoValue", object()), {"device": None}
_OWN_KINDS = (DeviceArray, np.ndarray)
_NO_FUNCTION = "vkmill has no such function"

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
# since no view can step backwards, and atleast_1d and its kin since libraries such as SciPy call
# them to get a NumPy array.
_VIEWS = _functions("squeeze expand_dims swapaxes matrix_transpose broadcast_to diagonal") | {
    np.linalg.matrix_transpose,
    np.linalg.diagonal,
    np.lib.stride_tricks.sliding_window_view,
}
_OVERLAP_TESTS = _functions("shares_memory may_share_memory")
_WRITE_FIRST = _functions("copyto put place putmask put_along_axis fill_diagonal")


# These stand in for the method `reduce` of each ufunc.
_REDUCTIONS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: reductions.sum,
    np.multiply: reductions.prod,
    np.minimum: reductions.min,
    np.maximum: reductions.max,
    np.fmin: nans.nanmin,
    np.fmax: nans.nanmax,
    np.logical_and: reductions.all,
    np.logical_or: reductions.any,
}
# These are the options of scan() for the method `accumulate`.
_SCANS: dict[np.ufunc, dict[str, Any]] = {
    np.add: {"op": "sum"},
    np.multiply: {"op": "prod"},
    np.minimum: {"op": "min"},
    np.maximum: {"op": "max"},
    np.logical_and: {"op": "min", "dtype": bool},
    np.logical_or: {"op": "max", "dtype": bool},
}


def _counterpart(function: Any) -> Any:
    """Returns vkmill's function that stands in for one of NumPy's functions or ufuncs."""
    name = function.__name__
    ours = functions.get(_RENAMED.get(name, name))
    # Modules such as numpy.emath give the same names other meanings.
    if ours is None or function not in (vars(np).get(name), vars(np.linalg).get(name)):
        raise UnsupportedError(_NO_FUNCTION)
    return ours


@functools.lru_cache(maxsize=1024)
def _taking(ours: Callable[..., Any], count: int, *keywords: str) -> Callable[..., Any]:
    """Returns the function, once it is known to take that many arguments and those keywords."""
    try:
        inspect.signature(ours).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise UnsupportedError(f"vkmill.{ours.__name__}: {error}") from None
    return ours


def _ufunc_on_device(ufunc: np.ufunc, method: str, inputs: Any, given: dict[str, Any]) -> Any:
    options = {name: x for name, x in given.items() if x is not None or name == "axis"}
    if "out" in options and ufunc.nout == 1:
        (options["out"],) = options["out"]
    if method == "__call__":
        ours = _counterpart(ufunc)
    elif method == "at":
        return indexing.at(ufunc, *inputs)
    elif method == "reduce" and ufunc in _REDUCTIONS:
        ours, options = _REDUCTIONS[ufunc], {"axis": 0, **options}
    elif method == "accumulate" and ufunc in _SCANS and options.get("axis", 0) is not None:
        ours, options = scans.scan, {"axis": 0, **_SCANS[ufunc], **options}
        if "dtype" in _SCANS[ufunc] and np.dtype(options["dtype"]) != np.bool_:
            raise UnsupportedError("a logical ufunc gives only bools on the device")
    else:
        raise UnsupportedError(_NO_FUNCTION)
    return _taking(ours, len(inputs), *options)(*inputs, **options)


def array_ufunc(_: DeviceArray, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Implements __array_ufunc__. A ufunc that vkmill lacks fetches arrays, and writes to none."""
    try:
        return _ufunc_on_device(ufunc, method, inputs, options)
    except UnsupportedError as error:
        cause = str(error)
    library = "numpy." if vars(np).get(ufunc.__name__) is ufunc else ""
    name = f"{library}{ufunc.__name__}.{method}".removesuffix(".__call__")
    _check_not_written(inputs[:1] if method == "at" else options.get("out", ()), name, cause)
    return on_fetched(getattr(ufunc, method), inputs, options, name, cause)


def _check_not_written(targets: Collection[Any], name: str, cause: str) -> None:
    if any(isinstance(x, DeviceArray) for x in targets):
        raise UnsupportedError(f"{name} cannot write to an array on the device: {cause}")


def _warn_of_fetch(name: str, cause: str) -> None:
    """Warns, at the user's own line, that NumPy's function is about to fetch an array."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("vkmill._", "numpy.")):
        frame = frame.f_back
    text = f"{name} copies an array from the device and runs on the CPU: {cause}"
    # Code that is run by exec() may have no module, and Python drops a warning from None.
    module = frame.f_globals.get("__name__", "<string>")
    warnings.warn_explicit(
        text, FetchWarning, frame.f_code.co_filename, frame.f_lineno, module, _warned
    )


def _fetched(given: Any, copies: dict[int, Any], name: str, cause: str) -> Any:
    """Replaces the arrays on the device in an argument. `copies` has those fetched so far."""
    if type(given) in (list, tuple):
        return type(given)(_fetched(each, copies, name, cause) for each in given)
    if not isinstance(given, DeviceArray):
        return given
    if not copies:
        _warn_of_fetch(name, cause)
    if id(given) not in copies:
        copies[id(given)] = given.numpy()
        # A write to this copy, or to a view of it, would never reach the device.
        copies[id(given)].flags.writeable = False
    return copies[id(given)]


def on_fetched(
    function: Callable[..., Any], args: Any, options: dict[str, Any], name: str, cause: str
) -> Any:
    """Calls the function on read-only copies. `name` and `cause` are for the warning."""
    args, values = _fetched([args, list(options.values())], {}, name, cause)
    return function(*args, **dict(zip(options, values, strict=True)))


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


def _function_on_device(like: DeviceArray, function: Any, args: Any, given: dict[str, Any]) -> Any:
    options = {name: x for name, x in given.items() if x is not _UNSET.get(name, _NO_VALUE)}
    if function.__name__ in _MAKERS:
        options["like"] = like
    return _taking(_counterpart(function), len(args), *options)(*args, **options)


def array_function(
    self: DeviceArray, function: Any, kinds: Collection[type], args: Any, options: dict[str, Any]
) -> Any:
    """Implements __array_function__: on the device if it can, and else on read-only copies."""
    name = f"{function.__module__}.{function.__name__}"
    if not all(issubclass(kind, _OWN_KINDS) for kind in kinds):
        # The other library, such as Dask, takes over.
        return on_fetched(function, args, options, name, "it was given another library's array")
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
        return _function_on_device(self, function, args, options)
    except UnsupportedError as error:
        cause = str(error)
    _check_not_written([first if function in _WRITE_FIRST else options.get("out")], name, cause)
    return on_fetched(_numpy_implementation(function), args, options, name, cause)
