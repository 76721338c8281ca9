"""Emits the events that CrewAI's own memory does, for its traces and listeners."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crewai.events.event_bus import crewai_event_bus
from crewai.events.types import memory_events as events
from crewai.memory.types import MemoryMatch

_SOURCE = "unified_memory"


@contextmanager
def query_events(sender: object, query: str, limit: int) -> Iterator[list[MemoryMatch]]:
    """Around the filling of a list of matches."""
    about: dict[str, Any] = {"query": query, "limit": limit, "source_type": _SOURCE}
    matches: list[MemoryMatch] = []
    crewai_event_bus.emit(sender, events.MemoryQueryStartedEvent(**about))
    start = time.perf_counter()
    try:
        yield matches
    except Exception as error:
        crewai_event_bus.emit(sender, events.MemoryQueryFailedEvent(error=str(error), **about))
        raise
    done = events.MemoryQueryCompletedEvent(results=matches, query_time_ms=_since(start), **about)
    crewai_event_bus.emit(sender, done)


@contextmanager
def save_events(sender: object, **about: Any) -> Iterator[None]:
    """Around a save that the caller waits for."""
    about["source_type"] = _SOURCE
    crewai_event_bus.emit(sender, events.MemorySaveStartedEvent(**about))
    start = time.perf_counter()
    try:
        yield
    except Exception as error:
        crewai_event_bus.emit(sender, events.MemorySaveFailedEvent(error=str(error), **about))
        raise
    done = events.MemorySaveCompletedEvent(save_time_ms=_since(start), **about)
    crewai_event_bus.emit(sender, done)


def _since(start: float) -> float:
    return (time.perf_counter() - start) * 1000
