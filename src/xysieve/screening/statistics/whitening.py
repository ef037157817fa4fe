"""The inverse of the responses' correlation matrix, as the canonical statistics use it."""

import numpy as np
from scipy.linalg import lapack

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import first_copies

_RANK_TOLERANCE = 1e-12  # on the scale of variances


def distinct_columns(unit: Floats) -> Mask:
    """Mark one of each set of unit columns that are equal up to sign."""
    every = np.arange(unit.shape[1])
    return first_copies(unit, every) == every


def _pivoted_cholesky(gram: Floats) -> tuple[Indices, Floats]:
    """The order of pivots, and a factor with one column for each dimension of the range."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, _RANK_TOLERANCE * gram.diagonal().max(), lower=1)
    return pivots - 1, np.tril(factor[:, :rank])


def whitening(correlation: Floats, shrinkage: float) -> Floats:
    """W such that |Wᵀρ|² = (1 − s)·ρᵀ((1 − s)Σ + sI)⁻¹ρ, over Σ's range if it is singular."""
    shrunk = (1 - shrinkage) * correlation
    shrunk.flat[:: len(shrunk) + 1] += shrinkage
    pivots, factor = _pivoted_cholesky(shrunk)
    rank = factor.shape[1]
    weights = np.zeros((len(shrunk), rank))
    weights[pivots[:rank]] = lapack.dtrtri(factor[:rank], lower=1)[0].T * np.sqrt(1 - shrinkage)
    return weights


def narrowed(columns: Floats) -> Floats:
    """At most n columns with the same outer product, which is all that a sum of squares sees."""
    if columns.shape[1] <= len(columns):
        return columns
    pivots, factor = _pivoted_cholesky(columns @ columns.T)
    return factor[np.argsort(pivots)]


def whitened(unit: Floats, shrinkage: float) -> Floats:
    """Directions whose squared correlations with x add up to its canonical score."""
    unit = narrowed(unit)
    weights = whitening(unit.T @ unit, shrinkage)
    directions = (weights.T @ unit.T).T
    if shrinkage == 0 and np.abs(weights).max() > 10:  # a second pass restores the lost digits
        return directions @ whitening(directions.T @ directions, 0)
    return directions


def ledoit_wolf(unit: Floats) -> float:
    """Ledoit and Wolf's shrinkage, kept below 1, where every score would be 0."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    return min(float(ledoit_wolf_shrinkage(unit, assume_centered=True)), 0.999)
