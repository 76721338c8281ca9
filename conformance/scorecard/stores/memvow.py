"""memvow on SQLite, through the suite's own driver for each of the five frameworks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import cast

from memvow import Scope, Store, open_provider
from memvow_conformance._session import DEFAULT_TIMEOUT
from memvow_conformance._watch import Watch, Watched
from memvow_conformance.drivers import Driver
from memvow_contracts import MemoryProvider

from ..subject import Subject

_FRAMEWORKS = ("langgraph", "adk", "autogen", "crewai", "pydantic-ai")


class Memvow(Subject):
    title = "memvow, on all five"
    distributions = ("memvow",)

    def __init__(self, folder: Path) -> None:
        self._watch = Watch(DEFAULT_TIMEOUT)
        provider = Watched(open_provider(folder / "memory.db"), self._watch)
        self._store = Store(cast(MemoryProvider, provider))

    def drivers(self) -> Mapping[str, Driver]:
        registered = metadata.entry_points(group="memvow.drivers")
        return {name: registered[name].load()(self._store) for name in _FRAMEWORKS}

    def texts(self, scope: Scope) -> Mapping[str, str]:
        return {record.id: record.text for record in self._store.scope(scope).records()}

    def delete(self, scope: Scope, record_id: str) -> None:
        self._store.scope(scope).delete(record_id)

    def forget(self, scope: Scope, record_id: str) -> None:
        self._store.scope(scope).forget(record_id)

    @contextmanager
    def outage(self) -> Iterator[None]:
        self._watch.outage = True
        try:
            yield
        finally:
            self._watch.outage = False

    def close(self) -> None:
        self._store.close()
