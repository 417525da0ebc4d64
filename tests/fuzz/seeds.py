"""Writes the fuzz targets' first inputs, to a directory for each under the one given."""

import itertools
import struct
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

Map = Mapping[str, object]


def pack(value: object) -> bytes:
    """Packs numbers 64 bits wide, so that changing one byte can make any of them large."""
    match value:
        case bool():
            return b"\xc3" if value else b"\xc2"
        case int():
            return struct.pack(">Bq", 0xD3 if value < 0 else 0xCF, value)
        case float():
            return struct.pack(">Bd", 0xCB, value)
        case str():
            return bytes([0xA0 + len(value)]) + value.encode()
        case bytes():
            return bytes([0xC4, len(value)]) + value
        case list():
            return bytes([0x90 + len(value)]) + b"".join(map(pack, value))
        case dict():
            return bytes([0x80 + len(value)]) + b"".join(map(pack, sum(value.items(), ())))
    raise TypeError(value)


def tensor(dtype: str, *shape: int, **more: object) -> Map:
    return {"dtype": dtype, "shape": list(shape), "buffer": 1, "offset": 0, **more}


def step(operation: str, inputs: Map, outputs: str = "out", **options: object) -> Map:
    places = {name: {"buffer": 10 + i, "offset": 0} for i, name in enumerate(outputs.split())}
    return {"operation": operation, "inputs": inputs, "outputs": places, "options": options}


def steps_on(floats: Map, integers: Map) -> Iterator[Map]:
    """Yields every operation and option, on two tensors of one shape."""
    x, keys = {"x": floats}, {"x": integers}
    yield step("scan", x, op="sum", axis=-1, exclusive=True, reverse=False, initial=1.5)
    yield step("scan", keys, op="max", axis=0, initial=7, out_dtype="u64")
    yield step("reduce", x, op="mean", axis=0, keepdims=True, out_dtype="f16")
    yield step("reduce", keys, op="argmax")
    yield step("softmax", x, axis=0, log=True, temperature=0.5, masked_zero=True)
    yield step("softmax", {**x, "mask": floats}, out_dtype="bf16")
    yield step("copy", x, out_dtype="f16")
    yield step("sort", keys, "keys", axis=0, descending=True, bits="4:20")
    yield step("sort", {**x, "values": integers}, "keys indices values", out_dtype="i64")
    yield step("histogram", keys, bins=300, out_dtype="u32")
    yield step("histogram", keys, bits="8:16", tile=512)
    yield step("topk", x, "keys indices", k=2, axis=-1, smallest=False)
    yield step("gather", {**x, "indices": integers}, axis=-1, out_dtype="f32")
    yield step("map", {"a": floats, "b": integers}, op="lt")
    yield step("map", {"a": integers}, op="add", scalar=3, out_dtype="i64")
    yield step("compact", {**x, "mask": integers})
    yield step("runs", keys, out_dtype="u32")
    yield step("searchsorted", {**x, "queries": floats}, right=True)
    yield step("map", {"a": integers, "b": integers}, op="floordiv")
    yield step("map", {"a": floats}, op="log1p")
    yield step("where", {"condition": integers, "a": floats, "b": integers})
    yield step("where", {"condition": floats, "a": integers}, scalar=-1, out_dtype="f32")
    yield step("arange", {}, length=5000, start=-3, step=0.5, out_dtype="f32")
    yield step("fill", {}, value=7, length=5000, out_dtype="u16")
    yield step("scatter", {**x, "indices": integers, "values": floats}, "out counts", op="add")
    yield step("scatter", {**keys, "indices": integers}, op="assign", axis=0, scalar=1)


