"""Builds records and drafts quickly, from fields that are known to be valid."""

from __future__ import annotations

import dataclasses
import os
from typing import Any, TypeVar

from memvow_contracts import Draft, Query, Record

T = TypeVar("T", Draft, Query, Record)

DRAFT_FIELDS = tuple(
    field.name
    for field in dataclasses.fields(Record)
    if field.name not in ("id", "scope", "version", "created_at", "recorded_at")
)


def new_id() -> str:
    # Short enough to cost a prompt little, and 80 bits need only be unique within a scope.
    return os.urandom(10).hex()


def notes(item: Draft | Record) -> dict[str, Any]:
    """The core's own bookkeeping on a record."""
    found = item.annotations.get("memvow")
    return dict(found) if isinstance(found, dict) else {}


def with_notes(item: Draft | Record, **changes: Any) -> dict[str, Any]:
    """The item's annotations with these notes set, or where None, removed."""
    kept = {name: note for name, note in {**notes(item), **changes}.items() if note is not None}
    others = {name: each for name, each in item.annotations.items() if name != "memvow"}
    return {**others, "memvow": kept} if kept else others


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
