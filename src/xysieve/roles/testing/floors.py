"""The least p-value that a response can claim from a small group.

A few samples often agree by chance in a way that an F test takes for a sure effect: they are all
zero, all at the top of the ranks, or all far out in a noisy response. The responses in which they
disagree show how often.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import comb, fdtrc

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import column_dots
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.testing.logs import off_cells
from xysieve.roles.testing.markers import groupings
from xysieve.roles.testing.scales import Scales
from xysieve.roles.variances import EXACT, Variance, of_norm_one

_NEGLIGIBLE = 1e-6  # of a chance
_FEW = range(2, 13)  # samples in a group
_MOST_OF_FIT = 0.8  # a cosine


def floor_of_zeros(ols: LeastSquares, Y: Floats) -> Floats:
    """For the responses whose fit is that of their `off_cells`, which the design foretells exactly.

    It is the chance that so many zeros fall there, times the share of responses that leap as far
    from as many zeros where nothing explains it.
    """
    least, zeros = np.zeros(Y.shape[1]), off_cells(Y)
    counts = zeros.sum(axis=0)
    chances = 2 / comb(ols.observed.sum(axis=0), counts)
    if not (may_meet := (counts > 0) & (chances > _NEGLIGIBLE)).any():
        return least
    fit = fit_least_squares(ols.design, np.where(ols.observed, zeros, np.nan))
    cosines = column_dots(fit.centred, of_norm_one(ols.centred - ols.residuals))
    parted = may_meet & ~fit.noisy & (np.abs(cosines) > _MOST_OF_FIT)
    leaps = np.min(Y, axis=0, where=ols.observed & ~zeros, initial=np.inf)
    for count in np.unique(counts[parted]):
        own, peers = parted & (counts == count), fit.noisy & (counts >= count)
        least[own] = chances[own] * _share_as_large(leaps, own, peers, ols.candidates)
    return least


def floor_of_signs(ols: LeastSquares, scales: Scales) -> Floats:
    """For the ranked responses whose fit is that of a few samples, all on one side.

    Ranks hide that those samples are noisier. It is the odds that their signs agree, times the
    share of responses in which they lie as far out on both sides.
    """
    least, ranked = np.zeros(len(ols.df)), scales.ranked & ~scales.sparse
    if ols.design.errors or not ranked.any():
        return least
    fitted = np.zeros_like(scales.values)
    for regression in ols.design.regressions(ols.observed, np.flatnonzero(ranked)):
        own = regression.take(scales.values[:, regression.responses])
        regression.put(fitted, of_norm_one(own - regression.factor.residuals(own)))
    for group in _small_groups(ols):
        values, sizes = scales.values[group], ols.observed[group].sum(axis=0)
        far, agree = np.abs(values).sum(axis=0), np.ptp(np.sign(values), axis=0) < 2
        leaning = agree & (sizes > 1) & (fitted[group].sum(axis=0) ** 2 > _MOST_OF_FIT**2 * sizes)
        share = _share_as_large(far, leaning, ranked & ~agree, ols.candidates)
        least[leaning] = np.maximum(least[leaning], share / (2.0 ** (sizes[leaning] - 1) - 1))
    return least


def floor_of_moderation(explained: Floats, size: Floats, own: Variance, prior: Variance) -> Floats:
    """For the moderated responses, since a noisy one looks moved if its errors happen to be small.

    Without an effect, the plain F test is independent of the total sum of squares. So it is that
    test's p-value, times the share of responses whose total is as far above the prior. The few
    whose errors show that they are noisy must also pass that test among themselves.
    """
    least, at = np.zeros(len(size)), np.flatnonzero(prior.df)
    if not len(at):
        return least
    doubt = own.doubt(prior)[at]
    explained, size, variance, df = (x[at] for x in (explained, size, *own))
    plain = fdtrc(size, df, explained / size / np.maximum(variance, EXACT))
    totals = (explained + df * variance) / (size + df) / prior.value[at]
    quiet = plain > 0.5  # half of those without an effect, and hardly any with one
    as_large = _share_as_large(totals, np.ones_like(quiet), quiet, np.arange(len(at)))
    least[at] = plain * np.minimum(2 * np.maximum(as_large, doubt * doubt.mean()), 1)
    return least


def _small_groups(ols: LeastSquares) -> Iterator[Mask]:
    for codes in groupings(ols.design):
        yield from codes == np.flatnonzero(np.isin(np.bincount(codes), _FEW))[:, None]


def _share_as_large(sizes: Floats, own: Mask, peers: Mask, tested: Indices) -> Floats:
    """For each `own` response, the share of those `tested` that are `peers` of its size or more."""
    theirs = np.sort(sizes[tested[peers[tested]]])
    return (len(theirs) - np.searchsorted(theirs, sizes[own])) / max(len(tested), 1)
