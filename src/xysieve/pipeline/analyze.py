"""`analyze`: screen the predictors, give the responses their roles, and fit a predictor."""

from dataclasses import asdict, replace
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from xysieve.core.errors import InputError, counted, listing
from xysieve.core.linalg import is_constant
from xysieve.core.threads import single_blas_thread, thread_count
from xysieve.design.resampling import seed_from
from xysieve.pipeline.reduction import Reduction, as_they_are, reduce_predictors
from xysieve.pipeline.roles import RoleSettings, assign_roles, roles_by_name
from xysieve.prediction.lasso import fit_predictor, medians, top_rule
from xysieve.results.analysis import Analysis
from xysieve.results.grouped import GroupedAnalysis
from xysieve.results.model import Coefficients, Model
from xysieve.results.record import Record, Validation
from xysieve.results.screening import Screening, by_reason, screen_study, set_aside_notes
from xysieve.roles import Penalties, ResponseFit
from xysieve.screening import BadCell, Progress, Settings, Sieve, Workers
from xysieve.study import ReadOptions, Study, load_study

FEWEST_SAMPLES = 10


@overload
def analyze(X: Any, Y: Any, *, by: None = None, **options: Any) -> Analysis: ...
@overload
def analyze(X: Any, Y: Any, *, by: str, **options: Any) -> GroupedAnalysis: ...
def analyze(
    X: Any,
    Y: Any,
    *,
    by: str | None = None,
    covariates: Any = None,
    reduce: Literal["auto", "screen", "pca", "lasso", "none"] = "auto",
    components: float | None = None,
    response_method: Literal["stepwise", "lasso"] = "stepwise",
    response_fdr: float = 0.05,
    roles: Any = None,
    penalties: Penalties | None = None,
    bootstrap: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    random_state: int | np.random.Generator | None = 0,
    progress: Progress | None = None,
    **options: Any,
) -> Analysis | GroupedAnalysis:
    """Find the predictors that matter and the responses that react, and fit a model to predict.

    Parameters
    ----------
    X, Y, covariates, n_jobs, scheduler, random_state, progress, **options
        As in `screen`. P-values are always computed.
    by : str, optional
        An annotation that X and Y share, such as the chromosome. Each of its values is analysed
        by itself, and the result is a `GroupedAnalysis`.
    reduce : {"auto", "screen", "pca", "lasso", "none"}
        What the responses are regressed on to find their roles: the predictors that pass the
        family-wise cut, principal components, a lasso's choice on the other half of the samples,
        or all of X. "auto" is "none" if p ≤ n/4, else "screen".
    components : int or float, optional
        How many principal components, or what share of the variance. By default 80%, or n/4
        components if that is fewer.
    response_method : {"stepwise", "lasso"}
    response_fdr : float
        The false discovery rate among the dynamic responses, for "stepwise".
    roles : mapping, sequence or path, optional
        Known roles, by name or in Y's order, or a table with the columns ``response`` and ``role``.
    penalties : Penalties, optional
        For ``response_method="lasso"``. Those left out are tuned.
    bootstrap : int
        Resample the residuals so many times, to give the frequency of each role.
    """
    screening = {name: options.pop(name) for name in Settings.__dataclass_fields__ & options.keys()}
    settings = replace(Settings(**screening), pvalues=True, random_state=seed_from(random_state))
    plan = RoleSettings(
        reduce, components, response_method, response_fdr, None, penalties, bootstrap
    )
    workers, reading = Workers(thread_count(n_jobs), scheduler, progress), ReadOptions(**options)
    study = load_study(X, Y, covariates, missing=settings.missing, by=by, options=reading)
    _require_samples(study)
    plan = replace(plan, roles=roles_by_name(roles, study.response_names))
    stated = _plain(asdict(settings) | asdict(plan) | asdict(reading) | {"by": by})
    if by is None:
        return _analyze_study(study, settings, plan, workers, stated)

    parts, groups, notes = study.split(by), {}, [f"Left out: {x}." for x in study.left_out(by)]
    for done, (name, part) in enumerate(parts.items(), 1):
        if not is_constant(part.Y).all():
            groups[name] = _analyze_study(
                part, settings, plan, replace(workers, progress=None), stated
            )
        else:
            notes.append(f"Left out: {by} {name}, in which no response varies.")
        if progress:
            progress("Groups", done, len(parts))
    if not groups:
        raise InputError("no response can be used: all are constant")
    return GroupedAnalysis(by, groups, notes)


