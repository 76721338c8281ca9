"""Cuts the sentences that hold a forgotten value out of a text, and leaves the rest as it was."""

import json
import re
from collections.abc import Callable, Iterable, Sequence

from .v1.sentences import lines_of
from .v1.words import words_of

Locate = Callable[[Sequence[str]], Iterable[range]]

_JSON_SCALAR = re.compile(r'("(?:[^"\\]++|\\.)*+"|[^\s",:\[\]{}]++)')
# Most spaces in Thai end a sentence. A value that runs across one takes both sides with it.
_THAI_SPACE = re.compile("(?<=[\u0e01-\u0e4e] )(?=[\u0e01-\u0e4e])")


def cut_sentences(text: str, locate: Locate) -> str:
    """A line that loses all of its sentences goes, with its bullet and its line break."""
    lines = [
        line._replace(sentences=[part for one in line.sentences for part in _THAI_SPACE.split(one)])
        for line in lines_of(text)
    ]
    pieces = [piece for line in lines for piece in (line.prefix, *line.sentences, line.ending)]
    doomed = {index for span in locate(pieces) for index in span}
    kept: list[str] = []
    start = 0
    for line in lines:
        ending = start + 1 + len(line.sentences)
        if doomed.isdisjoint(range(start, ending)):
            kept += pieces[start : ending + 1]
        elif rest := "".join(pieces[at] for at in range(start + 1, ending) if at not in doomed):
            prefix = "" if start in doomed else line.prefix
            kept += prefix, rest.rstrip(" \t") if ending - 1 in doomed else rest, line.ending
        start = ending + 1
    remainder = "".join(kept)
    return remainder if words_of(remainder) else ""


def cut_json(text: str, locate: Locate, trim: Callable[[str], str]) -> str:
    """Strings are trimmed where they stand. A value that spans several scalars loses the last."""
    pieces = _JSON_SCALAR.split(text)  # Scalars are at the odd places.
    for first, last in {(span[0], span[-1]) for span in locate(pieces)}:
        scalar, kept = pieces[last], ""
        if first == last and scalar.startswith('"'):
            kept = trim(json.loads(scalar))
        pieces[last] = json.dumps(kept, ensure_ascii=scalar.isascii())
    values = (
        scalar
        for scalar, after in zip(pieces[1::2], pieces[2::2], strict=True)
        if not after.lstrip().startswith(":")
    )
    return "".join(pieces) if any(map(words_of, values)) else ""
