"""Loading a study: opening the inputs, matching their samples and dropping the unusable ones."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, XysieveWarning, check_choice, listing
from xysieve.options import DEFAULTS, ReadOptions
from xysieve.study.cohort import Cohort, Input
from xysieve.study.covariates import NO_CODING, Coding, covariate_frame, covariate_lines
from xysieve.study.genome import common_variants
from xysieve.study.grid import NOWHERE
from xysieve.study.inputs import is_file_name, open_axes
from xysieve.study.matching import match_samples
from xysieve.study.plain import plain_study
from xysieve.study.stores import compact
from xysieve.study.study import Study, Variables
from xysieve.study.table import Table


def load_study(
    X: Any,
    Y: Any,
    covariates: Any = None,
    *,
    missing: str = "allow",
    by: str | None = None,
    options: ReadOptions = DEFAULTS,
) -> Study:
    """Read predictors, responses and covariates, and keep the samples that all of them have.

    Parameters
    ----------
    X, Y : array, sparse matrix, data frame, AnnData, Dask array, Table or path
        Labelled inputs are matched by sample id, and arrays by position.
    covariates : the same, or a list of names in Y's table, optional
    missing : {"allow", "error"}
        Whether to accept gaps in Y, and drop samples with no response or a missing covariate.
        The cells of X are not looked at, unless they are text.
    by : str, optional
        An annotation for `Study.split`, which is then never taken for a sample.
    options : ReadOptions
    """
    check_choice("missing", missing, ("allow", "error"))
    if (
        by is None
        and all(getattr(options, x) is None for x in ReadOptions.__dataclass_fields__)
        and (study := plain_study(X, Y, covariates, missing))
    ):
        return study
    x_axes = open_axes(X, "X", options.x_samples, options, by=by)
    plink = x_axes[0].grid.is_plink
    y_axes = open_axes(Y, "Y", options.y_samples, options, by=by, plink=plink)
    if options.id_column and not any(a[0].grid.label(options.id_column) for a in (x_axes, y_axes)):
        raise InputError(f"neither X nor Y has the id column {options.id_column!r}")
    cohort = Cohort.of(match_samples(x_axes, y_axes, options.match_ids))
    y = holder = cohort.y
    names = _covariate_names(covariates)
    lines = in_y = y.table.find(names, "covariate") if names else NOWHERE
    if covariates is not None and names is None:
        axes = open_axes(covariates, "covariates", None, options, plink=plink)
        holder = cohort.join(axes, x_axes, y_axes, options.match_ids)
        lines = holder.lines = covariate_lines(holder.table)
    y.lines = _response_lines(y.table, options.responses, in_y)
    frame = covariate_frame(holder.table, holder.samples, {holder.table.names[i]: i for i in lines})
    responses = y.table.values(y.samples, y.lines)
    kept = cohort.drop_incomplete(responses, frame, missing)
    return _assemble(cohort, responses[kept], frame[kept], in_y, options)


def _covariate_names(covariates: Any) -> list[str] | None:
    """The names, if covariates are given by name rather than as a table or as values."""
    if isinstance(covariates, str):
        return None if is_file_name(covariates) else [covariates]
    if isinstance(covariates, list | tuple | pd.Index) and all(
        isinstance(x, str) for x in covariates
    ):
        return list(covariates) if len(set(covariates)) == len(covariates) else None
    return None


def _response_lines(table: Table, wanted: Sequence[str] | None, covariates: Indices) -> Indices:
    if wanted is None:
        return np.setdiff1d(table.data_lines, covariates)
    lines = table.find(wanted, "response")
    if len(both := np.intersect1d(lines, covariates)):
        raise InputError(f"{listing(table.names[both])} cannot be both response and covariate")
    return lines


def _assemble(
    cohort: Cohort, Y: Floats, covariates: pd.DataFrame, in_y: Indices, options: ReadOptions
) -> Study:
    x, y, given = cohort.x, cohort.y, cohort.covariates
    source, count = x.table.source(x.samples, x.lines), len(x.lines)
    if options.maf is not None:
        common = common_variants(source, options.maf)
        source, x.lines = source.subset(columns=common), x.lines[common]
    _warn_of_text(x, NOWHERE)
    if options.responses is None:
        _warn_of_text(y, in_y)
    coding = Coding.learn(covariates) if covariates.shape[1] else NO_CODING
    readings = [x.reading(x.lines, rare=count - len(x.lines)), y.reading(np.append(y.lines, in_y))]
    return Study(
        X=source,
        Y=np.ascontiguousarray(Y),
        predictors=Variables("x", compact(x.lines), x.table),
        responses=Variables("y", compact(y.lines), y.table),
        readings=(*readings, given.reading(given.lines)) if given else tuple(readings),
        ids=cohort.ids,
        covariates=coding.encode(covariates) if coding.names else None,
        coding=coding,
        dropped_samples=cohort.dropped,
    )


def _warn_of_text(side: Input, in_use: Indices) -> None:
    """A file may hold anything, but a frame's categories were perhaps meant as variables."""
    table = side.table
    if table.grid.is_file or table.axis.flipped:
        return
    labels = [table.grid.label_at(line) for line in table.text_lines if line not in in_use]
    if names := [x.name for x in labels if x and not (x.names_samples or x.is_distinct)]:
        message = f"{side.role} has text columns, which are set apart: {listing(names)}"
        warnings.warn(message, XysieveWarning, stacklevel=4)
