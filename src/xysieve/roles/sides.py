"""A coefficient as one weighted sum less another, whose noise an effect may also change."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import fdtr

from xysieve.core.arrays import Floats
from xysieve.design.regression import Factor
from xysieve.roles.ols import LeastSquares
from xysieve.roles.variances import EXACT, freedom, sample_variances

_SIGNS = np.array([1.0, -1.0])[:, None, None]
_SKEW_PER_CV = 3  # as in a log-normal variable


class Sides(NamedTuple):
    """What the samples that raise each coefficient, and those that lower it, show: (width, q)."""

    imbalance: Floats  # the degrees of freedom at equal variances, over Welch's
    pvalues: Floats  # of the F test that the two have one variance
    skew: Floats  # of the estimate, per unit of its standard error, if noise grows with the mean

    @classmethod
    def of(cls, ols: LeastSquares, Y: Floats) -> Self:
        """These follow from the groups, whatever else makes samples alike."""
        sides = cls(np.ones_like(ols.coef), np.ones_like(ols.coef), np.zeros_like(ols.coef))
        independent = replace(ols.design, errors=None)
        for regression in independent.regressions(ols.observed, np.flatnonzero(ols.df)):
            factor, at = regression.factor, regression.responses
            weights = np.maximum(_SIGNS * (factor.inverse @ factor.basis.T), 0.0)
            amounts = _from_nearer_end(regression.take(Y[:, at])) / ols.scales[at]
            parts = *_compared(factor, weights**2, amounts), _skew(weights, amounts)
            for whole, part in zip(sides, parts, strict=True):
                whole[: factor.width, at] = part
        return sides


def _from_nearer_end(Y: Floats) -> Floats:
    """Each column less its least value, or less its greatest if that is nearer to its mean."""
    above, below = Y - Y.min(axis=0), Y - Y.max(axis=0)
    return np.where(above.sum(axis=0) <= -below.sum(axis=0), above, below)


def _compared(factor: Factor, squares: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """The imbalance and its p-value, from the squared weights (2, width, n) of the two sides."""
    equal = squares.sum(axis=2, keepdims=True)
    seen = squares @ sample_variances(factor, factor.residuals(Y))
    noise = (squares**2 @ (1 / freedom(factor)))[..., None] / np.maximum(equal**2, EXACT)
    welch, pooled = (np.sum(_shares(parts) ** 2 * noise, axis=0) for parts in (seen, equal))
    up, down = np.maximum(seen / np.maximum(equal, EXACT), EXACT)
    tail = fdtr(*1 / np.maximum(noise, 1e-9), up / down)
    return np.maximum(welch / np.maximum(pooled, EXACT), 1.0), 2 * np.minimum(tail, 1 - tail)


def _skew(weights: Floats, amounts: Floats) -> Floats:
    """Each side's samples are taken to have one coefficient of variation."""
    sums, totals = weights @ amounts, weights.sum(axis=2, keepdims=True)
    variances = sums**2 * np.sum(weights**2, axis=2, keepdims=True) / np.maximum(totals**2, EXACT)
    parts = _shares(variances) ** 2 * sums / np.maximum(sums**2, EXACT)
    return np.asarray(_SKEW_PER_CV * np.sum(_SIGNS * parts, axis=0))


def _shares(parts: Floats) -> Floats:
    return np.asarray(parts / np.maximum(parts.sum(axis=0), EXACT))
