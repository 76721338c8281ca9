"""Agent Framework's `ContextProvider` over a store."""

from __future__ import annotations

from typing import Any

from agent_framework import (
    AgentSession,
    ContextProvider,
    Message,
    SessionContext,
    SupportsAgentRun,
    tool,
)

from memvow import Draft, Store, strip_context
from memvow_adapters._support import (
    Binding,
    ScopeSource,
    check_counts,
    off_the_loop,
    tool_functions,
)

from ._screen import Screen, injection


class MemvowContextProvider(ContextProvider):
    """Long-term memory for `Agent(context_providers=[...])`.

    Args:
        store: The open store. It stays the caller's to close.
        scope: A `Scope`, or a function from the run's `AgentSession` to one.
        tools: Whether the model gets `remember`, `recall` and `forget`.
        capture: Whether the user's messages are stored after each run.
        k: The most memories to inject in a run.
        budget: The most tokens to inject in a run; 0 injects none.
        source_id: Tells this provider from the agent's others.
    """

    def __init__(
        self,
        store: Store,
        scope: ScopeSource[AgentSession],
        *,
        tools: bool = True,
        capture: bool = False,
        k: int = 10,
        budget: int = 1000,
        source_id: str = "memvow",
    ) -> None:
        self._binding = Binding(store, scope, "the run's session")
        check_counts(k=k, budget=budget)
        super().__init__(source_id)
        self._tools = tools
        self._capture = capture
        self._k = k
        self._budget = budget

    async def before_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        """Add the memories that fit the input, the tools, and the screen for each model call."""
        memory = self._binding.memory(session)
        query = "\n".join(_said(context))
        block = (await memory.aio.context(query, budget=self._budget, k=self._k)).text
        message = injection(self.source_id, block)
        if block:
            context.extend_messages(self, [message])
        context.extend_middleware(self.source_id, Screen(memory, self.source_id, message))
        if self._tools:
            functions = map(off_the_loop, tool_functions(lambda: memory))
            context.extend_tools(self.source_id, [tool(function) for function in functions])

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        """With `capture`, store what the user said, without any part that was forgotten."""
        if self._capture and (texts := _said(context)):
            await self._binding.memory(session).aio.remember_many(
                [Draft(text, kind="message", trim=True) for text in texts],
                source=f"agent-framework:{session.session_id}",
            )


def _said(context: SessionContext) -> list[str]:
    messages: list[Message] = context.input_messages
    texts = (strip_context(message.text).strip() for message in messages if message.role == "user")
    return [text for text in texts if text]
