"""Opens text files as people save them, and never guesses at an ambiguous encoding."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from memvow_contracts import InvalidInput

from ._rows import Source

_CHUNK = 1 << 18
# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = {
    b"PK\x03\x04": "a spreadsheet or a zip archive; save it as CSV, or unpack it",
    b"\x1f\x8b": "compressed; unpack it",
    b"SQLite format 3\0": "a SQLite database, which this format is not",
}
# Bytes that the Western and Central European code pages read differently, and the runs of
# high bytes that other scripts make.
_DISPUTED = bytes(
    byte
    for byte in range(128, 256)
    if (western := bytes([byte]).decode("cp1252", "ignore")) == ""
    or western != bytes([byte]).decode("cp1250", "ignore")
)
_NOT_PLAINLY_WESTERN = re.compile(b"[" + _DISPUTED + b"]|[\xc0-\xff]{3}|[\x80-\xff]{4}")


def open_text(source: Source, path: Path | None = None) -> TextIO:
    """Open a file whose every byte is known to decode. Any line ending reads as a newline."""
    path = path or source.path
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file, and this format is read from one")
    return path.open(encoding=_encoding(source, path))


def _encoding(source: Source, path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(1024)
    for magic, what in _BINARY.items():
        if head.startswith(magic):
            raise InvalidInput(f"{path.name} is {what}")
    marked = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    declared = marked or source.encoding or _unmarked_utf16(head)
    line = _first_bad_line(path, declared or "utf-8")
    if line is None:
        return declared or "utf-8"
    if declared:
        raise InvalidInput(
            f"{path.name}, line {line}, is not valid {declared}; the file is damaged, or in "
            "another encoding"
        )
    if any(_NOT_PLAINLY_WESTERN.search(chunk) for chunk in _chunks(path)):
        raise InvalidInput(
            f"{path.name}, line {line}, is not UTF-8, and its encoding is ambiguous; name it with "
            "--encoding, such as cp1252 (Western), cp1250, cp1251 (Cyrillic) or cp932 (Japanese)"
        )
    source.note("Text that is not UTF-8 was read as Windows-1252; --encoding names another.")
    return "cp1252"


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) <= max(len(head) // 8, 1):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def _first_bad_line(path: Path, encoding: str) -> int | None:
    try:
        "".encode(encoding)
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InvalidInput(f"{encoding!r} is not an encoding; try utf-8 or cp1252") from None
    line = 1
    try:
        for chunk in _chunks(path):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None
