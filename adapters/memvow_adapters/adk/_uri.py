"""Reads the argument of ADK's `--memory_service_uri`."""

from __future__ import annotations

import os
from urllib.parse import parse_qs, unquote

from memvow import InvalidInput


def parse_uri(uri: str) -> tuple[str, str | None]:
    """The store and the tenant that `memvow://[FILE][?tenant=NAME]` names."""
    _, separator, rest = uri.partition("://")
    file, _, query = rest.partition("?")
    options = parse_qs(query, keep_blank_values=True)
    # ADK logs this URI, and would not hide the password of a URL nested in it.
    if not separator or "://" in file or options.keys() - {"tenant"}:
        raise InvalidInput(
            "the memory service URI must be memvow://[FILE][?tenant=NAME]; "
            "for a database or a server, leave FILE out and set MEMVOW_STORE"
        )
    location = unquote(file) or os.environ.get("MEMVOW_STORE")
    if not location:
        raise InvalidInput("the URI names no store; give memvow://FILE, or set MEMVOW_STORE")
    return location, options["tenant"][-1] if options else None
