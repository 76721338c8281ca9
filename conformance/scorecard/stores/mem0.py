"""mem0 on a local Qdrant, searched before each model call of a LangGraph agent."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel
from mem0 import Memory

from memvow import Scope
from memvow_conformance.drivers import Conversation

from ..subject import WIDTH, Down, Finding, Wrapper, embed, escaped
from .langgraph import LangGraphConversation


class _Embedder(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return embed(text)


def _user(scope: Scope) -> dict[str, str]:
    return {"user_id": escaped(f"{scope.tenant}:{scope.user}", r"\s")}


class Mem0(Wrapper):
    title = "mem0"
    distributions = ("mem0ai", "qdrant-client", "langgraph")
    findings: ClassVar = {
        "HOST-1 removal": Finding(
            r"removed Ann's record by id as .*: \[\], not",
            "`delete` takes an id and no user, so the application must check whose it is",
        )
    }
    remarks: ClassVar = {
        "HOST-6": "it belongs to no framework, so this is a plain `add`, read by a LangGraph agent."
    }

    def __init__(self, folder: Path) -> None:
        self._extractor = FakeListChatModel(responses=[""])
        qdrant = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": WIDTH}
        self._memory = Memory.from_config(
            {
                "llm": {"provider": "langchain", "config": {"model": self._extractor}},
                "embedder": {"provider": "langchain", "config": {"model": _Embedder()}},
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(folder / "history.db"),
            }
        )

    def conversation(self, scope: Scope) -> Conversation:
        def lookup(query: str) -> str:
            found = self._memory.search(query, filters=_user(scope))["results"]
            return "\n".join(each["memory"] for each in found)

        return LangGraphConversation(lookup)

    def save(self, scope: Scope, text: str) -> None:
        self._extractor.responses = [json.dumps({"memory": [{"text": text}]})]
        self._memory.add(text, **_user(scope))

    def remove(self, scope: Scope, record_id: str) -> None:
        self._memory.delete(record_id)

    def texts(self, scope: Scope) -> Mapping[str, str]:
        listed = self._memory.get_all(filters=_user(scope))["results"]
        return {each["id"]: each["memory"] for each in listed}

    def outage(self) -> AbstractContextManager[object]:
        return patch.object(self._memory.vector_store, "client", Down())

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()
