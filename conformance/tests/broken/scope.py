import hashlib
import re
import unicodedata
from dataclasses import replace

from memvow_contracts import (
    EVERYTHING,
    NotFound,
    Outcome,
    Page,
    Scope,
    Selector,
)

from ._wrapping import (
    Wrapper,
    breaks,
    broken,
    scope_becomes,
)


def names_become(change):
    return scope_becomes(lambda scope: Scope(change(scope.tenant), change(scope.user)))


def reads_leak(when, which=lambda record: True):
    """Adds other scopes' records, relabelled, to the reads that `when` picks."""

    def read(p, scope, selector, **options):
        page = p.inner.read(scope, selector, **options)
        if not when(selector, options.get("cursor")):
            return page
        foreign = [r for other in p.others(scope) for r in p.all(other, selector) if which(r)]
        return replace(page, items=(*page.items, *(replace(r, scope=scope) for r in foreign)))

    return {"read": read}


def searches_leak(when):
    def search(p, scope, query):
        scopes = [scope, *p.others(scope)] if when(query) else [scope]
        hits = [hit for each in scopes for hit in p.inner.search(each, query)]
        return [replace(hit, record=replace(hit.record, scope=scope)) for hit in hits][: query.k]

    return {"search": search}


def generated(id):
    return re.fullmatch("[0-9a-f-]{16,}", id)


@breaks("SCOPE-1", "read")
def reads_any_id(p, scope, selector, **options):
    page = p.inner.read(scope, selector, **options)
    if selector.ids and not page.items:
        return Page(
            tuple(replace(r, scope=scope) for s in p.others(scope) for r in p.all(s, selector))
        )
    return page


@breaks("SCOPE-1", "search")
def searches_the_whole_tenant(p, scope, query):
    scopes = [scope, *(s for s in p.others(scope) if s.tenant == scope.tenant)]
    return [hit for each in scopes for hit in p.inner.search(each, query)]


@breaks("SCOPE-2", "write")
def ids_are_global(p, scope, drafts, **options):
    for other in p.others(scope):
        p.inner.delete(other, Selector(ids=[d.id for d in drafts if d.id]))
    return Wrapper.write(p, scope, drafts, **options)


@breaks("SCOPE-2", "write")
def a_conflict_names_a_foreign_record(p, scope, drafts, **options):
    outcomes = list(Wrapper.write(p, scope, drafts, **options))
    for n, draft in enumerate(drafts):
        if outcomes[n] == Outcome("conflict") and draft.id:
            for other in p.others(scope):
                for record in p.all(other, Selector(ids=[draft.id])):
                    outcomes[n] = Outcome("conflict", record.id, record.version)
    return outcomes


@breaks("SCOPE-2", "write")
def a_versioned_update_finds_any_id(p, scope, drafts, **options):
    for other in p.others(scope):
        p.inner.write(other, [d for d in drafts if d.id and d.expected_version], **options)
    return Wrapper.write(p, scope, drafts, **options)


@breaks("SCOPE-3", "delete")
def deletes_foreign_ids_quietly(p, scope, selector, **options):
    for other in p.others(scope) if selector.ids else ():
        p.inner.delete(other, selector)
    return p.inner.delete(scope, selector, **options)


@breaks("SCOPE-3", "erase")
def erases_the_whole_tenant(p, scope, **options):
    for other in p.others(scope):
        if other.tenant == scope.tenant:
            p.inner.erase(other)
    return p.inner.erase(scope, **options)


@breaks("SCOPE-3", "delete")
def previews_foreign_ids(p, scope, selector, **options):
    receipt = p.inner.delete(scope, selector, **options)
    if options.get("dry_run") and selector.ids and not receipt.removed:
        return replace(
            receipt, removed=tuple(r.id for s in p.others(scope) for r in p.all(s, selector))
        )
    return receipt


@breaks("SCOPE-3", "delete")
def lineages_are_global(p, scope, selector, **options):
    for record in p.all(scope, selector) if not options.get("dry_run") else ():
        for other in p.others(scope) if record.lineage else ():
            p.inner.delete(other, Selector(lineage=record.lineage, statuses=["superseded"]))
    return p.inner.delete(scope, selector, **options)


@breaks("SCOPE-3", "forget")
def derivations_are_global(p, scope, target, **options):
    receipt = p.inner.forget(scope, target, **options)
    for other in p.others(scope) if not receipt.dry_run else ():
        children = [r.id for r in p.all(other) if set(r.derived_from) & set(receipt.removed)]
        p.inner.delete(other, Selector(ids=children))
    return receipt


@breaks("SCOPE-3", "forget")
def forgets_any_generated_id(p, scope, target, **options):
    ids = [id for id in getattr(target, "ids", None) or () if generated(id)]
    for other in p.others(scope) if ids else ():
        p.inner.forget(other, Selector(ids=ids), dry_run=options.get("dry_run", False))
    return p.inner.forget(scope, target, **options)


@breaks("SCOPE-3", "delete")
def purges_the_expired_of_every_scope(p, scope, selector, **options):
    for other in p.others(scope) if selector.expired_by else ():
        p.inner.delete(other, selector, **options)
    return p.inner.delete(scope, selector, **options)


