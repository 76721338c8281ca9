"""Forgetting, rejecting and erasing: a preview, a confirmation and a receipt."""

from __future__ import annotations

import base64
import hashlib
import json
from dataclasses import dataclass

from starlette.responses import Response

from memvow import ALL_STATUSES, Receipt, Selector
from memvow_contracts import to_json

from ._visit import Visit


@dataclass(frozen=True)
class Removal:
    verb: str
    """The name of the page, and of the `Memory` method."""

    def preview(self, visit: Visit) -> Response:
        return self._show(visit, self._run(visit, dry_run=True), changed=False)

    def confirm(self, visit: Visit) -> Response:
        plan = self._run(visit, dry_run=True)
        if visit.form.get("plan") != self._digest(plan):
            return self._show(visit, plan, changed=True)
        receipt = self._run(visit, dry_run=False)
        # The link holds the receipt, since after an erasure the store cannot give it again.
        encoded = base64.b64encode(json.dumps(to_json(receipt), indent=2).encode()).decode()
        return visit.show(
            "receipt", receipt=receipt, download=f"data:application/json;base64,{encoded}"
        )

    def _run(self, visit: Visit, *, dry_run: bool) -> Receipt:
        if self.verb == "erase":
            return visit.memory.erase(dry_run=dry_run)
        remove = visit.memory.reject if self.verb == "reject" else visit.memory.forget
        return remove(visit.id, expected_version=visit.version, dry_run=dry_run)

    def _digest(self, plan: Receipt) -> str:
        # An erasure takes all that there is, so a busy user's new memory must not hold it up.
        shown = self.verb if self.verb == "erase" else [sorted(plan.removed), sorted(plan.trimmed)]
        return hashlib.sha256(json.dumps(shown).encode()).hexdigest()

    def _show(self, visit: Visit, plan: Receipt, *, changed: bool) -> Response:
        chosen_first = sorted(plan.removed, key=lambda id: id != visit.id)
        page = visit.paged((*chosen_first, *plan.trimmed))
        where = Selector(ids=page.items, statuses=ALL_STATUSES, include_expired=True)
        records = {record.id: record for record in visit.memory.records(where)}
        return visit.show(
            "preview",
            409 if changed else 200,
            verb=self.verb,
            plan=plan,
            page=page,
            records=[records[id] for id in page.items if id in records],
            here=visit.link(self.verb, id=visit.id, version=visit.query.get("version")),
            digest=self._digest(plan),
            changed=changed,
        )
