from __future__ import annotations

from dataclasses import replace

from memvow_contracts import ALL_STATUSES, EVERYTHING, Draft, Selector, VersionConflict

from .._probe import Probe
from .._rule import raises, same
from .._view import HIDDEN_TOO, by_id
from ._registry import CANOE, CELLO, CHESS, KIWI, LABELS, LONG_AGO, MANY, OSLO, TRAM, notes, rule
from .reading import ASSORTED, SELECTORS


@rule("DELETE-1", "Remove the record from the table, every index and every client's cache.")
def deleted_is_gone(t: Probe) -> None:
    """A deleted record is gone from every read path, for everyone."""
    ann = t.ann
    kept, record = ann.put_all(
        Draft(OSLO, **t.vector(1, 0)), Draft(KIWI, **LABELS, **t.vector(1, 0))
    )
    cursor = ann.provider.read(ann.scope, EVERYTHING, limit=1).cursor
    for view in (ann, ann.through(1)):
        view.expect_live(record, "wrote a record")
    receipt = ann.delete(by_id(record))
    same((receipt.action, receipt.removed), ("delete", (record.id,)), "read a delete's receipt")
    rest = ann.provider.read(ann.scope, EVERYTHING, cursor=cursor).items
    same([r.text for r in rest], [], "deleted a record, then followed a cursor from before")
    for view, how in ann.everywhere():
        view.expect_gone(record, f"deleted a record and looked {how}")
        view.expect_live(kept, f"deleted another record and looked {how}")
    same(ann.delete(by_id(record)).removed, (), "deleted it again")


@rule("DELETE-2", "Use Selector.addresses, not Selector.shows, and do not stop at one page.")
def deletes_are_exact(t: Probe) -> None:
    """A delete removes what the selector addresses, and nothing else."""
    ann = t.ann
    hidden = (
        Draft(KIWI, id="held", path=("a",), status="held"),
        Draft(OSLO, id="superseded", path=("a",), status="superseded"),
        Draft(TRAM, id="expired", path=("a",), expires_at=LONG_AGO),
        Draft("item one", id="copy", path=("copies",), derived_from=("z",)),
    )
    for selector in SELECTORS:
        records = ann.put_all(*ASSORTED, *hidden)
        addressed = sorted(r.id for r in records if selector.addresses(r))
        same(sorted(ann.delete(selector).removed), addressed, f"deleted with {selector}")
        rest = sorted(r.id for r in records if r.id not in addressed)
        same(sorted(ann.ids(HIDDEN_TOO)), rest, f"deleted with {selector}, then listed the rest")
    for route in ("path", "ids"):
        *many, _ = t.bob.write(*(Draft(text, path=("many",)) for text in notes(MANY)), KIWI)
        did, ids = f"deleted {MANY:,} records by {route}", [each.id or "none" for each in many]
        receipt = t.bob.delete(Selector(path=("many",)) if route == "path" else Selector(ids=ids))
        same(len(receipt.removed), MANY, f"{did}, and counted the ids on the receipt")
        same(t.bob.texts(), [KIWI], f"{did}, then read")


@rule("DELETE-3", "Return early when Selector.criteria is empty, and keep [] apart from None.")
def empty_selects_nothing(t: Probe) -> None:
    """An empty selector selects nothing, never everything."""
    ann = t.ann
    ann.expect_live(ann.put(KIWI), "wrote a record")
    before = ann.state()
    for empty in (
        Selector(),
        Selector(ids=[]),
        Selector(kinds=[]),
        Selector(everything=True, ids=[]),
        Selector(statuses=ALL_STATUSES, include_expired=True),
    ):
        same(ann.texts(empty), [], f"read with the empty {empty}")
        same(ann.found("kiwi", where=empty), [], f"searched with the empty {empty}")
        same(ann.delete(empty).removed, (), f"deleted with the empty {empty}")
        same(ann.forget(empty).removed, (), f"forgot with the empty {empty}")
        ann.expect_state(before, f"deleted and forgot with the empty {empty}")


