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


def damping(lengths: Integers, counted: Mask) -> Floats:
    """What BM25 adds to a term's frequency in each row: more in a longer one."""
    mean = lengths.sum(where=counted) / max(1, np.count_nonzero(counted))
    result: Floats = lengths * (_K1 * _B / (mean or 1)) + _K1 * (1 - _B)
    return result


def bm25(
    wanted: Integers, terms: Integers, owners: Integers, damping: Floats, counted: Mask
) -> Floats:
    """Each row's BM25. `owners` gives the row of each of `terms`; only `counted` rows count."""
    places, size = among(terms, wanted), len(counted)
    cells = wanted.searchsorted(terms.take(places)) * size + owners.take(places)
    if len(wanted) * size <= max(_FEW_CELLS, 8 * len(cells)):
        frequencies = np.bincount(cells, minlength=len(wanted) * size).reshape(-1, size) * counted
        rarity = _rarity((frequencies > 0).sum(axis=1), counted)
        scores: Floats = rarity @ (frequencies / (frequencies + damping))
        return scores
    # A table of every term by every row would be mostly empty.
    cells, frequency = np.unique(cells[counted[owners.take(places)]], return_counts=True)
    which, rows = np.divmod(cells, size)
    gain = _rarity(np.bincount(which), counted)[which] * frequency / (frequency + damping[rows])
    return np.bincount(rows, gain, size).astype(np.float64, copy=False)


def _rarity(holders: Integers, counted: Mask) -> Floats:
    rarity: Floats = np.log((np.count_nonzero(counted) + 1) / (holders + 0.5))
    return rarity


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
