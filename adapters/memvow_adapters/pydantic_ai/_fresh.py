"""The harness's `Memory`, minus the stale copies that it would send again."""

from __future__ import annotations

import re
from typing import Any

from pydantic_ai.messages import ModelRequestPart, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import RunContext
from pydantic_ai_harness.memory import Memory, MemoryStore

from memvow import InvalidInput

from ._history import is_snapshot, map_parts, with_content
from ._notebook import CUT, MAIN

_WHOLE = 1 << 22
_HARNESS_LINE = re.compile(
    r"|### (MEMORY\.md|Other memory files)|\[memory is empty\]|\[Truncated: this file .*\]"
    r"|(- )?\.\.\. \[(\d+ earlier lines|\d+ more files|more files omitted|notebook exceeds).*"
    r"|\[MEMORY\.md withheld: .*\]"
)


class FreshMemory(Memory[Any]):
    """Sends a line of an earlier snapshot or tool result only while its file still holds it."""

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request_context = await super().before_model_request(ctx, request_context)
        messages = request_context.messages
        folder = _Folder(*self.resolve_scope(ctx))
        fresh: dict[int, ModelRequestPart] = {}
        calls: dict[str, ToolCallPart] = {}
        for message in messages:
            if isinstance(message, ModelResponse):
                calls.update({call.tool_call_id: call for call in message.tool_calls})
                continue
            for part in message.parts:
                if (content := await self._current(part, calls, folder)) is not None:
                    fresh[id(part)] = with_content(part, content)
        request_context.messages = map_parts(messages, lambda part: fresh.get(id(part), part))
        return request_context

    async def _current(self, part: Any, calls: dict[str, ToolCallPart], folder: _Folder) -> object:
        """What `part` may still show, or None if it shows none of this store's files."""
        if is_snapshot(part) and part.memory_id == (self.id or ""):
            frame = [f"## {self.heading}", *(f"- {name}" for name in await folder.names())]
            return _still_in("\n".join([await folder.text(MAIN), *frame]), part.content)
        if not isinstance(part, ToolReturnPart) or part.outcome != "success":
            return None
        content: Any = part.content
        if part.tool_name == "read_memory" and isinstance(content, str):
            call = calls.get(part.tool_call_id)
            name = _file_name(str(call.args_as_dict().get("file", ""))) if call else MAIN
            return _still_in(await folder.text(name), content)
        if part.tool_name == "search_memory" and isinstance(content, dict):
            matches = [
                match
                for match in content.get("matches", ())
                if match["snippet"].removeprefix(CUT).removesuffix(CUT)
                in await folder.text(match["file"])
            ]
            return {**content, "matches": matches}
        return None


class _Folder:
    """One run's files, each read once for a request."""

    def __init__(self, store: MemoryStore, path: str) -> None:
        self._store = store
        self._prefix = f"{path}/"
        self._texts: dict[str, str] = {}
        self._names: list[str] | None = None

    async def text(self, name: str) -> str:
        if name not in self._texts:
            try:
                file = await self._store.read(self._prefix + name, max_chars=_WHOLE)
            except InvalidInput:
                file = None
            self._texts[name] = file.content if file else ""
        return self._texts[name]

    async def names(self) -> list[str]:
        if self._names is None:
            paths = await self._store.list_paths(self._prefix, limit=_WHOLE)
            self._names = [path.removeprefix(self._prefix) for path in paths]
        return self._names


def _file_name(given: str) -> str:
    """The file that the harness reads when a model asks for `given`."""
    return re.sub(" +", "-", given.strip()).removesuffix(".md") + ".md"


def _still_in(current: str, shown: str) -> str:
    live = {line.rstrip() for line in current.splitlines()}
    return "".join(
        line
        for line in shown.splitlines(keepends=True)
        if line.rstrip() in live or _HARNESS_LINE.fullmatch(line.rstrip())
    )
