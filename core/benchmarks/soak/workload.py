"""A writer's endless, fixed series of steps, so that its memory is known after any number of them.

In each four, it writes a batch, forgets one of those values, writes a batch that also tries to
bring that value back, and deletes another.
"""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Mapping
from typing import Any

import memvow

from .processes import require


def _text(writer: int, step: int, item: int) -> str:
    return f"Parcel w{writer}s{step}i{item} is in the depot"


def _batch(writer: int, step: int) -> list[str]:
    # PostgreSQL takes a large batch by another route.
    size = 20 if (writer + step // 2) % 8 == 1 else 3
    return [_text(writer, step, item) for item in range(size)]


def take_step(memory: Any, writer: int, step: int) -> Any:
    """Takes it under an operation id of its own. `memory` may be a `Memory` or its `aio`."""
    operation, first = f"{writer}:{step}", step - step % 4
    if step % 4 == 1:
        return memory.forget(text=_text(writer, first, 0), operation=operation)
    if step % 4 == 3:
        selector = memvow.Selector(key=_text(writer, first, 1).split()[1])
        return memory.delete(selector, operation=operation)
    texts = _batch(writer, step) + ([_text(writer, first, 0)] if step % 4 else [])
    drafts = [memvow.Draft(text, key=text.split()[1]) for text in texts]
    return memory.remember_many(drafts, operation=operation)


def was_replayed(result: Any) -> bool:
    return bool((result[0] if isinstance(result, list) else result).replayed)


def expected(writer: int, steps: int) -> set[str]:
    texts: set[str] = set()
    for step in range(steps):
        if step % 2:
            texts.remove(_text(writer, step - step % 4, step % 4 // 2))
        else:
            texts.update(_batch(writer, step))
    return texts


def holds_exactly(memory: memvow.Memory, steps: Mapping[int, int]) -> bool:
    """Whether each writer's first so many steps were applied, each whole and once, and no more."""
    texts = sorted(text for each in steps.items() for text in expected(*each))
    verdict = memory.verify()
    return (
        sorted(record.text for record in memory.records()) == texts
        and len(list(memory.tombstones())) == sum((count + 2) // 4 for count in steps.values())
        and verdict.ok
        # The third step of four also logs its refusal.
        and verdict.events == sum(count + (count + 1) // 4 for count in steps.values())
    )


def check_file(url: str) -> None:
    """On SQLite: the file is sound, and each slot is either held by one row or free and blank."""
    if "://" in url:
        return
    tables = ("scopes", "records", "tombstones", "events", "operations")
    held = " UNION ALL ".join(f"SELECT content FROM memvow_{table}" for table in tables)
    with contextlib.closing(sqlite3.connect(url)) as connection:

        def column(statement: str) -> list[Any]:
            return sorted(each for (each,) in connection.execute(statement) if each is not None)

        require(column("PRAGMA integrity_check") == ["ok"], "the file is damaged")
        free = column("SELECT slot FROM memvow_free_slots")
        blank = column("SELECT slot FROM memvow_slots WHERE body = zeroblob(length(body))")
        require(free == blank, "a free slot is not blank, or a blank one is not free")
        slots = column("SELECT slot FROM memvow_slots")
        require(sorted(free + column(held)) == slots, "a slot is lost or shared")
