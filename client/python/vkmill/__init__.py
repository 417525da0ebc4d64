"""NumPy's scans, reductions, sorts and softmaxes, on a GPU that all of a machine's processes share.

    >>> import vkmill
    >>> vkmill.cumsum([1, 2, 3, 4])
    array([ 1,  3,  6, 10])

The first call finds a daemon, or starts one. `vkmill.aio` has the same functions for asyncio, and
`vkmill.dask` has them for Dask arrays.
"""

import importlib
from typing import TYPE_CHECKING

from . import _dispatch as _dispatch
from . import _native
from ._client.connection import require_gpu, status, using
from ._core.arrays import DeviceArray, Lazy, Resident
from ._core.chains import compute, lazy
from ._core.memory import empty, resident
from ._errors import (
    ArgumentError,
    DeniedError,
    DeviceError,
    Error,
    ExistsError,
    NoDaemonError,
    NotFoundError,
    OutOfBoundsError,
    OutOfMemoryError,
)
from ._named import named, published
from ._ops.elementwise import (
    add,
    divide,
    equal,
    exp,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_or,
    multiply,
    not_equal,
    subtract,
)
from ._ops.folds import (
    argmax,
    argmin,
    cumprod,
    cumsum,
    logsumexp,
    max,
    mean,
    min,
    prod,
    scan,
    sort_offset,
    sum,
)
from ._ops.selection import bincount, count_digits, extract, take, take_along_axis
from ._ops.softmax import log_softmax, softmax
from ._ops.sorting import argsort, runs, searchsorted, sort, sort_by_key, topk

__version__ = _native.version
__all__ = [
    "ArgumentError",
    "DeniedError",
    "DeviceArray",
    "DeviceError",
    "Error",
    "ExistsError",
    "Lazy",
    "NoDaemonError",
    "NotFoundError",
    "OutOfBoundsError",
    "OutOfMemoryError",
    "Resident",
    "add",
    "argmax",
    "argmin",
    "argsort",
    "bincount",
    "compute",
    "count_digits",
    "cumprod",
    "cumsum",
    "divide",
    "empty",
    "equal",
    "exp",
    "extract",
    "greater",
    "greater_equal",
    "lazy",
    "less",
    "less_equal",
    "log_softmax",
    "logical_and",
    "logical_or",
    "logsumexp",
    "max",
    "mean",
    "min",
    "multiply",
    "named",
    "not_equal",
    "prod",
    "published",
    "require_gpu",
    "resident",
    "runs",
    "scan",
    "searchsorted",
    "softmax",
    "sort",
    "sort_by_key",
    "sort_offset",
    "status",
    "subtract",
    "sum",
    "take",
    "take_along_axis",
    "topk",
    "using",
]

# Pickles and tracebacks then name nothing private.
for _name in __all__:
    globals()[_name].__module__ = __name__

if TYPE_CHECKING:
    from . import aio as aio
else:

    def __getattr__(name):
        # These take far longer to import than all the rest.
        if name in ("aio", "dask"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
