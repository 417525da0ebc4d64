"""Times the cookbook's programs beside one CPU core, and checks that the answers agree.

It uses the daemon at $VKMILL_ADDRESS, and needs NumPy, about 5 GB of memory and 2 GB of temporary
files. docs/user/cookbook.md says what each figure includes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nucleus import wrong_draws

TIMEOUT_SECONDS = 300
TEMPERATURE, P = 0.8, 0.9

# A program reports the seconds of each of its stages, and of each repeat of a stage.
Times = dict[str, list[float]]


@dataclass
class Bench:
    """Runs the programs that are built in `build`, with their files in `work`."""

    build: Path
    work: Path
    shrink: int
    seconds: float
    pause: float

    def run(self, program: str, *words: object, seconds: float | None = None) -> Times:
        """Runs a program in the work directory. With `seconds`, it repeats and times its job."""
        env = {name: value for name, value in os.environ.items() if name != "EXAMPLE_SECONDS"}
        env |= {} if seconds is None else {"EXAMPLE_SECONDS": str(seconds)}
        command = [str(word) for word in (self.build / program, *words)]
        done = subprocess.run(
            command, cwd=self.work, env=env, stderr=subprocess.PIPE, timeout=TIMEOUT_SECONDS
        )
        if done.returncode:
            raise RuntimeError(f"{program}: status {done.returncode}: {done.stderr.decode()}")
        times: Times = defaultdict(list)
        for line in done.stderr.decode().splitlines():
            if not line.startswith("vkmill: "):  # The command says so if the device is a CPU.
                name, length = line.split()
                times[name].append(float(length))
        return times

    def time_both(
        self, name: str, words: Callable[[str], Sequence[object]], cpu_words: Sequence[object] = ()
    ) -> tuple[Times, Times]:
        """Times an example and its CPU version. An untimed run first builds the kernels, and a
        pause follows that run, as it would between a user's runs."""
        self.run(f"examples/{name}", *words("gpu"))
        resume = time.monotonic() + self.pause
        cpu = self.run(f"examples/cpu_{name}", *(cpu_words or words("cpu")), seconds=self.seconds)
        time.sleep(max(0, resume - time.monotonic()))
        return self.run(f"examples/{name}", *words("gpu"), seconds=self.seconds), cpu

    def same(self, *outputs: str) -> bool:
        return all(
            np.array_equal(*(np.load(self.work / f"{side}-{name}.npy") for side in ("gpu", "cpu")))
            for name in outputs
        )


@dataclass
class Result:
    """The times of one program on both sides. `note` describes its input."""

    name: str
    gpu: Times
    cpu: Times
    agreed: bool
    note: str

    def milliseconds(self) -> dict[str, tuple[float, float]]:
        """Returns vkmill's time and the core's for each way of counting."""
        (first, *warm), (cpu_first, *cpu_warm) = self.gpu["run"], self.cpu["run"]
        seconds = {
            "warm": (statistics.median(warm), statistics.median(cpu_warm)),
            "first run": (first, cpu_first),
            "set-up and first run": (sum(self.gpu["setup"]) + first, cpu_first),
        }
        return {timed: (1e3 * own, 1e3 * core) for timed, (own, core) in seconds.items()}


def csr(bench: Bench, random: np.random.Generator) -> Result:
    edges, vertices = 64_000_000 // bench.shrink, 4_000_000 // bench.shrink
    np.save(bench.work / "edges.npy", random.integers(vertices, size=(edges, 2), dtype=np.uint32))
    gpu, cpu = bench.time_both(
        "csr", lambda side: ["edges.npy", f"{side}-offsets.npy", f"{side}-columns.npy", vertices]
    )
    note = f"{edges:,} u32 edges, drawn uniformly among {vertices:,} vertices."
    return Result("csr", gpu, cpu, bench.same("offsets", "columns"), note)


