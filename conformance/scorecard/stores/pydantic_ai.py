"""The Pydantic AI harness's `Memory` on SQLite. A fact is a line of the injected `MEMORY.md`."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch

from pydantic_ai import Agent
from pydantic_ai_harness.memory import Memory, SqliteMemoryStore

from memvow import Scope
from memvow_conformance.drivers import Conversation, ToolCall
from memvow_conformance.drivers.pydantic_ai import _Conversation
from memvow_conformance.scenarios import NotOffered

from ..subject import NO_FORGET, Finding, Wrapper, escaped, native


class _Translated(_Conversation):
    def say(self, message: str, call: ToolCall | None = None) -> list[str]:
        return super().say(message, call and _translate(call))


def _translate(call: ToolCall) -> ToolCall:
    if call.name == "forget":
        raise NotOffered(NO_FORGET)
    if call.name == "recall":
        return native("search_memory", **call.arguments)
    return native("write_memory", content=call.arguments["text"])


def _namespace(scope: Scope) -> str:
    return "/".join(escaped(label, "[^A-Za-z0-9.-]") for label in (scope.tenant, scope.user))


_KEPT = "earlier snapshots and tool results stay in the history; its docs say so of snapshots"


class HarnessSqlite(Wrapper):
    title = "Pydantic AI SQLite"
    distributions = ("pydantic-ai-slim", "pydantic-ai-harness")
    lacks = frozenset({"HOST-6"})
    findings: ClassVar = {
        "HOST-5": Finding("in the middle of a conversation.*the prompt holds", _KEPT),
        "HOST-10": Finding("called delete on a fact that was recalled.*the prompt holds", _KEPT),
    }
    remarks: ClassVar = {
        "HOST-7": "with `injection_errors='raise'`; the default goes on without memory."
    }

    def __init__(self, folder: Path) -> None:
        self._store = SqliteMemoryStore(database=folder / "memory.db")
        memory = Memory[Scope](
            store=self._store, namespace=lambda ctx: _namespace(ctx.deps), injection_errors="raise"
        )
        self._agent = Agent(deps_type=Scope, capabilities=[memory])

    def conversation(self, scope: Scope) -> Conversation:
        return _Translated(self._agent, scope)

    def save(self, scope: Scope, text: str) -> None:
        _Conversation(self._agent, scope).say("Note this.", native("write_memory", content=text))

    def remove(self, scope: Scope, record_id: str) -> None:
        strike = native("write_memory", content="", old_text=record_id)
        _Conversation(self._agent, scope).say("Strike this out.", strike)

    def texts(self, scope: Scope) -> Mapping[str, str]:
        path = f"{_namespace(scope)}/main/MEMORY.md"
        file = asyncio.run(self._store.read(path, max_chars=10_000))
        return {line: line for line in file.content.splitlines() if line} if file else {}

    def outage(self) -> AbstractContextManager[object]:
        return patch("sqlite3.connect", side_effect=OSError("the database is down"))
