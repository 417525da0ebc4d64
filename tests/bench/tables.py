"""The benchmark's results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence

from kernel_bars import Judged, Limits, judge, judge_case
from results import Device, Result, ratio

# An odd size or an unaligned offset may cost this much more time for each byte.
NEIGHBOUR_ALLOWANCE = 1.15
WORST_SHOWN = 10


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def figure(value: float) -> str:
    """About three digits, or a dash for a missing figure."""
    if not value:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def bullets(notes: Iterable[str]) -> str:
    return "\n".join(f"- {note}" for note in notes)


def setting(device: Device, small: bool) -> list[str]:
    notes = [f"vkmill ran on {device.device} ({device.driver})."]
    if device.kind == "cpu":
        notes.append("**The device is a CPU**: these figures say nothing of a GPU's speed.")
    if small:
        notes.append("**The cases are shrunk**, so no bar is judged.")
    return notes


def tally(verdicts: list[str]) -> str:
    met, unjudged = verdicts.count("met"), verdicts.count("not judged")
    return f"{met} met, {len(verdicts) - met - unjudged} missed, {unjudged} not judged."


def speed_row(r: Result, limits: Limits, judged: bool) -> dict[str, str]:
    """By the columns' titles. Work on keys goes by keys, and other work by bytes."""
    unit, amount = ("G keys/s", r.count) if r.keys else ("GB/s", r.traffic)
    row = {"case": f"`{r.name}`", "µs": figure(r.ns / 1e3), unit: figure(ratio(amount, r.ns))}
    if r.peer:
        row[f"{r.peer} µs"] = figure(r.peer_ns / 1e3)
        row[f"{r.peer} {unit}"] = figure(ratio(amount, r.peer_ns))
        row[f"speed / {r.peer}"] = figure(ratio(r.peer_ns, r.ns))
    row["speed / limit"] = figure(limits.share(r))
    if r.keys:
        row["speed / uniform"] = figure(ratio(r.uniform_ns, r.ns))
    bars = [f"{bar.bar:g} x {bar.against} {bar.verdict}" for bar in judge_case(r, limits, judged)]
    row["bars"] = "**FAILED**" if r.error else "; ".join(bars)
    return row


def speeds(results: list[Result], limits: Limits, judged: bool) -> list[str]:
    """A table for each peer and unit."""
    groups: dict[tuple[str, ...], list[list[str]]] = {}
    for result in results:
        row = speed_row(result, limits, judged)
        groups.setdefault(tuple(row), []).append(list(row.values()))
    return [table(header, rows) for header, rows in groups.items()]


def random_shapes(results: list[Result], limits: Limits) -> str:
    """A case that failed counts as the slowest."""
    ranked = sorted(results, key=limits.share)
    shares = [limits.share(r) for r in ranked]
    bar = results[0].bars.limit
    rows = [
        [
            f"`{r.name}`",
            "**FAILED**" if r.error else figure(r.ns / 1e3),
            *map(figure, (r.speed, limits.share(r), r.sm_mhz)),
        ]
        for r in ranked[:WORST_SHOWN]
    ]
    return (
        f"Random shapes: {sum(share < bar for share in shares)} of {len(shares)} are under {bar:g} "
        f"of the limit, and the median is {figure(statistics.median(shares))}. The worst:\n\n"
        + table(["case", "µs", "GB/s", "speed / limit", "SM MHz"], rows)
    )


def miss(bar: Judged) -> str:
    reached = "failed" if bar.case.error else f"{bar.value:.3f} x {bar.against}"
    return f"`{bar.case.name}`: {reached}, for a bar of {bar.bar:g}"


def misses(results: list[Result], limits: Limits, judged: bool) -> str:
    """A count of the bars, and those that were missed. The random shapes have one between them."""
    bars = judge((r for r in results if not r.random), limits, judged)
    lines = [miss(bar) for bar in bars if bar.missed]
    if random := judge((r for r in results if r.random), limits, judged):
        bars.append(worst := min(random, key=lambda bar: bar.value))
        if worst.missed:
            count = sum(bar.missed for bar in random)
            lines.append(f"{count} of {len(random)} random shapes, at worst {miss(worst)}")
    return f"Bars: {tally([bar.verdict for bar in bars])}\n\n{bullets(lines)}".strip()


def neighbour_cell(case: Result, neighbour: Result) -> str:
    if neighbour.error:
        return "**FAILED**"
    share = ratio(neighbour.speed, case.speed)
    return f"**{figure(share)}**" if 0 < share < 1 / NEIGHBOUR_ALLOWANCE else figure(share)


def neighbours(results: list[Result]) -> str:
    rows = [
        [f"`{r.name}`", *(neighbour_cell(r, neighbour) for neighbour in r.neighbours)]
        for r in results
        if r.neighbours
    ]
    return (
        "Speed for each byte beside each case, as a ratio to its own. Bold costs over "
        f"{NEIGHBOUR_ALLOWANCE - 1:.0%} more.\n\n"
        + table(["case", "odd, below", "odd, above", "unaligned"], rows)
    )
