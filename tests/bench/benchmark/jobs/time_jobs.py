"""Times whole jobs on one side for measure.py, and checks their results.

Its arguments are: SIDE gpu|cpu SHRINK SECONDS JOB...
It prints a line of JSON about the side, and then one for each job. A job that fails ends it.
"""

import json
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from ..python.timing import median_seconds
from .sides import SIDES, Side
from .workloads import WORKLOADS, Job

# A job that takes this much longer than it was asked to is stuck, and SIGALRM ends the process.
PATIENCE_SECONDS = 120
# Each warm-up lasts for this share of SECONDS.
WARM_UP_SHARE = 0.2


def time_form(job: Job, side: Side, form: Callable[[], Any], seconds: float) -> dict[str, float]:
    """Times a form's first call and its later ones. Their kernels differ, so both are checked."""

    def call() -> list[Any]:
        result = form()
        return [side.wait(x) for x in (result if isinstance(result, tuple) else [result])]

    side.settle()
    start = time.perf_counter()
    result = call()
    first = time.perf_counter() - start
    job.check(*map(side.get, result))
    # vkmill compiles specialised kernels for work that recurs.
    end = time.perf_counter() + WARM_UP_SHARE * seconds
    while time.perf_counter() < end:
        call()
    side.settle()
    warm = median_seconds(call, seconds, WARM_UP_SHARE * seconds)
    job.check(*map(side.get, call()))
    return {"warm": warm, "first": first}


def main() -> None:
    side_name, device, shrink, seconds, *names = sys.argv[1:]
    side = SIDES[side_name](device == "gpu")
    facts = {"release": side.release, "read_gb_per_second": side.read_gb_per_second()}
    print(json.dumps(facts), flush=True)
    for name in names:
        signal.alarm(PATIENCE_SECONDS + int(10 * float(seconds)))
        try:
            job = WORKLOADS[name](int(shrink))
            times = [time_form(job, side, f, float(seconds)) for f in getattr(job, side_name)(side)]
        except AssertionError as error:
            sys.exit(f"the result is wrong: {' '.join(str(error).split())}")
        fastest = min(times, key=lambda each: each["warm"], default={})
        print(json.dumps({**fastest, "bytes": sum(x.nbytes for x in job.inputs)}), flush=True)


if __name__ == "__main__":
    main()
