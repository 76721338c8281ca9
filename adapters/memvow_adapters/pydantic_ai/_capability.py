"""The capability: relevant memories in each request, and the three memory tools."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import AgentDepsT, RunContext
from pydantic_ai.toolsets import FunctionToolset

from memvow import Memory, Store
from memvow_adapters._support import (
    Binding,
    MemoryTools,
    ScopeSource,
    check_counts,
    described,
)

from ._history import inject, screened


@dataclass
class MemvowMemory(AbstractCapability[AgentDepsT]):
    """Long-term memory for `Agent(capabilities=[...])`.

    Each model request gets the memories that fit the user's latest prompt, and the results of
    earlier memory tool calls are redrawn from the store, so that nothing removed is sent again.
    """

    store: Store = field(repr=False)
    scope: ScopeSource[RunContext[AgentDepsT]] = field(repr=False)
    """A `Scope`, or a function from the run's context to one."""
    _: KW_ONLY
    budget: int = 1000
    """The most tokens of memory to put in a request. 0 puts none."""
    tools: bool = True
    """Whether the model gets `remember`, `recall` and `forget`."""

    def __post_init__(self) -> None:
        self._binding = Binding(self.store, self.scope, "the run's context")
        check_counts(budget=self.budget)
        self._toolset = self._make_toolset() if self.tools else None

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent spec cannot describe an open store."""

    def _make_toolset(self) -> FunctionToolset[AgentDepsT]:
        # Pydantic AI runs plain functions in a worker thread.
        def remember(ctx: RunContext[AgentDepsT], text: str, label: str = "") -> str:
            return MemoryTools(self._binding.memory(ctx)).remember(text, label)

        def recall(ctx: RunContext[AgentDepsT], query: str) -> str:
            return MemoryTools(self._binding.memory(ctx)).recall(query)

        def forget(ctx: RunContext[AgentDepsT], id: str) -> str:
            return MemoryTools(self._binding.memory(ctx)).forget(id)

        return FunctionToolset(described(remember, recall, forget), id=self.id or "memvow")

    def get_toolset(self) -> FunctionToolset[AgentDepsT] | None:
        """The memory tools, unless `tools` is off."""
        return self._toolset

    async def before_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Replace the memory in the request with what the store holds now."""
        request_context.messages = await asyncio.to_thread(
            self._refreshed, request_context.messages, self._binding.memory(ctx)
        )
        return request_context

    def _refreshed(self, messages: Sequence[ModelMessage], memory: Memory) -> list[ModelMessage]:
        result = screened(messages, memory)
        if self.budget:
            inject(result, lambda query: memory.context(query, budget=self.budget).text)
        return result
