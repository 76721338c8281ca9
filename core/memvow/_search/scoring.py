"""The arithmetic of each score that a search adds up."""

from __future__ import annotations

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


def among(values: Integers, wanted: Integers) -> Integers:
    """The places of the 32-bit `values` that are in `wanted`, which is sorted."""
    if len(wanted) <= _FEW_COMPARISONS:
        found = values == wanted[0]
        for one in wanted[1:]:
            found |= values == one
        return found.nonzero()[0]
    # One pass, however long the query: a table of low halves finds the candidates.
    table = np.zeros(1 << 16, np.bool_)
    table[wanted & 0xFFFF] = True
    places = table.take(values.view("<u2")[::2]).nonzero()[0]
    candidates = values[places]
    real: Integers = places[wanted.take(wanted.searchsorted(candidates), mode="clip") == candidates]
    return real


def bm25(
    wanted: Integers, terms: Integers, owners: Integers, lengths: Floats, counted: Mask
) -> Floats:
    """Each row's BM25. `owners` gives the row of each of `terms`; only `counted` rows count."""
    places = among(terms, wanted)
    places = places[counted[owners[places]]]
    if not len(places):
        return np.zeros(len(lengths))
    pairs = owners[places] * np.int64(len(wanted)) + wanted.searchsorted(terms[places])
    pairs.sort()
    edges = np.concatenate(([True], pairs[1:] != pairs[:-1], [True])).nonzero()[0]
    frequency = edges[1:] - edges[:-1]
    rows, which = np.divmod(pairs[edges[:-1]], len(wanted))
    total = np.count_nonzero(counted)
    rarity = np.log((total + 1) / (np.bincount(which) + 0.5)) * (_K1 + 1)
    damping = lengths[rows] * (_K1 * _B * total / (lengths * counted).sum()) + _K1 * (1 - _B)
    gain = rarity[which] * frequency / (frequency + damping)
    return np.bincount(rows, gain, len(lengths)).astype(np.float64, copy=False)


def closeness(cosines: Floats, embedded: Mask, min_similarity: float) -> Floats:
    """Cosines on a scale of 0 to 1, since each model uses its own narrow range.

    The least similar row marks 0, but only once there are enough rows for it to be typical of
    unrelated text. The most similar marks 1, but only if it is a good match in itself.
    """
    chosen = cosines[embedded]
    worst, best = float(chosen.min()), float(chosen.max())
    low = min(worst, worst * len(chosen) / (len(chosen) + _FEW_ROWS))
    high = max(best, (1 + min_similarity) / 2)
    scaled: Floats = (cosines - low) * (embedded / max(high - low, 1e-9))
    return scaled


def recency_bonus(scores: Floats, half_lives: Floats) -> Floats:
    bonus: Floats = scores * _RECENCY_SHARE * np.exp2(-np.clip(half_lives, 0, 1000))
    return bonus
