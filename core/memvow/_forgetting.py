"""Widens a forget to the sentences behind an extracted fact, which could be extracted afresh."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from memvow_contracts import ALL_STATUSES, Operation, Receipt, Record, Selector, Tombstone

from ._evidence import all_quotes, supported
from ._matching import NORMALISER, ValueMatcher, value_digests

if TYPE_CHECKING:
    from ._memory import Memory

_KEY = bytes(32)  # These digests are compared, and never stored.
_ALL_HELD = Selector(everything=True, statuses=ALL_STATUSES, include_expired=True)


def forget_as_given(
    memory: Memory,
    target: Selector | str,
    expected_version: int | None = None,
    *,
    dry_run: bool = False,
    operation: Operation | None = None,
) -> Receipt:
    """Forget the target, and not its quotes, as when an inference was wrong."""
    store = memory.store
    receipt = store.gateway.forget(
        memory.scope,
        target,
        expected_version=expected_version,
        keep_text=store._judge is not None,
        dry_run=dry_run,
        operation=operation,
    )
    if store._embedding and not dry_run:
        store._embedding.note_missing(memory.scope, receipt.trimmed)
    return receipt


def forget(
    memory: Memory,
    target: Selector | str,
    expected_version: int | None,
    dry_run: bool,
    operation: Operation | None,
) -> Receipt:
    by_source = isinstance(target, Selector) and target.criteria == {"source"}
    if by_source or not (quotes := all_quotes(memory)):
        return forget_as_given(
            memory, target, expected_version, dry_run=dry_run, operation=operation
        )
    if operation or expected_version is not None:
        # A provider checks the version of a lone record only, and a replay must change nothing.
        trial = forget_as_given(memory, target, expected_version, dry_run=True, operation=operation)
        if trial.replayed:
            return trial
    if isinstance(target, str):
        return _forget_text(memory, target, quotes, dry_run, operation)
    statuses = ALL_STATUSES if target.statuses is None else target.statuses
    records = list(memory.records(replace(target, statuses=statuses, include_expired=True)))
    matcher = matcher_for(memory, [(each.text, each.value) for each in records])
    behind = _behind([*records, *_facts_stating(memory, matcher, quotes)], quotes)
    if not all(map(target.addresses, behind)):
        target, expected_version = _by_id(*records, *behind), None
    return forget_as_given(memory, target, expected_version, dry_run=dry_run, operation=operation)


def _forget_text(
    memory: Memory, text: str, quotes: list[Record], dry_run: bool, operation: Operation | None
) -> Receipt:
    matcher = matcher_for(memory, [(text, None)])
    facts = _facts_stating(memory, matcher, quotes)
    # One that was overwritten with a longer text only loses a sentence, as any record does.
    going = [each for each in facts if each.derived_from or not matcher.trim(each.text)]
    if not going:
        return forget_as_given(memory, text, dry_run=dry_run, operation=operation)
    fact, target = going[0], _by_id(*going, *_behind(facts, quotes))
    if value_digests(_KEY, fact.text, fact.value) == value_digests(_KEY, text):
        return forget_as_given(memory, target, dry_run=dry_run, operation=operation)
    if dry_run:
        return _joined(*(forget_as_given(memory, each, dry_run=True) for each in (target, text)))
    # A provider forgets a text or records, not both. So that one step and one receipt cover it
    # all, the fact is first cut down to the text.
    memory.store.gateway.write(memory.scope, [fact.revised(text=text, value=None)])
    receipt = forget_as_given(memory, target, operation=operation)
    forget_as_given(memory, text)  # Does nothing, unless another client changed the fact meanwhile.
    return receipt


def _joined(first: Receipt, second: Receipt) -> Receipt:
    """The plan of two forgets as one."""
    removed = dict.fromkeys(first.removed + second.removed)
    trimmed = [id for id in dict.fromkeys(first.trimmed + second.trimmed) if id not in removed]
    counts = Counter(first.counts)
    counts.update(
        copies=len(removed) - len(first.removed), trimmed=len(trimmed) - len(first.trimmed)
    )
    return replace(first, removed=tuple(removed), trimmed=tuple(trimmed), counts=dict(+counts))


def _facts_stating(memory: Memory, matcher: ValueMatcher, quotes: list[Record]) -> list[Record]:
    ids = set(map(supported, quotes))
    return [
        each for each in memory.records(_ALL_HELD) if each.id in ids and matcher.find(each.text)
    ]


def _behind(facts: list[Record], quotes: list[Record]) -> list[Record]:
    """The quotes of these facts and of their histories."""
    # By id too, since a fact that is overwritten loses its lineage.
    ids = {each.id for each in facts}
    lineages = {each.lineage for each in facts if each.lineage and each.status != "superseded"}
    return [each for each in quotes if supported(each) in ids or each.lineage in lineages]


def _by_id(*records: Record) -> Selector:
    return Selector(ids=list(dict.fromkeys(each.id for each in records)))


def matcher_for(memory: Memory, contents: Iterable[tuple[str, Any]]) -> ValueMatcher:
    """Finds what forgetting each text and value would refuse, and names it by its index."""
    now = datetime.now(UTC)
    tombstones = (
        Tombstone(
            id=str(number),
            scope=memory.scope,
            kind="value",
            created_at=now,
            normaliser=NORMALISER,
            digests=value_digests(_KEY, text, value),
        )
        for number, (text, value) in enumerate(contents)
    )
    return ValueMatcher((tombstone, _KEY) for tombstone in tombstones)
