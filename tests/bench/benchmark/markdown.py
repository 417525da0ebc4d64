"""Formats figures, lists and tables as Markdown."""

from collections.abc import Iterable, Sequence

# A row of a table maps each column's title to its cell.
Row = dict[str, str]


def table(rows: Sequence[Row], lead: str = "") -> str:
    """Returns the rows as a table after the paragraph `lead`, or nothing if there are no rows."""
    if not rows:
        return ""
    rule = ["---", *["--:"] * (len(rows[0]) - 1)]
    lines = (rows[0].keys(), rule, *(row.values() for row in rows))
    return paragraphs([lead, "\n".join(f"| {' | '.join(cells)} |" for cells in lines)])


def figure(value: float | None) -> str:
    """Formats a value to about three digits. A missing value, which is 0 or None, is a dash."""
    if not value:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def speedup(value: float | None) -> str:
    """Formats a ratio of vkmill's speed to a baseline's, in bold if it shows a loss."""
    return f"**{figure(value)}**" if value and round(value, 2) < 1 else figure(value)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def paragraphs(blocks: Iterable[str]) -> str:
    """Joins the blocks that are not empty."""
    return "\n\n".join(filter(None, blocks))
