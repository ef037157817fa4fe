"""`analyze`: screen the predictors, give the responses their roles, and fit a predictor."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from xysieve.core.errors import InputError, NothingToTest, counted
from xysieve.core.threads import single_blas_thread
from xysieve.design.codes import blank_codes
from xysieve.design.data import Data
from xysieve.design.dependence.mixed import Shares
from xysieve.design.gaps import medians
from xysieve.options import AnalyzeOptions, ResponsesOptions, is_word
from xysieve.pipeline.counts import refuse_ambiguous_counts
from xysieve.pipeline.points import best_points
from xysieve.pipeline.predict import fit_model
from xysieve.pipeline.reduction import Reduction, as_they_are, reduce_predictors
from xysieve.pipeline.roles import assign_roles, roles_by_name
from xysieve.pipeline.screen import data_of, screen_study, study_of
from xysieve.prediction.blend import Blend
from xysieve.prediction.linear import LinearMap
from xysieve.results.analysis import Analysis
from xysieve.results.dependence import dependence_notes, kinship_source, share_table
from xysieve.results.findings import by_reason, code_notes, set_aside_notes, wild_notes
from xysieve.results.grouped import GroupedAnalysis
from xysieve.results.model import Model
from xysieve.results.record import Record, stated
from xysieve.results.screening import Screening
from xysieve.results.summary_stats.folder import SummaryFolder
from xysieve.roles.result import ResponseFit
from xysieve.screening.engine.scorer import BadCell
from xysieve.screening.responses import FEWEST_SAMPLES
from xysieve.screening.scan import kinship_of_genome
from xysieve.study import Study

Chosen = TypeVar("Chosen", bound=ResponsesOptions)


def analyze_inputs(
    X: Any, Y: Any, options: AnalyzeOptions, summaries: SummaryFolder | None = None
) -> Analysis | GroupedAnalysis:
    """The whole job, for each group if there are any."""
    study, options = _load(X, Y, replace(options, pvalues=True), by := options.by)
    if by is None:
        return _analyze_study(study, data_of(study, options), options, summaries)
    return _analyze_groups(study, by, options, summaries)


def _analyze_groups(
    study: Study, by: str, options: AnalyzeOptions, summaries: SummaryFolder | None
) -> GroupedAnalysis:
    """Each group by itself, but for the kinship, which the whole of X gives."""
    parts, groups, unusable = study.split(by), {}, []
    columns, quiet = study.predictors_by(by), replace(options, progress=None)
    with single_blas_thread():
        kinship = kinship_of_genome(data_of(study, options), options)
    for done, (name, part) in enumerate(parts.items(), 1):
        try:
            own = kinship.among(columns[name]) if kinship else None
            data = replace(data_of(part, options), genome_kinship=own)
            groups[name] = _analyze_study(part, data, quiet, summaries)
        except NothingToTest as reason:
            unusable.append(f"{by} {name}, where {reason}")
        if options.progress:
            options.progress("Groups", done, len(parts))
    if not groups:
        raise NothingToTest(f"no group can be analysed, such as {unusable[0]}")
    return GroupedAnalysis(by, groups, [f"Left out: {x}." for x in study.left_out(by) + unusable])


def _analyze_study(
    study: Study, data: Data, options: AnalyzeOptions, summaries: SummaryFolder | None
) -> Analysis:
    with single_blas_thread():
        screening = screen_study(study, options, data, summaries)
        data = screening.selection.data.in_families()
        reduction = reduce_predictors(screening, data, options)
        fit, responses, coefficients, effects = assign_roles(
            study, data, reduction, options, screening.variance_shares
        )
        blend = fit_model(data, options)
    responses.insert(responses.columns.get_loc("note") + 1, "held_out_r2", blend.r_squared)
    unused = screening.set_aside_predictors
    settings = stated(options, method=options.statistic)
    record = _record(study, data, settings, reduction, fit, unused, screening, blend)
    tables = screening.to_frame(), responses, coefficients, screening.correlations
    details = screening.signals, screening.pairs, effects, best_points(screening)
    return Analysis(*tables, record, Model.of(study, blend.model), *details)


def analyze_responses(X: Any, Y: Any, options: ResponsesOptions) -> Analysis:
    """Response selection alone, on X as it is. The model holds the estimated coefficients."""
    if is_word(options.kinship, "estimate"):
        raise InputError(
            "a few predictors cannot show a kinship: give a matrix, or use 'xysieve run'"
        )
    study, options = _load(X, Y, options)
    data, names = data_of(study, options).in_families(), study.predictor_names
    data = data.with_gaps_for_codes()
    census = study.filters.census_of(data.X)
    values = study.X.take(passed := np.flatnonzero(census.verdicts == 0))
    with_codes = names[passed[blank_codes(values.T)]]
    study = replace(study, with_codes=(*study.with_codes, *with_codes))
    try:
        BadCell.refuse(values, complete=options.missing == "error")
    except BadCell as cell:
        raise cell.named(study.readings[0].file, study.samples, names[passed]) from None
    sparse = 2 * np.isnan(values).sum(axis=0) > len(values)
    reduction = as_they_are(data, names, columns := passed[~sparse])
    q, shares = data.Y.shape[1], Shares.of_scores(data.adjustment, data.Y)
    table = share_table(data.adjustment, shares, np.arange(q), q)
    fit, responses, coefficients, effects = assign_roles(study, data, reduction, options, table)
    used = fit.coef.any(axis=0)
    fill = medians(values[:, ~sparse][:, used])
    model = LinearMap(columns[used], fill, fit.coef[:, used], fit.covariate_coef, fit.intercept)
    unused = {j: why for why, some in census.set_aside().items() for j in some.tolist()}
    unused |= dict.fromkeys(passed[sparse].tolist(), "more than half missing")
    settings = stated(options, reduce="none", components=None)
    record = _record(study, data, settings, reduction, fit, by_reason(names, unused))
    tables = pd.DataFrame(), responses, coefficients, pd.DataFrame()
    return Analysis(*tables, record, Model.of(study, model), effects=effects)


def _load(X: Any, Y: Any, options: Chosen, by: str | None = None) -> tuple[Study, Chosen]:
    """The study, and the options with any known roles put under the responses' names."""
    study = study_of(X, Y, options, by)
    refuse_ambiguous_counts(study, options)
    n, c = len(study.Y), len(study.coding.names)
    if n < (needed := FEWEST_SAMPLES + c):
        given = f" with {counted(c, 'covariate column')}" if c else ""
        raise InputError(
            f"too few samples: {counted(n, 'sample')}, and an analysis{given} needs {needed}"
        )
    return study, replace(options, roles=roles_by_name(options.roles, study.response_names))


