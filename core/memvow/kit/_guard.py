"""Applies a scope's tombstones to whole drafts and records."""

from __future__ import annotations

import hmac
from collections.abc import Iterable, Mapping
from typing import Any

from memvow_contracts import Draft, Record, Refusal, Tombstone

from .._matching import ValueMatcher

_DROPPED: Any = object()
_JSON_FIELDS = ("value", "metadata", "annotations")


def source_digest(key: bytes, source: str) -> str:
    return hmac.digest(key, b"source:" + source.encode(), "sha256")[:16].hex()


class Guard:
    """Says what a scope's tombstones refuse. Immutable, so it can be cached and shared.

    It takes each tombstone with the key of its digests. Paths and sources are addresses, and are
    not searched for values: forgetting an email address must not empty a folder named after it.
    """

    def __init__(self, tombstones: Iterable[tuple[Tombstone, bytes]] = ()) -> None:
        self.tombstones = tuple(tombstones)
        values = [pair for pair in self.tombstones if pair[0].kind == "value"]
        self._matcher = ValueMatcher(values) if values else None
        self._sources: dict[bytes, dict[str, str]] = {}
        for tombstone, key in self.tombstones:
            if tombstone.kind == "source":
                ids = self._sources.setdefault(key, {})
                ids.update(dict.fromkeys(tombstone.digests, tombstone.id))

    def source_tombstones(self, source: str) -> tuple[str, ...]:
        """The ids of the tombstones that refuse `source`."""
        found = (ids.get(source_digest(key, source)) for key, ids in self._sources.items())
        return tuple(filter(None, found))

    def refusal(self, item: Draft | Record) -> Refusal | None:
        """Why `item` may not be stored as it is, or None if it may."""
        if self._sources:
            found = [id for source in item.sources for id in self.source_tombstones(source)]
            if found:
                return Refusal("source", tuple(found))
        matcher = self._matcher
        if matcher is None:
            return None
        found = list(matcher.find(item.text) if item.text else matcher.find_value(item.value))
        if item.key:
            found += matcher.find(item.key, whole=False)
        for name in _JSON_FIELDS:
            if content := getattr(item, name):
                _trim_json(matcher, content, found)
        return Refusal("value", tuple(dict.fromkeys(found))) if found else None

    def remainder(self, item: Draft | Record) -> dict[str, Any] | None:
        """The changes that rid `item` of forgotten values; None if too little would be left."""
        matcher = self._matcher
        if matcher is None:
            return {}
        if item.key and matcher.find(item.key, whole=False):
            return None
        if not item.text and matcher.find_value(item.value):
            return None
        changes: dict[str, Any] = {}
        if item.text and matcher.find(item.text):
            changes.update(text=matcher.trim(item.text), vector=None, embedder=None)
            if not changes["text"].strip():
                return None
        for name in _JSON_FIELDS:
            found: list[str] = []
            kept = _trim_json(matcher, getattr(item, name), found)
            if found:
                changes[name] = None if kept is _DROPPED else kept
        if not item.text and "value" in changes:
            value = changes["value"]
            return changes if value and not matcher.find_value(value) else None
        return changes


def _trim_json(matcher: ValueMatcher, item: Any, found: list[str]) -> Any:
    """`item` without the forgotten values, whose tombstones are added to `found`."""
    if isinstance(item, str):
        if not (ids := matcher.find(item, whole=False)):
            return item
        found += ids
        return matcher.trim(item, whole=False) or _DROPPED
    if isinstance(item, list):
        members = (_trim_json(matcher, member, found) for member in item)
        return [member for member in members if member is not _DROPPED]
    if not isinstance(item, Mapping):
        return item
    kept = {}
    for name, original in item.items():
        member = _trim_json(matcher, original, found)
        if member is _DROPPED:
            continue
        # A field says more with its name than alone, and `text_of` writes it so.
        line = name if isinstance(member, list | Mapping) else f"{name}: {member}"
        if ids := matcher.find(line, whole=False):
            found += ids
        else:
            kept[name] = member
    return kept
