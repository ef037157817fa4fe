"""Response selection from end to end: test, find the roles, estimate."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import NothingToTest, counted
from xysieve.core.linalg import is_constant, unit_columns
from xysieve.core.threads import single_blas_thread
from xysieve.design.adjustment import Adjustment
from xysieve.design.evidence import Evidence
from xysieve.design.regression import Design
from xysieve.design.resampling import Resampler
from xysieve.options import Penalties, RoleOptions
from xysieve.roles.discoveries import Discoveries
from xysieve.roles.estimate import Adjusted, adjust_each, adjust_for_all
from xysieve.roles.ftest import Tests, chi_square
from xysieve.roles.given import roles_in_order
from xysieve.roles.intervals import Estimates, robust_estimates
from xysieve.roles.lasso import select_by_lasso
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.result import ROLES, ResponseFit
from xysieve.roles.scales import choose_scales
from xysieve.roles.stepwise.ancillary import find_ancillaries
from xysieve.roles.stepwise.dynamic import borrowed_pvalues

# A response with a p-value this small is no ancillary. Unless dynamic, it is inconclusive.
_DOUBT = 0.01


@dataclass(frozen=True)
class _Selection:
    tests: Discoveries
    dynamic: Indices
    ancillary: Indices
    adjusted: Adjusted
    trusts_ancillaries: bool = True
    penalties: dict[str, float] = field(default_factory=dict)


def select_responses(
    X: Floats,
    Y: Floats,
    *,
    covariates: Adjustment | Floats | None = None,
    terms: Indices | None = None,
    evidence: Evidence | None = None,
    method: str = "stepwise",
    fdr: float = 0.05,
    roles: ArrayLike | None = None,
    penalties: Penalties | None = None,
    random_state: int | np.random.Generator | None = 0,
    resampler: Resampler | None = None,
    design: Design | None = None,
) -> ResponseFit:
    """Give each response its role, and estimate its coefficients.

    X (n, p) has no gaps. It was not picked for its fit to Y (n, q), but by a screen whose
    `evidence` is given. Columns with equal `terms` code one predictor. The options are those of
    `ResponseSelector`, and a `resampler` takes the place of `random_state`. The `design` of an
    earlier fit to this X keeps each response to the predictors that it had there.
    """
    RoleOptions(response_method=method, response_fdr=fdr, penalties=penalties)
    X, Y, adjustment, resampler = with_any_response(
        X, Y, covariates, resampler or Resampler(Y, random_state, (X,))
    )
    with single_blas_thread():
        if design is None:
            own = None if evidence is None else _own_predictors(X, Y, adjustment, evidence)
            samples = adjustment.for_testing(X)
            design = Design.build(X, samples, terms, own).with_errors_of(Y, samples)
        ols = fit_least_squares(design, Y)
        plain = Tests.of(ols, choose_scales(ols, Y), evidence)
        tests = Discoveries.among(ols, plain.pvalues, fdr)
        if roles is not None:
            given = np.array(roles_in_order(roles, range(Y.shape[1])))
            known = (np.flatnonzero((given == role) & (ols.df > 0)) for role in ROLES[:2])
            selection = _as_in_the_paper(ols, tests, *known)
        elif method == "lasso":
            dynamic, ancillary, used = select_by_lasso(ols, tests.pvalues, penalties or Penalties())
            selection = _as_in_the_paper(ols, tests, ols.with_repeats(dynamic), ancillary)
            selection = replace(selection, penalties=used)
        else:
            selection = _by_tests(plain, fdr, resampler)
        return _finish(plain, selection, X, adjustment.covariates.shape[1])


def with_any_response(
    X: Floats, Y: Floats, covariates: Adjustment | Floats | None, resampler: Resampler
) -> tuple[Floats, Floats, Adjustment, Resampler]:
    """The samples that have any response."""
    rows, adjustment = np.asarray(~np.isnan(Y).all(axis=1)), Adjustment.of(covariates, len(Y))
    if not rows.any():
        raise NothingToTest("no sample has a value for any response")
    if resampler.groups is None and adjustment.groups is not None:
        resampler = replace(resampler, groups=adjustment.groups)
    if rows.all():
        return X, Y, adjustment, resampler
    return X[rows], Y[rows], adjustment.on(rows), resampler.on(rows)


def _own_predictors(
    X: Floats, Y: Floats, adjustment: Adjustment, evidence: Evidence
) -> Indices | None:
    """Each response's leads, best first, when all leads are too many for one regression.

    They are those that it is paired with, and in any case the one that it correlates with most.
    """
    most = max((len(X) - adjustment.rank - 1) // 4, 1)
    if X.shape[1] <= most:
        return None
    responses = unit_columns(adjustment.residuals(Y, np.isnan(Y)))
    strength = np.abs(responses.T @ unit_columns(adjustment.residuals(X)))
    strength[np.arange(len(strength)), strength.argmax(axis=1)] += 2
    strength[~evidence.support & (strength < 2)] = -1
    slots = min(int((strength >= 0).sum(axis=1).max()), most)
    own = np.argsort(-strength, axis=1, kind="stable")[:, :slots]
    return np.where(np.take_along_axis(strength, own, axis=1) >= 0, own, -1)


def _as_in_the_paper(
    ols: LeastSquares, tests: Discoveries, dynamic: Indices, ancillary: Indices
) -> _Selection:
    return _Selection(tests, dynamic, ancillary, adjust_for_all(ols, dynamic, ancillary))


def _by_tests(plain: Tests, fdr: float, resampler: Resampler) -> _Selection:
    ols = plain.ols
    tests = Discoveries.among(ols, borrowed_pvalues(plain), fdr)
    others = np.setdiff1d(ols.candidates, tests.found)
    pool = others[np.minimum(plain.pvalues, tests.pvalues)[others] > _DOUBT]
    borrowing = find_ancillaries(ols, tests.found, pool, resampler)
    adjusted = adjust_each(ols, borrowing, _excess(plain.pvalues[others]))
    ancillary = np.unique(borrowing.members[borrowing.members >= 0])
    return _Selection(tests, ols.with_repeats(tests.found), ancillary, adjusted, False)


def _excess(pvalues: Floats) -> float:
    """The mean chi-square of responses that should have no effect, and at least one."""
    return max(float(chi_square(np.log(pvalues)).sum()) / max(len(pvalues), 1), 1.0)


def _finish(plain: Tests, selection: _Selection, X: Floats, c: int) -> ResponseFit:
    """Put everything in the user's units and column order."""
    ols, tests, adjusted = plain.ols, selection.tests, selection.adjusted
    design, q = ols.design, len(ols.df)
    roles = np.full(q, "static", dtype="<U9")
    roles[selection.dynamic], roles[selection.ancillary] = "dynamic", "ancillary"
    dynamic, places = roles == "dynamic", design.places(q)
    units = ols.scales / np.where(design.scales > 0, design.scales, np.inf)[places]
    slots = design.predictors if design.own is None else np.arange(design.own.shape[1])

    def by_predictor(values: Array, fill: float, shown: Array | bool = True) -> Floats:
        table = np.full((q, X.shape[1] if design.own is None else len(slots)), fill)
        table[:, slots] = np.where(shown, values, fill).reshape(-1, q)[design.nuisance :].T
        return table

    def for_users(estimates: Estimates, shown: Array | bool = True) -> Estimates:
        return Estimates(
            by_predictor(estimates.value * units, 0.0, shown),
            by_predictor(estimates.stderr * units, np.nan, shown),
            by_predictor(estimates.df, np.nan, shown),
            by_predictor(estimates.margin, np.inf, shown),
        )

    unselected = np.full(places.shape, np.inf)
    df = np.broadcast_to(adjusted.df.astype(float), places.shape)
    given_ancillaries = for_users(
        Estimates(adjusted.coef, adjusted.stderr, df, unselected), dynamic
    )
    trusted = selection.trusts_ancillaries
    effects = robust_estimates(ols, unselected if trusted else _margins(plain, tests, places))
    coef = (ols.null_coef + adjusted.reported * dynamic) * units
    covariate_coef = np.zeros((q, c))
    given = design.covariates < c  # the others are the subjects' intercepts
    covariate_coef[:, design.covariates[given]] = coef[1 : design.nuisance][given].T
    return ResponseFit(
        roles=roles,
        pvalues=tests.pvalues,
        qvalues=tests.qvalues,
        ranked=plain.scales.ranked,
        inconclusive=~dynamic & ~(tests.pvalues > _DOUBT),
        regressors=np.tile(np.arange(X.shape[1]), (q, 1)) if design.own is None else design.own,
        coef=by_predictor(coef, 0.0),
        inference=given_ancillaries if trusted else for_users(effects, dynamic),
        effects=for_users(effects),
        ols_stderr=by_predictor(ols.stderr * units, np.nan),
        adjusted_coef=given_ancillaries.value,
        adjusted_stderr=given_ancillaries.stderr,
        intercept=ols.means + coef[0] - np.sum(design.means[places] * coef, axis=0),
        covariate_coef=covariate_coef,
        ancillaries=tuple(adjusted.ancillaries),
        trusts_ancillaries=trusted,
        set_aside_responses=ols.set_aside,
        set_aside_predictors=_set_aside_predictors(design, X),
        notes=(*_design_notes(ols, X.shape), *_ancillary_notes(selection)),
        penalties=selection.penalties,
        ols=ols,
    )


