"""Cells that are mistakes beyond doubt, such as −999, which the default method takes for gaps."""

from typing import NamedTuple, Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.adjustment import Adjustment
from xysieve.design.codes import with_gaps_for_codes
from xysieve.design.gaps import gap_patterns
from xysieve.design.tails import Limits, beyond

_FEWEST = 20  # values, from which their bulk is known well enough


class Tamed(NamedTuple):
    """Both sides without their wild cells, and the columns that had any."""

    X: Floats  # filled as any gap in a predictor is
    Y: Floats  # with NaN in their place, and for all of a sample that has a wild covariate
    predictors: Indices
    responses: Indices
    covariates: Indices

    @classmethod
    def not_at_all(cls, X: Floats, Y: Floats) -> Self:
        return cls(X, Y, *np.empty((3, 0), np.intp))

    @classmethod
    def of(cls, X: Floats, Y: Floats, adjustment: Adjustment, terms: Indices | None) -> Self:
        """Rare carriers keep their dosages, and their responses however far those lie."""
        in_x, in_covariates = map(_wild_but_dosages, (X, adjustment.covariates))
        if in_covariates.any():
            Y = np.where(in_covariates.any(axis=1, keepdims=True), np.nan, Y)
        if in_x.any():
            X = np.where(in_x, adjustment.filled(np.where(in_x, np.nan, X)), X)
        in_y = _wild(Y)
        if in_y.any():
            regressors = np.hstack([X, _first_levels(X, terms), adjustment.covariates])
            # A gap can make a group rare, so each response's own samples count.
            for rows, alike in gap_patterns(~np.isnan(Y), np.flatnonzero(in_y.any(axis=0))):
                in_y[np.ix_(rows, alike)] &= ~_rare_carriers(regressors[rows])[:, None]
            Y = np.where(in_y, np.nan, Y)
        return cls(X, Y, *(np.flatnonzero(x.any(axis=0)) for x in (in_x, in_y, in_covariates)))


def _first_levels(X: Floats, terms: Indices | None) -> Floats:
    """A 0/1 column for the level that has none, of each text predictor with several columns."""
    if terms is None:
        return X[:, :0]
    labels, counts = np.unique(terms, return_counts=True)
    return 1 - X @ (terms[:, None] == labels[counts > 1])


def _rare_carriers(regressors: Floats) -> Mask:
    """Which samples stand apart in any column."""
    return np.asarray(beyond(regressors, Limits.of(regressors.T)[0].wide).any(axis=1))


def _wild_but_dosages(A: Floats) -> Mask:
    return np.asarray(_wild(A) & ((A < 0) | (A > 2)).any(axis=0))


def _wild(A: Floats) -> Mask:
    enough = np.count_nonzero(~np.isnan(A), axis=0) >= _FEWEST
    codes = np.isnan(with_gaps_for_codes(A)) & ~np.isnan(A)
    return codes | (beyond(A, Limits.of(A.T)[0].sparing_rare().wild) & enough)
