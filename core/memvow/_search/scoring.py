"""The arithmetic of each score that a search adds up."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# Memories are short, so repetition and length say less than they do of documents.
_K1 = 0.9
_B = 0.5
_RECENCY_SHARE = 0.3
_FEW_ROWS = 8
_FEW_COMPARISONS = 8
_FEW_CELLS = 20_000


def among(values: Integers, wanted: Integers) -> Integers:
    """The places of the 32-bit `values` that are in `wanted`, which is sorted."""
    if len(wanted) <= _FEW_COMPARISONS:
        places: Integers = np.logical_or.reduce(values == wanted[:, None]).nonzero()[0]
        return places
    # One pass, however long the query: a table of low halves finds the candidates.
    table = np.zeros(1 << 16, np.bool_)
    table[wanted & 0xFFFF] = True
    places = table.take(values.view("<u2")[::2]).nonzero()[0]
    candidates = values[places]
    real: Integers = places[wanted.take(wanted.searchsorted(candidates), mode="clip") == candidates]
    return real


class Bm25:
    """BM25 with the statistics of the `counted` rows. The others score 0."""

    def __init__(self, lengths: Integers, counted: Mask) -> None:
        self._counted = counted.astype(np.float64)
        self._count = np.count_nonzero(counted)
        mean = self._counted.dot(lengths) / max(1, self._count)
        # What is added to a term's frequency in each row: more in a longer one.
        damping = lengths * (_K1 * _B / (mean or 1)) + _K1 * (1 - _B)
        self._damping = np.where(counted, damping, np.inf)

    def scores(self, wanted: Integers, terms: Integers, owners: Integers) -> Floats:
        """Each row's score. `owners` gives the row of each of `terms`."""
        places, size = among(terms, wanted), len(self._counted)
        cells = wanted.searchsorted(terms.take(places)) * size + owners.take(places)
        if len(wanted) * size <= max(_FEW_CELLS, 8 * len(cells)):
            table = np.bincount(cells, None, len(wanted) * size).astype(np.float64)
            table = table.reshape(-1, size)
            rarity = self._rarity(np.sign(table).dot(self._counted))
            scores: Floats = rarity.dot(table / (table + self._damping))
            return scores
        # A table of every term by every row would be mostly empty.
        cells, frequency = np.unique(cells, return_counts=True)
        which, rows = np.divmod(cells, size)
        rarity = self._rarity(np.bincount(which, self._counted[rows]))
        gain = rarity[which] * frequency / (frequency + self._damping[rows])
        return np.bincount(rows, gain, size).astype(np.float64, copy=False)

    def _rarity(self, holders: NDArray[Any]) -> Floats:
        total = self._count + 1
        return np.array([math.log(total / (each + 0.5)) for each in holders.tolist()])


def largest(values: Floats) -> float:
    # On a few hundred values, this is three times as quick as `max`.
    return values.item(values.argmax())


def closeness_scale(cosines: Floats, min_similarity: float) -> tuple[float, float]:
    """The cosine that scores 0, and the span to that which scores 1: each model has its own.

    The least similar row marks 0, but only once there are enough rows for it to be typical of
    unrelated text. The most similar marks 1, but only if it is a good match in itself.
    """
    worst, count = cosines.item(cosines.argmin()), len(cosines)
    low = min(worst, worst * count / (count + _FEW_ROWS))
    high = max(largest(cosines), (1 + min_similarity) / 2)
    return low, max(high - low, 1e-9)


def recency_bonus(scores: Floats, half_lives: Floats) -> Floats:
    bonus: Floats = scores * _RECENCY_SHARE * np.exp2(-np.clip(half_lives, 0, 1000))
    return bonus
