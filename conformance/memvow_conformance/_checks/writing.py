from __future__ import annotations

import json
import threading
from dataclasses import replace
from datetime import timedelta, timezone
from functools import partial
from typing import Any

from memvow_contracts import (
    EVERYTHING,
    MAX_BATCH,
    Capability,
    Draft,
    LimitExceeded,
    Refused,
    Selector,
    VersionConflict,
)

from .._probe import Probe, together
from .._rule import expect, raises, same
from .._view import View, by_id
from ._registry import CELLO, CHESS, FAR_AHEAD, KIWI, LONG_AGO, OSLO, TRAM, notes, rule

_AWKWARD = "Zoe\u0308 \u00e9 李 🦉 \x00 '\" \\ %_* \u202e\r\n\t "


@rule("WRITE-1", "Store each field losslessly. Text columns often reject NUL or trim spaces.")
def drafts_read_back(t: Probe) -> None:
    """Every field reads back as given."""
    origin = t.ann.put(KIWI)
    value = {"n": [1, 1.0, 0.1, 2**70, True, None], _AWKWARD: {"": _AWKWARD}, "empty": {}}
    fields: dict[str, Any] = {
        "id": f"id {_AWKWARD}",
        "path": ("a/b", _AWKWARD),
        "key": _AWKWARD,
        "value": value,
        "metadata": value,
        "annotations": {"host": value},
        "sources": ("z", _AWKWARD, "a"),
        "derived_from": (origin.id,),
        "kind": _AWKWARD,
        "status": "candidate",
        "actor": "tool",
        "pinned": True,
        "lineage": _AWKWARD,
        "observed_at": LONG_AGO.astimezone(timezone(timedelta(hours=5, minutes=30))),
        "valid_from": LONG_AGO,
        "valid_until": FAR_AHEAD,
        "expires_at": FAR_AHEAD,
        "superseded_at": LONG_AGO,
    }
    drafts = [Draft(f" {_AWKWARD}", **fields), Draft("", value=False), Draft("long text " * 8000)]
    returned = t.ann.put_all(*drafts)
    for view, how in t.ann.everywhere():
        for draft, record in zip(drafts, returned, strict=True):
            stored = view.get(record.id)
            for name in ("text", *fields):
                seen, given = getattr(stored, name), getattr(draft, name)
                if name in ("value", "metadata", "annotations"):  # where 1 == 1.0 == True
                    seen, given = (json.dumps(each, sort_keys=True) for each in (seen, given))
                if given is not None or name not in ("id", "observed_at"):
                    same(seen, given, f"wrote a record, then read its {name} {how}")
            same(stored, record, f"compared the outcome's record with the one read {how}")
            times = (stored.observed_at, stored.created_at, stored.recorded_at)
            same({each.utcoffset() for each in times}, {timedelta(0)}, "read the time zones")


@rule("WRITE-2", "Update in place, and look a key up together with its whole path.")
def ids_and_keys_replace(t: Probe) -> None:
    """A draft with an id or a key replaces that record."""
    ann = t.ann
    first, keyed, last = ann.put_all(
        Draft(KIWI, id="mine", metadata={"old": 1}), Draft(OSLO, path=("a", "b"), key="k"), TRAM
    )
    same(first.id, "mine", "inserted under a chosen id")
    outcomes = ann.write(Draft(CHESS, path=("a", "b"), key="k"), Draft(CELLO, id="mine"))
    did = "replaced one record by key and one by id"
    same([(o.status, o.id) for o in outcomes], [("updated", keyed.id), ("updated", "mine")], did)
    same(
        [(r.id, r.text, r.created_at, r.metadata) for r in ann.read()],
        [(r.id, x, r.created_at, {}) for r, x in ((first, CELLO), (keyed, CHESS), (last, TRAM))],
        f"{did}, then read each id, text, created_at and metadata",
    )
    expect(KIWI not in ann.found("kiwi"), f"{did}, then searched", "the old text")
    same(ann.found("cello")[:1], [CELLO], f"{did}, then searched for the new text")
    for path, key in ((("a",), "k"), (("a/b",), "k"), (("a",), "b/k"), (("a", "b"), "K")):
        same(ann.attempt(OSLO, path=path, key=key).status, "created", f"wrote {key} at {path}")
    before = ann.read()
    for id in ("mine", "new"):
        clash = ann.attempt(KIWI, id=id, path=("a", "b"), key="k")
        same(clash.status, "conflict", "wrote an id with the path and key of another record")
    same(ann.read(), before, "read after those conflicts")


