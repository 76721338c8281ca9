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
_LEADING = struct.Struct("<BBBxIIIqqqqq")
"""The header up to `expires_at`, less `labelled`."""
_WIDTH_AND_EMBEDDER = struct.Struct("<12xI44xI")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PLAIN = ("key", "lineage", "embedder")
_TUPLES = ("path", "sources", "derived_from")
_TIMES = ("valid_from", "valid_until", "superseded_at")
_OPTIONAL = (*_PLAIN, *_TUPLES, *_TIMES, "metadata", "annotations")
_NO_PATH = (0,) * PATH_LEVELS
_CONVERTED = frozenset((*_TUPLES, *_TIMES))
# Every field has its place, so that filling a copy never has to grow it.
_DEFAULTS: dict[str, Any] = {
    field.name: None if field.default is dataclasses.MISSING else field.default
    for field in dataclasses.fields(Record)
}
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode
_quote = json.encoder.encode_basestring
_decode = json.JSONDecoder().raw_decode


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment_of(count: int) -> datetime:
    return _EPOCH + _MICROSECOND * count


def checksum(name: str | None) -> int:
    return zlib.crc32(name.encode()) if name else 0


def vector_space(body: bytes) -> tuple[int, int]:
    """The checksum of the body's embedder, and its vector's width."""
    width, embedder = _WIDTH_AND_EMBEDDER.unpack_from(body)
    return embedder, width


def fragments(selector: Selector) -> list[bytes]:
    """Bytes that every body holds if the selector addresses it: far quicker to test than JSON."""
    if "everything" in selector.criteria and len(selector.criteria) == 1:
        return []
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


def _json_of(record: Record) -> bytes:
    # Setting up json's encoder costs more than a record's strings do, so they go round it.
    text = (
        f'{{"id":{_quote(record.id)},"text":{_quote(record.text)},'
        f'"kind":{_quote(record.kind)},"actor":{_quote(record.actor)}'
    )
    fields = vars(record)
    for name in _OPTIONAL:
        if not (field := fields[name]):
            continue
        if name in _PLAIN:
            text += f',"{name}":{_quote(field)}'
        elif name in _TUPLES:
            text += f',"{name}":[{",".join(map(_quote, field))}]'
        else:
            text += f',"{name}":{microseconds(field) if name in _TIMES else _encode(field)}'
    if record.value is not None:
        text += f',"value":{_encode(record.value)}'
    return (text + "}").encode()


def pack(record: Record) -> bytes:
    encoded, hashed, vector = _json_of(record), packed_terms(record.text), record.vector
    if not (isinstance(vector, array) and vector.typecode == "f"):
        vector = array("f", vector or ())
    created_at, path = record.created_at, record.path
    created = microseconds(created_at)
    header = HEADER.pack(
        LAYOUT,
        STATUS_CODES.index(record.status),
        record.pinned,
        bool(hashed) and opens_with_label(record.text),
        len(encoded),
        len(hashed) // 4,
        len(vector),
        record.version,
        created if record.observed_at is created_at else microseconds(record.observed_at),
        created,
        created if record.recorded_at is created_at else microseconds(record.recorded_at),
        microseconds(record.expires_at) if record.expires_at else NEVER,
        ANALYSER,
        checksum(record.embedder),
        checksum(record.sources[0]) if record.sources else 0,
        checksum(record.kind),
        *((*map(checksum, path[:PATH_LEVELS]), *_NO_PATH)[:PATH_LEVELS] if path else _NO_PATH),
    )
    return b"".join((header, encoded, hashed, _swapped(vector)))


def unpack(scope: Scope, body: bytes, vector: bytes | None = None) -> Record:
    """The record in `body`. With `vector`, the body may end after its JSON."""
    try:
        layout, status, pinned, size, term_count, width, version, *times = _LEADING.unpack_from(
            body
        )
        if layout > LAYOUT:
            raise NewerFormat("a record was written by a later memvow; upgrade memvow")
        end = HEADER.size + size
        document = _decode(body[HEADER.size : end].decode())[0]
        fields = _DEFAULTS | document
        fields["status"] = STATUS_CODES[status]
    except (struct.error, ValueError, TypeError, IndexError):
        raise NotAStore("a stored record is damaged; restore the store from a backup") from None
    for name in _CONVERTED.intersection(document):
        fields[name] = tuple(document[name]) if name in _TUPLES else moment_of(document[name])
    if "metadata" not in document:
        fields["metadata"] = {}
    if "annotations" not in document:
        fields["annotations"] = {}
    observed, created, recorded, expires = times
    fields["scope"] = scope
    fields["pinned"] = pinned != 0
    fields["version"] = version
    fields["created_at"] = created_at = _EPOCH + _MICROSECOND * created
    fields["observed_at"] = created_at if observed == created else moment_of(observed)
    fields["recorded_at"] = created_at if recorded == created else moment_of(recorded)
    if expires != NEVER:
        fields["expires_at"] = moment_of(expires)
    if width:
        start = end + 4 * term_count
        fields["vector"] = _swapped(array("f", vector or body[start : start + 4 * width]))
    record = object.__new__(Record)
    object.__setattr__(record, "__dict__", fields)
    return record
