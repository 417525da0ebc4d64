"""The rows of the whole jobs' report, with their targets."""

from typing import NamedTuple

# The titles of the sides, in the order in which they run.
SIDES = {
    "vkmill": "vkmill",
    "torch": "PyTorch",
    "compiled": "torch.compile",
    "duckdb": "DuckDB",
    "numpy": "NumPy",
}
# A target may also be a share of the speed at which the GPU reads its memory.
LIMIT = "limit"


class Row(NamedTuple):
    """A job, whose speed should be at least `target` times that of the side `baseline`."""

    title: str
    baseline: str
    target: float
    sides: tuple[str, ...] = ("vkmill", "torch", "duckdb", "numpy")
    # The job whose baselines this one shares, because only vkmill's code differs.
    like: str = ""


JOBS = {
    "expression": Row("lazy `((a-b)*(a-b)*0.5+a).sum()`, 2^26 f32", LIMIT, 0.7, tuple(SIDES)),
    "filter": Row("lazy `v[k < t].sum()`, 10^8 rows", "torch", 2),
    "where": Row("lazy `v.sum(where=k < t)`", "torch", 2, like="filter"),
    "few-groups": Row("group and sum, 10^8 rows, 100 groups", "duckdb", 35),
    "many-groups": Row("the same, 10^6 groups", "duckdb", 100),
    "nearest": Row("nearest 10 of 10^6 x 384 f32", "torch", 0.9, ("vkmill", "torch", "numpy")),
    "bincount": Row("`bincount` of 2^26 i32 in 10^6 bins", "torch", 1),
}
