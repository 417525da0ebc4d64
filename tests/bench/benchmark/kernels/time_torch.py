"""Times PyTorch's kernels. baselines.py describes this program's input and output."""

import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

# PyTorch has few kernels for unsigned types, and the signed ones do the same work.
DTYPES = {
    "u8": torch.uint8,
    "i8": torch.int8,
    "u16": torch.int16,
    "i16": torch.int16,
    "u32": torch.int32,
    "i32": torch.int32,
    "u64": torch.int64,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
WORDS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# These two match the keys that vkmill-bench draws.
FEW_KEYS, ZIPF_OCTAVES = 16, 24
WARM_RUNS = 3
# PyTorch takes seconds on some shapes, so warming and repeating each stop after this long.
TIME_LIMIT_NS = 200e6
# The holding kernel spins for about half a millisecond, in which Python queues one call.
HOLD_CYCLES = 1_000_000

Call = Callable[[], object]


def gpu_ns(call: Call) -> float:
    """Times a call behind a kernel that holds the device, so that Python's time is left out."""
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda._sleep(HOLD_CYCLES)
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e6


def cpu_ns(call: Call) -> float:
    start = time.perf_counter_ns()
    call()
    return time.perf_counter_ns() - start


def samples(clock: Callable[[Call], float], call: Call, most: int) -> list[float]:
    taken: list[float] = []
    while len(taken) < most and sum(taken) < TIME_LIMIT_NS:
        taken.append(clock(call))
    return taken


def make_keys(kind: str, count: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    """Draws keys from the same distribution as vkmill-bench's keys of that kind."""

    def words(length: int) -> torch.Tensor:
        octets = torch.randint(256, (length * dtype.itemsize,), dtype=torch.uint8, device=device)
        return octets.view(WORDS[dtype.itemsize])

    if kind == "normal":
        normal = torch.rand(4, count, dtype=torch.float64, device=device).sum(0) / 2 - 1
        if dtype.is_floating_point:
            return (normal * 4).to(dtype)
        return (normal * 2.0 ** (8 * dtype.itemsize - 1)).to(WORDS[dtype.itemsize]).view(dtype)
    if kind in ("equal", "few"):
        values = words(FEW_KEYS if kind == "few" else 1)
        bits = values[torch.randint(len(values), (count,), device=device)]
    elif kind == "low-entropy":
        bits = words(count) & words(count) & words(count) & words(count)
    elif kind == "zipf":
        ranks = torch.exp2(torch.rand(count, device=device) * ZIPF_OCTAVES).long()
        bits = words(2**ZIPF_OCTAVES + 1)[ranks]
    else:
        bits = words(count)
    finite = bits.view(dtype).isfinite()
    keys = torch.where(finite, bits, bits ^ (1 << (8 * dtype.itemsize - 2))).view(dtype)
    return keys.sort().values if kind == "sorted" else keys


def is_right(x: torch.Tensor, axis: int, k: int, keys: torch.Tensor, indices: torch.Tensor) -> bool:
    """Checks a stable sort, or with `k` a top-k, whose equal keys may come in any order."""
    x, keys, indices = (tensor.movedim(axis, -1) for tensor in (x, keys, indices))
    earlier, later = keys[..., :-1], keys[..., 1:]
    if k:
        ordered = (earlier >= later).all() & ((x > keys[..., -1:]).sum(-1) < k).all()
    else:
        stable = (earlier == later) & (indices[..., :-1] < indices[..., 1:])
        ordered = ((earlier < later) | stable).all()
    return bool(ordered) and bool(torch.equal(x.gather(-1, indices), keys))


def measure(line: str, device: str) -> float:
    repeats, operation, dtype_name, axis_text, offset, kind, k_text, *lengths = line.split()
    dtype, shape, k = DTYPES[dtype_name], [int(length) for length in lengths], int(k_text)
    axis = None if axis_text == "all" else int(axis_text)
    first = int(offset) // dtype.itemsize
    memory = torch.empty(first + math.prod(shape), dtype=dtype, device=device)
    if kind != "none":
        memory[first:] = make_keys(kind, math.prod(shape), dtype, device)
    else:
        memory = memory.uniform_(-4, 4) if dtype.is_floating_point else memory.random_()
    x = memory[first:].view(shape)
    sum_dtype = dtype if dtype.is_floating_point or dtype.itemsize >= 4 else torch.int64
    # Each result is dropped at once, so PyTorch's allocator gives every run the same output.
    call: Callable[[], Any] = {
        "scan": lambda: torch.cumsum(x, axis, dtype=sum_dtype),
        "sum": lambda: torch.sum(x, axis, dtype=sum_dtype),
        "max": lambda: torch.amax(x, () if axis is None else axis),
        "argmax": lambda: torch.argmax(x, axis),
        "softmax": lambda: torch.softmax(x, axis),
        "argsort": lambda: torch.sort(x, dim=axis, stable=True),
        "topk": lambda: torch.topk(x, k, dim=axis),
    }[operation]
    if kind != "none" and not is_right(x, int(axis_text), k, *call()):
        raise RuntimeError("wrong result")
    clock = gpu_ns if device == "cuda" else cpu_ns
    samples(clock, call, WARM_RUNS)
    return statistics.median(samples(clock, call, int(repeats)))


def main() -> None:
    # The device stays untouched until the cases arrive, since vkmill is timed on it before that.
    device, *lines = sys.stdin.read().splitlines()
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    print(torch.cuda.get_device_name() if device == "cuda" else "the CPU")
    print("PyTorch", torch.__version__)
    for line in lines:
        try:
            print(round(measure(line, device)))
        except RuntimeError as error:
            print(str(error).partition("\n")[0])


if __name__ == "__main__":
    main()
