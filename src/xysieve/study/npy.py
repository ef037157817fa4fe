"""NumPy's .npy files, mapped into memory one block at a time."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.study.frames import as_matrix
from xysieve.study.grid import Grid
from xysieve.study.rows import Hints
from xysieve.study.stores import Selection, Store, compact, pick, spelled_out

# The most bytes of a file that one mapping spans, since touched pages count as memory in use.
_WINDOW_BYTES = 1 << 26


def read_npy(path: Path, name: str, hints: Hints) -> Grid:
    """Open an array without reading its numbers. It has no labels, so it pairs by position."""
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{name} is cut short, or is no .npy file of numbers: {error}") from None
    matrix = as_matrix(mapped, name)
    store = Npy(path.resolve(), mapped.offset, matrix.dtype, matrix.shape, np.isfortran(matrix))
    return Grid(name, "NumPy file", store, is_file=True, by_position=True)


@dataclass(frozen=True, eq=False)
class Npy(Store):
    """Where a file keeps its matrix."""

    path: Path
    offset: int
    dtype: np.dtype
    size: tuple[int, int]
    fortran: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.size

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(self._read, rows, columns)

    def _read(self, rows: Selection, columns: Selection) -> Array:
        if self.fortran:
            return self._read_lines(columns, rows, self.size[::-1]).T
        return self._read_lines(rows, columns, self.size)

    def _read_lines(self, lines: Selection, cells: Selection, shape: tuple[int, int]) -> Array:
        step = max(_WINDOW_BYTES // (shape[1] * self.dtype.itemsize), 1)
        parts = []
        for some in np.array_split(spelled_out(lines), range(step, len(lines), step)):
            mapped = np.memmap(self.path, self.dtype, "r", self.offset, shape)
            parts.append(np.array(pick(mapped, compact(some), cells)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
