"""Finds a row's owner in its namespace, by a template such as `memories/{tenant}/{user}`."""

from __future__ import annotations

import re

from memvow_contracts import Draft, InvalidInput

from .._rows import Item, Row, Skipped, Source

_SLOTS = {"{user}": "user", "{user_id}": "user", "{tenant}": "tenant", "{tenant_id}": "tenant"}


class Template:
    """Matches the start of a namespace. `*` stands for any one segment."""

    def __init__(self, source: Source) -> None:
        text = source.namespace or ""
        self._parts = [part for part in text.split("/" if "/" in text else ".") if part]
        if any(re.search("[{}]", part) and part not in _SLOTS for part in self._parts):
            raise InvalidInput("a namespace template takes {tenant} and {user}, as whole segments")
        if "user" not in map(_SLOTS.get, self._parts):
            if source.user is None:
                raise InvalidInput(
                    "this store names no owners; say where its namespaces hold them, as in "
                    "--namespace 'memories/{user}', or give all of it to one --user"
                )
            if not self._parts:
                source.note("Every namespace went to one user; --namespace splits them by owner.")

    def route(self, where: str, draft: Draft) -> Item:
        owners: dict[str, str] = {}
        fits = len(draft.path) >= len(self._parts)
        for part, segment in zip(self._parts, draft.path, strict=False):
            if part in _SLOTS:
                fits &= owners.setdefault(_SLOTS[part], segment) == segment
            else:
                fits &= part in ("*", segment)
        if not fits:
            return Skipped("rows outside the namespace template")
        return Row(where, draft, owners.get("user"), owners.get("tenant"))
