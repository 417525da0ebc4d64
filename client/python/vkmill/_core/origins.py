"""Names the Python call that each step comes from, for the text of an error."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import ArgumentError, Error

if TYPE_CHECKING:
    from .arrays import Step

T = TypeVar("T")

# The user's line lies outside these. The package's context managers run under contextlib.
_INNER_MODULES = ("vkmill._", "numpy.", "contextlib")
# These are the functions and methods that an origin may name. The package adds its `__all__`.
public_names = {"astype", "copy", "reshape", "ravel"}
# A function that makes many steps keeps its origin here meanwhile, since finding one is slow.
current_call: ContextVar[str] = ContextVar("vkmill.current_call", default="")


def calling_line() -> str:
    """Names the public function that is making a step, and the user's line that called it."""
    if known := current_call.get():
        return known
    name = "compute"
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith(_INNER_MODULES):
        if frame.f_code.co_name in public_names:
            name = frame.f_code.co_name
        frame = frame.f_back
    # An asyncio task's own line is in another thread.
    if not frame or frame.f_globals.get("__name__") == "vkmill.aio":
        return name
    return f"{name} at {frame.f_code.co_filename}:{frame.f_lineno}"


def rename(function: Any, name: str) -> None:
    """Names a function, also in its code, from which tracebacks and origins take the name."""
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name)


def as_one_call(build: Callable[..., T], *arguments: Any) -> T:
    """Returns build(*arguments), and finds the origin only once for all the steps that it makes."""
    token = current_call.set(calling_line())
    try:
        return build(*arguments)
    finally:
        current_call.reset(token)


# This maps an operation and its `op` to the Python function. _ops/elementwise.py adds those of map.
function_names = {("scan", "sum"): "cumsum", ("scan", "prod"): "cumprod", ("fill", "fill"): "full"}


def function_of(operation: str, options: dict[str, Any]) -> str:
    """Returns the name of the Python function that makes such a step."""
    op = options.get("op", operation)
    return function_names.get((operation, op), operation if operation == "scan" else op)


def explain_failure(error: Error, steps: Sequence[Step]) -> None:
    """Replaces the number of the failed step, in the error's text, by the step's Python call.

    If the step refused its data and has an exception of its own for that, this raises it.
    """
    message = str(error)
    if error._is_of_earlier_call:
        return
    if numbered := re.match(r"step (\d+): ", message):
        step, message = steps[int(numbered[1])], message[numbered.end() :]
    elif "steps are past the limit" in message:
        error.args = (f"{message}: compute part of the chain first, with vkmill.resident()",)
        return
    elif len(steps) == 1 and isinstance(error, ArgumentError):
        step = steps[0]
    else:
        return
    prefix = step.origin and f"{step.origin}: "
    if step.failure and isinstance(error, ArgumentError):
        kind, cause = step.failure
        raise kind(prefix + cause) from None
    error.args = (prefix + message,)
