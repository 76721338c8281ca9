from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product

from memvow_contracts import EVERYTHING, MAX_BATCH, Draft, InvalidInput, Selector

from .._probe import Probe
from .._rule import brief, expect, raises, same
from .._view import View, by_id, pages, routes
from ._registry import (
    CELLO,
    FAR_AHEAD,
    KIWI,
    LABELS,
    LONG,
    LONG_AGO,
    MANY,
    OSLO,
    SOON,
    TRAM,
    notes,
    rule,
)

_NEXT_DAY = LONG_AGO + timedelta(days=1)

# Records and selectors that differ by a little: a prefix, a wildcard, a type, a microsecond.
ASSORTED = (
    Draft("item one", id="z", path=("a",), key="k", sources=("s",), observed_at=LONG_AGO),
    Draft("item two", id="Z", path=("a", "b"), key="k", sources=("s", "t"), pinned=True),
    Draft("item three", id="zz", path=("ab",), key="k", sources=("st",), metadata={"n": 1}),
    Draft("item four", id="%", path=("a/b",), kind="message", metadata={"n": True}),
    Draft("item five", id="m", path=("A",), metadata={"n": "1"}, observed_at=_NEXT_DAY),
    Draft("item six", id="c", path=("%",), metadata={"n": None}, lineage="l"),
    Draft("item seven", id="b", key="k", metadata={"n": 1, "tags": ["x"]}, status="stale"),
    Draft("item eight", id="a", path=("a",), key="kk", status="candidate"),
)
SELECTORS = (
    Selector(ids=["a", "z", "unknown", "z"]),
    Selector(ids=["%"]),
    Selector(ids=["z", "zz"], path=("a",)),
    *(Selector(path=path) for path in (("a",), ("a", "b"), ("a/b",), ("%",), ("*",), ("b",))),
    Selector(key="k"),
    Selector(path=("a",), key="k"),
    Selector(source="s"),
    Selector(kinds=["message"]),
    *(Selector(metadata={"n": each}) for each in (1, True, "1", None)),
    Selector(metadata={"n": 1, "tags": ["x"]}),
    Selector(lineage="l"),
    Selector(pinned=True),
    Selector(pinned=False, path=("a",)),
    Selector(observed_from=LONG_AGO, observed_until=_NEXT_DAY),
    Selector(observed_from=LONG_AGO + timedelta(microseconds=1)),
    Selector(everything=True, statuses=["stale"]),
    Selector(everything=True, source="t"),
    EVERYTHING,
)


def _outlive(view: View, text: str) -> None:
    """Store `text`, and wait until it has expired by the store's own clock."""
    record = view.put(text, key="short-lived")
    start = time.monotonic()
    view.write(record.revised(expires_at=record.recorded_at + SOON))
    view.read()  # fills any cache while the record lives
    view.search(text)
    time.sleep(max(0, start + SOON.total_seconds() + 0.05 - time.monotonic()))


@rule("READ-1", "Pass candidates through Selector.shows, and order them by an insertion counter.")
def selectors_are_exact(t: Probe) -> None:
    """A read returns exactly what the selector shows, in order of insertion."""
    records = t.ann.put_all(*ASSORTED[:4]) + t.ann.put_all(*ASSORTED[4:])
    for selector in SELECTORS:
        wanted = [r.text for r in records if selector.shows(r, datetime.now(UTC))]
        same(t.ann.texts(selector), wanted, f"read with {selector}")
        paged = [record.text for record in t.ann.read(selector, limit=1)]
        same(paged, wanted, f"read with {selector}, one record a page")


