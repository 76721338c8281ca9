"""One scope's records, laid out for searching."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from memvow_contracts import (
    VISIBLE_STATUSES,
    EmbedderMismatch,
    Hit,
    Query,
    Record,
    Scope,
    Selector,
)

from . import scoring
from .columns import Column
from .packing import (
    HEADER,
    HEADER_DTYPE,
    PATH_LEVELS,
    STATUS_CODES,
    checksum,
    microseconds,
    pack,
    unpack,
)
from .scoring import Floats, Integers, Mask
from .terms import ANALYSER, terms

_BYTES_PER_ROW = 200  # a row's Python objects: its id, its body's header and their entries
_MICROSECOND = timedelta(microseconds=1)

Entry = tuple[int, bytes, bytes]
"""A record's place in the order of insertion, its id in UTF-8, and its packed body."""


class _Vectors:
    """The vectors of one embedder and width."""

    def __init__(self, width: int) -> None:
        self.rows = Column(np.int64)
        self.matrix = Column("<f4", width)
        self.inverse_norms = Column(np.float32)

    def extend(self, rows: Integers, data: bytearray) -> None:
        matrix = np.frombuffer(data, "<f4").reshape(len(rows), -1)
        norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        self.rows.extend(rows)
        self.matrix.extend(matrix)
        self.inverse_norms.extend(np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0))

    def of(self, row: int) -> Floats:
        vector: Floats = self.matrix.values[self.rows.values.searchsorted(row)]
        return vector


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
        self._vectors: dict[tuple[int, int], _Vectors] = {}
        self._neighbours: tuple[Integers, Integers] | None = None

    @property
    def nbytes(self) -> int:
        columns = [self._headers, self._positions, self._alive, self._terms, self._owners]
        for vectors in self._vectors.values():
            columns += [vectors.rows, vectors.matrix, vectors.inverse_norms]
        objects = self._body_bytes + _BYTES_PER_ROW * len(self._bodies)
        return objects + sum(column.nbytes for column in columns) + 4096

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
        self._body_bytes += sum(starts)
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
                parts = [bodies[at][ends[at] : ends[at] + 4 * width] for at in mine.tolist()]
                vectors = self._vectors.setdefault((embedder, width), _Vectors(width))
                vectors.extend(rows[mine], bytearray().join(parts))
        self._neighbours = None

    def discard(self, ids: Iterable[bytes]) -> None:
        for id in ids:
            row = self._rows.pop(id, None)
            if row is None:
                continue
            self._alive.values[row] = False
            self._body_bytes -= len(self._bodies[row])
            self._bodies[row] = b""
            start, end = self._owners.values.searchsorted(np.array([row, row + 1], np.int32))
            self._terms.values[start:end] = 0
            if (vector := self._vector(row)) is not None:
                vector[:] = 0
            self._neighbours = None

    def read(self, selector: Selector, after: int, now: datetime) -> Iterator[tuple[int, Record]]:
        """The records past position `after` that the selector shows, with their positions."""
        positions = self._positions.values
        rows = np.flatnonzero(self._might_show(selector, now) & (positions > after))
        for row in rows[positions[rows].argsort(kind="stable")].tolist():
            if selector.shows(record := self._record(row), now):
                yield int(positions[row]), record

    def search(self, query: Query, now: datetime) -> list[Hit]:
        if not self._rows or not query.k:
            return []
        eligible = self._might_show(query.where, now)
        parts, fits = self._match(query, eligible, now)
        if not fits.any():
            return []
        scores = sum(parts.values(), np.zeros(len(fits)))
        earlier, later = self._neighbouring_rows()
        if len(earlier) and "words" in parts:
            parts["neighbours"] = scoring.neighbour_lift(scores * fits, earlier, later)
            scores = scores + parts["neighbours"]
            fits = eligible & (fits | (parts["neighbours"] > 0))
        if query.half_life:
            ages = microseconds(now) - self._headers.values["observed_at"]
            parts["recency"] = scoring.recency_bonus(
                scores, ages / (query.half_life / _MICROSECOND)
            )
            scores = scores + parts["recency"]

        hits: list[Hit] = []
        scale = 1 / max(1.0, float(scores.max(where=fits, initial=0)))
        for row in self._best_first(scores, np.flatnonzero(fits), query.k):
            if query.where.shows(record := self._record(row), now):
                reasons = {
                    name: part.item(row) * scale for name, part in parts.items() if part[row]
                }
                hits.append(Hit(record, scores.item(row) * scale, reasons))
                if len(hits) == query.k:
                    break
        return hits

    def _match(self, query: Query, eligible: Mask, now: datetime) -> tuple[dict[str, Floats], Mask]:
        """Each row's scores for the query's words and vector, and which rows fit it at all."""
        parts: dict[str, Floats] = {}
        fits = np.zeros(len(eligible), np.bool_)
        if wanted := terms(query.text):
            lengths = self._headers.values["term_count"]
            # Statistics come from the whole scope, so that a filter does not reorder what it keeps.
            counted = eligible | self._current(VISIBLE_STATUSES, now)
            words = scoring.bm25(wanted, self._terms.values, self._owners.values, lengths, counted)
            fits = eligible & (words > 0)
            parts["words"] = scoring.scaled(words, fits, from_zero=True)
        if query.vector is not None and (similar := self._cosines(query)):
            cosines, embedded = similar
            embedded &= eligible
            if parts:
                share = query.vector_weight
                parts["words"] = parts["words"] * np.where(embedded, 1 - share, 1)
                parts["vector"] = scoring.scaled(cosines, embedded, from_zero=False) * share
            else:
                parts["vector"] = cosines
            fits |= embedded & (cosines > query.min_similarity)
        return parts, fits

    def _cosines(self, query: Query) -> tuple[Floats, Mask] | None:
        vector = np.asarray(query.vector, np.float32)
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
        cosines = np.zeros(len(self._bodies))
        embedded = np.zeros(len(self._bodies), np.bool_)
        unit = vector / (np.sqrt(vector @ vector) or 1)
        cosines[vectors.rows.values] = vectors.matrix.values @ unit * vectors.inverse_norms.values
        embedded[vectors.rows.values] = True
        return cosines, embedded

    def _best_first(self, scores: Floats, rows: Integers, k: int) -> Iterator[int]:
        """`rows` by falling score, newest first on a tie. Sorts past `k` only if asked."""
        groups = [rows]
        if len(rows) > 16 * k:
            chosen = scores[rows]
            leading = chosen >= np.partition(chosen, -k)[-k]
            groups = [rows[leading], rows[~leading]]
        for group in groups:
            yield from group[np.lexsort((-self._positions.values[group], -scores[group]))].tolist()

    def _current(self, statuses: Sequence[str], now: datetime | None) -> Mask:
        headers = self._headers.values
        wanted = np.array([status in statuses for status in STATUS_CODES])
        mask: Mask = self._alive.values & wanted.take(headers["status"])
        return mask & (headers["expires_at"] > microseconds(now)) if now else mask

    def _might_show(self, selector: Selector, now: datetime) -> Mask:
        """Rules rows out by their headers. `Selector.shows` has the last word on the rest."""
        headers = self._headers.values
        statuses = VISIBLE_STATUSES if selector.statuses is None else selector.statuses
        mask = self._current(
            statuses if selector.criteria else (), None if selector.include_expired else now
        )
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

    def _neighbouring_rows(self) -> tuple[Integers, Integers]:
        """The pairs of rows that follow one another within a source."""
        if self._neighbours is None:
            sources = self._headers.values["source"]
            rows = np.flatnonzero(self._alive.values & (sources != 0))
            rows = rows[np.lexsort((self._positions.values[rows], sources[rows]))]
            adjacent = sources[rows[:-1]] == sources[rows[1:]]
            self._neighbours = rows[:-1][adjacent], rows[1:][adjacent]
        return self._neighbours

    def _vector(self, row: int) -> Floats | None:
        if not self._vectors:
            return None
        header = self._headers.values[row]
        vectors = self._vectors.get((int(header["embedder"]), int(header["width"])))
        return vectors.of(row) if vectors else None

    def _record(self, row: int) -> Record:
        vector = self._vector(row)
        return unpack(self._scope, self._bodies[row], None if vector is None else vector.tobytes())


def _headers_of(bodies: list[bytes]) -> np.ndarray:
    return np.frombuffer(bytearray().join([body[: HEADER.size] for body in bodies]), HEADER_DTYPE)


def rank(records: Iterable[Record], query: Query) -> list[Hit]:
    """Answer `query` as the reference provider does, from a scope's records in insertion order.

    It analyses every record on each call, which suits scopes of up to a few thousand.
    """
    listed = list(records)
    if not listed:
        return []
    index = Index(listed[0].scope)
    index.add([(at, record.id.encode(), pack(record)) for at, record in enumerate(listed)])
    return index.search(query, datetime.now(UTC))
