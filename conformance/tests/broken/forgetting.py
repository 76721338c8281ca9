from dataclasses import replace

from memvow_contracts import (
    ALL_STATUSES,
    NotFound,
    Selector,
)

from ._wrapping import (
    BROKEN,
    Wrapper,
    argument_becomes,
    breaks,
    broken,
    shared,
    tombstones_in,
    waved_through,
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


@breaks("FORGET-10", "forget")
def keeps_the_text(p, scope, target, **options):
    return p.inner.forget(scope, target, keep_text=True)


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
    "FORGET-2", "lets updates by", **tombstones_in(shared, exempt=lambda draft: draft.key == "k")
)
broken("FORGET-2", "admits history", **waved_through(lambda d: d.status == "superseded"))
broken("FORGET-2", "admits vectors", **waved_through(lambda d: d.vector is not None))
broken("FORGET-2", "admits what expires", **waved_through(lambda d: d.expires_at is not None))
broken("FORGET-3", "matches exactly", **tombstones_in(shared, str))
broken("FORGET-4", "drops other scripts", **tombstones_in(shared, latin_only))
broken("FORGET-5", "keeps tombstones in the client", **tombstones_in(lambda p: p.own))
broken("FORGET-6", "checks, then writes", **tombstones_in(shared, pause=0.05))
broken("FORGET-7", "spares held copies", **restoring(lambda record: record.status == "held"))
broken("FORGET-8", "spares grandchildren", **restoring(lambda record: "Tulips" in record.text))
broken(
    "FORGET-9",
    "forgets the source's values",
    **argument_becomes("forget", lambda selector: replace(selector, everything=True)),
)
BROKEN["FORGET-12", "keeps tombstones in the process"] = f"{__name__}:tombstones_in_process_memory"
