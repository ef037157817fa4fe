"""Arrays and data frames that are already in memory, as grids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import InputError
from xysieve.study.cells import Notation, as_text, parse_numbers
from xysieve.study.grid import Grid, Strays, wordy
from xysieve.study.labels import Label, at_edge
from xysieve.study.names import ANNOTATION, SAMPLE_ID, fold
from xysieve.study.rows import Hints
from xysieve.study.stores import Dense, Sparse, Store

REAL_KINDS = "biuf"


def comes_from(data: object, *packages: str) -> bool:
    """Whether an object's class belongs to one of these packages, without importing them."""
    return any(cls.__module__.partition(".")[0] in packages for cls in type(data).__mro__)


def as_matrix(matrix: Any, name: str) -> Any:
    """Make a vector a column, and refuse what is no real matrix."""
    if matrix.ndim not in (1, 2):
        raise InputError(
            f"{name} must be a table of samples × variables, not of shape {matrix.shape}"
        )
    if matrix.dtype.kind not in REAL_KINDS:
        raise InputError(f"{name} must hold real numbers, not {matrix.dtype}")
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix


def matrix_store(matrix: Any, name: str) -> Store:
    """The store for a dense, sparse or Dask matrix of numbers."""
    if comes_from(matrix, "dask", "dask_array"):
        from xysieve.study.chunked import Chunked

        return Chunked(
            as_matrix(matrix.compute_chunk_sizes() if np.isnan(matrix.size) else matrix, name)
        )
    if comes_from(matrix, "scipy"):
        return Sparse(as_matrix(matrix, name))
    if isinstance(matrix, np.ma.MaskedArray):
        matrix = as_matrix(matrix, name).astype(np.float64).filled(np.nan)
    return Dense(as_matrix(np.asarray(matrix), name))


def array_grid(data: Any, name: str, hints: Hints) -> Grid:
    """The grid of a matrix or of nested lists, which has no labels."""
    if not isinstance(data, np.ndarray) and not comes_from(data, "scipy", "dask", "dask_array"):
        try:
            data = np.asarray(data)
        except ValueError:
            raise InputError(f"the rows of {name} differ in length") from None
        if data.ndim == 0:
            raise InputError(
                f"{name} must be an array, a data frame or a path, not {data.item()!r}"
            )
    if not hasattr(data, "dtype"):
        raise InputError(f"{name} is a lazy {type(data).__name__}: pass an array or a pandas frame")
    if data.dtype.names:
        return replace(frame_grid(pd.DataFrame(data), name, hints), by_position=True)
    if data.dtype.kind in "OSUT" and data.ndim in (1, 2):
        grid = frame_grid(pd.DataFrame(data).infer_objects(), name, hints)
        labels = tuple(label for label in grid.labels if not label.is_numeric)
        return Grid(name, "array", grid.numbers, None, labels, grid.strays, by_position=True)
    format = "sparse matrix" if comes_from(data, "scipy") else "array"
    return Grid(name, format, matrix_store(data, name), by_position=True)


def frame_grid(frame: pd.DataFrame, name: str, hints: Hints) -> Grid:
    """The grid of a frame. One that holds only floats is not copied."""
    header = header_of(frame.columns)
    dtypes = frame.dtypes.to_numpy()
    kinds = {dtype: dtype.kind for dtype in set(dtypes)}
    if "c" in kinds.values():
        raise InputError(f"{name} must hold real numbers, not complex ones")
    other = (
        [] if set(kinds.values()) <= {"f"} else [i for i, d in enumerate(dtypes) if d.kind != "f"]
    )
    words = np.array([i for i in other if dtypes[i].kind not in REAL_KINDS], dtype=np.intp)
    labels = label_positions(header, other, words, hints)
    grid = Grid(
        name,
        "data frame",
        _numeric_store(frame, list(kinds), words),
        header,
        (*index_labels(frame.index), *(label_of(frame.iloc[:, i], header[i], i) for i in labels)),
    )
    return with_words(grid, words, hints)


def header_of(columns: pd.Index) -> pd.Index:
    """Column names as text."""
    if columns.inferred_type == "string" and not columns.hasnans:
        return columns.rename(None)
    return pd.Index([as_text(name) for name in columns], dtype=object)


def index_labels(index: pd.Index) -> list[Label]:
    """An index as labels: as a whole, and level by level."""
    if not isinstance(index, pd.MultiIndex):
        return [Label(as_text(index.name), index, is_index=True)]
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return [
        Label("", index.to_flat_index(), is_index=True),
        *(Label(as_text(v.name), v) for v in levels),
    ]


def label_positions(
    header: pd.Index, not_floats: Sequence[int], words: Indices, hints: Hints
) -> list[int]:
    """The columns that may name or describe the rows."""
    names = header.to_numpy()
    labels = set(words.tolist()) | {
        i
        for i in not_floats
        if at_edge(i, len(names)) or SAMPLE_ID.fullmatch(names[i]) or ANNOTATION.fullmatch(names[i])
    }
    if asked := set(map(fold, hints.labels)):
        labels |= {i for i, name in enumerate(names) if fold(name) in asked}
    return sorted(labels)


def label_of(column: pd.Series, name: str, position: int | None) -> Label:
    """Categories, and strings that repeat, stay categories even where they look like numbers."""
    values = pd.Index(column)
    codes = values.inferred_type == "string" and 2 * values.nunique() <= len(values)
    categorical = codes or isinstance(column.dtype, pd.CategoricalDtype)
    return Label(name, values, position, categorical=categorical)


def _numeric_store(frame: pd.DataFrame, dtypes: list[Any], words: Indices) -> Store:
    if len(dtypes) == 1 and isinstance(dtypes[0], np.dtype) and not len(words):
        return Dense(frame.to_numpy())
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return Sparse(frame.sparse.to_coo())
    numeric = np.setdiff1d(np.arange(frame.shape[1]), words)
    matrix = np.full(frame.shape, np.nan, order="F")
    matrix[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    return Dense(matrix)


def parse_values(values: Array, decimal: str | None = None) -> tuple[Floats, Mask, pa.Array]:
    """Parse a matrix of Python objects as its text would be. Also returns the strays' text."""
    cells = pa.array([as_text(value) for value in values.ravel()], pa.string())
    numbers, strays = parse_numbers(cells, Notation(decimal or ".", decimal is not None))
    return numbers.reshape(values.shape), strays.reshape(values.shape), cells.filter(strays)


def with_words(grid: Grid, columns: Indices, hints: Hints) -> Grid:
    """Parse the columns that are not of a numeric type, all of which are among the labels."""
    if not len(columns):
        return grid
    labels = {label.position: label.values for label in grid.labels}
    values = np.column_stack([labels[column].to_numpy(dtype=object) for column in columns])
    numbers, strays, texts = parse_values(values, hints.decimal)
    if isinstance(grid.numbers, Dense):
        grid.numbers.matrix[:, columns] = numbers
    filled = ~np.isnan(numbers)
    is_text = wordy(strays.sum(axis=0), filled.sum(axis=0))
    is_word = 2 * strays.sum(axis=0) > (strays | filled).sum(axis=0)
    row_numbers = filled[:, ~is_word].sum(axis=1) + grid.shape[1] - len(columns)
    rows, places = np.nonzero(strays)
    return replace(
        grid,
        strays=Strays(rows, columns[places], pa.chunked_array([texts])),
        text_rows=np.flatnonzero(wordy(strays[:, ~is_word].sum(axis=1), row_numbers)),
        text_columns=columns[is_text],
    )
