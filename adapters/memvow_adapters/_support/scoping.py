"""Finds whose memory a run is about, and what the host's delete means."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

from memvow import InvalidInput, InvalidScope, Memory, Receipt, Scope, Selector, Store

Run = TypeVar("Run")

ScopeSource: TypeAlias = Scope | Callable[[Run], Scope]
OnDelete = Literal["delete", "forget"]


def resolve_memory(store: Store, scope: ScopeSource[Run], run: Run) -> Memory:
    """The memory for this run. An unresolved scope is an error, never a default."""
    resolved: object = scope
    if callable(scope):
        try:
            resolved = scope(run)
        except (LookupError, AttributeError, TypeError) as error:
            raise InvalidScope(
                f"the scope callable raised {type(error).__name__}; "
                "give this run the tenant and user that it looks for"
            ) from error
    if not isinstance(resolved, Scope):
        raise InvalidScope(
            "scope must be a memvow.Scope, or a callable that returns one, "
            f"but this run's is {type(resolved).__name__}"
        )
    return store.scope(resolved)


def check_on_delete(on_delete: OnDelete) -> None:
    if on_delete not in ("delete", "forget"):
        raise InvalidInput('on_delete must be "delete" or "forget"')


def remove(memory: Memory, target: str | Selector, on_delete: OnDelete, **options: Any) -> Receipt:
    """A host's delete. An unknown id removes nothing, as every host expects."""
    check_on_delete(on_delete)
    selector = Selector(ids=[target]) if isinstance(target, str) else target
    return (memory.forget if on_delete == "forget" else memory.delete)(selector, **options)
