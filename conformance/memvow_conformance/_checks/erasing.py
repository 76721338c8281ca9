from __future__ import annotations

import time
from datetime import timedelta

from memvow_contracts import Draft, Operation, Selector

from .._probe import Probe
from .._rule import same
from ._registry import (
    CANOE,
    CELLO,
    CHESS,
    KIWI,
    LABELS,
    LONG_AGO,
    MANY,
    OSLO,
    TRAM,
    TULIP,
    notes,
    rule,
)


@rule("ERASE-1", "Clear every table and cache that is keyed by the scope, then log the erasure.")
def erase_empties_the_scope(t: Probe) -> None:
    """Erase removes the records, tombstones, operations and events."""
    ann = t.ann
    records = ann.put_all(
        Draft(KIWI, **LABELS),
        Draft(CELLO, status="held"),
        Draft(TRAM, expires_at=LONG_AGO),
        Draft(CANOE, status="superseded"),
    )
    ids = [r.id for r in records] + [ann.write(CHESS, operation=Operation("op", "f"))[0].id or ""]
    ann.ban(OSLO)
    ann.ban(Selector(source="chat:2"))
    for view in (ann, ann.through(1)):
        view.expect_live(records[0], "wrote a record")
        same(view.attempt(OSLO).status, "refused", "wrote a forgotten value")
    ids += [outcome.id or "" for outcome in ann.write(*notes(MANY))]
    receipt = ann.erase()
    same((receipt.action, sorted(receipt.removed)), ("erase", sorted(ids)), "read the receipt")
    for view, how in ann.everywhere():
        left = view.state()
        same(left["records"] + left["tombstones"], [], f"erased, then listed what is left {how}")
        same([e.type for e in left["events"]], ["erase"], f"erased, then listed the events {how}")
        view.expect_gone(records[0], f"erased the scope and looked {how}")
    outcome = ann.write(TULIP, operation=Operation("op", "f"))[0]
    same((outcome.status, outcome.replayed), ("created", False), "reused an erased operation id")
    ann.put(OSLO, sources=("chat:2",))


@rule("ERASE-2", "Keep the moment of the erasure, and compare each draft's observed_at with it.")
def erase_refuses_the_past(t: Probe) -> None:
    """What was observed before an erasure is refused after it."""
    ann = t.ann
    ann.through(1).put(OSLO, observed_at=LONG_AGO)
    said = ann.put(KIWI).observed_at
    time.sleep(0.02)  # a coarse clock must tick between the two
    ann.erase()
    for view, how in ann.everywhere():
        for moment in (LONG_AGO, said):
            for draft in (
                Draft(TRAM, observed_at=moment),
                Draft(TRAM, observed_at=moment, id="old", key="k", actor="import", status="held"),
            ):
                did = f"wrote what was observed before an erasure {how}"
                view.expect_refused(draft, did, "erased")
    between, _ = ann.put_all(KIWI, Draft(CELLO, observed_at=said + timedelta(hours=1)))
    time.sleep(0.02)
    ann.erase()
    draft = Draft(TRAM, observed_at=between.observed_at)
    ann.expect_refused(draft, "wrote what was observed between two erasures", "erased")
    t.bob.erase()
    t.bob.expect_refused(
        Draft(TRAM, observed_at=LONG_AGO), "erased an unused scope, then imported to it", "erased"
    )
