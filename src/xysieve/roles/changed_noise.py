"""What an interval must allow for, since an effect may also change the noise.

A coefficient is one weighted sum of samples less another. These two sides, which for a contrast are
its two groups, then differ in variance, and in skewed amounts the larger side skews the estimate.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import fdtr

from xysieve.core.arrays import Floats, Mask
from xysieve.design.regression import Factor
from xysieve.roles.ols import LeastSquares
from xysieve.roles.variances import EXACT, Variance, freedom

_SIGNS = np.array([1.0, -1.0])[:, None, None]
_SKEW_PER_CV = 4  # as in a log-normal variable whose sd equals its mean
_MOST_SKEW = 2.0
_AGREEING = 0.3, 0.4  # lower bounds on the sides' mean p-value: they may differ, and they agree


class ChangedNoise(NamedTuple):
    """A second standard error for each coefficient, and the skewness of its estimate."""

    stderr: Floats
    df: Floats
    skew: Floats

    @classmethod
    def of(cls, ols: LeastSquares, Y: Floats, prior: Variance, dynamic: Mask, skewed: Mask) -> Self:
        """Dynamic responses have Welch's, and the `prior` only if they show that sides agree."""
        sides, own = _Sides.of(ols, Y), Variance(ols.variance, ols.df.astype(float))
        count = int(dynamic.sum()) + 1  # with an imagined response whose sides differ
        mean_p = sides.pvalues[:, dynamic].sum(axis=1, keepdims=True) / count
        unequal = np.interp(mean_p - 1.5 * (12 * count) ** -0.5, _AGREEING, (1, 0))
        doubt = np.maximum(unequal, np.where(prior.df > 0, own.doubt(prior), 1.0))
        stderr, df = ols.robust(*own.moderated(prior, doubt))
        df = np.maximum(df / sides.imbalance**doubt, 1)
        skew = sides.skew(ols.coef, ols.unit_stderr * np.sqrt(own.value * ols.ratio))
        return cls(stderr * dynamic, df, np.where(skewed & ~_two_valued(Y), skew, 0.0))


class _Sides(NamedTuple):
    """How the two sides of each coefficient compare, (width, q), were samples independent."""

    imbalance: Floats  # the degrees of freedom at equal variances, over Welch's
    pvalues: Floats  # of the F test that the two have one variance
    slope: Floats  # of the log of the standard error on the effect, if noise grows with the mean
    variation: Floats  # the squared coefficient of variation of a side's sum, before any adjustment

    @classmethod
    def of(cls, ols: LeastSquares, Y: Floats) -> Self:
        sides, independent = cls(*np.ones((4, *ols.coef.shape))), replace(ols.design, errors=None)
        for regression in independent.regressions(ols.observed, np.flatnonzero(ols.df)):
            factor, at = regression.factor, regression.responses
            weights = np.maximum(_SIGNS * (factor.inverse @ factor.basis.T), 0.0)
            amounts = _from_nearer_end(regression.take(Y[:, at])) / ols.scales[at]
            parts = *_variances(factor, weights**2, amounts), *_growth(weights, amounts)
            for whole, part in zip(sides, parts, strict=True):
                whole[: factor.width, at] = part
        return sides

    def skew(self, coef: Floats, stderr: Floats) -> Floats:
        """Of estimates. Where pairing cancels the samples' levels, a fold change brings them back.

        That part of the noise is in proportion to the effect itself. Far more of it than there is
        noise in all shows that the effect is no fold change.
        """
        part = np.maximum(self.variation * coef**2 / np.maximum(stderr**2, EXACT), EXACT)
        paired = np.minimum(np.minimum(part, 2 / part), 1) ** 2 * coef / np.maximum(coef**2, EXACT)
        slope = np.where(abs(paired) > abs(self.slope), paired, self.slope)
        return np.clip(_SKEW_PER_CV * slope * stderr, -_MOST_SKEW, _MOST_SKEW)


def _two_valued(Y: Floats) -> Mask:
    return ~((np.fmin.reduce(Y) < Y) & (np.fmax.reduce(Y) > Y)).any(axis=0)


def _from_nearer_end(Y: Floats) -> Floats:
    """Each column less its least value, or less its greatest if that is nearer to its mean."""
    above, below = Y - Y.min(axis=0), Y - Y.max(axis=0)
    return np.where(above.sum(axis=0) <= -below.sum(axis=0), above, below)


def _variances(factor: Factor, squares: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """The sides' `imbalance` and `pvalues`, from their squared weights, (2, width, n)."""
    inverse, equal = 1 / freedom(factor), squares.sum(axis=2, keepdims=True)
    seen = (squares * inverse) @ factor.residuals(Y) ** 2
    noise = (squares**2 @ inverse)[..., None] / np.maximum(equal**2, EXACT)  # 1/df
    welch, pooled = (np.sum(_shares(parts) ** 2 * noise, axis=0) for parts in (seen, equal))
    up, down = np.maximum(seen / np.maximum(equal, EXACT), EXACT)
    tail = np.where(noise.all(axis=0), fdtr(*1 / np.maximum(noise, 1e-9), up / down), 0.5)
    imbalance = np.maximum(welch / np.maximum(pooled, EXACT), 1.0)
    return imbalance, 2 * np.minimum(tail, 1 - tail)


def _growth(weights: Floats, amounts: Floats) -> tuple[Floats, Floats]:
    """Their `slope` and `variation`, if all samples have one coefficient of variation."""
    sums, totals = weights @ amounts, np.maximum(weights.sum(axis=2, keepdims=True), EXACT)
    inverse_sizes = np.sum(weights**2, axis=2, keepdims=True) / totals**2
    slopes = _shares(sums**2 * inverse_sizes) ** 2 * sums / np.maximum(sums**2, EXACT)
    variances = (totals * (weights @ amounts**2) - sums**2) * inverse_sizes
    variation = variances.sum(axis=0) / np.maximum(np.sum(sums**2, axis=0), EXACT)
    return np.sum(_SIGNS * slopes, axis=0), variation


def _shares(parts: Floats) -> Floats:
    return np.asarray(parts / np.maximum(parts.sum(axis=0), EXACT))
