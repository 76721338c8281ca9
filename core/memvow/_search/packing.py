"""A record as one run of bytes: a fixed header, its JSON, its terms and its vector.

The header lets a scope be loaded and filtered with numpy, leaving the JSON unread until a record
is returned. All numbers are little-endian, and bytes after the vector are padding.
"""

from __future__ import annotations

import dataclasses
import json
import struct
import sys
import zlib
from array import array
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from memvow_contracts import NewerFormat, NotAStore, Record, Scope, Selector, Status

from .._records import build_record
from .terms import ANALYSER, opens_with_label, packed_terms

LAYOUT = 1
STATUS_CODES: tuple[Status, ...] = ("verified", "candidate", "stale", "held", "superseded")
NEVER = 2**63 - 1
PATH_LEVELS = 3

_HEADER_FIELDS = {
    "layout": "B",
    "status": "B",
    "pinned": "B",
    "labelled": "B",
    "json_size": "I",
    "term_count": "I",
    "width": "I",
    "version": "q",
    "observed_at": "q",
    "created_at": "q",
    "recorded_at": "q",
    "expires_at": "q",
    "analyser": "I",
    # Checksums, which narrow a filter before the record itself is tested.
    "embedder": "I",
    "source": "I",
    "kind": "I",
    **{f"path{level}": "I" for level in range(PATH_LEVELS)},
}
HEADER = struct.Struct("<" + "".join(_HEADER_FIELDS.values()))
HEADER_DTYPE = np.dtype([(name, "<" + code) for name, code in _HEADER_FIELDS.items()])
_EMBEDDER, _WIDTH = map(list(_HEADER_FIELDS).index, ("embedder", "width"))

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PLAIN = ("key", "lineage", "embedder")
_TUPLES = ("path", "sources", "derived_from")
_TIMES = ("valid_from", "valid_until", "superseded_at")
_OPTIONAL = (*_PLAIN, *_TUPLES, "metadata", "annotations")
_DEFAULTS = {
    field.name: field.default
    for field in dataclasses.fields(Record)
    if field.default is not dataclasses.MISSING
}
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment_of(count: int) -> datetime:
    return _EPOCH + _MICROSECOND * count


def checksum(name: str | None) -> int:
    return zlib.crc32(name.encode()) if name else 0


def vector_space(body: bytes) -> tuple[int, int]:
    """The checksum of the body's embedder, and its vector's width."""
    header = HEADER.unpack_from(body)
    return header[_EMBEDDER], header[_WIDTH]


def fragments(selector: Selector) -> list[bytes]:
    """Bytes that every body holds if the selector addresses it: far quicker to test than JSON."""
    names = [selector.source, selector.key, selector.lineage, *selector.path[PATH_LEVELS:]]
    found = [_encode(name) for name in names if name]
    for name, value in selector.metadata.items():
        # Equal numbers, lists and objects may be written in several ways.
        exact = value is None or isinstance(value, str | bool)
        found.append(f"{_encode(name)}:{_encode(value) if exact else ''}")
    return [fragment.encode() for fragment in found]


def _swapped(numbers: array[Any]) -> array[Any]:
    if sys.byteorder == "big":
        numbers = array(numbers.typecode, numbers)
        numbers.byteswap()
    return numbers


def pack(record: Record) -> bytes:
    fields = vars(record)
    document = {name: fields[name] for name in _OPTIONAL if fields[name]}
    document.update(id=record.id, text=record.text, kind=record.kind, actor=record.actor)
    if record.value is not None:
        document["value"] = record.value
    for name in _TIMES:
        if fields[name]:
            document[name] = microseconds(fields[name])
    encoded = _encode(document).encode()
    hashed = packed_terms(record.text)
    vector = record.vector
    if not (isinstance(vector, array) and vector.typecode == "f"):
        vector = array("f", vector or ())
    header = HEADER.pack(
        LAYOUT,
        STATUS_CODES.index(record.status),
        record.pinned,
        bool(hashed) and opens_with_label(record.text),
        len(encoded),
        len(hashed) // 4,
        len(vector),
        record.version,
        microseconds(record.observed_at),
        microseconds(record.created_at),
        microseconds(record.recorded_at),
        microseconds(record.expires_at) if record.expires_at else NEVER,
        ANALYSER,
        checksum(record.embedder),
        checksum(record.sources[0]) if record.sources else 0,
        checksum(record.kind),
        *(*map(checksum, record.path[:PATH_LEVELS]), 0, 0, 0)[:PATH_LEVELS],
    )
    return b"".join((header, encoded, hashed, _swapped(vector)))


def unpack(scope: Scope, body: bytes, vector: bytes | None = None) -> Record:
    """The record in `body`. With `vector`, the body may end after its JSON."""
    try:
        header = HEADER.unpack_from(body)
        layout, status, pinned, _, size, term_count, width, version, *times = header[:12]
        if layout > LAYOUT:
            raise NewerFormat("a record was written by a later memvow; upgrade memvow")
        end = HEADER.size + size
        document = _decode(body[HEADER.size : end].decode())[0]
    except (struct.error, ValueError, TypeError):
        raise NotAStore("a stored record is damaged; restore the store from a backup") from None
    fields = {**_DEFAULTS, "metadata": {}, "annotations": {}, **document}
    for name in _TUPLES:
        if name in document:
            fields[name] = tuple(document[name])
    for name in _TIMES:
        if name in document:
            fields[name] = moment_of(document[name])
    observed, created, recorded, expires = times
    created_at = moment_of(created)
    fields.update(
        scope=scope,
        status=STATUS_CODES[status],
        pinned=bool(pinned),
        version=version,
        created_at=created_at,
        observed_at=created_at if observed == created else moment_of(observed),
        recorded_at=created_at if recorded == created else moment_of(recorded),
    )
    if expires != NEVER:
        fields["expires_at"] = moment_of(expires)
    if width:
        start = end + 4 * term_count
        fields["vector"] = _swapped(array("f", vector or body[start : start + 4 * width]))
    return build_record(fields)
