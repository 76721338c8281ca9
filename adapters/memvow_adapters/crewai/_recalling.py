"""Searches, and hands CrewAI matches that print as fenced memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from crewai.memory.types import MemoryConfig, MemoryMatch, compute_composite_score

from memvow import Context, Memory, Record, query_of

from . import _run
from ._records import in_categories, to_crewai, under, visible_to

_TOKENS_A_MATCH = 1000


class _FencedMatch(MemoryMatch):
    """CrewAI builds its prompts and its search tool's result from `format`, match by match."""

    # A slot is cheap, and stays behind when a flow copies or pickles its state.
    __slots__ = ("render",)

    def format(self) -> str:
        render: Callable[[], Context] | None = getattr(self, "render", None)  # A copy has none.
        return render().text if render else super().format()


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
        converted = to_crewai(record)
        score, reasons = compute_composite_score(converted, relevance, config)
        found = _FencedMatch(record=converted, score=score, match_reasons=reasons)
        render = partial(memory.render, [record], query=query, budget=_TOKENS_A_MATCH)
        object.__setattr__(found, "render", render)
        return found

    # An agent's query is its whole history, which holds the memories injected before.
    query = query_of(query)
    where = under(scope)
    hits = memory.recall(query, limit, where=where, accept=accept) if limit else []
    matches = sorted((match(h.record, h.score) for h in hits), key=lambda m: -m.score)
    if not _run.in_run():
        return matches
    pinned = {r.id: match(r, 1.0) for r in memory.records(replace(where, pinned=True)) if accept(r)}
    return [*pinned.values(), *(m for m in matches if m.record.id not in pinned)]
