"""Tests prepared programs, whose runs must give exactly what the ordinary requests give."""

import itertools
import random

import msgpack
import pytest
from lane import Lane, frame
from wire import (
    MIB,
    assert_refused,
    decode,
    eventually,
    prepared_run,
    resident,
    split_operands,
    step,
    tensor,
    unpack_reply,
    values_of,
)

ELEMENTS = 16
ITSELF = object()  # stands for a request's own id


def source_of(length, **options):
    return split_operands([step("scan", resident(1, length), {"buffer": 1}, **options)])[0]


class Repeater:
    """Scans three u32 from one place to another, in either form."""

    def __init__(self, client):
        self.client = client
        self.buffer = client.upload(range(ELEMENTS))
        self.first = client.call("hello")["id"]

    def steps(self, x=None, out=None):
        x = resident(self.buffer, 3, offset=0) | (x or {})
        return [step("scan", x, {"buffer": self.buffer, "offset": 16} | (out or {}))]

    def ask(self, is_prepared, x=None, out=None, **keys):
        keys = {"after": self.first, "deadline_us": 600_000_000} | keys
        if is_prepared:
            return self.client.repeat(self.steps(x, out), **keys)
        return self.client.ask("run", steps=self.steps(x, out), **keys)

    def run(self, **changes):
        reply = self.ask(True, **changes)
        assert reply == {"id": reply["id"], "status": "ok"}


@pytest.fixture
def repeater(daemon, connect, neighbour):
    with connect(daemon) as client:
        yield Repeater(client)


def freed(client):
    buffer = client.alloc(4 * ELEMENTS)
    client.call("free", buffer=buffer)
    return buffer


# Each change is a function of the repeater and of another connection's handle. Where the status is
# None, any of the bad_* statuses will do.
BAD_CHANGES = {
    "id 0": (None, lambda own, foreign: {"id": 0}),
    "used id": ("duplicate", lambda own, foreign: {"id": own.first, "after": own.first - 1}),
    "after itself": ("bad_argument", lambda own, foreign: {"after": ITSELF}),
    "high priority": ("bad_argument", lambda own, foreign: {"priority": 5}),
    "low priority": ("bad_argument", lambda own, foreign: {"priority": -300}),
    "input handle 0": (None, lambda own, foreign: {"x": {"buffer": 0}}),
    "output handle 0": (None, lambda own, foreign: {"out": {"buffer": 0}}),
    "foreign input": ("bad_handle", lambda own, foreign: {"x": {"buffer": foreign}}),
    "foreign output": ("bad_handle", lambda own, foreign: {"out": {"buffer": foreign}}),
    "freed input": ("bad_handle", lambda own, foreign: {"x": {"buffer": freed(own.client)}}),
    "small input": ("bad_argument", lambda own, foreign: {"x": {"buffer": own.client.alloc(11)}}),
    "small output": (
        "bad_argument",
        lambda own, foreign: {"out": {"buffer": own.client.alloc(27)}},
    ),
    "misaligned input": ("bad_argument", lambda own, foreign: {"x": {"offset": 2}}),
    "misaligned output": ("bad_argument", lambda own, foreign: {"out": {"offset": 17}}),
    "output inside input": ("bad_argument", lambda own, foreign: {"out": {"offset": 8}}),
    "input inside output": ("bad_argument", lambda own, foreign: {"x": {"offset": 20}}),
    "input past the end": ("bad_argument", lambda own, foreign: {"x": {"offset": 56}}),
    "output past the end": ("bad_argument", lambda own, foreign: {"out": {"offset": 56}}),
    "offset of 2^32": ("bad_argument", lambda own, foreign: {"out": {"offset": 2**32 + 16}}),
    "offset that wraps": ("bad_argument", lambda own, foreign: {"out": {"offset": 2**64 - 4}}),
}


