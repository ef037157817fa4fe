"""Response selection from end to end: test, find the roles, estimate."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import NothingToTest
from xysieve.core.linalg import first_copies, is_constant
from xysieve.core.threads import single_blas_thread
from xysieve.design.adjustment import Adjustment
from xysieve.design.evidence import Evidence
from xysieve.design.regression import Design
from xysieve.design.resampling import Resampler
from xysieve.options import Penalties, RoleOptions
from xysieve.roles.assemble import Selection, assemble
from xysieve.roles.estimate import adjust_each, adjust_for_all
from xysieve.roles.given import roles_in_order
from xysieve.roles.lasso import select_by_lasso
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.result import ROLES, ResponseFit
from xysieve.roles.stepwise.ancillary import find_ancillaries
from xysieve.roles.stepwise.dynamic import borrowed_pvalues
from xysieve.roles.testing.discoveries import DOUBT, Discoveries
from xysieve.roles.testing.ftest import Tests, chi_square
from xysieve.roles.wild import Tamed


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
    tame: bool = True,
) -> ResponseFit:
    """Give each response its role, and estimate its coefficients.

    X (n, p) has no gaps. It was not picked for its fit to Y (n, q), but by a screen whose
    `evidence` is given. Columns with equal `terms` code one predictor. The options are those of
    `ResponseSelector`, and a `resampler` takes the place of `random_state`. The `design` of an
    earlier fit to this X keeps each response to the predictors that it had there. Without
    `tame`, no cell is taken for wild.
    """
    RoleOptions(response_method=method, response_fdr=fdr, penalties=penalties)
    tamed = as_fitted(X, Y, covariates, terms, method, roles) if tame else Tamed.not_at_all(X, Y)
    X, Y, adjustment, resampler = with_any_response(
        tamed.X, tamed.Y, covariates, resampler or Resampler(Y, random_state, (X,))
    )
    with single_blas_thread():
        if design is None:
            own = evidence.own_leads(X, Y, adjustment) if evidence else None
            samples = adjustment.for_testing(X)
            design = Design.build(X, samples, terms, own).with_errors_of(Y, samples)
        ols = fit_least_squares(design, Y)
        tests = Tests.of(ols, Y, evidence)
        if roles is not None:
            given = np.array(roles_in_order(roles, range(Y.shape[1])))
            known = (np.flatnonzero((given == role) & (ols.df > 0)) for role in ROLES[:2])
            selection = _as_in_the_paper(ols, tests, fdr, *known)
        elif method == "lasso":
            pvalues = tests.for_skew_alone().pvalues
            dynamic, ancillary, used = select_by_lasso(ols, pvalues, penalties or Penalties())
            selection = _as_in_the_paper(ols, tests, fdr, ols.with_repeats(dynamic), ancillary)
            selection = replace(selection, penalties=used)
        else:
            selection = _by_tests(ols, Y, tests, fdr, resampler)
        return assemble(ols, tests, selection, X, Y, adjustment.covariates.shape[1], tamed)


def as_fitted(
    X: Floats,
    Y: Floats,
    covariates: Adjustment | Floats | None,
    terms: Indices | None,
    method: str,
    roles: ArrayLike | None,
) -> Tamed:
    """The paper's estimator takes every cell as it is, and the default method no wild one."""
    if roles is not None or method == "lasso":
        return Tamed.not_at_all(X, Y)
    return Tamed.of(X, Y, Adjustment.of(covariates, len(Y)), terms)


def with_any_response(
    X: Floats, Y: Floats, covariates: Adjustment | Floats | None, resampler: Resampler
) -> tuple[Floats, Floats, Adjustment, Resampler]:
    """The samples that have any response or, where those suffice, their subjects' means."""
    rows = np.asarray(~np.isnan(Y).all(axis=1))
    adjustment = Adjustment.of(covariates, len(Y))
    if not rows.any():
        raise NothingToTest("no sample has a value for any response")
    if resampler.groups is None and adjustment.groups is not None:
        resampler = replace(resampler, groups=adjustment.groups)
    if not rows.all():
        X, Y, adjustment, resampler = X[rows], Y[rows], adjustment.on(rows), resampler.on(rows)
    if not (subjects := adjustment.subjects) or not adjustment.means_suffice(X):
        return X, Y, adjustment, resampler
    first, seen = np.unique(subjects.codes, return_index=True)[1], ~np.isnan(Y)
    means = np.where(subjects.sums(seen) > 0, subjects.means(np.nan_to_num(Y), seen), np.nan)
    adjustment, means = adjustment.on(first), np.where(is_constant(Y), Y[first], means)
    resampler = replace(resampler.on(first), Y=means, groups=adjustment.groups)
    return X[first], means, adjustment, resampler


def _as_in_the_paper(
    ols: LeastSquares, tests: Tests, fdr: float, dynamic: Indices, ancillary: Indices
) -> Selection:
    discoveries = Discoveries.among(ols, tests.pvalues, fdr)
    return Selection(discoveries, dynamic, ancillary, adjust_for_all(ols, dynamic, ancillary))


def _by_tests(
    ols: LeastSquares, Y: Floats, tests: Tests, fdr: float, resampler: Resampler
) -> Selection:
    discoveries = Discoveries.among(ols, borrowed_pvalues(tests), fdr)
    others = np.setdiff1d(ols.candidates, discoveries.found)
    pool = others[np.minimum(tests.pvalues, discoveries.pvalues)[others] > DOUBT]
    copies = first_copies(ols.centred, ols.candidates)  # a copy would explain all of the errors
    pool = pool[~np.isin(copies[pool], copies[discoveries.found])]
    borrowing = find_ancillaries(ols, Y, discoveries.found, pool, resampler)
    adjusted = adjust_each(ols, borrowing, _excess(tests.pvalues[others]))
    dynamic = ols.with_repeats(discoveries.found)
    ancillary = np.unique(borrowing.members[borrowing.members >= 0])
    return Selection(discoveries, dynamic, ancillary, adjusted, trusts_ancillaries=False)


def _excess(pvalues: Floats) -> float:
    """The mean chi-square of responses that should have no effect, and at least one."""
    return max(float(chi_square(np.log(pvalues)).sum()) / max(len(pvalues), 1), 1.0)
