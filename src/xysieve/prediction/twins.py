"""Predictors that nearly repeat each other may act through their difference, as two weighings do.

Such a difference needs huge coefficients, which ruin the prediction for a new sample that lacks one
of the predictors. So a model may use it only on clear evidence.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from xysieve.core.arrays import Array, Indices, Mask

_TWINS = 0.98, 1 - 1e-6  # correlations; beyond the second, a difference is rounding
_BY_CHANCE = 0.01


def with_differences(X: Array, Y: Array, df: int) -> csr_array:
    """Combinations of the predictors (m, n): each itself, then the differences that show in Y.

    Neither twin shows that alone, so a selection would take the first only by chance.
    """
    each = eye_array(len(X), dtype=np.float32, format="csr")
    if len(X) < 2:
        return each
    later, twins, slopes = _twins(X)
    if not len(later):
        return each
    differences = each[later] - each[twins] * slopes[:, None]
    return vstack([each, differences[clearly_related(differences @ X, Y, df)]], "csr")


def clearly_related(rows: Array, Y: Array, df: int) -> Mask:
    """Which centred rows correlate with some response, by a bound on Bonferroni's p-value."""
    norms = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(Y, axis=0))
    r = rows @ Y / np.maximum(norms, 1e-12)
    p = np.maximum(1 - r**2, 0).min(axis=1) ** (df / 2)
    return p * r.size < _BY_CHANCE


def _twins(X: Array) -> tuple[Indices, Indices, Array]:
    """The rows that nearly repeat an earlier one, those earlier ones, and the slopes on them."""
    some = X[:, :: X.shape[1] // 256 + 1]
    scales = 1 / np.maximum(np.linalg.norm(some, axis=1), 1e-4)
    earlier = np.tril(some @ some.T * scales * scales[:, None], -1)  # correlations
    twins = np.abs(earlier).argmax(axis=1)
    r = earlier[np.arange(len(X)), twins]
    later = np.flatnonzero((np.abs(r) > _TWINS[0]) & (np.abs(r) < _TWINS[1]))
    return later, twins[later], (r * scales[twins] / scales)[later]
