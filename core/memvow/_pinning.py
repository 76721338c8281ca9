"""Keeps pinned memory small enough to be in every prompt."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memvow_contracts import VISIBLE_STATUSES, Draft, LimitExceeded, Selector

from ._context import rendered_size

if TYPE_CHECKING:
    from ._memory import Memory


def check_pinned_limit(memory: Memory, drafts: list[Draft]) -> None:
    if not any(draft.pinned and draft.status in VISIBLE_STATUSES for draft in drafts):
        return
    store = memory.store
    before = {record.id: record for record in memory.records(Selector(pinned=True))}
    outcomes = store.gateway.write(memory.scope, drafts, dry_run=True)
    after = {**before, **{each.record.id: each.record for each in outcomes if each.record}}
    shown = [each for each in after.values() if each.pinned and each.status in VISIBLE_STATUSES]
    size = rendered_size(shown, store._count_tokens)
    # A scope that is already over the limit may still shrink.
    if size > max(store._pinned_limit, rendered_size(before.values(), store._count_tokens)):
        raise LimitExceeded(
            f"pinned memory would take {size} tokens, and the limit is {store._pinned_limit}; "
            "shorten this, unpin something, or store it unpinned"
        )
