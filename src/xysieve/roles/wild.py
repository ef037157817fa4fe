"""Cells that are mistakes, such as −999, which the default method takes for gaps."""

from typing import NamedTuple, Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.adjustment import Adjustment
from xysieve.design.codes import blank_codes
from xysieve.design.regression import Design
from xysieve.design.tails import Limits, apart_from_bulk, beyond
from xysieve.roles.doubtful import far_among_few, likelier_responses, typos
from xysieve.roles.outliers import lone_outliers

_FEWEST = 20  # values, from which their bulk is known well enough


class Tamed(NamedTuple):
    """Both sides without their wild cells, and the columns that had any."""

    X: Floats  # filled as any gap in a predictor is
    Y: Floats  # with NaN in their place, and for all of a sample that is left out
    predictors: Indices
    responses: Indices
    covariates: Indices

    @classmethod
    def not_at_all(cls, X: Floats, Y: Floats) -> Self:
        return cls(X, Y, *np.empty((3, 0), np.intp))

    @classmethod
    def of(cls, X: Floats, Y: Floats, adjustment: Adjustment, terms: Indices | None) -> Self:
        """A wild covariate leaves its sample out. So does a wild predictor in one sample only."""
        wild = _wild_regressors(np.hstack([X, adjustment.covariates]), Y, adjustment)
        in_x, in_covariates = np.hsplit(wild, [X.shape[1]])
        alone = np.count_nonzero(in_x.any(axis=1)) == 1
        left_out = np.hstack([in_covariates, in_x & alone]).any(axis=1, keepdims=True)
        Y = np.where(left_out, np.nan, Y)
        if in_x.any():
            X = np.where(in_x, adjustment.filled(np.where(in_x, np.nan, X)), X)
        regressors = np.hstack([X, _first_levels(X, terms), adjustment.covariates])
        sound, design = _sound_responses(Y, regressors), Design.build(X, adjustment, terms)
        wild, doubtful = lone_outliers(design, sound)
        sound[wild] = np.nan
        if doubtful.any():
            sound = likelier_responses(sound, doubtful, design)
        in_y = np.isnan(sound) & ~np.isnan(Y)
        return cls(X, sound, *(np.flatnonzero(x.any(axis=0)) for x in (in_x, in_y, in_covariates)))


def _wild_regressors(A: Floats, Y: Floats, adjustment: Adjustment) -> Mask:
    """A column within [0, 2] may be a rare dosage, so only a code is wild in it.

    Among few samples, a far value may be a typo or a high dose. The responses tell which.
    """
    sound, limits = _without_codes(A)
    dosages = ~((sound < 0) | (sound > 2)).any(axis=0)
    far = beyond(sound, limits.wild) & (len(A) >= _FEWEST)
    if (doubtful := far_among_few(sound) & ~dosages & ~far).any():
        far |= typos(doubtful, sound, _without_codes(Y)[0], adjustment)
    return np.isnan(sound) | (far & ~dosages)


def _sound_responses(Y: Floats, regressors: Floats) -> Floats:
    """Y with NaN for codes, and for cells far from the bulk that no regressor accounts for."""
    sound, limits = _without_codes(Y)
    observed = ~np.isnan(sound)
    far = beyond(sound, limits.wild) & (observed.sum(axis=0) >= _FEWEST)
    if far.any():
        far[apart_from_bulk(regressors).any(axis=1)] = False  # carriers
        sides = (sound > limits.wide[1]).astype(np.int8) - (sound < limits.wide[0])
        for sample in np.flatnonzero(far.any(axis=1)).tolist():
            at = np.flatnonzero(far[sample])
            alike = sides[:, at] == sides[sample, at]
            far[sample, at] = ~_set_apart(regressors, sample, alike, observed[:, at])
    return np.where(far, np.nan, sound)


def _set_apart(regressors: Floats, sample: int, alike: Mask, observed: Mask) -> Mask:
    """For each response, whether some regressor singles out the samples that are `alike` in it.

    Of those that are as extreme as this sample in that regressor, two or more must be, and half.
    """
    peers = np.hstack([regressors >= regressors[sample], regressors <= regressors[sample]]).T
    agreeing, counted = (peers @ x.astype(float) for x in (alike, observed))
    return np.asarray((agreeing >= np.maximum(counted / 2, 2)).any(axis=0))


def _without_codes(A: Floats) -> tuple[Floats, Limits]:
    sound = np.array(A, np.float64)
    blank_codes(sound.T, lone=True)
    return sound, Limits.of(sound.T)[0]


def _first_levels(X: Floats, terms: Indices | None) -> Floats:
    """A 0/1 column for the level that has none, of each text predictor with several columns."""
    if terms is None:
        return X[:, :0]
    labels, counts = np.unique(terms, return_counts=True)
    return 1 - X @ (terms[:, None] == labels[counts > 1])
