"""Each provider rule is failed by a provider that is broken in just the way the rule forbids."""

import functools
import hashlib
import time
import unicodedata
from dataclasses import replace
from datetime import UTC, datetime

import pytest

import memvow
from memvow_conformance import run
from memvow_conformance._checks import PROVIDER_RULES
from memvow_contracts import (
    ALL_STATUSES,
    EVERYTHING,
    Capability,
    NotFound,
    OperationConflict,
    Outcome,
    Page,
    Receipt,
    Record,
    Refusal,
    Scope,
    Selector,
    StoreClosed,
)

ALL = Selector(everything=True, statuses=ALL_STATUSES, include_expired=True)
SCOPED = ("write", "read", "search", "delete", "forget", "tombstones", "allow", "erase", "events")
BROKEN = {}
PROCESS_MEMORY = {}


class Wrapper:
    """The reference provider, but for the methods given. Each of those gets the wrapper first."""

    def __init__(self, folder, methods):
        self.inner, self.folder = memvow.open_provider(folder / "memory.db"), folder
        self.shared = PROCESS_MEMORY.setdefault(folder, {"scopes": {}})
        self.own = {}
        for name, method in methods.items():
            setattr(self, name, functools.partial(method, self) if callable(method) else method)

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def write(self, scope, drafts, **options):
        outcomes = self.inner.write(scope, drafts, **options)
        self.shared["scopes"][scope] = None
        return outcomes

    def others(self, scope):
        return [each for each in list(self.shared["scopes"]) if each != scope]

    def all(self, scope, selector=ALL):
        return self.inner.read(scope, selector, limit=1000).items


def broken(rule, fault, **methods):
    BROKEN[rule, fault] = lambda folder: Wrapper(folder, methods)


def breaks(rule, method):
    def register(function):
        broken(rule, function.__name__.replace("_", " "), **{method: function})

    return register


def scope_becomes(change, methods=SCOPED):
    """Changes the scope on the way in, and hides that on the way out."""

    def disguise(item, scope):
        if isinstance(item, Page):
            return replace(item, items=tuple(disguise(each, scope) for each in item.items))
        if isinstance(item, list | tuple):
            return [disguise(each, scope) for each in item]
        if getattr(item, "record", None):
            return replace(item, record=disguise(item.record, scope))
        return replace(item, scope=scope) if hasattr(item, "scope") else item

    def method(name, p, scope, *args, **options):
        return disguise(getattr(p.inner, name)(change(scope), *args, **options), scope)

    return {name: functools.partial(method, name) for name in methods}


def names_become(change):
    return scope_becomes(lambda scope: Scope(change(scope.tenant), change(scope.user)))


def drafts_become(change):
    return {"write": lambda p, s, drafts, **o: p.inner.write(s, [change(d) for d in drafts], **o)}


def argument_becomes(method, change):
    return {method: lambda p, s, item, **o: getattr(p.inner, method)(s, change(item), **o)}


def result_becomes(method, change):
    return {method: lambda p, *args, **o: change(getattr(p.inner, method)(*args, **o))}


def ignoring(option, *methods):
    def method(name, p, *args, **options):
        options.pop(option, None)
        return getattr(p.inner, name)(*args, **options)

    return {name: functools.partial(method, name) for name in methods}


def tombstones_in(place, normalise=str.casefold, exempt=lambda draft: False, pause=0):
    """Forgets with a delete and a set of its own, rather than with the store's tombstones."""

    def forget(p, scope, target, **options):
        texts = [target] if isinstance(target, str) else [r.text for r in p.all(scope, target)]
        receipt = p.inner.forget(scope, target, **options)
        for text, id in zip(texts, receipt.tombstones, strict=False):
            place(p)[scope, normalise(text)] = id
        for id in receipt.tombstones:
            p.inner.allow(scope, id, reason="kept elsewhere")
        return receipt

    def write(p, scope, drafts, **options):
        bans = [not exempt(d) and place(p).get((scope, normalise(d.text))) for d in drafts]
        time.sleep(pause)
        return [
            Outcome("refused", refusal=Refusal("value", (ban,)))
            if ban
            else p.inner.write(scope, [draft], **options)[0]
            for draft, ban in zip(drafts, bans, strict=True)
        ]

    return {"forget": forget, "write": write}


