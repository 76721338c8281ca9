import time
from dataclasses import replace
from datetime import UTC, datetime

from memvow_contracts import (
    MAX_BATCH,
    LimitExceeded,
    Page,
)

from ._wrapping import (
    breaks,
    broken,
    drafts_become,
    ignoring,
    pretend_to_write,
)


@breaks("WRITE-2", "read")
def keeps_an_old_paths_index(p, scope, selector, **options):
    page = p.inner.read(scope, selector, **options)
    if selector.criteria != {"path"} or page.cursor or options.get("cursor"):
        return page
    ids = p.own.setdefault((scope, selector.path), set())
    ids.update(record.id for record in page.items)
    return Page(p.all(scope, replace(selector, path=(), ids=sorted(ids))))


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


@breaks("WRITE-6", "write")
def commits_in_parts(p, scope, drafts, **options):
    if not 200 < len(drafts) <= MAX_BATCH:
        return p.inner.write(scope, drafts, **options)
    parts = [drafts[start : start + 200] for start in range(0, len(drafts), 200)]
    return [outcome for part in parts for outcome in p.inner.write(scope, part, **options)]


@breaks("WRITE-7", "read")
def caches_reads(p, scope, selector, **options):
    if selector.ids:
        return p.inner.read(scope, selector, **options)
    return p.own.setdefault((scope, selector.criteria), p.inner.read(scope, selector, **options))


@breaks("WRITE-7", "search")
def hits_keep_old_metadata(p, scope, query):
    return [
        replace(
            hit,
            record=replace(
                hit.record, metadata=p.own.setdefault((scope, hit.record.id), hit.record.metadata)
            ),
        )
        for hit in p.inner.search(scope, query)
    ]


@breaks("WRITE-10", "write")
def takes_any_batch(p, scope, drafts, **options):
    return p.inner.write(scope, drafts[:1], **options) * len(drafts)


@breaks("WRITE-10", "write")
def takes_only_small_batches(p, scope, drafts, **options):
    if len(drafts) > 1000:
        raise LimitExceeded("too many")
    return p.inner.write(scope, drafts, **options)


broken("WRITE-1", "stores nothing", write=pretend_to_write)
broken("WRITE-1", "drops NUL", **drafts_become(lambda d: replace(d, text=d.text.replace("\0", ""))))
broken(
    "WRITE-1",
    "cuts long values",
    **drafts_become(lambda d: replace(d, value=d.value[:65535]) if isinstance(d.value, str) else d),
)
broken("WRITE-2", "folds keys", **drafts_become(lambda d: replace(d, key=d.key and d.key.lower())))
broken("WRITE-3", "always inserts", **drafts_become(lambda d: replace(d, id=str(time.time_ns()))))
broken("WRITE-3", "merges held edits", **drafts_become(lambda d: replace(d, annotations={})))
broken("WRITE-3", "merges separate times", **drafts_become(lambda d: replace(d, valid_until=None)))
broken(
    "WRITE-4",
    "counts every write",
    **drafts_become(lambda d: replace(d, annotations={"at": time.time_ns()})),
)
broken(
    "WRITE-4",
    "restamps every change",
    **drafts_become(lambda d: replace(d, observed_at=datetime.now(UTC)) if d.pinned else d),
)
broken("WRITE-5", "ignores versions", **drafts_become(lambda d: replace(d, expected_version=None)))
broken("WRITE-6", "ignores all_or_nothing", **ignoring("all_or_nothing", "write"))
broken("WRITE-8", "ignores origins", **drafts_become(lambda d: replace(d, derived_from=())))
broken("WRITE-9", "restamps imports", **drafts_become(lambda d: replace(d, created_at=None)))
broken(
    "WRITE-11",
    "never confirms a candidate",
    **drafts_become(lambda d: replace(d, status="candidate")),
)
broken(
    "WRITE-12",
    "lets a held repeat pin",
    **drafts_become(lambda d: replace(d, status="candidate") if d.status == "held" else d),
)
