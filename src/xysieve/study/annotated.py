"""AnnData: in memory, backed, or as an .h5ad file whose matrix stays on disk."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError, import_extra
from xysieve.core.source import Loader
from xysieve.study.frames import header_of, label_of, matrix_store
from xysieve.study.grid import Grid
from xysieve.study.labels import Label
from xysieve.study.rows import Hints
from xysieve.study.stores import (
    Selection,
    Sparse,
    Store,
    comfortable_bytes,
    compact,
    indexer,
    pick,
    spelled_out,
)

_CHUNK_CELLS = 1 << 22


def read_h5ad(path: Path, name: str, hints: Hints) -> Grid:
    """Read `obs` and `var`, and leave `X` and the layers where they are."""
    io = import_extra("anndata.io", "anndata", f"reading {name}")
    import h5py

    with h5py.File(path, "r") as file:
        if not {"X", "obs", "var"} <= file.keys():
            raise InputError(f"{name} lacks one of X, obs and var")
        if isinstance(file["X"], h5py.Group) and _encoding(file["X"]) == "array":
            raise InputError(f"{name} is in an old form: read and write it again with anndata")
        obs, var = io.read_elem(file["obs"]), io.read_elem(file["var"])
    store = H5ad(path.resolve(), np.arange(len(obs)), np.arange(len(var)))
    return replace(_grid(name, store, obs, var), is_file=True)


def anndata_grid(data: Any, name: str) -> Grid:
    """The grid of an AnnData object, or of a view of one."""
    if data.isbacked:
        whole = data._adata_ref if data.is_view else data
        chosen = (data._oidx, data._vidx) if data.is_view else (slice(None), slice(None))
        rows, columns = (
            np.arange(size)[some] for size, some in zip(whole.shape, chosen, strict=True)
        )
        return _grid(name, H5ad(Path(data.filename).resolve(), rows, columns), data.obs, data.var)
    if data.X is None:
        raise InputError(f"{name} has no matrix X")
    return _grid(name, matrix_store(data.X, name), data.obs, data.var)


def _grid(name: str, store: Store, obs: pd.DataFrame, var: pd.DataFrame) -> Grid:
    numbered = obs.index.equals(pd.RangeIndex(len(obs)).astype(str))  # AnnData's default names
    names = pd.RangeIndex(len(obs)) if numbered else obs.index
    index = Label(obs.index.name or "", names, is_index=True)
    return Grid(
        name,
        "AnnData",
        store,
        header_of(var.index),
        (index, *(label_of(column, str(key), None) for key, column in obs.items())),
        annotations=pd.DataFrame(var).reset_index(drop=True),
        samples_in="rows",
    )


@contextmanager
def _matrix(path: Path) -> Iterator[Any]:
    """A file's X: a dataset if it is dense, and a group of three if it is sparse."""
    import h5py

    with h5py.File(path, "r") as file:
        yield file["X"]


def _encoding(matrix: Any) -> str:
    return matrix.attrs.get("encoding-type", "array")


@dataclass(frozen=True, eq=False)
class H5ad(Store):
    """Some rows and columns of the matrix in an .h5ad file."""

    path: Path
    rows: Indices
    columns: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(
            _read,
            self.path,
            compact(self.rows[indexer(rows)]),
            compact(self.columns[indexer(columns)]),
        )

    def sliced_along(self, axis: int) -> Store:
        """A sparse matrix that is stored by rows has no cheap columns, so it is sorted anew."""
        with _matrix(self.path) as matrix:
            if _encoding(matrix) != "csr_matrix":
                return self
            chunks = partial(self._row_chunks, matrix)
            return Sparse(_by_columns(chunks, self.shape, matrix["data"].dtype))

    def _row_chunks(self, matrix: Any) -> Iterator[tuple[int, Any]]:
        step = max(_CHUNK_CELLS * matrix["indptr"].size // max(matrix["data"].size, 1), 1)
        for start in range(0, len(self.rows), step):
            rows = _stored_lines(matrix, self.rows[start : start + step])
            yield start, rows[:, indexer(compact(self.columns))].tocsc()


def _read(path: Path, rows: Selection, columns: Selection) -> Array:
    distinct, places = np.unique(spelled_out(columns), return_inverse=True)
    with _matrix(path) as matrix:
        if _encoding(matrix) == "array":
            block = matrix[:, indexer(compact(distinct))]
        else:
            block = _stored_lines(matrix, distinct).toarray().T
    return pick(block, rows, compact(places))


def _stored_lines(matrix: Any, lines: Indices) -> Any:
    """Rows of a CSR group, or columns of a CSC group, as the rows of a matrix in memory."""
    from scipy.sparse import csr_array, vstack

    length = matrix.attrs["shape"][int(_encoding(matrix) == "csr_matrix")]
    values, places, pointers = (matrix[name] for name in ("data", "indices", "indptr"))
    parts = []
    for run in np.split(lines, np.flatnonzero(np.diff(lines) != 1) + 1):
        starts = pointers[run[0] : run[-1] + 2]
        cells = slice(starts[0], starts[-1])
        parts.append(
            csr_array((values[cells], places[cells], starts - starts[0]), (len(run), length))
        )
    return vstack(parts, format="csr")


def _by_columns(
    row_chunks: Callable[[], Iterator[tuple[int, Any]]], shape: tuple[int, int], dtype: np.dtype
) -> Any:
    """Build a CSC matrix in two passes: count each column's entries, then put them in place."""
    from scipy.sparse import csc_array

    counts = sum(np.diff(chunk.indptr).astype(np.int64) for _, chunk in row_chunks())
    starts = np.append(0, np.cumsum(counts))
    starts = starts.astype(np.int32 if max(starts[-1], *shape) < 2**31 else np.int64)
    values, rows = _vector(starts[-1], dtype), _vector(starts[-1], starts.dtype)
    free = starts[:-1].copy()
    for first_row, chunk in row_chunks():
        sizes = np.diff(chunk.indptr)
        places = np.repeat(free - chunk.indptr[:-1], sizes) + np.arange(chunk.nnz)
        values[places], rows[places] = chunk.data, chunk.indices + first_row
        free += sizes
    return csc_array((values, rows, starts), shape=shape)


def _vector(size: int, dtype: np.dtype) -> Array:
    """Room for a vector: in memory, or in a temporary file if it is large."""
    if int(size) * dtype.itemsize <= comfortable_bytes():
        return np.empty(size, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=(int(size),))
