"""The predictors that a cross-validated lasso keeps, among the top ones of a screen.

Each fold repeats the screen. Predictors that were screened on all samples fit the held-out ones
too well, so a penalty chosen after screening is too small, and keeps noise.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import spreads
from xysieve.design.data import Data
from xysieve.design.gaps import medians
from xysieve.design.resampling import Split
from xysieve.prediction.validation import held_out_errors
from xysieve.solvers.lasso import lasso_path, on_all_rows, penalty_grid, solve_lasso

_PENALTIES = 40
_FOLD_TOLERANCE = 1e-2  # of the optimality residual; the objective's error goes with its square


def kept_by_lasso(
    data: Data, top: Indices, folds: list[Split], fold_tops: Iterable[Indices]
) -> Indices:
    """Those of the `top` columns that it keeps, largest effect first."""
    if not len(top):
        return top
    Y, rows, tops = data.Y / spreads(data.Y), data.resampler.order, iter(fold_tops)

    def less_covariates(A: Floats, training: Indices) -> Floats:
        intercepts, slopes = data.adjustment.on(training).coefficients(A[training])
        return A - intercepts - data.adjustment.covariates @ slopes.T

    def problem(columns: Indices, training: Indices) -> tuple[Floats, Floats]:
        X = data.X.take(columns)
        X = np.where(np.isnan(X), np.nan_to_num(medians(X[training])), X)
        return less_covariates(X, training), less_covariates(Y, training)

    X_all, Y_all = (A[rows] for A in problem(top, rows))
    alphas = penalty_grid(on_all_rows(X_all, Y_all), _PENALTIES, 0.01)

    def path(training: Indices, held_out: Indices) -> Iterator[Floats]:
        """No predictor, then each penalty."""
        X, left = problem(columns := next(tops), training)
        baseline = (Y - left)[None, held_out]
        yield baseline
        if not len(columns):
            yield baseline.repeat(_PENALTIES, axis=0)
            return
        fits = lasso_path(X[training], left[training], alphas, tol=_FOLD_TOLERANCE)
        for coef, intercept in zip(fits.coefs, fits.intercepts, strict=True):
            yield baseline + intercept + X[held_out] @ coef.T

    if not (best := np.vstack([*held_out_errors(path, Y, folds)]).sum(axis=0).argmin()):
        return top[:0]
    coef = solve_lasso(X_all, Y_all, alphas[best - 1]).coef
    sizes = np.linalg.norm(coef * spreads(X_all), axis=0)
    return top[np.argsort(-sizes)[: np.count_nonzero(sizes)]]
