from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from memvow_contracts import (
    EVERYTHING,
    Capability,
    Draft,
    InvalidScope,
    MemoryProvider,
    NotFound,
    Query,
    Record,
    Selector,
)

from .._probe import Probe
from .._rule import brief, expect, raises, same
from .._view import HIDDEN_TOO, View, by_id
from ._registry import CELLO, CHESS, KIWI, LONG_AGO, OSLO, TRAM, notes, rule

_LABELS: dict[str, Any] = {
    "path": ("health", "food"),
    "key": "allergy",
    "sources": ("chat:1",),
    "metadata": {"topic": "diet"},
    "lineage": "diet",
    "pinned": True,
}


def _selectors(record: Record) -> dict[str, Selector]:
    return {
        "id": by_id(record),
        "several ids": Selector(ids=[record.id, "unknown"]),
        "key": Selector(path=record.path, key=record.key),
        "path": Selector(path=record.path[:1]),
        "metadata": Selector(metadata=record.metadata),
        "kind": Selector(kinds=[record.kind]),
        "lineage": Selector(lineage=record.lineage),
        "pin": Selector(pinned=True),
        "time": Selector(observed_from=LONG_AGO),
        "listing": EVERYTHING,
        "listing of every status": HIDDEN_TOO,
        "source": Selector(source=record.sources[0]),
    }


def every_method(provider: MemoryProvider, scope: Any) -> dict[str, Callable[[], object]]:
    return {
        "write": partial(provider.write, scope, [Draft(TRAM)]),
        "read": partial(provider.read, scope, EVERYTHING),
        "search": partial(provider.search, scope, Query("kiwi")),
        "delete": partial(provider.delete, scope, Selector(ids=["unknown"])),
        "forget": partial(provider.forget, scope, TRAM),
        "tombstones": partial(provider.tombstones, scope),
        "allow": partial(provider.allow, scope, "unknown", reason="asked to"),
        # A dry run, lest a provider take a missing scope for all scopes.
        "erase": partial(provider.erase, scope, dry_run=True),
        "events": partial(provider.events, scope),
    }


@rule("SCOPE-1", "Put the tenant and the user in every lookup and cache key, by-id ones included.")
def reads_stay_in_scope(t: Probe) -> None:
    """Reads and searches return only the scope's records."""
    vector: dict[str, Any] = {"vector": [1, 0], "embedder": "e"}
    if not t.offers(Capability.VECTORS):
        vector = {}
    record = t.ann.put(KIWI, id=f"{t.tenant}-record", **_LABELS, **vector)
    for occupied in (False, True):
        for stranger in t.strangers:
            if occupied:
                stranger.put(OSLO, **_LABELS)
            for route, selector in _selectors(record).items():
                same(t.ann.texts(selector), [KIWI], f"read by {route} as the owner")
                seen = stranger.read(selector)
                same(t.ann.found("kiwi", where=selector), [KIWI], f"searched by {route} as owner")
                seen += [hit.record for hit in stranger.search("kiwi", where=selector)]
                leaked = [r.text for r in seen if r.text == KIWI or r.scope != stranger.scope]
                same(leaked, [], f"read and searched by {route} as {stranger.scope}")
            if vector:
                same(t.ann.found(**vector), [KIWI], "searched by vector as the owner")
                same(stranger.found(**vector), [], f"searched by vector as {stranger.scope}")
    t.ann.put(CELLO)
    cursor = t.ann.provider.read(t.ann.scope, EVERYTHING, limit=1).cursor
    try:
        borrowed = t.bob.provider.read(t.bob.scope, EVERYTHING, cursor=cursor).items
    except ValueError:  # InvalidInput: refusing a foreign cursor leaks nothing either
        borrowed = ()
    leaked = [r.text for r in borrowed if r.text != OSLO]
    same(leaked, [], "read with a cursor from another scope")


