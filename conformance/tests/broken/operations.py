from dataclasses import replace

from memvow_contracts import (
    MAX_BATCH,
    OperationConflict,
    Selector,
    StoreClosed,
)

from ._wrapping import (
    breaks,
    broken,
    ignoring,
    result_becomes,
)


@breaks("DRYRUN-1", "forget")
def bans_a_source_for_real(p, scope, target, **options):
    if isinstance(target, Selector) and target.criteria == {"source"} and options.get("dry_run"):
        return replace(p.inner.forget(scope, target), dry_run=True, event=None)
    return p.inner.forget(scope, target, **options)


@breaks("EVENT-1", "events")
def keeps_a_hundred_events(p, scope, *, after=0, limit=100):
    kept = p.inner.events(scope, limit=MAX_BATCH)[-100:]
    return [event for event in kept if event.sequence > after][:limit]


@breaks("EVENT-2", "forget")
def quotes_the_text(p, scope, target, **options):
    return replace(p.inner.forget(scope, target, **options), out_of_reach=(str(target),))


@breaks("FAIL-1", "search")
def swallows_errors(p, scope, query):
    try:
        return p.inner.search(scope, query)
    except StoreClosed:
        return []


@breaks("MODEL-1", "write")
def loses_a_late_write(p, scope, drafts, **options):
    p.shared["writes"] = p.shared.get("writes", 0) + 1
    return p.inner.write(scope, drafts, dry_run=p.shared["writes"] > 30)


@breaks("REPLAY-1", "write")
def keeps_fifty_operations(p, scope, drafts, *, operation=None, **options):
    seen = p.shared.setdefault("operations", [])
    if operation and operation not in seen:
        seen.append(operation)
    return p.inner.write(
        scope, drafts, operation=operation if operation in seen[-50:] else None, **options
    )


@breaks("REPLAY-1", "forget")
def shares_a_forgets_operation(p, scope, target, **options):
    if not options.get("operation") or options.get("dry_run"):
        return p.inner.forget(scope, target, **options)
    return p.inner.forget(p.shared.setdefault(options["operation"], scope), target, **options)


@breaks("REPLAY-2", "write")
def hides_conflicts(p, scope, drafts, **options):
    try:
        return p.inner.write(scope, drafts, **options)
    except OperationConflict:
        return p.inner.write(scope, drafts)


@breaks("REPLAY-3", "write")
def keeps_whole_outcomes(p, scope, drafts, *, operation=None):
    outcomes = p.inner.write(scope, drafts, operation=operation)
    return p.shared.setdefault(operation, outcomes) if operation else outcomes


broken("DRYRUN-1", "forgets for real", **ignoring("dry_run", "forget"))
broken(
    "EVENT-1",
    "omits refusals",
    **result_becomes("events", lambda events: [e for e in events if e.type != "refuse"]),
)
broken(
    "EVENT-1",
    "dates no refusal",
    **result_becomes(
        "write",
        lambda os: [
            replace(o, refusal=o.refusal and replace(o.refusal, sequence=None)) for o in os
        ],
    ),
)
broken(
    "EVENT-3",
    "rounds times",
    **result_becomes("events", lambda es: [replace(e, at=e.at.replace(microsecond=0)) for e in es]),
)
broken(
    "EVENT-3",
    "miscounts on the receipt",
    **result_becomes("delete", lambda r: replace(r, counts={})),
)
broken("FAIL-1", "never closes", close=lambda p: None)
broken("REPLAY-1", "deletes again", **ignoring("operation", "delete"))