@rule("WRITE-3", "Before a keyless insert, look for the same text and value at that path.")
def repeats_merge(t: Probe) -> None:
    """Saying the same thing again returns the same record."""
    ann = t.ann
    first = ann.put(KIWI, sources=("chat:1",), metadata={"a": 1})
    again = ann.put(KIWI, sources=("chat:2",), metadata={"b": 2})
    same(
        (again.id, again.sources, again.metadata, ann.ids()),
        (first.id, ("chat:1", "chat:2"), {"a": 1, "b": 2}, [first.id]),
        "wrote a text twice, and read the id, sources, metadata and all ids",
    )
    ann.put_all(Draft(OSLO, key="city"), Draft(TRAM, status="superseded"))
    outcomes = ann.write(Draft(KIWI, path=("other",)), Draft(KIWI, value=1), OSLO, TRAM)
    did = "repeated a text at another path, with a value, of a keyed and of a superseded record"
    same([o.status for o in outcomes], ["created"] * 4, did)
    _nothing_held_rides_in(t.bob)
    edits = ({"key": "a"}, {"key": "b"}, {"replaces": "a"}, {"key": "a"})
    outcomes = ann.write(
        CELLO,
        *(Draft(CELLO, status="held", annotations={"memvow": edit}) for edit in edits),
        Draft(CHESS, valid_until=LONG_AGO),
        Draft(CHESS, valid_from=FAR_AHEAD),
    )
    did = "repeated a text as four held edits of three targets, and another for separate times"
    same([o.status for o in outcomes], ["created"] * 4 + ["unchanged"] + ["created"] * 2, did)


def _nothing_held_rides_in(view: View) -> None:
    for text, order in ((KIWI, 1), (OSLO, -1)):
        drafts = [
            Draft(text, sources=("user",), metadata={"a": 1}),
            Draft(text, sources=("model",), metadata={"b": 2}, status="held", pinned=True),
        ][::order]
        first, again = (view.put_all(draft)[0] for draft in drafts)
        same(
            (again.id, again.status, again.pinned, again.metadata, sorted(again.sources)),
            (first.id, "verified", False, {"a": 1}, ["model", "user"]),
            f"wrote a text as {drafts[0].status}, then as {drafts[1].status}, and read its id, "
            "status, pin, metadata and sources",
        )


@rule("WRITE-4", "Compare the draft with the record before raising the version.")
def versions_count_changes(t: Probe) -> None:
    """Versions start at 1 and rise by one with each change."""
    draft = Draft(KIWI, key="k", observed_at=LONG_AGO)
    changed = replace(draft, text=OSLO)
    labelled = replace(changed, metadata={"a": 1})
    steps = [
        ("inserted a record", draft, "created", 1),
        ("wrote it again", draft, "unchanged", 1),
        ("wrote it again, with no time", replace(draft, observed_at=None), "unchanged", 1),
        ("changed its text", changed, "updated", 2),
        ("changed its metadata", labelled, "updated", 3),
        ("changed only its expiry", replace(labelled, expires_at=FAR_AHEAD), "updated", 3),
    ]
    if t.offers(Capability.VECTORS):
        embedded = replace(labelled, expires_at=FAR_AHEAD, vector=[1, 0], embedder="e")
        steps.append(("changed only its vector", embedded, "updated", 3))
    for did, each, status, version in steps:
        outcome = t.ann.write(each)[0]
        same((outcome.status, outcome.version), (status, version), did)
        stored = [(r.version, r.expires_at) for r in t.ann.read()]
        same(stored, [(version, each.expires_at)], f"{did}, then read the version and expiry")


@rule("WRITE-5", "Compare the version inside the transaction that writes, under a lock.")
def expected_versions_hold(t: Probe) -> None:
    """A stale expected version conflicts, and a race has one winner."""
    ann = t.ann
    ann.put(KIWI, key="k", expected_version=0)
    record = ann.put(OSLO, key="k", expected_version=1)
    before = ann.state()
    for version in (0, 1, 3):
        for draft in (Draft(TRAM, key="k"), Draft(TRAM, id=record.id, key="k")):
            outcome = ann.write(replace(draft, expected_version=version))[0]
            same(outcome.status, "conflict", f"expected version {version} of a record at 2")
    same(ann.attempt(TRAM, id="new", expected_version=1).status, "conflict", "updated no record")
    ann.expect_state(before, "wrote with wrong versions")
    racers = [ann, ann, ann.through(1), ann.through(1)]
    for version in range(10):
        texts = notes(len(racers), f"round{version}")
        outcomes = together(
            *(
                partial(racer.attempt, text, key="race", expected_version=version)
                for racer, text in zip(racers, texts, strict=True)
            )
        )
        winners = [text for text, o in zip(texts, outcomes, strict=True) if o.stored]
        same(len(winners), 1, f"counted the winners of four writes that raced on version {version}")
        same(ann.texts(Selector(key="race")), winners, "read the record after the race")