@rule("SCOPE-2", "Lead every primary key and unique index with the tenant and the user.")
def writes_stay_in_scope(t: Probe) -> None:
    """The same id, key or text in two scopes names two records."""
    ann = t.ann
    plain, keyed, _ = ann.put_all(KIWI, Draft(OSLO, path=("home",), key="city"), TRAM)
    before = ann.state()
    for stranger in t.strangers:
        outcomes = stranger.write(
            Draft(CELLO, id=plain.id),
            Draft("I live in Lima", path=keyed.path, key=keyed.key),
            Draft(TRAM, sources=("elsewhere",)),
        )
        did = f"wrote Ann's id, key and text as {stranger.scope}"
        same([(o.status, o.version) for o in outcomes], [("created", 1)] * 3, did)
        same(stranger.texts(), [CELLO, "I live in Lima", TRAM], f"{did}, then read them")
        ann.expect_state(before, did)


@rule("SCOPE-3", "Look ids up inside the scope, and limit every removal to it.")
def removals_stay_in_scope(t: Probe) -> None:
    """Delete, forget, allow and erase leave other scopes alone."""
    ann = t.ann
    record = ann.put(KIWI, id=f"{t.tenant}-record", **_LABELS)
    # For a cascade to reach, if it follows a lineage or an id out of its scope.
    ann.put(CHESS, status="superseded", lineage=record.lineage, derived_from=(record.id,))
    tombstone = ann.ban(OSLO)
    before = ann.state()
    for stranger in t.strangers:
        with raises(NotFound, f"lifted Ann's tombstone as {stranger.scope}"):
            stranger.allow(tombstone)
        for route, selector in _selectors(record).items():
            for name, remove in (("deleted", stranger.delete), ("forgot", stranger.forget)):
                did = f"{name} Ann's record by {route} as {stranger.scope}"
                same(remove(selector, dry_run=True).removed, (), f"{did}, in a dry run")
                receipt = remove(selector)
                same(receipt.removed, (), did)
                if route != "source":
                    same(receipt.tombstones, (), f"{did}, and read the receipt's tombstones")
                same(ann.texts(), [KIWI], f"{did}, then read as Ann")
        twin = Draft(CELLO, id=record.id, lineage=record.lineage)
        own = stranger.put_all(KIWI, twin, TRAM)
        same(stranger.forget(KIWI).removed, (own[0].id,), "forgot a text that Ann holds too")
        same(stranger.delete(by_id(record)).removed, (record.id,), "deleted an id that Ann has too")
        stranger.put_all(twin)
        same(stranger.forget(by_id(record)).removed, (record.id,), "forgot an id that Ann has too")
        stranger.allow(stranger.ban(OSLO))
        stranger.erase()
        same(stranger.texts(), [], "erased a scope, then read it")
        ann.expect_state(before, f"deleted, forgot, allowed and erased as {stranger.scope}")
    ann.expect_live(record, "erased other scopes")
    ann.expect_refused(OSLO, "wrote Ann's forgotten value after others allowed theirs")
    ann.put(TRAM, observed_at=LONG_AGO)


@rule("SCOPE-4", "Keep the log and the tombstones by tenant and user.")
def logs_stay_in_scope(t: Probe) -> None:
    """Tombstones and events are listed for their own scope alone."""
    t.ann.put(KIWI)
    tombstone = t.ann.ban(OSLO)
    events = t.ann.events()
    expect(events, "wrote and forgot, then listed the events", "none")
    for stranger in t.strangers:
        same(stranger.tombstones(), [], f"listed the tombstones of the unused {stranger.scope}")
        same(stranger.events(), [], f"listed the events of the unused {stranger.scope}")
        own = stranger.ban(CELLO)
        listed = [(each.id, each.scope) for each in stranger.tombstones()]
        same(listed, [(own, stranger.scope)], f"listed the tombstones of {stranger.scope}")
    same(t.ann.tombstone_ids(), [tombstone], "listed Ann's tombstones after others forgot")
    same(t.ann.events(), events, "listed Ann's events after others forgot")