def chains() -> Iterator[list[Map]]:
    floats, integers = tensor("f32", 5000), tensor("u32", 5000)
    for one in steps_on(floats, integers):
        yield [one]
    packed = tensor("u32", 6, 70, 40, pack_axis=-1, pack_lanes=4)
    for one in steps_on(tensor("f32", 6, 70, 40, strides=[3, 18, 2000]), packed):
        yield [one]
    kept = [step("compact", {"x": x, "mask": integers}, "") for x in (floats, integers)]
    for one in steps_on({"step": 0}, {"step": 1, "output": "out"}):
        yield [*kept, one]
    cut: Map = {"x": floats, "segments": tensor("u32", 33)}
    yield [step("scan", cut, op="sum", reverse=False, exclusive=False)]
    yield [step("reduce", cut, op="logsumexp")]
    yield [step("softmax", cut, log=False)]
    yield [step("sort", {**cut, "values": integers}, "keys indices values")]
    yield [step("runs", {"x": integers}), step("reduce", {**cut, "segments": {"step": 0}})]
    constant = {"step": 0, "shape": [5000], "strides": [0]}
    fused = [step("fill", {}, "", value=2), step("map", {"a": floats, "b": constant}, "", op="mul")]
    yield [*fused, step("reduce", {"x": {"step": 1}})]
    yield [*fused, step("scan", {"x": {"step": 1}})]
    yield [*fused, step("compact", {"x": {"step": 1}, "mask": {"step": 1}})]
    view = {"step": 0, "shape": [20, 30], "strides": [1, 20], "offset": 8}
    yield [step("scan", {"x": integers}), step("sort_offset", {"counts": view}, out_dtype="u64")]
    yield [{**step("sort", {"x": integers}), "outputs": {"keys": integers}}]
    yield [
        {
            **step("copy", {"x": tensor("u32", 6, 70, 40)}),
            "outputs": {"out": {**packed, "buffer": 2}},
        }
    ]
    yield [{**step("scan", {"x": floats}), "outputs": {"out": {"buffer": 9, "new": True}}}]
    room = tensor("f32", 900, strides=[2], buffer=2)
    yield [{**kept[0], "outputs": {"out": room}}, step("scan", {"x": {"step": 0}}, "")]
    yield [step("scan", {"x": {"dtype": "u8", "shape": [4], "data": b"1234"}}, "")]


def to_prepare(value: object, positions: Iterator[int]) -> object:
    """Gives each tensor in a buffer the next position among a prepared run's operands."""
    if isinstance(value, list):
        return [to_prepare(item, positions) for item in value]
    if not isinstance(value, dict):
        return value
    if "buffer" not in value:
        return {key: to_prepare(item, positions) for key, item in value.items()}
    rest = {key: item for key, item in value.items() if key not in ("buffer", "offset")}
    return {**rest, "operand": next(positions)}


def requests() -> Iterator[bytes]:
    def request(command: str, **keys: object) -> bytes:
        return pack({"version": 1, "id": 1 << 40, "command": command, **keys})

    for steps in chains():
        yield request("run", steps=steps)
        yield request("prepare", program=3, steps=to_prepare(steps, itertools.count()))
    yield struct.pack("<BBhI5Q", 0xC1, 3, -1, 0, 2, 1, 1000, 1, 0)
    scan = [step("scan", {"x": tensor("i8", 100)})]
    yield request("run", steps=scan, after=4, stats=True, priority=-1, deadline_us=1000)
    yield request("describe", steps=[step("copy", {"x": {"dtype": "f64", "shape": []}}, "")])
    yield request("write", buffer=1, offset=8, data=b"1234")
    yield request("read", buffer=1, offset=8, size=9 << 20)
    yield request("transfer", to=1, to_offset=0, size=4, from_offset=8, **{"from": 2})
    yield request("read", buffer=1, size=8, continues=True)
    yield request("reserve", sizes=[64, 9 << 20], scratch_bytes=256)
    yield request("free", buffer=1)
    yield request("publish", buffer=1, name="table", dtype="u16", shape=[2, 3], replace=True)
    yield request("cancel", job=4)
    yield from (request(command, size=64) for command in ("alloc", "share"))
    yield from (request(command, name="table") for command in ("open", "remove", "list"))
    yield from (request(command, name="table") for command in ("lock", "unlock"))
    yield request("publish", buffer=1, name="mask", logical_type="bool")
    yield request("open", stamp=5)
    yield from (request(command) for command in ("list", "hello", "status", "stop"))


