"""mem0's JSON export: what `get_all` returns."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from memvow_contracts import Draft

from .._json_stream import converted, json_array
from .._rows import Item, Row, Source, as_name, as_object, as_text, modified_at
from .._text import open_text
from .._times import Times

_LABELS = ("agent_id", "app_id", "run_id", "actor_id", "role", "attributed_to", "categories")


def read(source: Source) -> Iterator[Item]:
    with open_text(source) as file:
        rows = json_array(file, ("results", "memories"))
        yield from converted(rows, _convert, Times(source), modified_at(source.path))


def _convert(where: str, data: Any, times: Times, saved_at: datetime) -> Row:
    row = as_object(data)
    created = times.read(row.get("created_at"), "created_at")
    updated = times.read(row.get("updated_at"), "updated_at")
    expires = times.read(row.get("expiration_date"), "expiration_date", UTC)
    if expires and len(str(row["expiration_date"])) <= len("2026-03-31") and expires.year < 9999:
        # mem0 shows a memory until its expiration date has ended.
        expires += timedelta(days=1)
    labels = {name: row[name] for name in _LABELS if row.get(name)}
    draft = Draft(
        as_text(row.get("memory"), "memory"),
        id=as_name(row.get("id"), "id"),
        metadata=labels | as_object(row.get("metadata") or {}, "metadata"),
        actor="import",
        observed_at=created or updated or saved_at,
        created_at=created,
        recorded_at=updated or created,
        expires_at=expires,
    )
    return Row(where, draft, as_name(row.get("user_id"), "user_id"))