def shared(p):
    return p.shared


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


def pretend_to_write(p, scope, drafts, **options):
    now = datetime.now(UTC)
    times = {"observed_at": now, "created_at": now, "recorded_at": now}
    records = [
        Record(id=d.id or str(n), scope=scope, text=d.text, version=1, **times)
        for n, d in enumerate(drafts)
    ]
    return [Outcome("created", r.id, 1, r) for r in records]


# Scope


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

# Writing


@breaks("WRITE-6", "write")
def commits_each_draft(p, scope, drafts, **options):
    return [p.inner.write(scope, [draft], **options)[0] for draft in drafts]


@breaks("WRITE-7", "read")
def caches_reads(p, scope, selector, **options):
    if selector.ids:
        return p.inner.read(scope, selector, **options)
    return p.own.setdefault((scope, selector.criteria), p.inner.read(scope, selector, **options))


@breaks("WRITE-5", "write")
def compares_then_writes(p, scope, drafts, **options):
    outcomes = p.inner.write(scope, drafts, dry_run=True)
    if not all(outcome.stored for outcome in outcomes):
        return outcomes
    time.sleep(0.02)
    return p.inner.write(scope, [replace(d, expected_version=None) for d in drafts], **options)


@breaks("WRITE-10", "write")
def takes_any_batch(p, scope, drafts, **options):
    return p.inner.write(scope, drafts[:1], **options) * len(drafts)


broken("WRITE-1", "stores nothing", write=pretend_to_write)
broken("WRITE-1", "drops NUL", **drafts_become(lambda d: replace(d, text=d.text.replace("\0", ""))))
broken("WRITE-2", "folds keys", **drafts_become(lambda d: replace(d, key=d.key and d.key.lower())))
broken("WRITE-3", "always inserts", **drafts_become(lambda d: replace(d, id=str(time.time_ns()))))
broken(
    "WRITE-4",
    "counts every write",
    **drafts_become(lambda d: replace(d, annotations={"at": time.time_ns()})),
)
broken("WRITE-5", "ignores versions", **drafts_become(lambda d: replace(d, expected_version=None)))
broken("WRITE-6", "ignores all_or_nothing", **ignoring("all_or_nothing", "write"))
broken("WRITE-8", "ignores origins", **drafts_become(lambda d: replace(d, derived_from=())))
broken("WRITE-9", "restamps imports", **drafts_become(lambda d: replace(d, created_at=None)))

# Reading and searching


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

# Deleting


def hide(p, scope, selector, **options):
    ids = tuple(record.id for record in p.all(scope, selector))
    p.shared.update(dict.fromkeys(ids))
    return Receipt(action="delete", removed=ids)


@breaks("DELETE-5", "delete")
def keeps_history(p, scope, selector, **options):
    p.inner.write(scope, [r.revised(lineage=None) for r in p.all(scope, selector)])
    return p.inner.delete(scope, selector, **options)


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

# Forgetting


@breaks("FORGET-1", "forget")
def leaves_no_tombstone(p, scope, target, **options):
    selector = Selector() if isinstance(target, str) else target
    return replace(p.inner.delete(scope, selector), action="forget")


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


def tombstones_in_process_memory(folder):
    return Wrapper(folder, tombstones_in(shared))


def latin_only(text):
    return "".join(letter for letter in text if letter.isascii() and letter.isalnum())


broken(
    "FORGET-2", "lets updates by", **tombstones_in(shared, exempt=lambda draft: draft.key == "k")
)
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
BROKEN["FORGET-12", "keeps tombstones in the process"] = f"{__file__}:tombstones_in_process_memory"

# Erasing, operations and events


