"""A cross-validated lasso on the top predictors of a screen, and its held-out error.

Each fold repeats the screen. Predictors that were screened on all samples fit the held-out ones
too well, so a penalty chosen after screening is too small, and can predict worse than the mean.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import is_constant, spreads
from xysieve.design.adjustment import Adjustment
from xysieve.design.data import Data
from xysieve.design.gaps import medians
from xysieve.design.resampling import Split
from xysieve.options import Progress
from xysieve.prediction.linear import LinearMap
from xysieve.prediction.validation import Validation, held_out_errors
from xysieve.solvers.lasso import lasso_path, solve_lasso

_PENALTIES = 40
_FOLD_TOLERANCE = 1e-2  # of the optimality residual; the objective's error goes with its square


@dataclass(frozen=True)
class _Problem:
    """The lasso's data on all samples, with fill, scale and covariates learnt on some of them."""

    columns: Indices
    fill: Floats
    X: Floats  # (n, k) less the covariates
    Y: Floats  # (n, varying) less the covariates, standardised
    varying: Indices  # the responses that can be learnt
    scale: Floats
    x_fit: tuple[Floats, Floats]  # intercepts, and slopes on the covariates
    y_fit: tuple[Floats, Floats]

    @classmethod
    def learn(cls, data: Data, rows: Indices, columns: Indices) -> "_Problem":
        X, Z = data.X.take(columns), data.adjustment.covariates
        adjustment = data.adjustment.on(rows)
        fill, varying = medians(X[rows]), np.flatnonzero(~is_constant(data.Y[rows]))
        X, scale = np.where(np.isnan(X), fill, X), spreads(data.Y[rows][:, varying])
        x_fit, y_fit = adjustment.coefficients(X[rows]), adjustment.coefficients(data.Y[rows])
        X, Y = X - x_fit[0] - Z @ x_fit[1].T, data.Y - y_fit[0] - Z @ y_fit[1].T
        return cls(columns, fill, X, Y[:, varying] / scale, varying, scale, x_fit, y_fit)

    def solve(self, rows: Indices, alpha: float) -> LinearMap:
        """In the data's units, with only the predictors that the lasso kept."""
        coef, intercept = np.zeros((len(self.y_fit[0]), len(self.columns))), self.y_fit[0].copy()
        if np.isfinite(alpha) and len(self.columns):
            fit = solve_lasso(self.X[rows], self.Y[rows], alpha)
            coef[self.varying] = fit.coef * self.scale[:, None]
            intercept[self.varying] += fit.intercept * self.scale
        intercept, slopes = intercept - coef @ self.x_fit[0], self.y_fit[1] - coef @ self.x_fit[1]
        used = coef.any(axis=0)
        return LinearMap(self.columns[used], self.fill[used], coef[:, used], slopes, intercept)


def fit_predictor(
    data: Data,
    top: Indices,
    folds: list[Split],
    fold_tops: Iterable[Indices],
    progress: Progress | None,
) -> tuple[LinearMap, Validation]:
    """The lasso on the `top` columns, at the penalty that the folds favour with their own tops."""
    units = np.where(is_constant(data.Y), np.nan, spreads(data.Y))  # a constant is not judged
    tops, alphas, cells = iter(fold_tops), np.empty(0), 0

    def candidates(training: Indices, held_out: Indices) -> Iterator[Floats]:
        """The mean, the covariates alone, then each penalty. The first fit sets the penalties."""
        nonlocal alphas, cells
        problem = _Problem.learn(data, training, next(tops))
        mean = Adjustment.of(None, len(training)).coefficients(data.Y[training])[0]
        baseline = problem.y_fit[0] + data.adjustment.covariates[held_out] @ problem.y_fit[1].T
        cells += np.isfinite((data.Y[held_out] - mean) / units).sum()
        yield np.array([np.broadcast_to(mean, baseline.shape), baseline]) / units
        if not (len(problem.columns) and len(problem.varying)):
            yield from [baseline[None] / units] * _PENALTIES
            return
        grid = alphas if len(alphas) else _PENALTIES
        path = lasso_path(problem.X[training], problem.Y[training], grid, tol=_FOLD_TOLERANCE)
        alphas = path.alphas
        for coef, intercept in zip(path.coefs, path.intercepts, strict=True):
            predicted = baseline.copy()
            predicted[:, problem.varying] += (
                intercept + problem.X[held_out] @ coef.T
            ) * problem.scale
            yield predicted[None] / units

    of_mean, curves = 0.0, []
    for errors in held_out_errors(candidates, data.Y / units, folds):
        of_mean += errors[:, 0].sum()
        curves.append(errors[:, 1:])
        if progress:
            progress("Held-out error", len(curves), len(folds))

    # Each fold is judged at the penalty that the other folds favour.
    total = np.sum([curve.sum(axis=0) for curve in curves], axis=0)
    model = np.concatenate([curve[:, (total - curve.sum(axis=0)).argmin()] for curve in curves])
    gains = np.concatenate([curve[:, 0] for curve in curves]) - model
    validation = Validation(
        folds=len(folds),
        model_error=float(model.sum() / cells),
        mean_error=float(of_mean / cells),
        covariates_error=float(total[0] / cells) if data.adjustment.rank else None,
        gain_std_error=float(gains.std(ddof=1) * np.sqrt(len(gains)) / cells),
    )
    alpha = alphas[total.argmin() - 1] if len(alphas) and total.argmin() else np.inf
    rows = data.resampler.order
    return _Problem.learn(data, rows, top).solve(rows, alpha), validation
