"""soak.py BIN_DIR [JOBS [SECONDS]], beside the daemon in $VKMILL_ADDRESS.

Runs rounds of mixed, checked jobs until there have been JOBS, and prints what the daemon holds
after each. It fails on a wrong result, a failed job, or a daemon that grows in the second half.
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
# The operations that vkmill-load lacks.
CASES = ["sort/paths/", "topk/paths/", "histogram/bins/", "selection/", "segments/", "chains/"]
# The daemon keeps freed memory for two seconds.
SETTLE_SECONDS = 4
# glibc keeps some free memory for each thread. Over 50 million jobs, this is under a byte a job.
GROWTH_MIB = 32


def status(programs: Path) -> dict[str, Any]:
    facts: dict[str, Any] = json.loads(
        subprocess.check_output([programs / "vkmill", "status", "--json"])
    )
    return facts


def run_round(programs: Path, number: int, seconds: str) -> int:
    """Gives the count of right results."""
    common = [*MIX.split(), "--seconds", seconds, "--seed", str(number)]
    filters = [word for case in CASES for word in ("--filter", case)]
    loads = [
        subprocess.Popen([programs / "vkmill-load", *common, *load.split()], stdout=subprocess.PIPE)
        for load in LOADS[:-1]
    ]
    # With other clients there from its start, the last does not take them for its own leaks.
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


class Holdings(NamedTuple):
    resident_mib: int
    descriptors: int
    device_bytes: int
    shared_bytes: int
    pipelines: int


def holdings(programs: Path, pid: int) -> Holdings:
    """Asking for the status takes descriptors, so that comes last."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    facts = status(programs)
    return Holdings(
        pages * os.sysconf("SC_PAGE_SIZE") >> 20,
        descriptors,
        facts["memory"]["reserved_bytes"],
        facts["shared_memory"]["used_bytes"],
        facts["pipelines"],
    )


def main() -> None:
    programs = Path(sys.argv[1])
    wanted = int(sys.argv[2]) if len(sys.argv) > 2 else 100_000_000
    seconds = sys.argv[3] if len(sys.argv) > 3 else "20"
    jobs = 0
    rows: list[Holdings] = []
    facts = status(programs)
    print(facts["device"]["name"])
    print("round", "right_jobs", *Holdings._fields, sep=", ")
    while jobs < wanted or len(rows) < 3:
        jobs += run_round(programs, len(rows) + 1, seconds)
        time.sleep(SETTLE_SECONDS)
        rows.append(holdings(programs, facts["pid"]))
        print(len(rows), jobs, *rows[-1], sep=", ", flush=True)
    early, last = rows[(len(rows) - 1) // 2], rows[-1]
    grew = last.resident_mib > early.resident_mib + GROWTH_MIB
    if grew or last.descriptors > early.descriptors or last.device_bytes or last.shared_bytes:
        sys.exit("the daemon holds more than it did")


if __name__ == "__main__":
    main()
