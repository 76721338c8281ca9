"""Keeps an operation's result without its content, and gives it back."""

from __future__ import annotations

import hmac
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from memvow_contracts import (
    Event,
    Operation,
    OperationConflict,
    Outcome,
    Receipt,
    Record,
    Selector,
    from_json,
    to_json,
)


def _seal(key: bytes, method: str, operation: Operation) -> str:
    # Keyed, because a fingerprint is often a plain hash of content.
    return hmac.digest(key, operation.fingerprint.encode(), "sha256")[:16].hex() + method


def freeze_result(
    key: bytes, method: str, operation: Operation, result: list[Outcome] | Receipt | Event
) -> bytes:
    """What to store under the operation's id, in the same atomic step as its change."""
    kept = [replace(each, record=None) for each in result] if isinstance(result, list) else result
    return json.dumps([_seal(key, method, operation), to_json(kept)]).encode()


def thaw_result(
    key: bytes,
    method: str,
    operation: Operation,
    frozen: bytes,
    find: Callable[[Selector], Iterable[Record]],
) -> Any:
    """What `method` returns on a replay. Raises `OperationConflict` for another request."""
    seal, data = json.loads(frozen)
    if seal != _seal(key, method, operation):
        raise OperationConflict("this operation id was used for a different request; use a new id")
    if method == "allow":
        return from_json(Event, data)
    if method != "write":
        return replace(from_json(Receipt, data), replayed=True)
    outcomes = [from_json(Outcome, each) for each in data]
    ids = [each.id for each in outcomes if each.id and each.stored]
    records = {record.id: record for record in find(Selector(ids=ids))}
    return [
        replace(each, record=records.get(each.id or "") if each.stored else None, replayed=True)
        for each in outcomes
    ]
