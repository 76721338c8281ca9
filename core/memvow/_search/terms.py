"""Turns text into the hashed terms that lexical search compares."""

from __future__ import annotations

import struct
import zlib

import Stemmer

from .words import words

ANALYSER = zlib.crc32(f"2:{Stemmer.version()}".encode())
"""Changes whenever `terms` might. Records with other terms are analysed again on loading."""

_MOST_CHUNKS_KEPT = 1 << 16
_LONGEST_CHUNK_KEPT = 24


def _hashed(found: list[str]) -> bytes:
    return struct.pack(f"<{len(found)}I", *[zlib.crc32(word.encode()) for word in found])


class _Chunks(dict[str, bytes]):
    """The terms of what stands between two spaces. Most recur, and then cost one look-up."""

    def __missing__(self, chunk: str) -> bytes:
        hashed = _hashed(words(chunk))
        if len(chunk) <= _LONGEST_CHUNK_KEPT:
            if len(self) >= _MOST_CHUNKS_KEPT:
                self.clear()
            self[chunk] = hashed
        return hashed


_terms_of_chunk = _Chunks().__getitem__


def packed_terms(text: str) -> bytes:
    """Each term as four little-endian bytes. Stop words count only if there is nothing else."""
    hashed = b"".join(map(_terms_of_chunk, text.split()))
    return hashed or _hashed(words(text, keep_stop_words=True))


def terms(text: str) -> list[int]:
    hashed = packed_terms(text)
    return list(struct.unpack(f"<{len(hashed) // 4}I", hashed))
