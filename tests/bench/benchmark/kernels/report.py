"""Reports the part `kernels` in Markdown, and judges the targets that vkmill-bench gives."""

import statistics
from dataclasses import dataclass
from typing import NamedTuple

from ..markdown import Row, bullets, figure, paragraphs, speedup, table
from ..runs import Figures, is_representative, ratio
from ..targets import FAILED, MISSED, tally, verdict
from .cases import Case

# An odd size or an unaligned offset is shown in bold if it takes this much longer for each byte.
NEIGHBOUR_ALLOWANCE = 1.15
NEIGHBOUR_TITLES = ("odd, below", "odd, above", "unaligned")
WORST_SHOWN = 10


class Judgement(NamedTuple):
    """One target of one case. `value` is the ratio to `against`, or 0 if a figure is missing."""

    case: Case
    against: str
    target: float
    value: float
    verdict: str

    @property
    def missed(self) -> bool:
        return self.verdict in (MISSED, FAILED)

    def describe(self) -> str:
        reached = "failed" if self.case.error else f"{self.value:.3f} x {self.against}"
        return f"`{self.case.name}`: {reached}, for a target of {self.target:g}"


@dataclass
class Report:
    """Makes the blocks of one run's report. The limits are in GB/s."""

    copy_limit: float
    read_limit: float
    internal: bool
    judged: bool

    def share_of_limit(self, case: Case) -> float:
        return ratio(case.gb_per_second, self.read_limit if case.reduces else self.copy_limit)

    def judge(self, *cases: Case) -> list[Judgement]:
        judgements = []
        for case in cases:
            names = (case.baseline, "limit", "uniform")
            values = (case.speedup, self.share_of_limit(case), ratio(case.uniform_ns, case.ns))
            for against, target, value in zip(names, case.targets, values, strict=True):
                result = FAILED if case.error else verdict(value or None, target, self.judged)
                judgements += [Judgement(case, against, target, value, result)] if target else []
        return judgements

    def speed_row(self, c: Case) -> Row:
        """Gives the speed of work on keys in keys, and that of other work in bytes."""
        unit, amount = ("G keys/s", c.count) if c.keys else ("GB/s", c.traffic)
        row = {"case": f"`{c.name}`", "µs": figure(c.ns / 1e3), unit: figure(ratio(amount, c.ns))}
        if c.baseline:
            row[f"{c.baseline} µs"] = figure(c.baseline_ns / 1e3)
            if self.internal:
                row[f"{c.baseline} {unit}"] = figure(ratio(amount, c.baseline_ns))
            row[f"speed / {c.baseline}"] = (figure if self.internal else speedup)(c.speedup)
        row["speed / limit"] = figure(self.share_of_limit(c))
        if self.internal:
            if c.keys:
                row["speed / uniform"] = figure(ratio(c.uniform_ns, c.ns))
            targets = "; ".join(f"{j.target:g} x {j.against} {j.verdict}" for j in self.judge(c))
            row["targets"] = FAILED if c.error else targets
        return row

    def speeds(self, cases: list[Case]) -> list[str]:
        """Returns a table for each baseline and unit."""
        groups: dict[tuple[str, ...], list[Row]] = {}
        for row in map(self.speed_row, cases):
            groups.setdefault(tuple(row), []).append(row)
        return [table(rows) for rows in groups.values()]

    def random_shapes(self, cases: list[Case]) -> str:
        """Sums up the random shapes. A case that failed counts as the slowest."""
        ranked = sorted(cases, key=self.share_of_limit)
        shares = [self.share_of_limit(case) for case in ranked]
        rows = [
            {
                "case": f"`{case.name}`",
                "µs": FAILED if case.error else figure(case.ns / 1e3),
                "GB/s": figure(case.gb_per_second),
                "speed / limit": figure(self.share_of_limit(case)),
                **({"SM MHz": figure(case.sm_mhz)} if self.internal else {}),
            }
            for case in ranked[:WORST_SHOWN]
        ]
        median, target = figure(statistics.median(shares)), cases[0].targets.limit
        summary = (
            f"Random shapes: {sum(share < target for share in shares)} of {len(shares)} are under "
            f"{target:g} of the limit, and the median is {median}."
            if self.internal
            else f"The median of {len(shares)} random shapes reaches {median} of the limit."
        )
        return table(rows, f"{summary} The worst:")

    def misses(self, cases: list[Case]) -> str:
        """Counts the verdicts and lists the misses. The random shapes share one target."""
        judgements = self.judge(*(case for case in cases if not case.random))
        lines = [j.describe() for j in judgements if j.missed]
        if random := self.judge(*(case for case in cases if case.random)):
            judgements.append(worst := min(random, key=lambda j: j.value))
            if worst.missed:
                count = sum(j.missed for j in random)
                lines.append(f"{count} of {len(random)} random shapes, at worst {worst.describe()}")
        return paragraphs([tally([j.verdict for j in judgements]), bullets(lines)])


def neighbour_row(case: Case) -> Row:
    row = {"case": f"`{case.name}`"}
    for title, neighbour in zip(NEIGHBOUR_TITLES, case.neighbours, strict=True):
        share = ratio(neighbour.gb_per_second, case.gb_per_second)
        cell = f"**{figure(share)}**" if 0 < share < 1 / NEIGHBOUR_ALLOWANCE else figure(share)
        row[title] = FAILED if neighbour.error else cell
    return row


def report(run: Figures, internal: bool) -> list[str]:
    cases = [Case.from_json(fields) for fields in run["cases"]]
    copy, read = cases[0].gb_per_second, run["read_gb_per_second"]
    tables = Report(copy, read or copy, internal, is_representative(run))
    limits = (
        "Times are each job's `gpu_ns`, on resident data. GB/s counts each input and output "
        f"once. The *limit* is the speed of vkmill's `{cases[0].name}`, {figure(copy)} GB/s."
    )
    if read:
        limits += f" For reductions it is that of a CUDA kernel that reads, {figure(read)} GB/s."
    neighbours = (
        "Each case also ran with its even lengths one lower and one higher, and at an unaligned "
        "offset. These are speeds for each byte as ratios to the case's own, in bold where a byte "
        f"takes over {NEIGHBOUR_ALLOWANCE - 1:.0%} longer."
    )
    random = [case for case in cases if case.random]
    # The published tables give a case's own time once, from a run without neighbours.
    shown = [case for case in cases if not case.random and (internal or not case.neighbours)]
    return [
        limits,
        *tables.speeds(shown),
        table([neighbour_row(case) for case in cases if case.neighbours], neighbours),
        tables.random_shapes(random) if random else "",
        tables.misses(cases) if internal else "",
    ]
