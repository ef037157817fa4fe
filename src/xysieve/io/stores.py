"""Matrices of numbers as they are stored, and the source that reads blocks of any of them."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.memory import BYTES_PER_PREDICTOR, memory_limit, require_memory
from xysieve.core.source import Loader, Packed, Source

# Positions along one axis. A range stands for a run of them, and reads without a copy.
Selection = range | Indices
NOWHERE: Indices = np.empty(0, dtype=np.intp)

_TAKE_CELLS = 1 << 22


def comfortable_bytes() -> int:
    """The size up to which a parsed file is simply kept in memory."""
    return min(memory_limit() // 8, 1 << 29)


def compact(positions: Selection) -> Selection:
    """Write consecutive positions as a range."""
    if isinstance(positions, range) or not len(positions):
        return positions
    are_consecutive = (positions[1:] - positions[:-1] == 1).all()
    return range(positions[0], positions[-1] + 1) if are_consecutive else positions


def indexer(positions: Selection) -> slice | Indices:
    """What selects these positions from an array."""
    return slice(positions.start, positions.stop) if isinstance(positions, range) else positions


def as_indices(positions: Selection) -> Indices:
    """The positions as an array."""
    return np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions


def narrowed(positions: Selection, chosen: Selection | None) -> Selection:
    """Choose among positions."""
    if chosen is None:
        return positions
    if isinstance(chosen, range):
        return compact(positions[chosen.start : chosen.stop])
    chosen = np.asarray(chosen, dtype=np.intp)
    if not isinstance(positions, range):
        return compact(positions[chosen])
    if len(chosen) and not 0 <= chosen.min() <= chosen.max() < len(positions):
        raise IndexError(f"positions must lie between 0 and {len(positions) - 1}")
    return compact(chosen + positions.start)


def without(positions: Selection, others: Indices) -> Selection:
    """Leave some positions out. If there are none to leave out, a range costs nothing."""
    if not len(others):
        return positions
    return np.setdiff1d(as_indices(positions), others, assume_unique=True)


def as_float(block: Array) -> Array:
    """The narrowest of float32 and float64 that holds the block's values."""
    return block.astype(np.float32 if np.can_cast(block.dtype, "f4") else np.float64, copy=False)


def pick(matrix: Array, rows: Selection, columns: Selection) -> Array:
    """Select from a dense matrix, as floats."""
    return as_float(_cells(matrix, rows, columns))


def _cells(matrix: Array, rows: Selection, columns: Selection) -> Array:
    """Select from a dense matrix, and keep its memory order and its dtype."""
    if matrix.strides[0] < matrix.strides[1]:
        return _cells(matrix.T, columns, rows).T
    if isinstance(columns, range):
        return matrix[indexer(rows), indexer(columns)]
    return matrix[np.ix_(as_indices(rows), columns)]


class Store(ABC):
    """A matrix of numbers, whichever of its axes holds the samples."""

    holds_genotypes = False  # whether the format says that every cell counts an allele

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns."""

    @abstractmethod
    def loader(self, rows: Selection, columns: Selection) -> Loader:
        """What reads these cells. Pickled, it holds no more than it must."""

    def sliced_along(self, axis: int) -> "Store":
        """The same numbers, arranged so that a few rows (0) or columns (1) are cheap to read."""
        return self

    def at_hand(self) -> Array | None:
        """The whole matrix, if it is a dense array in memory."""
        return None

    @property
    def packs(self) -> bool:
        """Whether all cells are hard calls, which `packed_loader` can read."""
        return False

    def packed_loader(self, columns: Selection) -> Loader:
        """What reads these columns for all rows, as `Packed` describes."""
        raise NotImplementedError

    def source(self, flipped: bool = False) -> "View":
        """The store as samples × predictors. It is `flipped` if its samples are columns."""
        n, p = self.shape[::-1] if flipped else self.shape
        return View(self.sliced_along(0 if flipped else 1), range(n), range(p), flipped)


@dataclass(frozen=True, eq=False)
class View(Source):
    """Some samples and predictors of a store."""

    store: Store
    rows: Selection
    columns: Selection
    flipped: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def blocks(self, width: int) -> Iterator[Loader]:
        return self._blocks(self._loader, width)

    @property
    def holds_genotypes(self) -> bool:
        return self.store.holds_genotypes

    def packed(self) -> Packed | None:
        if self.flipped or not self.store.packs:
            return None
        blocks = partial(self._blocks, self.store.packed_loader)
        return Packed(self.store.shape[0], as_indices(self.rows), blocks)

    def _blocks(self, loader: Callable[[Selection], Loader], width: int) -> Iterator[Loader]:
        for start in range(0, len(self.columns), width):
            # Each loader lives until the next is made, and so keeps their file open.
            load = loader(compact(self.columns[start : start + width]))
            yield load

    def take(self, columns: Indices) -> Floats:
        n, count = len(self.rows), len(columns)
        require_memory(8 * n * count, f"holding {count:,} columns of {n:,} samples", "use fewer")
        wanted = as_indices(narrowed(self.columns, columns))
        order = np.argsort(wanted)
        taken = np.empty((n, count), order="F")
        width = max(_TAKE_CELLS // max(n, 1), 1)
        for start in range(0, count, width):
            places = order[start : start + width]
            distinct, repeats = np.unique(wanted[places], return_inverse=True)
            load = self._loader(compact(distinct))
            taken[:, places] = load()[:, repeats]
        return taken

    def subset(self, rows: Selection | None = None, columns: Selection | None = None) -> Self:
        rows, columns = narrowed(self.rows, rows), narrowed(self.columns, columns)
        return replace(self, rows=rows, columns=columns)

    def in_memory(self) -> Array | None:
        """The matrix, if that takes no copy: scattered rows or columns are not at hand."""
        matrix = self.store.at_hand()
        if matrix is None or not (isinstance(self.rows, range) and isinstance(self.columns, range)):
            return None
        matrix = matrix.T if self.flipped else matrix
        return matrix[indexer(self.rows), indexer(self.columns)]

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        """What reads some of its cells, for a store that is built on this view."""
        part = self.subset(rows, columns)
        return part._loader(part.columns)

    def _loader(self, columns: Selection) -> Loader:
        if self.flipped:
            return partial(_transposed, self.store.loader(columns, self.rows))
        return self.store.loader(self.rows, columns)


def _transposed(load: Loader) -> Array:
    return load().T


def _span(positions: Selection) -> tuple[slice, Selection]:
    """The run that covers some positions, and their places within it."""
    if isinstance(positions, range):
        return slice(positions.start, positions.stop), range(len(positions))
    first, last = (positions.min(), positions.max()) if len(positions) else (0, -1)
    return slice(first, last + 1), positions - first


@dataclass(frozen=True, eq=False)
class Wrapped(Store):
    """A matrix of another library."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape


