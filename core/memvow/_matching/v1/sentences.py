"""Splits a text into lines, and a line into its prefix and sentences, losing no character."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .words import HAN, KANA

_LINE = re.compile(r"([^\r\n\u2028\u2029]*)(\r\n|[\r\n\u2028\u2029]|\Z)")
# Bullets, numbers and quote marks; then "[id date] "; then "field: " or "speaker: ".
_PREFIX = re.compile(
    r"[ \t]*+(?:(?:[-*+>•]|[0-9]{1,3}[.)])[ \t]++)*+(?:\[[^\]]{0,120}\][ \t]++)*+"
    r"(?:(?P<label>[^\s:.!?,;]{1,40}(?:[. ][^\s:.!?,;]{1,40}){0,2}):\**[ \t]++)?",
    re.A,
)
_END = re.compile(
    r"""(?<![.!?…;])[.!?…;]++["')\]”’»*_]*+[ \t]++|[。｡！？；।؟۔።။។]++[」』”）]*+ *+"""
    f"|(?<=[{HAN}{KANA}])[.．!?;]++(?=[{HAN}{KANA}])"
    # Thai has no full stop. A space is one after a polite ending, or before "I" or "thanks".
    "|(?:ครับ|ค่ะ|คะ) ++|(?<=[\u0e01-\u0e4e]) ++(?=ผม|ฉัน|ดิฉัน|ผู้ใช้|ขอบคุณ)"
)
_ABBREVIATION = re.compile(
    r"(?:^|[ (.])(?:[a-z]|mrs?|ms|dr|prof|st|mt|jr|sra?|mme|nr|vs|approx|ca|ave|apt"
    r"|inc|ltd|jan|feb|aug|sept?|oct|nov|dec|ул|г|им"
    r"|(?:(?<!\bi )am|im|de[mnr]|die|das|vom|zum) [0-9]{1,2})\Z",  # German ordinals
    re.I | re.A,
)
_OPENING = re.compile(r"(?:i|my|the|user|we|he|she|it|they|thanks?)\b(?!\.)", re.I | re.A)


class Line(NamedTuple):
    """Joined in order, the prefix, sentences and ending are the line as it was written."""

    prefix: str
    label: str
    sentences: list[str]
    ending: str


def lines_of(text: str) -> Iterator[Line]:
    """Every line of the text."""
    for body, ending in _LINE.findall(text):
        prefix = _PREFIX.match(body)
        if prefix and (body or ending):
            sentences = list(_sentences(body[prefix.end() :]))
            yield Line(prefix[0], prefix["label"] or "", sentences, ending)


def _sentences(line: str) -> Iterator[str]:
    start = 0
    for end in _END.finditer(line):
        if end[0].rstrip() == ".":
            short = _ABBREVIATION.search(line, max(0, end.start() - 8), end.start())
            if short and not _OPENING.match(line, end.end()):
                continue
        yield line[start : end.end()]
        start = end.end()
    if start < len(line):
        yield line[start:]
