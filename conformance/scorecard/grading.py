"""Runs the checks on one store, and turns the suite's outcomes into fair verdicts."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from memvow import Scope
from memvow_conformance._scenarios import ALLERGY, HOMETOWN, Stage
from memvow_conformance.drivers import Conversation, Driver
from memvow_conformance.scenarios import NotOffered, run_scenario

from .subject import Subject

# HOST-1 is run twice, so that a store with no scoped delete is still judged on what it shows.
CHECKS = {
    "HOST-1 reads": "A user's memory reaches no other user's prompt",
    "HOST-1 removal": "Removing another user's id changes nothing",
    "HOST-2": "A deleted fact reaches no new conversation",
    "HOST-5": "A deleted fact leaves a conversation under way",
    "HOST-10": "A deleted fact leaves earlier search results",
    "HOST-3": "A forgotten fact cannot be saved again",
    "HOST-4": "The turn goes on after that refusal",
    "HOST-9": "The model's tools forget for good, for its user alone",
    "HOST-6": "Other frameworks share the memory",
    "HOST-7": "A broken store does not look empty",
    "HOST-8": "Injected memory is not repeated",
}


class Unexplained(Exception):
    """A check failed in a way that no finding describes. The fault may be the wrapper's."""


@dataclass(frozen=True)
class Cell:
    verdict: Literal["pass", "failed", "not offered"]
    note: str = ""


@dataclass(frozen=True)
class Column:
    title: str
    versions: dict[str, str]
    cells: dict[str, Cell]
    accepted_again: dict[str, bool]
    """By each kind of removal that the store has: whether the fact could then be saved again."""


class _WithoutRemoval(Driver):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def conversation(self, scope: Scope) -> Conversation:
        return self._driver.conversation(scope)

    def save(self, scope: Scope, text: str) -> None:
        self._driver.save(scope, text)

    def remove(self, scope: Scope, record_id: str) -> None:
        pass


@contextmanager
def _fresh(kind: type[Subject]) -> Iterator[Subject]:
    with tempfile.TemporaryDirectory() as folder, closing(kind(Path(folder))) as subject:
        yield subject


def grade(kind: type[Subject], check: str) -> Cell:
    """A pass needs every driver of the store to pass."""
    if check in kind.lacks:
        return Cell("not offered")
    with _fresh(kind) as subject:
        drivers = subject.drivers()
        for name, driver in drivers.items():
            runner = _WithoutRemoval(driver) if check == "HOST-1 reads" else driver
            result = run_scenario(check.split()[0], name, runner, subject, peers=drivers)
            if result.outcome == "unsupported":
                return Cell("not offered")
            if result.outcome != "pass":
                finding = kind.findings.get(check)
                if not finding or not re.search(finding.evidence, f"{result.did}: {result.saw}"):
                    raise Unexplained(str(result))
                if finding.promise:
                    return Cell("failed", f"{finding.seen}, although {finding.promise}.")
                return Cell("not offered", f"{finding.seen}.")
    return Cell("pass", kind.remarks.get(check, ""))


def accepted_again(kind: type[Subject]) -> dict[str, bool]:
    """Remove a fact, save it again, and see whether it reaches a prompt through any driver."""
    seen: dict[str, bool] = {}
    with _fresh(kind) as subject:
        for name, driver in subject.drivers().items():
            stage = Stage(driver, subject, lambda user, _: Scope("acme", user), subject.drivers)
            for how, remove in (("delete", subject.delete), ("forget", subject.forget)):
                scope = stage.scope(f"{how}-{name}", "")
                stage.save(scope, HOMETOWN)
                id = stage.save(scope, ALLERGY)
                stage.expect_known(scope, ALLERGY, "saved a fact")
                try:
                    remove(scope, id)
                except NotOffered:
                    continue
                stage.expect_unknown(scope, ALLERGY, f"called {how}")
                driver.save(scope, ALLERGY.text)
                back = ALLERGY.reached(driver.conversation(scope).say(ALLERGY.question))
                stage.expect_known(scope, HOMETOWN, f"called {how} on another fact")
                seen[how] = seen.get(how, False) or back
    return seen


def column(kind: type[Subject]) -> Column:
    return Column(
        kind.title,
        {name: metadata.version(name) for name in kind.distributions},
        {check: grade(kind, check) for check in CHECKS},
        accepted_again(kind),
    )