@breaks("ERASE-1", "erase")
def only_deletes(p, scope, **options):
    return replace(p.inner.delete(scope, EVERYTHING), action="erase")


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


@breaks("EVENT-2", "forget")
def quotes_the_text(p, scope, target, **options):
    return replace(p.inner.forget(scope, target, **options), out_of_reach=(str(target),))


broken("ERASE-2", "admits the past", **drafts_become(lambda d: replace(d, observed_at=None)))
broken("DRYRUN-1", "forgets for real", **ignoring("dry_run", "forget"))
broken("REPLAY-1", "deletes again", **ignoring("operation", "delete"))
broken(
    "EVENT-1",
    "omits refusals",
    **result_becomes("events", lambda events: [e for e in events if e.type != "refuse"]),
)
broken(
    "EVENT-3",
    "rounds times",
    **result_becomes("events", lambda es: [replace(e, at=e.at.replace(microsecond=0)) for e in es]),
)

# Capabilities that are claimed falsely, failure, and sequences


@breaks("CAP-5", "delete")
def keeps_a_backup(p, scope, selector, **options):
    (p.folder / "backup").write_text(" ".join(r.text for r in p.all(scope, selector)))
    return p.inner.delete(scope, selector, **options)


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


broken("CAP-1", "takes undeclared vectors", capabilities=frozenset(Capability) - {"vectors"})
broken("CAP-2", "drops vectors", **drafts_become(lambda d: replace(d, vector=None)))
broken("CAP-3", "matches whole values", **tombstones_in(shared))
broken("CAP-4", "never trims", **drafts_become(lambda d: replace(d, trim=False)))
broken(
    "CAP-5",
    "never finishes",
    **{
        name: lambda p, *args, name=name: replace(
            getattr(p.inner, name)(*args), byte_erasure="pending"
        )
        for name in ("delete", "forget", "erase")
    },
)
broken("CAP-6", "drops the text", **ignoring("keep_text", "forget"))
broken(
    "CAP-7",
    "exports the wrong key",
    **result_becomes("export_tombstones", lambda pairs: [(t, bytes(len(k))) for t, k in pairs]),
)
broken("CAP-8", "lists all tenants", scopes=lambda p, tenant, **o: p.inner.scopes(None, **o))
broken(
    "CAP-9",
    "never removes",
    set_setting=lambda p, name, value: p.inner.set_setting(name, value or ""),
)
broken("FAIL-1", "never closes", close=lambda p: None)


# Faults on a side path: a vector search, a dry run, a cascade, an import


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


@breaks("FORGET-1", "forget")
def overlooks_the_expired(p, scope, target, **options):
    if isinstance(target, Selector) and target.path:
        current = p.all(scope, replace(target, statuses=ALL_STATUSES))
        target = Selector(ids=[record.id for record in current])
    return p.inner.forget(scope, target, **options)


def waved_through(exempt):
    """Answers that a refused draft was stored, if it is of the exempt sort."""

    def write(p, scope, drafts, **options):
        outcomes = Wrapper.write(p, scope, drafts, **options)
        if len(drafts) == 1 and outcomes[0].status == "refused" and exempt(drafts[0]):
            return pretend_to_write(p, scope, drafts)
        return outcomes

    return {"write": write}


@breaks("FORGET-11", "allow")
def never_lifts_a_source(p, scope, id, **options):
    if any(each.id == id and each.kind == "source" for each in p.inner.tombstones(scope).items):
        return p.inner.events(scope)[-1]
    return p.inner.allow(scope, id, **options)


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


@breaks("DRYRUN-1", "forget")
def bans_a_source_for_real(p, scope, target, **options):
    if isinstance(target, Selector) and target.criteria == {"source"} and options.get("dry_run"):
        return replace(p.inner.forget(scope, target), dry_run=True, event=None)
    return p.inner.forget(scope, target, **options)


@breaks("CAP-2", "search")
def finds_hidden_vectors(p, scope, query):
    if query.vector is not None:
        query = replace(query, where=replace(query.where, statuses=ALL_STATUSES))
    return p.inner.search(scope, query)


