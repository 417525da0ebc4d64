#!/usr/bin/env python3
"""Times vkmill beside CUDA, CUB, PyTorch, DuckDB and NumPy, and prints a report in Markdown.

It starts daemons of its own. The exit status is 1 if one of vkmill's jobs failed or gave a wrong
result. A missed target or a missing baseline is only reported.
"""

import argparse
import json
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmark import runs
from benchmark.charts import charts
from benchmark.daemon import find_device
from benchmark.jobs.rows import EXAMPLES, JOBS, OWN_SIDES, SIDES
from benchmark.markdown import bullets, paragraphs
from benchmark.parts import PARTS
from benchmark.processes import TIMEOUT_SECONDS, Failure, run_program
from benchmark.python.plain import GROUPS
from benchmark.runs import Figures
from benchmark.service.measure import ROWS
from benchmark.service.measurements import TRANSPORTS

BUILT = runs.ROOT / "build/bin"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EAGER_SIDES = [side for side in SIDES if side != "compiled"]


def seconds(text: str) -> float:
    if not 0.01 <= float(text) <= 600:
        raise argparse.ArgumentTypeError(f"{text} is not from 0.01 to 600")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def some_of(names: Sequence[str]) -> Callable[[str], list[str]]:
    def chosen(text: str) -> list[str]:
        for name in text.split(","):
            if name not in names:
                raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(names)}")
        return text.split(",")

    return chosen


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", choices=PARTS, help="one part (default: all, or that of the cases or rows)")
    add("--bin", type=Path, default=BUILT, metavar="DIR", help="the programs (default: build/bin)")
    add("--daemon-flags", default="", metavar="FLAGS", help="such as --daemon-flags='--device 1'")
    add("--shrink", type=count, default=1, metavar="N", help="N times smaller, for a slow device")
    baselines = ["all", "cub", "torch", "cuda", "none"]
    add("--peers", choices=baselines, default="all", help="the baselines; cuda is the service's")
    add("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    add("--commit", metavar="ID", help="that the programs were built from (default: git's HEAD)")
    add("--seed", type=int, metavar="N", help="of the random shapes (default: 1)")
    add("--seconds", type=seconds, default=1, metavar="S", help="to time each row (default: 1)")
    add("--python", type=Path, metavar="FILE", help="with PyTorch and DuckDB (default: this one)")
    add("--numpy", type=Path, metavar="FILE", help="with SciPy and Dask (default: this one)")

    add = parser.add_argument_group("first calls and plain Python").add_argument
    listed = f"only these of: {', '.join(GROUPS)}"
    add("--groups", type=some_of(GROUPS), metavar="GROUP,...", help=listed)

    add = parser.add_argument_group("whole jobs, and the cookbook's").add_argument
    jobs = [*JOBS, *EXAMPLES]
    add("--jobs", type=some_of(jobs), metavar="JOB,...", help=f"only these of: {', '.join(jobs)}")
    listed = f"of: {', '.join(EAGER_SIDES)} (default: as --peers says)"
    add("--sides", type=some_of(EAGER_SIDES), metavar="SIDE,...", help=listed)
    add("--compile", action="store_true", help="also time torch.compile, which is slow to start")

    add = parser.add_argument_group("the kernels").add_argument
    add("cases", nargs="*", metavar="CASE", help="as for vkmill-bench (default: its standard ones)")
    add("--filter", metavar="REGEX", help="only the cases whose names match")
    add("--random", type=int, metavar="N", help="only N random shapes; 0 for only the other cases")
    add("--neighbours", action="store_true", help="also odd sizes and unaligned offsets")
    add("--repeats", type=int, default=21, metavar="N", help="timed runs of each case")
    add("--warm-ms", type=int, metavar="N", help="keep the device busy this long before each case")
    add("--cub", type=Path, metavar="FILE", help="cub_baseline.cu, built (default: by nvcc)")

    add = parser.add_argument_group("the service").add_argument
    listed = f"only these of: {', '.join(ROWS)}"
    add("--rows", type=some_of(ROWS), metavar="ROW,...", help=listed)
    listed = f"only these of: {', '.join(TRANSPORTS)}"
    add("--transports", type=some_of(TRANSPORTS), metavar="NAME,...", help=listed)
    add("--warm-up", type=seconds, metavar="S", help="untimed, before every run (default: varies)")
    add("--cuda", type=Path, metavar="FILE", help="cuda_baseline.cu, built (default: by nvcc)")
    add("--plot", type=Path, metavar="FILE", help="write the curve row's latencies as SVG")

    add = parser.add_argument_group("the Python package, in python/ beside --bin").add_argument
    add("--workers", type=count, default=12, metavar="N", help="Dask's processes (default: 12)")

    return parser


def measuring_flags(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[str]:
    """Returns the given flags that shape a measurement. Paths are left out, as they do not."""
    flags = []
    for name, value in vars(options).items():
        ignored = name in ("only", "commit", "cases") or isinstance(value, Path)
        if not ignored and value != parser.get_default(name):
            flag = f"--{name.replace('_', '-')}"
            text = ",".join(value) if isinstance(value, list) else value
            flags.append(flag if value is True else f"{flag}={shlex.quote(str(text))}")
    return [*flags, *options.cases]


def current_commit() -> str:
    describe = ["git", "-C", runs.ROOT, "describe", "--always", "--dirty", "--exclude=*"]
    return run_program(describe, TIMEOUT_SECONDS).output.strip() or "unknown"


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()
    options.flags = measuring_flags(parser, options)
    options.commit = options.commit or current_commit()
    options.bin = options.bin.resolve()
    picked = {
        "plain": options.groups,
        "jobs": JOBS.keys() & (options.jobs or ()),
        "examples": EXAMPLES.keys() & (options.jobs or ()),
        "kernels": options.cases or options.filter or options.random is not None,
        "service": options.rows or options.transports,
    }
    named = [part for part in PARTS if picked.get(part)]
    options.parts = [options.only] if options.only else named or list(PARTS)
    options.groups = options.groups or list(GROUPS)
    of_peers = {"all": EAGER_SIDES, "torch": [*OWN_SIDES, "torch"]}.get(options.peers, [*OWN_SIDES])
    options.sides = (options.sides or of_peers) + ["compiled"] * options.compile
    options.rows = options.rows or list(ROWS)
    options.transports = options.transports or list(TRANSPORTS)
    if set(named) - set(options.parts):
        parser.error(f"--only {options.only} leaves out the cases or rows that are named")
    if options.plot and not ("service" in options.parts and "curve" in options.rows):
        parser.error("--plot needs the service's row curve")
    # A bad path that was found only after the run would lose the run's figures.
    for path in filter(None, (options.json, options.plot)):
        if not path.parent.is_dir():
            parser.error(f"{path.parent} is not a directory")
    return options


def stop(caught: int, _frame: object) -> None:
    """Exits by an exception, which ends every child. Later signals must not cut that short."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    sys.exit(128 + caught)


def run_part(name: str, options: argparse.Namespace, record: dict[str, Figures]) -> list[str]:
    """Measures a part into `record`, prints its report, and returns its errors."""
    command = " ".join(["./run bench --only", name, *options.flags])
    try:
        with tempfile.TemporaryDirectory(prefix="vkmill-") as scratch:
            device = find_device(options, Path(scratch, "run"))
            # The record holds the run from its start, so one that is cut short keeps its figures.
            run = record[name] = runs.new_run(device, command, options.commit, options.shrink)
            run["errors"] = errors = PARTS[name].measure(options, Path(scratch), run)
        print(paragraphs([bullets(runs.notes(run)), *PARTS[name].report(run, True)]))
        if options.plot and name == "service":
            options.plot.write_text(charts.latency(record), encoding="utf-8")
    except (Failure, OSError) as error:
        return [str(error)]
    return errors


def main() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    options = parse_options()
    record: dict[str, Figures] = {}
    status = 0
    for name in options.parts:
        if len(options.parts) > 1:
            print(f"## {PARTS[name].title}\n")
        try:
            for error in run_part(name, options, record):
                print(f"compare.py: {error}", file=sys.stderr)
                status = 1
        finally:
            if options.json:
                options.json.write_text(json.dumps(record, indent=1))
        print(flush=True)
    sys.exit(status)


if __name__ == "__main__":
    main()
