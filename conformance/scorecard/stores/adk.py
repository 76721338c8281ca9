"""ADK's two local memory services, with `preload_memory` and `load_memory`."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch
from uuid import uuid4

from google.adk.agents import LlmAgent
from google.adk.events import Event
from google.adk.memory import BaseMemoryService, InMemoryMemoryService, SqliteMemoryService
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools.load_memory_tool import load_memory_tool
from google.adk.tools.preload_memory_tool import preload_memory_tool
from google.genai import types

from memvow import Scope
from memvow_conformance.drivers import Conversation, ToolCall
from memvow_conformance.drivers.adk import _ScriptedModel
from memvow_conformance.scenarios import NotOffered

from ..subject import Finding, Wrapper


class _Conversation:
    def __init__(self, service: BaseMemoryService, scope: Scope) -> None:
        self._user = scope.user
        self._model = _ScriptedModel()
        self._runner = Runner(
            app_name=scope.tenant,
            agent=LlmAgent(
                name="assistant", model=self._model, tools=[preload_memory_tool, load_memory_tool]
            ),
            session_service=InMemorySessionService(),
            memory_service=service,
            auto_create_session=True,
        )

    def say(self, message: str, call: ToolCall | None = None) -> list[str]:
        self._model.prompts, self._model.replies = [], []
        if call:
            if call.name != "recall":
                raise NotOffered("its only tool searches")
            load = types.Part.from_function_call(name="load_memory", args=dict(call.arguments))
            self._model.replies = [load]
        asyncio.run(self._turn(types.UserContent(message)))
        return self._model.prompts

    async def _turn(self, message: types.Content) -> None:
        run = self._runner.run_async(user_id=self._user, session_id="chat", new_message=message)
        async for _ in run:
            pass


class _Adk(Wrapper):
    distributions = ("google-adk",)
    lacks = frozenset({"HOST-6"})

    def __init__(self, service: BaseMemoryService) -> None:
        self._service = service
        self._said: set[str] = set()

    def conversation(self, scope: Scope) -> Conversation:
        return _Conversation(self._service, scope)

    def save(self, scope: Scope, text: str) -> None:
        self._said.add(text)
        said = Event(author="user", content=types.UserContent(text))
        session = Session(id=uuid4().hex, app_name=scope.tenant, user_id=scope.user, events=[said])
        asyncio.run(self._service.add_session_to_memory(session))

    def remove(self, scope: Scope, record_id: str) -> None:
        try:
            asyncio.run(
                self._service.delete_memory(
                    app_name=scope.tenant, user_id=scope.user, memory_id=record_id
                )
            )
        except NotImplementedError as error:
            raise NotOffered(str(error)) from error

    def texts(self, scope: Scope) -> Mapping[str, str]:
        # There is no listing, so search for everything that anyone has saved.
        search = self._service.search_memory(
            app_name=scope.tenant, user_id=scope.user, query=" ".join(self._said)
        )
        return {
            str(entry.id): "".join(part.text or "" for part in entry.content.parts or [])
            for entry in asyncio.run(search).memories
        }


class AdkInMemory(_Adk):
    title = "ADK in-memory"
    findings: ClassVar = {
        "HOST-10": Finding(
            "called delete on a fact that was recalled.*the prompt holds",
            "the result of `load_memory` stays in the session, and is sent again",
        )
    }

    def __init__(self, folder: Path) -> None:
        super().__init__(InMemoryMemoryService())


class AdkSqlite(_Adk):
    title = "ADK SQLite"
    findings: ClassVar = {
        "HOST-7": Finding(
            "while the store was down: no error, and the model was not told",
            "`preload_memory` logs the error, and the turn goes on without memory",
        )
    }

    def __init__(self, folder: Path) -> None:
        super().__init__(SqliteMemoryService(folder / "memory.db"))

    def outage(self) -> AbstractContextManager[object]:
        return patch("aiosqlite.connect", side_effect=OSError("the database is down"))
