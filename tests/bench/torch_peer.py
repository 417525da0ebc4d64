"""Times PyTorch for compare.py: see peers.py for the exchange."""

import math
import statistics
import sys
import time
from collections.abc import Callable

import torch

# PyTorch has few kernels for unsigned types, and the signed ones do the same work.
DTYPES = {
    "u32": torch.int32,
    "i32": torch.int32,
    "u64": torch.int64,
    "i64": torch.int64,
    "f16": torch.float16,
    "f32": torch.float32,
    "f64": torch.float64,
}
WARM_RUNS = 3
# PyTorch takes seconds on some shapes, so warming and repeating each stop after this much.
PATIENCE_NS = 200e6
# About half a millisecond: ample for Python to queue one call behind it.
HOLD_CYCLES = 1_000_000

Call = Callable[[], object]


def gpu_ns(call: Call) -> float:
    """The call is queued behind a kernel that holds the device, so Python is not in its time."""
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
    while len(taken) < most and sum(taken) < PATIENCE_NS:
        taken.append(clock(call))
    return taken


def measure(line: str, device: str) -> float:
    repeats, operation, dtype_name, axis_text, offset, *lengths = line.split()
    dtype, shape = DTYPES[dtype_name], [int(length) for length in lengths]
    axis = None if axis_text == "all" else int(axis_text)
    first = int(offset) // dtype.itemsize
    memory = torch.empty(first + math.prod(shape), dtype=dtype, device=device)
    memory = memory.uniform_(-4, 4) if dtype.is_floating_point else memory.random_()
    x = memory[first:].view(shape)
    # Each result is dropped at once, so PyTorch's allocator gives every run the same output.
    call: Call = {
        "scan": lambda: torch.cumsum(x, axis, dtype=dtype),
        "sum": lambda: torch.sum(x, axis, dtype=dtype),
        "argmax": lambda: torch.argmax(x, axis),
        "softmax": lambda: torch.softmax(x, axis),
    }[operation]
    clock = gpu_ns if device == "cuda" else cpu_ns
    samples(clock, call, WARM_RUNS)
    return statistics.median(samples(clock, call, int(repeats)))


def main() -> None:
    # The device stays untouched until the cases arrive, for vkmill is timed on it before that.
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
