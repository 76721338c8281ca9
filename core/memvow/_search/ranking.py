"""Adds up a query's scores over an index, and picks the hits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

from memvow_contracts import Hit, Query, Record

from . import scoring
from .index import Index, decided_by_headers
from .packing import microseconds, pack
from .scoring import Floats, Integers, Mask
from .terms import terms

_LABEL_SHARE = 0.5
_MICROSECOND = timedelta(microseconds=1)


def rank(records: Iterable[Record], query: Query) -> list[Hit]:
    """Answer `query` as the reference provider does, from a scope's records in insertion order.

    It analyses every record on each call, which suits scopes of up to a few thousand.
    """
    listed = list(records)
    if not listed:
        return []
    index = Index(listed[0].scope)
    index.add([(at, record.id.encode(), pack(record)) for at, record in enumerate(listed)])
    return search(index, query, datetime.now(UTC))


def search(index: Index, query: Query, now: datetime) -> list[Hit]:
    eligible = index.might_show(query.where, now)
    if not query.k or not np.count_nonzero(eligible):
        return []
    wanted = np.array(sorted(set(terms(query.text))), np.uint32)
    parts, matches = _match(index, query, wanted, eligible, now)
    if not np.count_nonzero(matches):
        return []
    scores, fits = sum(parts.values(), np.zeros(len(matches))), matches
    if len(wanted):
        if index.threads.exist:
            parts["neighbours"], parts["source"], beside = index.threads.lifts(scores * matches)
            scores += parts["neighbours"] + parts["source"]
            fits = matches | (beside & eligible)
        if len(labelled := index.labelled(wanted)):
            parts["label"] = np.zeros(len(scores))
            parts["label"][labelled] = scores[labelled] * _LABEL_SHARE
            scores += parts["label"]
    if query.half_life:
        half_lives = (microseconds(now) - index.observed_at) / (query.half_life / _MICROSECOND)
        parts["recency"] = scoring.recency_bonus(scores, half_lives)
        scores += parts["recency"]

    def earned(row: int) -> bool:
        # A match that the filter hides brings no neighbour in.
        lifters = [each for each in index.threads.beside(row) if matches[each]]
        return any(index.shown(lifters, query.where, now))

    hits: list[Hit] = []
    scale, decided = 0.0, decided_by_headers(query.where)
    ordered = _best_first(scores, index.positions, fits.nonzero()[0], query.k)
    for row, record in index.shown(ordered, query.where, now):
        if not (decided or matches[row] or earned(row)):
            continue
        score = scores.item(row)
        scale = scale or 1 / max(1.0, score)
        reasons = {name: gain * scale for name, part in parts.items() if (gain := part.item(row))}
        hits.append(Hit(record, min(1.0, score * scale), reasons))
        if len(hits) == query.k:
            break
    return hits


def _match(
    index: Index, query: Query, wanted: Integers, eligible: Mask, now: datetime
) -> tuple[dict[str, Floats], Mask]:
    """Each row's scores for the query's words and vector, and which rows match it at all."""
    parts: dict[str, Floats] = {}
    matches = np.zeros(len(eligible), np.bool_)
    if len(wanted):
        words = index.bm25(wanted, query.where, eligible, now)
        matches = words > 0
        parts["words"] = words / (words.max() or 1)
    if query.vector is None or not (similar := index.cosines(query)):
        return parts, matches
    cosines, embedded = similar
    embedded = embedded & eligible
    if not np.count_nonzero(embedded):
        return parts, matches
    if parts:
        # When no word matches, or a record has no vector, the other score is all there is.
        share = query.vector_weight if np.count_nonzero(matches) else 1.0
        parts["words"] *= 1 - embedded * share
        parts["vector"] = scoring.closeness(cosines, embedded, query.min_similarity) * share
    else:
        # Negative cosines, if they are let in, must keep their order and stay above 0.
        low = min(0.0, query.min_similarity)
        parts["vector"] = (cosines - low) / (1 - low)
    return parts, matches | (embedded & (cosines > query.min_similarity))


def _best_first(scores: Floats, positions: Integers, rows: Integers, k: int) -> Iterator[int]:
    """`rows` by falling score, newest first on a tie. Sorts past `k` only if asked."""
    if len(rows) > 16 * k:
        chosen = scores[rows]
        leading = chosen >= np.partition(chosen, -k)[-k]
        yield from _ordered(scores, positions, rows[leading])
        rows = rows[~leading]
    yield from _ordered(scores, positions, rows)


def _ordered(scores: Floats, positions: Integers, rows: Integers) -> list[int]:
    order = np.lexsort((positions.take(rows), scores.take(rows)))
    ordered: list[int] = rows.take(order[::-1]).tolist()
    return ordered
