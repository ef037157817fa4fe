"""The prediction branch: a cross-validated lasso on the top predictors, and its held-out error.

Each fold repeats the screen. Predictors that were screened on all samples fit the held-out ones
too well, so a penalty chosen after screening is too small, and can predict worse than the mean.
"""

from dataclasses import dataclass, replace

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import canonical_order, centred, is_constant
from xysieve.design.resampling import shuffled_folds
from xysieve.results.model import Coefficients
from xysieve.results.record import Validation
from xysieve.screening import Settings, Sieve, default_keep, filled
from xysieve.solvers import lasso_path, solve_lasso

FOLDS = 5
_PENALTIES = 40
_FOLD_TOLERANCE = 1e-2  # of the optimality residual; the objective's error goes with its square
_MOST_PREDICTORS = 2000  # unless `keep` asks for more


def top_rule(settings: Settings, n: int) -> Settings:
    """Prediction takes the top d, whichever rule selects the predictors that are reported."""
    keep = settings.keep or min(default_keep(n), _MOST_PREDICTORS)
    return replace(settings, keep=keep, threshold=None, fdr=None)


def medians(X: Floats) -> Floats:
    """What fills each column's gaps."""
    return filled(np.vstack([X, np.full(X.shape[1], np.nan)]).T, np.empty((0, 0)), False)[:, -1]


def spreads(Y: Floats) -> Floats:
    """Each column's standard deviation, or 1 if it has none."""
    varying, spread = ~is_constant(Y), np.ones(Y.shape[1])
    spread[varying] = np.nanstd(Y[:, varying], axis=0)
    return spread


@dataclass(frozen=True)
class _Adjuster:
    """Each column's least squares fit on the covariates, from its observed cells."""

    intercept: Floats  # (k,)
    slopes: Floats  # (k, c)

    @classmethod
    def fit(cls, A: Floats, Z: Floats) -> "_Adjuster":
        intercept, slopes = np.full(A.shape[1], np.nan), np.zeros((A.shape[1], Z.shape[1]))
        observed, scale = ~np.isnan(A), spreads(Z)
        whole = observed.all(axis=0)
        gappy = np.flatnonzero(~whole & observed.any(axis=0))
        groups = [(np.ones(len(A), bool), whole), *((observed[:, j], np.array([j])) for j in gappy)]
        for rows, columns in groups:
            a, z = A[rows][:, columns], Z[rows]
            if Z.shape[1]:
                slopes[columns] = np.linalg.lstsq(centred(z) / scale, centred(a), 1e-9)[0].T / scale
            intercept[columns] = a.mean(axis=0) - slopes[columns] @ z.mean(axis=0)
        return cls(intercept, slopes)

    def residuals(self, A: Floats, Z: Floats) -> Floats:
        return A - self.intercept - Z @ self.slopes.T


@dataclass(frozen=True)
class _Problem:
    """The lasso's data on all samples, with fill, scale and covariates learnt on some of them."""

    columns: Indices
    fill: Floats
    X: Floats  # (n, k) less the covariates
    Y: Floats  # (n, q) less the covariates, standardised
    scale: Floats
    x_adjuster: _Adjuster
    y_adjuster: _Adjuster
    varying: Indices  # the responses that can be learnt

    @classmethod
    def learn(cls, sieve: Sieve, rows: Indices, columns: Indices) -> "_Problem":
        X, Y = sieve.source.take(columns), sieve.Y
        Z = np.empty((len(Y), 0)) if sieve.covariates is None else sieve.covariates
        fill, scale = medians(X[rows]), spreads(Y[rows])
        X = np.where(np.isnan(X), fill, X)
        for_x, for_y = _Adjuster.fit(X[rows], Z[rows]), _Adjuster.fit(Y[rows], Z[rows])
        X, Y = for_x.residuals(X, Z), for_y.residuals(Y, Z) / scale
        varying = np.flatnonzero(~is_constant(sieve.Y[rows]))
        return cls(columns, fill, X, Y, scale, for_x, for_y, varying)

    def solve(self, rows: Indices, alpha: float) -> Coefficients:
        """In the data's units, with only the predictors that the lasso kept."""
        coef = np.zeros((self.Y.shape[1], len(self.columns)))
        intercept = np.zeros(len(coef))
        if np.isfinite(alpha) and len(self.columns):
            fit = solve_lasso(self.X[rows], self.Y[rows][:, self.varying], alpha)
            coef[self.varying], intercept[self.varying] = fit.coef, fit.intercept
        coef *= self.scale[:, None]
        intercept *= self.scale
        intercept += self.y_adjuster.intercept - coef @ self.x_adjuster.intercept
        slopes = self.y_adjuster.slopes - coef @ self.x_adjuster.slopes
        used = coef.any(axis=0)
        return Coefficients(self.columns[used], self.fill[used], coef[:, used], slopes, intercept)


