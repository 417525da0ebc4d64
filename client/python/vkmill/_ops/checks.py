"""Lets a chain refuse its data with an exception of its own, when it is computed."""

from __future__ import annotations

from .._core.arrays import Lazy
from .._core.calls import lazy_step
from .._core.chains import constant
from .._host.ndarrays import BOOL
from . import reductions
from .ufuncs import choose


def refusing(value: Lazy, faults: Lazy, kind: type[Exception], message: str) -> Lazy:
    """Returns `value`, whose computation raises kind(message) if any of `faults` is true."""
    # The number of faults is an index into one element, which the daemon refuses unless it is 0.
    inputs = {"x": constant(True, BOOL, (1,)), "indices": reductions.sum(faults)}
    (passed,) = lazy_step("gather", {}, inputs, (), {"out": BOOL})
    assert isinstance(passed._source, tuple)
    passed._source[0].failure = kind, message
    return choose(passed, value, value)
