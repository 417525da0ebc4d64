"""The benchmark's results as Markdown."""

from collections.abc import Iterable, Sequence

from results import Device, Result, ratio

# An odd size or an unaligned offset may cost this much more time for each byte.
NEIGHBOUR_ALLOWANCE = 1.15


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


def verdict(result: Result, judged: bool) -> str:
    if result.error:
        return "**FAILED**"
    if not result.first_bar:
        return ""
    if not judged or not result.peer_ns:
        return "not judged"
    return "met" if result.peer_ns / result.ns >= result.first_bar else "**MISSED**"


def speeds(results: list[Result], copy_limit: float, read_limit: float, judged: bool) -> str:
    """A table for each peer, and a count of the bars."""
    parts = []
    for peer in dict.fromkeys(result.peer for result in results):
        header = ["case", "µs", "GB/s", f"{peer} µs", f"{peer} GB/s"]
        header += [f"speed / {peer}", "speed / limit", "first bar"]
        rows = [
            [
                f"`{r.name}`",
                figure(r.ns / 1e3),
                figure(r.speed),
                figure(r.peer_ns / 1e3),
                figure(ratio(r.traffic, r.peer_ns)),
                figure(ratio(r.peer_ns, r.ns)),
                figure(ratio(r.speed, read_limit if r.reduces else copy_limit)),
                f"{r.first_bar or ''} {verdict(r, judged)}".strip(),
            ]
            for r in results
            if r.peer == peer
        ]
        parts.append(table(header, rows))
    verdicts = [verdict(r, judged) for r in results if r.first_bar]
    if verdicts:
        parts.append(f"First bars: {tally(verdicts)}")
    return "\n\n".join(parts)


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
