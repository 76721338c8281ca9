"""PostgreSQL, for many hosts. No state is left on a connection, so a pooler may sit between."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from memvow_contracts import (
    InvalidInput,
    MemvowError,
    MissingExtra,
    OutcomeUnknown,
    StoreError,
    Unavailable,
)

from .database import TABLES, Database, Session

try:
    import psycopg
except ImportError as error:
    raise MissingExtra('PostgreSQL needs the "postgres" extra: install memvow[postgres]') from error

_MIGRATION_LOCK = int.from_bytes(b"memvow")
_COPY_FROM_ROWS = 16
_OLDER_TRANSACTIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() "
    "AND greatest(age(backend_xmin), age(backend_xid)) > age(?::text::xid)"
)


class _PostgresSession(Session):
    def among(self, statement: str, scope: bytes, values: Collection[Any]) -> list[Any]:
        if len(values) < 2:
            return self.all(f"{statement} = ?", scope, *values) if values else []
        return self.all(f"{statement} = ANY(?)", scope, list(values))

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) < _COPY_FROM_ROWS:
            super().insert(table, rows)
            return
        with self.cursor.copy(self._sql(f"COPY {table} FROM STDIN (FORMAT BINARY)")) as copy:
            copy.set_types(["int8" if isinstance(each, int) else "bytea" for each in rows[0]])
            for row in rows:
                copy.write_row(row)


class Postgres(Database):
    out_of_reach = ("PostgreSQL's WAL and replicas", "PostgreSQL's table files, until a scrub")
    owns_everything = False
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # Whatever the server's default: after the scope's lock, statements must see the latest commit.
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED"
    driver_error = psycopg.Error

    def __init__(self, url: sa.URL, *, timeout: float) -> None:
        schema = url.query.get("schema")
        if schema is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,62}", str(schema)):
            raise InvalidInput("schema must be letters, digits and underscores, 63 at most")
        self.schema = None if schema is None else str(schema)
        self._timeout = timeout
        url = url.set(drivername="postgresql+psycopg").difference_update_query(["schema"])
        defaults = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
        engine = sa.create_engine(
            url,
            # Prepared statements are connection state.
            connect_args={"prepare_threshold": None, **defaults},
            isolation_level="AUTOCOMMIT",
            pool_size=10,
            max_overflow=10,
            pool_timeout=timeout,
            pool_use_lifo=True,
            pool_reset_on_return=None,
        )
        name = f"PostgreSQL database {url.database or ''} at {url.host or 'the local socket'}"
        super().__init__(engine, name, {"content": "content", "lock": "FOR UPDATE"})
        wait = f"SET LOCAL lock_timeout = {int(timeout * 1000)}"
        self.begin_write = f"{self.begin_write}; {wait}"

    def session(self, connection: Any) -> Session:
        return _PostgresSession(self, _Cursor(connection))

    def lock_schema(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(Postgres.begin_write)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    def scrub(self) -> bool:
        def rewrite(session: Session) -> bool:
            # VACUUM keeps the dead rows that a transaction from before now can still see.
            (now,) = session.one("SELECT txid_current()")
            deadline = time.monotonic() + self._timeout
            while session.one(_OLDER_TRANSACTIONS, str(now % 2**32))[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.1)
            for table in TABLES:
                session.run(f"VACUUM (FULL, ANALYZE) {{{table}}}")
            return True

        return self.read(rewrite)

    def is_lost(self, connection: Any) -> bool:
        return bool(connection.closed)

    def translate(self, error: BaseException, *, committing: bool) -> MemvowError:
        # Only the first line: the rest may quote a row.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        if committing:
            return OutcomeUnknown(
                f"contact with {self} was lost during a commit; retry with the same operation id"
            )
        if isinstance(error, psycopg.OperationalError):
            return Unavailable(f"{self} is unavailable: {cause}")
        return StoreError(f"{self} failed: {cause}")


class _Cursor(psycopg.Cursor[Any]):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        # Binary results spare decoding hex, but rule out several statements in one round trip.
        return super().execute(query, params, binary=bool(params))
