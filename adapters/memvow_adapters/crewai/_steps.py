"""Keeps a task under `akickoff` from blocking the event loop.

CrewAI calls memory synchronously even there, so the slow calls answer with a stand-in. The search
runs before the model call, which is in a worker thread. The extraction joins the queued save, which
the task then awaits. Only CrewAI's own two calls, known by their callers, ever get a stand-in.
"""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from crewai.context import get_current_task_id
from crewai.hooks.contexts import InterceptionContext
from crewai.memory.memory_scope import MemoryScope
from crewai.memory.types import MemoryMatch, MemoryRecord
from crewai.memory.unified_memory import Memory as CrewAIMemory
from crewai.utilities.i18n import I18N_DEFAULT

Search = Callable[[], list[MemoryMatch]]

HEADING = "Relevant memories:\n"
_VIEWS = (MemoryScope.recall.__code__, MemoryScope.extract_memories.__code__)


@dataclass(repr=False)
class _Step:
    task: Any
    mark: str = field(default_factory=lambda: f"(memvow is still to search: {uuid4().hex})")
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
    if _runner():
        _step.set(_Step(task))


def put_off_search(search: Search) -> list[MemoryMatch] | None:
    """A stand-in for the matches, if this is CrewAI's search for the running task's prompt."""
    if (step := _on_the_loop()) is None or _caller() != "_retrieve_memory_context":
        return None
    step.search = search
    return [_StandIn(record=MemoryRecord(content=step.mark), score=0)]


def with_matches(text: str) -> str:
    """`text`, with the matches in place of their stand-in."""
    if (step := _step.get()) and step.search and step.mark in text:
        if not (matches := "\n".join(match.format() for match in step.search())):
            text = text.replace(I18N_DEFAULT.slice("memory").format(memory=HEADING + step.mark), "")
        return text.replace(step.mark, matches)
    return text


def put_off_extraction(content: str, memory: CrewAIMemory) -> list[str] | None:
    """A stand-in for the facts, if this is CrewAI's extraction from the running task's result."""
    if (step := _on_the_loop()) is None or _caller() != "_save_to_memory":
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
    step = _step.get()
    return step if step and get_current_task_id() == str(step.task.id) and _runner() else None


def _caller() -> str:
    """The name of the function that called the memory, or a scope's view of it."""
    frame = sys._getframe(3)
    return (sys._getframe(4) if frame.f_code in _VIEWS else frame).f_code.co_name


def _runner() -> asyncio.Task[Any] | None:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None
