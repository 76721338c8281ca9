"""The memory blocks of a Letta agent file (.af)."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from memvow_contracts import Draft, InvalidInput

from .._json_stream import json_document, parse
from .._rows import Item, Row, Skipped, Source, as_name, as_object, as_text, attempt, modified_at
from .._text import open_text
from .._times import Times


def read(source: Source) -> Iterator[Item]:
    source.require_user("a Letta agent file")
    with open_text(source) as file:
        data = json_document(file)
    if isinstance(data, str):
        # Some exports are encoded twice.
        data = parse(data, "the file")
    data = as_object(data, "the file")
    if "blocks" not in data and "core_memory" not in data:
        raise InvalidInput("the file has neither blocks nor core_memory, so it is no agent file")
    times = Times(source)
    saved_at = times.read(data.get("created_at"), "created_at", UTC) or modified_at(source.path)
    # Early files hold one agent, with its blocks inside it.
    folders = _folders(_list(data, "agents"))
    for number, block in enumerate(_list(data, "blocks") or _list(data, "core_memory"), 1):
        yield attempt(f"block {number}", _convert, block, data, folders, times, saved_at)


def _list(data: dict[str, Any], name: str) -> list[Any]:
    items = data.get(name) or []
    if not isinstance(items, list):
        raise InvalidInput(f"{name} must be a list")
    return items


def _folders(agents: list[Any]) -> dict[str, str]:
    """For each block's id, a distinct name for the first agent that uses it."""
    folders: dict[str, str] = {}
    for number, agent in enumerate(agents, 1):
        name = as_name(as_object(agent, "an agent").get("name"), "an agent's name") or "agent"
        if name in folders.values():
            name = f"{name} {number}"
        for block_id in _list(agent, "block_ids"):
            folders.setdefault(str(block_id), name)
    return folders


def _convert(
    where: str,
    data: Any,
    document: dict[str, Any],
    folders: dict[str, str],
    times: Times,
    saved_at: datetime,
) -> Item:
    block = as_object(data, "a block")
    if isinstance(block.get("value"), str) and not block["value"].strip():
        return Skipped("empty blocks")
    folder = folders.get(str(block.get("id"))) or as_name(document.get("name"), "name")
    created = times.read(block.get("created_at"), "created_at", UTC) or saved_at
    draft = Draft(
        as_text(block.get("value"), "value"),
        path=(folder,) if folder else (),
        key=as_text(block.get("label"), "label"),
        metadata={name: block[name] for name in ("description", "read_only") if block.get(name)},
        actor="import",
        observed_at=created,
        created_at=created,
        recorded_at=times.read(block.get("updated_at"), "updated_at", UTC) or created,
        trim=True,
    )
    return Row(where, draft)
