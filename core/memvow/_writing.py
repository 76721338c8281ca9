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
    Draft,
    InvalidInput,
    LimitExceeded,
    Operation,
    Outcome,
    to_json,
)

from ._context import strip_context
from ._records import amend

if TYPE_CHECKING:
    from ._memory import Memory


def as_drafts(items: Iterable[str | Draft], source: str | None) -> list[Draft]:
    if isinstance(items, str | bytes | dict) or not isinstance(items, Iterable):
        raise InvalidInput("remember_many takes a list of texts or Drafts; for one, use remember")
    listed = list(itertools.islice(items, MAX_BATCH + 1))
    if len(listed) > MAX_BATCH:
        raise LimitExceeded(f"a batch may have at most {MAX_BATCH:,} items; send fewer at a time")
    sources = () if source is None else (source,)
    drafts = []
    for number, item in enumerate(listed, 1):
        try:
            if not isinstance(item, Draft):
                drafts.append(Draft(item, sources=sources))
            else:
                drafts.append(replace(item, sources=item.sources + sources) if sources else item)
        except InvalidInput as error:
            raise type(error)(f"item {number}: {error}") from None
    return drafts


def as_operation(operation: str | Operation | None, *request: Any) -> Operation | None:
    """An operation whose fingerprint, unless the caller gave one, is that of the request."""
    if operation is None or isinstance(operation, Operation):
        return operation
    encoded = json.dumps(to_json(request), sort_keys=True, default=repr).encode()
    return Operation(operation, hashlib.sha256(encoded).hexdigest())


def write(memory: Memory, drafts: list[Draft], **options: Any) -> list[Outcome]:
    store = memory.store
    drafts = [_apply_policy(draft, store._require_approval) for draft in drafts]
    if store._embedding and not options["dry_run"]:
        drafts = store._embedding.embed_drafts(drafts)
    return list(store.gateway.write(memory.scope, drafts, **options))


def _apply_policy(draft: Draft, require_approval: bool) -> Draft:
    if draft.actor not in ("model", "tool") and draft.kind != "message":
        return draft
    text = strip_context(draft.text)
    if text != draft.text:
        if not text and draft.value is None:
            raise InvalidInput("the text is only injected memory, which is not stored again")
        draft = amend(draft, text=text)
    if draft.actor == "model" and draft.status == "verified" and not draft.id:
        draft = amend(draft, status="held" if require_approval else "candidate")
    return draft
