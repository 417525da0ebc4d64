"""Judges the kernels' bars, which vkmill-bench gives with each case."""

from collections.abc import Iterable
from typing import NamedTuple

from results import Result, ratio


class Limits(NamedTuple):
    """In GB/s."""

    copy: float
    read: float

    def share(self, result: Result) -> float:
        return ratio(result.speed, self.read if result.reduces else self.copy)


class Judged(NamedTuple):
    case: Result
    against: str
    bar: float
    value: float  # 0 when a figure is missing
    verdict: str

    @property
    def missed(self) -> bool:
        return self.verdict not in ("met", "not judged")


def judge_case(result: Result, limits: Limits, judged: bool) -> list[Judged]:
    def verdict(bar: float, value: float) -> str:
        if result.error:
            return "**FAILED**"
        if not judged or not value:
            return "not judged"
        return "met" if value >= bar else "**MISSED**"

    bars = (
        (result.peer, result.bars.peer, ratio(result.peer_ns, result.ns)),
        ("limit", result.bars.limit, limits.share(result)),
        ("uniform", result.bars.uniform, ratio(result.uniform_ns, result.ns)),
    )
    return [Judged(result, to, bar, value, verdict(bar, value)) for to, bar, value in bars if bar]


def judge(results: Iterable[Result], limits: Limits, judged: bool) -> list[Judged]:
    return [bar for result in results for bar in judge_case(result, limits, judged)]
