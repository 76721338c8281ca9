"""A provider made from SPEC.md and `memvow_contracts` alone, with no optional capability.

It shares no code with memvow's own, so it fails when a check demands more than the contract says.
It is plain rather than fast: each scope is one pickled row in SQLite.
"""

import hmac
import json
import os
import pickle
import sqlite3
import threading
import unicodedata
import uuid
from collections import Counter
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import UTC, datetime

import memvow_contracts as contract
from memvow_contracts import Event, Hit, Outcome, Page, Receipt, Record, Refusal, Tombstone

STAMPED = ("id", "scope", "version", "observed_at", "created_at", "recorded_at")
COPIED = [each.name for each in fields(Record) if each.name not in STAMPED]
TRUST = ("superseded", "held", "stale", "candidate", "verified")
APPROVED = ("status", "actor", "kind", "pinned", "metadata", "valid_from", "valid_until")


def words(text):
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in folded).split()


def canonical(item):
    return json.dumps(item, sort_keys=True, default=str)


def check_limit(limit):
    if not 1 <= limit <= contract.MAX_BATCH:
        raise contract.InvalidInput("the limit is out of range")


def page(numbered, limit, cursor):
    check_limit(limit)
    if cursor is not None and not cursor.isdecimal():
        raise contract.InvalidInput("the cursor is malformed")
    rest = [each for each in numbered if each[0] > int(cursor or 0)]
    following = str(rest[limit - 1][0]) if rest[limit:] else None
    return Page(tuple(item for _, item in rest[:limit]), following)


def repeats(draft, record):
    def edit(item):
        noted = item.annotations.get("memvow", {}) if item.status == "held" else {}
        return noted.get("key"), noted.get("replaces")

    def ends_before(first, second):
        return first.valid_until and second.valid_from and first.valid_until <= second.valid_from

    return (
        (record.text, record.path, record.key) == (draft.text, draft.path, None)
        and canonical(record.value) == canonical(draft.value)
        and record.status != "superseded"
        and not (ends_before(draft, record) or ends_before(record, draft))
        and edit(record) == edit(draft)
    )


def merged(old, draft, now):
    changes = {"sources": tuple(dict.fromkeys(old.sources + draft.sources))}
    if draft.status == "held" and old.status != "held":
        return changes
    changes |= {
        "derived_from": tuple(dict.fromkeys(old.derived_from + draft.derived_from)),
        "metadata": {**old.metadata, **draft.metadata},
        "annotations": {**draft.annotations, **old.annotations},
        "expires_at": old.expires_at and draft.expires_at and max(old.expires_at, draft.expires_at),
        "status": max(old.status, draft.status, key=TRUST.index),
        "pinned": old.pinned or draft.pinned,
    }
    if draft.valid_from or draft.valid_until:
        start = min(filter(None, (old.valid_from, draft.valid_from)), default=None)
        changes |= {"valid_from": start, "valid_until": draft.valid_until}
    if old.status == "held" and draft.status in contract.VISIBLE_STATUSES:
        changes |= {name: getattr(draft, name) for name in (*APPROVED, "expires_at")}
        noted = {**old.annotations.get("memvow", {}), "approved_at": now.isoformat()}
        changes["annotations"]["memvow"] = noted
    return changes


