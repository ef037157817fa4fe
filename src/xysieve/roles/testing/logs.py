"""Testing a table of amounts on its logs, where groups are too small for ranks.

A few samples can have only a few ranks, however large their effect is. And no one response shows
among so few that it is skewed, but the table does.
"""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.design.regression import Factor
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.variances import FEWEST_TO_MODERATE, sum_of_squares

_SMALL_GROUP = 12  # samples
_MOST_ZEROS = 0.02  # of the cells; with more, logs would often part two groups by chance
_SLOPE = 1.5  # the median response's F statistic, which is under 1 by chance
_BETTER = 0.03  # the median response's gain in log-likelihood, per sample


def fit_on_logs(ols: LeastSquares, Y: Floats) -> tuple[LeastSquares, Floats] | None:
    """The fit of the logs and those logs, if Box and Cox's likelihood prefers them.

    That takes the covariates alone, so the choice does not favour any effect of the predictors.
    """
    design, tested = ols.design, ols.candidates
    if len(tested) < FEWEST_TO_MODERATE or design.errors or not _has_small_group(design.shared):
        return None
    amounts = np.maximum(Y[:, tested], 0)
    if np.mean(amounts == 0) > _MOST_ZEROS or np.sum(Y[:, tested] < 0, axis=0).max() > 1:
        return None
    logs = Y.copy()
    offsets = amounts[amounts > 0].min() * (amounts == 0).any(axis=0)
    logs[:, tested] = np.log(amounts + offsets)
    fit = fit_least_squares(design, logs)
    gains = np.log(ols.scales / fit.scales) - fit.means
    if np.median(gains[tested]) < _BETTER or not fit.df[tested].all() or _has_slope(fit):
        return None
    return replace(fit, df=ols.df, original=ols.original), logs


def _has_small_group(factor: Factor) -> bool:
    predictors = factor.basis[:, factor.nuisance :]
    leverage = sum_of_squares(predictors.T).max() + 1 / len(predictors)
    return bool(leverage * _SMALL_GROUP > 1 + 1e-9)


def _has_slope(fit: LeastSquares) -> bool:
    """Whether the responses follow a continuous covariate, whose effect logs may bend."""
    covariates = fit.design.columns[:, : fit.design.nuisance]
    continuous = [k for k, x in enumerate(covariates.T) if len(np.unique(x)) > 2]
    slopes = covariates[:, continuous] @ fit.null_coef[continuous][:, fit.candidates]
    df = len(covariates) - covariates.shape[1]
    return bool(np.median(sum_of_squares(slopes)) * df > _SLOPE * len(continuous))
