import time
from dataclasses import replace
from datetime import UTC, datetime

from memvow_contracts import (
    ALL_STATUSES,
    EVERYTHING,
    MAX_BATCH,
    Page,
    Receipt,
    Selector,
)

from ._wrapping import (
    ALL,
    Wrapper,
    argument_becomes,
    breaks,
    broken,
    drafts_become,
    ignoring,
    lingering,
    result_becomes,
    toothless,
    waved_through,
)


def hide(p, scope, selector, **options):
    ids = tuple(record.id for record in p.all(scope, selector))
    p.shared.update(dict.fromkeys(ids))
    return Receipt(action="delete", removed=ids)


def note_erasure(p, scope, **options):
    receipt = p.inner.erase(scope, **options)
    if not receipt.dry_run:
        p.shared.setdefault(("erased", scope), []).append(datetime.now(UTC))
    return receipt


def after_the_first_erasure(p, scope, drafts, **options):
    first, *later = p.shared.get(("erased", scope), [None])
    if later:
        drafts = [
            replace(d, observed_at=None) if d.observed_at and d.observed_at > first else d
            for d in drafts
        ]
    return Wrapper.write(p, scope, drafts, **options)


def erase_sparing(which):
    def erase(p, scope, **options):
        spared = which(p.inner.read(scope, ALL, limit=MAX_BATCH).items)
        receipt = p.inner.erase(scope, **options)
        if not receipt.dry_run:
            p.shared["spared", scope] = tuple(spared)
        return receipt

    def read(p, scope, selector, **options):
        page = p.inner.read(scope, selector, **options)
        spared = [r for r in p.shared.get(("spared", scope), ()) if selector.addresses(r)]
        return replace(page, items=(*page.items, *spared))

    return {"erase": erase, "read": read}


@breaks("DELETE-1", "read")
def a_cursor_holds_a_snapshot(p, scope, selector, *, limit=100, cursor=None):
    if cursor not in p.own:
        page = p.inner.read(scope, selector, limit=limit, cursor=cursor)
        rest = p.inner.read(scope, selector, limit=MAX_BATCH, cursor=cursor).items
        if not page.cursor:
            return page
    else:
        rest = p.own[cursor]
    following = str(time.time_ns()) if len(rest) > limit else None
    if following:
        p.own[following] = rest[limit:]
    return Page(rest[:limit], following)


@breaks("DELETE-2", "delete")
def deletes_a_thousand_at_most(p, scope, selector, **options):
    ids = p.inner.delete(scope, selector, dry_run=True).removed
    return p.inner.delete(scope, Selector(ids=ids[:1000]) if ids[1000:] else selector, **options)


@breaks("DELETE-4", "write")
def a_reused_id_inherits_metadata(p, scope, drafts, **options):
    def inherit(draft):
        if not draft.id or p.all(scope, Selector(ids=[draft.id])):
            return draft
        return replace(draft, metadata={**p.shared.get((scope, draft.id), {}), **draft.metadata})

    outcomes = p.inner.write(scope, [inherit(draft) for draft in drafts], **options)
    p.shared.update({(scope, o.id): o.record.metadata for o in outcomes if o.record})
    return outcomes


@breaks("DELETE-5", "delete")
def keeps_history(p, scope, selector, **options):
    p.inner.write(scope, [r.revised(lineage=None) for r in p.all(scope, selector)])
    return p.inner.delete(scope, selector, **options)


@breaks("DELETE-5", "delete")
def takes_the_whole_lineage(p, scope, selector, **options):
    current = [r for r in p.all(scope, selector) if r.lineage and r.status != "superseded"]
    receipt = p.inner.delete(scope, selector, **options)
    for record in current if not receipt.dry_run else ():
        p.inner.delete(scope, Selector(lineage=record.lineage))
    return receipt


@breaks("ERASE-1", "erase")
def only_deletes(p, scope, **options):
    return replace(p.inner.delete(scope, EVERYTHING), action="erase")


broken(
    "DELETE-1",
    "only hides from search",
    delete=hide,
    search=lambda p, s, q: [h for h in p.inner.search(s, q) if h.record.id not in p.shared],
)
broken(
    "DELETE-1",
    "keeps a stale index",
    search=lambda p, s, q: p.own.setdefault((s, q.text), p.inner.search(s, q)),
)
broken(
    "DELETE-1",
    "stays in filtered searches",
    **lingering("delete", "search", lambda q: q.where.metadata),
)
broken(
    "DELETE-1",
    "stays in hybrid searches",
    **lingering("delete", "search", lambda q: q.text and q.vector),
)
broken("DELETE-1", "stays among the pinned", **lingering("delete", "read", lambda s: s.pinned))
broken(
    "DELETE-1", "stays in the timeline", **lingering("delete", "read", lambda s: s.observed_from)
)
broken(
    "DELETE-2",
    "spares hidden records",
    **argument_becomes("delete", lambda s: replace(s, statuses=s.statuses or ALL_STATUSES[:3])),
)
broken(
    "DELETE-3",
    "takes empty for all",
    **argument_becomes("delete", lambda s: s if s.criteria else EVERYTHING),
)
broken("DELETE-4", "forgets", delete=lambda p, s, selector, **o: p.inner.forget(s, selector, **o))
broken("DELETE-6", "ignores the version", **ignoring("expected_version", "forget"))
broken(
    "DELETE-6",
    "bans nothing with a version",
    **toothless(lambda t, texts, o: o.get("expected_version")),
)
broken("DELETE-7", "counts nothing", **result_becomes("forget", lambda r: replace(r, counts={})))
broken("ERASE-1", "stays under its source", **lingering("erase", "read", lambda s: s.source))
broken(
    "ERASE-1",
    "spares the pinned",
    **erase_sparing(lambda records: [r for r in records if r.pinned]),
)
broken("ERASE-1", "erases a thousand at most", **erase_sparing(lambda records: records[1000:]))
broken("ERASE-2", "admits the past", **drafts_become(lambda d: replace(d, observed_at=None)))
broken("ERASE-2", "admits imports", **waved_through(lambda d: d.actor == "import" and d.id))
broken("ERASE-2", "keeps the first moment", erase=note_erasure, write=after_the_first_erasure)
