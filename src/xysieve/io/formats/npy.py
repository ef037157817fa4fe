"""NumPy's .npy files, mapped into memory one block at a time."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.contents import Matrix, Request
from xysieve.io.formats.objects import as_matrix
from xysieve.io.stores import Selection, Store, as_indices, compact, pick

# The most bytes of a file that one mapping spans, since touched pages count as memory in use.
_WINDOW_BYTES = 1 << 26


def read(path: Path, request: Request) -> Matrix:
    """Open an array without reading its numbers. It has no labels, so it pairs by position."""
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{request.name} is cut short, or holds no numbers: {error}") from None
    matrix = as_matrix(mapped, request.name)
    layout = mapped.offset, matrix.dtype, matrix.shape, np.isfortran(matrix)
    return Matrix(Npy(path.resolve(), *layout))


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
        if self.fortran:  # the file holds the transpose, row after row
            return replace(self, size=self.size[::-1], fortran=False)._read(columns, rows).T
        step = max(_WINDOW_BYTES // (self.size[1] * self.dtype.itemsize), 1)
        parts = []
        for window in np.array_split(as_indices(rows), range(step, len(rows), step)):
            mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.size)
            parts.append(np.array(pick(mapped, compact(window), columns)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
