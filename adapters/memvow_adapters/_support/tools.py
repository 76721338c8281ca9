"""The tools that a model gets, the same in every host."""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import unquote

from memvow import Draft, InvalidInput, LimitExceeded, Memory, Selector

from .notices import notice
from .screening import NO_MATCH

T = TypeVar("T")

TOOL_NAMES = ("remember", "recall", "forget")

_BLOCKS = ("pinned",)
_RECALL_BUDGET = 2000
_RECALL_COUNT = 10


class MemoryTools:
    """What the model got wrong, or may not do, is told to it. A failing store raises.

    Only `recall` repeats a memory, and only inside the fence, which `Memory.screen` can redraw.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    @classmethod
    def description(cls, name: str) -> str:
        return inspect.getdoc(getattr(cls, name)) or ""

    def remember(self, text: str, label: str = "") -> str:
        """Save one fact about the user for later conversations, as a short, complete sentence.

        Give a label only to set or replace the pinned note of that name, which is always shown.
        """
        pinned: dict[str, Any] = {"path": _BLOCKS, "key": label, "pinned": True} if label else {}
        try:
            draft = Draft(text, actor="model", trim=True, **pinned)
            try:
                (outcome,) = self._memory.remember_many([draft])
            except LimitExceeded:
                if not label:
                    raise
                return f"{self.remember(text)} It is not pinned: the pinned notes are full."
        except InvalidInput as error:
            return f"Not saved: {error}."
        saved = f"Its id is {outcome.id}." if outcome.stored else ""
        return f"{notice(outcome) or 'Saved.'} {saved}".strip()

    def recall(self, query: str) -> str:
        """Search what is remembered about the user. Each result shows its id."""
        try:
            found = self._memory.context(
                query, budget=_RECALL_BUDGET, k=_RECALL_COUNT, pinned=False
            )
        except InvalidInput as error:
            return f"Not searched: {error}."
        if found.left_out and not found.text:
            return "The matching memories are too long to show."
        return found.text or NO_MATCH

    def forget(self, id: str) -> str:
        """Forget one memory for good, by its id, when the user asks. It cannot be saved again."""
        try:
            record = self._memory.get(id) or self._memory.get(unquote(id).removeprefix("id="))
        except InvalidInput:
            record = None
        if record is None:
            return "No memory has that id. Use recall to find it."
        self._memory.forget(Selector(ids=[record.id]))
        return "Forgotten."


def tool_functions(get_memory: Callable[[], Memory]) -> list[Callable[..., str]]:
    """The tools as plain functions, for hosts that build a tool from a signature."""

    def remember(text: str, label: str = "") -> str:
        return MemoryTools(get_memory()).remember(text, label)

    def recall(query: str) -> str:
        return MemoryTools(get_memory()).recall(query)

    def forget(id: str) -> str:
        return MemoryTools(get_memory()).forget(id)

    return described(remember, recall, forget)


def described(*tools: Callable[..., T]) -> list[Callable[..., T]]:
    """`tools`, each with its namesake's description for a docstring."""
    for tool in tools:
        tool.__doc__ = MemoryTools.description(tool.__name__)
    return list(tools)


def off_the_loop(tool: Callable[..., str]) -> Callable[..., Awaitable[str]]:
    """`tool`, with the same name and signature, run in a worker thread."""

    @functools.wraps(tool)
    async def call(*args: Any, **kwargs: Any) -> str:
        return await asyncio.to_thread(tool, *args, **kwargs)

    return call
