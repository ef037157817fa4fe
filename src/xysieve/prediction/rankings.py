"""The screen inside each fold: what its training samples say of every predictor in the pool."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Indices
from xysieve.prediction.folds import Contrasts
from xysieve.prediction.pool import Pool

_GROUP = 16


class Rankings(NamedTuple):
    """One entry for each fold, and a last for the final fit."""

    strength: Array  # (folds, k) the sum of a predictor's squared correlations with the responses
    agreement: Array  # (folds, k) their products with those of the samples held out
    own: Indices  # (folds, q, m) each response's best predictors

    @classmethod
    def of(cls, pool: Pool, contrasts: Contrasts, count: int) -> "Rankings":
        folds, k = len(contrasts.held_out), len(pool.rows)
        strength, agreement = np.zeros((2, folds, k), np.float32)
        own = np.empty((folds, len(contrasts.total), min(count, k)), np.intp)
        for fold, some, training, held_out in contrasts.with_rows(pool.rows):
            if pool.allowed is not None:
                training *= pool.allowed[fold]
            agreement[fold] += np.einsum("jk,jk->k", training, held_out)
            squares = np.square(training, out=training)
            strength[fold] += squares.sum(axis=0)
            own[fold, some] = _largest_of_each(squares, own.shape[2])
        return cls(strength, agreement, own)

    def best(self, fold: int, count: int) -> Indices:
        """A fold's strongest predictors, in the pool's order."""
        strength = self.strength[fold]
        best = np.sort(_largest(strength, min(count, len(strength))))
        return best[strength[best] > 0]

    def signal_beyond(self, count: int) -> float:
        """A z-score for whether predictors below each fold's best still help on held-out samples.

        Predictors that are correlated widen its spread, which errs on the side of using them.
        """
        rest = self.agreement.astype(float)
        for fold in range(len(rest)):
            rest[fold, self.best(fold, count)] = 0
        gains = rest.sum(axis=0)
        return float(gains.sum() / max(np.linalg.norm(gains), 1e-300))


def _largest(values: Array, count: int) -> Indices:
    return np.argpartition(values, -count, axis=-1)[..., -count:]


def _largest_of_each(rows: Array, count: int) -> Indices:
    """The places of each row's largest values. They lie in the groups with the largest maxima."""
    q, k = rows.shape
    if (groups := k // _GROUP) <= 2 * count:
        return _largest(rows, count)
    maxima = rows[:, : _GROUP * groups].reshape(q, _GROUP, groups).max(axis=1)
    members = _largest(maxima, count)[:, :, None] + groups * np.arange(_GROUP)
    rest = np.tile(np.arange(_GROUP * groups, k), (q, 1))
    places = np.hstack([members.reshape(q, -1), rest])
    return np.take_along_axis(places, _largest(np.take_along_axis(rows, places, 1), count), 1)
