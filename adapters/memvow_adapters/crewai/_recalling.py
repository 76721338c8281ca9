"""Searches, and hands CrewAI matches that print as fenced memory."""

from __future__ import annotations

from dataclasses import replace
from operator import attrgetter

from crewai.memory.types import MemoryConfig, MemoryMatch, MemoryRecord, compute_composite_score

from memvow import Memory, Record, query_of
from memvow_adapters._support.models import filled

from . import _run
from ._records import in_categories, to_crewai, under, visible_to

_TOKENS_A_MATCH = 1000


class _FencedMatch(MemoryMatch):
    """CrewAI builds its prompts and its search tool's result from `format`, match by match."""

    # A slot is cheap, and stays behind when a flow copies or pickles its state.
    __slots__ = ("origin",)

    def format(self) -> str:
        origin: tuple[Memory, Record, str] | None = getattr(self, "origin", None)
        if origin is None:  # It is a copy.
            return super().format()
        memory, record, query = origin
        return memory.render([record], query=query, budget=_TOKENS_A_MATCH).text


_BLANK = _FencedMatch(record=MemoryRecord(content=""), score=0)


def search(
    memory: Memory,
    query: str,
    *,
    scope: str,
    categories: list[str] | None,
    limit: int,
    source: str | None,
    include_private: bool,
    config: MemoryConfig,
) -> list[MemoryMatch]:
    """The best matches by CrewAI's blend of relevance, recency and importance."""

    def accept(record: Record) -> bool:
        return in_categories(record, categories) and (include_private or visible_to(record, source))

    def match(record: Record, relevance: float) -> MemoryMatch:
        shown = to_crewai(record)
        score, reasons = compute_composite_score(shown, relevance, config)
        fields = {"record": shown, "score": score, "match_reasons": reasons, "evidence_gaps": []}
        found = filled(_BLANK, fields)
        object.__setattr__(found, "origin", (memory, record, query))
        return found

    # An agent's query is its whole history, which holds the memories injected before.
    query = query_of(query)
    where = under(scope)
    hits = memory.recall(query, limit, where=where, accept=accept) if limit else []
    matches = [match(hit.record, hit.score) for hit in hits]
    matches.sort(key=attrgetter("score"), reverse=True)
    if not _run.in_run():
        return matches
    pinned = {r.id: match(r, 1.0) for r in memory.records(replace(where, pinned=True)) if accept(r)}
    return [*pinned.values(), *(m for m in matches if m.record.id not in pinned)]
