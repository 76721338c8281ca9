"""Recognises a forgotten value in a text, from keyed digests alone."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from memvow_contracts import NewerFormat, Tombstone

__all__ = ["NORMALISER", "ValueMatcher", "value_digests"]

NORMALISER: int = 1


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold()) or text.split()


def _digest(key: bytes, words: list[str]) -> str:
    mac = hashlib.blake2b(" ".join(words).encode(), key=key[:64], digest_size=16)
    return f"{len(words)}:{mac.hexdigest()}"


def value_digests(key: bytes, text: str, value: Any = None) -> tuple[str, ...]:
    """The digests of one tombstone, or none if there is nothing to forget."""
    words = _words(text) or ([json.dumps(value, sort_keys=True)] if value else [])
    return (_digest(key, words),) if words else ()


class ValueMatcher:
    """Finds the tombstones that refuse a text."""

    def __init__(self, tombstones: Iterable[tuple[Tombstone, bytes]]) -> None:
        self._ids: dict[tuple[bytes, int], dict[str, str]] = {}
        for tombstone, key in tombstones:
            if tombstone.normaliser != NORMALISER:
                raise NewerFormat("A tombstone was made by a newer memvow. Upgrade memvow.")
            for digest in tombstone.digests:
                self._ids.setdefault((key, int(digest.split(":")[0])), {})[digest] = tombstone.id

    def find(self, text: str, *, whole: bool = True) -> tuple[str, ...]:
        """The ids of the tombstones that refuse this text."""
        words = _words(text)
        found = (
            ids.get(_digest(key, words[start : start + size]))
            for (key, size), ids in self._ids.items()
            if size > 1 or (whole and len(words) == 1)
            for start in range(len(words) - size + 1)
        )
        return tuple(sorted({one for one in found if one}))

    def find_value(self, value: Any) -> tuple[str, ...]:
        """The ids of the tombstones whose record was this JSON value."""
        found = (
            ids.get(digest)
            for (key, _), ids in self._ids.items()
            for digest in value_digests(key, "", value)
        )
        return tuple(sorted({one for one in found if one}))

    def trim(self, text: str, *, whole: bool = True) -> str:
        """The text without the sentences that hold a forgotten value."""
        parts = re.split(r"(?<=[.!?] )|(?<=\n)", text)
        kept = "".join(part for part in parts if not self.find(part, whole=whole))
        return "" if self.find(kept, whole=whole) or not kept.strip() else kept
