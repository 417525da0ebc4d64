"""Draws bar and line charts as SVG.

The background is clear, and every colour has enough contrast on both white and near-black pages.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

WIDTH, MARGIN = 760, 8
INK, BLUE, ORANGE, GREEN, PURPLE = "#747d88", "#2f7fe0", "#d2620f", "#1f9a6b", "#b45ad0"
# The height of a row of a bar chart, and of the bar in it.
ROW, BAR = 20, 12
# A ratio this close to 1 is a tie, since two GPUs of one model differ by as much.
TIE = 0.025
# Ratio bars span these values, and a bar beyond them is cut off.
LEAST_RATIO, MOST_RATIO = 1 / 30, 100


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    attributes = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}'.strip()
    return f"<text {attributes}>{escape(words, quote=False)}</text>"


def bold(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    return text(x, y, words, anchor, f'font-weight="bold" fill="{colour}"')


def rule(x1: float, y1: float, x2: float, y2: float, opacity: float = 0.22) -> str:
    path = f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"
    return f'<path d="{path}" stroke="{INK}" stroke-opacity="{opacity}"/>'


def bar(start: float, end: float, y: float, colour: str) -> str:
    """Draws a bar beside text whose baseline is at `y`."""
    place = f'x="{min(start, end):.1f}" y="{y - BAR + 2:.1f}"'
    return f'<rect {place} width="{max(abs(end - start), 2):.1f}" height="{BAR}" fill="{colour}"/>'


def document(title: str, subtitle: str, height: float, shapes: list[str]) -> str:
    """Wraps shapes, which must leave the top 48 pixels free for the titles."""
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height:g}" role="img" '
        f'viewBox="0 0 {WIDTH} {height:g}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    titles = [
        f"<title>{escape(title, quote=False)}</title>",
        text(MARGIN, 18, title, style='font-size="15" font-weight="bold"'),
        text(MARGIN, 37, subtitle),
    ]
    return "\n".join([head, *titles, *shapes, "</svg>\n"])


def rounded(value: float) -> str:
    """Formats a value to three significant digits."""
    return f"{float(f'{value:.3g}'):,.10g}"


def time_label(us: float) -> str:
    scale, unit = (1e6, "s") if us >= 1e6 else (1e3, "ms") if us >= 1e3 else (1, "µs")
    return f"{rounded(us / scale)} {unit}"


def count_label(count: float) -> str:
    scale, unit = (1e6, "M") if count >= 1e6 else (1e3, "k") if count >= 1e3 else (1, "")
    return f"{rounded(count / scale)}{unit}"


def ratio_label(ratio: float) -> str:
    digits = 0 if ratio >= 10 else 1 if ratio >= 2 else 2
    return f"{ratio:,.{digits}f}\N{MULTIPLICATION SIGN}"


class RatioRow(NamedTuple):
    """Some work, vkmill's time for it, and its speed as a ratio to each baseline's."""

    label: str
    us: float
    ratios: Sequence[float]


class RatioGroup(NamedTuple):
    """Rows under one heading, with the names of their baselines."""

    heading: str
    baselines: Sequence[str]
    rows: Sequence[RatioRow]


def ratio_bar(left: float, right: float, y: float, ratio: float) -> list[str]:
    """Draws a bar from 1 on a logarithmic scale: a win to the right, and a loss to the left."""
    scale = (right - left) / math.log(MOST_RATIO / LEAST_RATIO)
    one = left - scale * math.log(LEAST_RATIO)
    axis = rule(one, y - ROW + 6, one, y + 6, opacity=1)
    if not ratio:
        return [axis]
    end = one + scale * math.log(min(max(ratio, LEAST_RATIO), MOST_RATIO))
    if ratio < 1 - TIE:
        return [bar(one, end, y, ORANGE), axis, bold(one + 6, y, ratio_label(ratio), colour=ORANGE)]
    colour = BLUE if ratio > 1 + TIE else INK
    return [bar(one, end, y, colour), axis, text(one - 6, y, ratio_label(ratio), "end")]


def ratio_chart(title: str, groups: Sequence[RatioGroup]) -> str:
    times_right, panels_left = 350, 366
    shapes, y = [], 44
    for group in groups:
        y += ROW + 6
        width = (WIDTH - MARGIN - panels_left) / len(group.baselines)
        lefts = [panels_left + index * width for index in range(len(group.baselines))]
        shapes += [bold(MARGIN, y, group.heading), bold(times_right, y, "vkmill", "end")]
        for left, name in zip(lefts, group.baselines, strict=True):
            shapes.append(bold(left + 0.42 * width, y, f"speed / {name}", "middle"))
        shapes.append(rule(MARGIN, y + 6, WIDTH - MARGIN, y + 6, opacity=0.5))
        for row in group.rows:
            y += ROW
            shapes += [text(MARGIN, y, row.label), text(times_right, y, time_label(row.us), "end")]
            for left, ratio in zip(lefts, row.ratios, strict=True):
                shapes += ratio_bar(left, left + width, y, ratio)
    subtitle = "Blue, to the right: vkmill is faster. Orange, to the left: slower. Grey: a tie."
    return document(title, f"{subtitle} Log scale, cut at {MOST_RATIO}.", y + 14, shapes)


class Bar(NamedTuple):
    label: str
    value: float
    colour: str
    remark: str


def bar_chart(title: str, subtitle: str, groups: dict[str, list[Bar]]) -> str:
    """Draws a group of bars under each heading. Each group has its own linear scale from 0."""
    left, right = 130, WIDTH - 150
    shapes, y = [], 44
    for heading, bars in groups.items():
        y += ROW + 6
        shapes += [bold(MARGIN, y, heading), rule(MARGIN, y + 6, WIDTH - MARGIN, y + 6, 0.5)]
        longest = max((each.value for each in bars), default=1)
        for label, value, colour, remark in bars:
            y += ROW
            end = left + (right - left) * value / longest
            shapes += [text(MARGIN, y, label), bar(left, end, y, colour)]
            shapes.append(text(end + 8, y, f"{count_label(value)} ({remark})"))
    return document(title, subtitle, y + 14, shapes)


@dataclass
class Axis:
    """A logarithmic axis. Its range is the shortest run of `ticks` that holds the values."""

    title: str
    label: Callable[[float], str]
    ticks: Sequence[float] = tuple(d * 10.0**power for power in range(-6, 12) for d in (1, 2, 5))

    def fit(self, values: list[float], start: float, end: float) -> dict[float, float]:
        """Returns the position of each value and of each tick in range, between two pixels."""
        low = max(tick for tick in self.ticks if tick <= min(values))
        high = min(tick for tick in self.ticks if tick >= max(values) and tick > low)
        ticks = [tick for tick in self.ticks if low <= tick <= high]
        scale = (end - start) / math.log(high / low)
        return {v: round(start + scale * math.log(v / low), 1) for v in (*ticks, *values)}


class Line(NamedTuple):
    label: str
    colour: str
    dashed: bool
    points: list[tuple[float, float]]

    def through(self, places: list[tuple[float, float]]) -> str:
        path = " ".join(f"{x:g},{y:g}" for x, y in places)
        dashes = "5 4" if self.dashed else "none"
        style = f'stroke="{self.colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        return f'<polyline points="{path}" fill="none" {style}/>'


def line_chart(
    title: str, x: Axis, y: Axis, lines: Sequence[Line], level: tuple[float, str, str] | None = None
) -> str:
    """Draws lines and their key. `level` marks a y value, with words for above and below it."""
    left, right, top, bottom = 64, WIDTH - 170, 56, 340
    points = [point for line in lines for point in line.points]
    xs = x.fit([a for a, _ in points], left, right)
    ys = y.fit([b for _, b in points] + ([level[0]] if level else []), bottom, top)
    shapes = [text((left + right) / 2, bottom + 38, x.title, "middle")]
    for tick in filter(xs.__contains__, x.ticks):
        label = text(xs[tick], bottom + 18, x.label(tick), "middle")
        shapes += [rule(xs[tick], top, xs[tick], bottom), label]
    for tick in filter(ys.__contains__, y.ticks):
        label = text(left - 8, ys[tick] + 4, y.label(tick), "end")
        shapes += [rule(left, ys[tick], right, ys[tick]), label]
    if level:
        at = ys[level[0]]
        shapes.append(rule(left, at, right, at, opacity=1))
        shapes += [bold(left + 8, at - 8, level[1]), bold(left + 8, at + 17, level[2])]
    for index, line in enumerate(lines):
        places = [(xs[a], ys[b]) for a, b in line.points]
        shapes.append(line.through(places))
        shapes += [f'<circle cx="{a}" cy="{b}" r="2.5" fill="{line.colour}"/>' for a, b in places]
        key = top + 8 + ROW * index
        shapes.append(line.through([(right + 16, key), (right + 39, key)]))
        shapes.append(text(right + 45, key + 4, line.label))
    return document(title, y.title, bottom + 48, shapes)
