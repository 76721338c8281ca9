"""One scope's records, laid out for searching."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from memvow_contracts import VISIBLE_STATUSES, EmbedderMismatch, Query, Record, Scope, Selector

from . import scoring
from .columns import Column
from .packing import (
    HEADER,
    HEADER_DTYPE,
    NEVER,
    PATH_LEVELS,
    STATUS_CODES,
    checksum,
    fragments,
    microseconds,
    pack,
    unpack,
    vector_space,
)
from .scoring import Floats, Integers, Mask
from .terms import ANALYSER
from .threads import Threads
from .vectors import Vectors

# A row's Python objects and their entries, less their content; and its share of `_Derived`.
_BYTES_PER_ROW = 210
_BYTES_PER_INDEX = 8192
_EXACT_CRITERIA = frozenset({"everything", "ids", "pinned", "observed_from", "observed_until"})

Entry = tuple[int, bytes, bytes]
"""A record's place in the order of insertion, its id in UTF-8, and its packed body."""


class _Derived:
    """What every search needs, worked out once between changes."""

    def __init__(self, headers: np.ndarray, positions: Integers, alive: Mask) -> None:
        self._headers, self._positions, self._alive = headers, positions, alive
        self.visible = alive & _has_status(headers, VISIBLE_STATUSES)
        self.first_expiry = int(headers["expires_at"].min(initial=NEVER))
        self.labelled = headers["labelled"].nonzero()[0]
        counts = headers["term_count"].astype(np.int64)
        self.damping = scoring.damping(counts, self.visible)
        self.label_places = (counts.cumsum() - counts)[self.labelled]

    @cached_property
    def threads(self) -> Threads:
        return Threads(self._headers["source"], self._positions, self._alive)


def decided_by_headers(selector: Selector) -> bool:
    """Whether `Index.might_show` is exact, as it is unless it goes by a checksum or by nothing."""
    return selector.criteria <= _EXACT_CRITERIA


def _has_status(headers: np.ndarray, statuses: Sequence[str]) -> Mask:
    mask: Mask = np.array([each in statuses for each in STATUS_CODES]).take(headers["status"])
    return mask


