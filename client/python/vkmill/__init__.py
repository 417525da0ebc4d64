"""NumPy's scans, reductions, sorts and softmaxes, on a GPU that all of a machine's processes share.

    >>> import vkmill
    >>> vkmill.cumsum([1, 2, 3, 4])
    array([ 1,  3,  6, 10])

The first call finds a daemon, or starts one. A function returns a NumPy array, unless it is given
a resident or a lazy array: see `resident` and `lazy`. Where a function takes `out`, that is a NumPy
or resident array for the result, and may overlap the inputs.

`vkmill.aio` has the same functions for asyncio, and `vkmill.dask` has them for Dask arrays.
"""

# Imports point one way: _methods, _numpy_dispatch, _ops and _named, _core, _client, _host, _errors.
import importlib as _importlib
import typing as _typing

from . import _methods, _native, _numpy_dispatch
from ._client.connection import *
from ._core import origins as _origins
from ._core.arrays import *
from ._core.chains import *
from ._core.memory import *
from ._errors import *
from ._named import *
from ._ops.creation import *
from ._ops.elementwise import *
from ._ops.linalg import *
from ._ops.moments import *
from ._ops.moving.joining import *
from ._ops.moving.scattering import *
from ._ops.nans import *
from ._ops.piecewise import *
from ._ops.reductions import *
from ._ops.scans import *
from ._ops.selection import *
from ._ops.softmax import *
from ._ops.sorting import *
from ._ops.summaries.grouping import *
from ._ops.summaries.histograms import *
from ._ops.summaries.quantiles import *

__version__ = _native.version
_methods.install()

if _typing.TYPE_CHECKING:
    from . import aio as aio
else:
    # A type checker follows the imports above, but would take a computed list as an empty one.
    __all__ = [_name for _name in dir() if not _name.startswith("_")]
    _origins.public_names.update(__all__)
    _numpy_dispatch.functions.update({_name: globals()[_name] for _name in __all__})
    # Pickles and tracebacks then name no private module.
    for _name in __all__:
        globals()[_name].__module__ = __name__

    def __getattr__(name):
        # These two are imported on first use, since they take far longer than all the rest.
        if name in ("aio", "dask"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
