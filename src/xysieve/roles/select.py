"""Response selection from end to end: check, find the roles, estimate."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import NothingToTest, counted
from xysieve.core.linalg import is_constant
from xysieve.core.threads import single_blas_thread
from xysieve.design.adjustment import Adjustment
from xysieve.design.regression import Design
from xysieve.design.resampling import Resampler, Split
from xysieve.options import Penalties, RoleOptions
from xysieve.roles.estimate import Borrowing, adjust_for_all, estimate
from xysieve.roles.given import roles_in_order
from xysieve.roles.lasso import select_by_lasso
from xysieve.roles.ols import DOUBT, LeastSquares, fit_least_squares
from xysieve.roles.result import ROLES, ResponseFit
from xysieve.roles.stepwise.ancillary import find_ancillaries
from xysieve.roles.stepwise.dynamic import find_dynamic

_FOLDS = 10


@dataclass(frozen=True)
class _Selection:
    dynamic: Indices
    ancillary: Indices
    borrowings: dict[int, Borrowing]
    pvalues: Floats
    penalties: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def select_responses(
    X: Floats,
    Y: Floats,
    *,
    covariates: Adjustment | Floats | None = None,
    method: str = "stepwise",
    fdr: float = 0.05,
    roles: ArrayLike | None = None,
    penalties: Penalties | None = None,
    random_state: int | np.random.Generator | None = 0,
    resampler: Resampler | None = None,
) -> ResponseFit:
    """Give each response its role, and estimate the dynamic responses' coefficients.

    X (n, p) has no gaps, and was not picked for its fit to Y (n, q). The options are those of
    `ResponseSelector`. A `resampler` takes the place of `random_state`.
    """
    RoleOptions(response_method=method, response_fdr=fdr, penalties=penalties)
    X, Y, adjustment, resampler = with_any_response(
        X, Y, covariates, resampler or Resampler(Y, random_state, (X,))
    )
    with single_blas_thread():
        ols = fit_least_squares(Design.build(X, adjustment), Y)
        if roles is not None:
            selection = _as_given(ols, roles)
        elif not len(ols.candidates):
            selection = _with_shared_ancillaries(ols, ols.candidates, ols.candidates)
        elif method == "lasso":
            dynamic, ancillary, used = select_by_lasso(ols, penalties or Penalties())
            selection = _with_shared_ancillaries(ols, _with_repeats(ols, dynamic), ancillary, used)
        else:
            selection = _by_tests(ols, fdr, resampler.folds(_FOLDS))
        return _finish(ols, selection, X, adjustment.covariates.shape[1])


def with_any_response(
    X: Floats, Y: Floats, covariates: Adjustment | Floats | None, resampler: Resampler
) -> tuple[Floats, Floats, Adjustment, Resampler]:
    """The samples that have any response."""
    rows, adjustment = np.asarray(~np.isnan(Y).all(axis=1)), Adjustment.of(covariates, len(Y))
    if not rows.any():
        raise NothingToTest("no sample has a value for any response")
    if rows.all():
        return X, Y, adjustment, resampler
    return X[rows], Y[rows], adjustment.on(rows), resampler.on(rows)


def _by_tests(ols: LeastSquares, fdr: float, folds: list[Split]) -> _Selection:
    dynamic, pvalues = find_dynamic(ols, fdr)
    borrowings = find_ancillaries(ols, dynamic, folds)
    ancillary = np.unique(
        np.concatenate([dynamic[:0], *(a.ancillaries for a in borrowings.values())])
    )
    dynamic = _with_repeats(ols, dynamic)
    for response in dynamic[ols.original[dynamic] != dynamic].tolist():
        original = ols.original[response]
        if original in borrowings:
            sign = np.sign(ols.centred[:, response] @ ols.centred[:, original])
            borrowings[response] = borrowings[original].times(float(sign))
    return _Selection(dynamic, ancillary, borrowings, pvalues[ols.original])


def _as_given(ols: LeastSquares, roles: ArrayLike) -> _Selection:
    roles = np.array(roles_in_order(roles, range(len(ols.pvalues))))
    dynamic, ancillary = (np.flatnonzero((roles == role) & (ols.df > 0)) for role in ROLES[:2])
    return _with_shared_ancillaries(ols, dynamic, ancillary)


def _with_repeats(ols: LeastSquares, responses: Indices) -> Indices:
    return np.flatnonzero(np.isin(ols.original, responses))


def _with_shared_ancillaries(
    ols: LeastSquares,
    dynamic: Indices,
    ancillary: Indices,
    penalties: dict[str, float] | None = None,
) -> _Selection:
    borrowings = adjust_for_all(ols, dynamic, ancillary)
    notes: tuple[str, ...] = ()
    if len(ancillary) and (unadjusted := len(dynamic) - len(borrowings)):
        notes = (
            f"The samples are too few to adjust for {len(ancillary):,} ancillary responses, so the "
            f"coefficients of {counted(unadjusted, 'dynamic response')} are plain OLS.",
        )
    return _Selection(dynamic, ancillary, borrowings, ols.pvalues, penalties or {}, notes)


def _finish(ols: LeastSquares, selection: _Selection, X: Floats, c: int) -> ResponseFit:
    """Estimate, and put everything in the user's units and column order."""
    design, q = ols.design, len(ols.pvalues)
    estimates = estimate(ols, selection.dynamic, selection.borrowings)
    roles = np.full(q, "static", dtype="<U9")
    roles[selection.dynamic], roles[selection.ancillary] = "dynamic", "ancillary"

    def by_predictor(values: Floats, fill: float) -> Floats:
        table = np.full((q, X.shape[1]), fill)
        table[:, design.predictors] = (values / design.scales[:, None])[design.nuisance :].T
        return table * ols.scales[:, None]

    whole = design.in_user_units(ols.null_coef + estimates.coef) * ols.scales
    covariate_coef = np.zeros((q, c))
    covariate_coef[:, design.covariates] = whole[1 : design.nuisance].T
    used = {response: a.ancillaries for response, a in selection.borrowings.items()}
    nobody = np.empty(0, dtype=np.intp)
    return ResponseFit(
        roles=roles,
        pvalues=selection.pvalues,
        inconclusive=(roles != "dynamic") & ~(selection.pvalues > DOUBT),
        coef=by_predictor(estimates.coef, 0.0),
        stderr=by_predictor(estimates.stderr, np.nan),
        ols_coef=by_predictor(ols.coef, 0.0),
        ols_stderr=by_predictor(ols.stderr, np.nan),
        intercept=ols.offsets + whole[0],
        covariate_coef=covariate_coef,
        df=estimates.df,
        ancillaries=tuple(used.get(response, nobody) for response in range(q)),
        set_aside_responses=ols.set_aside,
        set_aside_predictors=_set_aside_predictors(design, X),
        notes=_design_notes(ols, X.shape) + selection.notes,
        penalties=selection.penalties,
        sampling=estimates.sampling,
    )


def _set_aside_predictors(design: Design, X: Array) -> dict[int, str]:
    if design.whole.df == 0:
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
    if design.whole.df == 0:
        covariates = f", with {counted(design.nuisance - 1, 'covariate')}," * (design.nuisance > 1)
        return (
            f"Fitting {counted(shape[1], 'predictor')}{covariates} to {shape[0]:,} samples "
            "leaves no residual degrees of freedom, so no response could be tested.",
        )
    if design.whole.tested == 0:
        return ("There is no predictor to test, so every response is inconclusive.",)
    if partial := np.count_nonzero(np.isnan(ols.stderr[:, ols.df > 0]).any(axis=0)):
        return (
            f"For {counted(int(partial), 'response')}, the gaps make some predictors or covariates "
            "collinear. The later ones are left out of those regressions.",
        )
    return ()
