"""AutoGen's `ListMemory`. It has no scopes, so each user gets a list of their own."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from autogen_agentchat.agents import AssistantAgent
from autogen_core.memory import ListMemory, MemoryContent, MemoryMimeType

from memvow import Scope
from memvow_conformance.drivers import Conversation, ToolCall
from memvow_conformance.drivers.autogen import _ScriptedModel
from memvow_conformance.scenarios import NotOffered

from ..subject import Finding, Wrapper


class _Conversation:
    def __init__(self, memory: ListMemory) -> None:
        self._model = _ScriptedModel()
        self._agent = AssistantAgent("assistant", self._model, memory=[memory])

    def say(self, message: str, call: ToolCall | None = None) -> list[str]:
        if call:
            raise NotOffered("it has no tools")
        self._model.prompts = []
        asyncio.run(self._agent.run(task=message))
        return self._model.prompts


_PILES_UP = "each turn adds the whole list to the agent's context, where earlier copies stay"


class AutoGenList(Wrapper):
    title = "AutoGen ListMemory"
    distributions = ("autogen-agentchat",)
    lacks = frozenset({"HOST-1 removal", "HOST-6"})
    findings: ClassVar = {
        "HOST-5": Finding("in the middle of a conversation.*the prompt holds", _PILES_UP),
        "HOST-8": Finding("prompt of turn 2: 2, not 1", _PILES_UP),
    }
    remarks: ClassVar = {
        "HOST-1 reads": "it has no scopes, so the application keeps a list for each user.",
        "HOST-2": "it has no delete, so the application assigns `content` without the item.",
    }

    def __init__(self, folder: Path) -> None:
        self._lists: defaultdict[Scope, ListMemory] = defaultdict(ListMemory)

    def conversation(self, scope: Scope) -> Conversation:
        return _Conversation(self._lists[scope])

    def save(self, scope: Scope, text: str) -> None:
        content = MemoryContent(content=text, mime_type=MemoryMimeType.TEXT)
        asyncio.run(self._lists[scope].add(content))

    def remove(self, scope: Scope, record_id: str) -> None:
        memory = self._lists[scope]
        memory.content = [item for item in memory.content if str(id(item)) != record_id]

    def texts(self, scope: Scope) -> Mapping[str, str]:
        return {str(id(item)): str(item.content) for item in self._lists[scope].content}
