"""What a record gains from the others of its source: an answer seldom repeats the question."""

from __future__ import annotations

import numpy as np

from .scoring import Floats, Integers, Mask

_FROM_PREVIOUS = 0.25
_FROM_NEXT = 0.15
_FROM_TWO_AWAY = 0.1
_TOWARDS_BEST = 0.4


class Threads:
    """The rows that have a source, each source's together and in order of insertion."""

    def __init__(self, sources: Integers, positions: Integers, alive: Mask) -> None:
        rows = (alive & (sources != 0)).nonzero()[0]
        self._rows = rows[np.lexsort((positions[rows], sources[rows]))]
        ordered = sources[self._rows]
        self._adjacent = ordered[1:] == ordered[:-1]
        self.exist = bool(np.count_nonzero(self._adjacent))
        if not self.exist:
            return
        self._from_previous = self._adjacent * _FROM_PREVIOUS
        self._from_next = self._adjacent * _FROM_NEXT
        self._from_two_away = (ordered[2:] == ordered[:-2]) * _FROM_TWO_AWAY
        opens = np.concatenate(([True], ~self._adjacent))
        self._starts, self._source_of = opens.nonzero()[0], opens.cumsum(dtype=np.int32) - 1

    def lifts(self, scores: Floats) -> tuple[Floats, Floats, Mask]:
        """The gains from near rows and from the source's best, and the rows beside a match."""
        own = scores.take(self._rows)
        near = np.zeros(len(own))
        near[1:] = own[:-1] * self._from_previous
        near[:-1] += own[1:] * self._from_next
        beside = np.zeros(len(scores), np.bool_)
        beside[self._rows] = near > 0
        near[2:] += own[:-2] * self._from_two_away
        near[:-2] += own[2:] * self._from_two_away
        best = np.maximum.reduceat(own, self._starts).take(self._source_of)
        neighbours, source = np.zeros(len(scores)), np.zeros(len(scores))
        neighbours[self._rows] = near
        source[self._rows] = (best - own) * _TOWARDS_BEST
        return neighbours, source, beside

    def beside(self, row: int) -> list[int]:
        """The rows just before and after `row` in its source."""
        at = int((self._rows == row).argmax())
        before = [at - 1] if at and self._adjacent[at - 1] else []
        after = [at + 1] if at < len(self._adjacent) and self._adjacent[at] else []
        return [int(self._rows[each]) for each in before + after]
