"""Prints the Python package's public names for python.txt, each with its parameters.

A star marks a parameter that can only be given by its name.
"""

import inspect
from collections.abc import Iterator
from typing import Any

import vkmill
import vkmill.aio
import vkmill.dask


def public() -> Iterator[tuple[str, Any]]:
    yield from ((name, getattr(vkmill, name)) for name in vars(vkmill)["__all__"])
    yield from ((f"dask.{name}", getattr(vkmill.dask, name)) for name in vkmill.dask.__all__)
    for name, value in vars(vkmill.aio).items():
        if inspect.iscoroutinefunction(value):
            yield f"aio.{name}", None
    for kind in vkmill.Resident, vkmill.Lazy:
        yield from ((f"{kind.__name__}.{name}", None) for name in dir(kind) if name[0] != "_")


def shown(parameter: inspect.Parameter) -> str:
    star = "*" if parameter.kind is parameter.KEYWORD_ONLY else ""
    default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
    return f"{star}{parameter.name}{default}".replace(" ", "")


for name, value in public():
    parameters = inspect.signature(value).parameters if inspect.isfunction(value) else {}
    print(name, *map(shown, parameters.values()))