def fit_predictor(sieve: Sieve, rows: Indices, top: Indices) -> tuple[Coefficients, Validation]:
    """The lasso on these rows and the `top` columns, at the penalty that the folds favour."""
    rows = rows[canonical_order(sieve.Y[rows])]
    folds = shuffled_folds(sieve.Y[rows], FOLDS, sieve.settings.random_state)
    scale, judged = spreads(sieve.Y[rows]), ~is_constant(sieve.Y[rows])
    alphas, curves, mean_errors, cells = None, [], [], 0
    for fold in range(FOLDS):
        train, test = rows[folds != fold], rows[folds == fold]
        screening = replace(sieve, settings=top_rule(sieve.settings, len(train)))
        problem = _Problem.learn(sieve, train, screening.selected_on(np.sort(train)))
        weights = judged * (problem.scale / scale) ** 2
        alphas, errors = _held_out_errors(problem, train, test, alphas, weights)
        plain = _Adjuster.fit(sieve.Y[train], np.empty((len(train), 0)))
        squares = ((sieve.Y[test] - plain.intercept) / scale)[:, judged] ** 2
        curves.append(errors)
        mean_errors.append(np.nansum(squares))
        cells += int(np.isfinite(squares).sum())
        if sieve.workers.progress:
            sieve.workers.progress("Held-out error", fold + 1, FOLDS)

    # Each fold is judged at the penalty that the other folds favour.
    total = np.sum([curve.sum(axis=0) for curve in curves], axis=0)
    model = np.concatenate([curve[:, (total - curve.sum(axis=0)).argmin()] for curve in curves])
    gains = np.concatenate([curve[:, 0] for curve in curves]) - model
    validation = Validation(
        folds=FOLDS,
        model_error=float(model.sum() / cells),
        mean_error=float(np.sum(mean_errors) / cells),
        covariates_error=None if sieve.covariates is None else float(total[0] / cells),
        gain_std_error=float(gains.std(ddof=1) * np.sqrt(len(gains)) / cells),
    )
    alpha = np.inf if alphas is None or total.argmin() == 0 else alphas[total.argmin() - 1]
    return _Problem.learn(sieve, rows, top).solve(rows, alpha), validation


def _held_out_errors(
    problem: _Problem, train: Indices, test: Indices, alphas: Floats | None, weights: Floats
) -> tuple[Floats | None, Floats]:
    """Each test sample's squared error with no predictor, then at each penalty.

    The first fold that has something to fit sets the penalties.
    """
    Y, learnt = problem.Y[test], problem.varying
    errors = np.tile(np.nansum(Y**2 * weights, axis=1)[:, None], 1 + _PENALTIES)
    if len(problem.columns) and len(learnt):
        grid = _PENALTIES if alphas is None else alphas
        path = lasso_path(problem.X[train], problem.Y[train][:, learnt], grid, tol=_FOLD_TOLERANCE)
        alphas, left = path.alphas, Y.copy()
        for at, (coef, intercept) in enumerate(zip(path.coefs, path.intercepts, strict=True), 1):
            left[:, learnt] = Y[:, learnt] - intercept - problem.X[test] @ coef.T
            errors[:, at] = np.nansum(left**2 * weights, axis=1)
    return alphas, errors
