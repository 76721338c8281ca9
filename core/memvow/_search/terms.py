"""Turns text into the hashed terms that lexical search compares."""

from __future__ import annotations

import functools
import re
import threading
import unicodedata
import zlib

import Stemmer

ANALYSER = zlib.crc32(f"1:{Stemmer.version()}".encode())
"""Changes whenever `terms` might. Records with other terms are analysed again on loading."""

_WORD = re.compile(r"\w+")
_STOP_WORDS = frozenset(
    """a an and are as at be been but by can could did do does for from had has have he her him his
    how i if in into is it its me my of on or our s she so t than that the their them then there
    these they this to was we were what when where which who why will with would you
    your""".split()  # noqa: SIM905
)
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


@functools.lru_cache(maxsize=1 << 16)
def _term(word: str) -> int:
    with _stemmer_lock:
        return zlib.crc32(_stemmer.stemWord(word).encode())


def terms(text: str) -> list[int]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return [_term(word) for word in [w for w in words if w not in _STOP_WORDS] or words]
