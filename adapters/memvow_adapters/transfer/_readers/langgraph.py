"""The `store` table of LangGraph's SqliteStore or PostgresStore, opened read-only."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memvow import Draft, InvalidInput, text_of
from memvow_adapters._support import extra

from .._json_stream import converted, parse
from .._rows import Item, Source, as_name, as_object, as_text, modified_at
from .._times import Times
from ._namespaces import Template

_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
# Early stores lack the columns for expiry.
_QUERY = "SELECT * FROM store ORDER BY created_at, prefix, key"


def read(source: Source) -> Iterator[Item]:
    template = Template(source)
    if _POSTGRES.match(source.location):
        rows, saved_at = _from_postgres(_POSTGRES.sub("postgresql://", source.location, 1)), None
    else:
        path = Path(source.location.removeprefix("sqlite:///")).expanduser()
        rows, saved_at = _from_sqlite(path), modified_at(path)
    numbered = ((f"row {number}", row) for number, row in enumerate(rows, 1))
    yield from converted(numbered, _convert, template, Times(source), saved_at)


def _convert(
    where: str, row: dict[str, Any], template: Template, times: Times, saved_at: datetime | None
) -> Item:
    value = row.get("value")
    value = as_object(parse(value, "value") if isinstance(value, str | bytes) else value, "value")
    created, updated, expires = (
        times.read(row.get(name), name, UTC) for name in ("created_at", "updated_at", "expires_at")
    )
    observed = created or updated or saved_at
    if observed is None:
        raise InvalidInput("it has no time, so it cannot be checked against an erasure")
    draft = Draft(
        text_of(value),
        path=tuple(as_text(row.get("prefix"), "prefix").split(".")),
        key=as_name(row.get("key"), "key") or as_text(None, "key"),
        value=value,
        annotations={"langgraph": {"ttl": row["ttl_minutes"]}} if row.get("ttl_minutes") else {},
        actor="import",
        observed_at=observed,
        created_at=created,
        recorded_at=updated or created,
        expires_at=expires,
    )
    return template.route(where, draft)


def _from_sqlite(path: Path) -> Iterator[dict[str, Any]]:
    path = path.resolve()
    with path.open("rb") as file:
        uses_wal = file.read(20)[18:] == b"\2\2"
    # Even a read-only connection would leave -wal and -shm files beside an idle database.
    idle = uses_wal and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?mode=ro&immutable={int(idle)}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            yield from map(dict, connection.execute(_QUERY))
    except sqlite3.Error as error:
        raise InvalidInput(
            f"{path.name} cannot be read as a LangGraph store ({error.sqlite_errorname}); "
            "give the SQLite file that has its `store` table"
        ) from None


def _from_postgres(url: str) -> Iterator[dict[str, Any]]:
    with extra("postgres"):
        import psycopg
        from psycopg.rows import dict_row
    try:
        with psycopg.connect(url, row_factory=dict_row, connect_timeout=10) as connection:
            connection.read_only = True
            # A named cursor leaves the rows on the server until they are needed.
            with connection.cursor("memvow_import") as cursor:
                yield from cursor.execute(_QUERY)
    except psycopg.Error as error:
        # The driver's own message may quote the URL, with its password.
        raise InvalidInput(
            f"the LangGraph store cannot be read ({type(error).__name__}); check the URL, and "
            "that the database has a `store` table"
        ) from None
