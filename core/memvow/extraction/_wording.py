"""Compares what a model wrote with what was said, whatever the case and spacing."""

from __future__ import annotations

import unicodedata

from .._matching.v1.sentences import lines_of

_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


def folded(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_QUOTES)
    return "".join(plain.split())


def same(left: object, right: str) -> bool:
    """Whether two texts or names differ at most in form, as "Lives in" and "lives_in" do."""
    return isinstance(left, str) and _bare(left) == _bare(right)


def _bare(text: str) -> str:
    return folded(text).replace("_", "").rstrip(".!。")


def sentences_quoted(message: str, quote: str) -> list[str]:
    """The whole sentences that the quote touches; none if it is not in the message.

    Forgetting bans these, and a ban on a fragment such as "in the morning" would reach too far.
    """
    wanted = folded(quote).rstrip(".")
    pieces = [
        (piece, number > 0)
        for line in lines_of(message)
        for number, piece in enumerate((line.prefix, *line.sentences))
    ]
    spans = [folded(piece) for piece, _ in pieces]
    start = "".join(spans).find(wanted)
    if start < 0 or not any(map(str.isalnum, wanted)):
        return []
    found, at = [], 0
    for (piece, is_sentence), span in zip(pieces, spans, strict=True):
        if is_sentence and span and at < start + len(wanted) and at + len(span) > start:
            found.append(piece.strip())
        at += len(span)
    return found
