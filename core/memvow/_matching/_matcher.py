"""The matcher, over every released normaliser."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from memvow_contracts import InvalidInput, NewerFormat, Tombstone

from . import v1
from ._trimming import cut_json, cut_sentences
from .v1.substance import json_document


class _Index(Protocol):
    """What a normaliser offers: a search among the tombstones that it made with one key."""

    def find(self, text: str, *, whole: bool) -> set[str]: ...
    def find_value(self, value: Any) -> set[str]: ...
    def locate(self, pieces: Sequence[str]) -> Iterable[range]: ...


# Digests cannot be recomputed, so a released version stays here for good.
_INDEXES: Mapping[int, Callable[[bytes, Iterable[Tombstone]], _Index]] = {1: v1.Index}

NORMALISER: int = 1
"""The version of the rules by which `value_digests` makes new digests."""

# A cut can bring together words that form another forgotten value, so trimming repeats.
_MAX_CUTS = 16


def value_digests(key: bytes, text: str, value: Any = None) -> tuple[str, ...]:
    """The digests of one tombstone, for a record's text and JSON value.

    Values that differ only in form give equal tuples. It is empty if there is nothing to forget.
    """
    return v1.value_digests(key, text, value)


class ValueMatcher:
    """Finds forgotten values in text. Immutable, and safe to share between threads.

    It takes value tombstones, each with the key of its digests, and raises `NewerFormat` if one
    was made by a normaliser that it does not know.
    """

    def __init__(self, tombstones: Iterable[tuple[Tombstone, bytes]]) -> None:
        groups: dict[tuple[int, bytes], list[Tombstone]] = {}
        for tombstone, key in tombstones:
            if tombstone.normaliser not in _INDEXES:
                raise NewerFormat(
                    f"Tombstone {tombstone.id} was made by normaliser {tombstone.normaliser}, "
                    "which this version cannot enforce. Upgrade memvow."
                )
            groups.setdefault((tombstone.normaliser, key), []).append(tombstone)
        try:
            self._indexes = [_INDEXES[v](key, group) for (v, key), group in groups.items()]
        except (IndexError, TypeError, ValueError):
            raise InvalidInput(
                "A tombstone has a malformed digest or key. Export it again from its store."
            ) from None

    def find(self, text: str, *, whole: bool = True) -> tuple[str, ...]:
        """The sorted ids of the tombstones that refuse this text.

        A very short value matches only a record's whole text. Pass `whole=False` for a string
        from inside a value, metadata, a key or a path.
        """
        found: set[str] = set()
        for index in self._indexes:
            found |= index.find(text, whole=whole)
        return tuple(sorted(found))

    def find_value(self, value: Any) -> tuple[str, ...]:
        """The sorted ids of the tombstones whose record had this JSON value, however short."""
        return tuple(sorted({one for index in self._indexes for one in index.find_value(value)}))

    def trim(self, text: str, *, whole: bool = True) -> str:
        """The text without the sentences that hold a forgotten value, or "" if no word is left.

        `find` finds nothing in the result. A JSON document stays valid JSON.
        """
        for _ in range(_MAX_CUTS):
            if not self.find(text, whole=whole):
                return text
            if json_document(text) is None:
                shorter = cut_sentences(text, self._locate)
            else:
                shorter = cut_json(text, self._locate, lambda one: self.trim(one, whole=False))
            if shorter == text:
                break
            text = shorter
        return ""

    def _locate(self, pieces: Sequence[str]) -> Iterator[range]:
        for index in self._indexes:
            yield from index.locate(pieces)
