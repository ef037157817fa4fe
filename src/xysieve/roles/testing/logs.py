"""Testing a table of amounts on its logs, where groups are too small for ranks.

A few samples can have only a few ranks, however large their effect is. And no one response shows
among so few that it is skewed, but the table does.
"""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Mask
from xysieve.core.linalg import residualise
from xysieve.design.regression import Factor
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.variances import FEWEST_TO_MODERATE, sum_of_squares

_SMALL_GROUP = 12  # samples
_MOST_ZEROS = 0.02  # of the cells; with more, logs would often part two groups by chance
_NEAR_ZERO = 0.01  # of a response's largest value: a cell no further from zero is as good as zero
_MOST_UNLOGGED = 0.1  # of the responses
_SLOPE = 1.5  # the median response's F statistic, which is under 1 by chance
_BETTER = 0.03  # the median response's gain in log-likelihood, per sample


def fit_on_logs(ols: LeastSquares, Y: Floats) -> tuple[LeastSquares, Floats, Mask]:
    """The fit to test, its responses, and which of them are logs: none, unless those fit better.

    Box and Cox's likelihood decides on the covariates alone, so that it favours no effect of the
    predictors.
    """
    design, tested, as_given = ols.design, ols.candidates, (ols, Y, np.zeros(Y.shape[1], bool))
    if len(tested) < FEWEST_TO_MODERATE or design.errors or not _has_small_group(design.shared):
        return as_given
    logged = _have_logs(ols, Y)
    if np.mean(~logged[tested]) > _MOST_UNLOGGED:
        return as_given
    tested = tested[logged[tested]]
    logs, amounts = Y.copy(), np.maximum(Y[:, tested], 0)
    offsets = amounts[amounts > 0].min() * (amounts == 0).any(axis=0)
    logs[:, tested] = np.log(amounts + offsets)
    fit = fit_least_squares(design, logs)
    gains = np.log(ols.scales / fit.scales) - fit.means
    if np.median(gains[tested]) < _BETTER or not fit.df[tested].all() or _has_slope(fit):
        return as_given
    return replace(fit, df=ols.df, original=ols.original), logs, logged[ols.original]


def off_cells(Y: Floats) -> Mask:
    """The cells that are as good as zero, in the responses whose least value is zero."""
    return np.asarray((_NEAR_ZERO * np.fmax.reduce(Y) >= Y) & (np.fmin.reduce(Y) == 0))


def _have_logs(ols: LeastSquares, Y: Floats) -> Mask:
    """The responses that are positive or switched off and, while zeros are rare, any amounts."""
    lowest, tested = np.fmin.reduce(Y), ols.candidates
    amounts = lowest >= -_NEAR_ZERO * np.fmax.reduce(Y)
    if np.mean((Y[:, tested] <= 0) & amounts[tested]) <= _MOST_ZEROS:
        return np.asarray(amounts)
    foretold = ~fit_least_squares(ols.design, np.where(ols.observed, off_cells(Y), np.nan)).noisy
    return np.asarray((lowest > 0) | ((lowest == 0) & foretold))


def _has_small_group(factor: Factor) -> bool:
    predictors = factor.basis[:, factor.nuisance :]
    leverage = sum_of_squares(predictors.T).max() + 1 / len(predictors)
    return bool(leverage * _SMALL_GROUP > 1 + 1e-9)


def _has_slope(fit: LeastSquares) -> bool:
    """Whether the responses follow a continuous covariate, whose effect logs may bend."""
    covariates = fit.design.columns[:, : fit.design.nuisance]
    continuous = [k for k, x in enumerate(covariates.T) if len(np.unique(x)) > 2]
    slopes = covariates[:, continuous] @ fit.null_coef[continuous][:, fit.candidates]
    slopes = residualise(slopes, np.linalg.qr(np.delete(covariates, continuous, axis=1))[0])
    df = len(covariates) - covariates.shape[1]
    return bool(np.median(sum_of_squares(slopes)) * df > _SLOPE * len(continuous))
