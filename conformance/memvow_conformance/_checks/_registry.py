"""The provider rules, and the sentences that their checks store."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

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
SOON = timedelta(seconds=0.5)


def notes(count: int, word: str = "ledger") -> list[str]:
    return [f"{word} entry {number:05d}" for number in range(count)]