def analyze_responses(
    X: Any,
    Y: Any,
    plan: RoleSettings,
    *,
    covariates: Any = None,
    roles: Any = None,
    missing: str = "allow",
    random_state: int = 0,
    **options: Any,
) -> Analysis:
    """Response selection alone, on X as it is. The model holds the estimated coefficients."""
    Settings(missing=missing, random_state=random_state)
    reading = ReadOptions(**options)
    study = load_study(X, Y, covariates, missing=missing, options=reading)
    _require_samples(study)
    plan = replace(plan, reduce="none", roles=roles_by_name(roles, study.response_names))
    values = study.X.take(np.arange(study.X.shape[1]))
    if (bad := ~np.isfinite(values) if missing == "error" else np.isinf(values)).any():
        row, column = np.argwhere(bad)[0]
        cell = BadCell(row, column, np.isinf(values[row, column]))
        raise cell.named(study.readings[0].file or "X", study.samples, study.predictor_names)
    sparse = 2 * np.isnan(values).sum(axis=0) > len(values)
    reduction = as_they_are(study, columns := np.flatnonzero(~sparse))
    fit, responses, coefficients = assign_roles(study, reduction, plan, random_state)
    used = fit.coef.any(axis=0)
    fill = medians(values[:, columns[used]])
    model = Coefficients(columns[used], fill, fit.coef[:, used], fit.covariate_coef, fit.intercept)
    stated = asdict(plan) | asdict(reading) | {"missing": missing, "random_state": random_state}
    unused = dict.fromkeys(np.flatnonzero(sparse).tolist(), "more than half missing")
    record = _record(
        study, _plain(stated), reduction, fit, by_reason(study.predictor_names, unused)
    )
    return Analysis(
        pd.DataFrame(), responses, coefficients, pd.DataFrame(), record, Model.of(study, model)
    )


def _require_samples(study: Study) -> None:
    n, c = len(study.Y), len(study.coding.names)
    if n < (needed := FEWEST_SAMPLES + 2 * c):
        given = f" with {counted(c, 'covariate column')}" if c else ""
        raise InputError(
            f"too few samples: {counted(n, 'sample')}, and an analysis{given} needs {needed}"
        )


def _plain(settings: Any) -> Any:
    """As JSON would give them back."""
    if isinstance(settings, dict):
        return {name: _plain(value) for name, value in settings.items()}
    if isinstance(settings, float) and not np.isfinite(settings):
        return str(settings)
    return np.asarray(settings).tolist() if isinstance(settings, tuple | np.generic) else settings


def _analyze_study(
    study: Study, settings: Settings, plan: RoleSettings, workers: Workers, stated: dict[str, Any]
) -> Analysis:
    with single_blas_thread():
        screening = screen_study(study, settings, workers)
        sieve = Sieve(study.X, study.Y, study.covariates, settings, workers)
        reduction = reduce_predictors(screening, sieve, plan.reduce, plan.components)
        fit, responses, coefficients = assign_roles(study, reduction, plan, settings.random_state)
        top = screening.ranking[: top_rule(settings, len(study.Y)).keep]
        top = top[np.isfinite(screening.sieved.table.fair[top])]
        lasso, validation = fit_predictor(sieve, np.arange(len(study.Y)), top)
    model = Model.of(study, lasso)
    record = _record(
        study, stated, reduction, fit, screening.set_aside_predictors, screening, validation
    )
    return Analysis(
        screening.to_frame(), responses, coefficients, screening.correlations, record, model
    )


def _record(
    study: Study,
    stated: dict[str, Any],
    reduction: Reduction,
    fit: ResponseFit,
    unused_predictors: dict[str, list[str]],
    screening: Screening | None = None,
    validation: Validation | None = None,
) -> Record:
    names = study.response_names
    notes = screening.notes if screening else set_aside_notes("predictor", unused_predictors)
    unscreened = screening.sieved.scorer.set_aside if screening else {}
    others = {j: why for j, why in fit.set_aside_responses.items() if j not in unscreened}
    for noun, reasons in [
        ("response", by_reason(names, others)),
        ("predictor", by_reason(pd.Index(reduction.names), fit.set_aside_predictors)),
    ]:
        notes += [f"For the roles: {x[0].lower()}{x[1:]}" for x in set_aside_notes(noun, reasons)]
    if study.coding.redundant:
        notes.append(f"Left out as redundant covariates: {listing(study.coding.redundant)}.")
    return Record(
        settings=stated,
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
        validation=validation,
        notes=[*notes, *reduction.notes, *(fit.notes if reduction.names else ())],
    )
