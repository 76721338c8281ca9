"""Checks the arguments that adapters share, and finds whose memory a run is about."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from memvow import InvalidInput, InvalidScope, Memory, Receipt, Scope, Selector, Store

Run = TypeVar("Run")

ScopeSource: TypeAlias = Scope | Callable[[Run], Scope] | Callable[[], Scope]
OnDelete = Literal["delete", "forget"]


class Binding(Generic[Run]):
    """A store, and the `scope=` that says whose memory each run is about.

    `run` names what the host can pass to a scope function, if it can pass anything.
    """

    def __init__(self, store: Store, scope: ScopeSource[Run], run: str | None) -> None:
        check_store(store)
        self._takes_run = run is not None and _accepts(scope, run)
        if not (isinstance(scope, Scope) or self._takes_run or _accepts(scope)):
            argument = f"takes {run} or nothing" if run else "takes no argument"
            raise InvalidScope(
                "scope must be a memvow.Scope(tenant, user), "
                f"or a function that {argument} and returns one"
            )
        self.store, self.scope = store, scope

    def memory(self, run: Run | None = None) -> Memory:
        """The memory for this run. An unresolved scope is an error, never a default."""
        if isinstance(self.scope, Scope):
            return self.store.scope(self.scope)
        function: Callable[..., object] = self.scope
        try:
            scope = function(run) if self._takes_run else function()
        except (LookupError, AttributeError, TypeError) as error:
            raise InvalidScope(
                f"the scope callable raised {type(error).__name__}; "
                "give this run the tenant and user that it looks for"
            ) from error
        if not isinstance(scope, Scope):
            raise InvalidScope(
                "scope must be a memvow.Scope, or a callable that returns one, "
                f"but this run's is {type(scope).__name__}"
            )
        return self.store.scope(scope)


def check_store(store: object) -> None:
    if not isinstance(store, Store):
        raise InvalidInput(
            f"store must be what memvow.open returns, not a {type(store).__name__}; "
            "name the user in scope"
        )


def check_on_delete(on_delete: OnDelete) -> None:
    if on_delete not in ("delete", "forget"):
        raise InvalidInput('on_delete must be "delete" or "forget"')


def check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, int) or count < 0:
            raise InvalidInput(f"{name} must be a whole number, 0 or more")


def _accepts(function: Any, *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except ValueError:
        return True  # A built-in, such as a ContextVar's get, may have no signature.
    except TypeError:
        return False
    return True


def remove(memory: Memory, target: str | Selector, on_delete: OnDelete, **options: Any) -> Receipt:
    """A host's delete. An unknown id removes nothing, as every host expects."""
    selector = Selector(ids=[target]) if isinstance(target, str) else target
    return (memory.forget if on_delete == "forget" else memory.delete)(selector, **options)
