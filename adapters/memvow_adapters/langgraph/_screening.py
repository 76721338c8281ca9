"""Brings the memory-tool results in a conversation up to date, for one model call."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.store.base import BaseStore, Item

from memvow import InvalidInput, Memory, ScopeViolation
from memvow_adapters._support import redrawn

from . import _items as items
from ._scopes import as_namespace

_ITEM_FIELDS = {"namespace", "key", "value", "created_at", "updated_at"}


def screen(
    messages: Sequence[AnyMessage], memory: Memory, graph_store: BaseStore | None
) -> list[AnyMessage]:
    """Copies of `messages` whose memory-tool results show only what the store now holds."""
    texts = dict.fromkeys(
        text for message in messages if isinstance(message, ToolMessage) for text in _texts(message)
    )
    fresh: dict[str, str] = {}
    others = []
    for text in texts:
        if (found := _search_result(text)) is not None:
            live = [now for item in found if (now := _reread(item, memory, graph_store))]
            if live != found:
                fresh[text] = json.dumps(live, ensure_ascii=False, separators=(",", ":"))
        else:
            others.append(text)
    fresh.update(redrawn(memory, others))
    return [
        _rewritten(message, lambda text: fresh.get(text, text))
        if isinstance(message, ToolMessage) and any(text in fresh for text in _texts(message))
        else message
        for message in messages
    ]


def _text(block: Any) -> str | None:
    text = block.get("text") if isinstance(block, dict) else block
    return text if isinstance(text, str) else None


def _texts(message: ToolMessage) -> list[str]:
    blocks = [message.content] if isinstance(message.content, str) else message.content
    return [text for block in blocks if (text := _text(block))]


def _rewritten(message: ToolMessage, change: Callable[[str], str]) -> ToolMessage:
    def block(old: Any) -> Any:
        if (text := _text(old)) is None:
            return old
        return {**old, "text": change(text)} if isinstance(old, dict) else change(text)

    content = message.content
    content = change(content) if isinstance(content, str) else [block(old) for old in content]
    return message.model_copy(update={"content": content, "artifact": None})


def _search_result(text: str) -> list[dict[str, Any]] | None:
    """The items in a result of langmem's search tool. Its name can be changed; its shape cannot."""
    if not text.startswith("[") or '"namespace"' not in text:
        return None
    try:
        found: list[Any] = json.loads(text)
    except (ValueError, RecursionError):
        return None
    shaped = all(isinstance(item, dict) and item.keys() >= _ITEM_FIELDS for item in found)
    return found if shaped else None


def _reread(
    shown: dict[str, Any], memory: Memory, graph_store: BaseStore | None
) -> dict[str, Any] | None:
    item: Item | None = None
    try:
        namespace, key = as_namespace(shown["namespace"]), str(shown["key"])
        if record := items.find(memory, namespace, key, namespace):
            item = items.to_item(record, namespace, key)
        elif graph_store is not None:  # such as a team's namespace, outside the user's scope
            item = graph_store.get(namespace, key, refresh_ttl=False)
    except (InvalidInput, ScopeViolation):  # not an address that this run may read
        return None
    return {**shown, **item.dict()} if item else None
