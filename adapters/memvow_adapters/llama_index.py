"""memvow for LlamaIndex: a block for `Memory(memory_blocks=[...])`, and its tools."""

# No `from __future__ import annotations`: LlamaIndex finds a tool's Context by its annotation.
import asyncio
from collections.abc import Sequence
from typing import Any

from memvow import Draft, InvalidScope, Memory, Scope, Store, strip_context
from memvow_adapters._support import (
    Binding,
    MemoryTools,
    ScopeSource,
    check_counts,
    described,
    extra,
    redrawn,
)
from memvow_contracts import Actor

with extra("llama-index"):
    from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
    from llama_index.core.memory import BaseMemoryBlock
    from llama_index.core.tools import FunctionTool
    from llama_index.core.workflow import Context
    from pydantic import PrivateAttr

__all__ = ["MemvowMemoryBlock"]


class MemvowMemoryBlock(BaseMemoryBlock[str]):
    """Puts a user's memories in the prompt, and keeps the messages that leave the chat history.

    Args:
        store: The memvow store. The caller closes it.
        scope: A `Scope`, or a function from the `Memory`'s session id to one.
        **fields: `budget`, `roles`, and LlamaIndex's own, such as `accept_short_term_memory`.
    """

    name: str = "memvow"
    budget: int = 1000
    """The most tokens of memory to add; 0 adds none."""
    roles: tuple[MessageRole, ...] = (MessageRole.USER,)
    """Whose messages are kept. A reply can repeat a memory, and so outlive its deletion."""

    _binding: Binding[str] = PrivateAttr()

    def __init__(self, store: Store, scope: ScopeSource[str], **fields: Any) -> None:
        check_counts(budget=fields.get("budget", 0))
        super().__init__(**fields)
        self._binding = Binding(store, scope, "a session id")

    def tools(self) -> list[FunctionTool]:
        """`remember`, `recall` and `forget`, for an agent. They act for the run's session."""

        async def remember(ctx: Context, text: str, label: str = "") -> str:
            tools = MemoryTools(await self._run_memory(ctx))
            return await asyncio.to_thread(tools.remember, text, label)

        async def recall(ctx: Context, query: str) -> str:
            return await asyncio.to_thread(MemoryTools(await self._run_memory(ctx)).recall, query)

        async def forget(ctx: Context, id: str) -> str:
            memory = await self._run_memory(ctx)
            result = await asyncio.to_thread(MemoryTools(memory).forget, id)
            # The running turn's tool results are not in the chat history yet.
            await asyncio.to_thread(_screen, memory, await ctx.store.get("scratchpad", default=[]))
            return result

        return [
            FunctionTool.from_defaults(async_fn=tool, name=tool.__name__, description=tool.__doc__)
            for tool in described(remember, recall, forget)
        ]

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        return await asyncio.to_thread(self._recall, messages or [], block_kwargs.get("session_id"))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        await asyncio.to_thread(self._keep, messages)

    def _recall(self, messages: list[ChatMessage], session_id: str | None) -> str:
        memory = self._memory(session_id)
        _screen(memory, messages)
        asked = (each.content or "" for each in reversed(messages) if each.role == MessageRole.USER)
        return memory.context(next(asked, ""), budget=self.budget).text

    def _keep(self, messages: list[ChatMessage]) -> None:
        by_session: dict[str | None, list[Draft]] = {}
        for message in messages:
            text = strip_context(message.content or "").strip()
            if text and message.role in self.roles:
                actor: Actor = "user" if message.role == MessageRole.USER else "model"
                draft = Draft(text, kind="message", actor=actor, trim=True)
                by_session.setdefault(message.additional_kwargs.get("session_id"), []).append(draft)
        for session_id, drafts in by_session.items():
            source = f"llama-index:{session_id}" if session_id else None
            self._memory(session_id).remember_many(drafts, source=source)

    async def _run_memory(self, ctx: Context) -> Memory:
        chat_memory = await ctx.store.get("memory", default=None)
        return self._memory(getattr(chat_memory, "session_id", None))

    def _memory(self, session_id: str | None) -> Memory:
        if session_id is None and not isinstance(self._binding.scope, Scope):
            raise InvalidScope(
                "the scope comes from the session id, and there is none; run the agent with "
                "memory=Memory.from_defaults(session_id=...)"
            )
        return self._binding.memory(session_id)


def _screen(memory: Memory, messages: Sequence[ChatMessage]) -> None:
    """Redraw the recalled memories in `messages`, in place.

    LlamaIndex has no hook for this, but it sends the model the very messages that it shows a block.
    """
    blocks = [
        each for message in messages for each in message.blocks if isinstance(each, TextBlock)
    ]
    fresh = redrawn(memory, (block.text for block in blocks))
    for block in blocks:
        block.text = fresh.get(block.text, block.text)
