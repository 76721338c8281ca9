"""A channel between the middleware and the store, for the length of one tool call.

`BaseStore.put` returns nothing, so a tool cannot know that its write was refused.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from memvow import Outcome


@dataclass
class ToolCall:
    writes_for_model: bool
    outcomes: list[Outcome] = field(default_factory=list)


running: ContextVar[ToolCall | None] = ContextVar("memvow_langgraph_tool_call", default=None)


@contextmanager
def watch(*, writes_for_model: bool) -> Iterator[ToolCall]:
    call = ToolCall(writes_for_model)
    token = running.set(call)
    try:
        yield call
    finally:
        running.reset(token)
