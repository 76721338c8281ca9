from dataclasses import replace

from memvow_contracts import (
    EVERYTHING,
    Page,
)

from ._wrapping import ALL, argument_becomes, breaks, broken, result_becomes


@breaks("READ-2", "read")
def pages_by_offset(p, scope, selector, *, limit=100, cursor=None):
    records, start = p.all(scope, selector), int(cursor or 0)
    end = start + limit
    return Page(records[start:end], str(end) if end < len(records) else None)


@breaks("SEARCH-1", "search")
def needs_every_word(p, scope, query):
    words = query.text.lower().split()
    return [h for h in p.inner.search(scope, query) if all(w in h.record.text for w in words)]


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
broken("READ-4", "searches the held", **argument_becomes("search", lambda q: replace(q, where=ALL)))
broken("SEARCH-2", "ignores k", **argument_becomes("search", lambda q: replace(q, k=q.k + 1)))
broken("SEARCH-2", "worst first", **result_becomes("search", lambda hits: hits[::-1]))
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
