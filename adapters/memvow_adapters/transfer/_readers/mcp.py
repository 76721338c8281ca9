"""The knowledge graph of MCP's reference memory server: `memory.jsonl`."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memvow_contracts import Draft, InvalidInput

from .._json_stream import json_rows
from .._rows import Item, Problem, Row, Source, as_object, as_text, attempt, modified_at
from .._text import open_text


def read(source: Source) -> Iterator[Item]:
    source.require_user("an MCP memory file")
    with open_text(source) as file:
        saved_at = modified_at(source.path)
        for row in json_rows(file):
            if isinstance(row, Problem):
                yield row
                continue
            where, data = row
            try:
                yield from _convert(where, as_object(data), saved_at)
            except InvalidInput as error:
                yield Problem(where, str(error))


def _convert(where: str, row: dict[str, Any], saved_at: datetime) -> Iterator[Item]:
    def fact(where: str, lead: str, statement: Any, metadata: dict[str, Any]) -> Row:
        text = lead + as_text(statement, "an observation")
        return Row(where, Draft(text, metadata=metadata, actor="import", observed_at=saved_at))

    kind = str(row.get("type")).strip().lower()
    if kind == "relation":
        link = {name: as_text(row.get(name), name) for name in ("from", "relationType", "to")}
        verb = link["relationType"].replace("_", " ")
        yield fact(where, "", f"{link['from']} {verb} {link['to']}", link)
    elif kind == "entity":
        name = as_text(row.get("name"), "name")
        observations = row.get("observations") or [row.get("entityType") or "entity"]
        if not isinstance(observations, list):
            raise InvalidInput("observations must be a list")
        metadata = {"entity": name, "entityType": row.get("entityType")}
        # One record for each observation, so that each can be forgotten alone.
        for observation in observations:
            yield attempt(where, fact, f"{name}: ", observation, metadata)
    else:
        raise InvalidInput("type must be entity or relation")
