"""What vkmill-bench measured, from its JSON Lines."""

import math
from dataclasses import dataclass, field
from typing import Any

# One JSON object.
Figures = dict[str, Any]

CUB_DTYPES = {
    **dict.fromkeys(("scan", "sum", "argmax"), ("u32", "f32")),
    **dict.fromkeys(("sort", "pairs"), ("u32", "u64")),
    "compact": ("u32",),
}
CUB_SEGMENTED = (("sum", "f32"), ("sort", "u32"), ("pairs", "u32"))
WITHOUT_PEER = ("histogram", "runs", "add", "lt", "gather", "searchsorted")


@dataclass
class Device:
    device: str
    kind: str
    driver: str


@dataclass
class Bars:
    """The least speeds that are wanted, as ratios; 0 for none."""

    peer: float = 0
    limit: float = 0
    uniform: float = 0


@dataclass
class Result:
    name: str
    operation: str
    dtype: str
    shape: list[int]
    axis: int | None
    offset: int
    traffic: int
    bars: Bars
    neighbour: bool = False
    random: bool = False
    keys: str = ""  # their kind, if the operation takes keys
    k: int = 0
    segments: str = ""  # their pattern, if the case has them
    segment_dtype: str = ""
    keep: int = 0
    ns: float = 0  # 0 when the case failed
    least_ns: float = 0
    repeats: int = 0
    error: str = ""
    peer_ns: float = 0  # 0 when the peer has no time for it
    uniform_ns: float = 0  # of the same case on uniform keys, if its own are not
    sm_mhz: int = 0  # the card's clock when the case ended, if nvidia-smi gave it
    neighbours: list["Result"] = field(default_factory=list)

    @property
    def peer(self) -> str:
        """Empty if no peer does the same work."""
        if self.random or self.operation in WITHOUT_PEER:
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
    def speed(self) -> float:
        """In GB/s of the least traffic."""
        return ratio(self.traffic, self.ns)


def ratio(over: float, under: float) -> float:
    """0, which stands for a missing figure throughout, if either figure is missing."""
    return over / under if under else 0


def parse(header: Figures, rows: list[Figures]) -> tuple[Device, list[Result]]:
    """Neighbours go under their case, and a case takes the times of its baselines before it."""
    results: list[Result] = []
    for row in rows:
        result = Result(**{**row, "bars": Bars(**row["bars"])})
        if result.neighbour:
            results[-1].neighbours.append(result)
            continue
        if result.peer == "copy":
            result.peer_ns = results[-1].ns
        uniform = result.name.replace(f":keys={result.keys}", "")
        if uniform != result.name:
            result.uniform_ns = next((r.ns for r in results if r.name == uniform), 0)
        results.append(result)
    return Device(**header), results