@pytest.mark.parametrize("name", BAD_CHANGES)
def test_a_bad_run_is_refused_alike_in_both_forms(repeater, neighbour, name):
    status, choose = BAD_CHANGES[name]
    changes = choose(repeater, neighbour.buffer)

    def refusal(is_prepared):
        id = next(repeater.client.ids)
        own = {"id": id} | {key: id if new is ITSELF else new for key, new in changes.items()}
        reply = repeater.ask(is_prepared, **own)
        assert reply.pop("id") == own["id"]
        assert reply["status"] in (
            [status] if status else ["bad_message", "bad_argument", "bad_handle"]
        ), reply
        return reply

    ordinary = refusal(False)
    assert refusal(True) == ordinary
    repeater.run()  # From here on, the program has a plan.
    assert refusal(True) == ordinary
    repeater.run()
    assert repeater.client.download(repeater.buffer, 8) == [0, 1, 2, 3, 0, 1, 3, 7]


def test_good_repeats_use_their_new_handles_and_offsets(repeater):
    """The scans start at any alignment, and run both in place and between buffers."""
    client = repeater.client
    model = {repeater.buffer: list(range(ELEMENTS)), client.upload([9] * ELEMENTS): [9] * ELEMENTS}
    rng = random.Random(1)
    for _ in range(60):
        source, target = rng.choices(list(model), k=2)
        start = rng.randrange(ELEMENTS - 2)
        allowed = range(ELEMENTS - 2)
        end = rng.choice(
            [at for at in allowed if source != target or abs(at - start) not in (1, 2)]
        )
        repeater.run(
            x={"buffer": source, "offset": 4 * start}, out={"buffer": target, "offset": 4 * end}
        )
        sums = itertools.accumulate(model[source][start : start + 3])
        model[target][end : end + 3] = [total % 2**32 for total in sums]
    assert {buffer: client.download(buffer, ELEMENTS) for buffer in model} == model


def test_a_repeat_on_a_buffer_that_has_since_been_freed(repeater):
    for _ in range(3):
        repeater.run()
    repeater.client.call("free", buffer=repeater.buffer)
    successor = repeater.client.upload([5] * ELEMENTS)
    assert_refused(repeater.ask(True), "bad_handle")
    assert repeater.client.download(successor, ELEMENTS) == [5] * ELEMENTS


def test_a_plan_for_work_in_place_serves_no_other_request(start_daemon):
    """In place, a gather needs scratch for its whole result, which does not fit here."""
    with Lane(start_daemon("--max-memory", "40M", "--max-spill", "0").dir) as client:
        a, b = client.alloc(16 * MIB), client.alloc(16 * MIB)
        indices = resident(client.upload([0]), 4 * MIB, strides=[0])

        def gather(out):
            inputs = {"x": resident(a, 4 * MIB), "indices": indices}
            steps = [{"operation": "gather", "inputs": inputs, "outputs": {"out": {"buffer": out}}}]
            return client.repeat(steps)["status"]

        assert [gather(out) for out in (b, a, b, a, b)] == ["ok", "no_memory"] * 2 + ["ok"]


def test_the_long_reply_brings_stats_data_and_true_lengths(repeater):
    client, x = repeater.client, resident(repeater.buffer, 4)
    for _ in range(2):
        reply = client.repeat(repeater.steps(), stats=True, priority=-4)
        assert reply["stats"]["batch_jobs"] >= 1
        assert reply["steps"] == [{"outputs": {"out": {"dtype": "u32", "shape": [3]}}}]
    for offset, sums in (32, [8, 17, 27, 38]), (48, [12, 25, 39, 54]):
        reply = client.repeat([step("scan", x | {"offset": offset})])
        assert values_of(reply["steps"][0]["outputs"]["out"]) == sums
    target = client.alloc(16)
    for offset, kept in (0, [1, 2, 3]), (32, [8, 9, 10, 11]), (0, [1, 2, 3]):
        inputs = dict.fromkeys(("x", "mask"), x | {"offset": offset})
        steps = [{"operation": "compact", "inputs": inputs, "outputs": {"out": {"buffer": target}}}]
        assert client.repeat(steps)["steps"][0]["outputs"]["out"]["shape"] == [len(kept)]
        assert client.download(target, len(kept)) == kept


