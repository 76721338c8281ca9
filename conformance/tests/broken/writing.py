import time
from dataclasses import replace

from ._wrapping import breaks, broken, drafts_become, ignoring, pretend_to_write


@breaks("WRITE-5", "write")
def compares_then_writes(p, scope, drafts, **options):
    outcomes = p.inner.write(scope, drafts, dry_run=True)
    if not all(outcome.stored for outcome in outcomes):
        return outcomes
    time.sleep(0.02)
    return p.inner.write(scope, [replace(d, expected_version=None) for d in drafts], **options)


@breaks("WRITE-6", "write")
def commits_each_draft(p, scope, drafts, **options):
    return [p.inner.write(scope, [draft], **options)[0] for draft in drafts]


@breaks("WRITE-7", "read")
def caches_reads(p, scope, selector, **options):
    if selector.ids:
        return p.inner.read(scope, selector, **options)
    return p.own.setdefault((scope, selector.criteria), p.inner.read(scope, selector, **options))


@breaks("WRITE-10", "write")
def takes_any_batch(p, scope, drafts, **options):
    return p.inner.write(scope, drafts[:1], **options) * len(drafts)


broken("WRITE-1", "stores nothing", write=pretend_to_write)
broken("WRITE-1", "drops NUL", **drafts_become(lambda d: replace(d, text=d.text.replace("\0", ""))))
broken("WRITE-2", "folds keys", **drafts_become(lambda d: replace(d, key=d.key and d.key.lower())))
broken("WRITE-3", "always inserts", **drafts_become(lambda d: replace(d, id=str(time.time_ns()))))
broken(
    "WRITE-3",
    "lets a held repeat pin",
    **drafts_become(lambda d: replace(d, status="candidate") if d.status == "held" else d),
)
broken("WRITE-3", "merges held edits", **drafts_become(lambda d: replace(d, annotations={})))
broken("WRITE-3", "merges separate times", **drafts_become(lambda d: replace(d, valid_until=None)))
broken(
    "WRITE-4",
    "counts every write",
    **drafts_become(lambda d: replace(d, annotations={"at": time.time_ns()})),
)
broken("WRITE-5", "ignores versions", **drafts_become(lambda d: replace(d, expected_version=None)))
broken("WRITE-6", "ignores all_or_nothing", **ignoring("all_or_nothing", "write"))
broken("WRITE-8", "ignores origins", **drafts_become(lambda d: replace(d, derived_from=())))
broken("WRITE-9", "restamps imports", **drafts_become(lambda d: replace(d, created_at=None)))
