"""An exact test for a huge effect in a few homozygotes, such as a knockout's.

A line through the dosages fits it badly, and ranks hide its size. What shows it is that the
response's few far-off values all belong to one genotype.
"""

import numpy as np
from scipy.special import gammaln

from xysieve.core.arrays import Floats
from xysieve.roles.ols import LeastSquares
from xysieve.roles.testing.scales import Scales, count_values

_FAR = 25  # median absolute deviations: 17 standard deviations of a normal variable


def recessive_pvalues(ols: LeastSquares, scales: Scales) -> Floats:
    """The chance that so many far-off values all fall on so few homozygotes, for any one dosage.

    It is 1 unless two or more lie on one side, and they are half of those homozygotes.
    """
    among = scales.ranked & ~scales.sparse
    pvalues, homozygotes = np.ones(len(among)), _homozygotes(ols)
    if ols.design.errors or not homozygotes.size or not among.any():
        return pvalues
    observed = ols.observed[:, among]
    values = np.where(observed, ols.centred[:, among], np.nan)
    values -= np.nanmedian(values, axis=0)
    limit = _FAR * np.nanmedian(np.abs(values), axis=0)
    carriers, n = homozygotes.T @ observed, observed.sum(axis=0)
    for far in values > limit, values < -limit:
        k = far.sum(axis=0)
        singled_out = (homozygotes.T @ far == k) & (k >= 2) & (carriers <= 2 * k)
        m = np.where(singled_out, carriers, n).min(axis=0)
        chance = np.exp(gammaln(m + 1) - gammaln(m - k + 1) - gammaln(n + 1) + gammaln(n - k + 1))
        pvalues[among] = np.minimum(pvalues[among], 4 * chance)  # two sides, two homozygotes
    return pvalues


def _homozygotes(ols: LeastSquares) -> Floats:
    """A 0/1 column for the least and for the greatest value of each predictor that has three."""
    X = ols.design.columns[:, ols.design.nuisance :]
    X = X[:, count_values(X) == 3]
    return np.hstack([X.min(axis=0) == X, X.max(axis=0) == X]).astype(float)
