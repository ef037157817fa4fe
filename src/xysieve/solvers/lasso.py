"""The multi-response lasso, which selects predictors for all responses together.

It minimises ‖Y − 1aᵀ − XB‖²/(2n) + α Σₖ‖Bₖ‖ on standardised predictors, as glmnet's "mgaussian"
does. Y's scale is left alone. Where Y has gaps, the sum of squares runs over its observed cells.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError, counted
from xysieve.core.linalg import centred
from xysieve.core.memory import require_memory
from xysieve.core.threads import single_blas_thread
from xysieve.design.resampling import shuffled_folds
from xysieve.solvers.checks import check_limits, check_positive, warn_unless_converged
from xysieve.solvers.group_lasso import group_lasso_path, solve_group_lasso
from xysieve.solvers.regression import Predictors, Regression

Splits = Iterable[tuple[Indices, Indices]]

# Warm starts and folds stop at this multiple of `tol`. The objective's error goes with its square.
_ROUGH = 50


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
        whole = _on_all_rows(X, Y)
        alphas = _penalties(whole, alphas, ratio)
        require_memory(
            32.0 * len(alphas) * X.shape[1] * Y.shape[1], "the lasso's path", "take fewer alphas"
        )
        starts = (B for solutions in _walk(whole, alphas, tol, max_iter) for B in solutions)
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
        return _solve(_on_all_rows(X, Y), alpha, tol, max_iter)


def cross_validate_lasso(
    X: Floats,
    Y: Floats,
    *,
    cv: int | Splits = 10,
    alphas: int | ArrayLike = 100,
    ratio: float = 0.01,
    tol: float = 1e-4,
    max_iter: int = 100_000,
    random_state: int | np.random.Generator | None = 0,
) -> LassoFit:
    """Choose the penalty with the least held-out error, and fit all samples with it.

    `cv` is a number of shuffled folds, or pairs of training and test rows. Each training part is
    standardised by itself. `alphas` and `ratio` are as in `lasso_path`.
    """
    check_limits(tol, max_iter)
    splits = _masks(Y, cv, random_state)
    with single_blas_thread():
        whole = _on_all_rows(X, Y)
        alphas = _penalties(whole, alphas, ratio)
        narrow = _narrowed(Y)
        errors = np.zeros(len(alphas))
        for train, test in splits:
            fold = Regression(whole.predictors, narrow, train)
            errors += _held_out_errors(
                fold, _walk(fold, alphas, tol * _ROUGH, max_iter), narrow, test
            )
        fit = _solve(whole, alphas[np.argmin(errors)], tol, max_iter)
    cells = sum(np.count_nonzero(~np.isnan(Y[test])) for _, test in splits)
    return replace(fit, alphas=alphas, cv_errors=errors / np.maximum(cells, 1))


def _on_all_rows(X: Floats, Y: Floats) -> Regression:
    return Regression(Predictors(X), Y, np.ones(len(X), dtype=bool))


def _walk(regression: Regression, alphas: Floats, tol: float, max_iter: int) -> Iterator[Floats]:
    return group_lasso_path(
        regression.quadratic, regression.weights, alphas, tol=tol, max_iter=max_iter
    )


def _solve(whole: Regression, alpha: float, tol: float, max_iter: int) -> LassoFit:
    """Walk down to `alpha`, which is faster than starting there."""
    approach, start = _penalties(whole, 60, 1e-4), np.zeros_like(whole.quadratic.linear)
    for rough in _walk(whole, approach[approach > alpha], tol * _ROUGH, max_iter):
        start = rough[-1]
    B, residual, sweeps = solve_group_lasso(
        whole.quadratic, whole.weights, alpha, start, tol=tol, max_iter=max_iter
    )
    warn_unless_converged("the lasso", residual, tol)
    (coef,), (intercept,) = whole.in_user_units(B[None])
    return LassoFit(
        coef, intercept, float(alpha), np.array([alpha]), np.array([np.nan]), residual, sweeps
    )


def _held_out_errors(fold: Regression, path: Iterator[Floats], Y: Floats, test: Mask) -> Floats:
    """One fold's sum of squared errors at each penalty."""
    X, truth, scored = fold.predictors.unit[test], np.nan_to_num(Y[test]), ~np.isnan(Y[test])
    errors = ((fold.predict(solutions, X) - truth) * scored for solutions in path)
    return np.concatenate([np.einsum("aij,aij->a", error, error) for error in errors])


def _penalties(whole: Regression, alphas: int | ArrayLike, ratio: float) -> Floats:
    if isinstance(alphas, int | np.integer):
        check_positive("the number of alphas", alphas)
        check_positive("ratio", ratio)
        largest = whole.quadratic.entry_penalties(whole.weights).max(initial=0.0) * (1 + 1e-12)
        alphas = (largest or 1.0) * np.geomspace(1.0, ratio, int(alphas))
    alphas = -np.sort(-np.asarray(alphas, dtype=float).ravel())
    for alpha in alphas[[0, -1]] if len(alphas) else [None]:
        check_positive("every alpha", alpha)
    return alphas


def _masks(
    Y: Floats, cv: int | Splits, random_state: int | np.random.Generator | None
) -> list[tuple[Mask, Mask]]:
    """Each fold's training and test rows."""
    n = len(Y)
    if n < 2:
        raise InputError(f"cross-validation needs 2 samples or more, not {counted(n, 'sample')}")
    if isinstance(cv, Iterable):
        rows = np.arange(n)
        return [(np.isin(rows, rows[train]), np.isin(rows, rows[test])) for train, test in cv]
    if not isinstance(cv, int | np.integer) or cv < 2:
        raise InputError(f"cv must be a whole number of 2 or more, not {cv!r}")
    fold = shuffled_folds(Y, int(cv), random_state)
    return [(fold != k, fold == k) for k in range(min(cv, n))]


def _narrowed(Y: Floats) -> Floats:
    """Rotate the complete responses into at most n columns, which changes no held-out error."""
    complete = ~np.isnan(Y).any(axis=0)
    if np.count_nonzero(complete) <= len(Y):
        return Y
    triangle = np.asarray(np.linalg.qr(centred(Y[:, complete]).T, mode="r"))
    return np.hstack([triangle.T, Y[:, ~complete]])
