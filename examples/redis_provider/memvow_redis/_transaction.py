"""One scope's keys, read under WATCH and changed in one MULTI.

    head        string      the scope's revision: every commit sets it
    records     hash        id -> position and record
    order       sorted set  id, scored by position
    addresses   hash        keyed hash of an address -> ids
    tombstones  hash        id -> tombstone
    events      sorted set  event, scored by sequence
    operations  hash        operation id -> result
    ages        sorted set  operation id, scored by time

No key has a TTL. The kit hides an expired record, and `Memory.sweep` removes it.
"""

from __future__ import annotations

import hmac
import json
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from memvow import kit
from memvow_contracts import Event, NotAStore, Record, Scope, from_json, to_json

from ._identity import Identity
from ._server import Server

_ERASED = ("records", "order", "addresses", "tombstones", "events", "operations", "ages")
_CHUNK = 256
_KEEP_OPERATIONS = 8 * 24 * 3600  # the contract's 7 days, and one for clocks that differ


def listing(scope: Scope) -> str:
    """A scope in the list of scopes. In hex, no character of a name can pass for the colon."""
    return f"{scope.tenant.encode().hex()}:{scope.user.encode().hex()}"


class RedisTransaction(kit.Transaction):
    """Raises `WatchError`, from any method, when the work must be done again."""

    def __init__(self, server: Server, pipeline: Any, identity: Identity, scope: Scope) -> None:
        self._server, self._redis, self._scope = server, pipeline, scope
        self._secret = kit.scope_key(identity.key, scope, "addresses")
        # A keyed hash suits any Unicode, and an erased user's name is not left in a key.
        self._stem = f"{server.prefix}:{kit.scope_key(identity.key, scope, 'keys').hex()[:32]}"
        self.sent = False
        """Whether a commit may have reached the server."""
        pipeline.watch(identity.name, self._key("head"))
        stored, head = pipeline.mget(identity.name, self._key("head"))
        self._head: bytes | None = head
        if stored != identity.stored:
            raise NotAStore(f"{server.name} lost the store, in a flush or a restart; restore it")

    def head(self) -> bytes | None:
        return self._head

    def records(self, after: int) -> Iterator[tuple[int, Record]]:
        while chunk := self._redis.zrangebyscore(
            self._key("order"), f"({after}", "+inf", start=0, num=_CHUNK, withscores=True
        ):
            yield from self._load([id for id, _ in chunk])
            if len(chunk) < _CHUNK:
                return
            after = int(chunk[-1][1])

    def lookup(
        self, ids: Collection[str], addresses: Collection[bytes]
    ) -> list[tuple[int, Record]]:
        residents = self._residents({self._field(address) for address in addresses})
        return self._load(list(set(ids).union(*residents.values())))

    def tombstones(self) -> list[bytes]:
        return list(self._redis.hvals(self._key("tombstones")))

    def events(self, after: int, limit: int) -> list[Event]:
        found = self._redis.zrangebyscore(self._key("events"), f"({after}", "+inf", 0, limit)
        return [from_json(Event, json.loads(each)) for each in found]

    def operation(self, id: str) -> bytes | None:
        frozen: bytes | None = self._redis.hget(self._key("operations"), id)
        return frozen

    def commit(self, change: kit.Change) -> None:
        # Nothing can be read after MULTI, and Redis has no rollback, so all is prepared first.
        redis, key, now = self._redis, self._key, time.time()
        addresses = self._addresses_after(change)
        stale = change.operations and redis.zrangebyscore(
            key("ages"), "-inf", now - _KEEP_OPERATIONS, 0, _CHUNK
        )
        records: dict[str, str | None] = dict.fromkeys(each.id for each in change.dropped)
        records |= {each.id: json.dumps([at, to_json(each)]) for at, each in change.saved}

        redis.multi()
        if change.erase:
            redis.delete(*map(key, _ERASED))
            redis.zrem(f"{self._server.prefix}:scopes", listing(self._scope))
        elif change.saved or change.tombstones:
            redis.zadd(f"{self._server.prefix}:scopes", {listing(self._scope): 0})
        self._update("records", records)
        self._update("addresses", addresses)
        self._update("tombstones", dict(change.tombstones))
        self._update("operations", {**dict.fromkeys(stale or ()), **change.operations})
        self._rescore(
            "order", [each.id for each in change.dropped], {r.id: at for at, r in change.saved}
        )
        self._rescore("events", [], {json.dumps(to_json(e)): e.sequence for e in change.events})
        self._rescore("ages", stale or [], dict.fromkeys(change.operations, now))
        redis.set(key("head"), change.head)
        self.sent = True
        redis.execute()

    def validate(self) -> None:
        """Check that nothing was committed between the reads. An empty EXEC tests the WATCH."""
        if not self.sent:
            self._redis.multi()
            self._redis.execute()

    def _key(self, name: str) -> str:
        return f"{self._stem}:{name}"

    def _field(self, address: bytes) -> bytes:
        return hmac.digest(self._secret, address, "sha256")[:16]

    def _load(self, ids: Sequence[str | bytes]) -> list[tuple[int, Record]]:
        found = self._redis.hmget(self._key("records"), ids) if ids else []
        return [(at, from_json(Record, data)) for at, data in map(json.loads, filter(None, found))]

    def _residents(self, fields: Collection[bytes]) -> dict[bytes, set[str]]:
        found = self._redis.hmget(self._key("addresses"), list(fields)) if fields else []
        return {at: set(json.loads(ids or "[]")) for at, ids in zip(fields, found, strict=True)}

    def _addresses_after(self, change: kit.Change) -> dict[bytes, str | None]:
        leaving = [(self._field(kit.address(each)), each.id) for each in change.dropped]
        arriving = [(self._field(kit.address(each)), each.id) for _, each in change.saved]
        residents = self._residents({field for field, _ in leaving + arriving})
        for field, id in leaving:
            residents[field].discard(id)
        for field, id in arriving:
            residents[field].add(id)
        return {at: json.dumps(sorted(ids)) if ids else None for at, ids in residents.items()}

    def _update(self, name: str, fields: dict[Any, Any]) -> None:
        """Set a hash's fields, and remove those that are None."""
        if gone := [field for field, value in fields.items() if value is None]:
            self._redis.hdel(self._key(name), *gone)
        if kept := {field: value for field, value in fields.items() if value is not None}:
            self._redis.hset(self._key(name), mapping=kept)

    def _rescore(self, name: str, gone: Sequence[Any], scores: dict[str, float]) -> None:
        if gone:
            self._redis.zrem(self._key(name), *gone)
        if scores:
            self._redis.zadd(self._key(name), scores)