def _record(
    study: Study,
    data: Data,
    settings: dict[str, Any],
    reduction: Reduction,
    fit: ResponseFit,
    unused_predictors: dict[str, list[str]],
    screening: Screening | None = None,
    blend: Blend | None = None,
) -> Record:
    names = study.response_names
    notes = screening.notes if screening else set_aside_notes("predictor", unused_predictors)
    unscreened = screening.selection.scorer.set_aside if screening else {}
    others = {j: why for j, why in fit.set_aside_responses.items() if j not in unscreened}
    for noun, reasons in [
        ("response", by_reason(names, others)),
        ("predictor", by_reason(pd.Index(reduction.names), fit.set_aside_predictors)),
    ]:
        notes += [f"For the roles: {x[0].lower()}{x[1:]}" for x in set_aside_notes(noun, reasons)]
    notes += wild_notes(
        "the roles",
        predictor=pd.Index(reduction.names)[fit.wild_predictors],
        response=names[fit.wild_responses],
        covariate=pd.Index(study.coding.names)[fit.wild_covariates],
    )
    if blend:
        notes += wild_notes(
            "prediction",
            predictor=study.predictor_names[blend.wild_predictors],
            response=names[blend.wild_responses],
            covariate=pd.Index(study.coding.names)[blend.wild_covariates],
        )
    notes += study.notes
    if not screening:
        notes += code_notes([*study.with_codes]) + dependence_notes(study, data.adjustment)
    return Record(
        settings=settings,
        inputs=study.readings,
        samples_used=[*map(str, study.samples)],
        samples_dropped=study.dropped_samples,
        covariates=list(study.coding.names),
        set_aside_predictors=unused_predictors,
        set_aside_responses=by_reason(names, unscreened | fit.set_aside_responses),
        shrinkage=float(screening.shrinkage) if screening else 0.0,
        reduce=reduction.route,
        regressors=reduction.names,
        ancillaries={str(names[j]): [*map(str, names[fit.ancillaries[j]])] for j in fit.dynamic},
        penalties={name: float(value) for name, value in fit.penalties.items()},
        validation=blend.validation if blend else None,
        subjects=len(data.adjustment.subjects.sizes) if data.adjustment.subjects else None,
        kinship=kinship_source(data.adjustment),
        inflation=screening.inflation if screening else None,
        notes=[*notes, *reduction.notes, *(fit.notes if reduction.names else ())],
    )
