"""What the destination holds, on disk, so that an import's memory does not grow with its size.

A provider cannot answer this alone: it takes a write over an expired or superseded record for an
insert, and one batch of a dry run does not see another. Only keyed digests are written, to a
temporary database that SQLite removes.
"""

from __future__ import annotations

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterable

from memvow_contracts import Draft, Record, Scope


class Holdings:
    def __init__(self) -> None:
        self._key = secrets.token_bytes(16)
        self._db = sqlite3.connect("")
        self._db.execute("PRAGMA journal_mode=OFF")
        self._db.execute("CREATE TABLE held (name BLOB PRIMARY KEY, content BLOB) WITHOUT ROWID")

    def close(self) -> None:
        self._db.close()

    def add(self, scope: Scope, items: Iterable[Draft | Record]) -> None:
        rows = (
            (name, content)
            for item in items
            for content in [self._content(scope, item)]
            for name in self._names(scope, item, content if item.key is None else None)
        )
        self._db.executemany("INSERT OR REPLACE INTO held VALUES (?, ?)", rows)

    def same_as_held(self, scope: Scope, draft: Draft, *, by_text: bool) -> bool | None:
        """Whether the draft says what the record in its place does. None if the place is free."""
        content = self._content(scope, draft)
        for name in self._names(scope, draft, content if by_text and draft.key is None else None):
            if (held := self._get(name)) is not None:
                return held == content
        return None

    def has(self, scope: Scope, label: str, name: str = "") -> bool:
        """Whether `mark` was called with these. The label "id" also covers what was added."""
        return self._get(self._digest(scope, label, name)) is not None

    def mark(self, scope: Scope, label: str, name: str = "") -> None:
        row = (self._digest(scope, label, name), b"")
        self._db.execute("INSERT OR IGNORE INTO held VALUES (?, ?)", row)

    def _get(self, name: bytes) -> bytes | None:
        row = self._db.execute("SELECT content FROM held WHERE name = ?", (name,)).fetchone()
        return None if row is None else bytes(row[0])

    def _names(self, scope: Scope, item: Draft | Record, content: bytes | None) -> list[bytes]:
        names = [] if item.id is None else [self._digest(scope, "id", item.id)]
        if item.key is not None:
            names.append(self._digest(scope, "key", item.path, item.key))
        return names if content is None else [*names, content]

    def _content(self, scope: Scope, item: Draft | Record) -> bytes:
        value = None if item.value is None else json.dumps(item.value, sort_keys=True)
        return self._digest(scope, "text", item.path, item.text, value)

    def _digest(self, scope: Scope, *parts: object) -> bytes:
        data = repr((scope.tenant, scope.user, parts)).encode()
        return hashlib.blake2b(data, key=self._key, digest_size=16).digest()
