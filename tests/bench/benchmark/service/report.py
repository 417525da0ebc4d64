"""Reports the part `service` in Markdown."""

import math
from itertools import pairwise

from ..markdown import Row, bullets, figure, speedup, table
from ..runs import Figures, is_representative
from ..targets import FAILED, tally
from .headlines import Reading, read_headlines
from .measurements import (
    CLOSED_LOOPS,
    CROWDS,
    CURVE_CLIENTS,
    MIX,
    MIX_SIZES,
    NOISY_CLIENTS,
    SIDE_TITLES,
    SWEEPS,
    TRANSPORTS,
    Measurements,
)

LATENCIES = {"p50 µs": "p50_us", "p99 µs": "p99_us"}
LOOP_COLUMNS = {"jobs/s": "jobs_per_second", **LATENCIES, "batch": "mean_batch"}


def cell(value: float | None) -> str:
    """Formats a figure of the service, where 0 is a real value."""
    return "0" if value == 0 else figure(value)


def cells(taken: Measurements, name: str, columns: dict[str, str], internal: bool) -> Row:
    """Formats a measurement's figures. `columns` maps each title to a figure's key."""
    row = {
        title: FAILED if taken.error(name) else cell(taken.get(name, key))
        for title, key in columns.items()
    }
    return row | ({"SM MHz": taken.clock(name)} if internal else {})


def both_forms(copying: float | None, in_place: float | None) -> str:
    return cell(copying) + (f" ({cell(in_place)})" if in_place else "")


def headline_row(taken: Measurements, reading: Reading, internal: bool) -> Row:
    line = reading.headline
    baseline = f"{line.baseline.title} {both_forms(*reading.baselines)}" if line.baseline else ""
    row = {
        "work": f"{line.work}, in {line.unit}",
        **{transport: cell(value) for transport, value in reading.transports.items()},
        "baseline": baseline,
        "figure / baseline": both_forms(*reading.ratios) if line.relative else "",
    }
    ratio = reading.ratios[0]
    if not internal and line.relative and ratio and (ratio > 1) == line.at_most:
        row["figure / baseline"] = f"**{row['figure / baseline']}**"
    if internal:
        sign, times = "≤" if line.at_most else "≥", "x" if line.relative else ""
        row["target"] = f"{sign} {line.target:g}{times} {reading.verdict}"
        row["goal"] = f"{line.goal:g}{times}" if line.goal else ""
        row["SM MHz"] = taken.clock(line.measurement)
    return row


def idle_costs(taken: Measurements) -> str:
    sentences = []
    if (share := taken.get("idle/lane", "loop_cpu_percent")) is not None:
        sentences.append(f"The idle daemon's event loop takes {share:.3f}% of a core.")
    growths = [
        f"{growth / (1 << 20):g} MiB for {taken.get(f'idle/{name}', 'clients')} {name} clients"
        for name in TRANSPORTS
        if (growth := taken.get(f"idle/{name}", "gpu_growth_bytes")) is not None
    ]
    if growths:
        sentences.append(f"By nvidia-smi, the GPU's memory in use grew by {' and '.join(growths)}.")
    return " ".join(sentences)


def closed_loops(taken: Measurements, internal: bool) -> str:
    loads = [(f"{row}/{{}}", loop, "") for row, loop in CLOSED_LOOPS.items()]
    loads += [(name, loop, "") for name, loop in CROWDS.items()]
    loads += [("mix/{}", MIX, f", sizes {MIX_SIZES}")]
    loads += [("noisy/{}", (NOISY_CLIENTS, 1), ", beside a flood")]
    rows = [
        {"processes x in flight": f"{clients} x {depth}{remark}", "through": title}
        | cells(taken, name.format(side), LOOP_COLUMNS, internal)
        for name, (clients, depth), remark in loads
        for side, title in SIDE_TITLES.items()
        if name.format(side) in taken.figures
    ]
    return table(rows, "Small jobs in a closed loop. *Batch* is the mean jobs in a submission.")


def curve(taken: Measurements, internal: bool) -> str:
    rows = []
    for rate in sorted({rate for name in TRANSPORTS for rate in taken.points(f"curve/{name}")}):
        row = {"jobs/s": f"{rate:,}"}
        for transport in TRANSPORTS:
            name = f"curve/{transport}/{rate}"
            figures = cells(taken, name, LATENCIES, internal)
            if name in taken.figures and not taken.error(name) and not taken.kept_up(name):
                figures = dict.fromkeys(figures, "") | {"p50 µs": "overloaded"}
            row |= {f"{transport} {title}": text for title, text in figures.items()}
        rows.append(row)
    return table(rows, f"Small jobs that arrive at random from {CURVE_CLIENTS} processes:")


def break_even(speedups: dict[int, float]) -> str:
    """Says below which size the CPU wins, interpolating between the logarithms."""
    if not speedups:
        return "-"
    if speedups[max(speedups)] < 1:
        return "at the largest size"
    for (large, high), (small, low) in pairwise(sorted(speedups.items(), reverse=True)):
        if low < 1:
            size = small * (large / small) ** (math.log(low) / math.log(low / high))
            return f"below {float(f'{size:.2g}'):,.0f}"
    return "at no size"


def sizes(taken: Measurements) -> str:
    measured = sorted(taken.points("sizes/lane/{}-{}".format(*SWEEPS[0])))
    rows = []
    for op, memory in SWEEPS if measured else ():
        speedups = taken.speedups(op, memory)
        rows.append(
            {"work, memory": f"{op}, {memory}", "the CPU wins": break_even(speedups)}
            | {f"2^{size.bit_length() - 1}": speedup(speedups.get(size)) for size in measured}
        )
    lead = "One client's speed through the lane, as a ratio to one CPU core's, by elements:"
    return table(rows, lead)


def report(run: Figures, internal: bool) -> list[str]:
    taken = Measurements(run["figures"])
    readings = read_headlines(taken, run["rows"], is_representative(run))
    lead = (
        "A *small job* is a scan of 1,024 u32 from ordinary memory to ordinary memory. Ratios are "
        "for the lane, and a ratio of times above 1 is a loss. In brackets is CUDA with a kernel "
        "that uses pinned memory in place."
    )
    return [
        bullets(f"**`{name}` failed**: {e}." for name in taken.figures if (e := taken.error(name))),
        table([headline_row(taken, reading, internal) for reading in readings], lead),
        tally([reading.verdict for reading in readings]) if internal and readings else "",
        idle_costs(taken),
        closed_loops(taken, internal),
        curve(taken, internal),
        sizes(taken),
    ]
