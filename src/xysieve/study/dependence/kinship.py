"""A kinship matrix that the user gives: read, matched to the samples, and checked."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.core.memory import require_memory
from xysieve.io.cells import NUMBER, as_text
from xysieve.study.cohort import Input
from xysieve.study.opening import read_table

_ASYMMETRY = 1e-4  # of the mean diagonal, as rounding leaves it
_NEGATIVE = 0.05  # the same for an eigenvalue, as missing calls leave it


def read_kinship(given: Any, x: Input, encoding: str | None) -> Floats:
    """For the samples of `x`. A matrix without ids is in the order of all of X's samples."""
    is_file = isinstance(given, str | os.PathLike)
    name = os.fspath(given) if is_file else "kinship"
    matrix, ids = _from_file(Path(given), encoding) if is_file else _from_object(given, name)
    axis = x.table.axis
    if ids is None:
        return kinship_in_order(
            matrix, len(axis.samples), np.searchsorted(axis.samples, x.samples), name
        )
    spellings = [axis.text, *(label.text for label in x.table.grid.labels if label.name == "IID")]
    candidates = [(own, x_ids[x.samples]) for own in ids if own.is_unique for x_ids in spellings]
    if not candidates:
        raise InputError(f"{name} has the id {ids[0][ids[0].duplicated()][0]!r} twice")
    own, wanted = max(candidates, key=lambda pair: pair[1].isin(pair[0]).sum() * pair[1].is_unique)
    if len(lacking := wanted[~wanted.isin(own)]):
        raise InputError(
            f"{name} lacks {counted(len(lacking), 'sample')} ({listing(lacking)}): "
            f"it has {listing(own)}"
        )
    return kinship_in_order(matrix, len(own), own.get_indexer(wanted), name)


def kinship_in_order(given: Any, n: int, rows: Indices, name: str = "kinship") -> Floats:
    """Some rows and columns of a matrix for n samples, if they make a covariance."""
    from scipy.linalg import LinAlgError, cholesky

    if (matrix := _numbers(given, name)).shape != (n, n):
        raise InputError(f"{name} must be {n:,} × {n:,}, a row for each sample, not {matrix.shape}")
    require_memory(32 * len(rows) ** 2, "a kinship matrix", "set kinship to estimate")
    matrix = matrix[np.ix_(rows, rows)]
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} has missing or infinite values")
    scale = matrix.diagonal().mean()
    if np.abs(matrix - matrix.T).max() > _ASYMMETRY * abs(scale):
        raise InputError(f"{name} is not symmetric, so it is no covariance")
    try:
        if scale - matrix.mean() <= 1e-9 * abs(scale):
            raise LinAlgError
        cholesky(
            matrix + np.diag(np.full(len(matrix), _NEGATIVE * (scale - matrix.mean()))),
            overwrite_a=True,
        )
    except LinAlgError:
        raise InputError(
            f"{name} is no covariance: it is constant, or has a negative eigenvalue as distances do"
        ) from None
    return matrix


def _numbers(given: Any, name: str) -> Floats:
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a square matrix of numbers") from None


def _from_object(given: Any, name: str) -> tuple[Any, list[pd.Index] | None]:
    if not isinstance(given, pd.DataFrame) or isinstance(given.index, pd.RangeIndex):
        return given, None
    rows, columns = (pd.Index(map(as_text, ids)) for ids in (given.index, given.columns))
    if columns.is_unique and rows.isin(columns).all():
        given = given.iloc[:, columns.get_indexer(rows)]
    elif not isinstance(given.columns, pd.RangeIndex) and rows.is_unique:
        raise InputError(f"{name} has other ids on its rows than on its columns")
    return given, [rows]


def _from_file(path: Path, encoding: str | None) -> tuple[Any, list[pd.Index] | None]:
    """GEMMA writes bare numbers. So does plink2, as a square or a triangle, with ids beside."""
    if not path.is_file():
        raise InputError(
            f"kinship must be auto, estimate, none, a matrix or a file: {path} is none"
        )
    if path.suffix == ".npy":
        return np.load(path), None
    if path.suffix not in (".txt", ".rel") or not _is_bare(path):
        return _from_object(
            read_table(path, samples="rows", encoding=encoding).to_frame(), str(path)
        )
    with path.open(encoding=encoding or "utf-8") as file:
        rows = [_numbers(line.split(), str(path)) for line in file if line.strip()]
    if all(len(row) == place for place, row in enumerate(rows, 1)):
        rows = [np.pad(row, (0, len(rows) - len(row))) for row in rows]
    matrix = _numbers(rows, str(path))
    if not np.triu(matrix, 1).any() and len(matrix) == matrix.shape[1]:
        matrix += np.tril(matrix, -1).T
    if path.suffix != ".rel":
        return matrix, None
    if not (beside := Path(f"{path}.id")).is_file():
        raise InputError(f"{path} needs the ids in {beside}, which is not there")
    lines = beside.read_text(encoding or "utf-8").splitlines()
    ids = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    return matrix, [pd.Index([" ".join(x[:2]) for x in ids]), pd.Index([x[:2][-1] for x in ids])]


def _is_bare(path: Path) -> bool:
    """Whether a file starts with numbers alone, and those are not whole ones that could be ids."""
    with path.open(errors="replace") as file:
        cells = file.readline().split()
    numeric = bool(cells) and all(map(NUMBER.fullmatch, cells))
    return numeric and not (
        len(cells) > 2 and len({*cells}) == len(cells) and "".join(cells).isdigit()
    )
