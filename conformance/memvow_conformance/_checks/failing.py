from __future__ import annotations

from memvow_contracts import StoreClosed

from .._probe import Probe
from .._rule import raises, same
from ._registry import KIWI, rule
from .scope import every_method


@rule("FAIL-1", "Raise StoreClosed after close, and never turn an error into an empty result.")
def failure_is_loud(t: Probe) -> None:
    """A provider that cannot answer raises an error."""
    t.ann.put(KIWI)
    closed = t.open()
    every_method(closed, t.ann.scope)["search"]()  # fills any cache
    closed.close()
    closed.close()
    for name, call in every_method(closed, t.ann.scope).items():
        with raises(StoreClosed, f"called {name} after close"):
            call()
    same(t.ann.texts(), [KIWI], "closed one client, then read through another")
