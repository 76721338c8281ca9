import base64
import time
from dataclasses import replace

from memvow_contracts import (
    ALL_STATUSES,
    MAX_BATCH,
    Draft,
    NotFound,
    Selector,
)

from ._wrapping import (
    BROKEN,
    Wrapper,
    argument_becomes,
    breaks,
    broken,
    lingering,
    pretend_to_write,
    shared,
    tombstones_in,
    toothless,
    waved_through,
    waving,
)


def restoring(which):
    """A forget that puts back the removed records that `which` picks, by lifting its tombstones."""

    def forget(p, scope, target, **options):
        before = p.all(scope)
        receipt = p.inner.forget(scope, target, **options)
        back = [r for r in before if r.id in receipt.removed and which(r)]
        for id in receipt.tombstones if back else ():
            p.inner.allow(scope, id, reason="restoring")
        p.inner.write(scope, [r.revised(expected_version=None, derived_from=()) for r in back])
        return receipt

    return {"forget": forget}


def tombstones_in_process_memory(folder):
    return Wrapper(folder, tombstones_in(shared))


def latin_only(text):
    return "".join(letter for letter in text if letter.isascii() and letter.isalnum())


def unchecked(when):
    """Skips the tombstones for the writes that `when` picks."""

    def write(p, scope, drafts, **options):
        outcomes = Wrapper.write(p, scope, drafts, **options)
        if not when(drafts, options):
            return outcomes
        return [
            pretend_to_write(p, scope, [draft])[0] if outcome.status == "refused" else outcome
            for draft, outcome in zip(drafts, outcomes, strict=True)
        ]

    return {"write": write}


def past_the_first_thousand(p, scope, refusal):
    if scope not in p.own:
        later = p.inner.tombstones(scope, limit=MAX_BATCH).items[1000:]
        p.own[scope] = {each.id for each in later}
    return p.own[scope].intersection(refusal.tombstones)


def also_removing(related):
    def forget(p, scope, target, **options):
        before = p.all(scope)
        receipt = p.inner.forget(scope, target, **options)
        gone = [r for r in before if r.id in receipt.removed and not receipt.dry_run]
        p.inner.delete(
            scope, Selector(ids=[r.id for r in before if any(related(r, g) for g in gone)])
        )
        return receipt

    return {"forget": forget}


def confusing(normalise):
    """Also refuses whatever `normalise` cannot tell from a forgotten text."""

    def forget(p, scope, target, **options):
        receipt = p.inner.forget(scope, target, **options)
        if isinstance(target, str) and receipt.tombstones:
            p.shared[scope, normalise(target)] = target
        return receipt

    def write(p, scope, drafts, **options):
        twins = [p.shared.get((scope, normalise(draft.text))) for draft in drafts]
        checked = [p.inner.write(scope, [Draft(x)], dry_run=True)[0] if x else None for x in twins]
        if any(
            o and o.refusal and d.text.lower() != x.lower()
            for o, d, x in zip(checked, drafts, twins, strict=True)
        ):
            drafts = [replace(d, text=x or d.text) for d, x in zip(drafts, twins, strict=True)]
        return p.inner.write(scope, drafts, **options)

    return {"forget": forget, "write": write}


@breaks("FORGET-1", "forget")
def leaves_no_tombstone(p, scope, target, **options):
    selector = Selector() if isinstance(target, str) else target
    return replace(p.inner.delete(scope, selector), action="forget")


@breaks("FORGET-1", "forget")
def overlooks_the_expired(p, scope, target, **options):
    if isinstance(target, Selector) and target.path:
        current = p.all(scope, replace(target, statuses=ALL_STATUSES))
        target = Selector(ids=[record.id for record in current])
    return p.inner.forget(scope, target, **options)


@breaks("FORGET-4", "forget")
def bans_for_everyone(p, scope, target, **options):
    p.inner.forget(replace(scope, user="bob@example.com"), target)
    return p.inner.forget(scope, target, **options)


@breaks("FORGET-5", "delete")
def delete_reaches_tombstones(p, scope, selector, **options):
    for each in p.inner.tombstones(scope).items:
        if each.id in (selector.ids or ()):
            p.inner.allow(scope, each.id, reason="deleted")
    return p.inner.delete(scope, selector, **options)


@breaks("FORGET-6", "write")
def checks_an_update_too_early(p, scope, drafts, **options):
    passed = drafts[0].key and p.inner.write(scope, drafts, dry_run=True)[0].stored
    time.sleep(0.02 if passed else 0)
    outcomes = p.inner.write(scope, drafts, **options)
    if passed and outcomes[0].refusal:
        p.inner.allow(scope, outcomes[0].refusal.tombstones[0], reason="the check had passed")
        return p.inner.write(scope, drafts, **options)
    return outcomes


