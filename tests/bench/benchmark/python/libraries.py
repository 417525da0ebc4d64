"""The libraries that time_plain.py times, each behind the same few methods.

`put` moves a NumPy array to the library's device and `get` brings a result back. `wait` returns
once a result is computed. `on_ordinary` applies a function from a NumPy array to a new one.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

# Below this size, NumPy's one thread is quicker than dividing the work.
PARALLEL_ELEMENTS = 1 << 19


def sample_sort(threads: ThreadPoolExecutor, cores: int, x: Any) -> Any:
    """A sample sort: each thread sorts a part, and then gathers and sorts a range of keys."""
    parts = list(threads.map(np.sort, np.array_split(x, cores)))
    splitters = parts[0][np.arange(1, cores) * len(parts[0]) // cores]
    ranges = list(zip(*(np.split(p, p.searchsorted(splitters)) for p in parts), strict=True))
    result = np.empty_like(x)
    outs = np.split(result, np.cumsum([sum(map(len, pieces)) for pieces in ranges])[:-1])
    list(threads.map(lambda p, out: np.concatenate(p, out=out).sort(), ranges, outs))
    return result


class Vkmill:
    """The vkmill package."""

    def __init__(self) -> None:
        import vkmill

        self.library: Any = vkmill
        self.library.status()  # Connecting is not timed, just as a CUDA context is not.

    def put(self, x: Any) -> Any:
        return self.library.resident(x)

    def wait(self, result: Any) -> Any:
        return result.wait() if isinstance(result, self.library.Resident) else result

    def get(self, result: Any) -> Any:
        return np.asarray(result)

    def apply(self, name: str, x: Any, axis: int) -> Any:
        return getattr(self.library, name)(x, axis=axis)

    def on_ordinary(self, name: str, x: Any, axis: int) -> Any:
        return self.apply(name, x, axis)

    def exp(self, x: Any) -> Any:
        return self.library.exp(x)

    def dense(self, x: Any) -> Any:
        return x.copy()


class Torch:
    """Eager PyTorch on the GPU."""

    device = "cuda"

    def __init__(self) -> None:
        import torch

        self.library: Any = torch
        self.wait(self.put(np.zeros(1)))

    def put(self, x: Any) -> Any:
        return self.library.from_numpy(x).to(self.device)

    def wait(self, result: Any) -> Any:
        if self.device == "cuda":
            self.library.cuda.synchronize()
        return result

    def get(self, result: Any) -> Any:
        return result.cpu().numpy()

    def apply(self, name: str, x: Any, axis: int) -> Any:
        result = getattr(self.library, name)(x, dim=axis)
        return result.values if name == "sort" else result

    def on_ordinary(self, name: str, x: Any, axis: int) -> Any:
        return self.get(self.apply(name, self.put(x), axis))

    def exp(self, x: Any) -> Any:
        return x.exp()

    def dense(self, x: Any) -> Any:
        return x.contiguous()


class Cores(Torch):
    """PyTorch on all of the CPU's cores. PyTorch sorts and scans a vector on one core, so NumPy
    does those, in a thread for each core."""

    device = "cpu"

    def __init__(self) -> None:
        super().__init__()
        self.cores = len(os.sched_getaffinity(0))
        self.library.set_num_threads(self.cores)
        self.threads = ThreadPoolExecutor(self.cores)

    def apply(self, name: str, x: Any, axis: int) -> Any:
        if x.ndim > 1 or name not in ("sort", "cumsum"):
            return super().apply(name, x, axis)
        parallel = self.sort if name == "sort" else self.cumsum
        function = parallel if len(x) >= PARALLEL_ELEMENTS else getattr(np, name)
        return self.put(function(x.numpy()))

    def sort(self, x: Any) -> Any:
        return sample_sort(self.threads, self.cores, x)

    def cumsum(self, x: Any) -> Any:
        """A scan in two passes: each thread sums a part, and then scans it."""
        parts = np.array_split(x, self.cores)
        totals = np.array(list(self.threads.map(np.sum, parts)))
        result = np.empty(len(x), totals.dtype)

        def scan(part: Any, before: Any, out: Any) -> None:
            np.add(np.cumsum(part, out=out), before, out=out)

        outs = np.array_split(result, self.cores)
        list(self.threads.map(scan, parts, np.cumsum(totals) - totals, outs))
        return result


SIDES: dict[str, type[Vkmill] | type[Torch]] = {"vkmill": Vkmill, "torch": Torch, "cores": Cores}
Side = Vkmill | Torch
