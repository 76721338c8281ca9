"""Keeps a task under `akickoff` from blocking the event loop.

CrewAI calls memory synchronously even there, so the slow calls answer with a stand-in. The search
runs before the model call, which is in a worker thread. The extraction joins the queued save, which
the task then awaits.
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from crewai.context import get_current_task_id
from crewai.hooks.contexts import InterceptionContext
from crewai.memory.types import MemoryMatch, MemoryRecord
from crewai.memory.unified_memory import Memory as CrewAIMemory

from memvow_adapters._support import NO_MATCH

Search = Callable[[], list[MemoryMatch]]


@dataclass(repr=False)
class _Step:
    task: Any
    runner: asyncio.Task[Any]
    mark: str = field(default_factory=lambda: f"memvow-search-{uuid4().hex}")
    search: Search | None = None
    saver: CrewAIMemory | None = None


_step: ContextVar[_Step | None] = ContextVar("memvow_crewai_step", default=None)


class _StandIn(MemoryMatch):
    def format(self) -> str:
        return self.record.content


class Unextracted(str):
    """A finished task, whose facts are still to be extracted."""


def begin(task: Any) -> None:
    """Note that `task` starts, if an event loop runs it."""
    if runner := _runner():
        _step.set(_Step(task, runner))


def put_off_search(query: str, search: Search) -> list[MemoryMatch] | None:
    """A stand-in for the matches, if this is CrewAI's search for the running task's prompt."""
    if (step := _on_the_loop()) is None or step.search or query != step.task.description:
        return None
    step.search = search
    return [_StandIn(record=MemoryRecord(content=step.mark), score=0)]


def with_matches(text: str) -> str:
    """`text`, with the matches in place of their stand-in."""
    if (step := _step.get()) and step.search and step.mark in text:
        matches = "\n".join(match.format() for match in step.search())
        return text.replace(step.mark, matches or NO_MATCH)
    return text


def put_off_extraction(content: str, memory: CrewAIMemory) -> list[str] | None:
    """A stand-in for the facts, if this is CrewAI's extraction from the running task's result."""
    if (step := _on_the_loop()) is None or not content.startswith(f"Task: {step.task.description}"):
        return None
    step.saver = memory
    return [Unextracted(content)]


def end(context: InterceptionContext) -> None:
    """Have the task await its save, which the crew would otherwise wait for on the loop."""
    if (step := _on_the_loop()) is None or (memory := step.saver) is None:
        return
    task, own = step.task, step.task.callback

    async def callback(output: object) -> None:
        task.callback = own
        await asyncio.to_thread(memory.drain_writes)
        if own and inspect.isawaitable(result := own(output)):
            await result

    task.callback, step.saver = callback, None


def _on_the_loop() -> _Step | None:
    # A task that failed never reports its end.
    if (step := _step.get()) and get_current_task_id() == str(step.task.id):
        return step if step.runner is _runner() else None
    return None


def _runner() -> asyncio.Task[Any] | None:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None
