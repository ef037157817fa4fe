"""Which few regressors stand in for X when the responses are given their roles.

Predictors that were picked for their fit to Y would make noise look dynamic. Each route here
avoids that: by a family-wise cut, by ignoring Y, or by testing on other samples.
"""

from dataclasses import dataclass, field, replace
from math import ceil, log
from numbers import Integral

import numpy as np
from scipy.linalg import eigh

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import counted, listing
from xysieve.core.linalg import canonical_order, independent_columns, unit_columns
from xysieve.core.memory import require_memory
from xysieve.prediction.lasso import fit_predictor, spreads, top_rule
from xysieve.results.screening import Screening
from xysieve.screening import Sieve, filled
from xysieve.study import Study

ROUTES = ("auto", "screen", "pca", "lasso", "none")
_CELLS_AT_ONCE = 2**22
_VARIANCE_SHARE = 0.8


@dataclass(frozen=True)
class Reduction:
    """Regressors without gaps, on the samples that may be used to test them."""

    route: str
    values: Floats  # (n, k), on all samples
    names: list[str]
    rows: Indices
    notes: list[str] = field(default_factory=list)


def reduce_predictors(
    screening: Screening, sieve: Sieve, route: str, components: float | None
) -> Reduction:
    study = screening.study
    n, p = study.X.shape
    if route == "auto":
        route = "pca" if components is not None else "none" if p <= n / 4 else "screen"
    usable = np.flatnonzero(np.isfinite(screening.sieved.table.fair))
    if route == "none":
        return as_they_are(study, usable)
    if route == "pca":
        return _principal_components(study, usable, components)
    if route == "lasso":
        return _picked_on_one_half(study, sieve)
    significant = screening.sieved.significant
    assert significant is not None
    best_first = screening.ranking[significant[screening.ranking]]
    return _best_independent(study, best_first, canonical_order(study.Y), "screen")


def _basis(study: Study) -> Floats:
    n = len(study.Y)
    return (
        np.empty((n, 0)) if study.covariates is None else independent_columns(study.covariates)[1]
    )


def as_they_are(study: Study, columns: Indices, route: str = "none") -> Reduction:
    n = len(study.Y)
    require_memory(32 * n * len(columns), "taking X as it is", "use reduce='pca'")
    values, notes = study.X.take(columns), []
    if gaps := int(np.isnan(values).sum()):
        values = filled(values.T, _basis(study), ranked=False).T
        notes.append(
            f"For the roles, {counted(gaps, 'missing cell')} of the predictors took typical "
            "values. The intervals do not allow for that."
        )
    names = [*map(str, study.predictor_names[columns])]
    return Reduction(route, values, names, canonical_order(study.Y), notes)


def _best_independent(study: Study, best_first: Indices, rows: Indices, route: str) -> Reduction:
    """At most ⌈n/log n⌉ of the candidates, less those that better ones explain."""
    n, basis = len(rows), _basis(study)
    most = max(min(ceil(n / log(n)), (n - basis.shape[1] - 1) // 2), 0)
    candidates = as_they_are(study, best_first[: 10 * most])
    given = independent_columns(basis[rows])[1]
    kept, _ = independent_columns(candidates.values[rows], given, most)
    reduction = replace(as_they_are(study, best_first[kept], route), rows=rows)
    examined = kept.max(initial=0) if len(kept) == most else len(candidates.names)
    if len(skipped := np.setdiff1d(np.arange(examined), kept)):
        names = listing(study.predictor_names[best_first[skipped]])
        reduction.notes.append(
            f"Left out of the roles, as collinear with better predictors: {names}."
        )
    if len(kept) == most < len(best_first):
        reduction.notes.append(
            f"The roles use the best {most:,} of {counted(len(best_first), 'candidate')}, "
            f"as many as {counted(n, 'sample')} can bear."
        )
    return reduction


def _picked_on_one_half(study: Study, sieve: Sieve) -> Reduction:
    rng = np.random.default_rng(sieve.settings.random_state)
    testing, picking = np.array_split(rng.permutation(canonical_order(study.Y)), 2)
    screening = replace(sieve, settings=top_rule(sieve.settings, len(picking)))
    fit, _ = fit_predictor(sieve, picking, screening.selected_on(np.sort(picking)))
    sizes = np.linalg.norm(fit.coef / spreads(study.Y[picking])[:, None], axis=0)
    sizes *= spreads(study.X.take(fit.columns)[picking])
    reduction = _best_independent(study, fit.columns[np.argsort(-sizes)], testing, "lasso")
    reduction.notes.append(
        f"The lasso picked the predictors on {counted(len(picking), 'sample')}. "
        f"Roles and coefficients come from the other {len(testing):,}."
    )
    return reduction


def _principal_components(study: Study, columns: Indices, wanted: float | None) -> Reduction:
    """Components of the standardised predictors, from the smaller of the two Gram matrices."""
    n, p, basis = len(study.Y), len(columns), _basis(study)
    if not p:
        return as_they_are(study, columns, "pca")
    require_memory(32 * n * min(n, p), "reduce='pca'", "use reduce='screen'")

    def standardised(part: Indices) -> Floats:
        return unit_columns(filled(study.X.take(part).T, basis, ranked=False).T)

    if p <= n:
        unit = standardised(columns)
        variances, loadings = eigh(unit.T @ unit)
        scores = unit @ loadings
    else:
        parts = map(standardised, np.array_split(columns, min(1 + n * p // _CELLS_AT_ONCE, p)))
        variances, scores = eigh(sum(unit @ unit.T for unit in parts))
        scores *= np.sqrt(np.maximum(variances, 0))
    variances, scores = variances[::-1], scores[:, ::-1]
    shares = np.cumsum(variances) / p
    if isinstance(wanted, Integral):
        count = int(wanted)
    else:
        count = int(np.searchsorted(shares, (wanted or _VARIANCE_SHARE) - 1e-12)) + 1
        count = count if wanted else min(count, max(n // 4, 1))
    count = min(count, int((variances > 1e-10 * variances[0]).sum()))
    scores = scores[:, :count] * np.sqrt(n - 1)
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(count)])
    note = (
        f"The roles use {counted(count, 'principal component')} of the standardised predictors, "
        f"with {shares[count - 1]:.0%} of their variance."
    )
    names = [f"PC{k}" for k in range(1, count + 1)]
    return Reduction("pca", scores, names, canonical_order(study.Y), [note])
