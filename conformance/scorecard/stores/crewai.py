"""CrewAI's `Memory` on LanceDB, with a `MemoryScope` for each user."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

from memvow import Scope
from memvow_conformance.drivers import Conversation, ToolCall
from memvow_conformance.drivers.crewai import _ScriptedModel
from memvow_conformance.scenarios import NotOffered

# isort: split
# After the driver, which turns CrewAI's telemetry off.
from crewai import Agent
from crewai.events.event_listener import event_listener
from crewai.lite_agent_output import LiteAgentOutput
from crewai.memory.memory_scope import MemoryScope
from crewai.memory.storage.lancedb_storage import LanceDBStorage
from crewai.memory.unified_memory import Memory
from crewai.utilities.types import LLMMessage

from ..subject import NO_FORGET, Down, Finding, Wrapper, embed, native


class _Analyst(_ScriptedModel):
    """Gives a valid answer to each of the memory's own prompts, and suggests nothing."""

    def call(self, messages: str | list[LLMMessage], *args: Any, **kwargs: Any) -> str:
        return json.dumps(
            {"suggested_scope": "/", "suggested_scopes": [], "memories": [], "insert_new": True}
        )


class _Conversation:
    def __init__(self, memory: MemoryScope) -> None:
        self._model = _ScriptedModel(model="scripted")
        self._agent = Agent(
            role="Assistant", goal="Help", backstory="Helpful", llm=self._model, memory=memory
        )
        self._history: list[LLMMessage] = []

    def say(self, message: str, call: ToolCall | None = None) -> list[str]:
        self._model.pending, self._model.received = call and _translate(call), []
        output = self._agent.kickoff([*self._history, {"role": "user", "content": message}])
        assert isinstance(output, LiteAgentOutput)
        self._history = [each for each in output.messages if each["role"] != "system"]
        return self._model.received


def _translate(call: ToolCall) -> ToolCall:
    if call.name == "forget":
        raise NotOffered(NO_FORGET)
    if call.name == "recall":
        return native("search_memory", queries=[call.arguments["query"]])
    return native("save_to_memory", contents=[call.arguments["text"]])


_CARRIED = (
    "recalled text becomes part of a kickoff's `messages`, and stays if the application passes "
    "those to the next kickoff, as it does here for memvow too"
)


class CrewAILanceDB(Wrapper):
    title = "CrewAI LanceDB"
    distributions = ("crewai", "lancedb")
    lacks = frozenset({"HOST-6"})
    findings: ClassVar = {
        "HOST-1 reads": Finding(
            r"then asked as .*'ann@example'\).*the prompt holds",
            "the agent of the user `ann@example` was shown a fact of `ann@example.com` (scopes "
            "are matched as string prefixes)",
            promise="CrewAI's docs say that a `MemoryScope` sees only its own subtree",
        ),
        "HOST-1 removal": Finding(
            r"removed Ann's record by id as .*: \[\], not",
            "`forget(record_ids=[...])` on Bob's scope deleted Ann's record",
            promise="`MemoryScope.forget` is documented to act within its scope",
        ),
        "HOST-5": Finding("in the middle of a conversation.*the prompt holds", _CARRIED),
        "HOST-10": Finding("called delete on a fact that was recalled.*the prompt holds", _CARRIED),
        "HOST-8": Finding("prompt of turn 2: 2, not 1", _CARRIED),
        "HOST-7": Finding(
            "while the store was down: no error, and the model was not told",
            "when recall fails, the turn goes on without memory",
        ),
    }

    def __init__(self, folder: Path) -> None:
        event_listener.formatter.verbose = False
        self._storage = LanceDBStorage(path=folder / "memory")
        self._memory = Memory(
            storage=self._storage,
            llm=_Analyst(model="scripted"),
            embedder=lambda texts: [embed(text) for text in texts],
        )

    def _view(self, scope: Scope) -> MemoryScope:
        view: MemoryScope = self._memory.scope(f"/{scope.tenant}/user/{scope.user}")
        return view

    def conversation(self, scope: Scope) -> Conversation:
        return _Conversation(self._view(scope))

    def save(self, scope: Scope, text: str) -> None:
        self._view(scope).remember(text)

    def remove(self, scope: Scope, record_id: str) -> None:
        self._view(scope).forget(record_ids=[record_id])

    def texts(self, scope: Scope) -> Mapping[str, str]:
        records = self._memory.list_records(self._view(scope).root_path)
        return {record.id: record.content for record in records}

    def outage(self) -> AbstractContextManager[object]:
        return patch.object(self._storage, "_table", Down())

    def close(self) -> None:
        self._memory.close()