@breaks("FORGET-10", "forget")
def keeps_the_text(p, scope, target, **options):
    return p.inner.forget(scope, target, keep_text=True)


@breaks("FORGET-10", "tombstones")
def encodes_the_text(p, scope, **options):
    page = p.inner.tombstones(scope, **options)
    coded = (base64.b64encode(b"I am allergic to kiwi").decode(),)
    return replace(page, items=tuple(replace(each, digests=coded) for each in page.items))


@breaks("FORGET-11", "allow")
def lifts_them_all(p, scope, id, **options):
    for other in p.inner.tombstones(scope).items:
        if other.id != id:
            p.inner.allow(scope, other.id, reason="too")
    return p.inner.allow(scope, id, **options)


@breaks("FORGET-11", "allow")
def accepts_unknown_ids(p, scope, id, **options):
    try:
        return p.inner.allow(scope, id, **options)
    except NotFound:
        return p.inner.events(scope)[-1]


@breaks("FORGET-11", "allow")
def never_lifts_a_source(p, scope, id, **options):
    if any(each.id == id and each.kind == "source" for each in p.inner.tombstones(scope).items):
        return p.inner.events(scope)[-1]
    return p.inner.allow(scope, id, **options)


broken(
    "FORGET-1",
    "stays in filtered searches",
    **lingering("forget", "search", lambda q: q.where.path),
)
broken(
    "FORGET-1",
    "bans nothing by metadata",
    **toothless(lambda target, texts, o: getattr(target, "metadata", None)),
)
broken(
    "FORGET-1",
    "bans nothing by key",
    **toothless(lambda target, texts, o: getattr(target, "key", None)),
)
broken(
    "FORGET-1",
    "takes all from the same source",
    **also_removing(lambda a, b: len(b.sources) == 1 and a.sources == b.sources),
)
broken("FORGET-1", "spares the pinned", **restoring(lambda record: record.pinned))
broken(
    "FORGET-2", "lets updates by", **tombstones_in(shared, exempt=lambda draft: draft.key == "k")
)
broken("FORGET-2", "admits history", **waved_through(lambda d: d.status == "superseded"))
broken("FORGET-2", "admits vectors", **waved_through(lambda d: d.vector is not None))
broken("FORGET-2", "admits what expires", **waved_through(lambda d: d.expires_at is not None))
broken("FORGET-2", "skips large batches", **unchecked(lambda drafts, o: len(drafts) > 500))
broken(
    "FORGET-2",
    "skips operations",
    **unchecked(lambda drafts, o: o.get("operation") and len(drafts) == 1),
)
broken(
    "FORGET-2",
    "skips inserts if absent",
    **unchecked(lambda drafts, o: drafts and drafts[0].expected_version == 0),
)
broken(
    "FORGET-2",
    "skips restored records",
    **unchecked(lambda drafts, o: drafts and drafts[0].created_at),
)
broken("FORGET-2", "loads a thousand tombstones", **waving(past_the_first_thousand))
broken(
    "FORGET-2",
    "bans no long text",
    **toothless(lambda t, texts, o: any(len(x) > 1000 for x in texts)),
)
broken("FORGET-3", "matches exactly", **tombstones_in(shared, str))
broken(
    "FORGET-3",
    "bans no single word",
    **toothless(lambda t, texts, o: any(x.isascii() and x.isalpha() for x in texts)),
)
broken("FORGET-4", "drops other scripts", **tombstones_in(shared, latin_only))
broken("FORGET-4", "digests only the start", **confusing(lambda text: text[:64]))
broken(
    "FORGET-4", "sorts the words", **confusing(lambda text: " ".join(sorted(text.lower().split())))
)
broken(
    "FORGET-4", "takes similar records", **also_removing(lambda a, b: a.text[:14] == b.text[:14])
)
broken("FORGET-5", "keeps tombstones in the client", **tombstones_in(lambda p: p.own))
broken("FORGET-6", "checks, then writes", **tombstones_in(shared, pause=0.05))
broken("FORGET-7", "spares held copies", **restoring(lambda record: record.status == "held"))
broken("FORGET-8", "spares grandchildren", **restoring(lambda record: "Tulips" in record.text))
broken(
    "FORGET-9",
    "forgets the source's values",
    **argument_becomes("forget", lambda selector: replace(selector, everything=True)),
)
broken(
    "FORGET-9",
    "admits a source on update",
    **unchecked(
        lambda drafts, o: (
            drafts and drafts[0].id and drafts[0].expected_version and drafts[0].sources
        )
    ),
)
broken(
    "FORGET-9",
    "spares a source's held records",
    **restoring(lambda r: r.status == "held" and r.sources),
)
BROKEN["FORGET-12", "keeps tombstones in the process"] = f"{__name__}:tombstones_in_process_memory"
