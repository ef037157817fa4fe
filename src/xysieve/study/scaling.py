"""Putting a study's tables on the scales that are asked for, less their rarest features."""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError
from xysieve.design.codes import WithGapsForCodes, negative_codes
from xysieve.design.filters import Verdict
from xysieve.io.stores import as_indices, narrowed
from xysieve.options import ReadOptions
from xysieve.study.cohort import Input
from xysieve.study.study import Study, Variables
from xysieve.study.transforms import Labelled, Transform, prevalences

_ROUNDING = 1e-12  # a feature that lies on the threshold passes


def with_scaled_predictors(study: Study, in_use: Indices, options: ReadOptions) -> Study:
    """`in_use` are X's variables that are covariates or text, and so are no abundances."""
    kind, least = options.x_transform or "none", options.min_prevalence
    if (kind == "none" and least is None) or not study.X.shape[1]:
        return study
    predictors, filters = study.predictors, study.filters
    data = Labelled(study.X, predictors.table.grid.name, study.samples, predictors.names)
    if least:
        filters = filters.stopping(prevalences(data) < least - _ROUNDING, Verdict.MOSTLY_ZERO)
    elif kind == "clr":  # which would make a column of zeros follow the samples' mean logarithms
        filters = filters.stopping(prevalences(data) == 0, Verdict.ALL_ZERO)
    if kind == "none":
        return replace(study, filters=filters)
    if options.maf is not None:
        raise InputError(f"maf needs allele counts, which x_transform={kind!r} would change")
    columns = np.flatnonzero(~np.isin(as_indices(predictors.positions), in_use))
    if kind == "log" and study.filters.verdicts is not None:  # the others are never read
        columns = np.flatnonzero(study.filters.verdicts == Verdict.PASSES)
    if not len(columns):
        raise InputError(f"x_transform={kind!r} has no numeric predictor to transform")
    transform, sizing, with_gaps = Transform.learn(kind, data.only(columns))
    with_codes = data.only(columns[with_gaps]).with_codes() if len(with_gaps) else ()
    return replace(
        study,
        X=transform.of(study.X, transform.sizes(data.only(columns[sizing]))),
        filters=replace(filters, genotypes=False, ploidy=None),
        with_codes=(*study.with_codes, *with_codes),
        x_transform=transform,
        sizing=(predictors, columns[sizing]),
    )


def responses_of(y: Input, options: ReadOptions) -> Floats:
    """With NaN for a gap. Those that will be transformed are abundances, and never negative."""
    values = y.responses()
    if options.y_transform not in (None, "none") and (codes := negative_codes(values)).any():
        values[codes] = np.nan
        names = y.table.names[as_indices(y.variables)[codes.any(axis=0)]]
        y.with_codes = [*dict.fromkeys([*y.with_codes, *names])]
    return values


def with_scaled_responses(
    study: Study, y: Input, covariates: Indices, options: ReadOptions
) -> Study:
    """A sample's size comes from all features of Y's table, also if only some are responses."""
    kind, table = options.y_transform or "none", y.table
    if kind == "none":
        return study
    features = np.unique(as_indices(y.variables))
    if kind != "log":
        features = np.union1d(features, np.setdiff1d(table.feature_positions, covariates))
    source = WithGapsForCodes(table.source(y.samples, features))  # a code is no part of a total
    data = Labelled(source, table.grid.name, study.samples, table.names[features])
    transform, sizing, _ = Transform.learn(kind, data)
    Y = transform.applied(transform.sizes(data.only(sizing)), study.Y)
    if kind == "clr":  # what is never present stays constant
        absent = ~(study.Y > 0).any(axis=0)
        Y[:, absent] = study.Y[:, absent]
    kept = _prevalent(study.Y, options.min_prevalence or 0)
    x_reading, reading, *others = study.readings
    reading = replace(reading, mostly_zero=tuple(study.response_names.delete(kept)))
    return replace(
        study,
        Y=np.ascontiguousarray(Y[:, kept]),
        responses=Variables(table, narrowed(study.responses.positions, kept)),
        readings=(x_reading, reading, *others),
        y_transform=transform,
    )


def _prevalent(Y: Floats, least: float) -> Indices:
    if not len(kept := np.flatnonzero((Y > 0).mean(axis=0) >= least - _ROUNDING)):
        raise InputError(
            f"no response is present in {least:.0%} of the samples: lower min_prevalence"
        )
    return kept
