"""The `create_agent` middleware."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from memvow import Store
from memvow_adapters._support import (
    ScopeSource,
    check_counts,
    notice,
    tool_functions,
)

from . import _tool_call as tool_call
from ._scopes import bind
from ._screening import screen

_LANGMEM_WRITE_TOOL = "manage_memory"

ToolResult = ToolMessage | Command[Any]


class MemvowMiddleware(AgentMiddleware[Any, Any]):
    """Gives a `create_agent` agent its user's memory. The checkpoint is never changed.

    Before each model call it adds the memories that fit the last user message to the system
    message, and brings earlier memory-tool results up to date. It tells the model when a tool's
    write to a `MemvowStore` was refused.

    Args:
        store: The memvow store. The caller closes it.
        scope: A `Scope`, or a function from the run's config to one.
        budget: The most tokens of memory to add; 0 adds none.
        tools: Whether to offer the model `remember`, `recall` and `forget`.
    """

    def __init__(
        self,
        store: Store,
        scope: ScopeSource[RunnableConfig],
        *,
        budget: int = 1000,
        tools: bool = True,
    ) -> None:
        check_counts(budget=budget)
        self._memory, self._budget = bind(store, scope), budget
        # In an async run, LangChain calls these in a worker thread that still sees the run.
        functions = tool_functions(self._memory) if tools else []
        self.tools = [StructuredTool.from_function(function) for function in functions]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Call the model with today's memory."""
        return handler(self._with_memory(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """`wrap_model_call`, reading the store in a worker thread."""
        return await handler(await asyncio.to_thread(self._with_memory, request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        """Run a tool, and add to its result what the store did not keep."""
        with tool_call.watch(writes_for_model=_is_langmem(request)) as call:
            return _with_notices(handler(request), call)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        """`wrap_tool_call`, for an async run."""
        with tool_call.watch(writes_for_model=_is_langmem(request)) as call:
            return _with_notices(await handler(request), call)

    def _with_memory(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        memory = self._memory()
        request = request.override(messages=screen(request.messages, memory, request.runtime.store))
        if self._budget == 0:
            return request
        asked = (each.text for each in reversed(request.messages) if isinstance(each, HumanMessage))
        block = memory.context(next(asked, ""), budget=self._budget).text
        if not block:
            return request
        system = request.system_message or SystemMessage("")
        return request.override(system_message=_appended(system, block))


def _appended(message: Any, text: str) -> Any:
    # Existing blocks stay as they are, and so do their cache marks.
    content = message.content
    if isinstance(content, str):
        content = f"{content}\n\n{text}" if content else text
    else:
        content = [*content, {"type": "text", "text": text}]
    return message.model_copy(update={"content": content})


def _is_langmem(request: ToolCallRequest) -> bool:
    return request.tool_call["name"] == _LANGMEM_WRITE_TOOL


def _with_notices(result: ToolResult, call: tool_call.ToolCall) -> ToolResult:
    notices = " ".join(dict.fromkeys(filter(None, map(notice, call.outcomes))))
    if not notices or not isinstance(result, ToolMessage):
        return result
    if call.writes_for_model and not any(outcome.stored for outcome in call.outcomes):
        return result.model_copy(update={"content": notices})  # langmem reported success
    amended: ToolMessage = _appended(result, notices)
    return amended
