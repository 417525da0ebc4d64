"""Times and checks calls, for time_plain.py and time_package.py."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def timed(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call: Callable[[], Any], seconds: float, warm_up: float) -> float:
    """Repeats a call for `warm_up` seconds, and then times it for `seconds` and at least thrice."""
    times: list[float] = []
    for span, least in (warm_up, 1), (seconds, 3):
        times.clear()
        end = time.perf_counter() + span
        while len(times) < least or time.perf_counter() < end:
            times.append(timed(call))
    return statistics.median(times)


def require_close(found: Any, expected: Any, tolerance: float) -> None:
    """Raises unless floats are within the relative tolerance, and other types are equal."""
    if np.asarray(found).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=tolerance)
    else:
        np.testing.assert_array_equal(found, expected)
