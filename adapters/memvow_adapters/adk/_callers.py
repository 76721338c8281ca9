"""Serves ADK's own two memory tools, which a service can recognise only by the call stack.

ADK gives a service no run context. If the tools' code moves, nothing is recognised, and each tool
behaves as it does with any other service.
"""

from __future__ import annotations

import inspect
from types import CodeType
from typing import NoReturn

from google.adk.tools.load_memory_tool import load_memory
from google.adk.tools.preload_memory_tool import PreloadMemoryTool
from google.adk.tools.tool_context import ToolContext

from memvow import MemvowError

LOAD = load_memory.__code__
PRELOAD = PreloadMemoryTool.process_llm_request.__code__

_DEPTH = 6  # This module, the service, ADK's context and the tool, with room for a wrapper.


def context_of(tool: CodeType) -> ToolContext | None:
    """The context of `tool`, if it made the present call."""
    frame = inspect.currentframe()
    for _ in range(_DEPTH):
        if frame is None or frame.f_code is tool:
            return frame.f_locals.get("tool_context") if frame else None
        frame = frame.f_back
    return None


class Failure:
    """For `preload_memory`, which swallows a search's error but not one from reading its result."""

    def __init__(self, error: MemvowError) -> None:
        self._error = error

    @property
    def memories(self) -> NoReturn:
        raise self._error
