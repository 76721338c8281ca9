"""Writes what a reader yields into a store, in batches, and never over what is there."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import cast

from memvow import Store, import_erasure
from memvow_contracts import (
    Capability,
    Draft,
    InvalidInput,
    Outcome,
    Scope,
    Selector,
    TombstoneTransfer,
    Unsupported,
)

from ._holdings import Holdings
from ._lines import held_by
from ._rows import ErasureRow, Item, Problem, Row, Skipped, Source, TombstoneRow
from ._summary import PROBLEMS_KEPT, Summary

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 2_000_000


class Loader:
    """One import. With `as_they_were`, drafts skip the store's write policy and its embedder."""

    def __init__(
        self,
        store: Store | Callable[[], Store],
        source: Source,
        summary: Summary,
        *,
        as_they_were: bool,
        on_problem: Callable[[Problem], object] | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self._given, self._source, self._summary = store, source, summary
        self._as_they_were = as_they_were
        self._on_problem, self._progress = on_problem, progress
        self._held = Holdings()
        self._rows: dict[Scope, list[Row]] = {}
        self._tombstones: dict[Scope, list[TombstoneRow]] = {}
        self._waiting_ids: set[tuple[Scope, str]] = set()
        self._waiting = self._waiting_characters = 0
        self._late_refusals: dict[Scope, set[str]] = {}

    @cached_property
    def _store(self) -> Store:
        return self._given() if callable(self._given) else self._given

    def load(self, items: Iterable[Item]) -> None:
        with closing(self._held):
            for item in items:
                self._take(item)
                if self._waiting >= _BATCH_ROWS or self._waiting_characters >= _BATCH_CHARACTERS:
                    self._flush()
            self._flush()
            for scope, ids in self._late_refusals.items():
                self._remove_derived(scope, ids)

    def _take(self, item: Item) -> None:
        if isinstance(item, Skipped):
            self._skip(item.reason)
        elif isinstance(item, Problem):
            self._invalid(item)
        elif isinstance(item, Row) and item.tenant not in (None, self._source.tenant):
            self._skip("rows of other tenants")
        elif scope := self._scope_of(item):
            if isinstance(item, ErasureRow):
                self._add_erasure(scope, item)
                return
            self._waiting += 1
            if isinstance(item, TombstoneRow):
                self._tombstones.setdefault(scope, []).append(item)
                return
            draft = item.draft
            if not all(self._is_settled(scope, origin) for origin in draft.derived_from):
                self._flush()
                self._write_with_stand_ins(scope, item)
                return
            self._rows.setdefault(scope, []).append(item)
            self._waiting_characters += len(draft.text) + 8 * len(draft.vector or ())
            if draft.value is not None or draft.metadata:
                self._waiting_characters += len(str((draft.value, draft.metadata)))
            if draft.id is not None:
                self._waiting_ids.add((scope, draft.id))

    def _scope_of(self, row: Row | TombstoneRow | ErasureRow) -> Scope | None:
        user = row.user or self._source.user
        try:
            if user is None:
                raise InvalidInput("it names no owner; add one, or give such rows to a --user")
            scope = Scope(self._source.tenant, user)
        except InvalidInput as error:
            self._invalid(Problem(row.where, str(error)))
            return None
        if self._source.user not in (None, user):
            self._source.note("Rows that name another owner than --user went to that owner.")
        return scope

    def _flush(self) -> None:
        for scope, tombstones in self._tombstones.items():
            self._add_tombstones(scope, tombstones)
        for scope, rows in self._rows.items():
            self._write(scope, self._new(scope, rows))
        self._rows, self._tombstones, self._waiting_ids = {}, {}, set()
        self._waiting = self._waiting_characters = 0
        if self._progress:
            done = self._summary
            self._progress(done.imported + done.duplicate + done.refused + done.invalid)

    def _new(self, scope: Scope, rows: list[Row]) -> list[Row]:
        """The rows that are not duplicates."""
        if not self._held.has(scope, "surveyed"):
            self._held.mark(scope, "surveyed")
            self._held.add(scope, held_by(self._store, scope))
            self._note_lookalike(scope)
        new = []
        for row in rows:
            same = self._held.same_as_held(scope, row.draft, by_text=not self._as_they_were)
            if same is None:
                new.append(row)
            else:
                self._summary.duplicate += 1
                self._summary.differing += not same
        return new

    def _note_lookalike(self, scope: Scope) -> None:
        folded = unicodedata.normalize("NFKC", scope.user).casefold().strip(" \t.")
        family = Scope(scope.tenant, "any")
        if self._held.has(family, "spelling", folded):
            self._source.note("Owners that differ only in case or spacing are separate users.")
        self._held.mark(family, "spelling", folded)

    def _write(self, scope: Scope, rows: list[Row]) -> None:
        if not rows:
            return
        drafts = [self._prepared(scope, row.draft) for row in rows]
        stored = []
        for row, outcome in zip(rows, self._send(scope, drafts), strict=True):
            if outcome.status == "refused":
                self._refused(scope, row.draft)
            elif outcome.status == "created":
                self._summary.imported += 1
                self._summary.trimmed += outcome.refusal is not None
                stored.append(row.draft)
            else:
                self._summary.duplicate += 1
        self._held.add(scope, stored)

    def _send(self, scope: Scope, drafts: list[Draft]) -> Sequence[Outcome]:
        dry_run = self._summary.dry_run
        if self._as_they_were:
            return self._store.gateway.write(scope, drafts, dry_run=dry_run)
        return self._store.scope(scope).remember_many(drafts, dry_run=dry_run)

    def _prepared(self, scope: Scope, draft: Draft) -> Draft:
        if draft.vector and Capability.VECTORS not in self._store.provider.capabilities:
            self._source.note("Vectors were left out, because this store keeps none.")
            draft = replace(draft, vector=None, embedder=None)
        if draft.derived_from and self._summary.dry_run:
            # A dry run stored none of the earlier batches, so it asks only after doubtful origins.
            origins = tuple(
                origin
                for origin in draft.derived_from
                if (scope, origin) in self._waiting_ids or self._held.has(scope, "refused", origin)
            )
            draft = replace(draft, derived_from=origins)
        # Only if absent: another client may have written since the survey.
        return replace(draft, expected_version=0)

    def _refused(self, scope: Scope, draft: Draft) -> None:
        self._summary.refused += 1
        if draft.id is not None:
            self._held.mark(scope, "refused", draft.id)
            if self._held.has(scope, "stood in for", draft.id):
                self._late_refusals.setdefault(scope, set()).add(draft.id)

    def _is_settled(self, scope: Scope, origin: str) -> bool:
        return (
            (scope, origin) in self._waiting_ids
            or self._held.has(scope, "id", origin)
            or self._held.has(scope, "refused", origin)
        )

    def _write_with_stand_ins(self, scope: Scope, row: Row) -> None:
        """Restore a record whose origin was deleted, or comes later: a provider would refuse it."""
        rows = self._new(scope, [row])
        missing = [each for each in row.draft.derived_from if not self._is_settled(scope, each)]
        alone = replace(self._prepared(scope, row.draft), derived_from=())
        (trial,) = self._store.gateway.write(scope, [alone], dry_run=True)
        # A stand-in for a row that is refused anyway would put an erased user's name back.
        if not (rows and missing and trial.stored) or self._summary.dry_run:
            self._write(scope, rows)
            return
        stand_ins = [Draft("", id=each, value={}, expected_version=0) for each in missing]
        outcomes = self._store.gateway.write(scope, stand_ins)
        made = [outcome.id for outcome in outcomes if outcome.id and outcome.status == "created"]
        try:
            self._write(scope, rows)
        finally:
            self._store.gateway.delete(scope, Selector(ids=made))
        for origin in missing:
            self._held.mark(scope, "stood in for", origin)

    def _remove_derived(self, scope: Scope, refused: set[str]) -> None:
        """Take back what was derived from a record that came later, and was refused."""
        while refused:
            records = held_by(self._store, scope)
            refused = {each.id for each in records if refused.intersection(each.derived_from)}
            for record_id in refused:
                self._store.scope(scope).delete(record_id)
            self._summary.imported -= len(refused)
            self._summary.refused += len(refused)

    def _add_erasure(self, scope: Scope, row: ErasureRow) -> None:
        try:
            if not import_erasure(self._store, scope, row.at, dry_run=self._summary.dry_run):
                self._skip("erasures of users who already have memory here")
        except Unsupported:
            self._skip("erasures, which only SQLite or PostgreSQL, opened directly, can take in")

    def _add_tombstones(self, scope: Scope, rows: list[TombstoneRow]) -> None:
        if Capability.TOMBSTONE_TRANSFER not in self._store.provider.capabilities:
            for row in rows:
                self._invalid(Problem(row.where, "this store cannot take in a tombstone"))
            return
        memory = self._store.scope(scope)
        held = {tombstone.id for tombstone in memory.tombstones()}
        wanted = {row.tombstone.id: row for row in rows if row.tombstone.id not in held}
        lacking = len(wanted)
        # An old export must not undo a later allow or erase.
        for event in memory.events() if wanted else ():
            if event.type == "allow":
                wanted = {id: row for id, row in wanted.items() if id not in event.tombstones}
            elif event.type == "erase":
                wanted = {id: r for id, r in wanted.items() if r.tombstone.created_at > event.at}
        self._skip("tombstones since lifted or erased", lacking - len(wanted))
        self._summary.tombstones += len(wanted)
        if wanted and self._summary.dry_run:
            self._source.note("A dry run does not find what the new tombstones would remove.")
        elif wanted:
            pairs = [(replace(row.tombstone, scope=scope), row.key) for row in wanted.values()]
            receipt = cast(TombstoneTransfer, self._store.gateway).import_tombstones(scope, pairs)
            self._summary.removed += len(receipt.removed) + len(receipt.trimmed)

    def _skip(self, reason: str, count: int = 1) -> None:
        if count:
            self._summary.skipped[reason] = self._summary.skipped.get(reason, 0) + count

    def _invalid(self, problem: Problem) -> None:
        self._summary.invalid += 1
        if len(self._summary.problems) < PROBLEMS_KEPT:
            self._summary.problems.append(problem)
        if self._on_problem:
            self._on_problem(problem)
