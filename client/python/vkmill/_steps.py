"""The steps of a chain, and which Python call each one comes from."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Container, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

import vkmill

from ._errors import ArgumentError, Error
from ._host import Shape

if TYPE_CHECKING:
    from ._arrays import Operand

_serial = itertools.count()


def _calling_line() -> str:
    """The public function that is running, and the line of the user's code that called it."""
    name, place = "a step", ""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        code, module = frame.f_code, frame.f_globals.get("__name__", "")
        if module == "vkmill.aio":
            break  # The user's line is in another thread.
        if not module.startswith(("vkmill._", "numpy.")):
            place = f" at {code.co_filename}:{frame.f_lineno}"
            break
        if code.co_name in vkmill.__all__ or code.co_name in ("astype", "copy", "reshape"):
            name = code.co_name
        frame = frame.f_back
    return name + place


class Step:
    """One operation of a chain. A step is always younger than those that it reads."""

    __slots__ = ("age", "inputs", "operation", "options", "origin", "shape")

    def __init__(
        self, operation: str, options: dict[str, Any], inputs: dict[str, Operand], shape: Shape
    ) -> None:
        self.operation, self.options, self.inputs, self.shape = operation, options, inputs, shape
        self.age = next(_serial)
        # A step with no lazy input runs within its call, and the traceback shows that call.
        is_deferred = any(isinstance(x, vkmill.Lazy) for x in inputs.values())
        self.origin = _calling_line() if is_deferred or operation == "copy" else ""

    def reads(self, outputs: Container[str]) -> dict[str, Operand]:
        """The inputs that those outputs need. A sort takes values only if it gives them."""
        return {k: x for k, x in self.inputs.items() if k != "values" or k in outputs}


def name_origin(error: Error, steps: Sequence[Step]) -> None:
    """Replaces the number of the failed step, in the error's text, by the step's Python call."""
    sentence = str(error)
    if numbered := re.match(r"step (\d+): ", sentence):
        step, sentence = steps[int(numbered[1])], sentence[numbered.end() :]
    elif len(steps) == 1 and isinstance(error, ArgumentError):
        step = steps[0]
    else:
        return
    error.args = (f"{step.origin}: {sentence}" if step.origin else sentence,)
