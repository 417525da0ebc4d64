"""Times the cookbook's programs beside one CPU core, checks that the answers agree, and prints
Markdown. It uses the daemon at $VKMILL_ADDRESS; docs/user/cookbook.md says what each figure holds."""

import argparse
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

PATIENCE_SECONDS = 300
TEMPERATURE, P = 0.8, 0.9

Laps = dict[str, list[float]]


@dataclass
class Bench:
    build: Path
    work: Path
    shrink: int
    seconds: float
    pause: float

    def run(self, program: str, *words: object, seconds: float | None = None) -> Laps:
        """Runs a program in the work directory. With `seconds`, it repeats and times its job."""
        env = {name: value for name, value in os.environ.items() if name != "EXAMPLE_SECONDS"}
        env |= {} if seconds is None else {"EXAMPLE_SECONDS": str(seconds)}
        command = [str(word) for word in (self.build / program, *words)]
        done = subprocess.run(
            command, cwd=self.work, env=env, stderr=subprocess.PIPE, timeout=PATIENCE_SECONDS
        )
        if done.returncode:
            raise RuntimeError(f"{program}: status {done.returncode}: {done.stderr.decode()}")
        laps: Laps = defaultdict(list)
        for line in done.stderr.decode().splitlines():
            if not line.startswith("vkmill: "):  # The command says so if the device is a CPU.
                name, length = line.split()
                laps[name].append(float(length))
        return laps

    def race(
        self, name: str, words: Callable[[str], Sequence[object]], cpu_words: Sequence[object] = ()
    ) -> tuple[Laps, Laps]:
        """The laps of the example and of the CPU, after a run that has built the kernels. A pause
        follows that run, as it would between a user's runs."""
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
class Race:
    name: str
    bar: int
    gpu: Laps
    cpu: Laps
    agreed: bool
    note: str


def csr(bench: Bench, random: np.random.Generator) -> Race:
    edges, vertices = 64_000_000 // bench.shrink, 4_000_000 // bench.shrink
    np.save(bench.work / "edges.npy", random.integers(vertices, size=(edges, 2), dtype=np.uint32))
    gpu, cpu = bench.race(
        "csr", lambda side: ["edges.npy", f"{side}-offsets.npy", f"{side}-columns.npy", vertices]
    )
    note = f"{edges:,} u32 edges, drawn uniformly among {vertices:,} vertices."
    return Race("csr", 20, gpu, cpu, bench.same("offsets", "columns"), note)


def group_by(bench: Bench, random: np.random.Generator) -> Race:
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
        gpu, cpu = bench.race("group_by", lambda side: names + rest(side), [*files, *rest("cpu")])
    note = (
        f"{rows:,} rows with i64 values and {groups:,} random i64 keys; an i32 filter keeps half. "
        f"Uploading the columns from ordinary memory, once, took {milliseconds(uploading)} ms."
    )
    return Race("group_by", 20, gpu, cpu, bench.same("groups", "sums"), note)


def top_p(bench: Bench, random: np.random.Generator) -> Race:
    rows, width = 64, max(1, 131_072 // bench.shrink)
    logits = 2 * random.standard_normal((rows, width), dtype=np.float32)
    randoms = random.random((rows, 1))
    np.save(bench.work / "logits.npy", logits)
    np.save(bench.work / "randoms.npy", randoms)
    gpu, cpu = bench.race(
        "top_p", lambda side: ["logits.npy", "randoms.npy", TEMPERATURE, P, f"{side}-tokens.npy"]
    )
    tokens = [np.load(bench.work / f"{side}-tokens.npy") for side in ("gpu", "cpu")]
    agreed = not any(wrong_draws(logits, randoms, TEMPERATURE, P, each) for each in tokens)
    note = (
        f"{rows} x {width:,} normal f32 logits with a deviation of 2, temperature {TEMPERATURE} "
        f"and p {P}. The sides chose the same token in {np.sum(tokens[0] == tokens[1])} rows."
    )
    return Race("top_p", 10, gpu, cpu, agreed, note)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def table_rows(race: Race, judged: bool) -> list[str]:
    (first, *warm), (cpu_first, *cpu_warm) = race.gpu["run"], race.cpu["run"]
    rows: list[str] = []
    for label, gpu, cpu in [
        ("warm", statistics.median(warm), statistics.median(cpu_warm)),
        ("first run", first, cpu_first),
        ("set-up and first run", sum(race.gpu["setup"]) + first, cpu_first),
    ]:
        bar = f"{race.bar}{'' if cpu / gpu >= race.bar else ', **missed**'}"
        name, bar = ("", "") if rows else (f"`{race.name}`", bar if judged else "")
        cells = [name, label, milliseconds(gpu), milliseconds(cpu), f"{cpu / gpu:.1f}", bar]
        rows.append(f"| {' | '.join(cells)} |")
    return rows


def main() -> int:
    jobs = {job.__name__: job for job in (csr, group_by, top_p)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="holds bin/ and examples/")
    parser.add_argument("--only", choices=jobs, help="one of the programs")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes; judges no bar")
    parser.add_argument("--seconds", type=float, default=1.5, help="of repeats, for each side")
    parser.add_argument("--pause", type=float, default=3, help="seconds before a first run")
    options = parser.parse_args()
    if not 1 <= options.shrink <= 1_000_000:
        parser.error("--shrink must be from 1 to 1000000")

    print("| program | timed | vkmill ms | one core ms | ratio | bar |")
    print("| --- | --- | --: | --: | --: | --- |")
    notes, status = [], 0
    for name in [options.only] if options.only else jobs:
        with tempfile.TemporaryDirectory(prefix="vkmill-examples-") as work:
            bench = Bench(
                options.build.resolve(), Path(work), options.shrink, options.seconds, options.pause
            )
            try:
                race = jobs[name](bench, np.random.default_rng(5))
            except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
                notes.append(f"- `{name}` **failed**: {error}")
                status = 1
                continue
        print(*table_rows(race, options.shrink == 1), sep="\n", flush=True)
        verdict = "The answers agree." if race.agreed else "**The answers differ.**"
        notes.append(f"- `{name}`: {race.note} {verdict}")
        status |= not race.agreed
    print("", *notes, sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