class Shelf:
    """One scope. `now` is set as it is loaded."""

    def __init__(self, scope):
        self.scope, self.key = scope, os.urandom(32)
        self.records, self.tombstones, self.places, self.operations = {}, {}, {}, {}
        self.log, self.erased_at, self.last_place = [], None, 0

    def note(self, type, **details):
        last = (self.log[-1].sequence, self.log[-1].hash) if self.log else (0, "")
        self.log.append(Event.after(*last, type=type, at=self.now, **details))
        return self.log[-1]

    def place(self):
        self.last_place += 1
        return self.last_place

    def digest(self, kind, text, value=None):
        if kind == "value":
            text = "".join(words(text)) or canonical(value)
        return hmac.digest(self.key, f"{kind}:{text}".encode(), "sha256").hex()

    def refusal(self, draft, old):
        if self.erased_at and draft.observed_at and draft.observed_at < self.erased_at:
            return Refusal("erased")
        digests = [self.digest("source", each) for each in draft.sources]
        for digest in (*digests, self.digest("value", draft.text, draft.value)):
            if digest in self.tombstones:
                _, tombstone = self.tombstones[digest]
                return Refusal(tombstone.kind, (tombstone.id,))
        added = set(draft.derived_from) - set(old.derived_from if old else ())
        return Refusal("origin") if any(id not in self.records for id in added) else None

    def put(self, draft):
        if draft.key:
            place = (draft.path, draft.key)
            found = (each for each in self.records.values() if (each.path, each.key) == place)
        else:
            found = (each for each in self.records.values() if repeats(draft, each))
        occupant = next(found, None) if draft.key or not draft.id else None
        old = self.records.get(draft.id) if draft.id else occupant
        if refusal := self.refusal(draft, old):
            return Outcome("refused", refusal=refusal)
        if occupant and occupant is not old:
            return Outcome("conflict", occupant.id, occupant.version)
        if old and not draft.id and old.expires_at and old.expires_at <= self.now:
            old = None
        if draft.expected_version not in (None, old.version if old else 0):
            return Outcome("conflict", old and old.id, old and old.version)
        if old:
            return self.update(old, draft)
        if occupant:
            del self.records[occupant.id]
        new = Record(
            id=draft.id or uuid.uuid4().hex,
            scope=self.scope,
            version=draft.version or 1,
            observed_at=draft.observed_at or self.now,
            created_at=draft.created_at or self.now,
            recorded_at=draft.recorded_at or draft.created_at or self.now,
            **{name: getattr(draft, name) for name in COPIED},
        )
        self.records[new.id], self.places[new.id] = new, self.place()
        return Outcome("created", new.id, new.version, new)

    def update(self, old, draft):
        if draft.id or draft.key:
            given = {name: getattr(draft, name) for name in COPIED}
            given["observed_at"] = draft.observed_at or old.observed_at
        else:
            given = merged(old, draft, self.now)
        changed = {name for name in given if canonical(given[name]) != canonical(vars(old)[name])}
        if not changed:
            return Outcome("unchanged", old.id, old.version, old)
        if changed - {"expires_at", "vector", "embedder"}:
            given["version"] = old.version + 1
        if changed & {"text", "value"}:
            given |= {"recorded_at": self.now, "observed_at": draft.observed_at or self.now}
        new = self.records[old.id] = replace(old, **given)
        return Outcome("updated", new.id, new.version, new)

    def write(self, drafts, all_or_nothing):
        """The outcomes, or the error to raise once the refusals are logged."""
        before = dict(self.records)
        outcomes = [self.put(draft) for draft in drafts]
        if refusals := [each.refusal for each in outcomes if each.refusal]:
            named = tuple({id: None for refusal in refusals for id in refusal.tombstones})
            counts = dict(Counter(refusal.cause for refusal in refusals))
            sequence = self.note("refuse", tombstones=named, counts=counts).sequence
            outcomes = [
                replace(each, refusal=each.refusal and replace(each.refusal, sequence=sequence))
                for each in outcomes
            ]
        try:
            for outcome in outcomes if all_or_nothing else ():
                outcome.check()
        except contract.MemvowError as error:
            self.records = before
            return error
        if written := {each.id: None for each in outcomes if each.status in ("created", "updated")}:
            self.note("write", written=tuple(written))
        return outcomes

    def addressed(self, selector, version):
        found = [each for each in self.records.values() if selector.addresses(each)]
        if version is not None and [each.version for each in found] != [version]:
            raise contract.VersionConflict("no single record is at that version")
        return found

    def remove(self, action, causes, trimmed=(), tombstones=(), banned=False):
        """Remove the records whose ids `causes` maps to a place, and all that hangs on them."""
        pending = list(causes)
        while pending:
            gone = [self.records.pop(id) for id in pending]
            lineages = {each.lineage for each in gone if each.status != "superseded"} - {None}
            for each in self.records.values():
                if action == "forget" and causes.keys() & each.derived_from:
                    causes[each.id] = "derived"
                elif each.status == "superseded" and each.lineage in lineages:
                    causes[each.id] = "history"
            pending = [id for id in causes if id in self.records]
        trimmed = tuple(id for id in trimmed if id not in causes)
        facts = {"removed": tuple(causes), "tombstones": tombstones}
        facts["counts"] = dict(Counter(causes.values()))
        event = self.note(action, written=trimmed, **facts) if causes or trimmed or banned else None
        return Receipt(action=action, trimmed=trimmed, event=event, **facts)

    def forget(self, target, version):
        found, trimmed = [] if isinstance(target, str) else self.addressed(target, version), []
        if not isinstance(target, str) and target.criteria == {"source"}:
            kind, digests = "source", {self.digest("source", target.source): None}
            for each in found:
                if rest := tuple(source for source in each.sources if source != target.source):
                    self.records[each.id] = replace(each, sources=rest, version=each.version + 1)
                    trimmed.append(each.id)
            causes = {each.id: "records" for each in found if each.id not in trimmed}
        else:
            values = [(target,)] if isinstance(target, str) else [(r.text, r.value) for r in found]
            kind, digests = "value", {self.digest("value", *each): None for each in values}
            causes = {each.id: "records" for each in found}
            for each in self.records.values():
                if self.digest("value", each.text, each.value) in digests:
                    causes.setdefault(each.id, "copies" if found else "records")
        fresh = [digest for digest in digests if digest not in self.tombstones]
        for digest in fresh:
            details = {"scope": self.scope, "kind": kind, "created_at": self.now, "normaliser": 1}
            tombstone = Tombstone(id=uuid.uuid4().hex, digests=(digest,), **details)
            self.tombstones[digest] = self.place(), tombstone
        ids = tuple(self.tombstones[digest][1].id for digest in digests)
        return self.remove("forget", causes, trimmed, ids, banned=bool(fresh))

    def allow(self, id, reason):
        for digest, (_, tombstone) in self.tombstones.items():
            if tombstone.id == id:
                del self.tombstones[digest]
                return self.note("allow", tombstones=(id,), reason=reason)
        raise contract.NotFound("no such tombstone")

    def erase(self):
        removed = tuple(self.records)
        self.log, self.erased_at = [self.note("erase", removed=removed)], self.now
        self.records, self.tombstones, self.places, self.operations = {}, {}, {}, {}
        return Receipt(action="erase", removed=removed, event=self.log[0])

    def replay(self, method, operation):
        asked, result = self.operations[operation.id]
        if asked != (method, operation.fingerprint):
            raise contract.OperationConflict("that operation id named another request")
        if method != "write":
            return result if method == "allow" else replace(result, replayed=True)
        return [
            replace(each, record=self.records.get(each.id) if each.stored else None, replayed=True)
            for each in result
        ]


