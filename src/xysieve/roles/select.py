"""Response selection from end to end: check, find the roles, estimate."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError, check_choice, counted
from xysieve.core.linalg import is_constant
from xysieve.core.threads import single_blas_thread
from xysieve.design.resampling import shuffled_folds
from xysieve.roles.design import Design
from xysieve.roles.estimate import Adjustment, adjust_for_all, estimate
from xysieve.roles.lasso import Penalties, select_by_lasso
from xysieve.roles.ols import DOUBT, LeastSquares, fit_least_squares
from xysieve.roles.result import ROLES, ResponseFit
from xysieve.roles.stepwise.ancillary import find_ancillaries
from xysieve.roles.stepwise.dynamic import find_dynamic
from xysieve.roles.tables import roles_in_order

METHODS = ("stepwise", "lasso")
_FOLDS = 10


@dataclass(frozen=True)
class _Selection:
    dynamic: Indices
    ancillary: Indices
    adjustments: dict[int, Adjustment]
    pvalues: Floats
    penalties: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def select_responses(
    X: Floats,
    Y: Floats,
    *,
    covariates: Floats | None = None,
    method: str = "stepwise",
    fdr: float = 0.05,
    roles: ArrayLike | None = None,
    penalties: Penalties | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> ResponseFit:
    """Give each response its role, and estimate the dynamic responses' coefficients.

    Parameters
    ----------
    X : array of shape (n, p)
        Predictors that were not picked for their fit to Y. No NaN.
    Y : array of shape (n, q)
        Responses, with NaN for gaps.
    covariates : array of shape (n, c), optional
        In every regression beside the intercept, neither tested nor penalised.
    method : {"stepwise", "lasso"}
        Tests, or Khare and Su's two adaptive group lassos.
    fdr : float
        The false discovery rate among the dynamic responses, for "stepwise".
    roles : sequence of q strings, optional
        Known roles. Nothing is then selected.
    penalties : Penalties, optional
        For "lasso". Those left out are tuned.
    random_state : int or Generator
        Draws the folds behind the standard errors of "stepwise". Roles do not depend on it.
    """
    check_choice("method", method, METHODS)
    if not isinstance(fdr, Real) or not 0 < fdr < 1:
        raise InputError(f"fdr must lie between 0 and 1, such as 0.05, not {fdr!r}")
    if penalties not in (None, Penalties()) and method != "lasso":
        raise InputError("the penalties and their powers belong to method='lasso'")
    X, Y, covariates = with_any_response(X, Y, covariates)
    with single_blas_thread():
        ols = fit_least_squares(Design.build(X, covariates), Y)
        if roles is not None:
            selection = _as_given(ols, roles)
        elif not len(ols.candidates):
            selection = _with_shared_ancillaries(ols, ols.candidates, ols.candidates)
        elif method == "lasso":
            dynamic, ancillary, used = select_by_lasso(ols, penalties or Penalties())
            selection = _with_shared_ancillaries(ols, _with_repeats(ols, dynamic), ancillary, used)
        else:
            selection = _by_tests(ols, fdr, shuffled_folds(Y, _FOLDS, random_state))
        return _finish(ols, selection, X, covariates.shape[1])


def with_any_response(
    X: Floats, Y: Floats, covariates: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """The samples that have any response, with a matrix in place of no covariates."""
    rows = ~np.isnan(Y).all(axis=1)
    if not rows.any():
        raise InputError("no sample has a value for any response")
    covariates = np.empty((len(X), 0)) if covariates is None else covariates
    return (X, Y, covariates) if rows.all() else (X[rows], Y[rows], covariates[rows])


def _by_tests(ols: LeastSquares, fdr: float, folds: Indices) -> _Selection:
    dynamic, pvalues = find_dynamic(ols, fdr)
    adjustments = find_ancillaries(ols, dynamic, folds)
    ancillary = np.unique(
        np.concatenate([dynamic[:0], *(a.ancillaries for a in adjustments.values())])
    )
    dynamic = _with_repeats(ols, dynamic)
    for response in dynamic[ols.original[dynamic] != dynamic].tolist():
        original = ols.original[response]
        if original in adjustments:
            sign = np.sign(ols.centred[:, response] @ ols.centred[:, original])
            adjustments[response] = adjustments[original].times(float(sign))
    return _Selection(dynamic, ancillary, adjustments, pvalues[ols.original])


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
    adjustments = adjust_for_all(ols, dynamic, ancillary)
    notes: tuple[str, ...] = ()
    if len(ancillary) and (unadjusted := len(dynamic) - len(adjustments)):
        notes = (
            f"The samples are too few to adjust for {len(ancillary):,} ancillary responses, so the "
            f"coefficients of {counted(unadjusted, 'dynamic response')} are plain OLS.",
        )
    return _Selection(dynamic, ancillary, adjustments, ols.pvalues, penalties or {}, notes)


def _finish(ols: LeastSquares, selection: _Selection, X: Floats, c: int) -> ResponseFit:
    """Estimate, and put everything in the user's units and column order."""
    design, q = ols.design, len(ols.pvalues)
    estimates = estimate(ols, selection.dynamic, selection.adjustments)
    roles = np.full(q, "static", dtype="<U9")
    roles[selection.dynamic], roles[selection.ancillary] = "dynamic", "ancillary"

    def by_predictor(values: Floats, fill: float) -> Floats:
        table = np.full((q, X.shape[1]), fill)
        table[:, design.predictors] = (values / design.scales[:, None])[design.nuisance :].T
        return table * ols.scales[:, None]

    whole = design.in_user_units(ols.null_coef + estimates.coef) * ols.scales
    covariate_coef = np.zeros((q, c))
    covariate_coef[:, design.covariates] = whole[1 : design.nuisance].T
    used = {response: a.ancillaries for response, a in selection.adjustments.items()}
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
