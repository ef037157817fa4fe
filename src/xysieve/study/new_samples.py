"""Reading the predictors and covariates that a fitted model needs, for new samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats
from xysieve.core.errors import InputError, counted, listing
from xysieve.io.stores import as_indices
from xysieve.options import DEFAULTS, LayoutOptions
from xysieve.study.align.search import align_samples
from xysieve.study.covariates import Coding, covariate_positions, read_covariates
from xysieve.study.infer.axes import likeliest_first
from xysieve.study.table import Table, open_axes


def load_predictors(
    X: Any,
    names: Sequence[str],
    *,
    options: LayoutOptions = DEFAULTS,
    positions: Sequence[int] | None = None,
    width: int | None = None,
) -> tuple[pd.Index, Floats]:
    """The sample ids of an input, and its values of the named predictors, on whichever axis.

    Given the predictors' `positions` in a training X of `width` columns, an input without names
    must be as wide, and is read by position.
    """
    axes = likeliest_first(open_axes(X, "X", options.x_samples, options))
    likeliest = {axis.along: axis for axis in reversed(axes)}  # of each orientation
    tables = [Table(axis) for axis in axes if axis is likeliest[axis.along]]
    wanted = pd.Index(list(names), dtype=object)
    table = max(tables, key=lambda table: np.count_nonzero(table.names.isin(wanted)))
    if table.given_names is None and positions is not None:
        if table.shape[1] != width:
            held = f"{counted(table.shape[1], 'predictor')} without names"
            raise InputError(f"{table.grid.name} has {held}, and the model was fitted on {width:,}")
        variables = as_indices(table.feature_positions)[np.asarray(positions, dtype=np.intp)]
    else:
        found = np.flatnonzero(table.names.isin(wanted))
        places = table.names[found].astype(object).get_indexer(wanted)
        if len(absent := wanted[places < 0]):
            raise InputError(
                f"{table.grid.name} lacks {counted(len(absent), 'predictor')} that the model "
                f"uses: {listing(absent, 10)}"
            )
        variables = found[places]
    samples = table.axis.positions
    if not len(variables):
        return table.samples, np.empty((len(samples), 0))
    return table.samples, table.finite_values(samples, variables, "predictor")


def load_covariates(
    covariates: Any, coding: Coding, samples: pd.Index, *, options: LayoutOptions = DEFAULTS
) -> Floats:
    """The coded covariates of the samples that `load_predictors` gave. A gap gives NaN."""
    if not coding.names:
        return np.empty((len(samples), 0))
    if covariates is None:
        raise InputError(f"the model needs the covariates {listing(coding.covariates, 10)}")
    numbered = isinstance(samples, pd.RangeIndex)
    known = np.zeros(len(samples)) if numbered else pd.Series(0.0, samples)
    axes = open_axes(covariates, "covariates", None, options)
    pairing = align_samples(open_axes(known, "X", "rows", DEFAULTS), axes, options.match_ids)
    table = Table(pairing.second, "c")
    if pairing.count < len(samples):
        absent = samples.delete(pairing.first.positions[pairing.in_first])
        raise InputError(f"{table.grid.name} lacks the samples {listing(absent)}")
    if table.given_names is None and len(covariate_positions(table)) == len(coding.covariates):
        variables = covariate_positions(table)
    else:
        variables = table.find(coding.covariates, "covariate")
    rows = pairing.second.positions[pairing.in_second]
    by_name = dict(zip(coding.covariates, variables, strict=True))
    return coding.encode(read_covariates(table, rows, by_name, coding))
