#!/usr/bin/env python3
"""Times vkmill's kernels, service and Python package beside their peers, and prints Markdown.

It starts daemons of its own. The exit status is 1 if one of vkmill's jobs failed or gave a wrong
result; a missed bar or a missing peer is only reported.
"""

import argparse
import dataclasses
import json
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import binding
import kernels
import plain
import service
from programs import Failure
from results import Figures

BUILT = Path(__file__).resolve().parents[2] / "build/bin"
PARTS = {
    "plain": plain.compare,
    "kernels": kernels.compare,
    "service": service.compare,
    "python": binding.compare,
}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", choices=PARTS, help="one part (default: all, or that of the cases or rows)")
    add("--bin", type=Path, default=BUILT, metavar="DIR", help="the programs (default: build/bin)")
    add("--daemon-flags", default="", metavar="FLAGS", help="such as --daemon-flags='--device 1'")
    add("--shrink", type=count, default=1, metavar="N", help="N times smaller, for a slow device")
    peers = ["all", "cub", "torch", "cuda", "none"]
    add("--peers", choices=peers, default="all", help="which to run; cuda is the service's")
    add("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    add("--seed", type=int, metavar="N", help="of the random shapes (default: 1)")
    add("--seconds", type=seconds, default=1, metavar="S", help="to time each row (default: 1)")
    add("--python", type=Path, metavar="FILE", help="a Python with PyTorch (default: this one)")

    add = parser.add_argument_group("first calls and plain Python").add_argument
    listed = f"only these of: {', '.join(plain.GROUPS)}"
    add("--groups", type=some_of(plain.GROUPS), metavar="GROUP,...", help=listed)

    add = parser.add_argument_group("the kernels").add_argument
    add("cases", nargs="*", metavar="CASE", help="as for vkmill-bench (default: its standard ones)")
    add("--filter", metavar="REGEX", help="only the cases whose names match")
    add("--random", type=int, metavar="N", help="only N random shapes; 0 for only the other cases")
    add("--neighbours", action="store_true", help="also odd sizes and unaligned offsets")
    add("--repeats", type=int, default=21, metavar="N", help="timed runs of each case")
    add("--warm-ms", type=int, metavar="N", help="keep the device busy this long before each case")
    add("--cub", type=Path, metavar="FILE", help="cub_peer.cu, built (default: nvcc builds it)")

    add = parser.add_argument_group("the service").add_argument
    listed = f"only these of: {', '.join(service.ROWS)}"
    add("--rows", type=some_of(service.ROWS), metavar="ROW,...", help=listed)
    add("--warm-up", type=seconds, metavar="S", help="untimed, before every run (default: varies)")
    add("--cuda", type=Path, metavar="FILE", help="service_peer.cu, built (default: by nvcc)")
    add("--plot", type=Path, metavar="FILE", help="write the curve row's latencies as SVG")

    add = parser.add_argument_group(
        "the Python package, which is in python/ beside --bin"
    ).add_argument
    add(
        "--numpy",
        type=Path,
        metavar="FILE",
        help="a Python with SciPy and Dask (default: this one)",
    )
    add("--workers", type=count, default=12, metavar="N", help="Dask's processes (default: 12)")

    options = parser.parse_args()
    options.bin = options.bin.resolve()
    picked = {
        "plain": options.groups,
        "kernels": options.cases or options.filter or options.random is not None,
        "service": options.rows,
        "python": None,
    }
    named = [part for part in PARTS if picked[part]]
    options.parts = [options.only] if options.only else named or list(PARTS)
    options.groups = options.groups or list(plain.GROUPS)
    options.rows = options.rows or list(service.ROWS)
    if set(named) - set(options.parts):
        parser.error(f"--only {options.only} leaves out the cases or rows that are named")
    if options.plot and not ("service" in options.parts and "curve" in options.rows):
        parser.error("--plot needs the service's row curve")
    # Found out after the run, this would cost its figures.
    for path in filter(None, (options.json, options.plot)):
        if not path.parent.is_dir():
            parser.error(f"{path.parent} is not a directory")
    return options


def stop(caught: int, _frame: object) -> None:
    """Leaving by an exception ends every child, and a second signal must not cut that short."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    sys.exit(128 + caught)


def run_part(part: str, options: argparse.Namespace, record: Figures) -> bool:
    try:
        with tempfile.TemporaryDirectory(prefix="vkmill-") as scratch, ExitStack() as stack:
            return PARTS[part](options, stack, Path(scratch), record)
    except (Failure, OSError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return False


def main() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    options = arguments()
    record: Figures = {}
    right = True
    try:
        for part in options.parts:
            if len(options.parts) > 1:
                print(f"## {part.capitalize()}\n")
            right &= run_part(part, options, record)
            print(flush=True)
    finally:
        if options.json:
            options.json.write_text(json.dumps(record, default=dataclasses.asdict, indent=1))
    sys.exit(0 if right else 1)


if __name__ == "__main__":
    main()
