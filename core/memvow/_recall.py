"""Searches, with the filters that only Python can apply."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from memvow_contracts import MAX_BATCH, Hit, Query, Record

from ._records import amend

if TYPE_CHECKING:
    from ._memory import Memory


def recall(memory: Memory, query: Query, accept: Callable[[Record], bool] | None) -> list[Hit]:
    store = memory.store
    if store._embedding:
        query = store._embedding.embed_query(query)
    if accept is None:
        return list(store.gateway.search(memory.scope, query))[: query.k]

    wanted = query.k
    while True:
        hits = store.gateway.search(memory.scope, query)
        accepted = [hit for hit in hits if accept(hit.record)]
        if len(accepted) >= wanted or len(hits) < query.k:
            return accepted[:wanted]
        if query.k == MAX_BATCH:
            break
        query = amend(query, k=min(MAX_BATCH, query.k * 8))
    # A search returns no more than this, so ask for the accepted records by id instead.
    ids = [record.id for record in memory.records(query.where) if accept(record)]
    found: list[Hit] = []
    for start in range(0, len(ids), MAX_BATCH):
        where = replace(query.where, ids=ids[start : start + MAX_BATCH])
        found += store.gateway.search(memory.scope, amend(query, k=wanted, where=where))
    return sorted(found, key=lambda hit: -hit.score)[:wanted]
