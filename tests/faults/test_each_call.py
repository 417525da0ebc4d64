"""Makes each allocation and each Vulkan call fail in turn, from the daemon's start to its end.

A call fails the first time that each chain of callers reaches it, or with VKMILL_FULL=1 each of the
first four times. Rounds go on until one finds no new chain.
"""

import contextlib
import os
import re
import subprocess

import msgpack
import pynng
import pytest
from connected import Neighbour
from control import KIND_HOST, KIND_VULKAN
from daemons import StartFailed
from lane import Lane, memfd
from observe import await_holdings, baseline
from wire import (
    MIB,
    PATIENCE_SECONDS,
    Client,
    count_copies,
    decode,
    encode,
    prepared_run,
    resident,
    split_operands,
    step,
    tensor,
    values_of,
)

FULL = os.environ.get("VKMILL_FULL") == "1"
VALUES, SUMS = [3, 1, 4], [3, 4, 8]
CHAIN = [
    {
        "operation": "compact",
        "inputs": {"x": tensor([3, 9, 1, 4]), "mask": tensor([1, 0, 1, 1], "u8")},
    },
    step("scan", {"step": 0}),
]
EXPECTED_ERRORS = {"no_memory", "device_lost", "buffer_lost"}


class Refused(Exception):
    pass


def ask(client, command, **keys):
    """Returns the reply, or raises Refused. A request that was not even read has the id 0."""
    reply = client.exchange(msgpack.packb(client.message(command, **keys)))
    if reply["status"] == "ok":
        return reply
    lost_name = reply["status"] == "not_found" and "reset" in reply["message"]
    assert reply["status"] in {*EXPECTED_ERRORS, "stopping"} or lost_name, reply
    raise Refused


def run(client, steps, **keys):
    return ask(client, "run", steps=steps, **keys)["steps"][-1]["outputs"]["out"]


def scan_inline(client):
    for stats in False, False, False, False, False, True:
        assert values_of(run(client, [step("scan", tensor(VALUES))], stats=stats)) == SUMS


def chain(client):
    assert values_of(run(client, CHAIN)) == SUMS


def buffers(client):
    buffer = ask(client, "alloc", size=2 * MIB)["buffer"]
    ask(client, "write", buffer=buffer, data=encode(VALUES))
    run(client, [step("scan", resident(buffer, 3), {"buffer": buffer})])
    ask(client, "publish", buffer=buffer, name="sums", replace=True)
    opened = ask(client, "open", name="sums")["buffer"]
    assert decode(ask(client, "read", buffer=opened, size=MIB)["data"][:16]) == [*SUMS, 0]


def new_buffer(client):
    run(client, [step("scan", tensor(VALUES), {"buffer": 1, "new": True})])
    assert decode(ask(client, "read", buffer=1, size=12)["data"]) == SUMS


def reserved(client):
    steps = [count_copies(resident(1, 1), 3)]
    scratch = ask(client, "describe", steps=steps)["scratch_bytes"]
    x, _ = ask(client, "reserve", sizes=[4, 2 * MIB], scratch_bytes=scratch)["buffers"]
    ask(client, "write", buffer=x, data=encode([0]))
    assert values_of(run(client, [count_copies(resident(x, 1), 3)])) == [3]


def prepared(client):
    buffer = ask(client, "alloc", size=12)["buffer"]
    steps, operands = split_operands([step("scan", resident(buffer, 3), {"buffer": buffer})])
    ask(client, "prepare", program=0, steps=steps)
    for _ in range(2):
        ask(client, "write", buffer=buffer, data=encode(VALUES))
        reply = client.exchange(prepared_run(next(client.ids), 0, operands))
        assert reply["status"] in {"ok", *EXPECTED_ERRORS, "stopping"}, reply
        if reply["status"] == "ok":
            assert decode(ask(client, "read", buffer=buffer, size=12)["data"]) == SUMS


def shared(client):
    with memfd(4096) as file:
        file.write(encode(VALUES))
        client.ring(file)
        reply = client.exchange(msgpack.packb(client.message("share", size=12)), 1)
        assert reply["status"] in {"ok", *EXPECTED_ERRORS, "stopping"}, reply
        if reply["status"] == "ok":
            x = resident(reply["buffer"], 3)
            run(client, [step("scan", x, x)])
            assert decode(os.pread(file.fileno(), 12, 0)) == SUMS


def open_lane(daemon):
    lane = Lane(daemon.dir, greet=False)
    try:
        reply = lane.greet(b"\x81\xa4lane\x01", lane.file)
        if reply["status"] == "ok":
            return lane
        assert reply["status"] in EXPECTED_ERRORS, reply
        raise Refused
    except BaseException:
        lane.close()
        raise


