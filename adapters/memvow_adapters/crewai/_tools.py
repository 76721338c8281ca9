"""The remember, recall and forget tools, as CrewAI tools."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from crewai.tools import BaseTool
from pydantic import PrivateAttr, create_model

from memvow import Memory
from memvow_adapters._support import MemoryTools

from . import _run

_ARGUMENTS = {"remember": "text", "recall": "query", "forget": "id"}


def never_cache(arguments: Any = None, result: Any = None) -> bool:
    """CrewAI's cache would replay a forgotten memory, or one user's to the next."""
    return False


class _MemoryTool(BaseTool):
    _get_memory: Callable[[], Memory] = PrivateAttr()

    def _run(self, *args: str, **kwargs: str) -> str:
        with _run.loudly():
            result: str = getattr(MemoryTools(self._get_memory()), self.name)(*args, **kwargs)
        return result

    async def _arun(self, *args: str, **kwargs: str) -> str:
        return await asyncio.to_thread(self._run, *args, **kwargs)


def memory_tools(get_memory: Callable[[], Memory], *, read_only: bool) -> list[BaseTool]:
    """The three tools, or only recall."""
    tools: list[BaseTool] = []
    for name in ["recall"] if read_only else _ARGUMENTS:
        fields: dict[str, Any] = {_ARGUMENTS[name]: (str, ...)}
        tool = _MemoryTool(
            name=name,
            description=MemoryTools.description(name),
            args_schema=create_model(name.title(), **fields),
            cache_function=never_cache,
        )
        tool._get_memory = get_memory
        tools.append(tool)
    return tools
