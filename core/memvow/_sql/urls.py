"""Opens the reference provider from a path or a database URL."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy as sa

from memvow_contracts import InvalidInput

from .._arguments import check_number
from .database import Database
from .provider import SQLProvider
from .schema import derive_key
from .sqlite import SQLite


def connect(
    target: str,
    *,
    key: str | bytes | None = None,
    create: bool = True,
    cache_bytes: int = 256 << 20,
    timeout: float = 30.0,
) -> SQLProvider:
    check_number("cache_bytes", cache_bytes)
    check_number("timeout", timeout)
    derived = derive_key(key)
    database = database_at(target, create=create, timeout=timeout)
    return SQLProvider(database, key=derived, create=create, cache_bytes=cache_bytes)


def database_at(target: str, *, create: bool, timeout: float) -> Database:
    if "://" in target:
        try:
            url = sa.make_url(target)
        except (sa.exc.ArgumentError, ValueError):
            # Neither quoted nor chained: it may hold a password.
            raise InvalidInput("the store's URL is malformed; check its host and port") from None
        if url.get_backend_name().lower() != "sqlite":
            from .postgres import Postgres

            return Postgres(url, timeout=timeout)
        if url.host or url.query:
            raise InvalidInput("write a SQLite URL as sqlite:///relative.db or sqlite:////whole.db")
        target = url.database or ":memory:"
    path = None if target == ":memory:" else Path(target).expanduser().absolute()
    return SQLite(path, create=create, timeout=timeout)
