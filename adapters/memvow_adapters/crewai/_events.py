"""Emits the events that CrewAI's own memory does, for its traces and listeners."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crewai.events.event_bus import crewai_event_bus
from crewai.events.listeners.tracing.utils import (
    is_tracing_enabled_in_context,
    should_enable_tracing,
)
from crewai.events.types import memory_events as events
from crewai.memory.types import MemoryMatch

from . import _run

_SOURCE = "unified_memory"
_QUERY_EVENTS = (
    events.MemoryQueryStartedEvent,
    events.MemoryQueryCompletedEvent,
    events.MemoryQueryFailedEvent,
)
# CrewAI always listens from here, but only to count queries for its own telemetry.
_USAGE_COUNTER = "crewai.events.event_listener"
# On a new machine, this one listens even when tracing is off.
_TRACER = "crewai.events.listeners.tracing.trace_listener"


def announced_query(
    sender: object, query: str, limit: int, find: Callable[[], list[MemoryMatch]]
) -> list[MemoryMatch]:
    """`find()`, between its events. They are costly, so they are sent only if they can be heard."""
    # A run also hands its events to streams and checkpoints, which register no handler.
    if not _run.in_run() and not _has_query_listener():
        return find()
    about: dict[str, Any] = {"query": query, "limit": limit, "source_type": _SOURCE}
    crewai_event_bus.emit(sender, events.MemoryQueryStartedEvent(**about))
    start = time.perf_counter()
    try:
        matches = find()
    except Exception as error:
        crewai_event_bus.emit(sender, events.MemoryQueryFailedEvent(error=str(error), **about))
        raise
    done = events.MemoryQueryCompletedEvent(results=matches, query_time_ms=_since(start), **about)
    crewai_event_bus.emit(sender, done)
    return matches


def _has_query_listener() -> bool:
    """The bus has no public way to ask. If its private tables move, the answer is yes."""
    try:
        tables: Any = (crewai_event_bus._sync_handlers, crewai_event_bus._async_handlers)
        modules = {
            handler.__module__
            for table in tables
            for kind in _QUERY_EVENTS
            for handler in table.get(kind, ())
        }
    except AttributeError:
        return True
    if modules - {_USAGE_COUNTER, _TRACER}:
        return True
    return _TRACER in modules and (is_tracing_enabled_in_context() or should_enable_tracing())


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