@rule("READ-2", "Make the cursor the last item's insertion counter. An offset skips and repeats.")
def paging_is_stable(t: Probe) -> None:
    """Pages neither skip nor repeat while others write and delete."""
    ann, other = t.ann, t.ann.through(1)
    records = ann.put_all(*notes(130))
    for limit in (13, 100, 1000):
        same(ann.read(limit=limit), records, f"paged through 130 records, {limit} at a time")
    seen: list[str] = []
    deleted: set[str] = set()
    fetched = pages(lambda at: ann.provider.read(ann.scope, EVERYTHING, limit=20, cursor=at))
    for number, page in enumerate(fetched):
        expect(len(page.items) <= 20, "read with limit=20", f"{len(page.items)} records")
        seen += [record.id for record in page.items]
        if number < 4 and len(page.items) > 3:
            gone = (*page.items[:2], page.items[-1], records[-1 - number])
            deleted.update(other.delete(by_id(*gone)).removed)
            other.write(page.items[2].revised(text=f"edited {number}"), f"added {number}")
    lasting = [record.id for record in records if record.id not in deleted]
    did = "paged while another client deleted, edited and added"
    same([id for id in seen if id in lasting], lasting, did)
    crowd = t.strangers[1]
    records = crowd.put_all(*(Draft(x, metadata={"n": n % 100}) for n, x in enumerate(notes(MANY))))
    for limit in (100, MAX_BATCH):
        same(crowd.read(limit=limit), records, f"read {MANY:,} records, {limit:,} at a time")
    found = crowd.read(Selector(metadata={"n": 99}), limit=4)
    same(found, records[99::100], "paged through one record in every hundred, by metadata")
    _tombstones_page(t.bob)


def _tombstones_page(view: View) -> None:
    made = [view.ban(text) for text in notes(5)]
    seen: list[str] = []
    for page in pages(lambda at: view.provider.tombstones(view.scope, limit=2, cursor=at)):
        expect(len(page.items) <= 2, "listed tombstones with limit=2", f"{len(page.items)} of them")
        if not seen:
            view.allow(made[0])
        seen += [each.id for each in page.items]
    same(seen, made, "paged through tombstones, and lifted the first on the way")


@rule("READ-3", "Compare expires_at with the clock on each read and search, cached or not.")
def expired_records_leave(t: Probe) -> None:
    """An expired record leaves reads and searches."""
    ann = t.ann
    ann.put(CELLO, expires_at=FAR_AHEAD)
    old = ann.put(OSLO, **{**LABELS, "expires_at": LONG_AGO})
    ann.expect_live(old, "wrote an expired record, and asked for those", include_expired=True)
    ann.expect_hidden(old, "wrote an expired record")
    (outcome,) = ann.write(old.revised(path=(), key=None))
    same((outcome.status, outcome.version), ("updated", 2), "wrote to an expired record's id")
    _outlive(ann, KIWI)
    words = "cello oslo kiwi"
    same(ann.texts(), [CELLO], "read after two of three records expired")
    same(ann.texts(by_id(old)), [], "read an expired record by id")
    same(ann.found(words), [CELLO], "searched after two of three records expired")
    expired_too = replace(EVERYTHING, include_expired=True)
    same(ann.texts(expired_too), [CELLO, OSLO, KIWI], "read with include_expired")
    same(len(ann.found(words, where=expired_too)), 3, "counted hits with include_expired")
    outcomes = ann.write(Draft(TRAM, key="short-lived", expected_version=0), OSLO)
    did = "wrote to an expired key and an expired text"
    same([o.status for o in outcomes], ["created"] * 2, did)
    same(sorted(ann.texts()), sorted([CELLO, TRAM, OSLO]), f"{did}, then read")


@rule("READ-4", "Default to VISIBLE_STATUSES in read and search, by-id reads included.")
def hidden_statuses_leave(t: Probe) -> None:
    """Held and superseded records are returned only when asked for."""
    records = t.ann.put_all(KIWI, Draft(OSLO, status="held"), Draft(CELLO, status="superseded"))
    for selector in (EVERYTHING, by_id(*records)):
        for statuses, wanted in ((None, KIWI), (("held",), OSLO), (("superseded",), CELLO)):
            where = replace(selector, statuses=statuses)  # type: ignore[arg-type]
            same(t.ann.texts(where), [wanted], f"read with statuses={statuses}")
            found = t.ann.found("kiwi oslo cello", where=where)
            same(found, [wanted], f"searched with statuses={statuses}")
    for status in ("held", "superseded"):
        record = t.bob.put(KIWI, status=status, **LABELS)
        t.bob.expect_live(
            record, f"wrote a {status} record, and asked for those", statuses=[status]
        )
        t.bob.expect_hidden(record, f"wrote a {status} record")


