"""The vectors of one embedder and width."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from .columns import Column
from .scoring import Floats, Integers

_BLOCK_ROWS = 1024


class Vectors:
    """Kept in blocks, so that an addition never copies more than a small one."""

    def __init__(self, width: int) -> None:
        self.rows = Column(np.int64)
        self._width = width
        self._size = 4 * width
        self._inverse_norms = Column(np.float32)
        self._blocks: list[Column] = []
        self._starts: list[int] = []
        self._bytes: dict[int, memoryview] = {}
        self._unbroken = True
        self._overflows = False

    def __len__(self) -> int:
        return len(self.rows.values)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.rows, self._inverse_norms, *self._blocks))

    def extend(self, rows: Integers, matrix: Floats) -> None:
        if not self._blocks or len(self._blocks[-1].values) + len(rows) > _BLOCK_ROWS:
            self._blocks.append(Column("<f4", self._width))
            self._starts.append(len(self.rows.values))
        self._blocks[-1].extend(matrix)
        self._bytes[len(self._blocks) - 1] = self._blocks[-1].values.data.cast("B")
        with np.errstate(over="ignore"):
            norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        self._overflows = self._overflows or not np.isfinite(norms).all()
        self._inverse_norms.extend(np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0))
        self.rows.extend(rows)
        self._unbroken = rows.item(-1) == len(self.rows.values) - 1

    def of(self, row: int) -> memoryview:
        """The bytes of the row's vector, in place."""
        at = row if self._unbroken else int(self.rows.values.searchsorted(row))
        block = bisect_right(self._starts, at) - 1
        start = (at - self._starts[block]) * self._size
        return self._bytes[block][start : start + self._size]

    def cosines(self, vector: Sequence[float]) -> Floats:
        """The cosine of each of `rows`; 0 where a vector's length is 0, or beyond float32."""
        query = np.array(vector, np.float64)
        unit = (query / (math.sqrt(query.dot(query)) or 1)).astype(np.float32)
        if not self._overflows:
            return self._cosines(unit)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(self._cosines(unit))

    def _cosines(self, unit: Floats) -> Floats:
        parts = [block.values.dot(unit) for block in self._blocks]
        products = parts[0] if len(parts) == 1 else np.concatenate(parts)
        cosines: Floats = (products * self._inverse_norms.values).astype(np.float64)
        return cosines