def group_by(bench: Bench, random: np.random.Generator) -> Result:
    rows, groups = 100_000_000 // bench.shrink, 1_000_000 // bench.shrink
    files = [bench.work / f"{name}.npy" for name in ("keys", "values", "filter")]
    keys = random.integers(-(2**63), 2**63, size=groups, dtype=np.int64)
    np.save(files[0], keys[random.integers(groups, size=rows, dtype=np.int32)])
    np.save(files[1], random.integers(100_000, size=rows, dtype=np.int64))
    np.save(files[2], random.integers(100, size=rows, dtype=np.int32))

    def rest(side: str) -> list[object]:
        return [50, f"{side}-groups.npy", f"{side}-sums.npy"]

    uploading = sum(bench.run("examples/group_by", *files, *rest("gpu"), seconds=0)["upload"])
    with ExitStack() as published:
        for file in files:
            bench.run("bin/vkmill", "put", file, file)
            published.callback(bench.run, "bin/vkmill", "rm", file)
        names = [f"@{file}" for file in files]
        gpu, cpu = bench.time_both(
            "group_by", lambda side: names + rest(side), [*files, *rest("cpu")]
        )
    note = (
        f"{rows:,} rows with i64 values and {groups:,} random i64 keys; an i32 filter keeps half. "
        f"Uploading the columns from ordinary memory, once, took {figure(1e3 * uploading)} ms."
    )
    return Result("group_by", gpu, cpu, bench.same("groups", "sums"), note)


def top_p(bench: Bench, random: np.random.Generator) -> Result:
    rows, width = 64, max(1, 131_072 // bench.shrink)
    logits = 2 * random.standard_normal((rows, width), dtype=np.float32)
    randoms = random.random((rows, 1))
    np.save(bench.work / "logits.npy", logits)
    np.save(bench.work / "randoms.npy", randoms)
    gpu, cpu = bench.time_both(
        "top_p", lambda side: ["logits.npy", "randoms.npy", TEMPERATURE, P, f"{side}-tokens.npy"]
    )
    tokens = [np.load(bench.work / f"{side}-tokens.npy") for side in ("gpu", "cpu")]
    agreed = not any(wrong_draws(logits, randoms, TEMPERATURE, P, each) for each in tokens)
    note = (
        f"{rows} x {width:,} normal f32 logits with a deviation of 2, temperature {TEMPERATURE} "
        f"and p {P}. The sides chose the same token in {np.sum(tokens[0] == tokens[1])} rows."
    )
    return Result("top_p", gpu, cpu, agreed, note)


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def table_rows(result: Result) -> list[str]:
    return [
        f"| `{result.name}` | {timed} | {figure(own)} | {figure(core)} | {core / own:.1f} |"
        for timed, (own, core) in result.milliseconds().items()
    ]


def main() -> int:
    jobs = {job.__name__: job for job in (csr, group_by, top_p)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="holds bin/ and examples/")
    parser.add_argument("--only", choices=jobs, help="one of the programs")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes")
    parser.add_argument("--seconds", type=float, default=1.5, help="of repeats, for each side")
    parser.add_argument("--pause", type=float, default=3, help="seconds before a first run")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each program")
    options = parser.parse_args()
    if not 1 <= options.shrink <= 1_000_000:
        parser.error("--shrink must be from 1 to 1000000")

    rows = [
        "| program | timed | vkmill ms | one core ms | ratio |",
        "| --- | --- | --: | --: | --: |",
    ]
    notes, errors = [], []
    for name in [options.only] if options.only else jobs:
        with tempfile.TemporaryDirectory(prefix="vkmill-examples-") as work:
            bench = Bench(
                options.build.resolve(), Path(work), options.shrink, options.seconds, options.pause
            )
            try:
                result = jobs[name](bench, np.random.default_rng(5))
            except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
                errors.append(f"{name} failed: {error}")
                continue
        if options.json:
            print(json.dumps({"name": name, "ms": result.milliseconds(), "note": result.note}))
        rows += table_rows(result)
        agreement = "The answers agree." if result.agreed else "**The answers differ.**"
        notes.append(f"- `{name}`: {result.note} {agreement}")
        errors += [] if result.agreed else [f"the answers of {name} differ"]
    if not options.json:
        print(*rows, "", *notes, sep="\n")
    for message in errors:
        print(f"time_examples.py: {message}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
