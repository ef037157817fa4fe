"""An exact test for a huge effect in a few samples: a knockout's, or a marker gene's in one level.

Ranks hide its size, and a line through a genotype's dosages fits it badly. What shows it is that
the response's few far-off values all belong to one group.
"""

from collections.abc import Iterator

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.regression import Design
from xysieve.roles.ols import LeastSquares
from xysieve.roles.testing.scales import Scales

_FAR = 25  # median absolute deviations, which samples that are just noisier do not reach
_APART = 2  # times as far from the median as any other value on that side
_SLIGHT = 0.05  # of the second farthest: nearer values are all alike
_ALONE = 4  # times the chance is the p-value of a response by itself
_SURE = 0.01  # a q-value
_SAME_LEVEL = 0.25  # of a covariate, in standard deviations
_NEAR_CALLS = 0.1  # on average


def marker_pvalues(ols: LeastSquares, scales: Scales) -> Floats:
    """The chance that a response's far-off values all fall in a small group of any one predictor.

    Only the samples count that have each covariate's level on which the far-off ones agree, as on
    a batch.
    """
    pvalues, among = np.ones(len(scales.ranked)), ols.candidates[scales.ranked[ols.candidates]]
    if ols.design.errors or not among.size or not (each := [*groupings(ols.design)]):
        return pvalues
    far, groups = _far_off(_from_the_median(ols, among)), np.array(each)
    covariates = ols.design.columns[:, : ols.design.nuisance] * len(far) ** 0.5
    several, chances = far.any(axis=0), np.full(len(pvalues), np.inf)
    for response, own in zip(among[several], far.T[several], strict=True):
        for codes in groups[np.ptp(groups[:, own], axis=1) == 0]:
            alike = _at_their_levels(covariates, own) & ols.observed[:, response]
            chances[response] = min(chances[response], _chance(codes[alike], own[alike]))
    # Few responses have such values at all. That counts too, until a finding is sure.
    in_table = 2 * max(several.sum(), 1) / len(ols.candidates) * chances  # ranks are tested too
    until_sure = np.maximum(in_table, _SURE / len(ols.candidates))
    return np.minimum(until_sure, np.minimum(_ALONE * chances, 1))


def _chance(codes: Indices, far: Mask) -> float:
    """That so many samples outnumber the rest of a group by two; infinity if these do not.

    Half of a group that is much noisier may well lie far to one side.
    """
    sizes, drawn = np.bincount(codes), np.arange(far.sum())
    are_filled = (sizes >= len(drawn)) & (sizes <= 2 * len(drawn) - 2)
    if not far.any() or not are_filled[codes[far][0]]:
        return np.inf
    return float(np.prod((sizes[are_filled, None] - drawn) / (len(codes) - drawn), axis=1).sum())


def _far_off(values: Floats) -> Mask:
    """Each column's two or more values that stand apart most, on one side of zero, if any do."""
    sides = np.nan_to_num([values, -values])
    ordered = -np.sort(-np.maximum(sides, 0), axis=1)[:, 1:]
    ratios = ordered[:, :-1] / (ordered[:, 1:] + _SLIGHT * ordered[:, :1] + 1e-300)
    nearest = np.take_along_axis(ordered, ratios.argmax(axis=1)[:, None], axis=1)[:, 0]
    spreads = np.nanmedian(np.abs(values), axis=0)
    nearest[(ratios.max(axis=1) < _APART) | (nearest < _FAR * spreads)] = 0
    far = (sides >= nearest[:, None]) & (nearest[:, None] > 0)
    return np.where(nearest[0] >= nearest[1], far[0], far[1])


def _from_the_median(ols: LeastSquares, responses: Indices) -> Floats:
    """The covariates go if that narrows the bulk.

    It may not, since their fit spreads a few huge values over all samples.
    """
    nuisance, centred = ols.design.nuisance, ols.centred[:, responses]
    fitted = ols.design.columns[:, :nuisance] @ ols.null_coef[:nuisance, responses]
    both = np.where(ols.observed[:, responses], [centred, centred + fitted], np.nan)
    both = (both - np.nanmedian(both, axis=1, keepdims=True)).round(12)  # which keeps ties
    spreads = np.nanmedian(np.abs(both), axis=1)
    values = np.where(spreads[0] <= spreads[1], *both)
    unexplained = np.abs(both[0]) > np.abs(values) / 2
    return np.asarray(values * unexplained)


def _at_their_levels(covariates: Floats, some: Mask) -> Mask:
    """The samples that share each level on which `some` agree.

    A level has few samples just outside it, which a stretch of a continuous covariate has not.
    """
    distances = np.abs(covariates - covariates[some].mean(axis=0)) / _SAME_LEVEL
    near, outside = distances < 1, (distances >= 1) & (distances < 2)
    are_levels = near[some].all(axis=0) & (near[~some].sum(axis=0) >= 10 * outside.sum(axis=0))
    return np.asarray(near[:, are_levels].all(axis=1))


def groupings(design: Design) -> Iterator[Indices]:
    """Each sample's group, for every predictor that repeats its values or keeps near three."""
    X = design.columns[:, design.nuisance :]
    dosages = 2 * (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300)
    are_calls = np.abs(dosages - dosages.round()).mean(axis=0) < _NEAR_CALLS
    values = np.where(are_calls, dosages.round(), dosages)
    for term in np.unique(design.terms):
        levels = values[:, design.terms == term]  # a text predictor has a column for each but one
        _, codes = np.unique(levels @ np.arange(1, levels.shape[1] + 1), return_inverse=True)
        if 2 * codes.max() < len(X):
            yield codes