def test_runs_in_flight_keep_their_own_operands_and_their_order(repeater):
    """Each run makes a buffer from the last one's, and the number is given away behind them."""
    client = repeater.client
    jobs, source, after = [], repeater.buffer, 0
    for handle in range(1, 6):
        steps = [step("scan", resident(source, 4), {"buffer": handle, "new": True})]
        id = next(client.ids)
        jobs.append(client.send(client.packed_repeat(steps, id=id, after=after), id))
        source, after = handle, id
    if isinstance(client, Lane):
        client.call("prepare", program=0, steps=source_of(4, op="min"))
    assert [unpack_reply(recv())["status"] for recv in jobs] == ["ok"] * 5
    assert client.download(5, 4) == [0, 1, 7, 28]


def test_one_operand_may_stand_for_several_tensors(repeater):
    client, x = repeater.client, {"dtype": "u32", "shape": [3], "operand": 0}
    client.call("prepare", program=8191, steps=[step("scan", x, {"operand": 0})])
    for offset in 4, 16:
        run = prepared_run(next(client.ids), 8191, [(repeater.buffer, offset)])
        assert client.exchange(run)["status"] == "ok"
    assert client.download(repeater.buffer, 8) == [0, 1, 3, 6, 4, 9, 15, 7]


def test_a_run_can_expire(repeater):
    repeater.run()
    assert_refused(repeater.ask(True, deadline_us=0), "expired")


def test_a_plan_follows_its_output_between_host_and_device(daemon):
    """The length is one at which a scan may take another plan if its output is in host memory."""
    length = 70_000
    with Lane(daemon.dir) as client:
        x = resident(client.upload([1]), length, strides=[0])
        (shared, memory), on_device = client.share(4 * length), client.alloc(4 * length)
        for out in shared, on_device, shared:
            memory[:] = bytes(len(memory))
            assert client.repeat([step("scan", x, {"buffer": out})])["status"] == "ok"
            assert client.download(out, length) == list(range(1, length + 1))
        assert decode(memory[:8]) == [1, 2]


X = {"dtype": "u32", "shape": [4]}
BAD_PREPARES = {
    "no number": ("bad_message", "program", {"program": None}),
    "high number": ("too_large", "programs", {"program": 8192}),
    "no operand": ("bad_message", "operand", {"steps": [step("scan", X)]}),
    "high operand": ("too_large", "below 64", {"steps": [step("scan", X | {"operand": 64})]}),
    "a buffer": ("bad_message", "buffer", {"steps": [step("scan", X | {"buffer": 1})]}),
    "data": ("bad_message", "data", {"steps": [step("scan", tensor([1], operand=0))]}),
    "a bad axis": ("bad_argument", "axis", {"steps": source_of(4, axis=3)}),
    "long steps": ("too_large", "program_bytes", {"steps": source_of(4, op="sum") * 64}),
    "options of a run": ("bad_message", "stats", {"stats": True}),
}


@pytest.mark.parametrize("name", BAD_PREPARES)
def test_a_bad_prepare_is_refused(repeater, name):
    status, word, changes = BAD_PREPARES[name]
    keys = {"program": 5, "steps": source_of(4)} | changes
    client = repeater.client
    reply = client.ask("prepare", **{k: v for k, v in keys.items() if v is not None})
    assert_refused(reply, status, word)
    assert_refused(client.exchange(prepared_run(next(client.ids), 5, [])), "not_found", "5")


def test_only_a_prepare_takes_operand(repeater):
    steps = [step("scan", resident(repeater.buffer, 4), {"operand": 0})]
    assert_refused(repeater.client.ask("run", steps=steps), "bad_message", "operand")


def test_a_malformed_run_is_refused(repeater, neighbour):
    client = repeater.client
    repeater.run()
    places = [(repeater.buffer, 0), (repeater.buffer, 32)]

    def packed(program=0, operands=places):
        return prepared_run(next(client.ids), program, operands)

    for size in 1, 16, 31:
        reply = client.exchange(packed()[:size])
        assert_refused(reply, "bad_message", "too short")
        assert reply["id"] == 0
    assert_refused(client.exchange(packed()[:-1]), "bad_message", "31 bytes")
    assert_refused(client.exchange(packed(operands=places * 33)), "bad_message", "64 operands")
    assert_refused(client.exchange(b"\xc1\x04" + packed()[2:]), "bad_message", "flags 0x4")
    for operands in [], places[:1], places * 2:
        assert_refused(client.exchange(packed(operands=operands)), "bad_message", "takes 2")
    for program in 1, 8191, 8192, 2**32 - 1:
        assert_refused(client.exchange(packed(program)), "not_found", str(program))
    assert_refused(neighbour.exchange(prepared_run(next(neighbour.ids), 0, places)), "not_found")
    assert client.download(repeater.buffer, ELEMENTS)[8:] == list(range(8, ELEMENTS))


