"""The steps of a chain, and which Python call each one comes from."""

from __future__ import annotations

import functools
import itertools
import re
import sys
from collections.abc import Container, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

import vkmill

from .._errors import ArgumentError, Error
from .._host.ndarrays import Shape

if TYPE_CHECKING:
    from .arrays import Operand

_serial = itertools.count()


@functools.cache
def _public_names() -> frozenset[str]:
    return frozenset([*vkmill.__all__, "astype", "copy", "reshape", "ravel"])


def _calling_line() -> str:
    """The public function that is making a step, and the user's line that called it."""
    name, public = "compute", _public_names()
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith(("vkmill._", "numpy.")):
        if frame.f_code.co_name in public:
            name = frame.f_code.co_name
        frame = frame.f_back
    # A task's own line is in another thread.
    if not frame or frame.f_globals.get("__name__") == "vkmill.aio":
        return name
    return f"{name} at {frame.f_code.co_filename}:{frame.f_lineno}"


class Step:
    """One operation of a chain. A step is always younger than those that it reads."""

    __slots__ = ("age", "inputs", "operation", "options", "origin", "shape")

    def __init__(
        self, operation: str, options: dict[str, Any], inputs: dict[str, Operand], shape: Shape
    ) -> None:
        self.operation, self.options, self.inputs, self.shape = operation, options, inputs, shape
        self.age = next(_serial)
        # A step with no lazy input only copies, or runs at once, within the call that made it.
        self.origin = ""
        for x in inputs.values():
            if isinstance(x, vkmill.Lazy):
                self.origin = _calling_line()
                break

    def reads(self, outputs: Container[str]) -> dict[str, Operand]:
        """The inputs that those outputs need. A sort takes values only if it gives them."""
        return {k: x for k, x in self.inputs.items() if k != "values" or k in outputs}


_FUNCTIONS = {
    ("scan", "sum"): "cumsum",
    ("scan", "prod"): "cumprod",
    ("map", "sub"): "subtract",
    ("map", "mul"): "multiply",
    ("map", "div"): "divide",
    ("map", "lt"): "less",
    ("map", "le"): "less_equal",
    ("map", "gt"): "greater",
    ("map", "ge"): "greater_equal",
    ("map", "eq"): "equal",
    ("map", "ne"): "not_equal",
    ("map", "and"): "logical_and",
    ("map", "or"): "logical_or",
}


def function_of(operation: str, options: dict[str, Any]) -> str:
    """The name by which a user knows the step."""
    op = options.get("op", operation)
    return _FUNCTIONS.get((operation, op), operation if operation == "scan" else op)


def may_be_queued(operation: str, inputs: Container[str]) -> bool:
    """False for a step that can find fault with its data, or that finds its result's length."""
    return operation not in ("gather", "histogram", "compact", "runs") and "segments" not in inputs


def name_origin(error: Error, steps: Sequence[Step]) -> None:
    """Replaces the number of the failed step, in the error's text, by the step's Python call."""
    sentence = str(error)
    if error._is_of_earlier_call:
        return
    if numbered := re.match(r"step (\d+): ", sentence):
        step, sentence = steps[int(numbered[1])], sentence[numbered.end() :]
    elif len(steps) == 1 and isinstance(error, ArgumentError):
        step = steps[0]
    else:
        return
    error.args = (f"{step.origin}: {sentence}" if step.origin else sentence,)
