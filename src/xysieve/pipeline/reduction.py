"""Which few regressors stand in for X when the responses are given their roles.

Predictors that were picked for their fit to Y would make noise look dynamic. Each route here
avoids that: by a family-wise cut, by ignoring Y, or by testing on other samples.
"""

from dataclasses import dataclass, field, replace
from math import ceil, log
from numbers import Integral

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import counted, listing
from xysieve.core.linalg import independent_columns, unit_columns
from xysieve.core.memory import require_memory
from xysieve.design.data import Data
from xysieve.design.evidence import Evidence
from xysieve.design.filters import Verdict
from xysieve.options import AnalyzeOptions
from xysieve.pipeline.predict import lasso_choice
from xysieve.results.screening import Screening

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
    evidence: Evidence | None = None  # if a screen picked them


def reduce_predictors(screening: Screening, data: Data, options: AnalyzeOptions) -> Reduction:
    route, names = options.reduce, screening.study.predictor_names
    if route == "auto":
        p = np.count_nonzero(screening.selection.census.verdicts == Verdict.PASSES)
        # An experiment's levels stay together, so that each is compared with its reference.
        are_few = p <= max(
            data.adjustment.effective_n / 4, len(screening.study.predictors.coding.names)
        )
        route = "pca" if options.components is not None else "none" if are_few else "screen"
    usable = np.flatnonzero(np.isfinite(screening.selection.table.rank_key))
    if route == "none" or not len(usable):
        return as_they_are(data, names, usable, route)
    if route == "pca":
        return _principal_components(data, usable, options.components)
    if route == "lasso":
        return _picked_on_one_half(data, names, options)
    if options.response_method == "lasso":  # which fits all responses on the same predictors
        return _best_independent(data, names, screening.links.leads, data.resampler.order, route)
    leads = as_they_are(data, names, screening.links.leads, "screen")
    return replace(leads, evidence=screening.links.evidence() if leads.names else None)


def as_they_are(data: Data, names: pd.Index, columns: Indices, route: str = "none") -> Reduction:
    n = data.n
    require_memory(32 * n * len(columns), "taking X as it is", "use reduce='pca'")
    values, notes = data.X.take(columns), []
    if gaps := int(np.isnan(values).sum()):
        values = data.adjustment.filled(values)
        notes.append(
            f"For the roles, {counted(gaps, 'missing cell')} of the predictors took typical "
            "values. The intervals do not allow for that."
        )
    return Reduction(route, values, [*map(str, names[columns])], data.resampler.order, notes)


def _best_independent(
    data: Data, names: pd.Index, best_first: Indices, rows: Indices, route: str
) -> Reduction:
    """At most ⌈n/log n⌉ of the candidates, less those that better ones explain."""
    n = len(rows)
    most = max(min(ceil(n / log(n)), (n - data.adjustment.rank - 1) // 2), 0)
    candidates = as_they_are(data, names, best_first[: 10 * most])
    given = data.adjustment.on(rows).basis
    kept, _ = independent_columns(candidates.values[rows], given, most)
    reduction = replace(as_they_are(data, names, best_first[kept], route), rows=rows)
    examined = kept.max(initial=0) if len(kept) == most else len(candidates.names)
    if len(skipped := np.setdiff1d(np.arange(examined), kept)):
        collinear = listing(names[best_first[skipped]])
        reduction.notes.append(
            f"Left out of the roles, as collinear with better predictors: {collinear}."
        )
    if len(kept) == most < len(best_first):
        reduction.notes.append(
            f"The roles use the best {most:,} of {counted(len(best_first), 'candidate')}, "
            f"as many as {counted(n, 'sample')} can bear."
        )
    return reduction


def _picked_on_one_half(data: Data, names: pd.Index, options: AnalyzeOptions) -> Reduction:
    picking, testing = data.resampler.halves()
    picked = lasso_choice(data.on(picking), options)
    reduction = _best_independent(data, names, picked, testing, "lasso")
    reduction.notes.append(
        f"The lasso picked the predictors on {counted(len(picking), 'sample')}. "
        f"Roles and coefficients come from the other {len(testing):,}."
    )
    return reduction


def _principal_components(data: Data, columns: Indices, wanted: float | None) -> Reduction:
    """Components of the standardised predictors, from the smaller of the two Gram matrices."""
    n, p = data.n, len(columns)
    require_memory(32 * n * min(n, p), "reduce='pca'", "use reduce='screen'")

    def standardised(part: Indices) -> Floats:
        return unit_columns(data.adjustment.filled(data.X.take(part)))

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
        count = count if wanted else min(count, max(data.adjustment.effective_n // 4, 1))
    count = min(count, int((variances > 1e-10 * variances[0]).sum()))
    scores = scores[:, :count] * np.sqrt(n - 1)
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(count)])
    note = (
        f"The roles use {counted(count, 'principal component')} of the standardised predictors, "
        f"with {shares[count - 1]:.0%} of their variance."
    )
    names = [f"PC{k}" for k in range(1, count + 1)]
    return Reduction("pca", scores, names, data.resampler.order, [note])
