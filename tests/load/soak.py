"""Soaks the daemon at $VKMILL_ADDRESS in checked jobs, mixed with large ones and killed clients.

It prints what the daemon holds every few seconds, and at rest after each of four rounds. It fails
at the first wrong result or failed job, if time runs out, or if the daemon at rest grows over the
second half.
"""

import argparse
import json
import os
import random
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROUNDS = 4
TICK_SECONDS, REPORT_SECONDS = 0.01, 10
# A client has this long to finish its jobs, and the daemon to finish compiling.
PATIENCE_SECONDS = 8
# The daemon keeps some freed memory for two seconds, and trims its heap meanwhile.
SETTLE_SECONDS = 2.5
# This much of the time limit is kept for the last round to end.
ENDING_SECONDS = 20
# glibc keeps some free memory for each thread. Over 500 million jobs, this is 0.07 bytes a job.
GROWTH_MIB = 32
# These conformance cases cover the operations that the clients lack.
CASES = ["sort/paths/", "topk/paths/", "histogram/bins/", "selection/", "segments/", "chains/"]
# Clients that are killed share few forms, or the daemon would do little but compile for them.
VICTIMS_FORM_SEEDS = 4
# A round aims to be this much ahead of its time limit.
MARGIN = 1.1
COUNTS = struct.Struct("3Q")


class Failure(Exception):
    """The soak cannot go on, for the reason given."""


class Role(NamedTuple):
    """The settings of one vkmill-soak-client."""

    kind: str
    depth: int
    longest: int
    life: float = 0  # If this is not 0, the client is killed within so many seconds, and replaced.
    nng: bool = False


def roles(options: argparse.Namespace) -> list[Role]:
    """Deep queues give the rate. Only shallow ones reach the polling kernel."""
    large = 1 << options.large
    return [
        *[Role("deep", 128, 256)] * options.deep,
        *[Role("shallow", (1, 2, 1, 3)[i % 4], 4096) for i in range(options.shallow)],
        Role("large", 2, large),
        Role("shallow", 2, 4096, nng=True),
        Role("shallow", 2, 4096, life=0.2),
        Role("deep", 32, 4096, life=0.5),
        Role("large", 3, large >> 3, life=2),
    ]


@dataclass
class Client:
    """A role, and the process that plays it now. Its counts go on from one process to the next."""

    role: Role
    program: Path
    counts_file: Path
    process: subprocess.Popen[bytes] | None = None
    death: float = 0

    def start(self, chance: random.Random, form_seed: int) -> None:
        role, env = self.role, dict(os.environ)
        if role.nng:
            env["VKMILL_ADDRESS"] = f"ipc://{env['VKMILL_ADDRESS']}/rpc.sock"
        seeds = [form_seed, chance.getrandbits(64)]
        words = [self.program, self.counts_file, role.kind, role.depth, role.longest, *seeds]
        self.process = subprocess.Popen([str(word) for word in words], env=env)
        self.death = time.monotonic() + chance.uniform(0, role.life)

    def counts(self) -> tuple[int, ...]:
        """Returns the right results, the wrong ones and the errors."""
        return COUNTS.unpack(self.counts_file.read_bytes())


class Usage(NamedTuple):
    """What the daemon holds. `gpu_mib` is the whole card's memory in use, or 0 if unknown."""

    resident_mib: int
    heap_mib: int
    descriptors: int
    device_kib: int
    reserved_mib: int
    shared_kib: int
    gpu_mib: int
    pipelines: int


def gpu_mib() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        return int(subprocess.check_output(query, timeout=PATIENCE_SECONDS))
    return 0


def growth(early: Usage, last: Usage) -> list[str]:
    """Names what the daemon at rest holds more of. Spare device memory is no growth."""
    outside = [each.gpu_mib - each.reserved_mib if each.gpu_mib else 0 for each in (early, last)]
    grew = {
        "resident memory": last.resident_mib > early.resident_mib + GROWTH_MIB,
        "descriptors": last.descriptors > early.descriptors,
        "device memory": last.device_kib > early.device_kib,
        "shared memory": last.shared_kib > early.shared_kib,
        "memory in the driver": outside[1] > outside[0] + GROWTH_MIB,
    }
    return [f"the daemon holds more {name} than it did" for name in grew if grew[name]]


