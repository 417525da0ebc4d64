"""record.py BIN_DIR >>messages.jsonl, records messages to the daemon in $VKMILL_ADDRESS.

Prints conversations for test_released.py to replay, a line of JSON each: the bytes that this
release's library sends for some commands, and some direct requests, with the daemon's replies.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgpack
import pynng

Exchanges = list[tuple[bytes, bytes]]
Message = dict[str, Any]

FILES = {"x": "3 1 4 1", "rows": "1 2\n3 4", "mask": "1 0 0 1", "cuts": "0 1 4", "up": "1 3 5"}
COMMANDS = [
    "scan x --op max --exclusive --reverse --initial 2 --out-dtype i32 --priority 1 --deadline 60",
    "scan x --segments cuts",
    "sort-offset rows --dtype u32",
    "reduce rows --op argmax --axis 0 --keepdims",
    "softmax mask --dtype f32 --mask mask --temperature 0.5",
    "sort x --descending --values mask --values-out moved.txt",
    "sort x --dtype u32 --bits 0:2 --indices",
    "topk x -k 2",
    "histogram x --bins 5 --tile 2",
    "histogram x --bins 2",
    "gather x mask",
    "map x --op mul --scalar -3",
    "compact x mask",
    "runs mask",
    "searchsorted up x --right",
    "where mask x --scalar -1",
    "arange --length 3 --start 1 --step 0.5",
    "fill --value 7 --length 2 --out-dtype u8",
    "copy rows --out-dtype bf16",
    "put kept rows",
    "reduce @kept",
    "ls",
    "get kept",
    "rm kept kept",
    "status",
]


def record_command(words: list[str], program: Path, url: str) -> Exchanges:
    exchanges = []
    with tempfile.TemporaryDirectory() as home:
        for name, text in FILES.items():
            Path(home, name).write_text(text)
        between = f"ipc://{home}/between"
        with (
            pynng.Rep0(listen=between, recv_timeout=100) as front,
            pynng.Req0(dial=url) as back,
            subprocess.Popen([program, "--connect", between, *words], cwd=home, stdout=2) as client,
        ):
            while client.poll() is None:
                try:
                    request = front.recv()
                except pynng.Timeout:
                    continue
                back.send(request)
                exchanges.append((request, back.recv()))
                front.send(exchanges[-1][1])
    return exchanges


def record_direct_requests(url: str) -> Exchanges:
    exchanges: Exchanges = []
    with pynng.Req0(dial=url) as daemon:

        def ask(command: str, **keys: Any) -> Message:
            message = {"version": 1, "id": len(exchanges) + 1, "command": command, **keys}
            daemon.send(request := msgpack.packb(message))
            exchanges.append((request, daemon.recv()))
            reply: Message = msgpack.unpackb(exchanges[-1][1])
            return reply

        ask("hello")
        first, second = (ask("alloc", size=8)["buffer"] for _ in range(2))
        ask("write", buffer=first, offset=2, data=b"\1\2\3\4")
        ask("transfer", **{"from": first}, to=second, size=4, from_offset=2, to_offset=4)
        ask("read", buffer=second, offset=4, size=4)
        x = {"dtype": "u8", "shape": [4], "strides": [2], "buffer": second, "offset": 1}
        chain = [
            {"operation": "compact", "inputs": {"x": x, "mask": x}, "outputs": {"out": {}}},
            {"operation": "reduce", "inputs": {"x": {"step": 0, "output": "out"}}},
        ]
        ask("describe", steps=chain)
        ask("run", steps=chain, stats=True, after=1)
        ask("cancel", job=1)
        ask("publish", buffer=first, name="bytes")
        ask("publish", buffer=second, name="bytes")
        ask("write", buffer=first, data=b"")
        ask("remove", name="bytes")
        ask("free", buffer=first)
        ask("free", buffer=first)
        ask("read", buffer=second, size=1 << 30)
        ask("alloc", size=1 << 60)
        ask("alloc", size="large")
        ask("hello", version=0)
        ask("hello", id=1)
    return exchanges


def show(name: str, exchanges: Exchanges) -> None:
    pairs = [[request.hex(), reply.hex()] for request, reply in exchanges]
    print(json.dumps({"name": name, "exchanges": pairs}))


def main() -> None:
    program = Path(sys.argv[1], "vkmill").resolve()
    url = f"ipc://{os.environ['VKMILL_ADDRESS']}/rpc.sock"
    show("by hand", record_direct_requests(url))
    for command in COMMANDS:
        # The library's own `hello` comes first each time.
        show(command, record_command(command.split(), program, url)[1:])


if __name__ == "__main__":
    main()