def _margins(plain: Tests, tests: Discoveries, places: Indices) -> Floats:
    """For each coefficient, the lesser of its response's margin and its predictor's."""
    design = plain.ols.design
    margins = np.full(design.columns.shape[1], np.inf)
    if plain.evidence is not None:
        margins[design.nuisance :] = np.maximum(plain.evidence.margins[design.predictors], 0.0)
    own = tests.margins
    return np.where(own < np.inf, np.minimum(own, margins[places]), np.inf)


def _set_aside_predictors(design: Design, X: Array) -> dict[int, str]:
    if design.shared.df == 0:
        return {}
    left_out = np.setdiff1d(np.arange(X.shape[1]), design.predictors)
    others = (
        "the covariates and earlier predictors" if design.nuisance > 1 else "earlier predictors"
    )
    return {
        position: "it is constant" if constant else f"it is collinear with {others}"
        for position, constant in zip(left_out.tolist(), is_constant(X[:, left_out]), strict=True)
    }


def _design_notes(ols: LeastSquares, shape: tuple[int, ...]) -> tuple[str, ...]:
    design = ols.design
    if design.shared.df == 0:
        covariates = f", with {counted(design.nuisance - 1, 'covariate')}," * (design.nuisance > 1)
        return (
            f"Fitting {counted(shape[1], 'predictor')}{covariates} to {shape[0]:,} samples "
            "leaves no residual degrees of freedom, so no response could be tested.",
        )
    if not len(design.predictors):
        return ("There is no predictor to test, so every response is inconclusive.",)
    if design.own is not None:
        return (
            f"The {shape[1]:,} signals are too many for one regression on {shape[0]:,} samples, "
            "so each response is fitted on those that it is paired with, or else on its best.",
        )
    if partial := np.count_nonzero(np.isnan(ols.unit_stderr[:, ols.df > 0]).any(axis=0)):
        return (
            f"For {counted(int(partial), 'response')}, the gaps make some predictors or covariates "
            "collinear. The later ones are left out of those regressions.",
        )
    return ()


def _ancillary_notes(selection: _Selection) -> tuple[str, ...]:
    unadjusted = sum(not len(selection.adjusted.ancillaries[j]) for j in selection.dynamic)
    if not (selection.trusts_ancillaries and len(selection.ancillary) and unadjusted):
        return ()
    return (
        f"The samples are too few to adjust for {len(selection.ancillary):,} ancillary responses, "
        f"so the coefficients of {counted(unadjusted, 'dynamic response')} are plain OLS.",
    )
