"""Seeded texts, their vectors, and the scopes that they are spread over."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from zlib import crc32

import numpy as np
from langchain_core.embeddings import Embeddings

WIDTH = 384
SMALL_SCOPE = 100
BATCH = 1000
K = 10
BIG = "big"
"""The user of the big scope."""

_VOCABULARY = 20_000
_DISTINCT_VECTORS = 8192


class Lookup(Embeddings):
    """Serves precomputed vectors, as the lists of floats that a real embedder returns."""

    def __init__(self) -> None:
        # A shared direction gives every pair a positive cosine, so that every search returns K.
        matrix = np.random.default_rng(0).normal(0.7, 1, (_DISTINCT_VECTORS, WIDTH))
        matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
        self._vectors: list[list[float]] = matrix.astype(np.float32).tolist()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self._vectors[crc32(text.encode()) % _DISTINCT_VECTORS] for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self._vectors[crc32(text.encode()) % _DISTINCT_VECTORS]


class Texts:
    """Made-up words, as frequent as Zipf's law has them. Every word counts: none is a stop word."""

    def __init__(self, seed: int = 1) -> None:
        self._random = np.random.default_rng(seed)
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aiou"]
        words = ["".join(three) for three in itertools.product(syllables, repeat=3)]
        self._words = np.random.default_rng(0).permutation(words)[:_VOCABULARY].astype(object)
        self._cumulative = np.cumsum(1 / np.arange(1, _VOCABULARY + 1))

    def _phrases(self, lengths: Sequence[int]) -> list[str]:
        draws = self._random.random(sum(lengths)) * self._cumulative[-1]
        words = iter(self._words[self._cumulative.searchsorted(draws)].tolist())
        return [" ".join(itertools.islice(words, length)) for length in lengths]

    def memories(self, count: int) -> list[str]:
        return self._phrases(self._random.integers(10, 21, count).tolist())

    def queries(self, count: int) -> list[str]:
        return self._phrases([5] * count)


class Layout:
    """How a store's records are spread: one big scope, and the rest in small ones."""

    def __init__(self, records: int, big: int | None = None) -> None:
        self.records = records
        self.big = records // 5 if big is None else big

    @property
    def small_users(self) -> list[str]:
        return [f"u{number:05}x" for number in range((self.records - self.big) // SMALL_SCOPE)]

    def batches(self, texts: Texts) -> Iterator[tuple[str, list[str]]]:
        """Each user's records, with the big scope's scattered among the others'."""
        users = self.small_users
        for number, user in enumerate(users):
            yield user, texts.memories(SMALL_SCOPE)
            start, end = (self.big * at // len(users) for at in (number, number + 1))
            yield BIG, texts.memories(end - start)
