"""Loading a study: opening the inputs, matching their samples and dropping the unusable ones."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, XysieveWarning, check_choice, listing
from xysieve.io.registry import is_file_name
from xysieve.io.stores import NOWHERE, Selection, as_indices, compact, indexer, narrowed, without
from xysieve.options import DEFAULTS, ReadOptions
from xysieve.study.align.search import align_samples
from xysieve.study.cohort import Cohort, Input
from xysieve.study.covariates import Coding, Covariates, read_covariates
from xysieve.study.genome import common_variants
from xysieve.study.study import Study, Variables
from xysieve.study.table import Table, open_axes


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

    The arguments are those of `analyze`. The annotation `by` is never taken for a sample. The cells
    of X are not looked at, unless they are text.
    """
    check_choice("missing", missing, ("allow", "error"))
    x_axes = open_axes(X, "X", options.x_samples, options, by=by)
    plink = x_axes[0].grid.is_plink
    y_axes = open_axes(Y, "Y", options.y_samples, options, by=by, plink=plink)
    if options.id_column and not any(a[0].grid.label(options.id_column) for a in (x_axes, y_axes)):
        raise InputError(f"neither X nor Y has the id column {options.id_column!r}")
    cohort = Cohort.of(align_samples(x_axes, y_axes, options.match_ids))
    y, names = cohort.y, _covariate_names(covariates)
    in_y = y.table.find(names, "covariate") if names else NOWHERE
    given = cohort.covariates = replace(y, variables=in_y)
    if covariates is not None and names is None:
        axes = open_axes(covariates, "covariates", None, options, plink=plink)
        given = cohort.join(axes, x_axes, y_axes, options.match_ids)
    y.variables = _response_positions(y.table, options.responses, in_y)
    by_name = {given.table.names[position]: position for position in given.variables}
    columns = read_covariates(given.table, given.samples, by_name)
    responses = y.table.finite_values(y.samples, y.variables, "response")
    kept = indexer(compact(np.flatnonzero(cohort.drop_incomplete(responses, columns, missing))))
    columns = {name: column[kept] for name, column in columns.items()}
    return _assemble(cohort, responses[kept], columns, in_y, options)


def _covariate_names(covariates: Any) -> list[str] | None:
    """The names, if covariates are given by name rather than as a table or as values."""
    if isinstance(covariates, str):
        return None if is_file_name(covariates) else [covariates]
    if not isinstance(covariates, list | tuple | pd.Index):
        return None
    are_names = all(isinstance(x, str) for x in covariates) and pd.Index(covariates).is_unique
    return list(covariates) if are_names else None


def _response_positions(
    table: Table, wanted: Sequence[str] | None, covariates: Indices
) -> Selection:
    if wanted is None:
        return without(table.feature_positions, covariates)
    variables = table.find(wanted, "response")
    if len(both := np.intersect1d(variables, covariates)):
        raise InputError(f"{listing(table.names[both])} cannot be both response and covariate")
    return variables


def _assemble(
    cohort: Cohort, Y: Floats, covariates: Covariates, in_y: Indices, options: ReadOptions
) -> Study:
    x, y, given = cohort.x, cohort.y, cohort.covariates
    source, count = x.table.source(x.samples, x.variables), len(x.variables)
    if options.maf is not None:
        common = common_variants(source, options.maf)
        source, x.variables = source.subset(columns=common), narrowed(x.variables, common)
    _warn_of_text(x, NOWHERE)
    if options.responses is None:
        _warn_of_text(y, in_y)
    coding = Coding.learn(covariates)
    readings = [x.reading(x.variables, rare=count - len(x.variables))]
    readings += [y.reading(np.append(as_indices(y.variables), in_y))]
    if given and given.role == "covariates":
        readings.append(given.reading(given.variables))
    return Study(
        X=source,
        Y=np.ascontiguousarray(Y),
        predictors=Variables(x.table, compact(x.variables)),
        responses=Variables(y.table, compact(y.variables)),
        readings=tuple(readings),
        samples=cohort.ids,
        covariates=coding.encode(covariates) if coding.names else None,
        coding=coding,
        dropped_samples=cohort.dropped,
    )


def _warn_of_text(side: Input, in_use: Indices) -> None:
    """A file may hold anything, but a frame's categories were perhaps meant as variables."""
    table = side.table
    if table.grid.is_file or table.axis.flipped or not len(table.text_variables):
        return
    labels = map(table.grid.label_at, np.setdiff1d(table.text_variables, in_use))
    if names := [x.name for x in labels if x and not (x.names_samples or x.is_distinct)]:
        message = f"{side.role} has text columns, which are set apart: {listing(names)}"
        warnings.warn(message, XysieveWarning, stacklevel=4)
