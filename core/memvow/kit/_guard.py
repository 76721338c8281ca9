"""Applies a scope's tombstones to whole drafts and records."""

from __future__ import annotations

import hmac
from collections.abc import Iterable, Mapping
from functools import cached_property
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
        self._sources: dict[bytes, dict[str, str]] = {}
        for tombstone, key in self.tombstones:
            if tombstone.kind == "source":
                ids = self._sources.setdefault(key, {})
                ids.update(dict.fromkeys(tombstone.digests, tombstone.id))

    @cached_property
    def _matcher(self) -> ValueMatcher | None:
        # Built on first use: a delete never needs it, and a forget only to trim a record.
        values = [pair for pair in self.tombstones if pair[0].kind == "value"]
        return ValueMatcher(values) if values else None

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


def _trim_json(matcher: ValueMatcher, item: Any, found: list[str], name: str | None = None) -> Any:
    """`item`, of the field `name`, without the forgotten values. Their tombstones join `found`."""

    def is_forgotten(text: str) -> bool:
        ids = matcher.find(text, whole=False)
        found.extend(ids)
        return bool(ids)

    if isinstance(item, list | Mapping) and name and is_forgotten(name):
        return _DROPPED
    if isinstance(item, list):
        members = (_trim_json(matcher, member, found, name) for member in item)
        return [member for member in members if member is not _DROPPED]
    if isinstance(item, Mapping):
        fields = {key: _trim_json(matcher, member, found, key) for key, member in item.items()}
        return {key: member for key, member in fields.items() if member is not _DROPPED}
    if isinstance(item, str) and is_forgotten(item):
        item = matcher.trim(item, whole=False)
        if not item:
            return _DROPPED
    if name is None:
        return _DROPPED if isinstance(item, int | float) and is_forgotten(str(item)) else item
    # A field, or a member of its list, says more with its name, and `text_of` writes it so.
    return _DROPPED if is_forgotten(f"{name}: {item}") else item
