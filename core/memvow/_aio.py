"""`Memory`'s verbs as coroutines."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from memvow_contracts import Scope

from ._memory import Memory

P = ParamSpec("P")
T = TypeVar("T")


class _Listing(Coroutine[Any, Any, list[T]], Generic[T]):
    """A coroutine that gives a list, and that `async for` accepts too."""

    def __init__(self, coroutine: Coroutine[Any, Any, list[T]]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, list[T]]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *details: Any) -> Any:
        return self._coroutine.throw(*details)

    def close(self) -> None:
        self._coroutine.close()

    async def __aiter__(self) -> AsyncIterator[T]:
        for item in await self._coroutine:
            yield item


def _threaded(
    verb: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate[AsyncMemory, P], Coroutine[Any, Any, T]]:
    async def run(self: AsyncMemory, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(verb, self._memory, *args, **kwargs)

    functools.update_wrapper(run, verb)
    return run


def _listed(
    verb: Callable[Concatenate[Memory, P], Iterator[T]],
) -> Callable[Concatenate[AsyncMemory, P], _Listing[T]]:
    def run(self: AsyncMemory, /, *args: P.args, **kwargs: P.kwargs) -> _Listing[T]:
        return _Listing(asyncio.to_thread(lambda: list(verb(self._memory, *args, **kwargs))))

    functools.update_wrapper(run, verb)
    return run


class AsyncMemory:
    """`Memory.aio`: each verb runs in a worker thread. Those that iterate give lists."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def including(self, *scopes: Scope) -> AsyncMemory:
        """As `Memory.including`."""
        return AsyncMemory(self._memory.including(*scopes))

    remember = _threaded(Memory.remember)
    remember_many = _threaded(Memory.remember_many)
    get = _threaded(Memory.get)
    records = _listed(Memory.records)
    recall = _threaded(Memory.recall)
    context = _threaded(Memory.context)
    render = _threaded(Memory.render)
    screen = _threaded(Memory.screen)
    correct = _threaded(Memory.correct)
    history = _threaded(Memory.history)
    why = _threaded(Memory.why)
    conflicts = _threaded(Memory.conflicts)
    resolve = _threaded(Memory.resolve)
    approve = _threaded(Memory.approve)
    reject = _threaded(Memory.reject)
    mark_stale = _threaded(Memory.mark_stale)
    pin = _threaded(Memory.pin)
    unpin = _threaded(Memory.unpin)
    sweep = _threaded(Memory.sweep)
    delete = _threaded(Memory.delete)
    forget = _threaded(Memory.forget)
    replay = _threaded(Memory.replay)
    tombstones = _listed(Memory.tombstones)
    allow = _threaded(Memory.allow)
    erase = _threaded(Memory.erase)
    events = _listed(Memory.events)
    verify = _threaded(Memory.verify)
