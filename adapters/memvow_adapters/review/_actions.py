"""What the forms do, other than removing."""

from __future__ import annotations

import io
from typing import Any

from starlette.responses import Response

from memvow import InvalidInput, VersionConflict
from memvow_adapters.transfer import export_csv, export_jsonl

from ._visit import Visit


def approve(visit: Visit) -> Response:
    record = visit.memory.approve(visit.id, expected_version=visit.version)
    if view := visit.query.get("view"):
        return visit.go("memories", view=view, done="approved")
    return visit.go("memory", id=record.id, done="approved")


def correct(visit: Visit) -> Response:
    record = visit.memory.correct(
        visit.id,
        visit.text,
        source="review",
        actor="user" if visit.grant.user else "operator",
        expected_version=visit.version,
    )
    return visit.go("memory", id=record.id, done="corrected")


def pin(visit: Visit) -> Response:
    visit.memory.pin(visit.id, expected_version=visit.version)
    return visit.go("memory", id=visit.id, done="pinned")


def unpin(visit: Visit) -> Response:
    visit.memory.unpin(visit.id, expected_version=visit.version)
    return visit.go("memory", id=visit.id, done="unpinned")


def resolve(visit: Visit) -> Response:
    olds = [each.old for each in visit.memory.conflicts() if each.new.id == visit.id]
    if [f"{old.version}:{old.id}" for old in olds] != [visit.query.get("against")]:
        raise VersionConflict("the conflict has changed since the page was shown; reload it")
    keep: Any = visit.form.get("keep")
    text = visit.text if keep is None else None
    visit.memory.resolve(visit.id, keep, text=text, expected_version=visit.version)
    return visit.go("conflicts", done="resolved")


def lift(visit: Visit) -> Response:
    visit.memory.allow(visit.id, reason=visit.form.get("reason", ""))
    return visit.go("tombstones", done="lifted")


def export(visit: Visit) -> Response:
    scope, format = visit.memory.scope, visit.form.get("format")
    file = io.StringIO(newline="")
    if format == "jsonl":
        # As over the API, only an admin gets the key that tests a guess at a forgotten value.
        keys = visit.may("admin")
        export_jsonl(visit.store, file, tenant=scope.tenant, user=scope.user, keys=keys)
    elif format == "csv":
        export_csv(visit.store, file, tenant=scope.tenant, user=scope.user)
    else:
        raise InvalidInput("format must be jsonl or csv")
    return Response(
        file.getvalue(),
        headers={"Content-Disposition": f'attachment; filename="memories.{format}"'},
        media_type="text/csv" if format == "csv" else "application/jsonl",
    )
