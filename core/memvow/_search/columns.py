"""An array that grows at its end."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Column:
    """Appends in amortised constant time. `values` is a view of the rows so far."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *shape), dtype)
        self.values = self._buffer

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def extend(self, rows: NDArray[Any]) -> None:
        """Append `rows`, which the column may keep as its own."""
        count = len(self.values)
        needed = count + len(rows)
        if count == 0 and rows.flags.writeable and rows.dtype == self._buffer.dtype:
            self._buffer = rows
        else:
            if needed > len(self._buffer):
                shape = (needed + needed // 8 + 8, *self._buffer.shape[1:])
                self._buffer = np.empty(shape, self._buffer.dtype)
                self._buffer[:count] = self.values
            self._buffer[count:needed] = rows
        self.values = self._buffer[:needed]
