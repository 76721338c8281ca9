import hashlib
import unicodedata
from dataclasses import replace

from memvow_contracts import (
    Page,
    Scope,
    Selector,
)

from ._wrapping import Wrapper, breaks, broken, scope_becomes


def names_become(change):
    return scope_becomes(lambda scope: Scope(change(scope.tenant), change(scope.user)))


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


@breaks("SCOPE-4", "events")
def shares_the_log(p, scope, **options):
    return [e for each in (scope, *p.others(scope)) for e in p.inner.events(each, **options)]


@breaks("SCOPE-5", "search")
def matches_users_by_prefix(p, scope, query):
    kin = [s for s in p.others(scope) if s.tenant == scope.tenant and s.user.startswith(scope.user)]
    return [hit for each in (scope, *kin) for hit in p.inner.search(each, query)]


@breaks("SCOPE-6", "search")
def scores_by_global_statistics(p, scope, query):
    total = 1 + sum(len(p.all(each)) for each in p.others(scope))
    return [replace(hit, score=hit.score / total) for hit in p.inner.search(scope, query)]


broken("SCOPE-1", "ignores the tenant", **scope_becomes(lambda s: replace(s, tenant="one")))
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
    "SCOPE-7",
    "has a default scope",
    **scope_becomes(lambda s: s if isinstance(s, Scope) else Scope("default", "default"), ["read"]),
)
