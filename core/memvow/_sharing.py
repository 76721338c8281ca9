"""Shows a user other scopes' records, less what that user has forgotten."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memvow_contracts import Draft, Record, Selector

from ._paging import batches
from ._records import amend, new_id

if TYPE_CHECKING:
    from ._memory import Memory

_CONTENT = ("text", "value", "metadata", "annotations")


def readable(memory: Memory, where: Selector) -> list[Record]:
    """The records that `where` shows, in the memory's own scope and then in those it includes."""
    shared = [each for scope in memory._shared for each in memory.store.scope(scope).records(where)]
    return [*memory.records(where), *filter(None, as_shown(memory, shared))]


def as_shown(memory: Memory, records: Sequence[Record]) -> list[Record | None]:
    """Each record as it would be if written to the memory's own scope; None if refused."""
    shown: list[Record | None] = []
    for batch in batches(records):
        drafts = [
            Draft(
                **{name: getattr(record, name) for name in _CONTENT},
                # A prompt shows a pinned record's key. In a path of its own, it clashes with none.
                path=(new_id(),),
                key=record.key,
                sources=record.sources,
                trim=True,
            )
            for record in batch
        ]
        outcomes = memory.store.gateway.write(memory.scope, drafts, dry_run=True)
        for record, outcome in zip(batch, outcomes, strict=True):
            if outcome.refusal is None:
                shown.append(record)
            elif kept := outcome.record:
                content = {name: getattr(kept, name) for name in _CONTENT}
                shown.append(amend(record, **content, vector=None, embedder=None))
            else:
                shown.append(None)
    return shown
