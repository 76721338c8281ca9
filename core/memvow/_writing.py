"""The one write path: what happens to drafts before the provider sees them."""

from __future__ import annotations

import hashlib
import itertools
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from memvow_contracts import (
    MAX_BATCH,
    MAX_TEXT_BYTES,
    Draft,
    InvalidInput,
    LimitExceeded,
    Operation,
    Outcome,
    to_json,
)

from ._pinning import check_pinned_limit
from ._policy import apply_policy
from ._records import amend

if TYPE_CHECKING:
    from ._memory import Memory


def as_drafts(items: Iterable[str | Draft], source: str | None) -> list[Draft]:
    if type(items) is not list and (
        isinstance(items, str | bytes | dict) or not isinstance(items, Iterable)
    ):
        raise InvalidInput("remember_many takes a list of texts or Drafts; for one, use remember")
    listed = list(itertools.islice(items, MAX_BATCH + 1))
    if len(listed) > MAX_BATCH:
        raise LimitExceeded(f"a batch may have at most {MAX_BATCH:,} items; send fewer at a time")
    sources = () if source is None else (source,)
    drafts: list[Draft] = []
    checked = None
    for number, item in enumerate(listed, 1):
        try:
            if checked and _plainly_valid(item):
                drafts.append(amend(checked, text=item, metadata={}, annotations={}))
            elif not isinstance(item, Draft):
                drafts.append(checked := Draft(item, sources=sources))
            else:
                drafts.append(replace(item, sources=item.sources + sources) if sources else item)
        except InvalidInput as error:
            raise type(error)(f"item {number}: {error}") from None
    return drafts


def _plainly_valid(text: object) -> bool:
    """Spares most texts of a batch the checks of all of a draft's other fields."""
    return (
        type(text) is str
        and text.isascii()
        and 0 < len(text.strip()) <= len(text) <= MAX_TEXT_BYTES
    )


def as_operation(operation: str | Operation | None, *request: Any) -> Operation | None:
    """An operation whose fingerprint, unless the caller gave one, is that of the request."""
    if operation is None or isinstance(operation, Operation):
        return operation
    encoded = json.dumps(to_json(request), sort_keys=True, default=repr).encode()
    return Operation(operation, hashlib.sha256(encoded).hexdigest())


def write(
    memory: Memory,
    drafts: list[Draft],
    *,
    all_or_nothing: bool = False,
    dry_run: bool = False,
    operation: Operation | None = None,
    reviewed: bool = False,
) -> list[Outcome]:
    """`reviewed` drafts carry a status that the application chose, so the policy leaves them be."""
    store = memory.store
    verdicts = [(draft, None) if reviewed else apply_policy(memory, draft) for draft in drafts]
    if store._judge and not reviewed:
        verdicts = store._judge.review(memory, verdicts, audit=not dry_run)
    admitted = [draft for draft, _ in verdicts if draft]
    if all_or_nothing and len(admitted) < len(verdicts):
        next(Outcome("refused", refusal=why) for draft, why in verdicts if not draft).check()
    check_pinned_limit(memory, admitted)
    embedding = None if dry_run else store._embedding
    if embedding:
        admitted = embedding.embed_drafts(admitted)
    outcomes = store.gateway.write(
        memory.scope, admitted, all_or_nothing=all_or_nothing, dry_run=dry_run, operation=operation
    )
    if embedding:
        embedding.fill_later(memory, [each.record for each in outcomes if each.record])
    # A replay has other items than were admitted now only if a judge has changed its mind.
    if not any(refusal for _, refusal in verdicts) or len(outcomes) != len(admitted):
        return list(outcomes)
    stored = iter(outcomes)
    merged = [next(stored) if draft else Outcome("refused") for draft, _ in verdicts]
    return [
        replace(outcome, refusal=outcome.refusal or refusal)
        for outcome, (_, refusal) in zip(merged, verdicts, strict=True)
    ]
