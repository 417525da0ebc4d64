"""The service's measurements as Markdown."""

import math
from itertools import pairwise

from bars import Judged
from measurements import DOORS, TEAMS, Measurements
from tables import bullets, figure, table, tally
from vkmill_rows import CROWDS, CURVE_CLIENTS, MIX, MIX_SIZES, NOISY_CLIENTS, SWEEPS

SIDES = {
    "lane": "vkmill, lane",
    "nng": "vkmill, nng",
    "echo": "nng echo",
    "cuda-copy": "CUDA",
    "cuda-mapped": "CUDA, in place",
    "mps-copy": "MPS",
    "mps-mapped": "MPS, in place",
}


def cell(value: float | None) -> str:
    return "-" if value is None else "0" if value == 0 else figure(value)


def cells(taken: Measurements, name: str, *keys: str) -> list[str]:
    """The figures, and then the clock."""
    texts = ["**FAILED**" if taken.error(name) else cell(taken.get(name, key)) for key in keys]
    return [*texts, taken.clock(name)]


def with_second(first: float | None, second: float | None) -> str:
    return cell(first) + (f" ({cell(second)})" if second else "")


def bar_cells(line: Judged) -> list[str]:
    bar = line.bar
    sign, times = "≥" if bar.at_least else "≤", "x" if bar.relative else ""
    return [
        f"{bar.work}, in {bar.unit}",
        *(cell(line.doors[door]) for door in DOORS),
        f"{bar.peer.title} {with_second(line.peer, line.peer_in_place)}" if bar.peer else "",
        with_second(line.ratio, line.ratio_in_place) if bar.relative else "",
        f"{sign} {bar.bar:g}{times} {line.verdict}",
        f"{bar.goal:g}{times}" if bar.goal else "",
        line.sm_mhz,
    ]


def bar_table(lines: list[Judged]) -> str:
    header = ["work", *DOORS, "peer or limit", "ratio", "bar", "goal", "SM MHz"]
    return (
        "A small job is a scan of 1,024 u32 from ordinary memory to ordinary memory. The bars are "
        "for the lane. In brackets is CUDA with a kernel that uses pinned memory in place.\n\n"
        f"{table(header, map(bar_cells, lines))}\n\n"
        f"Bars: {tally([line.verdict for line in lines])}"
    )


def card_memory(taken: Measurements) -> str:
    growths = [
        f"{growth / (1 << 20):g} MiB for {taken.get(f'idle/{door}', 'clients')} clients of {name}"
        for door, name in (("lane", "the lane"), ("nng", "nng"))
        if (growth := taken.get(f"idle/{door}", "card_growth_bytes")) is not None
    ]
    return f"By nvidia-smi, the card's memory grew by {' and '.join(growths)}." if growths else ""


def idle_loop(taken: Measurements) -> str:
    share = taken.get("idle/lane", "loop_cpu_percent")
    return "" if share is None else f"The idle daemon's event loop takes {share:.3f}% of a core."


def small_jobs(taken: Measurements) -> str:
    loads = [(f"{row}/{{}}", team, "") for row, team in TEAMS.items()]
    loads += [(name, team, "") for name, team in CROWDS.items()]
    loads += [("mix/{}", MIX, f", sizes {MIX_SIZES}")]
    loads += [("noisy/{}", (NOISY_CLIENTS, 1), ", beside a flood")]
    keys = ("jobs_per_second", "p50_us", "p99_us", "mean_batch")
    rows = [
        [f"{clients} x {depth}{remark}", title, *cells(taken, name.format(side), *keys)]
        for name, (clients, depth), remark in loads
        for side, title in SIDES.items()
        if name.format(side) in taken.figures
    ]
    header = ["processes x in flight", "through", "jobs/s", "p50 µs", "p99 µs", "batch", "SM MHz"]
    return f"Small jobs in a closed loop:\n\n{table(header, rows)}" if rows else ""


def curve(taken: Measurements) -> str:
    def door_cells(name: str) -> list[str]:
        if name in taken.figures and not taken.error(name) and not taken.kept_up(name):
            return ["overloaded", "", ""]
        return cells(taken, name, "p50_us", "p99_us")

    rows = [
        [f"{rate:,}", *(text for door in DOORS for text in door_cells(f"curve/{door}/{rate}"))]
        for rate in sorted({rate for door in DOORS for rate in taken.points(f"curve/{door}")})
    ]
    header = [
        "jobs/s",
        *(f"{door} {what}" for door in DOORS for what in ("p50 µs", "p99 µs", "MHz")),
    ]
    lead = f"Small jobs that arrive at random from {CURVE_CLIENTS} processes:"
    return f"{lead}\n\n{table(header, rows)}" if rows else ""


def break_even(gains: dict[int, float]) -> str:
    """The size from which vkmill stays ahead, on a straight line between the logarithms."""
    if not gains:
        return "-"
    if gains[max(gains)] < 1:
        return "at the largest size"
    for (large, high), (small, low) in pairwise(sorted(gains.items(), reverse=True)):
        if low < 1:
            size = small * (large / small) ** (math.log(low) / math.log(low / high))
            return f"below {float(f'{size:.2g}'):,.0f}"
    return "at no size"


def sizes(taken: Measurements) -> str:
    measured = sorted(taken.points("sizes/lane/{}-{}".format(*SWEEPS[0])))
    rows = []
    for op, memory in SWEEPS:
        gains = {
            size: cpu_us / us
            for size, name in taken.points(f"sizes/lane/{op}-{memory}").items()
            if (cpu_us := taken.get(name, "cpu_us")) and (us := taken.get(name, "p50_us"))
        }
        rows.append([f"{op}, {memory}", break_even(gains), *map(cell, map(gains.get, measured))])
    header = ["work, memory", "the CPU wins", *(f"2^{s.bit_length() - 1}" for s in measured)]
    lead = "One client's speed through the lane, as a ratio to one CPU core's, by elements:"
    return f"{lead}\n\n{table(header, rows)}" if measured else ""


def report(taken: Measurements, lines: list[Judged]) -> str:
    failures = [f"**`{name}` failed**: {e}." for name in taken.figures if (e := taken.error(name))]
    parts = [bullets([*taken.notes, *failures]), bar_table(lines) if lines else ""]
    parts += [idle_loop(taken), card_memory(taken), small_jobs(taken), curve(taken), sizes(taken)]
    return "\n\n".join(filter(None, parts))