class PlainProvider:
    capabilities = frozenset()

    def __init__(self, folder):
        self._lock = threading.Lock()
        self._db = sqlite3.connect(folder / "plain.db", timeout=20, check_same_thread=False)
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS shelves (scope TEXT PRIMARY KEY, data BLOB)")

    def write(self, scope, drafts, *, all_or_nothing=False, **options):
        if len(drafts) > contract.MAX_BATCH:
            raise contract.LimitExceeded("too many drafts")
        if any(draft.vector is not None for draft in drafts):
            raise contract.Unsupported("this provider keeps no vectors")
        return self._change(scope, "write", lambda s: s.write(drafts, all_or_nothing), **options)

    def read(self, scope, selector, *, limit=100, cursor=None):
        with self._shelf(scope) as shelf:
            shown = [each for each in shelf.records.values() if selector.shows(each, shelf.now)]
            return page([(shelf.places[each.id], each) for each in shown], limit, cursor)

    def search(self, scope, query):
        if query.vector is not None:
            raise contract.Unsupported("this provider keeps no vectors")
        with self._shelf(scope) as shelf:
            shown = [each for each in shelf.records.values() if query.where.shows(each, shelf.now)]
        wanted = set(words(query.text))
        hits = [Hit(each, len(wanted.intersection(words(each.text)))) for each in shown]
        return sorted((hit for hit in hits if hit.score), key=lambda hit: -hit.score)[: query.k]

    def delete(self, scope, selector, *, expected_version=None, **options):
        def work(shelf):
            found = shelf.addressed(selector, expected_version)
            return shelf.remove("delete", {each.id: "records" for each in found})

        return self._change(scope, "delete", work, **options)

    def forget(self, scope, target, *, expected_version=None, keep_text=False, **options):
        if keep_text:
            raise contract.Unsupported("this provider keeps no forgotten text")
        return self._change(
            scope, "forget", lambda s: s.forget(target, expected_version), **options
        )

    def tombstones(self, scope, *, limit=100, cursor=None):
        with self._shelf(scope) as shelf:
            return page(shelf.tombstones.values(), limit, cursor)

    def allow(self, scope, tombstone_id, *, reason, **options):
        return self._change(scope, "allow", lambda s: s.allow(tombstone_id, reason), **options)

    def erase(self, scope, **options):
        return self._change(scope, "erase", Shelf.erase, **options)

    def events(self, scope, *, after=0, limit=100):
        check_limit(limit)
        with self._shelf(scope) as shelf:
            return [event for event in shelf.log if event.sequence > after][:limit]

    def close(self):
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    @contextmanager
    def _shelf(self, scope, save=False):
        if not isinstance(scope, contract.Scope):
            raise contract.InvalidScope("the first argument must be a Scope")
        name = json.dumps([scope.tenant, scope.user])
        with self._lock:
            if not self._db:
                raise contract.StoreClosed("the provider is closed")
            with self._db as db:
                db.execute("BEGIN IMMEDIATE")
                row = db.execute("SELECT data FROM shelves WHERE scope = ?", [name]).fetchone()
                shelf = pickle.loads(row[0]) if row else Shelf(scope)
                shelf.now = datetime.now(UTC)
                yield shelf
                if save:
                    db.execute("REPLACE INTO shelves VALUES (?, ?)", [name, pickle.dumps(shelf)])

    def _change(self, scope, method, work, dry_run=False, operation=None):
        with self._shelf(scope, save=not dry_run) as shelf:
            if operation and operation.id in shelf.operations:
                return shelf.replay(method, operation)
            standing = {tombstone.id for _, tombstone in shelf.tombstones.values()}
            result = work(shelf)
            if operation and not isinstance(result, Exception):
                kept = [replace(o, record=None) for o in result] if method == "write" else result
                shelf.operations[operation.id] = (method, operation.fingerprint), kept
        if isinstance(result, Exception):
            raise result
        if dry_run and method != "write":
            listed = tuple(id for id in result.tombstones if id in standing)
            return replace(result, dry_run=True, event=None, tombstones=listed)
        return result