class Soak:
    """Runs the clients in rounds, and keeps the totals."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.start, self.kills = options, time.monotonic(), 0
        self.chance = random.Random(options.seed)
        self.first = self.latest = self.status()
        self.cases: subprocess.Popen[bytes] | None = None
        self.is_hurrying = False
        self.clients = [
            Client(role, options.bin / "vkmill-soak-client", scratch / str(number))
            for number, role in enumerate(roles(options))
        ]
        for client in self.clients:
            client.counts_file.write_bytes(bytes(COUNTS.size))

    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def status(self) -> dict[str, Any]:
        command = [self.options.bin / "vkmill", "status", "--json"]
        self.latest = json.loads(subprocess.check_output(command, timeout=PATIENCE_SECONDS))
        return dict(self.latest)

    def right(self, *kinds: str) -> int:
        return sum(c.counts()[0] for c in self.clients if not kinds or c.role.kind in kinds)

    def totals(self) -> dict[str, int]:
        before, now = (status.get("polling", {}) for status in (self.first, self.latest))
        polling = {"polled": "jobs", "fallbacks": "fallbacks", "launches": "launches"}
        return {
            "checked": self.right(),
            **{kind: self.right(kind) for kind in ("shallow", "large")},
            "wrong": sum(client.counts()[1] for client in self.clients),
            "errors": sum(client.counts()[2] for client in self.clients),
            "kills": self.kills,
            **{name: now.get(key, 0) - before.get(key, 0) for name, key in polling.items()},
        }

    def report(self, state: str) -> Usage:
        """Prints a line of the table. The status comes last, since asking takes descriptors."""
        process = Path(f"/proc/{self.first['pid']}")
        kib = dict(re.findall(r"(\w+):\s+(\d+) kB", (process / "status").read_text()))
        descriptors, status = len(os.listdir(process / "fd")), self.status()
        usage = Usage(
            int(kib["VmRSS"]) >> 10,
            int(kib.get("RssAnon", 0)) >> 10,
            descriptors,
            status["memory"]["used_bytes"] >> 10,
            status["memory"]["reserved_bytes"] >> 20,
            status["shared_memory"]["used_bytes"] >> 10,
            0 if status["device"]["kind"] == "cpu" else gpu_mib(),
            status["pipelines"],
        )
        print(f"{self.elapsed():.0f}", state, *self.totals().values(), *usage, sep=",", flush=True)
        return usage

    def tend(self, client: Client) -> None:
        """Fails if the client has ended by itself. Kills and replaces one whose time has come."""
        assert client.process
        if client.process.poll() is not None:
            raise Failure(f"a client ended with status {client.process.returncode}: {client.role}")
        if client.role.life and time.monotonic() > client.death and not self.is_hurrying:
            client.process.kill()
            if client.process.wait(PATIENCE_SECONDS) == -signal.SIGKILL:
                self.kills += 1
                client.start(self.chance, self.chance.randrange(VICTIMS_FORM_SEEDS))

    def hurry(self, is_hurrying: bool) -> None:
        """Freezes or thaws all clients but the lasting deep ones, which are quicker alone."""
        if is_hurrying == self.is_hurrying:
            return
        self.is_hurrying = is_hurrying
        for client in self.clients:
            if client.process and (client.role.kind != "deep" or client.role.life):
                client.process.send_signal(signal.SIGSTOP if is_hurrying else signal.SIGCONT)

    def start_cases(self) -> None:
        filters = [word for case in CASES for word in ("--filter", case)]
        command = [self.options.bin / "vkmill-conformance", "--sample", "1000", *filters]
        self.cases = subprocess.Popen(command, stdout=sys.stderr)

    def run_round(self, jobs: float, seconds: float, seed: str) -> None:
        """Runs until so many jobs have been checked, or so many seconds have passed, in all."""
        forms = random.Random(seed)
        for client in self.clients:
            client.start(self.chance, forms.getrandbits(64))
        if self.options.cases:
            self.start_cases()
        reported = self.elapsed()
        while self.right() < jobs and self.elapsed() < seconds:
            time.sleep(TICK_SECONDS)
            is_behind = self.right() < MARGIN * jobs * self.elapsed() / seconds
            self.hurry(is_behind and self.elapsed() % 1 >= 0.5)
            for client in self.clients:
                self.tend(client)
            if self.cases and self.cases.poll():
                raise Failure("a conformance case failed")
            if self.elapsed() > reported + REPORT_SECONDS:
                reported = self.elapsed()
                self.report("busy")
        self.hurry(False)
        for process in self.processes():
            process.terminate()
        deadline = time.monotonic() + self.options.patience
        for process in self.processes():
            if process.wait(max(deadline - time.monotonic(), 0)) not in (0, -signal.SIGTERM):
                raise Failure(f"{process.args!r} ended with status {process.returncode}")

    def processes(self) -> list[subprocess.Popen[bytes]]:
        return [each for each in (*(c.process for c in self.clients), self.cases) if each]

    def settle(self) -> Usage:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            status = self.status()
            if status["clients"] <= self.first["clients"] and not status["pending_pipelines"]:
                break
            time.sleep(0.1)
        time.sleep(SETTLE_SECONDS)
        return self.report("REST")

    def run(self) -> list[str]:
        """Returns the reasons for which the soak failed."""
        print(self.first["device"]["name"])
        print("seconds", "state", *self.totals(), *Usage._fields, sep=",")
        wanted, seconds, rests = self.options.jobs, self.options.limit - ENDING_SECONDS, []
        try:
            for done in range(1, ROUNDS + 1):
                # The second half repeats the first one's forms, so new kernels hide no leak.
                seed = f"{self.options.seed}/{done % (ROUNDS // 2)}"
                self.run_round(wanted * done / ROUNDS, seconds * done / ROUNDS, seed)
                rests.append(self.settle())
        except (Failure, OSError, subprocess.SubprocessError) as error:
            return [str(error)]
        finally:
            for process in self.processes():
                process.kill()
        reasons = growth(rests[ROUNDS // 2 - 1], rests[-1])
        if self.latest["device"]["resets"] > self.first["device"]["resets"]:
            reasons.append("the device was reset")
        return reasons + ["time ran out"] * (self.right() < wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("bin", type=Path, help="the folder of the programs")
    add("--jobs", type=float, default=1e9, metavar="N", help="to check (default: 1e9)")
    add("--limit", type=float, default=2400, metavar="S", help="in all (default: 2400)")
    add("--deep", type=int, default=8, metavar="N", help="clients with deep queues (default: 8)")
    add("--shallow", type=int, default=2, metavar="N", help="with 1 to 3 in flight (default: 2)")
    add("--large", type=int, default=26, metavar="N", help="jobs reach 2^N elements (default: 26)")
    add("--patience", type=float, default=PATIENCE_SECONDS, metavar="S", help="for a client to end")
    add("--no-cases", dest="cases", action="store_false", help="run no conformance cases")
    add("--seed", type=int, default=1, metavar="N", help="of the jobs and their data (default: 1)")
    options = parser.parse_args()
    if not Path(os.environ.get("VKMILL_ADDRESS") or os.devnull).is_dir():
        parser.error("$VKMILL_ADDRESS must be a daemon's directory")
    if options.limit <= ENDING_SECONDS:
        parser.error(f"--limit must be over {ENDING_SECONDS} seconds")
    with tempfile.TemporaryDirectory(prefix="vkmill-") as scratch:
        soak = Soak(options, Path(scratch))
        reasons = soak.run()
        totals = ", ".join(f"{count:,} {name}" for name, count in soak.totals().items())
    print(f"In {soak.elapsed():.0f} s: {totals}.")
    print(f"The polling kernel is {soak.latest.get('polling', {}).get('state', 'absent')}.")
    print(f"FAILED: {'; '.join(reasons)}." if reasons else "PASSED: none wrong, and memory level.")
    sys.exit(bool(reasons))


if __name__ == "__main__":
    main()
