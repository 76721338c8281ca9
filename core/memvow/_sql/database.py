"""Connections, transactions and errors: what SQLite and PostgreSQL have in common.

SQLAlchemy owns the pool, the URLs and the schema. Statements are fixed text run on the driver's
cursor, because going through Core made a read by id three times slower.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, ClassVar, Literal, TypeVar

import sqlalchemy as sa

from memvow_contracts import Capability, MemvowError, StoreClosed, Unavailable

from .._paging import batches

T = TypeVar("T")

TABLES = ("meta", "settings", "scopes", "records", "tombstones", "events", "operations")
_MOST_ROWS_AT_ONCE = 128


class Clash(Unavailable):
    """Another transaction got there first, under an isolation level that reports it as an error."""


@functools.cache
def _insertion(table: str, columns: int, rows: int) -> str:
    row = f"({','.join('?' * columns)})"
    return f"INSERT INTO {table} VALUES {','.join([row] * rows)}"


class Session:
    """Runs statements on one connection.

    In a statement, `?` is a parameter, `{records}` and the like are tables, and `{content}` reads
    the bytes that the row's `content` column stands for.
    """

    def __init__(self, database: Database, cursor: Any) -> None:
        self.cursor = cursor
        self.keep = True
        """Whether to commit, in a write."""
        self.committing = False
        """Whether the statement under way commits, so that losing contact leaves it in doubt."""
        self._sql = database.sql

    def run(self, statement: str, *parameters: Any) -> None:
        self.cursor.execute(self._sql(statement), parameters)

    def run_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.cursor.execute(self._sql(statement), rows[0])
        elif rows:
            self.cursor.executemany(self._sql(statement), rows)

    def all(self, statement: str, *parameters: Any) -> list[Any]:
        rows: list[Any] = self.cursor.execute(self._sql(statement), parameters).fetchall()
        return rows

    def one(self, statement: str, *parameters: Any) -> Any:
        # Fetching all ends the statement, and with it SQLite's read lock.
        rows = self.all(statement, *parameters)
        return rows[0] if rows else None

    def among(self, statement: str, scope: bytes, values: Collection[Any]) -> list[Any]:
        """The rows of a statement that ends in `scope = ? AND column`, for any of `values`."""
        if len(values) < 2:
            return self.all(statement + " = ?", scope, *values) if values else []
        return self._among_many(statement, scope, values)

    def _among_many(self, statement: str, scope: bytes, values: Collection[Any]) -> list[Any]:
        rows = []
        for chunk in batches(values, 512):
            # Padding to a power of two keeps the distinct statements few.
            size = 1 << (len(chunk) - 1).bit_length()
            chunk += chunk[-1:] * (size - len(chunk))
            rows += self.all(f"{statement} IN ({','.join('?' * size)})", scope, *chunk)
        return rows

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.run(_insertion(table, len(rows[0]), 1), *rows[0])
            return
        # Many rows to a statement, since each statement gives up the GIL and must win it back.
        start = 0
        while start < len(rows):
            size = min(_MOST_ROWS_AT_ONCE, 1 << (len(rows) - start).bit_length() - 1)
            values = itertools.chain.from_iterable(rows[start : start + size])
            self.run(_insertion(table, len(rows[0]), size), *values)
            start += size

    def stow(self, bodies: Sequence[bytes]) -> Sequence[Any]:
        """What to put in `content` columns for these bytes. They may read back zero-padded."""
        return bodies

    def release(self, table: str, condition: str, rows: Sequence[Sequence[Any]]) -> None:
        """Destroy the content of the rows that are about to be changed or deleted."""


class Database(ABC):
    """One database, behind a pool. Thread-safe."""

    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    out_of_reach: ClassVar[tuple[str, ...]]
    owns_everything: ClassVar[bool]
    """Whether another program's tables mean that this is not our database."""
    begin_read: ClassVar[str]
    begin_write: str
    driver_error: ClassVar[type[Exception]]

    schema: str | None = None
    is_remote = False
    """Whether each statement is a round trip."""
    keeps_spare = True
    """Whether to keep one connection out of the pool, whose checkout costs more than a read."""

    def __init__(self, engine: sa.Engine, name: str, words: dict[str, str]) -> None:
        self.engine = engine
        self.closed = False
        self._name = name
        prefix = f'"{self.schema}".' if self.schema else ""
        self._words = {**{table: f"{prefix}memvow_{table}" for table in TABLES}, **words}
        self._statements: dict[str, str] = {}
        self.spare: list[tuple[sa.PoolProxiedConnection, Session]] = []

    def __str__(self) -> str:
        return self._name

    def sql(self, statement: str) -> str:
        try:
            return self._statements[statement]
        except KeyError:
            text = statement.format_map(self._words)
            if self.engine.dialect.paramstyle != "qmark":
                text = text.replace("?", "%s")
            return self._statements.setdefault(statement, text)

    def read(self, work: Callable[[Session], T]) -> T:
        """Run `work` outside a transaction: each statement sees the latest commit."""
        return self._run(work, None)

    def snapshot(self, work: Callable[[Session], T]) -> T:
        """Run `work` on one unchanging view of the database."""
        return self._run(work, self.begin_read)

    def write(self, work: Callable[[Session], T]) -> T:
        """Run `work` in a transaction, and commit it unless it raises."""
        return self._run(work, self.begin_write)

    def _run(self, work: Callable[[Session], T], begin: str | None, retry: bool = True) -> T:
        if self.closed:
            raise StoreClosed("the store is closed; open it again")
        try:
            pooled, session = self.spare.pop()
        except IndexError:
            pooled, session = self._check_out()
        connection: Any = pooled.dbapi_connection
        session.committing = succeeded = False
        try:
            try:
                if begin is None:
                    result = work(session)
                else:
                    session.keep = True
                    session.cursor.execute(begin)
                    result = work(session)
                    session.committing = session.keep and begin == self.begin_write
                    session.cursor.execute("COMMIT" if session.committing else "ROLLBACK")
                succeeded = True
            except BaseException:
                try:
                    # A failed statement would keep the file open for as long as its error is kept.
                    session.cursor.close()
                    connection.rollback()
                except self.driver_error:
                    pooled.invalidate()
                raise
            return result
        except self.driver_error as error:
            stale = self.is_stale(connection, error)
            if stale:
                if pooled.is_valid:
                    pooled.invalidate()
                # The pool's other connections most likely went the same way.
                self.disconnect()
            # A driver's error is never chained, because its details may quote a row.
            if session.committing or not (stale and retry):
                raise self.translate(error, committing=session.committing, stale=stale) from None
        finally:
            if succeeded and self.keeps_spare and not self.spare:
                self.spare.append((pooled, session))
            else:
                pooled.close()
            if self.closed:  # by another thread, meanwhile
                self.disconnect()
        return self._run(work, begin, retry=False)

    def _check_out(self) -> tuple[sa.PoolProxiedConnection, Session]:
        try:
            pooled = self.engine.pool.connect()
            return pooled, self.session(pooled.dbapi_connection)
        except sa.exc.TimeoutError:
            raise Unavailable(f"every connection to {self} is busy; try again") from None
        except self.driver_error as error:
            raise self.translate(error, committing=False) from None

    def disconnect(self) -> None:
        """Close the connections that are not in use."""
        with contextlib.suppress(IndexError):
            while True:
                self.spare.pop()[0].close()
        self.engine.pool.dispose()

    @contextlib.contextmanager
    def administer(self, *, lock: bool) -> Iterator[sa.Connection]:
        """A SQLAlchemy connection; with `lock`, in a transaction that excludes other migrations."""
        try:
            with self.engine.connect() as connection:
                if lock:
                    self.lock_schema(connection)
                try:
                    yield connection
                    if lock:
                        connection.exec_driver_sql("COMMIT")
                finally:
                    driver_connection: Any = connection.connection.dbapi_connection
                    with contextlib.suppress(self.driver_error):
                        driver_connection.rollback()
        except sa.exc.DBAPIError as error:
            raise self.translate(error.orig or error, committing=False) from None

    def close(self) -> None:
        self.closed = True
        self.disconnect()

    def adopt(self) -> None:  # noqa: B027
        """Make lasting settings, once the database is known to be ours."""

    def erase_bytes(self) -> Literal["done", "pending", "not_offered"]:
        """Clear from the files what committed changes left behind."""
        return "not_offered"

    def scrub(self) -> bool:
        """Clear removed content from the files, however long that takes. False if it could not."""
        return self.erase_bytes() == "done"

    @abstractmethod
    def session(self, connection: Any) -> Session: ...

    @abstractmethod
    def lock_schema(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def is_stale(self, connection: Any, error: BaseException) -> bool:
        """Whether a new connection might succeed where this one failed."""

    @abstractmethod
    def translate(
        self, error: BaseException, *, committing: bool, stale: bool = False
    ) -> MemvowError:
        """The typed error for a driver's. `committing` says that it came from a commit."""
