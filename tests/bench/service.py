"""The benchmark's third part: the service as its clients see it, beside CUDA and nng."""

import argparse
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import bars
import cuda_rows
import idle
import plot
import service_tables
import tables
from card import Card
from measurements import DOORS, MISHAPS, Measurements
from programs import PATIENCE_SECONDS, Failure, finish, private_daemon
from results import Device, Figures
from vkmill_rows import WARM_UP_SHARE, VkmillRows

ROWS = (
    *("single", "pool", "deep", "nng", "connect", "sum", "scan", "noisy", "idle"),
    *("crowd", "mix", "curve", "sizes"),
)


def find_device(options: argparse.Namespace, directory: Path) -> Device:
    try:
        with private_daemon(options, directory), idle.holding(options, directory, "lane") as holder:
            return holder.device
    except MISHAPS as error:
        raise Failure(f"the service cannot be measured: {error}") from error


def time_echo(options: argparse.Namespace, scratch: Path) -> Figures:
    timing = [options.warm_up or WARM_UP_SHARE * options.seconds, options.seconds]
    command = [options.bin / "vkmill-bench-echo", f"ipc://{scratch}/echo.sock", *timing]
    return finish(command, PATIENCE_SECONDS + sum(timing)).figures()


def measure(options: argparse.Namespace, taken: Measurements, card: Card, scratch: Path) -> None:
    """One thing runs at a time: no daemon is left when a peer starts."""
    directory = scratch / "run"
    with ExitStack() as daemon:
        VkmillRows(options, taken, card, directory, daemon).measure()
    # The idle clients also show what device memory a connection takes.
    if "idle" in options.rows or "connect" in options.rows:
        for door in DOORS:
            taken.take(f"idle/{door}", partial(idle.measure, options, directory, door, card))
    if "nng" in options.rows:
        taken.take("nng/echo", partial(time_echo, options, scratch))
    cuda_rows.measure(options, taken, card, scratch)


def compare(options: argparse.Namespace, stack: ExitStack, scratch: Path, record: Figures) -> bool:
    """Prints the report and adds every figure to `record`. False if a job of vkmill's failed."""
    card = Card(stack)
    taken = Measurements(find_device(options, scratch / "run"))
    small = options.shrink > 1
    taken.notes += tables.setting(taken.device, small)
    # Entered first, so that a run that is cut short still leaves its figures.
    record["service"] = {"device": taken.device, "notes": taken.notes, "figures": taken.figures}
    measure(options, taken, card, scratch)

    judged = taken.device.kind != "cpu" and not small
    lines = bars.judge(taken, options.rows, judged)
    record["service"]["bars"] = lines
    print(service_tables.report(taken, lines))
    if options.plot:
        options.plot.write_text(plot.latency_against_load(taken), encoding="utf-8")

    failed = [name for name in taken.figures if name.split("/")[1] in DOORS and taken.error(name)]
    for name in failed:
        print(f"compare.py: {name}: {taken.error(name)}", file=sys.stderr)
    return not failed
