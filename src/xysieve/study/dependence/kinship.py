"""A kinship matrix that the user gives: read, matched to the samples, and checked."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.core.memory import require_memory
from xysieve.io.cells import NUMBER, as_text
from xysieve.options import LayoutOptions
from xysieve.study.cohort import Cohort, Input
from xysieve.study.infer.axes import likeliest_first
from xysieve.study.infer.labels import counts_from
from xysieve.study.opening import open_axes
from xysieve.study.table import Table

_DEFAULT_PREFIX = re.compile(r"^([VXx]|[Cc]olumn_?)")  # of the numbers that programs give columns
_ROUNDING = 1e-4  # of the mean diagonal, by which entries may differ and count as equal
_NEGATIVE = 0.05  # the same for an eigenvalue, as missing calls leave it


def read_kinship(given: Any, cohort: Cohort, encoding: str | None) -> Floats | None:
    """For the cohort's samples. A matrix without ids is in the order of all of X's samples."""
    is_file = isinstance(given, str | os.PathLike)
    name = os.fspath(given) if is_file else "kinship"
    matrix, ids = _from_file(Path(given), encoding) if is_file else _from_object(given, name)
    x, labelled = cohort.x, [side for side in (cohort.x, cohort.y) if not side.table.grid.is_bare]
    spellings = [wanted for side in labelled or [x] for wanted in _spellings(side)]
    shared = [max(wanted.isin(own).mean() for wanted in spellings) for own in ids] or [0]
    # Ids yield to the order if they merely number the matrix, or if X and Y have none to match.
    # Under a header V1, V2, …, the rows' 1, 2, … are a program's too.
    if (not min(shared) and all(map(_is_numbering, ids))) or (max(shared) < 1 and not labelled):
        samples = x.table.axis.samples
        return kinship_in_order(matrix, len(samples), np.searchsorted(samples, x.samples), name)
    candidates = [(own, wanted) for own in ids if own.is_unique for wanted in spellings]
    if not candidates:
        raise InputError(f"{name} has the id {ids[0][ids[0].duplicated()][0]!r} twice")
    own, wanted = max(candidates, key=lambda pair: pair[1].isin(pair[0]).sum() * pair[1].is_unique)
    if len(lacking := wanted[~wanted.isin(own)]):
        raise InputError(
            f"{name} lacks {counted(len(lacking), 'sample')} ({listing(lacking)}): "
            f"it has {listing(own)}"
        )
    return kinship_in_order(matrix, len(own), own.get_indexer(wanted), name)


def _spellings(side: Input) -> list[pd.Index]:
    """The ids that an input has for its samples in use."""
    individuals = (label.text for label in side.table.grid.labels if label.name == "IID")
    return [ids[side.samples] for ids in (side.table.axis.text, *individuals)]


def _is_numbering(ids: pd.Index) -> bool:
    return counts_from(ids.str.replace(_DEFAULT_PREFIX, "", regex=True)) is not None


def kinship_in_order(given: Any, n: int, rows: Indices, name: str = "kinship") -> Floats | None:
    """Some rows and columns of a matrix for n samples, if they make a covariance.

    None if it says that they are unrelated, as the identity does: nothing then tells its share of
    a variance from that of the noise.
    """
    from scipy.linalg import LinAlgError, cholesky

    if (matrix := _numbers(given, name)).shape != (n, n):
        raise InputError(f"{name} must be {n:,} × {n:,}, a row for each sample, not {matrix.shape}")
    require_memory(32 * len(rows) ** 2, "a kinship matrix", "set kinship to estimate")
    matrix = matrix[np.ix_(rows, rows)]
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} has missing or infinite values")
    scale = matrix.diagonal().mean()
    if np.abs(matrix - matrix.T).max() > _ROUNDING * abs(scale):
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
    spreads = np.ptp(matrix.diagonal()), np.ptp(matrix[~np.eye(len(matrix), dtype=bool)])
    return matrix if max(spreads) > _ROUNDING * (scale - matrix.mean()) else None


def _numbers(given: Any, name: str) -> Floats:
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a square matrix of numbers") from None


def _from_object(given: Any, name: str) -> tuple[Any, list[pd.Index]]:
    """A frame's ids are on its rows, on its columns or on both."""
    if not isinstance(given, pd.DataFrame) or given.empty:
        return given, []
    if (leading := given.shape[1] - len(given)) in (1, 2) and _is_default(given.index):
        columns = given.index if _is_default(given.columns) else given.columns[leading:]
        rows = given.iloc[:, leading - 1]  # the only id, or the IID after an FID
        given = pd.DataFrame(given.iloc[:, leading:].to_numpy(), rows, columns)
    sides = [pd.Index(map(as_text, ids)) for ids in given.axes if not _is_default(ids)]
    if len(sides) == 2 and sides[1].is_unique and sides[0].isin(sides[1]).all():
        return given.iloc[:, sides[1].get_indexer(sides[0])], sides[:1]
    named = [ids for ids in sides if not _is_numbering(ids)]
    if len(named) == 2 and named[0].is_unique:
        raise InputError(f"{name} has other ids on its rows than on its columns")
    return given, named[:1] or sides


