"""The rows of the parts `jobs` and `examples`."""

from typing import NamedTuple

# The titles of the sides, in the order in which they run.
SIDES = {
    "vkmill": "vkmill",
    "c": "C",
    "torch": "PyTorch",
    "compiled": "torch.compile",
    "duckdb": "DuckDB",
    "numpy": "NumPy",
}
OWN_SIDES = ("vkmill", "c")
# A target may also be a share of the speed at which the GPU reads its memory.
LIMIT = "limit"
USUAL_SIDES = ("vkmill", "torch", "duckdb", "numpy")


class Row(NamedTuple):
    """A job, whose speed should be at least `target` times that of any `baseline`."""

    title: str
    baseline: str = ""
    target: float = 0
    sides: tuple[str, ...] = USUAL_SIDES
    # The job whose baselines this one shares, because only vkmill's code differs.
    like: str = ""


JOBS = {
    "expression": Row(
        "lazy `((a-b)*(a-b)*0.5+a).sum()`, 2^26 f32", LIMIT, 0.7, (*USUAL_SIDES, "compiled")
    ),
    "filter": Row("lazy `v[k < t].sum()`, 10^8 rows", "torch", 2),
    "where": Row("lazy `v.sum(where=k < t)`", "torch", 2, like="filter"),
    "few-groups": Row("group and sum, 10^8 rows, 100 groups", "duckdb", 35),
    "many-groups": Row("the same, 10^6 groups", "duckdb", 100),
    "nearest": Row("nearest 10 of 10^6 x 384 f32", "torch", 0.9, ("vkmill", "torch", "numpy")),
    "bincount": Row("`bincount` of 2^26 i32 in 10^6 bins", "torch", 1),
}
EXAMPLES = {
    "csr": Row("32M edges to a CSR graph", sides=(*OWN_SIDES, "torch", "numpy")),
    "totals": Row("filter and sum 10^8 rows by 10^6 ids", sides=("c", *USUAL_SIDES)),
    "group_by": Row(
        "filter and sum 10^8 rows by 10^6 i64 keys", sides=(*OWN_SIDES, "torch", "duckdb")
    ),
    "top_p": Row("top-p sampling of 64 x 131,072 f32", sides=(*OWN_SIDES, "torch", "numpy")),
    "search": Row("32 searches of 10^6 x 384 f32, 4 workers", sides=("vkmill", "torch", "numpy")),
}
ROWS = JOBS | EXAMPLES
