"""Times whole jobs on one side for measure.py, and checks their results.

Its arguments are: SIDE gpu|cpu SHRINK SECONDS BUILD SCRATCH JOB...
It prints a line of JSON about the side, and then one for each job. A job that fails ends it.
"""

import json
import signal
import sys
from pathlib import Path

from .cookbook import RECIPES
from .sides import SIDES, Setting
from .workloads import WORKLOADS

# A job that takes this much longer than it was asked to is stuck, and SIGALRM ends the process.
PATIENCE_SECONDS = 120


def main() -> None:
    side_name, device, shrink, seconds, build, scratch, *names = sys.argv[1:]
    side = SIDES[side_name](Setting(device == "gpu", float(seconds), Path(build), Path(scratch)))
    limit = side.read_gb_per_second() if WORKLOADS.keys() & names else 0
    print(json.dumps({"release": side.release, "read_gb_per_second": limit}), flush=True)
    for name in names:
        signal.alarm(PATIENCE_SECONDS + int(10 * float(seconds)))
        try:
            job = {**WORKLOADS, **RECIPES}[name](int(shrink))
            times = [side.time(form, job.check) for form in getattr(job, side_name)(side)]
        except AssertionError as error:
            sys.exit(f"the result is wrong: {' '.join(str(error).split())}")
        fastest = min(times, key=lambda each: each["warm"])
        print(json.dumps({**fastest, "bytes": sum(x.nbytes for x in job.inputs)}), flush=True)


if __name__ == "__main__":
    main()
