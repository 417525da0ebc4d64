"""Latency against load, as SVG. Its background is clear, and its colours suit light and dark."""

import math
from dataclasses import dataclass

from measurements import DOORS, Measurements
from programs import Failure

WIDTH, HEIGHT = 640, 360
LEFT, RIGHT, TOP, BOTTOM = 64, 616, 40, 312
INK = "#78808a"
COLOURS = {"lane": "#2f7fe0", "nng": "#cc6a14"}
DASHES = {"p50": "none", "p99": "5 4"}


@dataclass
class Axis:
    """Logarithmic, from a round number below the values to one above them."""

    values: list[float]
    start: float
    end: float

    def __post_init__(self) -> None:
        rounds = [digit * 10.0**power for power in range(-3, 12) for digit in (1, 2, 5)]
        self.low = max(value for value in rounds if value < min(self.values))
        self.high = min(value for value in rounds if value > max(self.values))
        self.ticks = [value for value in rounds if self.low <= value <= self.high]
        if len(self.ticks) > 13:
            self.ticks = [value for value in rounds[::3] if value in self.ticks]

    def at(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + share * (self.end - self.start), 1)


def rate_label(rate: float) -> str:
    return f"{rate / 1e6:g}M" if rate >= 1e6 else f"{rate / 1e3:g}k" if rate >= 1e3 else f"{rate:g}"


def time_label(us: float) -> str:
    return f"{us / 1e6:g} s" if us >= 1e6 else f"{us / 1e3:g} ms" if us >= 1e3 else f"{us:g} µs"


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{words}</text>'


def grid(x: Axis, y: Axis) -> list[str]:
    lines = [f"M{x.at(rate)} {TOP}V{BOTTOM}" for rate in x.ticks]
    lines += [f"M{LEFT} {y.at(us)}H{RIGHT}" for us in y.ticks]
    return [
        f'<path d="{"".join(lines)}" stroke="{INK}" stroke-opacity="0.22"/>',
        *(text(x.at(rate), BOTTOM + 18, "middle", rate_label(rate)) for rate in x.ticks),
        *(text(LEFT - 8, y.at(us) + 4, "end", time_label(us)) for us in y.ticks),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, "middle", "small jobs a second"),
        text(LEFT - 8, TOP - 20, "end", "latency"),
    ]


def stroke(door: str, rank: str, points: list[tuple[float, float]]) -> str:
    path = " ".join(f"{x:g},{y:g}" for x, y in points)
    style = f'stroke="{COLOURS[door]}" stroke-width="2" stroke-dasharray="{DASHES[rank]}"'
    return f'<polyline points="{path}" fill="none" {style}/>'


def latency_against_load(taken: Measurements) -> str:
    """An overloaded door has no steady latency, so its line ends before that rate."""
    series = {
        (door, rank): [
            (rate, us)
            for rate, name in taken.points(f"curve/{door}").items()
            if taken.kept_up(name) and (us := taken.get(name, f"{rank}_us"))
        ]
        for door in DOORS
        for rank in DASHES
    }
    everything = [point for points in series.values() for point in points]
    if not everything:
        raise Failure("there is nothing to plot, for no door kept up with the lowest rate")
    x = Axis([rate for rate, _ in everything], LEFT, RIGHT)
    y = Axis([us for _, us in everything], BOTTOM, TOP)
    shapes = grid(x, y)
    for index, ((door, rank), points) in enumerate(series.items()):
        places = [(x.at(rate), y.at(us)) for rate, us in points]
        shapes.append(stroke(door, rank, places))
        shapes += [f'<circle cx="{a}" cy="{b}" r="2.5" fill="{COLOURS[door]}"/>' for a, b in places]
        key = RIGHT - 100 * (len(series) - index) + 12
        shapes.append(stroke(door, rank, [(key, TOP - 24), (key + 23, TOP - 24)]))
        shapes.append(text(key + 29, TOP - 20, "start", f"{door} {rank}"))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" role="img" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([head, "<title>Latency against load</title>", *shapes, "</svg>\n"])
