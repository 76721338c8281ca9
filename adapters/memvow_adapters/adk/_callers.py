"""Serves ADK's own two memory tools, which a service can recognise only by the call stack.

ADK gives a service no run context. If the tools' code moves, nothing is recognised, and each tool
behaves as it does with any other service.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import NoReturn

from google.adk.tools.load_memory_tool import load_memory
from google.adk.tools.preload_memory_tool import PreloadMemoryTool
from google.adk.tools.tool_context import ToolContext

from memvow import MemvowError

_TOOLS = (
    (load_memory.__code__, "load_memory"),
    (PreloadMemoryTool.process_llm_request.__code__, "preload_memory"),
)


def calling_tool() -> tuple[str, ToolContext] | tuple[None, None]:
    """The name and the context of the tool that called the service, with only ADK between them.

    An application's wrapper may filter the entries, add another service's, or change the user.
    """
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith("google.adk."):
        for code, name in _TOOLS:
            if frame.f_code is code and (context := frame.f_locals.get("tool_context")):
                return name, context
        frame = frame.f_back
    return None, None


class Failure:
    """For `preload_memory`, which swallows a search's error but not one from reading its result."""

    def __init__(self, error: MemvowError) -> None:
        self._error = error

    @property
    def memories(self) -> NoReturn:
        raise self._error