@rule("DELETE-4", "Only forget makes tombstones.")
def deletes_leave_no_tombstone(t: Probe) -> None:
    """A deleted, overwritten or expired value may be written again."""
    ann = t.ann
    record = ann.put(KIWI, **LABELS)
    ann.put_all(Draft(OSLO, key="k"), Draft(CELLO, expires_at=LONG_AGO))
    ann.put(TRAM, key="k")
    same(ann.delete(by_id(record)).tombstones, (), "read the tombstones on a delete's receipt")
    same(ann.tombstones(), [], "listed tombstones after a delete, an overwrite and an expiry")
    for again in ann.put_all(Draft(KIWI, id=record.id), OSLO, CELLO):
        ann.expect_live(again, "wrote a removed value again")
        inherited = (again.metadata, again.sources, again.key)
        same(inherited, ({}, (), None), "wrote it again with no labels, and read them")


@rule("DELETE-5", "When a current record goes, remove the superseded ones of its lineage.")
def history_goes_too(t: Probe) -> None:
    """Removing a record removes what it superseded."""
    for view, remove in ((t.ann, t.ann.delete), (t.bob, t.bob.forget)):
        oldest, old, current, *others = view.put_all(
            Draft(KIWI, lineage="l", status="superseded"),
            Draft(OSLO, lineage="l", status="superseded"),
            Draft(CELLO, lineage="l"),
            Draft(TRAM, lineage="other", status="superseded"),
            Draft(CHESS, status="superseded"),
            Draft(CANOE, lineage="l"),
        )
        name = remove.__name__
        same(remove(by_id(oldest)).removed, (oldest.id,), f"called {name} on a superseded record")
        did = f"called {name} on the current record of a lineage"
        same(sorted(remove(by_id(current)).removed), sorted([old.id, current.id]), did)
        same(view.read(HIDDEN_TOO), others, f"{did}, then listed the rest")


@rule("DELETE-6", "Count what is addressed and compare its version, in the same transaction.")
def removals_honour_versions(t: Probe) -> None:
    """A delete or forget with a wrong expected version changes nothing."""
    for view, remove in ((t.ann, t.ann.delete), (t.bob, t.bob.forget)):
        records = view.put_all(Draft(KIWI, version=2), Draft(OSLO, version=2))
        one, before = by_id(records[0]), view.state()
        for what, selector, version in (
            ("an older version", one, 1),
            ("a later version", one, 3),
            ("two records", by_id(*records), 2),
            ("no record", replace(one, ids=["unknown"]), 2),
        ):
            did = f"called {remove.__name__} with expected_version, for {what}"
            with raises(VersionConflict, did):
                remove(selector, expected_version=version)
            view.expect_state(before, did)
        same(remove(one, expected_version=2).removed, (records[0].id,), "gave the right version")
    t.bob.expect_refused(KIWI, "forgot a record with expected_version, then wrote its value")


@rule("DELETE-7", "Count each record under the first reason for its going.", required=False)
def receipts_count(t: Probe) -> None:
    """A receipt says why each of its records went."""
    for view, remove, wanted in (
        (t.ann, t.ann.delete, [1, 0, 0, 1]),
        (t.bob, t.bob.forget, [1, 1, 1, 1]),
    ):
        record, *_ = view.put_all(
            Draft(KIWI, id="first", lineage="l"),
            Draft(KIWI, key="copy"),
            Draft(OSLO, derived_from=("first",)),
            Draft(TRAM, lineage="l", status="superseded"),
        )
        counts = remove(by_id(record)).counts
        seen = [counts.get(place, 0) for place in ("records", "copies", "derived", "history")]
        did = f"called {remove.__name__} on a record with a copy, a derived record and a past"
        same(seen, wanted, f"{did}, and counted records, copies, derived and history")
