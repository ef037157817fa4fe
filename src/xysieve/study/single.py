"""Reading one table by itself: for a look at it, or for a prediction."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats
from xysieve.core.errors import InputError, check_choice, counted, listing
from xysieve.options import DEFAULTS, ReadOptions
from xysieve.study.axes import likeliest_first
from xysieve.study.cohort import refuse_cell
from xysieve.study.covariates import Coding, covariate_frame, covariate_lines
from xysieve.study.inputs import open_axes
from xysieve.study.matching import match_samples
from xysieve.study.mismatch import refuse_long_format
from xysieve.study.table import Table


def read_table(
    path: str | os.PathLike[str],
    *,
    samples: str | None = None,
    id_column: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a file of any supported format.

    Parameters
    ----------
    path : path
        Delimited text, a workbook, Parquet, .npy, .h5ad or a PLINK .bed file.
    samples : {"rows", "columns"}, optional
        Where the samples are. By default they are shown in rows, unless the table's labels say
        otherwise, and an analysis still finds them by the ids that its tables share.
    id_column : str, optional
        The column of sample ids.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.

    Returns
    -------
    Table
        It can be passed as X, Y or covariates. ``to_frame()`` gives samples × features.
    """
    if samples is not None:
        check_choice("samples", samples, ("rows", "columns"))
    options = ReadOptions(id_column=id_column, decimal=decimal)
    axes = open_axes(path, "the table", samples, options)
    if id_column is not None and axes[0].grid.label(id_column) is None:
        raise InputError(f"{axes[0].grid.name} has no column {id_column!r}")
    axis = likeliest_first(axes)[0]
    if axis.ids.has_duplicates:
        refuse_long_format(axis.grid)
    return Table(axis)


def load_predictors(
    X: Any,
    names: Sequence[str],
    *,
    options: ReadOptions = DEFAULTS,
    positions: Sequence[int] | None = None,
    width: int | None = None,
) -> tuple[pd.Index, Floats]:
    """The sample ids of an input, and its values of the named predictors, on whichever axis.

    Given the predictors' `positions` in a training X of `width` columns, an input without names
    must be as wide, and is read by position.
    """
    axes = likeliest_first(open_axes(X, "X", options.x_samples, options))
    tables = [
        Table(next(a for a in axes if a.along == along))
        for along in dict.fromkeys(a.along for a in axes)
    ]
    wanted = pd.Index(list(names), dtype=object)
    table = max(tables, key=lambda table: np.count_nonzero(table.names.isin(wanted)))
    if table.given_names is None and positions is not None:
        if len(table.data_lines) != width:
            raise InputError(
                f"{table.grid.name} has {counted(len(table.data_lines), 'predictor')} without "
                f"names, and the model was fitted on {width:,}"
            )
        lines = table.data_lines[np.asarray(positions, dtype=np.intp)]
    else:
        held = np.flatnonzero(table.names.isin(wanted))
        places = table.names[held].astype(object).get_indexer(wanted)
        if len(absent := wanted[places < 0]):
            raise InputError(
                f"{table.grid.name} lacks {counted(len(absent), 'predictor')} that the model "
                f"uses: {listing(absent, 10)}"
            )
        lines = held[places]
    samples = table.axis.positions
    values = table.values(samples, lines) if len(lines) else np.empty((len(samples), 0))
    refuse_cell(table, "predictor", wanted, table.samples, np.isinf(values), "is infinite")
    return table.samples, values


def load_covariates(
    covariates: Any, coding: Coding, samples: pd.Index, *, options: ReadOptions = DEFAULTS
) -> Floats:
    """The coded covariates of the samples that `load_predictors` gave. A gap gives NaN."""
    if not coding.names:
        return np.empty((len(samples), 0))
    if covariates is None:
        raise InputError(f"the model needs the covariates {listing(coding.covariates, 10)}")
    known = (
        np.zeros(len(samples)) if isinstance(samples, pd.RangeIndex) else pd.Series(0.0, samples)
    )
    axes = open_axes(covariates, "covariates", None, options)
    match = match_samples(open_axes(known, "X", "rows", DEFAULTS), axes, options.match_ids)
    table = Table(match.second, "c")
    if match.count < len(samples):
        absent = samples.delete(match.first.positions[match.in_first])
        raise InputError(f"{table.grid.name} lacks the samples {listing(absent)}")
    if table.given_names is None and len(covariate_lines(table)) == len(coding.covariates):
        lines = covariate_lines(table)
    else:
        lines = table.find(coding.covariates, "covariate")
    rows = match.second.positions[match.in_second]
    return coding.encode(
        covariate_frame(table, rows, dict(zip(coding.covariates, lines, strict=True)), coding)
    )
