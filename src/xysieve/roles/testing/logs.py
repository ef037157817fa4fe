"""Testing a table of amounts on its logs, where groups are too small for ranks.

A few samples can have only a few ranks, however large their effect is. And no one response shows
among so few that it is skewed, but the table does.
"""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.variances import FEWEST_TO_MODERATE

_SMALL_GROUP = 12  # samples
_MOST_ZEROS = 0.02  # of the cells; with more, logs would often part two groups by chance
_BETTER = 0.03  # the median response's gain in log-likelihood, per sample


def fit_on_logs(ols: LeastSquares, Y: Floats) -> tuple[LeastSquares, Floats] | None:
    """The fit of the logs and those logs, if Box and Cox's likelihood prefers them.

    That takes the covariates alone, so the choice does not favour any effect of the predictors.
    """
    design, tested = ols.design, ols.candidates
    has_small_group = design.shared.leverage.max() * _SMALL_GROUP > 1 + 1e-9
    if design.errors or not has_small_group or len(tested) < FEWEST_TO_MODERATE:
        return None
    amounts = Y[:, tested]
    if (amounts < 0).any() or np.mean(amounts == 0) > _MOST_ZEROS:
        return None
    logs = Y.copy()
    offsets = amounts[amounts > 0].min() * (amounts == 0).any(axis=0)
    logs[:, tested] = np.log(amounts + offsets)
    fit = fit_least_squares(design, logs)
    gains = np.log(ols.scales / fit.scales) - fit.means
    if np.median(gains[tested]) < _BETTER:
        return None
    return replace(fit, df=np.minimum(fit.df, ols.df), original=ols.original), logs
