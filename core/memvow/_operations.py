"""An operator's work on a whole SQLite or PostgreSQL store."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from memvow_contracts import InvalidInput, Unavailable, Unsupported

from ._store import Store

if TYPE_CHECKING:
    from ._sql.provider import SQLProvider


def _reference(store: Store) -> SQLProvider:
    from ._sql.provider import SQLProvider

    if not isinstance(store, Store) or not isinstance(store.provider, SQLProvider):
        raise Unsupported("this needs a Store opened directly on SQLite or PostgreSQL")
    return store.provider


def backup(store: Store, path: str | os.PathLike[str]) -> None:
    """Write one consistent copy of a live store to a new file, which only `restore` will open."""
    from ._sql import backups

    backups.back_up(_reference(store), Path(path).absolute())


def write_ledger(store: Store, path: str | os.PathLike[str]) -> None:
    """Write the store's logs and tombstones, and no content, for `restore` to apply to a backup.

    Keep it apart from the store. It replaces an earlier ledger at `path`, atomically.
    """
    from ._sql import backups, ledger

    target = Path(path).absolute()
    if target.is_file() and target.stat().st_size:
        with target.open("rb") as earlier:
            if not earlier.read(32).startswith(b'{"memvow_ledger"'):
                raise InvalidInput(f"{target} exists and is not a ledger; name another file")
    with backups.staged(target, replace=True) as draft, draft.open("xb") as file:
        ledger.write(_reference(store), file)


def restore(
    backup: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    *,
    ledger: Store | str | os.PathLike[str],
    key: str | bytes | None = None,
) -> None:
    """Make a new store from a backup, less all that was deleted, forgotten or erased since.

    `ledger` is the live store, or a file from `write_ledger`. `destination` is a new SQLite file
    or an empty PostgreSQL database, and nothing appears there until the ledger is applied.
    """
    from ._sql import backups, schema
    from ._sql import ledger as ledgers

    try:
        removals = tempfile.TemporaryFile() if isinstance(ledger, Store) else open(ledger, "rb")  # noqa: SIM115
    except (OSError, TypeError) as error:
        raise InvalidInput(f"cannot read the ledger: {error}") from error
    with removals:
        if isinstance(ledger, Store):
            ledgers.write(_reference(ledger), removals)
        backups.restore(Path(backup), os.fspath(destination), removals, schema.derive_key(key))


def scrub(store: Store) -> None:
    """Clear removed content from the store's table files. On PostgreSQL this locks each table."""
    if not _reference(store).database.scrub():
        raise Unavailable("an open transaction can still see removed rows; end it and scrub again")
