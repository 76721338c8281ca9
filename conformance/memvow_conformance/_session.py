"""Runs one check at a time on a target, and turns however it ends into a result."""

from __future__ import annotations

import inspect
import secrets
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memvow import Store
from memvow_contracts import EVERYTHING, AccessDenied, MemoryProvider, Scope, StoreError

from ._probe import Probe
from ._report import PROVIDER, Result, Verdict
from ._rule import NotOffered, OutOfReach, Rule, Violation
from ._target import BadTarget, Target, one_line
from ._watch import Hang, Watch

DEFAULT_TIMEOUT = 20.0
_MOST_HANGS = 2
_METHODS = [name for name in vars(MemoryProvider) if not name.startswith("_")]


def result_of(rule: Rule[Any], target: str, outcome: Verdict, **details: Any) -> Result:
    details.setdefault("required", rule.required)
    return Result(rule=rule.id, target=target, summary=rule.summary, outcome=outcome, **details)


def judge(rule: Rule[Any], name: str, watch: Watch, work: Callable[[], None]) -> Result:
    """Run `work`, which makes the rule's check."""
    started = time.monotonic()
    outcome: Verdict = "fail"
    details: dict[str, Any] = {}
    try:
        watch.supervise(work)
        outcome = "pass"
    except NotOffered as error:
        outcome, details = "unsupported", {"reason": str(error)}
    except OutOfReach as error:
        outcome, details = "not run", {"reason": str(error), "required": False}
    except Hang as error:
        hint = "Look for a lock that is never released. If the store is only slow, raise --timeout."
        details = {"did": error.did, "saw": error.saw, "hint": hint}
    except Violation as error:
        details = {"did": error.did, "saw": error.saw, "hint": rule.hint}
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        saw = f"{one_line(error)[:500]} (raised at {Path(frame.filename).name}:{frame.lineno})"
        details = {"did": "made a call that must succeed", "saw": saw, "hint": rule.hint}
    if outcome == "fail":
        details["calls"] = watch.recent_calls()
    return result_of(rule, name, outcome, seconds=round(time.monotonic() - started, 3), **details)


def _check_is_provider(made: Any) -> None:
    if inspect.iscoroutine(made):
        made.close()
        raise TypeError("the factory is async; it and the provider must be synchronous")
    if isinstance(made, Store):
        made.close()
        raise TypeError("the factory returned a Store, not a provider; return its `provider`")
    if not any(hasattr(made, name) for name in _METHODS if name != "close"):
        raise TypeError(f"the factory returned {type(made).__name__}, not a provider")
    if not isinstance(getattr(made, "capabilities", None), Collection):
        raise TypeError("the provider's `capabilities` must be a set, which may be empty")


class Session:
    def __init__(self, target: Target, root: Path, timeout: float, seed: int) -> None:
        self._target, self._root, self._timeout, self._seed = target, root, timeout, seed
        self.hangs = 0
        self.warnings: list[str] = []

    @property
    def stopped(self) -> bool:
        """Whether so much has hung that waiting for more would teach nothing."""
        return self.hangs >= _MOST_HANGS

    def introduce(self) -> tuple[tuple[str, ...], type]:
        """The provider's capabilities and class. Raises `BadTarget` if it cannot be reached."""
        probe, found = self._probe(), []

        def connect() -> None:
            provider = probe.watch.call("factory", self._target.factory, probe.folder)
            _check_is_provider(provider)
            found.append((tuple(sorted(map(str, provider.capabilities))), type(provider)))
            scope = Scope(probe.tenant, "nobody")
            try:
                probe.watch.call("read", provider.read, scope, EVERYTHING)
            except (StoreError, AccessDenied, OSError):
                raise
            except Exception:
                return  # reached, but faulty: the rules will say how
            finally:
                with suppress(Exception):
                    probe.watch.call("close", provider.close)

        try:
            probe.watch.supervise(connect)
        except Exception as error:
            if not (isinstance(error, Hang) and found):
                cause = error.saw if isinstance(error, Violation) else one_line(error)
                message = f"cannot open {self._target.name}: {cause}"
                raise BadTarget(self._target.redact(message)) from None
            self.hangs += 1
        return found[0]

    def check_provider(self, rule: Rule[Probe]) -> Result:
        return self.check(rule, PROVIDER, rule.check)

    def check(self, rule: Rule[Any], name: str, check: Callable[[Probe], None]) -> Result:
        if self.stopped:
            return result_of(rule, name, "not run", reason=f"stopped after {self.hangs} timeouts")
        probe = self._probe()

        def work() -> None:
            if rule.capability and not probe.offers(rule.capability):
                raise NotOffered(f"`{rule.capability}` is not declared")
            check(probe)

        result = judge(rule, name, probe.watch, work)
        self.hangs += probe.watch.forgive()
        try:
            probe.watch.supervise(probe.clean_up)
        except Exception as error:
            self.hangs += probe.watch.forgive()
            warning = f"could not erase the tenants that start with {probe.tenant}"
            self.warnings.append(self._target.redact(f"{warning}: {one_line(error)}"))
        redact = self._target.redact
        return replace(result, saw=redact(result.saw), reason=redact(result.reason))

    def _probe(self) -> Probe:
        # Short, and a valid identifier, so that a factory may name a database after it.
        folder = self._root / f"memvow_{secrets.token_hex(8)}"
        folder.mkdir()
        return Probe(self._target, folder, Watch(self._timeout), self._seed)
