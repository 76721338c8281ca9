"""Links an extracted fact to the sentences that it rests on.

Each sentence is a record of its own, derived from the message, and kept out of every default read
as a superseded member of the fact's lineage. The provider's rules then do the rest, atomically:
forgetting the sentence takes the fact, though the message is only trimmed, and removing the fact
takes the sentence. No copy of a quote is kept in metadata.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from memvow_contracts import ALL_STATUSES, Draft, Record, Selector, Tombstone

from ._matching import NORMALISER, ValueMatcher, value_digests
from ._records import new_id, notes, with_notes

if TYPE_CHECKING:
    from ._memory import Memory

QUOTE = "quote"
_QUOTES = Selector(kinds=[QUOTE], statuses=["superseded"])


@dataclass(frozen=True, slots=True)
class Evidence:
    """One reason for a memory. Its repr shows no content."""

    origin: Record | None
    """The message or record that it was drawn from; None if that was deleted."""
    quote: str | None = field(default=None, repr=False)
    """The sentences of the message that state it; None if it was not extracted."""


def is_quote(record: Record) -> bool:
    return record.kind == QUOTE and "supports" in notes(record)


def quote_draft(sentence: str, message: Record, fact_id: str, lineage: str) -> Draft:
    return Draft(
        sentence,
        id=new_id(),
        kind=QUOTE,
        status="superseded",
        actor=message.actor,
        lineage=lineage,
        derived_from=(message.id,),
        observed_at=message.observed_at,
        annotations={"memvow": {"supports": fact_id, "unapproved": True}},
    )


def quotes_of(memory: Memory, record: Record) -> list[Record]:
    if record.lineage is None:
        return []
    kin = memory.records(replace(_QUOTES, lineage=record.lineage))
    return [each for each in kin if is_quote(each) and notes(each)["supports"] == record.id]


def why(memory: Memory, record: Record) -> list[Evidence]:
    quotes = quotes_of(memory, record)
    sentences: dict[str, list[str]] = {}
    for quote in quotes:
        for origin in quote.derived_from:
            sentences.setdefault(origin, []).append(quote.text)
    own = {quote.id for quote in quotes}
    ids = [id for id in dict.fromkeys((*record.derived_from, *sentences)) if id not in own]
    origins = {each.id: each for each in memory.records(Selector(ids=ids, statuses=ALL_STATUSES))}
    return [Evidence(origins.get(id), " ".join(sentences.get(id, ())) or None) for id in ids]


def with_quotes(memory: Memory, selector: Selector) -> Selector:
    """What to forget, so that the words behind a fact go too, and cannot be extracted afresh."""
    if selector.criteria == {"source"}:
        return selector
    statuses = ALL_STATUSES if selector.statuses is None else selector.statuses
    records = list(memory.records(replace(selector, statuses=statuses, include_expired=True)))
    quotes = list(filter(is_quote, memory.records(_QUOTES))) if records else []
    if not quotes:
        return selector
    facts = [*records, *_copies(memory, records, {notes(each)["supports"] for each in quotes})]
    # By id too, since a fact that is overwritten may lose its lineage.
    ids = {each.id for each in facts}
    lineages = {each.lineage for each in facts if each.lineage and each.status != "superseded"}
    behind = [
        each.id
        for each in quotes
        if (notes(each)["supports"] in ids or each.lineage in lineages)
        and not selector.addresses(each)
    ]
    return Selector(ids=[*(record.id for record in records), *behind]) if behind else selector


def _copies(memory: Memory, records: list[Record], among: set[str]) -> list[Record]:
    """The extracted facts that will go because they state what one of `records` does."""
    key = bytes(32)
    matcher = ValueMatcher(
        (
            Tombstone(
                id=each.id,
                scope=each.scope,
                kind="value",
                created_at=each.created_at,
                normaliser=NORMALISER,
                digests=value_digests(key, each.text, each.value),
            ),
            key,
        )
        for each in records
    )
    stored = memory.records(Selector(everything=True, statuses=ALL_STATUSES, include_expired=True))
    return [each for each in stored if each.id in among and matcher.find(each.text)]


def retire_messages(memory: Memory, fact: Record) -> list[Draft]:
    """Takes the messages that state `fact` out of default reads, or it would live on in them."""
    ids = [id for quote in quotes_of(memory, fact) for id in quote.derived_from]
    shown = memory.records(Selector(ids=ids)) if ids else ()
    return [
        each.revised(status="superseded", annotations=with_notes(each, unapproved=True))
        for each in shown
    ]
