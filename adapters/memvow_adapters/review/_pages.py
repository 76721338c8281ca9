"""The pages that only read."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import urlencode

from starlette.responses import RedirectResponse, Response

from memvow import Capability, InvalidInput, Record, Scope, Selector
from memvow_contracts import VISIBLE_STATUSES

from ._visit import PAGE_SIZE, Visit, link_to, scope_name

_CURRENT = (*VISIBLE_STATUSES, "held")
_VIEWS = {
    "all": ("All", Selector(everything=True, statuses=_CURRENT)),
    "held": ("Waiting for approval", Selector(everything=True, statuses=["held"])),
    "candidate": ("Candidates", Selector(everything=True, statuses=["candidate"])),
    "stale": ("Stale", Selector(everything=True, statuses=["stale"])),
    "pinned": ("Pinned", Selector(pinned=True, statuses=_CURRENT)),
    "superseded": ("Superseded", Selector(everything=True, statuses=["superseded"])),
}


def users(visit: Visit) -> Response:
    grant = visit.grant
    tenant, user = grant.tenant or visit.query.get("tenant"), grant.user or visit.query.get("user")
    if tenant and user:
        return RedirectResponse(link_to(Scope(tenant, user), "memories"), 303)
    listed = Capability.SCOPE_LISTING in visit.store.provider.capabilities
    scopes = visit.store.scopes(tenant or None) if listed else ()
    return visit.show(
        "users",
        page=visit.paged((scope, link_to(scope, "memories")) for scope in scopes),
        here=f"./?{urlencode({'tenant': tenant or ''})}",
        listed=listed,
    )


def memories(visit: Visit) -> Response:
    view, words = visit.query.get("view", "all"), visit.query.get("q", "").strip()
    if view not in _VIEWS:
        raise InvalidInput(f"view must be one of {', '.join(_VIEWS)}")
    where = _VIEWS[view][1]
    records: Iterable[Record]
    if words:
        wanted = visit.page_number * PAGE_SIZE + 1
        hits = visit.memory.recall(words, wanted, where=where, accept=_stands_alone)
        records = (hit.record for hit in hits)
    else:
        records = filter(_stands_alone, visit.memory.records(where))
    page = visit.paged(records)
    return visit.show(
        "memories",
        page=page,
        contested=_contested(visit, page.items),
        here=visit.link("memories", view=view, q=words),
        views={name: label for name, (label, _) in _VIEWS.items()},
        view=view,
        words=words,
        scope_name=scope_name(visit.memory.scope),
    )


def _stands_alone(record: Record) -> bool:
    """A quote is shown with its fact."""
    return (record.kind, record.status) != ("quote", "superseded")


def _contested(visit: Visit, records: list[Record]) -> set[str]:
    # Listing conflicts reads the whole scope, so it is done only where a decision is offered.
    waiting = any(record.status == "held" for record in records)
    return {conflict.new.id for conflict in visit.memory.conflicts()} if waiting else set()


def memory(visit: Visit) -> Response:
    record = visit.record()
    return visit.show(
        "memory",
        record=record,
        evidence=visit.memory.why(record.id),
        history=visit.memory.history(record.id),
        contested=record.id in _contested(visit, [record]),
    )


def conflicts(visit: Visit) -> Response:
    page = visit.paged(visit.memory.conflicts())
    return visit.show("conflicts", page=page, here=visit.link("conflicts"), why=visit.memory.why)


def tombstones(visit: Visit) -> Response:
    page = visit.paged(visit.memory.tombstones())
    return visit.show("tombstones", page=page, here=visit.link("tombstones"))


def data(visit: Visit) -> Response:
    return visit.show("data")
