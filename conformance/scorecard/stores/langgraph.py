"""LangGraph's `SqliteStore` with langmem's tools, in a namespace for each user."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.sqlite import SqliteStore
from langmem import create_manage_memory_tool, create_search_memory_tool

from memvow import Scope
from memvow_conformance.drivers import Conversation, ToolCall
from memvow_conformance.drivers.langgraph import ScriptedModel
from memvow_conformance.scenarios import NotOffered

from ..subject import NO_FORGET, Down, Finding, Wrapper, escaped


class LangGraphConversation:
    """An agent whose system prompt holds what `lookup` finds for the user's latest message."""

    def __init__(
        self,
        lookup: Callable[[str], str],
        tools: Sequence[Any] = (),
        store: BaseStore | None = None,
        **configurable: str,
    ) -> None:
        @dynamic_prompt
        def with_memories(request: ModelRequest) -> str:
            asked = [message.text for message in request.messages if message.type == "human"]
            return f"Memories:\n{lookup(asked[-1])}"

        self._model = ScriptedModel()
        self._has_tools = bool(tools)
        self._config = RunnableConfig(configurable={"thread_id": "1", **configurable})
        self._agent = create_agent(
            self._model,
            tools,
            middleware=[with_memories],
            store=store,
            checkpointer=InMemorySaver(),
        )

    def say(self, message: str, call: ToolCall | None = None) -> list[str]:
        if call and not self._has_tools:
            raise NotOffered("it has no tools")
        self._model.calls, self._model.prompts = [_translate(call)] if call else [], []
        self._agent.invoke({"messages": [HumanMessage(message)]}, self._config)
        return self._model.prompts


def _translate(call: ToolCall) -> tuple[str, dict[str, Any]]:
    if call.name == "forget":
        raise NotOffered(NO_FORGET)
    if call.name == "recall":
        return "search_memory", dict(call.arguments)
    return "manage_memory", {"content": call.arguments["text"]}


def _namespace(scope: Scope) -> tuple[str, str, str]:
    return "memories", escaped(scope.tenant, r"\."), escaped(scope.user, r"\.")


class LangGraphSqlite(Wrapper):
    title = "LangGraph SqliteStore"
    distributions = ("langgraph", "langgraph-checkpoint-sqlite", "langchain", "langmem")
    lacks = frozenset({"HOST-6"})
    findings: ClassVar = {
        "HOST-10": Finding(
            "called delete on a fact that was recalled.*the prompt holds",
            "the result of `search_memory` stays in the thread, and is sent again",
        )
    }

    def __init__(self, folder: Path) -> None:
        path = folder / "store.db"
        self._connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._store = SqliteStore(self._connection)
        self._store.setup()

    def conversation(self, scope: Scope) -> Conversation:
        template = ("memories", "{tenant}", "{user}")
        _, tenant, user = namespace = _namespace(scope)
        return LangGraphConversation(
            lambda query: str([item.value for item in self._store.search(namespace, query=query)]),
            [create_manage_memory_tool(template), create_search_memory_tool(template)],
            self._store,
            tenant=tenant,
            user=user,
        )

    def save(self, scope: Scope, text: str) -> None:
        self._store.put(_namespace(scope), str(uuid4()), {"content": text})

    def remove(self, scope: Scope, record_id: str) -> None:
        self._store.delete(_namespace(scope), record_id)

    def texts(self, scope: Scope) -> Mapping[str, str]:
        return {item.key: item.value["content"] for item in self._store.search(_namespace(scope))}

    def outage(self) -> AbstractContextManager[object]:
        return patch.object(self._store, "conn", Down())

    def close(self) -> None:
        self._connection.close()