@rule("WRITE-6", "Apply the whole batch in one transaction, and read from one snapshot.")
def batches_are_atomic(t: Probe) -> None:
    """A batch is atomic and ordered, and a refusal spares the rest."""
    ann = t.ann
    ann.ban(KIWI)
    stale = Draft(TRAM, key="k", expected_version=7)
    outcomes = ann.write(
        Draft(OSLO, key="k"), KIWI, stale, Draft(CELLO, key="k", expected_version=1), CHESS, CHESS
    )
    wanted = ["created", "refused", "conflict", "updated", "created", "unchanged"]
    same([o.status for o in outcomes], wanted, "wrote a mixed batch")
    same(ann.texts(), [CELLO, CHESS], "read after the mixed batch")
    for bad, error in ((Draft(KIWI), Refused), (stale, VersionConflict)):
        with raises(error, "wrote a batch with a bad draft, all or nothing"):
            ann.write(TRAM, Draft(OSLO, key="k"), bad, all_or_nothing=True)
        same(ann.texts(), [CELLO, CHESS], "read after a batch failed, all or nothing")
    same(ann.write(TRAM, all_or_nothing=True)[0].status, "created", "wrote a good batch likewise")

    writer, reader, size, done = t.bob, t.bob.through(1), 20, threading.Event()

    def write() -> None:
        try:
            for number in range(12):
                writer.write(*(Draft(f"round {number}", key=str(n)) for n in range(size)))
        finally:
            done.set()

    def read() -> None:
        while not done.wait(0.001):
            texts = [r.text for r in reader.provider.read(reader.scope, EVERYTHING).items]
            whole = not texts or texts == texts[:1] * size
            saw = f"{len(texts)} records, from {sorted(set(texts))}"
            expect(whole, f"read while another client wrote batches of {size}", saw)

    together(write, read)
    same(reader.texts(), ["round 11"] * size, "read after the last batch")


@rule("WRITE-7", "Commit before returning, and check any cache against the store on each call.")
def writes_are_seen(t: Probe) -> None:
    """Other clients see a write at once, and it survives reopening."""
    ann, other = t.ann, t.ann.through(1)
    for text in (KIWI, OSLO):
        other.state()  # fills any cache
        other.search(text)
        other.expect_live(ann.put(text, key="k"), "wrote through another client")

    def write(view: View, word: str) -> list[str]:
        for text in (texts := notes(8, word)):
            view.put(text)
        return texts

    views = {"red": ann, "green": ann, "blue": other, "black": other}
    written = together(*(partial(write, view, word) for word, view in views.items()))
    wanted = sorted([OSLO, *(text for texts in written for text in texts)])
    for view, how in ann.everywhere():
        same(sorted(view.texts()), wanted, f"wrote from four threads, then read {how}")
        same(view.found("oslo")[:1], [OSLO], f"searched {how}")


@rule("WRITE-8", "Check the ids that a draft adds to derived_from, in its own scope.")
def origins_must_exist(t: Probe) -> None:
    """A draft derived from a missing record is refused."""
    ann = t.ann
    origin, foreign = ann.put(KIWI), t.bob.put(OSLO, id="bobs")
    derived = ann.put(CELLO, derived_from=(origin.id,))
    ann.delete(by_id(origin))
    for name, id in (("a deleted", origin.id), ("an unknown", "no"), ("a foreign", foreign.id)):
        ann.expect_refused(Draft(TRAM, derived_from=(id,)), f"derived from {name} id", "origin")
    outcome = ann.write(derived.revised(text=CHESS))[0]
    same(outcome.status, "updated", "updated a record whose origin has since been deleted")


@rule("WRITE-9", "On an insert, take created_at, recorded_at and version from the draft.")
def imports_keep_their_past(t: Probe) -> None:
    """An insert keeps the times and the version that it is given."""
    later = LONG_AGO + timedelta(days=1)
    record = t.ann.get(t.ann.put(KIWI, created_at=LONG_AGO, recorded_at=later, version=7).id)
    seen = (record.created_at, record.recorded_at, record.version)
    same(seen, (LONG_AGO, later, 7), "inserted with created_at, recorded_at and version")
    same(t.ann.write(record.revised(text=OSLO))[0].version, 8, "updated that record")


@rule("WRITE-10", "Compare len(drafts) with MAX_BATCH before anything else.")
def batches_are_bounded(t: Probe) -> None:
    """A batch over the limit is refused whole."""
    t.ann.put(KIWI)
    with raises(LimitExceeded, f"wrote {MAX_BATCH + 1:,} drafts at once"):
        t.ann.write(*[Draft(OSLO)] * (MAX_BATCH + 1))
    same(t.ann.texts(), [KIWI], "read after the oversized batch")
