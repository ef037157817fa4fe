"""The multi-response lasso, at the penalty that cross-validation favours."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted
from xysieve.core.linalg import centred, magnitudes
from xysieve.core.threads import single_blas_thread
from xysieve.design.resampling import Resampler, Split
from xysieve.prediction.validation import held_out_errors
from xysieve.solvers.checks import check_limits
from xysieve.solvers.lasso import ROUGH, LassoFit, on_all_rows, penalty_grid, solve_at, walk
from xysieve.solvers.regression import Regression


def cross_validate_lasso(
    X: Floats,
    Y: Floats,
    *,
    cv: int | Iterable[Split] = 10,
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
    splits = _splits(X, Y, cv, random_state)
    with single_blas_thread():
        whole = on_all_rows(X, Y)
        grid, scale = penalty_grid(whole, alphas, ratio), magnitudes(Y.ravel())
        narrow = _narrowed(Y / scale)

        def path(training: Indices, held_out: Indices) -> Iterator[Floats]:
            fold = Regression(whole.predictors, narrow, np.isin(np.arange(len(Y)), training))
            unit = whole.predictors.unit[held_out]
            return (fold.predict(B, unit) for B in walk(fold, grid / scale, tol * ROUGH, max_iter))

        errors = np.vstack([*held_out_errors(path, narrow, splits)]).sum(axis=0)
        fit = solve_at(whole, grid[np.argmin(errors)], tol, max_iter)
    cells = sum(np.count_nonzero(~np.isnan(Y[test])) for _, test in splits)
    with np.errstate(over="ignore"):
        return replace(fit, alphas=grid, cv_errors=errors / max(cells, 1) * scale * scale)


def _splits(
    X: Floats, Y: Floats, cv: int | Iterable[Split], seed: int | np.random.Generator | None
) -> list[Split]:
    if len(Y) < 2:
        raise InputError(
            f"cross-validation needs 2 samples or more, not {counted(len(Y), 'sample')}"
        )
    if isinstance(cv, Iterable):
        rows = np.arange(len(Y))
        return [(rows[training], rows[held_out]) for training, held_out in cv]
    if not isinstance(cv, int | np.integer) or cv < 2:
        raise InputError(f"cv must be a whole number of 2 or more, not {cv!r}")
    return Resampler(Y, seed, (X,)).folds(int(cv))


def _narrowed(Y: Floats) -> Floats:
    """Rotate the complete responses into at most n columns, which changes no held-out error."""
    complete = ~np.isnan(Y).any(axis=0)
    if np.count_nonzero(complete) <= len(Y):
        return Y
    triangle = np.asarray(np.linalg.qr(centred(Y[:, complete]).T, mode="r"))
    return np.hstack([triangle.T, Y[:, ~complete]])
