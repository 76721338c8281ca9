import re
from dataclasses import replace

from memvow_contracts import (
    ALL_STATUSES,
    EVERYTHING,
    MAX_BATCH,
    Page,
)

from ._wrapping import (
    ALL,
    argument_becomes,
    breaks,
    broken,
    ignoring,
    result_becomes,
)


@breaks("READ-2", "read")
def pages_by_offset(p, scope, selector, *, limit=100, cursor=None):
    records, start = p.all(scope, selector), int(cursor or 0)
    end = start + limit
    return Page(records[start:end], str(end) if end < len(records) else None)


@breaks("READ-2", "read")
def stops_at_a_thousand(p, scope, selector, **options):
    page = p.inner.read(scope, selector, **options)
    return Page() if int(options.get("cursor") or 0) >= 1000 else page


@breaks("READ-2", "read")
def later_pages_lose_the_filter(p, scope, selector, **options):
    lost = options.get("cursor") and selector.metadata
    return p.inner.read(scope, EVERYTHING if lost else selector, **options)


@breaks("READ-2", "tombstones")
def pages_tombstones_by_offset(p, scope, *, limit=100, cursor=None):
    found, start = p.inner.tombstones(scope, limit=MAX_BATCH).items, int(cursor or 0)
    end = start + limit
    return Page(found[start:end], str(end) if end < len(found) else None)


@breaks("SEARCH-1", "search")
def needs_every_word(p, scope, query):
    words = query.text.lower().split()
    return [h for h in p.inner.search(scope, query) if all(w in h.record.text for w in words)]


@breaks("SEARCH-1", "search")
def searches_the_first_thousand(p, scope, query):
    indexed = {record.id for record in p.all(scope)}
    return [hit for hit in p.inner.search(scope, query) if hit.record.id in indexed]


@breaks("SEARCH-1", "search")
def indexes_only_the_start(p, scope, query):
    words = re.findall(r"\w+", query.text.lower())
    return [
        hit
        for hit in p.inner.search(scope, query)
        if len(hit.record.text) < 2000 or any(w in hit.record.text[:2000].lower() for w in words)
    ]


@breaks("SEARCH-3", "search")
def filters_after_the_cut(p, scope, query):
    hits = p.inner.search(scope, replace(query, where=EVERYTHING, k=query.k * 10))
    return [hit for hit in hits if query.where.addresses(hit.record)][: query.k]


broken(
    "READ-1",
    "ignores metadata",
    **argument_becomes("read", lambda s: replace(s, everything=True, metadata={})),
)
broken(
    "READ-3",
    "shows the expired",
    **argument_becomes("read", lambda s: replace(s, include_expired=True)),
)
broken(
    "READ-3",
    "shows the expired by key",
    **argument_becomes("read", lambda s: replace(s, include_expired=True) if s.key else s),
)
broken("READ-4", "searches the held", **argument_becomes("search", lambda q: replace(q, where=ALL)))
broken(
    "READ-4",
    "shows the held by path",
    **argument_becomes(
        "read", lambda s: replace(s, statuses=s.statuses or ALL_STATUSES) if s.path else s
    ),
)
broken("READ-5", "ignores a bad cursor", **ignoring("cursor", "tombstones"))
broken("SEARCH-2", "ignores k", **argument_becomes("search", lambda q: replace(q, k=q.k + 1)))
broken("SEARCH-2", "worst first", **result_becomes("search", lambda hits: hits[::-1]))
broken(
    "SEARCH-2",
    "ignores k with a filter",
    **argument_becomes(
        "search", lambda q: replace(q, k=q.k + 1) if q.where.path and q.k > 1 else q
    ),
)
broken(
    "SEARCH-3",
    "ignores a time filter",
    **argument_becomes(
        "search", lambda q: replace(q, where=EVERYTHING) if q.where.observed_until else q
    ),
)
broken(
    "SEARCH-4",
    "expands a star",
    **argument_becomes("search", lambda q: replace(q, text=q.text.replace("*", "kiwi"))),
)
broken(
    "SEARCH-5",
    "always finds something",
    **argument_becomes("search", lambda q: replace(q, text=f"{q.text} kiwi")),
)
