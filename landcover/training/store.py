"""Training pixels, decoded once: in memory up to a budget, and in files past it."""

import uuid
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class PixelArray:
    """A long array with one row a pixel. Chips of imagery lie in it end to end, row by row."""

    def __init__(self, length: int, dtype: DTypeLike, file: Path | None, row_shape: tuple[int, ...] = ()) -> None:
        self.shape, self.dtype, self._file = (length, *row_shape), np.dtype(dtype), file
        self._row_bytes = int(np.prod(row_shape, dtype=int)) * self.dtype.itemsize
        self.in_memory = np.empty(self.shape, dtype) if file is None else None
        if file is not None:
            file.write_bytes(b"")

    def like(self) -> "PixelArray":
        """Another array of this shape, kept where this one is."""
        file = self._file and self._file.with_name(uuid.uuid4().hex)
        return PixelArray(self.shape[0], self.dtype, file, self.shape[1:])

    def write(self, start: int, rows: NDArray[Any]) -> None:
        if self.in_memory is not None:
            self.in_memory[start : start + len(rows)] = rows
        elif self._file is not None:
            with self._file.open("r+b") as file:
                file.seek(start * self._row_bytes)
                file.write(np.ascontiguousarray(rows, self.dtype).data)

    def take(self, index: NDArray[np.int64] | slice) -> NDArray[Any]:
        if self.in_memory is not None:
            return self.in_memory[index] if isinstance(index, slice) else self.in_memory.take(index, axis=0)
        # Mapped afresh each time: pages of a lasting map would pile up as this process's memory.
        return np.array(np.memmap(str(self._file), self.dtype, "r", shape=self.shape)[index])
