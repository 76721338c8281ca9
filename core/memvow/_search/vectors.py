"""The vectors of one embedder and width."""

from __future__ import annotations

import math
from bisect import bisect_right

import numpy as np

from .columns import Column
from .scoring import Floats, Integers

_BLOCK_ROWS = 1024


class Vectors:
    """Kept in blocks, so that an addition never copies more than a small one."""

    def __init__(self, width: int) -> None:
        self.rows = Column(np.int64)
        self._width = width
        self._inverse_norms = Column(np.float32)
        self._blocks: list[Column] = []
        self._starts: list[int] = []
        self._overflows = False

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.rows, self._inverse_norms, *self._blocks))

    def extend(self, rows: Integers, data: bytearray) -> None:
        matrix = np.frombuffer(data, "<f4").reshape(len(rows), -1)
        if not self._blocks or len(self._blocks[-1].values) + len(rows) > _BLOCK_ROWS:
            self._blocks.append(Column("<f4", self._width))
            self._starts.append(len(self.rows.values))
        self._blocks[-1].extend(matrix)
        with np.errstate(over="ignore"):
            norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        self._overflows = self._overflows or not np.isfinite(norms).all()
        self._inverse_norms.extend(np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0))
        self.rows.extend(rows)

    def of(self, row: int) -> Floats:
        rows = self.rows.values
        at = row if row < len(rows) and rows.item(row) == row else int(rows.searchsorted(row))
        block = bisect_right(self._starts, at) - 1
        vector: Floats = self._blocks[block].values[at - self._starts[block]]
        return vector

    def cosines(self, query: Floats) -> Floats:
        """The cosine of each of `rows`; 0 where a vector's length is 0, or beyond float32."""
        unit = (query / (math.sqrt(query @ query) or 1)).astype(np.float32)
        if not self._overflows:
            return self._cosines(unit)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(self._cosines(unit))

    def _cosines(self, unit: Floats) -> Floats:
        products = [block.values @ unit for block in self._blocks]
        cosines: Floats = np.concatenate(products) * self._inverse_norms.values
        return cosines
