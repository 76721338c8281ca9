"""The scores that a search adds up."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_K1 = 1.2
_B = 0.75
_FROM_PREVIOUS = 0.6
_FROM_NEXT = 0.4
_RECENCY_SHARE = 0.3


def bm25(
    query: list[int], terms: Integers, owners: Integers, lengths: Integers, counted: Mask
) -> Floats:
    """Each row's BM25. `owners` gives the row of each of `terms`; only `counted` rows count."""
    wanted = np.array(sorted(set(query)), np.uint32)
    # One pass over all terms, however long the query: a table of low halves finds the candidates.
    table = np.zeros(1 << 16, np.bool_)
    table[wanted & 0xFFFF] = True
    places = np.flatnonzero(table.take(terms.view("<u2")[::2]))
    found, rows = terms[places], owners[places]
    which = np.minimum(wanted.searchsorted(found), len(wanted) - 1)
    real = (wanted[which] == found) & counted[rows]
    pairs, frequency = np.unique(which[real] * len(lengths) + rows[real], return_counts=True)
    if not len(pairs):
        return np.zeros(len(lengths))
    which, rows = np.divmod(pairs, len(lengths))
    total = np.count_nonzero(counted)
    holders = np.bincount(which)
    rarity = np.log1p((total - holders + 0.5) / (holders + 0.5))
    relative = lengths[rows] * (total / lengths.sum(where=counted))
    gain = rarity[which] * frequency * (_K1 + 1) / (frequency + _K1 * (1 - _B + _B * relative))
    return np.bincount(rows, gain, len(lengths)).astype(np.float64, copy=False)


def scaled(scores: Floats, among: Mask, *, from_zero: bool) -> Floats:
    """`scores` stretched to run from 0 to 1 over the rows `among`, and 0 elsewhere."""
    chosen = scores[among]
    if not len(chosen):
        return np.zeros(len(scores))
    low, high = 0 if from_zero else chosen.min(), chosen.max()
    if high <= low:
        return among * float(high > 0)
    result: Floats = (scores - low) * (among / (high - low))
    return result


def neighbour_lift(scores: Floats, earlier: Integers, later: Integers) -> Floats:
    """What each row gains from those beside it: an answer seldom repeats the question's words."""
    lift = np.zeros(len(scores))
    lift[later] = _FROM_PREVIOUS * scores[earlier]
    lift[earlier] += _FROM_NEXT * scores[later]
    return lift


def recency_bonus(scores: Floats, half_lives: Floats) -> Floats:
    bonus: Floats = scores * _RECENCY_SHARE * np.exp2(-np.clip(half_lives, 0, 1000))
    return bonus
