"""Checks the arguments that adapters share, and finds whose memory a run is about."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

from memvow import InvalidInput, InvalidScope, Memory, Receipt, Scope, Selector, Store

Run = TypeVar("Run")

ScopeSource: TypeAlias = Scope | Callable[[Run], Scope] | Callable[[], Scope]
OnDelete = Literal["delete", "forget"]


def resolve_memory(store: Store, scope: ScopeSource[Run], run: Run) -> Memory:
    """The memory for this run. An unresolved scope is an error, never a default."""
    resolved: object = scope
    if callable(scope):
        function: Callable[..., object] = scope
        try:
            resolved = function(run) if _accepts(function, run) else function()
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


def check_store(store: object) -> None:
    if not isinstance(store, Store):
        raise InvalidInput(
            f"store must be what memvow.open returns, not a {type(store).__name__}; "
            "name the user in scope"
        )


def check_scope(scope: object, run: str | None) -> None:
    """`run` names what the host passes to a scope function, if it passes anything."""
    if callable(scope):
        if _accepts(scope) or (run is not None and _accepts(scope, run)):
            return
    elif isinstance(scope, Scope):
        return
    argument = f"takes {run} or nothing" if run else "takes no argument"
    raise InvalidScope(
        f"scope must be a memvow.Scope(tenant, user), or a function that {argument} and returns one"
    )


def check_on_delete(on_delete: OnDelete) -> None:
    if on_delete not in ("delete", "forget"):
        raise InvalidInput('on_delete must be "delete" or "forget"')


def check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, int) or count < 0:
            raise InvalidInput(f"{name} must be a whole number, 0 or more")


def _accepts(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except ValueError:
        return True  # A built-in, such as a ContextVar's get, may have no signature.
    except TypeError:
        return False
    return True


def remove(memory: Memory, target: str | Selector, on_delete: OnDelete, **options: Any) -> Receipt:
    """A host's delete. An unknown id removes nothing, as every host expects."""
    check_on_delete(on_delete)
    selector = Selector(ids=[target]) if isinstance(target, str) else target
    return (memory.forget if on_delete == "forget" else memory.delete)(selector, **options)
