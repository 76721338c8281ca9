"""Copies every row of one database into an empty one, whichever kind each is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from memvow_contracts import InvalidInput

from .database import Database, Session

_PAGE = 1000
_CONTENT = "{content}"
# Each table's key, then its other columns.
_COLUMNS = {
    "meta": (("name",), ("value",)),
    "settings": (("name",), ("value",)),
    "scopes": (
        ("scope",),
        ("sequence", "hash", "last_position", "tombstone_mark", "erased_at", _CONTENT),
    ),
    "records": (("scope", "position"), ("id", "address", _CONTENT)),
    "tombstones": (("scope", "position"), ("id", _CONTENT)),
    "events": (("scope", "sequence"), ("entry", _CONTENT)),
    "operations": (("scope", "id"), ("at", _CONTENT)),
}


def pages(session: Session, table: str) -> Iterator[list[Any]]:
    """The table's rows in key order, with the bytes of their content."""
    key, others = _COLUMNS[table]
    order = ", ".join(key)
    select = f"SELECT {order}, {', '.join(others)} FROM {{{table}}}"
    tail = f"ORDER BY {order} LIMIT {_PAGE}"
    rows = session.all(f"{select} {tail}")
    while rows:
        yield rows
        past = f"({order}) > ({', '.join('?' * len(key))})"
        rows = session.all(f"{select} WHERE {past} {tail}", *rows[-1][: len(key)])


def copy_rows(source: Database, destination: Database) -> None:
    """One snapshot of `source` becomes one transaction of `destination`."""

    def copy(reading: Session, writing: Session) -> None:
        if writing.one("SELECT 1 FROM {meta} LIMIT 1"):
            raise InvalidInput(f"{destination} already holds a store; name a new one")
        for table, (_, others) in _COLUMNS.items():
            for rows in pages(reading, table):
                if others[-1] == _CONTENT:
                    stowed = iter(writing.stow([row[-1] for row in rows if row[-1] is not None]))
                    rows = [(*row[:-1], row[-1] and next(stowed)) for row in rows]
                marks = ", ".join("?" * len(rows[0]))
                writing.run_many(f"INSERT INTO {{{table}}} VALUES ({marks})", rows)

    source.snapshot(lambda reading: destination.write(lambda writing: copy(reading, writing)))
