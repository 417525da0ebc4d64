"""vkmill's functions for asyncio: `await vkmill.aio.sort(x)`.

Each call waits in a thread of the loop's default executor, since copying a large array would
hold up the loop as much as the wait.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

import vkmill

from ._client.waiting import cancelled, check_cancelled
from ._core.calls import ArrayFunction

P = ParamSpec("P")
T = TypeVar("T")


async def run(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Awaits any function that uses vkmill.

    Cancelling the task withdraws the job that it waits for. The task ends once the function has,
    so nothing writes to the function's arrays afterwards.
    """
    started, stop = threading.Event(), threading.Event()

    def call() -> T:
        started.set()
        cancelled.set(stop)
        check_cancelled()
        return function(*args, **kwargs)

    loop = asyncio.get_running_loop()
    future = loop.run_in_executor(None, contextvars.copy_context().run, call)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        stop.set()
        if not started.is_set():
            future.cancel()
        ended = asyncio.gather(future, return_exceptions=True)
        while not ended.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.shield(ended)
        raise


@overload
def _awaitable(function: ArrayFunction[P]) -> Callable[P, Coroutine[Any, Any, Any]]: ...
@overload
def _awaitable(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]: ...
def _awaitable(function: Callable[..., Any]) -> Callable[..., Coroutine[Any, Any, Any]]:
    @functools.wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Any:
        return await run(function, *args, **kwargs)

    call.__module__ = __name__
    return call


# Each public function of vkmill but these has a coroutine function of the same name here.
_SYNCHRONOUS = {"lazy", "published", "require_gpu", "using"}

if not TYPE_CHECKING:
    for _name in vkmill.__all__:
        if _name not in _SYNCHRONOUS and inspect.isfunction(getattr(vkmill, _name)):
            globals()[_name] = _awaitable(getattr(vkmill, _name))

if TYPE_CHECKING:
    # Type checkers cannot run that loop. A function that is listed here keeps its exact signature
    # for them, and any other one has the loose signature of __getattr__.
    def __getattr__(name: str) -> Callable[..., Coroutine[Any, Any, Any]]: ...

    add = _awaitable(vkmill.add)
    argmax = _awaitable(vkmill.argmax)
    argmin = _awaitable(vkmill.argmin)
    argsort = _awaitable(vkmill.argsort)
    bincount = _awaitable(vkmill.bincount)
    compute = _awaitable(vkmill.compute)
    count_digits = _awaitable(vkmill.count_digits)
    cumprod = _awaitable(vkmill.cumprod)
    cumsum = _awaitable(vkmill.cumsum)
    divide = _awaitable(vkmill.divide)
    empty = _awaitable(vkmill.empty)
    equal = _awaitable(vkmill.equal)
    exp = _awaitable(vkmill.exp)
    extract = _awaitable(vkmill.extract)
    greater = _awaitable(vkmill.greater)
    greater_equal = _awaitable(vkmill.greater_equal)
    less = _awaitable(vkmill.less)
    less_equal = _awaitable(vkmill.less_equal)
    log_softmax = _awaitable(vkmill.log_softmax)
    logical_and = _awaitable(vkmill.logical_and)
    logical_or = _awaitable(vkmill.logical_or)
    logsumexp = _awaitable(vkmill.logsumexp)
    max = _awaitable(vkmill.max)
    mean = _awaitable(vkmill.mean)
    min = _awaitable(vkmill.min)
    multiply = _awaitable(vkmill.multiply)
    not_equal = _awaitable(vkmill.not_equal)
    prod = _awaitable(vkmill.prod)
    resident = _awaitable(vkmill.resident)
    runs = _awaitable(vkmill.runs)
    scan = _awaitable(vkmill.scan)
    searchsorted = _awaitable(vkmill.searchsorted)
    softmax = _awaitable(vkmill.softmax)
    sort = _awaitable(vkmill.sort)
    sort_by_key = _awaitable(vkmill.sort_by_key)
    sort_offset = _awaitable(vkmill.sort_offset)
    status = _awaitable(vkmill.status)
    subtract = _awaitable(vkmill.subtract)
    sum = _awaitable(vkmill.sum)
    take = _awaitable(vkmill.take)
    take_along_axis = _awaitable(vkmill.take_along_axis)
    topk = _awaitable(vkmill.topk)
