"""Brings the memory blocks in a conversation's earlier messages up to date."""

from __future__ import annotations

from collections.abc import Iterable

from memvow import Memory, strip_context

NO_MATCH = "No memory matches."


def redrawn(memory: Memory, texts: Iterable[str]) -> dict[str, str]:
    """What to send in place of each of `texts` that holds a block which has since changed."""
    fenced = [text for text in dict.fromkeys(texts) if strip_context(text) != text]
    pairs = zip(fenced, memory.screen(fenced), strict=True)
    # Model APIs reject an empty message.
    return {old: new or NO_MATCH for old, new in pairs if new != old}
