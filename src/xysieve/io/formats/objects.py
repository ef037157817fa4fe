"""Objects in memory: data frames, and dense, sparse and Dask arrays."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.contents import Matrix, Request
from xysieve.io.stores import Dense, Selection, Sparse, Store, View, Wrapped, as_float, indexer

REAL_KINDS = "biuf"


def comes_from(data: object, *packages: str) -> bool:
    """Whether an object's class belongs to one of these packages, without importing them."""
    return any(cls.__module__.partition(".")[0] in packages for cls in type(data).__mro__)


def is_sparse(data: Any) -> bool:
    return comes_from(data, "scipy")


def has_index(data: Any) -> bool:
    """Whether pandas labels an object's rows."""
    columns = data.values() if isinstance(data, dict) else [data]
    return isinstance(data, pd.DataFrame) or any(isinstance(x, pd.Series) for x in columns)


def has_named_columns(data: Any) -> bool:
    """Whether an object is a dict, a structured array, or a frame of polars or Arrow."""
    if isinstance(data, np.ndarray):
        return bool(data.dtype.names)
    return isinstance(data, dict) or comes_from(data, "polars", "pyarrow")


def read_frame(data: Any, request: Request) -> Matrix:
    """Anything with columns of their own types. A frame of floats is not copied."""
    if comes_from(data, "polars", "pyarrow"):
        data = (data.collect() if hasattr(data, "collect") else data).to_pandas()
    frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    dtypes = frame.dtypes.to_numpy().tolist()
    # Hashing each column's dtype is slow, and in a wide frame they are usually all the same.
    distinct = dtypes[:1] if dtypes == dtypes[:1] * len(dtypes) else list(set(dtypes))
    kinds = {dtype.kind for dtype in distinct}
    if "c" in kinds:
        raise InputError(f"{request.name} must hold real numbers, not complex ones")
    not_floats = [] if kinds <= {"f"} else [i for i, d in enumerate(dtypes) if d.kind != "f"]
    words = [i for i in not_floats if dtypes[i].kind not in REAL_KINDS]
    return Matrix(
        _numeric_store(frame, distinct, words),
        None if isinstance(data, pd.Series) and data.name is None else frame.columns,
        frame.index,
        not_floats=not_floats,
        words=words,
        read_columns=lambda positions: [frame.iloc[:, i] for i in positions],
    )


def _numeric_store(frame: pd.DataFrame, dtypes: list[Any], words: list[int]) -> Store:
    if len(dtypes) == 1 and isinstance(dtypes[0], np.dtype) and not len(words):
        return Dense(frame.to_numpy())
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return Sparse(frame.sparse.to_coo())
    numeric = np.setdiff1d(np.arange(frame.shape[1]), words)
    matrix = np.full(frame.shape, np.nan, order="F")
    matrix[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    return Dense(matrix)


def _as_array(data: Any, name: str) -> Array:
    """Nested lists, or anything else that NumPy knows, as an array."""
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.ndim == 0:
        raise InputError(f"{name} must be an array, a data frame or a path, not {array.item()!r}")
    return array


def read_array(data: Any, request: Request) -> Matrix:
    """A matrix without labels. One of strings or objects is read column by column."""
    if not comes_from(data, "numpy", "scipy", "dask", "dask_array") or np.isscalar(data):
        data = _as_array(data, request.name)
    if not hasattr(data, "dtype"):
        kind = type(data).__name__
        raise InputError(f"{request.name} is a lazy {kind}: pass an array or a pandas frame")
    if data.dtype.kind in "OSUT" and data.ndim in (1, 2):
        matrix = read_frame(pd.DataFrame(data).infer_objects(), request)
        return replace(matrix, columns=None, index=None, not_floats=matrix.words)
    return Matrix(matrix_store(data, request.name))


def as_matrix(matrix: Any, name: str) -> Any:
    """Make a vector a column, and refuse what is no real matrix."""
    if matrix.ndim not in (1, 2):
        raise InputError(f"{name} must be samples × variables, not of shape {matrix.shape}")
    if matrix.dtype.kind not in REAL_KINDS:
        raise InputError(f"{name} must hold real numbers, not {matrix.dtype}")
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix


def matrix_store(matrix: Any, name: str) -> Store:
    """The store for a dense, sparse or Dask matrix of numbers."""
    if comes_from(matrix, "dask", "dask_array"):
        sized = matrix.compute_chunk_sizes() if np.isnan(matrix.size) else matrix
        return Chunked(as_matrix(sized, name))
    if is_sparse(matrix):
        return Sparse(as_matrix(matrix, name))
    if isinstance(matrix, np.ma.MaskedArray):
        matrix = as_matrix(matrix, name).astype(np.float64).filled(np.nan)
    return Dense(as_matrix(np.asarray(matrix), name))


class Chunked(Wrapped):
    """A Dask array, chunked in any way."""

    def select(self, rows: Selection, columns: Selection) -> Any:
        """These cells, as a lazy array of dense floats."""
        dtype = as_float(np.empty(0, self.matrix.dtype)).dtype
        part = self.matrix[:, indexer(columns)].map_blocks(_dense, meta=np.empty((0, 0), dtype))
        return part[indexer(rows)]

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(np.asarray, self.select(rows, columns))

    def source(self, flipped: bool = False) -> "DaskView":
        store = Chunked(self.matrix.T) if flipped else self
        return DaskView(store, range(store.shape[0]), range(store.shape[1]))


@dataclass(frozen=True, eq=False)
class DaskView(View):
    """A source whose blocks can join a Dask graph."""

    store: Chunked

    def delayed_blocks(self, width: int) -> list[Any]:
        """One Delayed for each block of `width` columns, with all samples, in order."""
        array = self.store.select(self.rows, self.columns)
        return list(array.rechunk((-1, width)).to_delayed().ravel())


def _dense(chunk: Any) -> Array:
    return np.ma.filled(as_float(chunk.toarray() if hasattr(chunk, "toarray") else chunk), np.nan)
