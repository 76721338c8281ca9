"""Searches a memory's scopes, applies the filters that only Python can, and reranks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from memvow_contracts import MAX_BATCH, Hit, InvalidInput, Query, Record, Scope

from ._records import amend
from ._sharing import as_shown

if TYPE_CHECKING:
    from ._memory import Memory

Reranker = Callable[[str, list[str]], Sequence[float]]
Accept = Callable[[Record], bool]

_RERANK_DEPTH = 40


def recall(memory: Memory, query: Query, accept: Accept | None) -> list[Hit]:
    store, wanted = memory.store, query.k
    if store._embedding:
        query = store._embedding.embed_query(query, store._secrets.redact(query.text))
        store._embedding.fill_later(memory, [])
    if store._reranker and wanted:
        query = amend(query, k=max(wanted, _RERANK_DEPTH))
    hits = _search(memory, memory.scope, query, accept)
    if memory._shared:
        hits += [hit for scope in memory._shared for hit in _search(memory, scope, query, accept)]
        hits.sort(key=lambda hit: -hit.score)
    if store._reranker and len(hits) > 1:
        hits = _rerank(store._reranker, query.text, hits)
    return hits[:wanted]


def _search(memory: Memory, scope: Scope, query: Query, accept: Accept | None) -> list[Hit]:
    gateway, wanted = memory.store.gateway, query.k

    def sift(hits: Sequence[Hit]) -> list[Hit]:
        kept = [hit for hit in hits if accept(hit.record)] if accept else list(hits)
        if scope is memory.scope:
            return kept
        shown = zip(kept, as_shown(memory, [hit.record for hit in kept]), strict=True)
        return [replace(hit, record=record) for hit, record in shown if record]

    while True:
        hits = gateway.search(scope, query)
        kept = sift(hits)
        if len(kept) >= wanted or len(hits) < query.k:
            return kept[:wanted]
        if query.k == MAX_BATCH:
            break
        query = amend(query, k=min(MAX_BATCH, query.k * 8))
    # A search returns no more than this, so ask for the accepted records by id instead.
    records = memory.store.scope(scope).records(query.where)
    ids = [record.id for record in records if accept is None or accept(record)]
    kept = []
    for start in range(0, len(ids), MAX_BATCH):
        where = replace(query.where, ids=ids[start : start + MAX_BATCH])
        kept += sift(gateway.search(scope, amend(query, where=where)))[:wanted]
    return sorted(kept, key=lambda hit: -hit.score)[:wanted]


def _rerank(reranker: Reranker, query: str, hits: list[Hit]) -> list[Hit]:
    scores = [float(score) for score in reranker(query, [hit.record.text for hit in hits])]
    if len(scores) != len(hits):
        raise InvalidInput("the reranker must return one score for each text")
    low, spread = min(scores), (max(scores) - min(scores)) or 1
    rescored = []
    for hit, score in zip(hits, scores, strict=True):
        reasons = {name: part / 2 for name, part in hit.reasons.items()}
        reasons["reranker"] = (score - low) / spread / 2
        rescored.append(Hit(hit.record, hit.score / 2 + reasons["reranker"], reasons))
    return sorted(rescored, key=lambda hit: -hit.score)
