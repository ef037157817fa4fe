"""How little it may say that a response is zero in one small group and nowhere else.

Zeros have no spread, so an F test takes that for a sure effect. But where amounts often drop out,
three zeros of six meet by chance in one response of ten.
"""

import numpy as np
from scipy.special import comb

from xysieve.core.arrays import Floats
from xysieve.core.linalg import COLLINEAR
from xysieve.roles.ols import LeastSquares
from xysieve.roles.variances import sum_of_squares


def least_pvalues(ols: LeastSquares, Y: Floats) -> Floats:
    """The least that each response can claim, if the predictors say just which samples are zero.

    It is the chance that so many zeros fall there, times the share of responses that leap as far
    from zero where nothing explains it.
    """
    factor, tested, least = ols.design.shared, ols.candidates, np.zeros(Y.shape[1])
    at = tested[np.fmin.reduce(Y)[tested] == 0]
    zeros, leaps = Y[:, at] == 0, np.min(Y[:, at], axis=0, where=Y[:, at] > 0, initial=np.inf)
    rest = factor.null_residuals(zeros.astype(float))
    unexplained = sum_of_squares(factor.residuals(rest)) > COLLINEAR
    parted = ~unexplained & (sum_of_squares(rest) > COLLINEAR)
    as_far = unexplained.sum() - np.searchsorted(np.sort(leaps[unexplained]), leaps[parted])
    chances = 2 / comb(len(Y), zeros[:, parted].sum(axis=0))
    least[at[parted]] = chances * as_far / len(tested)
    return least
