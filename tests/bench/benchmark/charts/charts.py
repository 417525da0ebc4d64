"""Chooses what each chart shows from the runs of the benchmark."""

from collections.abc import Callable

from ..jobs import report as jobs
from ..jobs.rows import OWN_SIDES, ROWS
from ..kernels.cases import Case
from ..processes import Failure
from ..python import plain
from ..runs import Figures, ratio
from ..service.measurements import (
    BESIDE_STATES,
    CLOSED_LOOPS,
    CUDA_KERNELS,
    SIDE_TITLES,
    SWEEPS,
    TRANSPORTS,
    Measurements,
    beside_name,
)
from . import svg
from .svg import BLUE, GREEN, INK, ORANGE, PURPLE, Axis, Bar, Line, RatioGroup, RatioRow

# A chart is drawn from one run of each part, by the part's name.
Runs = dict[str, Figures]

PLAIN_HEADINGS = {
    "first": "A new process, on NumPy arrays",
    "ordinary": "From a NumPy array to a new one",
    "resident": "On arrays that stay on the GPU",
    "paused": f"After {plain.PAUSE_SECONDS} s with no work",
}
PLAIN_ORDINARY = [f"{name} {2**power}" for name in ("sort", "cumsum") for power in (16, 20, 26)]

# The kernels' chart shows these cases, and also every case that loses by more than a tie.
KERNELS = (
    *("scan:u32:2^28", "sum:f32:2^28", "sort:u32:2^28", "pairs:u32:2^28", "sort:u32:2^20"),
    *("sum:f32:2^26:segments=power-law", "sort:u32:2^26:segments=power-law"),
    *("argsort:f32:64x131072:axis=1", "topk:f32:64x131072:axis=1:k=50"),
    *("softmax:f32:65536x1024:axis=1", "sum:f32:65536x1024:axis=1", "scan:f32:65536x1024:axis=1"),
    *("softmax:f32:8192x8192:axis=0", "sum:f32:2^21x32:axis=1"),
)
CASE_OPTIONS = {
    "axis": "axis {}",
    "k": "k = {}",
    "keys": "{} keys",
    "keep": "keeping {}%",
    "segments": "{} segments",
}


def plain_python(runs: Runs) -> str:
    groups = []
    for group, heading in PLAIN_HEADINGS.items():
        rows = []
        for work in (*plain.WORKS, *map(plain.ordinary_work, PLAIN_ORDINARY)):
            if work.group == group:
                own, *others = plain.seconds(runs["plain"], work)
                label = work.title.replace("`", "").replace(" ordinary", "")
                label = label.removesuffix(", after a pause")
                rows.append(RatioRow(label, own * 1e6, [ratio(other, own) for other in others]))
        cores = runs["plain"]["host"]["cores"]
        groups.append(RatioGroup(heading, ["PyTorch", f"{cores} cores"], rows))
    return svg.ratio_chart("Python calls beside PyTorch on the GPU, and all CPU cores", groups)


def case_label(case: Case) -> str:
    """Spells out a case's name: `sort:u32:2^28:keys=few` is "sort of 2^28 u32, few keys"."""
    operation, dtype, shape, *options = case.name.split(":")
    words = [f"{'key-value sort' if operation == 'pairs' else operation} of {shape} {dtype}"]
    for key, _, value in (option.partition("=") for option in options):
        even = key == "segments" and value.isdigit()
        words.append(("segments of {}" if even else CASE_OPTIONS[key]).format(value))
    return ", ".join(words)


def kernels(runs: Runs) -> str:
    cases = sorted(map(Case.from_json, runs["kernels"]["cases"]), key=lambda case: -case.speedup)
    shown = [case for case in cases if case.name in KERNELS or 0 < case.speedup < 1 - svg.TIE]
    groups = [
        RatioGroup(
            f"Beside {name}",
            [name],
            [RatioRow(case_label(c), c.ns / 1e3, [c.speedup]) for c in shown if c.baseline == name],
        )
        for name in ("CUB", "PyTorch")
    ]
    return svg.ratio_chart("Kernels on resident data: common cases, and every loss", groups)


def small_jobs(runs: Runs) -> str:
    taken, groups = Measurements(runs["service"]["figures"]), {}
    for row in ("single", "pool", "deep"):
        bars, lane = [], taken.get(f"{row}/lane", "jobs_per_second") or 0
        for side, title in SIDE_TITLES.items():
            rate, us = (taken.get(f"{row}/{side}", key) for key in ("jobs_per_second", "p50_us"))
            if rate and us:
                colour = BLUE if side in TRANSPORTS else ORANGE if rate > lane else INK
                bars.append(Bar(title, rate, colour, svg.time_label(us)))
        processes, depth = CLOSED_LOOPS[row]
        who = "One process" if processes == 1 else f"{processes} processes, each"
        groups[f"{who} with {depth} job{'s' if depth > 1 else ''} in flight"] = bars
    subtitle = "Jobs a second (and median latency). Blue is vkmill. Orange beats vkmill's lane."
    return svg.bar_chart("Small jobs: a scan of 1,024 u32", subtitle, groups)


