"""Builds records and drafts quickly, from fields that are known to be valid."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

from memvow_contracts import Draft, Query, Record

T = TypeVar("T", Draft, Query)

DRAFT_FIELDS = tuple(
    field.name
    for field in dataclasses.fields(Record)
    if field.name not in ("id", "scope", "version", "created_at", "recorded_at")
)


def build_record(fields: dict[str, Any]) -> Record:
    # A frozen dataclass sets each field through a call, which was a third of a search's time.
    record = object.__new__(Record)
    record.__dict__.update(fields)
    return record


def amend(item: T, **changes: Any) -> T:
    """`dataclasses.replace` without checking every field again. The changes must be valid."""
    amended = object.__new__(type(item))
    amended.__dict__.update(vars(item), **changes)
    return amended
