"""A soak test: soak.py BIN_DIR [JOBS [SECONDS]] loads the daemon at $VKMILL_ADDRESS.

It runs rounds of mixed, checked jobs, SECONDS long, until there have been JOBS, and prints what the
daemon holds after each. It fails on a wrong result, a failed job, or a daemon that grows in the
second half.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

MIX = "--json --op scan,sum,softmax,sort-offset"
LOADS = [
    "--clients 8 --depth 256 --size 16-256",
    "--clients 2 --depth 4 --size 1K-64K --memory shared --check-all",
    "--clients 1 --depth 2 --size 1K-1M --memory resident",
    "--clients 1 --depth 8 --size 16-4K --door nng",
    "--clients 1 --size 16-4K --scenario kill",
]
# These conformance cases cover the operations that vkmill-load lacks.
CASES = ["sort/paths/", "topk/paths/", "histogram/bins/", "selection/", "segments/", "chains/"]
# The daemon keeps freed memory for two seconds.
SETTLE_SECONDS = 4
# glibc keeps some free memory for each thread. Over 50 million jobs, this is under a byte a job.
GROWTH_MIB = 32


def status(programs: Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(
        subprocess.check_output([programs / "vkmill", "status", "--json"])
    )
    return report


def run_round(programs: Path, number: int, seconds: str) -> int:
    """Runs all the loads and the cases at once, and returns the number of right results."""
    common = [*MIX.split(), "--seconds", seconds, "--seed", str(number)]
    filters = [word for case in CASES for word in ("--filter", case)]
    loads = [
        subprocess.Popen([programs / "vkmill-load", *common, *load.split()], stdout=subprocess.PIPE)
        for load in LOADS[:-1]
    ]
    # The scenario "kill" starts once other clients are connected, or it would take them for leaks.
    while status(programs)["clients"] < 3 and loads[0].poll() is None:
        time.sleep(0.05)
    last: list[str | Path] = [programs / "vkmill-load", *common, *LOADS[-1].split()]
    loads.append(subprocess.Popen(last, stdout=subprocess.PIPE))
    cases: list[str | Path] = [programs / "vkmill-conformance", "--sample", "1000", *filters]
    checked = subprocess.run(cases, capture_output=True, text=True)
    reports = [load.communicate()[0] for load in loads]
    if checked.returncode or any(load.returncode for load in loads):
        sys.exit(f"round {number} failed: {reports!r}\n{checked.stdout}{checked.stderr}")
    return sum(json.loads(report)["jobs"] for report in reports)


class Usage(NamedTuple):
    resident_mib: int
    descriptors: int
    device_bytes: int
    shared_bytes: int
    pipelines: int


def usage(programs: Path, pid: int) -> Usage:
    """Measures what the daemon holds. The status comes last, since asking takes descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    report = status(programs)
    return Usage(
        pages * os.sysconf("SC_PAGE_SIZE") >> 20,
        descriptors,
        report["memory"]["reserved_bytes"],
        report["shared_memory"]["used_bytes"],
        report["pipelines"],
    )


def main() -> None:
    programs = Path(sys.argv[1])
    wanted = int(sys.argv[2]) if len(sys.argv) > 2 else 100_000_000
    seconds = sys.argv[3] if len(sys.argv) > 3 else "20"
    jobs = 0
    rows: list[Usage] = []
    report = status(programs)
    print(report["device"]["name"])
    print("round", "right_jobs", *Usage._fields, sep=", ")
    while jobs < wanted or len(rows) < 3:
        jobs += run_round(programs, len(rows) + 1, seconds)
        time.sleep(SETTLE_SECONDS)
        rows.append(usage(programs, report["pid"]))
        print(len(rows), jobs, *rows[-1], sep=", ", flush=True)
    early, last = rows[(len(rows) - 1) // 2], rows[-1]
    grew = last.resident_mib > early.resident_mib + GROWTH_MIB
    if grew or last.descriptors > early.descriptors or last.device_bytes or last.shared_bytes:
        sys.exit("the daemon holds more than it did")


if __name__ == "__main__":
    main()
