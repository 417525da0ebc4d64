"""What vkmill-bench measured, read from its JSON Lines."""

import json
from dataclasses import dataclass, field
from typing import Any

# One JSON object.
Figures = dict[str, Any]


@dataclass
class Device:
    device: str
    kind: str
    driver: str


@dataclass
class Result:
    name: str
    operation: str
    dtype: str
    shape: list[int]
    axis: int | None
    offset: int
    traffic: int
    first_bar: float
    neighbour: bool
    ns: float = 0  # 0 when the case failed
    least_ns: float = 0
    repeats: int = 0
    error: str = ""
    peer_ns: float = 0  # 0 when the peer has no time for it
    neighbours: list["Result"] = field(default_factory=list)

    @property
    def peer(self) -> str:
        if self.operation == "copy":
            return "cudaMemcpy"
        if self.operation == "sort-offset":
            return "copy"
        flat = len(self.shape) == 1 and self.operation != "softmax"
        return "CUB" if flat and self.dtype in ("u32", "f32") else "PyTorch"

    @property
    def reduces(self) -> bool:
        return self.operation in ("sum", "argmax")

    @property
    def speed(self) -> float:
        """In GB/s of the least traffic."""
        return ratio(self.traffic, self.ns)


def ratio(over: float, under: float) -> float:
    """0, which stands for a missing figure throughout, if either figure is missing."""
    return over / under if under else 0


def parse(text: str) -> tuple[Device, list[Result]]:
    """Neighbours go under their case, and a sort-offset takes the copy before it as its peer."""
    header, *rows = map(json.loads, text.splitlines())
    results: list[Result] = []
    for result in (Result(**row) for row in rows):
        if result.neighbour:
            results[-1].neighbours.append(result)
            continue
        if result.peer == "copy":
            result.peer_ns = results[-1].ns
        results.append(result)
    return Device(**header), results
