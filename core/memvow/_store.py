"""A provider, with the application's settings and listeners."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, cast

from memvow_contracts import (
    Capability,
    InvalidInput,
    InvalidScope,
    MemoryProvider,
    Scope,
    ScopeListing,
    Unsupported,
)

from ._context import estimate_tokens
from ._embedding import Embedder, Embedding
from ._gateway import Gateway, Listener
from ._memory import Memory
from ._open import open_provider
from ._paging import PAGE_SIZE, follow

_METHODS = [name for name in vars(MemoryProvider) if not name.startswith("_")]


class Store:
    """Every user's memory, over any `MemoryProvider`. Thread-safe, and a context manager.

    Args:
        provider: Where the memories are kept. Closing the store closes it.
        embedder: Turns a list of texts into vectors. Without one, search is by words alone.
        judge: Finds paraphrases of forgotten values. With one, `forget` keeps the forgotten text.
        require_approval: Hold what a model writes until `Memory.approve`.
        count_tokens: Measures text for `Memory.context`. The default is an estimate.
    """

    def __init__(
        self,
        provider: MemoryProvider,
        *,
        embedder: Embedder | None = None,
        judge: Callable[[str, Sequence[str]], int | None] | None = None,
        require_approval: bool = False,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        if missing := [name for name in _METHODS if not hasattr(provider, name)]:
            raise InvalidInput(
                f"{type(provider).__name__} is not a MemoryProvider: it lacks "
                f"{', '.join(missing)}. For a path or a URL, use memvow.open"
            )
        self._provider = provider
        self._gateway = Gateway(provider)
        if embedder is not None:
            self.require(Capability.VECTORS)
        if judge is not None:
            self.require(Capability.TOMBSTONE_TEXT)
        self._embedding = None if embedder is None else Embedding(embedder)
        self._judge = judge
        self._require_approval = require_approval
        self._count_tokens = count_tokens or estimate_tokens

    def __repr__(self) -> str:
        return f"<memvow.Store over {type(self._provider).__name__}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Frameworks copy their agents, and the copies must go on sharing one store.
        return self

    @property
    def provider(self) -> MemoryProvider:
        """The provider that the store was given."""
        return self._provider

    @property
    def gateway(self) -> MemoryProvider:
        """The provider behind the store's scope check and listeners, but not its write policy."""
        return self._gateway

    def scope(
        self, scope: Scope | None = None, /, *, tenant: str | None = None, user: str | None = None
    ) -> Memory:
        """The memory of one user, named by `tenant=` and `user=`, or by a `Scope`."""
        if scope is None:
            scope = Scope(cast(str, tenant), cast(str, user))
        elif not isinstance(scope, Scope) or tenant is not None or user is not None:
            raise InvalidScope("name the scope as tenant=..., user=..., or pass one Scope")
        return Memory(self, scope)

    def scopes(self, tenant: str | None = None) -> Iterator[Scope]:
        """For an operator: whose memory the store holds, in one tenant or all."""
        self.require(Capability.SCOPE_LISTING)
        listing = cast(ScopeListing, self._provider)
        return follow(lambda cursor: listing.scopes(tenant, limit=PAGE_SIZE, cursor=cursor))

    def listen(self, listener: Listener, *, name: str | None = None) -> Callable[[], None]:
        """Call `listener(scope, event)` after each delete, forget, allow, erase and refusal.

        Receipts say, under `name`, whether it returned or raised. One that failed, or that missed
        another process's change, catches up from `Memory.events`. Returns what removes it.
        """
        if not callable(listener) or inspect.iscoroutinefunction(listener):
            raise InvalidInput("a listener must be a plain function of (scope, event), not async")
        listeners = self._gateway.listeners
        if name in listeners:
            raise InvalidInput(f"there is already a listener named {name}; choose another name")
        label = name or str(getattr(listener, "__name__", type(listener).__name__))
        while label in listeners:
            label += "+"
        listeners[label] = listener

        def stop() -> None:
            if listeners.get(label) is listener:
                del listeners[label]

        return stop

    def require(self, capability: Capability) -> None:
        """Raise `Unsupported` unless the provider declares `capability`."""
        if capability not in self._provider.capabilities:
            provider = type(self._provider).__name__
            raise Unsupported(f"this needs the {capability} capability, which {provider} lacks")

    def close(self) -> None:
        """Close the provider."""
        self._provider.close()


_STORE_OPTIONS = frozenset(inspect.signature(Store).parameters) - {"provider"}


def open(target: str | os.PathLike[str], **options: Any) -> Store:
    """Open a store at a path, a database URL, a server URL or a registered scheme.

    It takes the options of `Store`, such as `embedder`, and of `open_provider`, such as `key`.
    """
    for_store = {name: options.pop(name) for name in _STORE_OPTIONS & options.keys()}
    provider = open_provider(target, **options)
    try:
        return Store(provider, **for_store)
    except BaseException:
        provider.close()
        raise