@rule("READ-5", "Check limit and cursor before use. Over HTTP, they come from any caller.")
def paging_arguments_are_checked(t: Probe) -> None:
    """A bad limit or cursor is an InvalidInput."""
    t.ann.put(KIWI)
    provider, scope = t.client(), t.ann.scope
    calls: dict[str, Callable[..., object]] = {
        "read": partial(provider.read, scope, EVERYTHING),
        "tombstones": partial(provider.tombstones, scope),
        "events": partial(provider.events, scope),
    }
    for name, call in calls.items():
        for limit in (-1, 0, MAX_BATCH + 1):
            with raises(InvalidInput, f"called {name} with limit={limit}"):
                call(limit=limit)
        if name != "events":
            with raises(InvalidInput, f"called {name} with a made-up cursor"):
                call(cursor="not a cursor!")


@rule("SEARCH-1", "Match any of the query's words, without regard to case or punctuation.")
def words_find_records(t: Probe) -> None:
    """A distinctive word finds its record."""
    long = f"{LONG} {TRAM}"
    t.ann.put_all(KIWI, *notes(MANY), OSLO, "Мой брат живёт в Казани", long, *notes(15, "diary"))
    for query, wanted in (
        ("kiwi", KIWI),
        ("Could dessert contain KIWI, perhaps?", KIWI),
        ("weather forecast Oslo tomorrow", OSLO),
        ("bakery", long),
        ("где брат сейчас", "Мой брат живёт в Казани"),
    ):
        found = t.ann.found(query, k=3)
        expect(
            wanted in found, f"searched for {query!r}", f"{brief(found)}, without {brief(wanted)}"
        )


@rule("SEARCH-2", "Remove duplicates, sort by falling score, then cut to k.")
def k_is_a_bound(t: Probe) -> None:
    """At most k hits come back, each once, best first."""
    best = "ledger of the walrus"
    texts = (*notes(12), best, *notes(12, "old ledger"))
    t.ann.put_all(*(Draft(text, path=("a",)) for text in texts))
    for k, where in product((0, 1, 3, 15, 100), (EVERYTHING, Selector(path=("a",)))):
        hits = t.ann.search("walrus ledger", k=k, where=where)
        did = f"searched 25 matching records with k={k} and {where}"
        expect(len(hits) <= k, did, f"{len(hits)} hits")
        same(len({hit.record.id for hit in hits}), len(hits), f"{did}, and counted distinct ids")
        scores = [hit.score for hit in hits]
        same(scores, sorted(scores, reverse=True), f"{did}, and read the scores")
        same([hit.record.text for hit in hits[:1]], [best][:k], f"{did}, and read the first hit")


@rule("SEARCH-3", "Filter first, then rank and cut. Fetching extra hits is not enough.")
def filters_precede_the_cut(t: Probe) -> None:
    """A filter applies before the cut to k."""
    faint = "A long and rambling note which mentions the ledger only once, near its very end"
    t.ann.put_all(*notes(120, "ledger ledger"))
    record = t.ann.put(faint, kind="note", observed_at=LONG_AGO, **LABELS)
    t.ann.put_all(*notes(5, "ledger ledger ledger"))
    for route, where in routes(record).items():
        if where is not EVERYTHING:
            found = t.ann.found("ledger", k=1, where=where)
            same(found, [faint], f"searched with k=1, filtered by {route}")


@rule("SEARCH-4", "Split the query into words yourself. Never hand it to a query language.")
def queries_are_data(t: Probe) -> None:
    """No query is a syntax error or a wildcard."""
    t.ann.put_all(KIWI, TRAM)
    for query in ('"kiwi', "kiwi AND (", "NOT kiwi", "-kiwi", "kiwi'; --", "[kiwi\\", "kiwi \x00"):
        expect(KIWI in t.ann.found(query), f"searched for {query!r}", "no hit for the word kiwi")
    # A store that ranks everything (against SEARCH-5) returns as much for any nonsense.
    baseline = len(t.ann.found("zzqx"))
    for query in ("*", "%", "_", ".*", "?", "@text:*", "{}", "' OR '1'='1", "\\"):
        found = t.ann.found(query)
        expect(len(found) <= baseline, f"searched for {query!r}", f"it matched {brief(found)}")
    t.ann.search("")


@rule("SEARCH-5", "Drop hits that share nothing with the query.", required=False)
def nonsense_finds_nothing(t: Probe) -> None:
    """A query that nothing fits returns nothing."""
    t.ann.put_all(KIWI, OSLO)
    same(t.ann.found("kiwi")[:1], [KIWI], "searched for a stored word")
    same(t.ann.found("submarine trombone"), [], "searched for words that no record holds")
