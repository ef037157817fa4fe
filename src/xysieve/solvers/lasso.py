"""The multi-response lasso, which selects predictors for all responses together.

It minimises ‖Y − 1aᵀ − XB‖²/(2n) + α Σₖ‖Bₖ‖ on standardised predictors, as glmnet's "mgaussian"
does. Y's scale is left alone. Where Y has gaps, the sum of squares runs over its observed cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Floats
from xysieve.core.memory import require_memory
from xysieve.core.threads import single_blas_thread
from xysieve.solvers.checks import check_limits, check_positive, warn_unless_converged
from xysieve.solvers.group_lasso import group_lasso_path, solve_group_lasso
from xysieve.solvers.regression import Predictors, Regression

# Warm starts and folds stop at this multiple of `tol`. The objective's error goes with its square.
ROUGH = 50


@dataclass(frozen=True)
class LassoFit:
    """A multi-response lasso at one penalty, and how that penalty was chosen."""

    coef: Floats  # (q, p) in X's units
    intercept: Floats  # (q,)
    alpha: float
    alphas: Floats  # the penalties that were compared, largest first
    cv_errors: Floats  # for each of them, the held-out mean squared error of a cell; NaN without CV
    residual: float  # the optimality residual, as a share of the penalty
    n_iter: int  # the sweeps that it took from the last warm start

    def predict(self, X: Floats) -> Floats:
        """The fitted means, (n, q)."""
        return self.intercept + X @ self.coef.T


@dataclass(frozen=True)
class LassoPath:
    """The multi-response lasso at each of several penalties."""

    alphas: Floats  # (a,) largest first
    coefs: Floats  # (a, q, p) in X's units
    intercepts: Floats  # (a, q)
    residuals: Floats  # (a,)


def lasso_path(
    X: Floats,
    Y: Floats,
    alphas: int | ArrayLike = 100,
    *,
    ratio: float = 0.01,
    tol: float = 1e-4,
    max_iter: int = 100_000,
) -> LassoPath:
    """Fit X (n, p) to Y (n, q) at each penalty.

    `alphas` holds the penalties, or says how many to take between the one that selects nothing
    and `ratio` times that.
    """
    check_limits(tol, max_iter)
    with single_blas_thread():
        whole = on_all_rows(X, Y)
        alphas = penalty_grid(whole, alphas, ratio)
        require_memory(
            32.0 * len(alphas) * X.shape[1] * Y.shape[1], "the lasso's path", "take fewer alphas"
        )
        starts = (B for solutions in walk(whole, alphas, tol, max_iter) for B in solutions)
        solved = [
            solve_group_lasso(whole.quadratic, whole.weights, alpha, B, tol=tol, max_iter=max_iter)
            for alpha, B in zip(alphas, starts, strict=True)
        ]
    solutions, residuals, _ = (np.array(values) for values in zip(*solved, strict=True))
    warn_unless_converged("the lasso", residuals.max(), tol)
    return LassoPath(alphas, *whole.in_user_units(solutions), residuals)


def solve_lasso(
    X: Floats, Y: Floats, alpha: float, *, tol: float = 1e-4, max_iter: int = 100_000
) -> LassoFit:
    """Fit X (n, p) to Y (n, q) at one penalty."""
    check_positive("alpha", alpha)
    check_limits(tol, max_iter)
    with single_blas_thread():
        return solve_at(on_all_rows(X, Y), alpha, tol, max_iter)


def on_all_rows(X: Floats, Y: Floats) -> Regression:
    return Regression(Predictors(X), Y, np.ones(len(X), dtype=bool))


def walk(regression: Regression, alphas: Floats, tol: float, max_iter: int) -> Iterator[Floats]:
    return group_lasso_path(
        regression.quadratic, regression.weights, alphas, tol=tol, max_iter=max_iter
    )


def solve_at(whole: Regression, alpha: float, tol: float, max_iter: int) -> LassoFit:
    """Walk down to `alpha`, which is faster than starting there."""
    approach = penalty_grid(whole, 60, 1e-4)
    start = np.zeros_like(whole.quadratic.linear)
    for rough in walk(whole, approach[approach > alpha], tol * ROUGH, max_iter):
        start = rough[-1]
    B, residual, sweeps = solve_group_lasso(
        whole.quadratic, whole.weights, alpha, start, tol=tol, max_iter=max_iter
    )
    warn_unless_converged("the lasso", residual, tol)
    (coef,), (intercept,) = whole.in_user_units(B[None])
    return LassoFit(
        coef, intercept, float(alpha), np.array([alpha]), np.array([np.nan]), residual, sweeps
    )


def penalty_grid(whole: Regression, alphas: int | ArrayLike, ratio: float) -> Floats:
    if isinstance(alphas, int | np.integer):
        check_positive("the number of alphas", alphas)
        check_positive("ratio", ratio)
        largest = whole.quadratic.entry_penalties(whole.weights).max(initial=0.0) * (1 + 1e-12)
        alphas = (largest or 1.0) * np.geomspace(1.0, ratio, int(alphas))
    alphas = -np.sort(-np.asarray(alphas, dtype=float).ravel())
    for alpha in alphas[[0, -1]] if len(alphas) else [None]:
        check_positive("every alpha", alpha)
    return alphas
