"""Searches a memory's scopes, applies the filters that only Python can, and reranks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from memvow_contracts import MAX_BATCH, Hit, InvalidInput, Query, Record, Scope

from ._paging import batches
from ._records import amend
from ._sharing import as_shown

if TYPE_CHECKING:
    from ._memory import Memory

Reranker = Callable[[str, list[str]], Sequence[float]]
Accept = Callable[[Record], bool]

_RERANK_DEPTH = 30
_RERANKER_SHARE = 0.4


def recall(memory: Memory, query: Query, accept: Accept | None) -> list[Hit]:
    store, wanted = memory.store, query.k
    if store._embedding:
        query = store._embedding.embed_query(query, store._secrets.redact(query.text))
        store._embedding.fill_later(memory, [])
    if store._reranker and wanted:
        query = amend(query, k=max(wanted, _RERANK_DEPTH))
    hits = _search(memory, memory.scope, query, accept)
    if memory._shared:
        others = [_search(memory, scope, query, accept) for scope in memory._shared]
        hits = _merge(query.text, [hits, *others])[: query.k]
    if store._reranker and len(hits) > 1:
        hits = _rerank(store._reranker, store._secrets.redact(query.text), hits)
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
    for batch in batches(ids):
        where = replace(query.where, ids=batch)
        kept += sift(gateway.search(scope, amend(query, where=where)))[:wanted]
    return sorted(kept, key=lambda hit: -hit.score)[:wanted]


def _merge(query: str, by_scope: list[list[Hit]]) -> list[Hit]:
    """Each scope scores against its own best match, so weigh it by how good that match is."""
    from ._search.terms import terms

    wanted = set(terms(query))
    covered = [
        max((len(wanted.intersection(terms(hit.record.text))) for hit in hits), default=0)
        for hits in by_scope
    ]
    merged = [
        _scaled(hit, (1 + count) / (1 + max(covered)))
        for hits, count in zip(by_scope, covered, strict=True)
        for hit in hits
    ]
    return sorted(merged, key=lambda hit: -hit.score)


def _scaled(hit: Hit, factor: float, **more: float) -> Hit:
    reasons = {name: part * factor for name, part in hit.reasons.items()}
    return Hit(hit.record, hit.score * factor + sum(more.values()), {**reasons, **more})


def _rerank(reranker: Reranker, query: str, hits: list[Hit]) -> list[Hit]:
    answer = reranker(query, [hit.record.text for hit in hits])
    try:
        scores = [float(score) for score in answer]
    except (TypeError, ValueError):
        scores = []
    if len(scores) != len(hits) or not all(map(math.isfinite, scores)):
        raise InvalidInput("the reranker must return one score, a finite number, for each text")
    low, spread = min(scores), (max(scores) - min(scores)) or 1
    rescored = [
        _scaled(hit, 1 - _RERANKER_SHARE, reranker=(score - low) / spread * _RERANKER_SHARE)
        for hit, score in zip(hits, scores, strict=True)
    ]
    return sorted(rescored, key=lambda hit: -hit.score)
