"""The kernels' cases with their times, from vkmill-bench's JSON Lines and to a run's JSON."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..runs import Figures, ratio

CUB_DTYPES = {
    **dict.fromkeys(("scan", "sum", "argmax"), ("u32", "f32")),
    **dict.fromkeys(("sort", "pairs"), ("u32", "u64")),
    "compact": ("u32",),
}
CUB_SEGMENTED = (("sum", "f32"), ("sort", "u32"), ("pairs", "u32"))
WITHOUT_BASELINE = ("histogram", "runs", "add", "lt", "gather", "searchsorted")


class Targets(NamedTuple):
    """A case's least speeds as ratios, or 0 where it has no target."""

    baseline: float = 0
    limit: float = 0  # The ratio is to the speed of the GPU's memory.
    uniform: float = 0  # The ratio is to the same case on uniform keys.


@dataclass
class Case:
    """One line of vkmill-bench's output, with the baseline's time. A missing time is 0."""

    name: str
    operation: str = ""
    dtype: str = ""
    shape: list[int] = field(default_factory=list)
    axis: int | None = None
    offset: int = 0
    traffic: int = 0  # The least bytes that the case must read and write.
    targets: Targets = field(default_factory=Targets)
    random: bool = False
    keys: str = ""  # The kind of keys, if the operation takes keys.
    k: int = 0
    segments: str = ""  # The pattern of the segments, if the case has segments.
    segment_dtype: str = ""
    keep: int = 0
    ns: float = 0
    least_ns: float = 0
    repeats: int = 0
    error: str = ""
    baseline_ns: float = 0
    uniform_ns: float = 0  # The time of the same case on uniform keys, if its own keys are skewed.
    sm_mhz: int = 0  # The GPU's clock when the case ended, if nvidia-smi gave it.
    neighbours: list["Case"] = field(default_factory=list)  # The odd sizes and unaligned offset.

    @property
    def baseline(self) -> str:
        """Names the baseline that does the same work, or is empty if none does."""
        if self.random or self.operation in WITHOUT_BASELINE:
            return ""
        if self.segments:
            return "CUB" if (self.operation, self.dtype) in CUB_SEGMENTED else ""
        if self.operation == "copy":
            return "cudaMemcpy"
        if self.operation == "sort-offset":
            return "copy"
        if len(self.shape) == 1 and self.dtype in CUB_DTYPES.get(self.operation, ()):
            return "CUB"
        return "" if self.operation in ("sort", "pairs", "compact") else "PyTorch"

    @property
    def reduces(self) -> bool:
        return self.operation in ("sum", "max", "argmax", "topk", "histogram")

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def gb_per_second(self) -> float:
        return ratio(self.traffic, self.ns)

    @property
    def speedup(self) -> float:
        return ratio(self.baseline_ns, self.ns)

    def to_json(self) -> Figures:
        """Returns the fields that differ from their defaults."""
        fields = vars(self) | {"neighbours": [case.to_json() for case in self.neighbours]}
        defaults = vars(Case(""))
        return {key: value for key, value in fields.items() if value != defaults[key]}

    @staticmethod
    def from_json(fields: Figures) -> "Case":
        case = Case(**fields)
        case.targets = Targets(*case.targets)
        case.neighbours = [Case.from_json(each) for each in fields.get("neighbours", ())]
        return case


def parse(lines: list[Figures]) -> list[Case]:
    """Makes cases of vkmill-bench's lines, in which a case follows those it is compared with."""
    cases: list[Case] = []
    for line in lines:
        targets, is_neighbour = line.pop("bars"), line.pop("neighbour")
        case = Case(**line, targets=Targets(targets["peer"], targets["limit"], targets["uniform"]))
        if is_neighbour:
            cases[-1].neighbours.append(case)
            continue
        if case.baseline == "copy":
            case.baseline_ns = cases[-1].ns
        uniform = case.name.replace(f":keys={case.keys}", "")
        if uniform != case.name:
            case.uniform_ns = next((other.ns for other in cases if other.name == uniform), 0)
        cases.append(case)
    return cases
