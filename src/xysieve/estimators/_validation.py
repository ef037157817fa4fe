"""The checks that the estimators share, on top of scikit-learn's."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.errors import InputError, XysieveWarning, counted, listing
from xysieve.core.memory import require_memory
from xysieve.io.cells import as_text
from xysieve.io.names import default_names, header_of
from xysieve.options import is_word
from xysieve.study.dependence.grouping import Grouping
from xysieve.study.dependence.subjects import naming_subjects
from xysieve.study.infer.names import Names
from xysieve.study.infer.vocabulary import SUBJECT

_LABELLED = pd.DataFrame | pd.Series


def check_same_index(**inputs: Any) -> None:
    """Refuse pandas inputs whose rows are labelled differently.

    scikit-learn's splitters pair rows by position, so matching them by label here would not be
    enough.
    """
    indexes = [(name, x.index) for name, x in inputs.items() if isinstance(x, _LABELLED)]
    for (one, index), (other, others) in pairwise(indexes):
        if not index.equals(others):
            raise InputError(
                f"{one} and {other} have different indexes, and estimators pair rows by position: "
                f"align them first, as in {other}.loc[{one}.index]"
            )


def checked_predictors(estimator: BaseEstimator, X: Any, *, reset: bool, least: int = 1) -> Floats:
    """X as a dense, finite matrix of at least so many samples."""
    refuse_text(X, "X")
    if sparse.issparse(X):
        require_memory(8.0 * prod(X.shape), "a dense copy of X", "screen it first")
    values = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csc",
        dtype=np.float64,
        ensure_all_finite=False,
        ensure_min_samples=least,
    )
    if sparse.issparse(values):
        values = values.toarray()
    if not np.isfinite(values).all():
        names = column_names(X, "x", values.shape[1])
        _refuse(np.isinf(values), "X has infinite values", names)
        _refuse(np.isnan(values), "X has missing values (NaN), which must be filled first,", names)
    return values


def checked_responses(X: Any, y: Any, n: int) -> tuple[Floats, bool]:
    """y as a matrix (n, q) that may hold NaN, and whether it was given as a vector."""
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    check_same_index(X=X, y=y)
    refuse_text(y, "y")
    values = check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False)
    if len(values) != n:
        raise InputError(f"X has {counted(n, 'sample')}, and y has {len(values):,}")
    Y = values.reshape(n, -1)
    if np.isinf(Y).any():
        _refuse(np.isinf(Y), "y has infinite values", column_names(y, "y", Y.shape[1]))
    if np.isnan(Y).all():
        raise InputError("y has no values: every cell is NaN")
    return Y, values.ndim == 1


def checked_subjects(
    subjects: Any, n: int, rows: Any = slice(None), **inputs: Any
) -> Grouping | None:
    """For some `rows`: those that are given or else, with a warning, those that an input names."""
    frames = {name: pd.DataFrame(x) for name, x in inputs.items() if isinstance(x, _LABELLED)}
    if isinstance(subjects, dict):
        ids = next((frame.index for frame in frames.values()), pd.RangeIndex(n))
        if len(lacking := ids.difference(list(subjects))):
            raise InputError(f"subjects lacks the samples {listing(lacking)}")
        subjects = [subjects[sample] for sample in ids]
    if subjects is not None and not is_word(subjects, "auto"):
        return Grouping.in_order(subjects, n, rows)
    columns = [(name, owner, x) for owner in frames for name, x in _called_subjects(frames[owner])]
    if not (places := naming_subjects(columns)):
        return None
    name, owner, labels = columns[places[0]]
    grouping = Grouping.of(labels[rows], f"{name!r} of {owner}", found=True)
    warnings.warn(grouping.note, XysieveWarning, stacklevel=3)
    return grouping


def _called_subjects(frame: pd.DataFrame) -> Iterator[tuple[str, Array]]:
    """Levels of the index and numeric columns. One of text gives each subject its own intercept."""
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    columns = (frame.iloc[:, i] for i in Names(header_of(frame.columns)).fitting(SUBJECT.pattern))
    for values in *levels, *(column for column in columns if column.dtype.kind in "iuf"):
        if SUBJECT.fullmatch(name := as_text(values.name)):
            yield name, np.array([*map(as_text, values)], object)


def column_names(table: Any, prefix: str, count: int) -> list[Any]:
    """A table's own names for its columns, or numbered ones."""
    if hasattr(table, "columns"):
        return list(table.columns)
    name = getattr(table, "name", None)
    return [name] if name not in (None, "") else list(default_names(prefix, count))


def with_regressor_tags(tags: Tags) -> Tags:
    """Declare what `checked_predictors` and `checked_responses` take."""
    tags.input_tags.sparse = True
    tags.target_tags.multi_output = True
    return tags


def _refuse(cells: Mask, fault: str, names: Sequence[Any]) -> None:
    if len(columns := np.flatnonzero(cells.any(axis=0))):
        raise InputError(f"{fault} in {listing(names[column] for column in columns.tolist())}")


def refuse_text(table: Any, name: str) -> None:
    if not isinstance(table, _LABELLED):
        return
    for label, column in pd.DataFrame(table).select_dtypes(exclude=["number", "bool"]).items():
        strays = pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()
        if strays.any():
            raise InputError(
                f"the column {str(label)!r} of {name} must hold numbers, "
                f"not {str(column[strays].iloc[0])!r}"
            )
