"""A store's removals without its content, and how they are applied to an older copy.

A ledger is JSON Lines: a header, a line for each scope, and a keyed digest of all those lines.
Scopes appear only as their keyed ids.
"""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, Any

from memvow_contracts import Event, InvalidInput, NewerFormat, Scope, from_json, to_json

from .. import kit
from .copying import pages
from .database import Session
from .provider import SQLProvider
from .rows import Head, ScopeKeys, ScopeRows, load_event, load_json, store_setting

_VERSION = 1
_TEXT = 4  # where a stored tombstone has the text that a judge asked it to keep


def _mac(key: bytes) -> hmac.HMAC:
    return hmac.new(key, b"ledger", "sha256")


def _setting_digest(name: bytes) -> str:
    return hashlib.sha256(name).hexdigest()[:32]


def write(provider: SQLProvider, file: IO[bytes]) -> None:
    def lines(session: Session, at: datetime) -> Iterator[Any]:
        settings = [_setting_digest(name) for (name,) in session.all("SELECT name FROM {settings}")]
        yield {"memvow_ledger": _VERSION, "at": at.isoformat(), "settings": settings}
        for rows in pages(session, "scopes"):
            for scope, *_, erased_at, _name in rows:
                yield _describe(session, scope, erased_at)

    def dump(session: Session) -> None:
        file.seek(0)
        file.truncate()
        mac = _mac(provider.key)
        for line in lines(session, datetime.now(UTC)):
            encoded = json.dumps(line, separators=(",", ":")).encode() + b"\n"
            mac.update(encoded)
            file.write(encoded)
        file.write(json.dumps({"digest": mac.hexdigest()}).encode() + b"\n")

    provider.database.snapshot(dump)


def _describe(session: Session, scope: bytes, erased_at: int | None) -> dict[str, Any]:
    events = session.all(
        "SELECT sequence, entry, {content} FROM {events} WHERE scope = ? ORDER BY sequence", scope
    )
    tombstones = {}
    for id, content in session.all(
        "SELECT id, {content} FROM {tombstones} WHERE scope = ? ORDER BY position", scope
    ):
        fields = tombstones[id.decode()] = load_json(content)
        fields[_TEXT] = None
    return {
        "scope": scope.hex(),
        "erased_at": erased_at,
        "events": [to_json(load_event(*row)) for row in events],
        "tombstones": tombstones,
    }


def apply(provider: SQLProvider, file: IO[bytes], backed_up_at: datetime) -> None:
    """Bring a copy of a backup up to date with every removal in the ledger."""
    header = _checked_header(provider.key, file)
    if datetime.fromisoformat(header["at"]) < backed_up_at:
        raise InvalidInput("the ledger is older than the backup; use the latest ledger")

    def catch_up(session: Session) -> None:
        unvouched = {scope for (scope,) in session.all("SELECT scope FROM {scopes}")}
        for line in map(json.loads, file):
            if "scope" in line:
                unvouched.discard(bytes.fromhex(line["scope"]))
                _catch_up_scope(provider, session, line)
        if unvouched:
            raise InvalidInput(_OTHER_STORE)
        # A token that was revoked since must not work again.
        for (name,) in session.all("SELECT name FROM {settings}"):
            if _setting_digest(name) not in header["settings"]:
                store_setting(session, name, None)

    provider.database.write(catch_up)


_OTHER_STORE = "the ledger is incomplete, altered or another store's; use this store's own"


def _checked_header(key: bytes, file: IO[bytes]) -> dict[str, Any]:
    """The first line, once the whole file has proved sound. Leaves the file after that line."""
    file.seek(0)
    mac, last = _mac(key), b""
    for line in file:
        mac.update(last)
        last = line
    file.seek(0)
    try:
        header: dict[str, Any] = json.loads(file.readline())
        if header["memvow_ledger"] > _VERSION:
            raise NewerFormat("the ledger was written by a later memvow; upgrade memvow")
        sound = hmac.compare_digest(json.loads(last)["digest"], mac.hexdigest())
    except (ValueError, KeyError, TypeError):
        sound = False
    if not sound:
        raise InvalidInput(_OTHER_STORE)
    return header


def _catch_up_scope(provider: SQLProvider, session: Session, line: dict[str, Any]) -> None:
    id = bytes.fromhex(line["scope"])
    named = session.one("SELECT {content} FROM {scopes} WHERE scope = ?", id)
    if named and named[0]:
        keys = ScopeKeys(provider.key, Scope(*load_json(named[0])))
    else:
        # It has no records, so nothing needs its name.
        keys = ScopeKeys(provider.key, Scope("unknown", "unknown"))
        keys.id = id
    rows = ScopeRows(session, keys)
    head = rows.head(lock=True)
    events = [from_json(Event, each) for each in line["events"]]
    later = [event for event in events if event.sequence > head.sequence]
    if not later:
        if (events[-1].hash if events else "") != head.hash:
            raise InvalidInput(_OTHER_STORE)
        return
    if later[0].type == "erase":
        rows.clear()
    elif later[0].previous != head.hash:
        raise InvalidInput(_OTHER_STORE)

    rows.remove({id for event in later for id in event.removed})
    standing = {each.id for _, each, _ in rows.tombstones()}
    rows.remove_tombstones(standing - line["tombstones"].keys())
    added = {id: fields for id, fields in line["tombstones"].items() if id not in standing}
    rows.insert_tombstones(added)
    rows.log(later)
    last = later[-1]
    mark = last.hash if line["tombstones"] else ""
    head = Head(last.sequence, last.hash, head.last_position, mark, line["erased_at"], True)
    rows.set_head(head)

    # The backup may hold a forgotten value in a record that was only trimmed, or was overwritten.
    guard = kit.Guard((each, key) for _, each, key in rows.tombstones())
    state = kit.ScopeState(keys.scope, guard, head.sequence, head.hash)
    plan = kit.plan_import(state, guard.tombstones, rows.find)
    if plan.receipt.event:
        rows.apply(plan)
        rows.commit(head, [plan.receipt.event])
