"""Reports the part `service` in Markdown."""

import math
from itertools import pairwise

from ..markdown import Row, bullets, figure, speedup, table
from ..runs import Figures, is_representative
from ..targets import FAILED, tally
from .headlines import Reading, read_headlines
from .measurements import (
    BESIDE_STATES,
    CLOSED_LOOPS,
    CROWDS,
    CUDA_KERNELS,
    CURVE_CLIENTS,
    FLOODS,
    MIX,
    MIX_SIZES,
    NOISY_CLIENTS,
    SIDE_TITLES,
    SWEEPS,
    TRANSPORTS,
    UNPOLLED_KEYS,
    UNPOLLED_RATE,
    Measurements,
    beside_name,
)

LATENCIES = {"p50 µs": "p50_us", "p99 µs": "p99_us"}
LOOP_COLUMNS = {"jobs/s": "jobs_per_second", **LATENCIES, "batch": "mean_batch"}
LOOP_COLUMNS |= {"polled": "polled_share"}
FLOOD_COLUMNS = {"jobs/s": "jobs_per_second", **LATENCIES, "longest µs": "max_us"}
FLOOD_COLUMNS |= {"polled": "polled_share", "the flood's jobs/s": "noise_jobs_per_second"}
BESIDE_COLUMNS = {"vkmill's jobs/s": "daemon_jobs_per_second", "polled": "polled_share"}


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


def filled_table(rows: list[Row], lead: str) -> str:
    """Returns a table without the columns that have no figure."""
    filled = {title for row in rows for title, text in row.items() if text != "-"}
    return table([{title: row[title] for title in row if title in filled} for row in rows], lead)


def headline_row(taken: Measurements, reading: Reading, internal: bool) -> Row:
    line = reading.headline
    shown = line.baseline if internal or reading.baseline is not None else None
    baseline = f"{shown.title} {cell(reading.baseline)}" if shown else ""
    row = {
        "work": f"{line.work}, in {line.unit}",
        **{transport: cell(value) for transport, value in reading.transports.items()},
        "baseline": baseline,
        "figure / baseline": cell(reading.ratio) if line.relative else "",
    }
    ratio = reading.ratio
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
    if (share := taken.get("idle/lane", "child_cpu_percent")) is not None:
        sentences.append(f"Its child, which holds the clock up, takes a further {share:.3f}%.")
    if (submissions := taken.get("idle/lane", "submissions")) is not None:
        sentences.append(f"The daemon made {submissions} submissions to the device meanwhile.")
    growths = [
        f"{growth / (1 << 20):g} MiB for {taken.get(f'idle/{name}', 'clients')} {name} clients"
        for name in TRANSPORTS
        if (growth := taken.get(f"idle/{name}", "gpu_growth_bytes")) is not None
    ]
    if growths:
        sentences.append(f"By nvidia-smi, the GPU's memory in use grew by {' and '.join(growths)}.")
    return " ".join(sentences)


def idle_threads(taken: Measurements) -> str:
    rows = [
        {
            "process": thread["process"],
            "thread": f"`{thread['thread']}` {thread['id']}",
            "% of a core": f"{thread['cpu_percent']:.3f}",
            "wakes/s": cell(thread["wakes_per_second"]),
        }
        for thread in taken.figures.get("idle/lane", {}).get("threads", [])
    ]
    return table(rows, "The threads that ran while the daemon was idle:")


def closed_loops(taken: Measurements, internal: bool) -> str:
    loads = [(f"{row}/{{}}", loop, "") for row, loop in CLOSED_LOOPS.items()]
    loads += [(name, loop, "") for name, loop in CROWDS.items()]
    loads += [("mix/{}", MIX, f", sizes {MIX_SIZES}")]
    rows = [
        {"processes x in flight": f"{clients} x {depth}{remark}", "through": title}
        | cells(taken, name.format(side), LOOP_COLUMNS, internal)
        for name, (clients, depth), remark in loads
        for side, title in SIDE_TITLES.items()
        if name.format(side) in taken.figures
    ]
    lead = (
        "Small jobs in a closed loop. *Batch* is the mean jobs in a submission. *In place*, CUDA's "
        "kernel uses pinned memory without copying it to the GPU."
    )
    if any(row["polled"] != "-" for row in rows):
        lead += " *Polled* is the share of the jobs that the polling kernel served."
    return filled_table(rows, lead)


def floods(taken: Measurements, internal: bool) -> str:
    loads = {f"{{}}/{name}": f"small, one in flight each, {name}" for name in TRANSPORTS}
    loads["unpolled/lane/{}"] = f"sorts of {UNPOLLED_KEYS:,} keys, {UNPOLLED_RATE:,} a second"
    rows = [
        {"beside a flood of": flood.title, "jobs": title}
        | cells(taken, name.format(row), FLOOD_COLUMNS, internal)
        for row, flood in FLOODS.items()
        for name, title in loads.items()
        if name.format(row) in taken.figures
    ]
    return filled_table(rows, f"The jobs of {NOISY_CLIENTS} processes beside large ones:")


def cuda_beside(taken: Measurements) -> str:
    rows = [
        {"a CUDA program of": kernels, "beside": title}
        | cells(taken, name, {"kernels/s": "kernels_per_second"}, False)
        | {"speed / alone": cell(taken.cuda_speed(kind, state))}
        | cells(taken, name, BESIDE_COLUMNS, False)
        for kind, kernels in CUDA_KERNELS.items()
        for state, title in BESIDE_STATES.items()
        if (name := beside_name(kind, state)) in taken.figures
    ]
    lead = (
        "What a CUDA program loses beside the daemon. It waits for each kernel. A long one fills "
        "the GPU for some milliseconds, and a short one is a small job. The daemon's small jobs "
        "come from one client, with no pause."
    )
    return filled_table(rows, lead)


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
    if not internal:
        readings = [each for each in readings if set(each.transports.values()) != {None}]
    lead = (
        "A *small job* is a scan of 1,024 u32 from ordinary memory to ordinary memory. Ratios are "
        "for the lane, and a ratio of times above 1 is a loss. CUDA and MPS are in the faster of "
        "their two forms."
    )
    return [
        bullets(f"**`{name}` failed**: {e}." for name in taken.figures if (e := taken.error(name))),
        table([headline_row(taken, reading, internal) for reading in readings], lead),
        tally([reading.verdict for reading in readings]) if internal and readings else "",
        idle_costs(taken),
        idle_threads(taken),
        closed_loops(taken, internal),
        floods(taken, internal),
        cuda_beside(taken),
        curve(taken, internal),
        sizes(taken),
    ]
