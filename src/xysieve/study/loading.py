"""Loading a study: opening the inputs, matching their samples and dropping the unusable ones."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, XysieveWarning, check_choice, listing
from xysieve.io.stores import Selection, compact, indexer, without
from xysieve.io.wanted import Wanted
from xysieve.options import DEFAULTS, ReadOptions
from xysieve.study.align.search import align_samples
from xysieve.study.cohort import Cohort, Input
from xysieve.study.covariates import Coding, Covariates
from xysieve.study.filtering import filters_of
from xysieve.study.gathering import added_up, genotyped_ids, tables_and_names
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
    genotyped = genotyped_ids(x_axes)
    y_axes = open_axes(Y, "Y", options.y_samples, options, by, genotyped)
    if options.id_column and not any(a[0].grid.label(options.id_column) for a in (x_axes, y_axes)):
        raise InputError(f"neither X nor Y has the id column {options.id_column!r}")
    cohort = Cohort.of(align_samples(x_axes, y_axes, options.match_ids))
    only = options.only_samples
    cohort.check_samples(None if only is None else Wanted.of(only, options.encoding))
    tables, names = tables_and_names(covariates)
    for table in tables:
        axes = open_axes(table, "covariates", None, options, genotyped=genotyped)
        cohort.join(axes, x_axes, y_axes, options.match_ids)
    for name in names:
        cohort.pick(name)
    y = cohort.y
    y.variables = _response_positions(y.table, options.responses, cohort.covariates_in(y))
    columns, responses = added_up([x.covariates() for x in cohort.covariates]), y.responses()
    kept = indexer(compact(np.flatnonzero(cohort.drop_incomplete(responses, columns, missing))))
    columns = {name: column[kept] for name, column in columns.items()}
    return _assemble(cohort, responses[kept], columns, len(tables), options)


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
    cohort: Cohort, Y: Floats, covariates: Covariates, tables: int, options: ReadOptions
) -> Study:
    x, y = cohort.x, cohort.y
    source, predictors = (
        x.table.source(x.samples, x.variables),
        Variables(x.table, compact(x.variables)),
    )
    in_x, in_y = cohort.covariates_in(x), cohort.covariates_in(y)
    _warn_of_text(x, in_x)
    if options.responses is None:
        _warn_of_text(y, in_y)
    coding = Coding.learn(covariates)
    readings = [
        side.reading(cohort.covariates_in(side)) for side in (x, y, *cohort.covariates[:tables])
    ]
    return Study(
        X=source,
        Y=np.ascontiguousarray(Y),
        predictors=predictors,
        responses=Variables(y.table, compact(y.variables)),
        readings=tuple(readings),
        samples=cohort.ids,
        covariates=coding.encode(covariates) if coding.names else None,
        coding=coding,
        dropped_samples=cohort.dropped,
        filters=filters_of(predictors, x.samples, in_x, options),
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