def scripts() -> Iterator[bytes]:
    """Yields scripts for ring.c. The server's action follows each poll that finds a request."""
    poll, late_poll, idle, flush, sleep = b"\0\0", b"\0\x64", b"\1", b"\4", b"\6"
    hold, receive = flush + b"\1", b"\5\xff\xff"

    def send(size: int, flags: int = 0) -> bytes:
        return struct.pack("<BHB", 3, size, flags)

    def reply(size: int) -> bytes:
        return flush + struct.pack("<BH", 0, size)

    for script in (
        send(20, 1) + sleep + poll + reply(30) + poll + idle + receive + late_poll,
        send(500) + send(0) + poll + hold + hold + b"\2\1\0\1" + poll + receive,
        send(40000) + poll + poll + flush + poll + reply(50000) + poll + idle + receive + poll,
        send(9) + poll + reply(40000) + b"\x09\0\0\x90\0" + poll,
        send(9) + b"\x0a\0\4" + b"\xff" * 8 + poll,
        b"\7\1\0\0\2\0" + poll,
        b"\x08\0\x40\0\0" + poll + reply(1) + b"\x08\1" + b"\xff" * 8 + poll,
    ):
        yield bytes(2) + script + idle + idle


def files() -> Iterator[bytes]:
    """Yields inputs for files.c: its options, and then the file."""
    plain = bytes(5)
    for version, descr, order in (1, "<f4", False), (2, ">i2", True), (3, "|b1", False):
        header = repr({"descr": descr, "fortran_order": order, "shape": (2, 3)}).encode()
        length = len(header).to_bytes(2 if version == 1 else 4, "little")
        data = bytes(range(6 * int(descr[2])))
        yield plain + b"\x93NUMPY" + bytes([version, 0]) + length + header + data
    for dtype in range(1, 13):
        yield bytes([0, 2, dtype, 0, 0]) + bytes(range(100, 116))
        yield bytes([0, 3, dtype, 0, 0]) + b"1\n+2.0\n3e1\n"
    yield bytes([7, 0, 8, 0, 0, 2, 2, 3, 2, 8, 4, 9, 4]) + bytes(12)
    yield bytes([1, 4, 0, 0, 0, 2, 3, 2]) + b"1,2,3\r\n4,5,6\r\n"
    yield bytes([8, 5, 0, 3, 1, 2]) + b"title\na\t1.5\n# 1\t2\nTotal:\t-inf\n"
    yield bytes([16, 0, 0, 0]) + b'cost\xef\xbb\xbfSales 2024\n\nname;cost;n\n"a\n""b";1.250;2,5\n'
    yield bytes([64, 4, 0, 0, 2, 1, 2, 0, 1]) + b'item,2020\npen,"1.234,5"\nink,NA\n'
    yield bytes([64, 3, 0, 0, 0, 0, 0, 2, 4]) + "a\tb\r\n#1\t2\r\n3\t\r\n".encode("utf-16")
    yield bytes([128, 4, 0, 0, 1]) + b'shop,n\n"a, ""b",1\n007,2\nNA,3\n=1,4\n,5\n007,6\n'
    for text in (
        '"a" "b"\n"1" 1.5 NA\n',
        "% konect\n0,1,2\n1,5,3\n",
        "# x y\n1 2\n3  nan\n",
        ",a,b\n0,1,2\n1,n/a,#DIV/0!\n",
        "flag\ntrue\nFALSE\n",
        "1,234\n5,678\n",
        "9223372036854775808|1.#INF\n\u22121|5 kg\n",
    ):
        yield plain + text.encode()


def main() -> None:
    for target, inputs in ("request", requests()), ("ring", scripts()), ("files", files()):
        directory = Path(sys.argv[1], target)
        directory.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (directory / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