class Index:
    """Rows are only appended: a change blanks the old row. Not thread-safe."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._rows: dict[bytes, int] = {}
        self._bodies: list[bytes] = []
        self._body_bytes = 0
        self._headers = Column(HEADER_DTYPE)
        self._positions = Column(np.int64)
        self._alive = Column(np.bool_)
        self._terms = Column("<u4")
        self._owners = Column(np.int32)
        self._vectors: dict[tuple[int, int], Vectors] = {}
        self._worked_out: _Derived | None = None

    @property
    def nbytes(self) -> int:
        columns = [self._headers, self._positions, self._alive, self._terms, self._owners]
        arrays = sum(each.nbytes for each in columns)
        arrays += sum(each.nbytes for each in self._vectors.values())
        return arrays + self._body_bytes + _BYTES_PER_ROW * len(self._bodies) + _BYTES_PER_INDEX

    @property
    def mostly_blank(self) -> bool:
        return len(self._bodies) > 2 * len(self._rows) + 64

    def add(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        positions, ids, packed = zip(*entries, strict=True)
        bodies = list(packed)
        headers = _headers_of(bodies)
        outdated = np.flatnonzero(headers["analyser"] != ANALYSER).tolist()
        for at in outdated:
            bodies[at] = pack(unpack(self._scope, bodies[at]))
        if outdated:
            headers = _headers_of(bodies)
        first = len(self._bodies)
        rows = np.arange(first, first + len(bodies))
        json_ends = headers["json_size"].astype(np.int64) + HEADER.size
        term_ends = json_ends + 4 * headers["term_count"].astype(np.int64)
        starts, ends = json_ends.tolist(), term_ends.tolist()

        self._rows.update(zip(ids, rows.tolist(), strict=True))
        self._bodies += [body[:end] for body, end in zip(bodies, starts, strict=True)]
        self._body_bytes += sum(starts) + sum(map(len, ids))
        self._headers.extend(headers)
        self._positions.extend(np.array(positions, np.int64))
        self._alive.extend(np.ones(len(bodies), np.bool_))
        hashed = [body[start:end] for body, start, end in zip(bodies, starts, ends, strict=True)]
        self._terms.extend(np.frombuffer(bytearray().join(hashed), "<u4"))
        self._owners.extend(rows.astype(np.int32).repeat(headers["term_count"]))
        spaces = set(zip(headers["embedder"].tolist(), headers["width"].tolist(), strict=True))
        for embedder, width in spaces:
            if width:
                mine = np.flatnonzero(
                    (headers["embedder"] == embedder) & (headers["width"] == width)
                )
                parts = [
                    memoryview(bodies[at])[ends[at] : ends[at] + 4 * width] for at in mine.tolist()
                ]
                vectors = self._vectors.setdefault((embedder, width), Vectors(width))
                vectors.extend(rows[mine], bytearray().join(parts))
        self._worked_out = None

    def discard(self, ids: Iterable[bytes]) -> None:
        for id in ids:
            row = self._rows.pop(id, None)
            if row is None:
                continue
            if (vector := self._vector(row)) is not None:
                vector[:] = 0
            self._alive.values[row] = False
            self._body_bytes -= len(self._bodies[row]) + len(id)
            self._bodies[row] = b""
            start, end = self._owners.values.searchsorted(np.array([row, row + 1], np.int32))
            self._terms.values[start:end] = 0
            self._worked_out = None

    @property
    def positions(self) -> Integers:
        return self._positions.values

    @property
    def observed_at(self) -> Integers:
        return self._headers.values["observed_at"]

    @property
    def threads(self) -> Threads:
        return self._derived.threads

    def read(self, selector: Selector, after: int, now: datetime) -> Iterator[tuple[int, Record]]:
        """The records past position `after` that the selector shows, with their positions."""
        positions = self.positions
        rows = np.flatnonzero(self.might_show(selector, now) & (positions > after))
        ordered = rows[positions[rows].argsort(kind="stable")].tolist()
        return ((int(positions[row]), each) for row, each in self.shown(ordered, selector, now))

    def shown(
        self, rows: Iterable[int], selector: Selector, now: datetime
    ) -> Iterator[tuple[int, Record]]:
        """Of `rows`, which `might_show` let through, those shown, with their records."""
        needed, decided = fragments(selector), decided_by_headers(selector)
        for row in rows:
            body = self._bodies[row]
            if needed and not all(fragment in body for fragment in needed):
                continue
            vector = self._vector(row)
            record = unpack(self._scope, body, None if vector is None else vector.tobytes())
            if decided or selector.shows(record, now):
                yield row, record

    def might_show(self, selector: Selector, now: datetime) -> Mask:
        """Rules rows out by their headers. `shown` has the last word on the rest."""
        headers = self._headers.values
        if not selector.criteria:
            return np.zeros(len(headers), np.bool_)
        if selector.statuses is None:
            mask = self._derived.visible.copy()
        else:
            mask = self._alive.values & _has_status(headers, selector.statuses)
        if not selector.include_expired:
            mask = self._unexpired(mask, now)
        for level, segment in enumerate(selector.path[:PATH_LEVELS]):
            mask &= headers[f"path{level}"] == checksum(segment)
        if selector.ids is not None:
            named = np.zeros(len(mask), np.bool_)
            rows = (self._rows.get(id.encode()) for id in selector.ids)
            named[[row for row in rows if row is not None]] = True
            mask &= named
        if selector.kinds is not None:
            mask &= np.isin(headers["kind"], [checksum(kind) for kind in selector.kinds])
        if selector.pinned is not None:
            mask &= headers["pinned"] == selector.pinned
        if selector.observed_from:
            mask &= headers["observed_at"] >= microseconds(selector.observed_from)
        if selector.observed_until:
            mask &= headers["observed_at"] < microseconds(selector.observed_until)
        return mask

    def bm25(self, wanted: Integers, selector: Selector, eligible: Mask, now: datetime) -> Floats:
        # Statistics come from the whole scope, so that a filter does not change what words weigh.
        derived = self._derived
        counted, damping = self._unexpired(derived.visible, now), derived.damping
        if counted is not derived.visible or selector.statuses or selector.include_expired:
            counted = counted | eligible
            damping = scoring.damping(self._headers.values["term_count"], counted)
        scores = scoring.bm25(wanted, self._terms.values, self._owners.values, damping, counted)
        return scores * eligible

    def labelled(self, wanted: Integers) -> Integers:
        """The rows that open with a label, such as "Ann:", whose first term is in `wanted`."""
        rows = self._derived.labelled
        if not len(rows):
            return rows
        return rows[scoring.among(self._terms.values[self._derived.label_places], wanted)]

    def cosines(self, query: Query) -> tuple[Floats, Mask] | None:
        """Each row's cosine with the query's vector, and which rows have one to compare."""
        vector = np.array(query.vector, np.float64)
        embedder = checksum(query.embedder)
        vectors = self._vectors.get((embedder, len(vector)))
        if vectors is None:
            for (other, width), stored in self._vectors.items():
                if other == embedder and self._alive.values[stored.rows.values].any():
                    raise EmbedderMismatch(
                        f"the query's vector has {len(vector)} components and the stored ones have "
                        f"{width}; use the embedder that made them, or reindex"
                    )
            return None
        if len(vectors.rows.values) == len(self._bodies):
            return vectors.cosines(vector).astype(np.float64), self._alive.values
        cosines = np.zeros(len(self._bodies))
        embedded = np.zeros(len(self._bodies), np.bool_)
        cosines[vectors.rows.values] = vectors.cosines(vector)
        embedded[vectors.rows.values] = True
        return cosines, embedded

    @property
    def _derived(self) -> _Derived:
        if self._worked_out is None:
            self._worked_out = _Derived(self._headers.values, self.positions, self._alive.values)
        return self._worked_out

    def _unexpired(self, mask: Mask, now: datetime) -> Mask:
        moment = microseconds(now)
        if moment < self._derived.first_expiry:
            return mask
        unexpired: Mask = mask & (self._headers.values["expires_at"] > moment)
        return unexpired

    def _vector(self, row: int) -> Floats | None:
        if not self._vectors:
            return None
        vectors = self._vectors.get(vector_space(self._bodies[row]))
        return vectors.of(row) if vectors else None


def _headers_of(bodies: list[bytes]) -> np.ndarray:
    return np.frombuffer(bytearray().join([body[: HEADER.size] for body in bodies]), HEADER_DTYPE)