@breaks("CAP-2", "search")
def finds_expired_vectors(p, scope, query):
    if query.vector is not None:
        query = replace(query, where=replace(query.where, include_expired=True))
    return p.inner.search(scope, query)


def stale_vectors_after(method):
    """Keeps serving its last vector search once `method` has run."""

    def remove(p, scope, *args, **options):
        p.own["stale", scope] = True
        return getattr(p.inner, method)(scope, *args, **options)

    def search(p, scope, query):
        hits = p.inner.search(scope, query)
        if query.vector is None:
            return hits
        if not p.own.get(("stale", scope)):
            p.own["hits", scope] = hits
        return p.own.get(("hits", scope), hits)

    return {method: remove, "search": search}


def keep_restatements(p, scope, target, **options):
    p.own["kept", scope] = [r for r in p.all(scope) if r.text.startswith("User lives")]
    return p.inner.forget(scope, target, **options)


def with_kept(p, scope, selector, **options):
    page = p.inner.read(scope, selector, **options)
    kept = p.own.get(("kept", scope), ()) if selector.everything and not page.cursor else ()
    return replace(page, items=(*page.items, *kept))


@breaks("CAP-7", "export_tombstones")
def exports_a_namesakes_tombstones(p, scope):
    namesakes = [each for each in p.inner.scopes(limit=1000).items if each.user == scope.user]
    return [pair for each in namesakes for pair in p.inner.export_tombstones(each)]


@breaks("CAP-7", "import_tombstones")
def imports_for_the_whole_tenant(p, scope, tombstones):
    for other in p.inner.scopes(scope.tenant).items:
        if other != scope:
            p.inner.import_tombstones(other, tombstones)
    return p.inner.import_tombstones(scope, tombstones)


broken("FORGET-2", "admits history", **waved_through(lambda d: d.status == "superseded"))
broken("FORGET-2", "admits vectors", **waved_through(lambda d: d.vector is not None))
broken("FORGET-2", "admits what expires", **waved_through(lambda d: d.expires_at is not None))
broken(
    "WRITE-3",
    "lets a held repeat pin",
    **drafts_become(lambda d: replace(d, status="candidate") if d.status == "held" else d),
)
broken("WRITE-3", "merges held edits", **drafts_become(lambda d: replace(d, annotations={})))
broken("WRITE-3", "merges separate times", **drafts_become(lambda d: replace(d, valid_until=None)))
broken("ERASE-2", "admits imports", **waved_through(lambda d: d.actor == "import" and d.id))
broken("ERASE-2", "keeps the first moment", erase=note_erasure, write=after_the_first_erasure)
broken("CAP-3", "spares stored restatements", forget=keep_restatements, read=with_kept)
broken("CAP-2", "keeps forgotten vectors", **stale_vectors_after("forget"))
broken("CAP-2", "keeps erased vectors", **stale_vectors_after("erase"))


def provider_results(report):
    return {result.rule: result for result in report.results if result.target == "provider"}


@pytest.mark.parametrize(("rule", "fault"), BROKEN)
def test_a_broken_provider_fails_the_rule_meant_for_it(rule, fault):
    result = provider_results(run(BROKEN[rule, fault], rules=[rule], frameworks=[]))[rule]
    assert result.outcome == "fail", result
    assert "(raised at " not in result.saw, f"it crashed rather than misbehaved: {result}"
    assert result.did and result.saw and result.hint and result.calls


def test_every_rule_has_a_broken_provider():
    assert {rule for rule, _ in BROKEN} == set(PROVIDER_RULES)


def test_a_provider_that_stores_nothing_passes_no_rule_about_records():
    report = run(BROKEN["WRITE-1", "stores nothing"], frameworks=[])
    passed = {result.rule for result in report.results if result.outcome == "pass"}
    assert passed == {"CAP-9"}  # settings are not records
    assert not report.conformant
