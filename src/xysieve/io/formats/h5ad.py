"""AnnData: in memory, backed, or as an .h5ad file whose matrix stays on disk."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.contents import Matrix, Request
from xysieve.io.formats.objects import comes_from, matrix_store
from xysieve.io.stores import Selection, Sparse, Store, comfortable_bytes, compact, indexer, pick

_CHUNK_CELLS = 1 << 22


def is_anndata(data: Any) -> bool:
    return comes_from(data, "anndata")


def read(path: Path, request: Request) -> Matrix:
    """Read `obs` and `var`, and leave `X` and the layers where they are."""
    import h5py
    from anndata.io import read_elem

    name = request.name
    with h5py.File(path, "r") as file:
        if not {"X", "obs", "var"} <= file.keys():
            raise InputError(f"{name} lacks one of X, obs and var")
        if isinstance(file["X"], h5py.Group) and _encoding(file["X"]) == "array":
            raise InputError(f"{name} is in an old form: read and write it again with anndata")
        obs, var = read_elem(file["obs"]), read_elem(file["var"])
    return _annotated(H5ad(path.resolve(), np.arange(len(obs)), np.arange(len(var))), obs, var)


def read_anndata(data: Any, request: Request) -> Matrix:
    """An AnnData object, a view of one, or its `raw`."""
    if not hasattr(data, "var"):
        raise InputError(
            f"{request.name} is a {type(data).__name__}: pass an AnnData or its matrix"
        )
    obs = data.obs if hasattr(data, "obs") else data._adata.obs
    if getattr(data, "isbacked", False):
        whole = data._adata_ref if data.is_view else data
        rows, columns = map(np.arange, whole.shape)
        if data.is_view:
            rows, columns = rows[data._oidx], columns[data._vidx]
        return _annotated(H5ad(Path(data.filename).resolve(), rows, columns), obs, data.var)
    if (matrix := data.X) is None:
        raise InputError(f"{request.name} has no matrix X")
    return _annotated(_store(matrix, request.name), obs, data.var)


def is_backed_matrix(data: Any) -> bool:
    """Whether an object is the sparse `X` of a backed AnnData."""
    return is_anndata(data) and hasattr(data, "group")


def read_backed(data: Any, request: Request) -> Matrix:
    """Such a matrix has no labels."""
    return Matrix(_store(data, request.name))


def _store(matrix: Any, name: str) -> Store:
    """A matrix that lies in an .h5ad file stays there."""
    node = matrix.group if is_backed_matrix(matrix) else matrix
    if not comes_from(node, "h5py"):
        return matrix_store(matrix.to_memory() if is_backed_matrix(matrix) else matrix, name)
    rows, columns = map(np.arange, matrix.shape)
    return H5ad(Path(node.file.filename).resolve(), rows, columns, node.name)


def _annotated(store: Store, obs: pd.DataFrame, var: pd.DataFrame) -> Matrix:
    numbers = pd.RangeIndex(len(obs), name=obs.index.name)
    index = numbers if obs.index.equals(numbers.astype(str)) else obs.index  # AnnData's default
    return Matrix(store, var.index, index, obs, pd.DataFrame(var).reset_index(drop=True))


@contextmanager
def _matrix(path: Path, key: str) -> Iterator[Any]:
    """A file's matrix: a dataset if it is dense, and a group of three if it is sparse."""
    import h5py

    with h5py.File(path, "r") as file:
        yield file[key]


def _encoding(matrix: Any) -> str:
    return matrix.attrs.get("encoding-type", "array")


@dataclass(frozen=True, eq=False)
class H5ad(Store):
    """Some rows and columns of the matrix in an .h5ad file."""

    path: Path
    rows: Indices
    columns: Indices
    key: str = "X"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        rows, columns = self.rows[indexer(rows)], self.columns[indexer(columns)]
        return H5ad(self.path, rows, columns, self.key)._read

    def _read(self) -> Array:
        distinct, places = np.unique(self.columns, return_inverse=True)
        with _matrix(self.path, self.key) as matrix:
            if _encoding(matrix) == "array":
                block = matrix[:, indexer(compact(distinct))]
            else:
                block = _sparse(matrix)[:, indexer(compact(distinct))].toarray()
        return pick(block, compact(self.rows), compact(places))

    def sliced_along(self, axis: int) -> Store:
        """A sparse matrix that is stored by rows has no cheap columns, so it is sorted anew."""
        with _matrix(self.path, self.key) as matrix:
            if _encoding(matrix) != "csr_matrix":
                return self
            chunks = partial(self._row_chunks, matrix)
            return Sparse(_by_columns(chunks, self.shape, matrix["data"].dtype))

    def _row_chunks(self, matrix: Any) -> Iterator[tuple[int, Any]]:
        step = max(_CHUNK_CELLS * matrix["indptr"].size // max(matrix["data"].size, 1), 1)
        for start in range(0, len(self.rows), step):
            rows = _sparse(matrix)[indexer(compact(self.rows[start : start + step]))]
            yield start, rows[:, indexer(compact(self.columns))].tocsc()


def _sparse(matrix: Any) -> Any:
    from anndata.io import sparse_dataset

    return sparse_dataset(matrix)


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
        # An entry goes to its column's next free place, plus its rank in the chunk's column.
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
