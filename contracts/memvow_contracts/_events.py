"""The scope's log: append-only, hash-chained and free of content."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

EventType = Literal["write", "refuse", "delete", "forget", "allow", "erase", "import"]
"""What happened. `import` adds tombstones that another store made."""

_encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode


@dataclass(frozen=True, kw_only=True)
class Event:
    """One entry of a scope's log, committed with the change that it describes."""

    sequence: int
    """Rises by one with each event of the scope, from 1."""
    type: EventType
    at: datetime
    written: tuple[str, ...] = ()
    """The ids of the records that were inserted, updated or trimmed."""
    removed: tuple[str, ...] = ()
    tombstones: tuple[str, ...] = ()
    """The ids of the tombstones that were made or lifted, or that refused."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """What was removed, by place; or what was refused, by cause."""
    reason: str | None = field(default=None, repr=False)
    """Why a tombstone was lifted, in the caller's words."""
    previous: str = ""
    """The hash of the event before; empty for the first."""
    hash: str = ""

    @classmethod
    def after(cls, sequence: int, hash: str, **fields: Any) -> Event:
        """The event that follows the one with this sequence and hash (0 and "" at the start)."""
        event = cls(sequence=sequence + 1, previous=hash, **fields)
        event.__dict__["hash"] = event.digest()
        return event

    def digest(self) -> str:
        """What `hash` must be: SHA-256 over all the other fields."""
        covered = [
            self.previous,
            self.sequence,
            self.type,
            self.at.isoformat(timespec="microseconds"),
            self.written,
            self.removed,
            self.tombstones,
            dict(self.counts),
            self.reason,
        ]
        return hashlib.sha256(_encode(covered).encode()).hexdigest()
