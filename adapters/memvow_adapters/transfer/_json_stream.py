"""Reads JSON Lines, and the items of a JSON array, one at a time and with their line numbers."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TextIO

from memvow_contracts import InvalidInput

from ._rows import Item, Problem, attempt

Parsed = tuple[str, Any] | Problem

_CHUNK = 1 << 16
_LARGEST_ITEM = 1 << 25
# People leave comments, Markdown fences and trailing commas between items.
_FILLER = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```)[^\n]*)*")
_decode = json.JSONDecoder(strict=False).raw_decode


def parse(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " * (error.lineno > 1) + f"column {error.colno}"
        raise InvalidInput(f"{what} is not valid JSON: {error.msg}: {place}") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{what} is not JSON that can be read") from None


def converted(rows: Iterable[Parsed], convert: Callable[..., Item], *given: Any) -> Iterator[Item]:
    """`convert(where, data, *given)` for each row, with its problem in place of a bad one."""
    for row in rows:
        yield row if isinstance(row, Problem) else attempt(row[0], convert, row[1], *given)


def json_lines(file: Iterable[str]) -> Iterator[Parsed]:
    for number, line in enumerate(file, 1):
        if _filler_end(line, 0) < len(line):
            try:
                yield f"line {number}", parse(line.lstrip("\ufeff").rstrip(", \t\n"), "the row")
            except InvalidInput as error:
                yield Problem(f"line {number}", str(error))


def json_rows(file: TextIO) -> Iterator[Parsed]:
    """The rows of a JSON Lines file, or of the array that people save in its place."""
    cursor = _Cursor(file)
    if cursor.peek() == "[":
        yield from cursor.items()
        cursor.finish()
    else:
        file.seek(0)
        yield from json_lines(file)


def json_document(file: TextIO) -> Any:
    cursor = _Cursor(file)
    document = cursor.value()
    cursor.finish()
    return document


def json_array(file: TextIO, names: Collection[str]) -> Iterator[Parsed]:
    """The items of the file's array, or of the array that its object holds under one of `names`."""
    cursor = _Cursor(file)
    found = cursor.peek() == "["
    if found:
        yield from cursor.items()
    elif cursor.take("{"):
        while not cursor.take("}"):
            name = cursor.value()
            if not isinstance(name, str) or not cursor.take(":"):
                raise InvalidInput(f"line {cursor.line} is not valid JSON: expected a field")
            if name in names and cursor.peek() == "[":
                found = True
                yield from cursor.items()
            else:
                cursor.value()
    if not found:
        raise InvalidInput(f"the file holds no JSON array, bare or under {' or '.join(names)}")
    cursor.finish()


def _filler_end(text: str, start: int) -> int:
    match = _FILLER.match(text, start)
    return match.end() if match else start


class _Cursor:
    """A place in a JSON text, of which only a window is in memory."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that matters, or "" at the end."""
        while (end := _filler_end(self._text, self._at)) == len(self._text) and self._read_more():
            pass
        self._advance(end)
        return self._text[end : end + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if len(self._text) - self._at < _LARGEST_ITEM and self._read_more():
                    continue
                line = self.line + self._text.count("\n", self._at, error.pos)
                raise InvalidInput(
                    f"line {line} is not valid JSON: {error.msg}; mend it, or export again"
                ) from None
            except (ValueError, RecursionError):
                raise InvalidInput(f"line {self.line} is not JSON that can be read") from None
            # A number at the window's edge may go on beyond it.
            if len(self._text) - end > 2 or not self._read_more():
                self._advance(end)
                return value

    def items(self) -> Iterator[Parsed]:
        self.take("[")
        count = 0
        while not self.take("]"):
            count += 1
            yield f"line {self.line} (item {count})", self.value()

    def finish(self) -> None:
        if self.peek():
            raise InvalidInput(f"line {self.line} follows the end of the JSON; split the file")

    def _advance(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
