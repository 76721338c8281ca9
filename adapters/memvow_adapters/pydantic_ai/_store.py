"""The harness's `MemoryStore`, with its search, child listing and metadata extensions."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.tools import RunContext
from pydantic_ai_harness.memory import (
    Memory,
    MemoryConflictError,
    MemoryFile,
    MemoryMutation,
    MemoryOperation,
    MemoryOperationConflictError,
    MemorySearchResult,
)

from memvow import (
    InvalidScope,
    Operation,
    OperationConflict,
    Scope,
    Store,
    StoreError,
    VersionConflict,
)
from memvow_adapters._support import Binding, OnDelete, ScopeSource, check_on_delete
from memvow_adapters._support.files import FileError

from ._fresh import FreshMemory
from ._notebook import Notebook

T = TypeVar("T")

_log = logging.getLogger("memvow.pydantic_ai")


class MemvowMemoryStore:
    """Keeps the files of the harness's `Memory(store=...)` in a memvow scope.

    `scope` is a `Scope`, or a function from the run's context to one. Deleting a file leaves no
    tombstone, unless `on_delete` is "forget". Prefer `capability()` to wiring it by hand.
    """

    def __init__(
        self, store: Store, scope: ScopeSource[RunContext[Any]], *, on_delete: OnDelete = "delete"
    ) -> None:
        self._binding = Binding(store, scope, "the run's context")
        check_on_delete(on_delete)
        self._on_delete: OnDelete = on_delete

    def capability(self, **options: Any) -> Memory[Any]:
        """The harness's `Memory` over this store, with `options` passed on to it.

        Unlike a plain `Memory(store=...)`, it fails the run when the store fails, and it keeps
        what has left the store out of the snapshots and tool results that it sends again.
        """
        options = {"injection_errors": "raise", **options}
        return FreshMemory(store=self, store_resolver=self.for_run, **options)

    def for_run(self, ctx: RunContext[Any]) -> MemvowMemoryStore:
        """This store bound to one run's scope, for `Memory(store_resolver=...)`."""
        scope = self._binding.memory(ctx).scope
        return MemvowMemoryStore(self._binding.store, scope=scope, on_delete=self._on_delete)

    async def read(self, path: str, *, max_chars: int) -> MemoryFile | None:
        """The file at `path`. MEMORY.md starts with what other hosts stored."""
        return await self._run(lambda notebook: notebook.read(path, max_chars))

    async def get_operation(self, operation: MemoryOperation) -> MemoryMutation | None:
        """The result of an earlier write or delete under `operation`."""
        return await self._run(lambda notebook: notebook.replay(_operation(operation)))

    async def write(
        self,
        path: str,
        content: str,
        *,
        expected_version: str | None,
        operation: MemoryOperation | None = None,
    ) -> MemoryMutation:
        """Store a file. If a part is forgotten, store the rest and raise `ToolFailed`."""
        return await self.write_with_metadata(
            path, content, expected_version=expected_version, metadata=None, operation=operation
        )

    async def write_with_metadata(
        self,
        path: str,
        content: str,
        *,
        expected_version: str | None,
        metadata: Mapping[str, str] | None,
        operation: MemoryOperation | None = None,
    ) -> MemoryMutation:
        """As `write`, keeping `metadata` until the next write."""
        return await self._run(
            lambda notebook: notebook.write(
                path, content, expected_version, metadata, _operation(operation)
            )
        )

    async def delete(
        self, path: str, *, expected_version: str | None, operation: MemoryOperation | None = None
    ) -> MemoryMutation:
        """Remove a file, or the memory behind an alias."""
        return await self._run(
            lambda notebook: notebook.delete(path, expected_version, _operation(operation))
        )

    async def list_paths(self, prefix: str = "", *, limit: int) -> list[str]:
        """The paths that start with `prefix`, sorted."""
        return await self._run(lambda notebook: notebook.paths(prefix, limit, nested=True))

    async def list_child_paths(self, prefix: str, *, limit: int) -> list[str]:
        """The paths that start with `prefix` and have no slash after it, sorted."""
        return await self._run(lambda notebook: notebook.paths(prefix, limit, nested=False))

    async def search(
        self,
        prefix: str,
        query: str,
        *,
        limit: int,
        max_files: int,
        max_chars: int,
        max_file_chars: int,
    ) -> MemorySearchResult:
        """The files directly below `prefix` that fit `query`, as `recall` ranks them."""
        return await self._run(
            lambda notebook: notebook.search(
                prefix, query, limit, max_files, max_chars, max_file_chars
            )
        )

    async def _run(self, work: Callable[[Notebook], T]) -> T:
        try:
            ctx: Any = None if isinstance(self._binding.scope, Scope) else _current_run()
            memory = self._binding.memory(ctx)
            return await asyncio.to_thread(work, Notebook(memory, self._on_delete))
        except VersionConflict as error:
            raise MemoryConflictError(str(error)) from error
        except OperationConflict as error:
            raise MemoryOperationConflictError(str(error)) from error
        except FileError as error:
            raise ToolFailed(str(error)) from error
        except (StoreError, InvalidScope) as error:
            # By default the harness swallows an error while it injects, and sends no memory.
            _log.error("memory is unavailable: %s", error)
            raise


def _operation(operation: MemoryOperation | None) -> Operation | None:
    return Operation(operation.id, operation.fingerprint) if operation else None


def _current_run() -> RunContext[Any]:
    """The harness passes a store no context, and Pydantic AI has no public way to ask for it."""
    from pydantic_ai._run_context import get_current_run_context

    if (ctx := get_current_run_context()) is None:
        raise InvalidScope(
            "the scope is a function, and there is no run to call it with; give the agent "
            "`store.capability()` or `Memory(store_resolver=store.for_run)`"
        )
    return ctx
