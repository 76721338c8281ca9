from dataclasses import replace
from datetime import UTC, datetime

from memvow_contracts import (
    ALL_STATUSES,
    EVERYTHING,
    Receipt,
)

from ._wrapping import (
    Wrapper,
    argument_becomes,
    breaks,
    broken,
    drafts_become,
    ignoring,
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


@breaks("DELETE-5", "delete")
def keeps_history(p, scope, selector, **options):
    p.inner.write(scope, [r.revised(lineage=None) for r in p.all(scope, selector)])
    return p.inner.delete(scope, selector, **options)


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
broken("ERASE-2", "admits the past", **drafts_become(lambda d: replace(d, observed_at=None)))
broken("ERASE-2", "admits imports", **waved_through(lambda d: d.actor == "import" and d.id))
broken("ERASE-2", "keeps the first moment", erase=note_erasure, write=after_the_first_erasure)