def open_nng(daemon):
    """Connects with a short timeout, which is the only sign that the daemon has dropped it."""
    client = Client(daemon.url)
    client.socket.send_timeout = 1000
    return client


def exercise(daemon):
    """Each piece of work ends in the right answer, an expected error, or its connection's end."""
    uses = scan_inline, chain, buffers, new_buffer, reserved, prepared, shared
    work = [(open_lane, each) for each in uses]
    for connect, use in [*work, (open_nng, scan_inline)]:
        ends = (Refused, ConnectionError, FileNotFoundError, pynng.NNGException)
        with contextlib.suppress(*ends), connect(daemon) as client:
            use(client)


def check_neighbour(neighbour, buffer, kind):
    reply = neighbour.ask("read", buffer=buffer, size=12)
    if kind == KIND_HOST or reply["status"] == "ok":
        assert decode(reply["data"]) == VALUES
    else:
        assert reply["status"] == "buffer_lost", reply
        neighbour.call("free", buffer=buffer)
        buffer = neighbour.upload(VALUES)
    neighbour.ask("remove", name="sums")
    neighbour.assert_served()
    return buffer


def gives_up(daemon):
    """True if the driver has failed while the daemon was replacing its device."""
    log = daemon.log()
    return log.count("resetting the device") > log.count("the device is back") and (
        "restarting" in log or re.search(r"error: (?!.*resetting)(?!kernel )", log)
    )


def serve_until_nothing_fails(daemon, faults, kind):
    """Returns early if the daemon gives up on its device, as only the driver can make it."""
    faults.kind = 0
    with Neighbour(daemon.dir) as neighbour:
        buffer = neighbour.upload(VALUES)
        before, injected = baseline(neighbour), None
        while injected != faults.injected:
            injected = faults.injected
            faults.round += 1
            faults.kind = kind
            exercise(daemon)
            faults.kind = 0
            try:
                buffer = check_neighbour(neighbour, buffer, kind)
            except (AssertionError, ConnectionError):
                if kind == KIND_HOST or not gives_up(daemon):
                    raise
                return
            await_holdings(neighbour, before)


@pytest.mark.parametrize("kind", [KIND_HOST, KIND_VULKAN], ids=["allocations", "vulkan"])
def test_each_call_fails_in_turn(start_faulty, faults, kind):
    faults.failures = 4 if FULL else 1
    log, injected = "", None
    while injected != faults.injected:
        injected = faults.injected
        faults.round += 1
        faults.kind = kind
        try:
            daemon = start_faulty(validate=FULL)
        except StartFailed as failure:
            assert failure.status == 1 and "vkmilld: error: " in failure.log, failure.log
            log += failure.log
            continue
        serve_until_nothing_fails(daemon, faults, kind)
        if gives_up(daemon):
            daemon.process.kill()
            daemon.process.wait()
        else:
            faults.kind = kind
            daemon.process.terminate()
            assert daemon.process.wait(PATIENCE_SECONDS) == 0, daemon.log()
        log += daemon.log()
    assert "Sanitizer" not in log and "runtime error" not in log, log
    failed = set(re.findall(r"^injected: (\w+)$", log, re.MULTILINE))
    if kind == KIND_HOST:
        assert failed >= {"malloc", "calloc", "tsearch", "mmap", "nng_msg_alloc", "reallocarray"}
    else:
        assert failed >= {
            "vkCreateDevice",
            "vkCreateComputePipelines",
            "vkQueueSubmit",
            "vkMapMemory",
        }


def test_every_call_that_can_fail_is_wrapped(bin_dir):
    """Vulkan's header says which of the functions that the daemon loads return a VkResult."""

    def symbols(*words):
        command = ["nm", "--format=just-symbols", *words]
        return set(re.findall(r"^\w+", subprocess.check_output(command, text=True), re.MULTILINE))

    header = subprocess.check_output(
        ["cc", "-E", "-"], input="#include <vulkan/vulkan.h>", text=True
    )
    fallible = set(re.findall(r"VkResult +(vk\w+)\(", header))
    fallible |= {"malloc", "calloc", "realloc", "reallocarray", "strdup", "aligned_alloc", "mmap"}
    used = symbols(bin_dir / "vkmilld") & fallible
    assert len(used) > 20
    assert {f"__wrap_{name}" for name in used} <= symbols(
        bin_dir.parent / "tests/bin/vkmilld-faulty"
    )
