"""Runs the store's blocking calls off the event loop, a few at a time, in order of arrival."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# A write that holds the store's lock competes with every running call for the GIL. With many of
# them, it crawls, and all other writes queue behind it.
_TURNS = 8
# A call that takes longer is waiting for a lock or a disk, or is large. Others then go ahead.
_TURN_SECONDS = 0.25
_THREADS = 40


class Workers:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_TURNS)
        self._threads = ThreadPoolExecutor(_THREADS, "memvow-server")

    async def run(self, call: Callable[..., T], *arguments: object) -> T:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        async with self._turns:
            result = loop.run_in_executor(self._threads, context.run, call, *arguments)
            await asyncio.wait([result], timeout=_TURN_SECONDS)
        return await result