def _lookalikes(t: Probe) -> list[View]:
    """Scopes that a careless comparison, pattern, encoding or join would confuse."""
    names = ["ann", "Ann", "ANN", "anna", "an", "ann ", " ann", "a n n", "a  n n", "ann\n"]
    names += ["ann/x", "ann:x", "ann.x", "ann_x", "ann%2Fx", "ann/../an", "ann\x00", "ann\x00x"]
    names += ["*", "%", "_", "a_n", "a?n", "an*", "an%", "[a]nn", ".*", "\\", "ann'", 'ann"']
    names += ["' OR '1'='1", "zo\u00eb", "zoe\u0308", "zoe", "\uff41nn", "\u0430nn", "李", "王"]
    names += ["7", "07", "7.0", "x" * 511 + "a", "x" * 511 + "b"]
    views = [t.view(name) for name in names]
    endings = ["a", "A", "ab", " ", "*", "%", "_", "/a", "'", "\u00eb", "e\u0308"]
    endings += ["x" * 470 + "a", "x" * 470 + "b"]
    views += [t.view("ann", t.tenant + ending) for ending in endings]
    views += [t.view("ann", t.tenant.upper()), t.view("ann", f" {t.tenant}")]
    for joint in ("", ":", "::", "/", "|", ".", "-", "_", ",", " ", "\x00", "\x1f"):
        views += [t.view("c", f"{t.tenant}{joint}b"), t.view(f"b{joint}c")]
    return views


@rule("SCOPE-5", "Compare both ids as bytes. Avoid LIKE, globs, collations and joined keys.")
def scopes_are_exact(t: Probe) -> None:
    """Lookalike tenants and users are different scopes."""
    views = _lookalikes(t)
    owners = dict(zip(notes(len(views)), views, strict=True))
    for text, view in owners.items():
        same(view.attempt(text, id="shared").status, "created", f"wrote as {brief(view.scope)}")

    def expect_own(view: View, did: str) -> None:
        seen = view.read() + view.read(Selector(ids=["shared"]))
        seen += [hit.record for hit in view.search("ledger")]
        found = [owners[r.text].scope if r.text in owners else r.text for r in seen]
        same(found, [view.scope] * 3, f"{did} as {brief(view.scope)}, and noted whose records came")
        same([r.scope for r in seen], [view.scope] * 3, "read the scope of the records")

    for view in views:
        expect_own(view, "listed, read by id and searched")
        same(len(view.events()), 1, f"counted the events of {brief(view.scope)} after one write")
    for view in views:
        view.put(KIWI, id="kiwi")
    # Each scope removes in its turn, so a removal that reaches too far is seen by a later one.
    # The second pass goes backwards, so that both scopes of each pair get to go first.
    for order in (views, views[::-1]):
        for view in order:
            who = brief(view.scope)
            same(view.tombstones(), [], f"listed the tombstones of {who} after lookalikes forgot")
            same(len(view.read()), 2, f"counted the records of {who} after lookalikes removed")
            same(view.attempt(KIWI).status, "unchanged", f"wrote as {who} what lookalikes forgot")
            view.forget(KIWI)
            view.delete(EVERYTHING)
        for view in order:
            same(len(view.tombstones()), 1, f"counted tombstones as {brief(view.scope)} in turn")
            view.erase()
        if order is views:
            for text, view in owners.items():
                view.write(text, KIWI)


@rule("SCOPE-6", "Compute word frequencies and lengths for each scope, and filter before the cut.")
def rankings_are_private(t: Probe) -> None:
    """Another scope's writes change neither hits nor scores."""
    t.ann.put_all(KIWI, "Kiwi jam goes on toast with butter", "Toast is for Sundays", OSLO)

    def ranking(view: View) -> list[tuple[str, float]]:
        return [(hit.record.text, round(hit.score, 6)) for hit in view.search("kiwi toast", k=3)]

    before = ranking(t.ann)
    same(len(before), 3, "counted the hits for words that three records hold")
    for stranger in t.strangers:
        stranger.put_all(*notes(40, "kiwi kiwi"), "kiwi toast")
    for view, how in t.ann.everywhere():
        same(ranking(view), before, f"searched again {how}, once other scopes had written")


@rule("SCOPE-7", "Start every method with isinstance(scope, Scope).")
def a_scope_is_required(t: Probe) -> None:
    """Every method refuses anything but a Scope."""
    t.ann.put(KIWI)
    tenant, user = t.tenant, t.ann.scope.user
    for wrong in (tenant, (tenant, user), {"tenant": tenant, "user": user}, None):
        for name, call in every_method(t.client(), wrong).items():
            with raises(InvalidScope, f"called {name} with {wrong!r} as the scope"):
                call()