class Dense(Wrapped):
    """A NumPy array."""

    def at_hand(self) -> Array | None:
        return None if isinstance(self.matrix, np.memmap) else self.matrix

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        (row_run, rows), (column_run, columns) = _span(rows), _span(columns)
        return partial(_cells, np.asarray(self.matrix)[row_run, column_run], rows, columns)


class Sparse(Wrapped):
    """A SciPy sparse matrix, made dense a block at a time."""

    def sliced_along(self, axis: int) -> Store:
        count = self.shape[axis]
        job = f"a sparse matrix with {count:,} variables"
        require_memory(BYTES_PER_PREDICTOR * count, job, "take them in parts")
        return Sparse(self.matrix.tocsc() if axis else self.matrix.tocsr())

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        if self.matrix.format == "csr":
            part = self.matrix[indexer(rows), :].T
            return partial(_transposed, partial(_densified, part, columns))
        return partial(_densified, self.matrix[:, indexer(columns)], rows)


def _densified(part: Any, rows: Selection) -> Array:
    """Some rows of a sparse block, as dense floats."""
    return pick(part.toarray(order="F"), rows, range(part.shape[1]))


@dataclass(frozen=True, eq=False)
class WithGaps(Store):
    """A store in which one number, such as PLINK's −9, stands for a missing value."""

    store: Store
    code: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.store.shape

    def sliced_along(self, axis: int) -> Store:
        return WithGaps(self.store.sliced_along(axis), self.code)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(_with_gaps, self.store.loader(rows, columns), self.code)


def _with_gaps(load: Loader, code: float) -> Array:
    block = load()
    return np.where(block == code, np.nan, block)


@dataclass(frozen=True, eq=False)
class Widened(Store):
    """A view, and some further columns after its own."""

    view: View
    more: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.more), self.view.shape[1] + self.more.shape[1]

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        wanted, width = as_indices(columns), self.view.shape[1]
        more = _cells(self.more, rows, wanted[wanted >= width] - width)
        if not len(own := wanted[wanted < width]):
            return more.copy
        return partial(_side_by_side, self.view.loader(rows, own), more)


def _side_by_side(load: Loader, more: Array) -> Array:
    return np.hstack([load(), more])


def collected(chunks: Iterable[Array], width: int, dtype: type = np.float64) -> Dense:
    """Gather rows of numbers: in memory while they are few, and then in a temporary file."""
    pieces = (np.ascontiguousarray(chunk, dtype=dtype).data for chunk in chunks)
    kept = bytearray()
    for piece in pieces:
        kept += piece
        if len(kept) > comfortable_bytes():
            with tempfile.TemporaryFile() as file:
                file.write(kept)
                del kept
                file.writelines(pieces)
                file.flush()
                return Dense(np.memmap(file, dtype, "r").reshape(-1, width))
    return Dense(np.frombuffer(kept, dtype).reshape(-1, width))
