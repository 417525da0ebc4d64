"""Scans, reductions, softmaxes and sorts of Dask arrays, each chunk on its worker's GPU.

These functions only build a graph, so the process that calls them needs no daemon.
"""

import importlib.util

if importlib.util.find_spec("dask") is None or importlib.util.find_spec("distributed") is None:
    raise ImportError("vkmill.dask needs Dask: install vkmill with its extra, as vkmill[dask]")

from ._reduce import argmax, argmin, logsumexp, max, mean, min, prod, sum
from ._scan import cumprod, cumsum, scan
from ._softmax import log_softmax, softmax
from ._sort import sort
from ._workers import Daemons

__all__ = [
    "Daemons",
    "argmax",
    "argmin",
    "cumprod",
    "cumsum",
    "log_softmax",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "scan",
    "softmax",
    "sort",
    "sum",
]
