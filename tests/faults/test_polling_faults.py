"""Tests that no job's result rests on the polling kernel, with the faults of polling_faults.c."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import control
import pytest
from connected import Neighbour
from lane import Lane
from observe import await_holdings, baseline, paused
from polling import POLLING, await_probe, await_rest, polling, repeat_until
from wire import assert_refused, decode, encode, eventually, receive, resident, step

LENGTH = 64
EVERY_JOB_FAULT = 2 * control.LOST_RECEIPT - 1


def sums(values):
    return [total % 2**32 for total in itertools.accumulate(values)]


class Scanner:
    """Runs scans of one kernel, and checks each. The data changes with every job."""

    def __init__(self, client):
        self.client, self.random = client, random.Random(1)
        self.shared, self.bytes = client.share(8 * LENGTH)
        self.kept = self.draw()
        self.buffer = client.upload(self.kept)

    def draw(self):
        return [self.random.getrandbits(32) for _ in range(LENGTH)]

    def start_shared(self):
        values = self.draw()
        self.bytes[: 4 * LENGTH] = encode(values)
        out = {"buffer": self.shared, "offset": 4 * LENGTH}
        return values, self.client.start("run", steps=[step("scan", self.input(self.shared), out)])

    def start_in_place(self):
        """Starts a job whose result would show if it ran twice, or not at all."""
        self.kept = sums(self.kept)
        scan = step("scan", self.input(self.buffer), {"buffer": self.buffer})
        return self.client.start("run", steps=[scan])

    def input(self, buffer):
        return resident(buffer, LENGTH)

    def in_shared_memory(self):
        values, job = self.start_shared()
        assert receive(job)["status"] == "ok"
        assert decode(self.bytes[4 * LENGTH : 8 * LENGTH]) == sums(values)

    def in_place(self):
        """Queues a reader behind the job, which must see the job's result."""
        job = self.start_in_place()
        read = self.client.run(step("scan", self.input(self.buffer)))
        assert receive(job)["status"] == "ok"
        assert decode(read["data"]) == sums(self.kept)

    def both(self):
        self.random.choice([self.in_shared_memory, self.in_place])()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """The environment of daemons that compile their kernels only once."""
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture
def scanner(start_faulty, cache):
    daemon = start_faulty(*POLLING, env=cache)
    with Lane(daemon.dir) as client:
        await_probe(client)
        made = Scanner(client)
        made.daemon = daemon
        repeat_until(client, made.both, jobs=8)
        yield made


def test_stale_torn_and_slow_jobs_and_results_take_effect_once(scanner, faults):
    client = scanner.client
    lasting = (control.STALE_JOB, control.TORN_JOB, control.LOST_DOORBELL)
    for fault in (*lasting, control.TORN_RESULT, control.LOST_RECEIPT):
        faults.polling = fault
        repeat_until(client, scanner.in_shared_memory, fallbacks=2, jobs=2)
        repeat_until(client, scanner.in_place, fallbacks=2, jobs=2)
    for fault in control.SLOW_JOB, control.SLOW_RESULT:
        faults.polling, before = fault, faults.polling_injected
        repeat_until(client, scanner.both, jobs=16)
        assert faults.polling_injected > before
    assert client.download(scanner.buffer, LENGTH) == scanner.kept
    assert client.status()["errors"] == {}


def test_clients_together_get_their_own_results_among_faults(scanner, faults):
    faults.polling = EVERY_JOB_FAULT

    def scan(seed):
        with Lane(scanner.daemon.dir) as client:
            own = Scanner(client)
            own.random.seed(seed)
            repeat_until(client, own.both, jobs=24, fallbacks=12)
            assert client.download(own.buffer, LENGTH) == own.kept

    before = baseline(scanner.client)
    with ThreadPoolExecutor() as threads:
        list(threads.map(scan, range(3)))
    await_holdings(scanner.client, before)


def await_job_in_silence(scanner, faults):
    """Returns a job in place that a workgroup has, and of which the daemon hears nothing."""
    client = scanner.client

    def progress():
        return faults.polling_injected, watcher.status()["submissions"]

    with Lane(scanner.daemon.dir) as watcher:
        for _ in range(100):
            repeat_until(client, scanner.in_place, jobs=1)
            faults.polling, before = control.SILENT, progress()
            job = scanner.start_in_place()
            eventually(lambda before=before: progress() != before)
            if faults.polling_injected > before[0]:
                return job
            faults.polling = 0
            receive(job)
    pytest.fail("the polling kernel took no job")


def test_a_late_job_in_place_waits_for_its_workgroups_word(scanner, faults):
    job = await_job_in_silence(scanner, faults)
    with Neighbour(scanner.daemon.dir) as neighbour:
        for _ in range(20):
            neighbour.assert_served()
        assert neighbour.status()["user"]["queued_jobs"] == 1
    faults.polling = 0
    assert receive(job)["status"] == "ok"
    assert scanner.client.download(scanner.buffer, LENGTH) == scanner.kept


def test_a_job_that_comes_back_past_its_deadline_expires(scanner, faults):
    client = scanner.client
    scan = step("scan", scanner.input(scanner.shared), {"buffer": scanner.shared})

    def comes_back():
        repeat_until(client, scanner.in_shared_memory, jobs=1)
        faults.polling, before = control.SILENT, faults.polling_injected
        reply = client.ask("run", steps=[scan], deadline_us=50_000)
        faults.polling = 0
        return faults.polling_injected > before and reply

    assert_refused(eventually(comes_back), "expired")


def test_a_client_may_go_and_the_daemon_pause_while_a_job_is_out(scanner, faults):
    await_job_in_silence(scanner, faults)
    scanner.client.close()
    with paused(scanner.daemon):
        faults.polling = 0
    with Lane(scanner.daemon.dir) as client:
        eventually(lambda: client.status()["memory"]["used_bytes"] == 0)
        repeat_until(client, Scanner(client).both, jobs=4)


@pytest.mark.parametrize("stall", [control.NEVER_STARTS, control.NEVER_ENDS])
def test_a_stalled_side_queue_holds_up_neither_jobs_nor_the_exit(scanner, faults, stall):
    client = scanner.client
    await_probe(client)
    faults.polling = stall

    def has_stalled():
        for _ in range(16):
            scanner.in_shared_memory()
        await_rest(client)
        return polling(client)["state"] == "stalled"

    eventually(has_stalled)
    scanner.in_place()
    assert "a polling kernel has not ended" in scanner.daemon.log()
    assert client.status()["device"]["resets"] == 0
    scanner.daemon.stop()


def test_polling_starts_anew_after_a_lost_device(scanner, faults):
    client = scanner.client
    job = await_job_in_silence(scanner, faults)
    faults.polling, faults.lost = control.LOST_RECEIPT, control.FINISH
    assert receive(job)["status"] in ("ok", "device_lost")
    eventually(lambda: client.ask("read", buffer=scanner.buffer, size=4)["status"] != "ok")
    faults.polling = 0
    await_probe(client)
    assert_refused(client.ask("read", buffer=scanner.buffer, size=4), "buffer_lost")
    repeat_until(client, scanner.in_shared_memory, jobs=4)


def test_a_kernel_that_fails_its_probe_serves_nobody(start_faulty, faults, cache):
    faults.polling = control.WRONG_RESULT
    daemon = start_faulty(*POLLING, env=cache)
    with Neighbour(daemon.dir) as neighbour:
        eventually(lambda: polling(neighbour)["state"] == "failed")
        for _ in range(100):
            neighbour.assert_served()
        assert polling(neighbour)["jobs"] == 0
    assert "gave its probe a wrong answer" in daemon.log()
