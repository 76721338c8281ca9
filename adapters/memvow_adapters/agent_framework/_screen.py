"""Keeps stale memory out of each model call, without changing the session's history."""

from __future__ import annotations

import asyncio
import copy
import uuid
from collections.abc import Awaitable, Callable, Iterator

from agent_framework import ChatContext, ChatMiddleware, Content, Message

from memvow import Memory
from memvow_adapters._support import redrawn

_ID_PREFIX = "memvow-"


def injection(source_id: str, block: str) -> Message:
    """The message that carries `block`. Its id marks it, even in a history that stores it."""
    return Message("user", [block], message_id=f"{_ID_PREFIX}{source_id}-{uuid.uuid4().hex}")


def _injector(message: Message) -> str | None:
    id = message.message_id or ""
    return id.removeprefix(_ID_PREFIX).rpartition("-")[0] if id.startswith(_ID_PREFIX) else None


class Screen(ChatMiddleware):
    """Drops the provider's earlier injections, and redraws the memory blocks that remain."""

    def __init__(self, memory: Memory, source_id: str, current: Message) -> None:
        self._memory = memory
        self._source_id = source_id
        self._current_id = current.message_id

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        messages = [
            message
            for message in context.messages
            if _injector(message) != self._source_id or message.message_id == self._current_id
        ]
        # Another provider's block is of another scope, and is that provider's to redraw.
        texts = [
            text
            for message in messages
            if _injector(message) in (None, self._source_id)
            for content in message.contents
            for text in _texts(content)
        ]
        fresh = await asyncio.to_thread(redrawn, self._memory, texts)
        context.messages = [_redrawn_message(message, fresh) for message in messages]
        await call_next()


def _texts(content: Content) -> Iterator[str]:
    if content.type == "text" and content.text:
        yield content.text
    elif content.type == "function_result":
        if isinstance(content.result, str):
            yield content.result
        for item in content.items or ():
            yield from _texts(item)


def _redrawn_message(message: Message, fresh: dict[str, str]) -> Message:
    if not any(text in fresh for content in message.contents for text in _texts(content)):
        return message
    message = copy.copy(message)
    message.contents = [_redrawn(content, fresh) for content in message.contents]
    return message


def _redrawn(content: Content, fresh: dict[str, str]) -> Content:
    content = copy.copy(content)
    if content.type == "text" and content.text:
        content.text = fresh.get(content.text, content.text)
    elif content.type == "function_result":
        if isinstance(content.result, str):
            content.result = fresh.get(content.result, content.result)
        if content.items:
            content.items = [_redrawn(item, fresh) for item in content.items]
    return content
