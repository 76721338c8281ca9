"""The provider rules, and the sentences that their checks store."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from memvow_contracts import to_json

from .._probe import Probe
from .._rule import Rules

rule: Rules[Probe] = Rules()

# No two share a content word, so none restates another and each is found alone.
KIWI = "I am allergic to kiwi"
OSLO = "I live in Oslo"
CELLO = "My daughter plays the cello"
TRAM = "The tram stops outside the bakery"
CHESS = "Chess club meets on Thursdays"
TULIP = "Tulips bloom beside the fence"
CANOE = "The canoe needs fresh varnish"

LONG_AGO = datetime(2020, 3, 3, 9, 0, 0, 123456, tzinfo=UTC)
FAR_AHEAD = datetime(2120, 3, 3, 9, 0, 0, 654321, tzinfo=UTC)
SOON = timedelta(seconds=0.25)
# Stores tend to stop silently at 100, 500, 999 or 1,000 items.
MANY = 1100
LONG = " ".join(f"Paragraph {number} goes on." for number in range(400))

# With these, a record can be addressed in every way.
LABELS: dict[str, Any] = {
    "path": ("health", "food"),
    "key": "allergy",
    "sources": ("chat:1",),
    "metadata": {"topic": "diet"},
    "lineage": "diet",
    "pinned": True,
    "expires_at": FAR_AHEAD,
}


def notes(count: int, word: str = "ledger") -> list[str]:
    return [f"{word} entry {number:05d}" for number in range(count)]


def traces(words: Iterable[str], item: object) -> list[str]:
    """Those of the words that `item` holds: plainly, in hex or in base64."""
    dump = str(to_json(item))

    def is_held(word: bytes) -> bool:
        # Base64 spells a word in three ways, by its offset. A short spelling could occur by chance.
        groups = [word[start : start + 6] for start in range(3) if len(word) >= start + 6]
        coded = any(b64encode(group).decode() in dump for group in groups)
        return coded or word.decode() in dump.lower() or word.hex() in dump.lower()

    return [word for word in words if is_held(word.encode())]