def test_connections_share_equal_steps_but_not_numbers(daemon, connect):
    def held(client):
        user = client.status()["user"]
        return user["program_bytes"], user["plan_bytes"]

    def run(client, program):
        buffer = client.upload([3, 1, 4])
        message = prepared_run(next(client.ids), program, [(buffer, 0)] * 2)
        assert client.exchange(message)["status"] == "ok"
        return client.download(buffer, 3)

    with connect(daemon) as first:
        eventually(lambda: held(first) == (0, 0))
        with connect(daemon) as second:
            first.call("prepare", program=1, steps=source_of(3))
            assert run(first, 1) == [3, 4, 8]
            once = held(first)
            second.call("prepare", program=2, steps=source_of(3))
            assert (run(second, 2), held(first)) == ([3, 4, 8], once)
            first.call("prepare", program=1, steps=source_of(3, op="max"))
            assert (run(first, 1), run(second, 2)) == ([3, 3, 4], [3, 4, 8])
            both = held(first)
        eventually(lambda: all(0 < now < most for now, most in zip(held(first), both, strict=True)))


def in_bulk(client, messages):
    """Sends the messages, with up to 100 in flight, and returns the statuses."""
    statuses, messages = [], iter(messages)
    while some := list(itertools.islice(messages, 100)):
        client.write(b"".join(map(frame, some)))
        statuses += [unpack_reply(client.take())["status"] for _ in some]
    return statuses


def long_chain(number, length=1):
    """Passes a u32 through many steps, in a source of nearly 4 KiB that differs for each number."""
    x = {"dtype": "u32", "shape": [length], "strides": [number], "operand": 0}
    links = [step("scan", {"step": i}, op="max", axis=0) for i in range(60)]
    return [step("copy", x), *links, step("copy", {"step": 60}, {"operand": 1})]


def prepares(client, numbers, **keys):
    for number in numbers:
        steps = long_chain(number, **keys)
        yield msgpack.packb(client.message("prepare", program=number, steps=steps))


def test_plans_past_the_limit_are_made_again(start_daemon):
    """Each of these programs has a plan of over 100 KiB. Being empty, they need no kernel."""
    with Lane(start_daemon().dir) as client:
        numbers, buffer = range(1, 500), client.upload([3, 1, 4])
        scan = [step("scan", resident(buffer, 3), {"buffer": buffer})]
        assert client.repeat(scan)["status"] == "ok"
        assert set(in_bulk(client, prepares(client, numbers, length=0))) == {"ok"}
        runs = (prepared_run(next(client.ids), n, [(buffer, 0)] * 2) for n in [*numbers, 1, 2, 3])
        assert set(in_bulk(client, runs)) == {"ok"}
        assert 47 * MIB < client.status()["user"]["plan_bytes"] <= 48 * MIB
        assert client.repeat(scan)["status"] == "ok"
        assert client.download(buffer, 3) == [3, 7, 15]


@pytest.mark.slow
def test_a_user_at_the_limit_can_still_run_and_replace(start_daemon):
    with Lane(start_daemon().dir) as client:
        limit = client.call("hello")["limits"]["user_program_bytes"]
        statuses = in_bulk(client, prepares(client, range(1, 8192)))
        kept = statuses.count("ok")
        assert statuses == ["ok"] * kept + ["no_memory"] * (8191 - kept)
        assert limit - 4200 < client.status()["user"]["program_bytes"] <= limit
        refused = client.ask("prepare", program=0, steps=long_chain(9000))
        assert_refused(refused, "no_memory", "user_program_bytes")
        client.call("prepare", program=kept, steps=long_chain(9000))
        client.assert_served()
