"""An exact test for a huge effect in a few homozygotes, such as a knockout's.

A line through the dosages fits it badly, and ranks hide its size. What shows it is that the
response's few far-off values all belong to one genotype.
"""

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.regression import Design
from xysieve.roles.ols import LeastSquares
from xysieve.roles.testing.scales import Scales

_FAR = 25  # median absolute deviations: 17 standard deviations of a normal variable
_SAME_LEVEL = 0.25  # of a covariate, in standard deviations
_NEAR_CALLS = 0.1  # on average


def recessive_pvalues(ols: LeastSquares, scales: Scales) -> Floats:
    """The chance that so many far-off values all fall on so few homozygotes, for any one dosage.

    It is 1 unless two or more lie on one side, and they are half of those homozygotes. Only the
    samples count that have each covariate's level on which the far-off ones agree, as on a batch.
    """
    pvalues, homozygotes = np.ones(len(scales.ranked)), _homozygotes(ols.design)
    among = np.flatnonzero(scales.ranked & ~scales.sparse)
    if ols.design.errors or not homozygotes.size or not among.size:
        return pvalues
    values = _in_deviations(ols, among)
    covariates = ols.design.columns[:, : ols.design.nuisance] * len(values) ** 0.5
    for side in values > _FAR, values < -_FAR:
        several = side.sum(axis=0) >= 2
        for response, far in zip(among[several], side.T[several], strict=True):
            alike, k = _at_their_levels(covariates, far) & ols.observed[:, response], far.sum()
            sizes = homozygotes[:, homozygotes[far].all(axis=0)][alike].sum(axis=0)
            if (size := sizes.min(initial=len(far))) <= 2 * k:
                chance = np.prod((size - np.arange(k)) / (alike.sum() - np.arange(k)))
                pvalues[response] = min(pvalues[response], 4 * chance)  # two sides, two homozygotes
    return pvalues


def _in_deviations(ols: LeastSquares, responses: Indices) -> Floats:
    """From the median, in median absolute deviations. The covariates go if that narrows the bulk.

    It may not, since their fit spreads a few huge values over all samples.
    """
    nuisance, centred = ols.design.nuisance, ols.centred[:, responses]
    fitted = ols.design.columns[:, :nuisance] @ ols.null_coef[:nuisance, responses]
    both = np.where(ols.observed[:, responses], [centred, centred + fitted], np.nan)
    both -= np.nanmedian(both, axis=1, keepdims=True)
    spreads = np.nanmedian(np.abs(both), axis=1)
    values = np.where(spreads[0] <= spreads[1], *both)
    unexplained = np.abs(both[0]) > np.abs(values) / 2
    return np.asarray(values * unexplained / np.maximum(spreads.min(axis=0), 1e-300))


def _at_their_levels(covariates: Floats, some: Mask) -> Mask:
    """The samples that share each level on which `some` agree.

    A level has few samples just outside it, which a stretch of a continuous covariate has not.
    """
    distances = np.abs(covariates - covariates[some].mean(axis=0)) / _SAME_LEVEL
    near, outside = distances < 1, (distances >= 1) & (distances < 2)
    are_levels = near[some].all(axis=0) & (near[~some].sum(axis=0) >= 10 * outside.sum(axis=0))
    return np.asarray(near[:, are_levels].all(axis=1))


def _homozygotes(design: Design) -> Mask:
    """The samples at either end of each predictor that keeps near three evenly spaced values."""
    X = design.columns[:, design.nuisance :]
    dosages = 2 * (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300)
    calls = dosages.round()
    are_calls = (np.abs(dosages - calls).mean(axis=0) < _NEAR_CALLS) & (calls == 1).any(axis=0)
    return np.hstack([calls[:, are_calls] == 0, calls[:, are_calls] == 2])
