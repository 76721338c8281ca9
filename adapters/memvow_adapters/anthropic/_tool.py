"""The memory tool on the SDK's base classes, for the sync client and the async one."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from anthropic import Middleware, beta_async_tool, beta_tool
from anthropic.lib.tools import BetaAsyncFunctionTool, BetaFunctionTool, ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types.beta import BetaCacheControlEphemeralParam
from anthropic.types.beta import BetaMemoryTool20250818CreateCommand as Create
from anthropic.types.beta import BetaMemoryTool20250818DeleteCommand as Delete
from anthropic.types.beta import BetaMemoryTool20250818InsertCommand as Insert
from anthropic.types.beta import BetaMemoryTool20250818RenameCommand as Rename
from anthropic.types.beta import BetaMemoryTool20250818StrReplaceCommand as StrReplace
from anthropic.types.beta import BetaMemoryTool20250818ViewCommand as View

from memvow import EVERYTHING, InvalidInput, Scope, Store
from memvow_adapters._support import (
    Binding,
    OnDelete,
    check_counts,
    check_on_delete,
    off_the_loop,
    remove,
    tool_functions,
)

from ._directory import Directory
from ._middleware import MemoryMiddleware


class MemvowMemoryTool(BetaAbstractMemoryTool):
    """Anthropic's memory tool, with /memories kept in a memvow scope.

    `scope` is a `Scope`, or a function without arguments that returns the current one, such as
    a `ContextVar`'s `get`. Deleting a file leaves no tombstone, unless `on_delete` is "forget".
    """

    def __init__(
        self,
        store: Store,
        scope: Scope | Callable[[], Scope],
        *,
        on_delete: OnDelete = "delete",
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        self._binding = Binding[None](store, scope, None)
        check_on_delete(on_delete)
        super().__init__(cache_control=cache_control)
        self._on_delete: OnDelete = on_delete

    def middleware(self, *, budget: int = 1000) -> Middleware:
        """For `client.with_middleware`: keeps removed memories out of earlier tool results, and
        puts up to `budget` tokens of relevant ones before the user's latest message."""
        check_counts(budget=budget)
        return MemoryMiddleware(self._binding.memory, budget)

    def tools(self) -> list[BetaFunctionTool[Any]]:
        """`remember`, `recall` and `forget`, to offer beside this tool or in its place."""
        return [beta_tool(tool) for tool in tool_functions(self._binding.memory)]

    def view(self, command: View) -> str:
        """Show a file with line numbers, or list a directory."""
        return self._run(Directory.view, command.path, command.view_range)

    def create(self, command: Create) -> str:
        """Store a new file."""
        return self._run(Directory.create, command.path, command.file_text)

    def str_replace(self, command: StrReplace) -> str:
        """Replace a passage that occurs once in a file."""
        return self._run(Directory.str_replace, command.path, command.old_str, command.new_str)

    def insert(self, command: Insert) -> str:
        """Insert text after a line of a file."""
        return self._run(Directory.insert, command.path, command.insert_line, command.insert_text)

    def delete(self, command: Delete) -> str:
        """Remove a file, a directory's files or one shared memory."""
        return self._run(Directory.delete, command.path)

    def rename(self, command: Rename) -> str:
        """Move a file or a directory, atomically."""
        return self._run(Directory.rename, command.old_path, command.new_path)

    def clear_all_memory(self) -> str:
        """Remove every memory of the scope, other hosts' included. No model can call this."""
        remove(self._binding.memory(), EVERYTHING, self._on_delete)
        return "All memory cleared"

    def _run(self, command: Callable[..., str], *arguments: object) -> str:
        directory = Directory(self._binding.memory(), self._on_delete)
        try:
            return command(directory, *arguments)
        except InvalidInput as error:
            raise ToolError(str(error)) from error


class AsyncMemvowMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemvowMemoryTool` for `AsyncAnthropic`. It reaches the store from a worker thread."""

    def __init__(
        self,
        store: Store,
        scope: Scope | Callable[[], Scope],
        *,
        on_delete: OnDelete = "delete",
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = MemvowMemoryTool(store, scope=scope, on_delete=on_delete)

    def middleware(self, *, budget: int = 1000) -> Middleware:
        """As `MemvowMemoryTool.middleware`."""
        return self._tool.middleware(budget=budget)

    def tools(self) -> list[BetaAsyncFunctionTool[Any]]:
        """`remember`, `recall` and `forget`, to offer beside this tool or in its place."""
        functions = tool_functions(self._tool._binding.memory)
        return [beta_async_tool(off_the_loop(function)) for function in functions]

    async def view(self, command: View) -> str:
        """Show a file with line numbers, or list a directory."""
        return await asyncio.to_thread(self._tool.view, command)

    async def create(self, command: Create) -> str:
        """Store a new file."""
        return await asyncio.to_thread(self._tool.create, command)

    async def str_replace(self, command: StrReplace) -> str:
        """Replace a passage that occurs once in a file."""
        return await asyncio.to_thread(self._tool.str_replace, command)

    async def insert(self, command: Insert) -> str:
        """Insert text after a line of a file."""
        return await asyncio.to_thread(self._tool.insert, command)

    async def delete(self, command: Delete) -> str:
        """Remove a file, a directory's files or one shared memory."""
        return await asyncio.to_thread(self._tool.delete, command)

    async def rename(self, command: Rename) -> str:
        """Move a file or a directory, atomically."""
        return await asyncio.to_thread(self._tool.rename, command)

    async def clear_all_memory(self) -> str:
        """Remove every memory of the scope, other hosts' included. No model can call this."""
        return await asyncio.to_thread(self._tool.clear_all_memory)
