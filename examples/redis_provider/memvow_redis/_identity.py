"""The store's format and tombstone key, which its first client settles."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
from dataclasses import dataclass, field
from typing import cast

from memvow_contracts import InvalidInput, NewerFormat, NotAStore, WrongKey

from ._server import Server

_FORMAT = 1


@dataclass(frozen=True)
class Identity:
    name: str
    """The Redis key that holds `stored`."""
    stored: bytes = field(repr=False)
    key: bytes = field(repr=False)


def identify(server: Server, secret: str | bytes | None) -> Identity:
    """Make the store if it is new. A supplied secret is never stored; without one, a key is."""
    if secret is None:
        secret = os.environ.get("MEMVOW_KEY") or None
    elif not isinstance(secret, str | bytes) or not secret:
        raise InvalidInput("key must be a string or bytes, and not empty")
    key = hashlib.sha256(os.fsencode(secret)).digest() if secret else os.urandom(32)
    proposal = {"format": _FORMAT, "key": None if secret else key.hex(), "check": _check(key)}

    # Of clients that race to make the store, NX lets one win, and all read what it wrote.
    name = f"{server.prefix}:store"
    if not server.client.exists(name):
        server.client.set(name, json.dumps(proposal), nx=True)
    stored = cast(bytes, server.client.get(name))
    try:
        found = json.loads(stored)
        if found["format"] > _FORMAT:
            raise NewerFormat(f"the store in {server.name} is newer; upgrade memvow-redis")
        kept, check = bytes.fromhex(found["key"] or ""), found["check"]
    except (ValueError, TypeError, KeyError):
        raise NotAStore(f"{name} in {server.name} is not memvow's; use another prefix") from None

    if kept and secret:
        raise WrongKey(f"the store in {server.name} has its own key; drop key= and MEMVOW_KEY")
    if _check(kept or key) != check:
        raise WrongKey(f"the store in {server.name} needs its key, as key= or MEMVOW_KEY")
    return Identity(name, stored, kept or key)


def _check(key: bytes) -> str:
    return hmac.digest(key, b"key check", "sha256").hex()
