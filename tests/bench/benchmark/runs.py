"""A run: the JSON object that holds one part's figures, and where and how they were measured."""

import datetime
import os
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]

# Any JSON object.
Figures = dict[str, Any]


@dataclass
class Device:
    """The daemon's Vulkan device. The fields are those of vkmill-bench's first line of JSON."""

    device: str
    kind: str
    driver: str


def host_cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def new_run(device: Device, command: str, commit: str, shrink: int) -> Figures:
    return {
        "command": command,
        "commit": commit,
        "date": datetime.date.today().isoformat(),
        "device": asdict(device),
        "host": {"cpu": host_cpu(), "cores": len(os.sched_getaffinity(0))},
        "shrink": shrink,
        "notes": [],
    }


def on_gpu(run: Figures) -> bool:
    return bool(run["device"]["kind"] != "cpu")


def is_representative(run: Figures) -> bool:
    """True if the run was at full size on a GPU. Only such a run is judged or published."""
    return on_gpu(run) and run["shrink"] == 1


def notes(run: Figures) -> list[str]:
    """Returns the sentences that open the run's report."""
    device, host = run["device"], run["host"]
    lines = [
        f"vkmill {run['commit']} ran on {device['device']} ({device['driver']}) on {run['date']}. "
        f"The host has {host['cores']} cores of {host['cpu']}."
    ]
    if not on_gpu(run):
        lines.append("**The device is a CPU**: these figures say nothing of a GPU's speed.")
    if run["shrink"] > 1:
        lines.append("**The cases are shrunk**, so no target is judged.")
    return [*lines, *run["notes"]]


def ratio(numerator: float | None, denominator: float | None) -> float:
    """Divides two figures. The result is 0, which means missing, if either is 0 or None."""
    return numerator / denominator if numerator and denominator else 0
