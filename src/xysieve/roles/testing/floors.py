"""The least p-value that a response can claim from a small group.

A few samples often agree by chance in a way that an F test takes for a sure effect: they are all
zero, or all at the top of the ranks. The responses in which they disagree show how often.
"""

from math import sqrt

import numpy as np
from scipy.special import comb

from xysieve.core.arrays import Floats, Mask
from xysieve.core.linalg import column_dots
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.testing.markers import groupings
from xysieve.roles.testing.scales import Scales
from xysieve.roles.variances import sum_of_squares

_NEGLIGIBLE = 1e-6  # of a chance
_FEW = range(2, 13)  # samples in a group
_MOST_OF_FIT = 0.8  # of its length


def floor_of_zeros(ols: LeastSquares, Y: Floats) -> Floats:
    """For the responses whose fit is that of their zeros, which the predictors foretell exactly.

    It is the chance that so many zeros fall there, times the share of responses that leap as far
    from as many zeros where nothing explains it.
    """
    least, zeros = np.zeros(Y.shape[1]), (Y == 0) & (np.fmin.reduce(Y) == 0)
    counts = zeros.sum(axis=0)
    chances = 2 / comb(ols.observed.sum(axis=0), counts)
    if not np.any((counts > 1) & (chances > _NEGLIGIBLE)):
        return least
    fit = fit_least_squares(ols.design, np.where(ols.observed, zeros, np.nan))
    fitted, leaps = ols.centred - ols.residuals, np.min(Y, axis=0, where=Y > 0, initial=np.inf)
    along = np.abs(column_dots(fit.centred, fitted))
    parted = ~fit.noisy & (along > _MOST_OF_FIT * np.sqrt(sum_of_squares(fitted)))
    for count in np.unique(counts[parted]):
        own = parted & (counts == count)
        least[own] = chances[own] * _share_as_large(leaps, own, fit.noisy & (counts >= count))
    return least


def floor_of_signs(ols: LeastSquares, scales: Scales) -> Floats:
    """For the ranked responses whose fit is that of a few samples, all on one side.

    Ranks hide that those samples are noisier. It is the odds that their signs agree, times the
    share of responses in which they lie as far out on both sides.
    """
    least, ranked = np.zeros(len(ols.df)), scales.ranked & ~scales.sparse
    if not ranked.any():
        return least
    values, fits = scales.values, np.zeros(len(least))
    for regression in ols.design.regressions(ols.observed, np.flatnonzero(ranked)):
        factor, at = regression.factor, regression.responses
        effects = factor.basis[:, factor.nuisance :].T @ regression.take(values[:, at])
        fits[at] = np.sqrt(sum_of_squares(effects))
    for codes in groupings(ols.design):
        for code in np.flatnonzero(np.isin(np.bincount(codes), _FEW)):
            group = values[codes == code]
            far, agree = np.abs(group).sum(axis=0), np.ptp(np.sign(group), axis=0) < 2
            own = ranked & agree & (far > _MOST_OF_FIT * sqrt(len(group)) * fits)
            chance = _share_as_large(far, own, ranked & ~agree) / (2 ** (len(group) - 1) - 1)
            least[own] = np.maximum(least[own], chance)
    return least


def _share_as_large(sizes: Floats, own: Mask, peers: Mask) -> Floats:
    """For each `own` response, the share of all responses that are `peers` of its size or more."""
    return (peers.sum() - np.searchsorted(np.sort(sizes[peers]), sizes[own])) / len(sizes)