@breaks("SCOPE-3", "delete")
def a_versioned_delete_finds_any_id(p, scope, selector, **options):
    for other in p.others(scope) if options.get("expected_version") else ():
        p.inner.delete(other, selector)
    return p.inner.delete(scope, selector, **options)


@breaks("SCOPE-3", "write")
def shares_forgotten_sources_between_tenants(p, scope, drafts, **options):
    for other in p.inner.scopes(limit=1000).items if any(d.sources for d in drafts) else ():
        if other != scope and other.user == scope.user:
            outcomes = p.inner.write(other, drafts, dry_run=True)
            if any(each.refusal and each.refusal.cause == "source" for each in outcomes):
                return outcomes
    return Wrapper.write(p, scope, drafts, **options)


@breaks("SCOPE-4", "events")
def shares_the_log(p, scope, **options):
    return [e for each in (scope, *p.others(scope)) for e in p.inner.events(each, **options)]


@breaks("SCOPE-4", "events")
def later_events_come_from_any_scope(p, scope, *, after=0, **options):
    scopes = (scope, *p.others(scope)) if after else (scope,)
    return [e for each in scopes for e in p.inner.events(each, after=after, **options)]


@breaks("SCOPE-4", "tombstones")
def later_tombstones_come_from_any_scope(p, scope, *, limit=100, cursor=None):
    page = p.inner.tombstones(scope, limit=limit, cursor=cursor)
    others = [s for s in p.inner.scopes().items if s.user == scope.user and s != scope]
    foreign = [t for other in others for t in p.inner.tombstones(other).items] if cursor else []
    return replace(page, items=(*page.items, *foreign))


@breaks("SCOPE-5", "search")
def matches_users_by_prefix(p, scope, query):
    kin = [s for s in p.others(scope) if s.tenant == scope.tenant and s.user.startswith(scope.user)]
    return [hit for each in (scope, *kin) for hit in p.inner.search(each, query)]


@breaks("SCOPE-5", "search")
def shows_a_default_user_to_all(p, scope, query):
    shared = [replace(scope, user="default")] if scope.user != "default" else []
    return [hit for each in (scope, *shared) for hit in p.inner.search(each, query)]


@breaks("SCOPE-5", "allow")
def allow_folds_case(p, scope, id, **options):
    try:
        return p.inner.allow(scope, id, **options)
    except NotFound:
        return p.inner.allow(replace(scope, user=scope.user.lower()), id, **options)


@breaks("SCOPE-5", "search")
def vector_search_folds_case(p, scope, query):
    folded = scope if query.vector is None else replace(scope, user=scope.user.lower())
    return p.inner.search(folded, query)


@breaks("SCOPE-6", "search")
def scores_by_global_statistics(p, scope, query):
    total = 1 + sum(len(p.all(each)) for each in p.others(scope))
    return [replace(hit, score=hit.score / total) for hit in p.inner.search(scope, query)]


broken("SCOPE-1", "ignores the tenant", **scope_becomes(lambda s: replace(s, tenant="one")))
broken(
    "SCOPE-1", "leaks on later pages", **reads_leak(lambda s, cursor: cursor, lambda r: r.pinned)
)
broken(
    "SCOPE-1", "leaks generated ids", **reads_leak(lambda s, _: s.ids, lambda r: generated(r.id))
)
broken("SCOPE-1", "leaks to many ids", **reads_leak(lambda s, _: len(s.ids or ()) > 500))
broken("SCOPE-1", "leaks root keys", **reads_leak(lambda s, _: s.key and not s.path))
broken("SCOPE-1", "leaks the held", **reads_leak(lambda s, _: s.statuses == ("held",)))
broken("SCOPE-1", "leaks the expired", **reads_leak(lambda s, _: s.expired_by))
broken("SCOPE-1", "leaks to hybrid search", **searches_leak(lambda q: q.vector and q.text))
broken(
    "SCOPE-1",
    "leaks to filtered vectors",
    **searches_leak(lambda q: q.vector and q.where != EVERYTHING),
)
broken("SCOPE-1", "leaks to recency", **searches_leak(lambda q: q.half_life))
broken("SCOPE-1", "leaks to deep searches", **searches_leak(lambda q: q.k > 100))
broken("SCOPE-5", "folds case", **names_become(str.lower))
broken("SCOPE-5", "strips spaces", **names_become(str.strip))
broken("SCOPE-5", "folds Unicode", **names_become(lambda x: unicodedata.normalize("NFC", x)))
broken("SCOPE-5", "truncates", **names_become(lambda name: name[:255]))
broken(
    "SCOPE-5",
    "joins with a colon",
    **scope_becomes(
        lambda s: Scope("t", hashlib.sha256(f"{s.tenant}:{s.user}".encode()).hexdigest())
    ),
)
broken(
    "SCOPE-5",
    "folds case in delete alone",
    **scope_becomes(lambda s: replace(s, user=s.user.lower()), ["delete"]),
)
broken(
    "SCOPE-5",
    "drops an address's domain",
    **scope_becomes(lambda s: Scope(s.tenant, s.user.partition("@")[0])),
)
broken(
    "SCOPE-5",
    "sorts the tenant and the user",
    **scope_becomes(lambda s: Scope(*sorted([s.tenant, s.user]))),
)
broken(
    "SCOPE-7",
    "has a default scope",
    **scope_becomes(lambda s: s if isinstance(s, Scope) else Scope("default", "default"), ["read"]),
)
