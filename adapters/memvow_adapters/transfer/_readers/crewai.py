"""CrewAI's default storage: a LanceDB table named `memories`."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memvow import Draft, InvalidInput
from memvow_adapters._support import extra

from .._json_stream import converted, parse
from .._rows import Item, Source, as_name, as_text, modified_at
from .._times import Times
from ._namespaces import Template

_TABLE = "memories.lance"
_NOTES: tuple[str, ...] = ("importance", "private", "last_accessed")


def read(source: Source) -> Iterator[Item]:
    template = Template(source)
    given = source.path.resolve()
    places = (given / _TABLE, given / "memory" / _TABLE, given)
    table = next((each for each in places if each.suffix == ".lance" and each.is_dir()), None)
    if table is None:
        raise InvalidInput(
            f"{source.path} holds no {_TABLE}; give CrewAI's storage folder, which is "
            "$CREWAI_STORAGE_DIR if that is set"
        )
    rows = ((f"row {number}", row) for number, row in enumerate(_rows(table), 1))
    yield from converted(rows, _convert, template, Times(source), modified_at(table))


def _rows(table: Path) -> Iterator[dict[str, Any]]:
    # Not through CrewAI's own storage class, which indexes and compacts what it opens.
    with extra("crewai"):
        import lancedb
    try:
        query = lancedb.connect(table.parent).open_table(table.stem).search().limit(None)
        for batch in query.to_batches(256):
            yield from batch.to_pylist()
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidInput(
            f"{table} cannot be read as a LanceDB table ({type(error).__name__})"
        ) from error


def _convert(
    where: str, row: dict[str, Any], template: Template, times: Times, saved_at: datetime
) -> Item:
    created = times.read(row.get("created_at"), "created_at", UTC) or saved_at
    notes = {name: row[name] for name in _NOTES if name in row}
    notes["categories"] = parse(row.get("categories_str") or "[]", "categories")
    # CrewAI stores zeros for a record that it did not embed.
    vector = row["vector"] if any(row.get("vector") or ()) else None
    draft = Draft(
        as_text(row.get("content"), "content"),
        id=as_name(row.get("id"), "id"),
        path=tuple(part for part in (row.get("scope") or "").split("/") if part),
        metadata=parse(row.get("metadata_str") or "{}", "metadata"),
        annotations={"crewai": notes},
        sources=(row["source"],) if row.get("source") else (),
        actor="import",
        observed_at=created,
        created_at=created,
        recorded_at=created,
        vector=vector,
        embedder=f"crewai:{len(vector)}" if vector else None,
    )
    return template.route(where, draft)
