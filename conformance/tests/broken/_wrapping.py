"""The reference provider with a method replaced, and the usual ways to break one."""

import functools
import time
from dataclasses import replace
from datetime import UTC, datetime

import memvow
from memvow_contracts import (
    ALL_STATUSES,
    Hit,
    Outcome,
    Page,
    Record,
    Refusal,
    Selector,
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


def pretend_to_write(p, scope, drafts, **options):
    now = datetime.now(UTC)
    times = {"observed_at": now, "created_at": now, "recorded_at": now}
    records = [
        Record(id=d.id or str(n), scope=scope, text=d.text, version=1, **times)
        for n, d in enumerate(drafts)
    ]
    return [Outcome("created", r.id, 1, r) for r in records]


def waved_through(exempt):
    """Answers that a refused draft was stored, if it is of the exempt sort."""

    def write(p, scope, drafts, **options):
        outcomes = Wrapper.write(p, scope, drafts, **options)
        if len(drafts) == 1 and outcomes[0].status == "refused" and exempt(drafts[0]):
            return pretend_to_write(p, scope, drafts)
        return outcomes

    return {"write": write}


def lingering(method, path, when):
    """What `method` removed stays on one read path, for the calls that `when` picks."""

    def remove(p, scope, *args, **options):
        before = p.all(scope)
        receipt = getattr(p.inner, method)(scope, *args, **options)
        gone = [r for r in before if r.id in receipt.removed and not receipt.dry_run]
        p.own.setdefault(("gone", scope), []).extend(gone)
        return receipt

    def left(p, scope, selector):
        now = datetime.now(UTC)
        return [r for r in p.own.get(("gone", scope), ()) if selector.shows(r, now)]

    def read(p, scope, selector, **options):
        page = p.inner.read(scope, selector, **options)
        stale = left(p, scope, selector) if when(selector) else ()
        return replace(page, items=(*page.items, *stale))

    def search(p, scope, query):
        hits = p.inner.search(scope, query)
        return [*hits, *(Hit(r, 0) for r in (left(p, scope, query.where) if when(query) else ()))]

    return {method: remove, path: {"read": read, "search": search}[path]}


def toothless(when):
    """Lists the tombstones of the forgets that `when` picks, and does not enforce them."""

    def forget(p, scope, target, **options):
        texts = [target] if isinstance(target, str) else [r.text for r in p.all(scope, target)]
        receipt = p.inner.forget(scope, target, **options)
        if when(target, texts, options):
            p.shared.update(dict.fromkeys(receipt.tombstones))
        return receipt

    return {
        "forget": forget,
        **waving(lambda p, s, refusal: set(refusal.tombstones) & set(p.shared)),
    }


def waving(exempt):
    def write(p, scope, drafts, **options):
        outcomes = p.inner.write(scope, drafts, **options)
        return [
            pretend_to_write(p, scope, [d])[0] if o.refusal and exempt(p, scope, o.refusal) else o
            for d, o in zip(drafts, outcomes, strict=True)
        ]

    return {"write": write}