def _is_default(labels: pd.Index) -> bool:
    return isinstance(labels, pd.RangeIndex) and (labels.start, labels.step) == (0, 1)


def _from_file(path: Path, encoding: str | None) -> tuple[Any, list[pd.Index]]:
    """GEMMA writes bare numbers. So does plink2, as a square or a triangle, with ids beside."""
    if not path.is_file():
        raise InputError(
            f"kinship must be auto, estimate, none, a matrix or a file: {path} is none"
        )
    if path.suffix == ".npy":
        return np.load(path), []
    if path.suffix not in (".txt", ".rel") or not _is_bare(path):
        return _from_object(_frame_in(path, encoding), str(path))
    with path.open(encoding=encoding or "utf-8") as file:
        rows = [_numbers(line.split(), str(path)) for line in file if line.strip()]
    if all(len(row) == place for place, row in enumerate(rows, 1)):
        rows = [np.pad(row, (0, len(rows) - len(row))) for row in rows]
    matrix = _numbers(rows, str(path))
    if not np.triu(matrix, 1).any() and len(matrix) == matrix.shape[1]:
        matrix += np.tril(matrix, -1).T
    if path.suffix != ".rel":
        return matrix, []
    if not (beside := Path(f"{path}.id")).is_file():
        raise InputError(f"{path} needs the ids in {beside}, which is not there")
    lines = beside.read_text(encoding or "utf-8").splitlines()
    ids = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    return matrix, [pd.Index([" ".join(x[:2]) for x in ids]), pd.Index([x[:2][-1] for x in ids])]


def _frame_in(path: Path, encoding: str | None) -> pd.DataFrame:
    """A table with the labels that its file has. Its shape tells which cells are ids."""
    axis = likeliest_first(open_axes(path, "kinship", "rows", LayoutOptions(encoding=encoding)))[0]
    grid, (height, width) = axis.grid, axis.grid.shape
    columns = np.setdiff1d(np.arange(width), grid.empty_columns)
    if grid.has_index or (len(columns) > height and axis.labels):
        frame = Table(axis).to_frame()
        return frame.set_axis(range(frame.shape[1]), axis=1) if grid.header is None else frame
    numbers = grid.numbers.loader(np.arange(height), columns)()
    if grid.header is not None:
        return pd.DataFrame(numbers, columns=grid.header[columns])
    if height == len(columns) + 1:  # its header is of numbers
        return pd.DataFrame(numbers[1:], columns=grid.row_text(0)[columns])
    return pd.DataFrame(numbers)


def _is_bare(path: Path) -> bool:
    """Whether a file starts with numbers alone, and those are not whole ones that could be ids."""
    with path.open(errors="replace") as file:
        cells = file.readline().split()
    numeric = bool(cells) and all(map(NUMBER.fullmatch, cells))
    return numeric and not (
        len(cells) > 2 and len({*cells}) == len(cells) and "".join(cells).isdigit()
    )
