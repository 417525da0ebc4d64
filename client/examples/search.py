#!/usr/bin/env python3
"""Prints, for each query, the K rows of a matrix that have the greatest dot products with it.

A pool of workers answers the queries, and they all share one copy of the matrix on the GPU.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import vkmill


def name_of(path: str) -> str:
    """Returns a name that changes whenever the file does."""
    status = os.stat(path)
    return f"embeddings-{status.st_dev}-{status.st_ino}-{status.st_mtime_ns}"


def nearest(path: str, k: int, query: Any) -> Any:
    embeddings = vkmill.named.get_or_build(name_of(path), lambda: np.load(path))
    return vkmill.topk(embeddings @ query, k)[1].tolist()


def search(path: str, queries: Any, k: int, workers: int) -> None:
    name = name_of(path)
    try:
        with ProcessPoolExecutor(workers) as pool:
            for rows in pool.map(partial(nearest, path, k), queries):
                print(*rows)
    finally:
        vkmill.named.pop(name, None)  # A server would keep the name.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("embeddings", help="a .npy file with a row for each item")
    parser.add_argument("queries", help="a .npy file with a row for each query")
    parser.add_argument("-k", type=int, default=10, help="rows for each query (default: 10)")
    parser.add_argument("--workers", type=int, default=4, help="processes (default: 4)")
    options = parser.parse_args()
    try:
        queries = np.atleast_2d(np.load(options.queries))
        search(options.embeddings, queries, options.k, options.workers)
    except (OSError, EOFError, TypeError, ValueError, vkmill.Error) as error:
        sys.exit(f"search.py: {error}")


if __name__ == "__main__":
    main()