def beside(runs: Runs) -> str:
    """Draws what a CUDA program loses beside the daemon, or nothing if the run lacks that row."""
    taken = Measurements(runs["service"]["figures"])
    groups = {
        f"A program of {kernels}, beside": [
            Bar(title, rate, ORANGE if speed < 1 - svg.TIE else INK, f"{speed:.0%}")
            for state, title in BESIDE_STATES.items()
            if (rate := taken.get(beside_name(kind, state), "kernels_per_second"))
            and (speed := taken.cuda_speed(kind, state))
        ]
        for kind, kernels in CUDA_KERNELS.items()
    }
    subtitle = "Kernels a second (and share of its speed alone). Orange is a loss."
    chart = svg.bar_chart("A CUDA program beside the daemon", subtitle, groups)
    return chart if any(groups.values()) else ""


def latency(runs: Runs) -> str:
    """Draws latency against load. It leaves out overloaded rates, which have no steady latency."""
    taken = Measurements(runs["service"]["figures"])
    lines = []
    for transport, colour in zip(TRANSPORTS, (BLUE, GREEN), strict=True):
        for rank in ("p50", "p99"):
            points = [
                (float(rate), us)
                for rate, name in taken.points(f"curve/{transport}").items()
                if taken.kept_up(name) and (us := taken.get(name, f"{rank}_us"))
            ]
            lines.append(Line(f"{transport}, {rank}", colour, rank == "p99", points))
    if not any(line.points for line in lines):
        raise Failure("there is nothing to plot, since no transport kept up with the lowest rate")
    x = Axis("small jobs a second", svg.count_label)
    y = Axis("Each line ends at the last rate that its transport kept up with.", svg.time_label)
    return svg.line_chart("Latency under load", x, y, lines)


def break_even(runs: Runs) -> str:
    taken = Measurements(runs["service"]["figures"])
    colours = {"scan": BLUE, "sum": PURPLE, "softmax": GREEN}
    lines = [
        Line(
            f"{op}, {memory}",
            colours[op],
            memory == "ordinary",
            list(taken.speedups(op, memory).items()),
        )
        for op, memory in SWEEPS
    ]
    x = Axis("elements", lambda size: f"2^{int(size).bit_length() - 1}", [4**n for n in range(20)])
    y = Axis(
        "One C client's speed / one CPU core's, with its data in ordinary or shared memory.",
        lambda value: f"{value:g}\N{MULTIPLICATION SIGN}",
        [10.0**power * digit for power in range(-6, 6) for digit in (1, 3)],
    )
    level = (1, "vkmill is faster", "one core is faster")
    return svg.line_chart("Where the GPU starts to pay", x, y, lines, level)


def job_group(heading: str, run: Figures) -> RatioGroup:
    """Compares jobs with PyTorch, and with the faster of DuckDB and NumPy."""
    rows = [
        RatioRow(
            "the same, from C" if own == "c" else ROWS[name].title.replace("`", ""),
            1e6 * jobs.seconds(run, name, own),
            [jobs.speed(run, name, *sides, own=own) for sides in (["torch"], ["duckdb", "numpy"])],
        )
        for name, measured in run["jobs"].items()
        for own in OWN_SIDES
        if own in measured
    ]
    return RatioGroup(heading, ["PyTorch", f"{run['host']['cores']} cores"], rows)


def whole_jobs(runs: Runs) -> str:
    def row(label: str, own_ms: float, other_ms: float) -> RatioRow:
        return RatioRow(label, own_ms * 1e3, [other_ms / own_ms])

    python = runs["python"]
    numpy = [row(work, ms["ordinary"], ms["numpy"]) for work, ms in python["large_ms"].items()]
    dask = [row(work, ms["vkmill"], ms["numpy"]) for work, ms in python["dask_ms"].items()]
    headings = {"jobs": "On data that is already loaded", "examples": "The cookbook's jobs"}
    groups = [job_group(heading, runs[part]) for part, heading in headings.items() if part in runs]
    groups += [
        RatioGroup("A NumPy array of 2^24, transfers included", ["NumPy on one core"], numpy),
        RatioGroup(f"{python['workers']} Dask workers", ["the same workers with NumPy"], dask),
    ]
    return svg.ratio_chart("Whole jobs", groups)


CHARTS: dict[str, Callable[[Runs], str]] = {
    "python.svg": plain_python,
    "kernels.svg": kernels,
    "small-jobs.svg": small_jobs,
    "beside.svg": beside,
    "latency.svg": latency,
    "break-even.svg": break_even,
    "whole-jobs.svg": whole_jobs,
}
