"""Records the calls made to a provider, and notices one that hangs."""

from __future__ import annotations

import dataclasses
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from memvow_contracts import Draft, Query, Scope, Selector, Unavailable

from ._rule import Violation, brief

_CALLS_SHOWN = 6
# A check makes many calls, and may start a framework or a process.
_CHECK_ALLOWANCE = 15
_Call = tuple[str, tuple[Any, ...], dict[str, Any]]


class Hang(Violation):
    """A call or a check did not return. Its thread is abandoned."""


class Watch:
    """Watches one check."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.outage = False
        """While set, every call fails, as when the store is down."""
        self._hung = False
        self._recent: deque[_Call] = deque(maxlen=_CALLS_SHOWN)
        self._running: dict[object, tuple[float, _Call]] = {}

    def call(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        token, call = object(), (name, args, kwargs)
        self._recent.append(call)
        if self.outage:
            raise Unavailable("the conformance suite has taken the store down")
        self._running[token] = (time.monotonic(), call)
        try:
            return function(*args, **kwargs)
        finally:
            self._running.pop(token, None)

    def recent_calls(self) -> tuple[str, ...]:
        return tuple(_describe_call(call) for call in self._recent.copy())

    def forgive(self) -> bool:
        """Stop waiting for the calls under way, and say whether anything hung."""
        hung, self._hung = self._hung, False
        self._running.clear()
        return hung

    def supervise(self, work: Callable[[], None]) -> None:
        """Run `work` in a thread and raise what it raises, or `Hang`."""
        errors: list[BaseException] = []

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=guarded, daemon=True, name="memvow-conformance")
        allowance = self.timeout * _CHECK_ALLOWANCE
        deadline = time.monotonic() + allowance
        thread.start()
        while thread.is_alive():
            thread.join(0.1)
            now = time.monotonic()
            for started, call in self._running.copy().values():
                if now - started > self.timeout:
                    self._hung = True
                    did = f"called {_describe_call(call)}"
                    raise Hang(did, f"timed out: no answer in {self.timeout:g} s")
            if now > deadline and thread.is_alive():
                self._hung = True
                raise Hang("ran the check", f"timed out: not finished in {allowance:g} s")
        if errors and not isinstance(errors[0], Exception):
            raise Violation("ran the check", f"it raised {brief(errors[0])}")
        if errors:
            raise errors[0]


class Watched:
    """A provider whose calls go through a `Watch`, with their arguments untouched."""

    def __init__(self, provider: object, watch: Watch) -> None:
        self._provider, self._watch = provider, watch

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._provider, name)
        if not callable(member):
            return member
        return lambda *args, **kwargs: self._watch.call(name, member, *args, **kwargs)


def _describe_call(call: _Call) -> str:
    name, args, kwargs = call
    parts = [_describe(each) for each in args]
    parts += [f"{key}={_describe(each)}" for key, each in kwargs.items() if each is not None]
    return f"{name}({', '.join(parts)})"


def _describe(item: object) -> str:
    """Like repr, but with the content that the contract's types hide: it is the suite's own."""
    if isinstance(item, Scope):
        return f"Scope({brief(item.tenant, 120)}, {brief(item.user, 120)})"
    if isinstance(item, Draft | Selector | Query):
        given = (
            f"{field.name}={_describe(getattr(item, field.name))}"
            for field in dataclasses.fields(item)
            if getattr(item, field.name) not in (field.default, {})
        )
        return f"{type(item).__name__}({', '.join(given)})"
    if isinstance(item, list):
        more = f", and {len(item) - 2} more" if len(item) > 2 else ""
        return f"[{', '.join(_describe(each) for each in item[:2])}{more}]"
    return brief(item, 120)
