"""Turns a `Transaction` into what the planners take, and their plans into a `Change`."""

from __future__ import annotations

import hmac
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from memvow_contracts import Event, Record, Scope, Selector, Tombstone, from_json, to_json

from ._guard import Guard
from ._state import ScopeState, scope_key
from ._transaction import Change, Transaction
from ._writes import address


@dataclass(frozen=True)
class _Head:
    sequence: int = 0
    hash: str = ""
    erased_at: datetime | None = None
    position: int = 0
    """The last one given to a record or a tombstone. None is given twice, so cursors hold."""


class View:
    def __init__(self, transaction: Transaction, scope: Scope, store_key: bytes) -> None:
        self.transaction = transaction
        self.key = scope_key(store_key, scope)
        self.replay_key = scope_key(store_key, scope, "operations")
        self._mask_key = scope_key(store_key, scope, "tombstone keys")
        self._scope = scope
        self._positions: dict[str, int] = {}

    @cached_property
    def _head(self) -> _Head:
        stored = self.transaction.head()
        return from_json(_Head, json.loads(stored)) if stored else _Head()

    @cached_property
    def tombstones(self) -> list[tuple[int, Tombstone, bytes]]:
        """Each with its position and the key of its digests, oldest first."""
        found = []
        for position, data, masked in map(json.loads, self.transaction.tombstones()):
            tombstone = from_json(Tombstone, data)
            found.append((position, tombstone, self._mask(tombstone, bytes.fromhex(masked))))
        return sorted(found, key=lambda each: each[0])

    @cached_property
    def state(self) -> ScopeState:
        head, guard = self._head, Guard(each[1:] for each in self.tombstones)
        return ScopeState(self._scope, guard, head.sequence, head.hash, head.erased_at)

    def addressed(self, selector: Selector, after: int = 0) -> Iterator[tuple[int, Record]]:
        """What `selector` addresses beyond a position, in the reading order."""
        if not selector.criteria:
            return
        if selector.ids is not None:
            candidates = self._lookup(set(selector.ids), set())
        elif selector.key is not None:
            candidates = self._lookup(set(), {address(selector)})
        else:
            candidates = self.transaction.records(after)
        for position, record in candidates:
            if position > after and selector.addresses(record):
                self._positions[record.id] = position
                yield position, record

    def find(self, selector: Selector) -> list[Record]:
        return [record for _, record in self.addressed(selector)]

    def lookup(self, ids: Collection[str], addresses: Collection[bytes]) -> list[Record]:
        found = list(self._lookup(ids, addresses))
        self._positions.update((record.id, position) for position, record in found)
        return [record for _, record in found]

    def change(
        self,
        events: Sequence[Event],
        *,
        dropped: Iterable[Record] = (),
        saved: Iterable[Record] = (),
        banned: Iterable[tuple[Tombstone, bytes]] = (),
        lifted: Iterable[str] = (),
        erase: bool = False,
    ) -> Change:
        head = self._head
        if events:
            head = replace(head, sequence=events[-1].sequence, hash=events[-1].hash)
        if erase:
            head = replace(head, erased_at=max(self.state.now, head.erased_at or self.state.now))
        last = head.position

        def place(known: int | None) -> int:
            nonlocal last
            return known or (last := last + 1)

        placed = [(place(self._positions.get(record.id)), record) for record in saved]
        standing = {tombstone.id: position for position, tombstone, _ in self.tombstones}
        tombstones: dict[str, bytes | None] = dict.fromkeys(lifted)
        for each, key in banned:
            entry = [place(standing.get(each.id)), to_json(each), self._mask(each, key).hex()]
            tombstones[each.id] = json.dumps(entry).encode()
        return Change(
            erase=erase,
            dropped=tuple(dropped),
            saved=placed,
            tombstones=tombstones,
            events=events,
            head=json.dumps(to_json(replace(head, position=last))).encode(),
        )

    def _lookup(
        self, ids: Collection[str], addresses: Collection[bytes]
    ) -> Iterable[tuple[int, Record]]:
        return sorted(dict(self.transaction.lookup(ids, addresses)).items())

    def _mask(self, tombstone: Tombstone, key: bytes) -> bytes:
        """Hide or reveal a key. Stored bare beside its digests, it would let a reader guess."""
        message = json.dumps([tombstone.id, tombstone.digests]).encode()
        pad = hmac.digest(self._mask_key, message, "sha512")
        return bytes(left ^ right for left, right in zip(key, pad[: len(key)], strict=True))
