from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from memvow_contracts import EVERYTHING, Draft, Operation, OperationConflict, Receipt, Selector

from .._probe import Probe, together
from .._rule import raises, same
from .._view import HIDDEN_TOO, by_id
from ._registry import CELLO, CHESS, KIWI, LONG_AGO, OSLO, TRAM, TULIP, rule


@rule("DRYRUN-1", "Do the work as usual, then roll back, and leave every cache as it was.")
def dry_runs_change_nothing(t: Probe) -> None:
    """A dry run reports what would happen, and changes nothing."""
    ann, operation = t.ann, Operation("op", "f")
    record, keyed = ann.put_all(KIWI, Draft(CELLO, key="k", sources=("s",)))
    ann.ban(OSLO)
    before = ann.state()
    outcomes = ann.write(TRAM, Draft(CHESS, key="k"), OSLO, dry_run=True, operation=operation)
    same([o.status for o in outcomes], ["created", "updated", "refused"], "dry-ran a write")
    ann.expect_state(before, "dry-ran a write")
    calls: list[tuple[str, Callable[..., Receipt], list[str]]] = [
        ("a delete", partial(ann.delete, by_id(record)), [record.id]),
        ("a forget by id", partial(ann.forget, by_id(record)), [record.id]),
        ("a forget by text", partial(ann.forget, KIWI), [record.id]),
        ("a forget by source", partial(ann.forget, Selector(source="s")), [keyed.id]),
        ("an erase", ann.erase, sorted([record.id, keyed.id])),
    ]
    for name, call, ids in calls:
        receipt = call(dry_run=True, operation=operation)
        seen = (sorted(receipt.removed), receipt.dry_run, receipt.event)
        same(seen, (ids, True, None), f"dry-ran {name}, and read removed, dry_run and event")
        ann.expect_state(before, f"dry-ran {name}")
    ann.expect_live(record, "made dry runs")
    draft = Draft(KIWI, key="new", sources=("s",), observed_at=LONG_AGO)
    outcome = ann.write(draft, operation=operation)[0]
    same((outcome.status, outcome.replayed), ("created", False), "wrote for real after dry runs")


@rule("REPLAY-1", "Store the result under the scope and operation id, in the same transaction.")
def operations_replay(t: Probe) -> None:
    """A repeated operation changes nothing, and returns its first result."""
    ann = t.ann
    write, delete, forget, allow, erase = (Operation(name, "f") for name in "wdfae")
    doomed = ann.put(TRAM, id="doomed")
    deleted = ann.delete(by_id(doomed), operation=delete)
    forgotten = ann.forget(OSLO, operation=forget)
    first = ann.write(Draft(KIWI, key="k"), OSLO, operation=write)
    same([o.replayed for o in first] + [deleted.replayed], [False] * 3, "read replayed at first")
    same([o.status for o in first], ["created", "refused"], "wrote under an operation id")
    allowed = ann.allow(forgotten.tombstones[0], operation=allow)
    ann.put_all(Draft(TRAM, id="doomed"), OSLO, Draft(CELLO, key="k"))
    for number in range(110):  # pushes the others out of a short list of recent operations
        ann.write(OSLO, operation=Operation(str(number), "f"))
    before = ann.state()
    for view, how in ann.everywhere():
        for again in (
            view.write(Draft(KIWI, key="k"), OSLO, operation=write),
            view.provider.write(view.scope, [], dry_run=True, operation=write),
        ):
            same(
                [replace(o, record=None) for o in again],
                [replace(o, record=None, replayed=True) for o in first],
                f"repeated a write {how}",
            )
        for earlier, later in (
            (deleted, view.delete(by_id(doomed), operation=delete)),
            (forgotten, view.forget(OSLO, operation=forget)),
        ):
            same(
                (later.removed, later.tombstones, later.event, later.replayed),
                (earlier.removed, earlier.tombstones, earlier.event, True),
                f"repeated a {earlier.action} {how}",
            )
        same(view.allow(forgotten.tombstones[0], operation=allow), allowed, "repeated an allow")
        view.expect_state(before, f"repeated four operations {how}")
    for stranger in t.strangers:
        outcome = stranger.write(CHESS, operation=write)[0]
        same((outcome.status, outcome.replayed), ("created", False), "reused Ann's operation id")
        for remove, operation in ((stranger.delete, delete), (stranger.forget, forget)):
            record = stranger.put(TULIP)
            removed = remove(by_id(record), operation=operation).removed
            same(removed, (record.id,), f"reused the operation id of Ann's {remove.__name__}")
    racers = (ann, ann.through(1))
    for number in range(5):
        raced = Operation(f"race {number}", "f")
        results = together(*(partial(view.write, CHESS, operation=raced) for view in racers))
        replays = sorted(outcomes[0].replayed for outcomes in results)
        same(replays, [False, True], "sent one operation from two clients at once")
    ann.erase(operation=erase)
    ann.put(TULIP)
    same((ann.erase(operation=erase).replayed, ann.texts()), (True, [TULIP]), "repeated an erase")


@rule("REPLAY-2", "Store the method and the fingerprint with the operation, and compare both.")
def operation_ids_are_single_use(t: Probe) -> None:
    """An operation id with another request is a conflict."""
    ann, operation = t.ann, Operation("op", "f")
    ann.write(KIWI, operation=operation)
    same(ann.texts(), [KIWI], "wrote under an operation id, then read")
    before = ann.state()
    with raises(OperationConflict, "reused an operation id with another fingerprint"):
        ann.write(OSLO, operation=Operation("op", "other"))
    for remove in (ann.delete, ann.forget):
        with raises(OperationConflict, f"reused a write's operation for {remove.__name__}"):
            remove(EVERYTHING, operation=operation)
    with raises(OperationConflict, "reused a write's operation for erase"):
        ann.erase(operation=operation)
    ann.expect_state(before, "reused an operation id")


@rule("REPLAY-3", "Keep only ids and versions with an operation, and read the records afresh.")
def replays_revive_nothing(t: Probe) -> None:
    """A replay neither restores nor returns what was removed."""
    ann, operation = t.ann, Operation("op", "f")
    drafts = (KIWI, OSLO, Draft(TRAM, key="k"), CELLO)
    ann.write(*drafts, operation=operation)
    same(ann.texts(), [KIWI, OSLO, TRAM, CELLO], "wrote under an operation id, then read")
    ann.delete(by_id(ann.read()[0]))
    ann.forget(OSLO)
    ann.put(CHESS, key="k")
    for view, how in ann.everywhere():
        did = f"replayed a write {how}, once records were deleted, forgotten and overwritten"
        returned = [o.record and o.record.text for o in view.write(*drafts, operation=operation)]
        same(returned, [None, None, CHESS, CELLO], did)
        same(view.texts(HIDDEN_TOO), [CHESS, CELLO], f"{did}, then read")
