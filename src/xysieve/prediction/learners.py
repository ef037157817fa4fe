"""The linear learners. Each fits a fold at several settings, from cautious to bold.

Ridge suits many small effects, ridge weighted by the screen and stagewise regression a middling
number, and forward selection a few: the same for all responses, or each response's own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from math import isqrt
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import coo_array

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.prediction.folds import Contrasts, Fold
from xysieve.prediction.forward import forward, stagewise
from xysieve.prediction.pool import Pool
from xysieve.prediction.rankings import Rankings
from xysieve.prediction.smoother import Smoother
from xysieve.prediction.twins import with_differences

_PENALTIES = np.geomspace(100, 0.001, 11, dtype=np.float32)  # times the kernel's mean diagonal
_TINY_PENALTIES = np.append(_PENALTIES, np.geomspace(1e-4, 1e-10, 7))  # for a collinear pool
_SIZES = 12  # of the shared selection, on a log scale
_STAGES = (8, 16, 32, 64, 128)
# The least F for a step of a response's own selection, in units of log p. Noise reaches about 2.
_THRESHOLDS = np.array([4, 3, 2.4, 2, 1.7, 1.4, 1.15])
_CELLS_AT_ONCE = 2**20

# Multiplications: what a learner may spend on a fold, and what ridge on the whole pool may spend
# without a sign that it will be of use.
_BUDGET = 2**30
_RIDGE_ON_TRUST = 2**33
_CLEAR_SIGNAL = 2.5  # as a z-score


class Factors(NamedTuple):
    """Coefficients on the pool's rows, as a product."""

    loadings: Array  # (q, r)
    axes: Array  # (r, k)


class Learner(Protocol):
    def predictions(self, fold: Fold) -> Array:
        """What each setting adds to the baseline: (settings, held out, q)."""

    def coefficients(self, final: Fold, weights: Floats) -> Factors | coo_array:
        """Of a weighted sum of the settings. Sparse ones, (q, k), are for the pool's wide rows."""


def learners_for(pool: Pool, folds: list[Fold]) -> dict[str, Learner]:
    """By name, those that use the most predictors first."""
    (k, n), q = pool.rows.shape, folds[0].Y.shape[1]
    # How many of its best predictors each learner looks at. More samples can bear more.
    soft, shared = max(_BUDGET // n**2, 512), min(max(n // 32, 256), 1024)
    own = min(max(isqrt(_BUDGET // (8 * n * q)), n // 128, 16), 256)
    rankings = Rankings.of(pool, Contrasts.of(folds), own)
    learners: dict[str, Learner] = {
        "ridge": Ridge(pool),
        "screened ridge": ScreenedRidge(pool, rankings, soft),
        "stagewise": Stagewise(pool, rankings, shared),
        "shared selection": SharedSelection(pool, rankings, shared, min(max(n // 64, 64), 512)),
        "own selection": OwnSelection(pool, rankings),
    }
    # Unless predictors far outnumber samples, ridge finds effects that no single correlation shows.
    outnumbered = (pool.allowed is not None or k > 4 * n) and not pool.collinear
    dear = n * k * min(n, k) + 10 * len(folds) * min(n, k) ** 3 > _RIDGE_ON_TRUST
    if dear and outnumbered and k > soft and rankings.signal_beyond(soft) < _CLEAR_SIGNAL:
        del learners["ridge"]
    return learners


@dataclass(frozen=True)
class Ridge:
    """Ridge regression on all predictors. One eigendecomposition gives every penalty."""

    pool: Pool

    def predictions(self, fold: Fold) -> Array:
        return self._solve(fold, *self._prior(fold))[0].predictions()

    def coefficients(self, final: Fold, weights: Floats) -> Factors:
        places, spreads = self._prior(final)
        smoother, maps = self._solve(final, places, spreads)
        loadings = smoother.loadings(weights)
        if len(loadings) < loadings.shape[1]:  # fewer responses than directions
            loadings, maps = np.eye(len(loadings)), [loadings, *maps]
        axes = np.zeros((loadings.shape[1], len(self.pool.rows)), np.float32)
        axes[:, places] = reduce(np.matmul, maps) * (1 if spreads is None else spreads)
        return Factors(loadings, axes)

    def _prior(self, fold: Fold) -> tuple[Indices | slice, Array | None]:
        """The predictors and, unless they are all alike, their prior standard deviations."""
        allowed = self.pool.allowed
        return slice(None) if allowed is None else np.flatnonzero(allowed[fold.number]), None

    @cached_property
    def _whole_kernel(self) -> Array:
        return self.pool.rows.T @ self.pool.rows

    def _solve(
        self, fold: Fold, places: Indices | slice, spreads: Array | None
    ) -> tuple[Smoother, list[Array]]:
        """The fits, and matrices whose product gives the directions in terms of the predictors.

        They come from the smaller of the two Gram matrices.
        """
        rows = self.pool.rows[places]
        if spreads is not None:
            rows *= spreads[:, None]
        if len(rows) < len(fold.Y):
            training, held_out = fold.split(rows)
            values, vectors = _spectrum(training @ training.T)
            vectors /= np.sqrt(values)
            directions = training.T @ vectors
            onward = held_out.T @ vectors
            maps = [vectors.T]
        else:
            kernel = self._whole_kernel if isinstance(places, slice) else rows.T @ rows
            training, held_out = fold.split(fold.split(kernel)[0].T)
            values, directions = _spectrum(training)
            duals = directions / values
            onward, maps = held_out.T @ duals, [duals.T, rows.T]
        penalties = _TINY_PENALTIES if self.pool.collinear else _PENALTIES
        shares = values / (values + penalties[:, None] * (values.sum() / len(fold.Y)))
        return Smoother(fold, directions, onward, shares), maps


@dataclass(frozen=True)
class ScreenedRidge(Ridge):
    """A soft screen: prior variances in proportion to the mean squared correlation with Y."""

    rankings: Rankings
    count: int  # the most predictors

    def _prior(self, fold: Fold) -> tuple[Indices, Array]:
        places = self.rankings.best(fold.number, self.count)
        strength = self.rankings.strength[fold.number, places]
        return places, np.sqrt(strength / strength.max(initial=0))


@dataclass(frozen=True)
class SharedSelection:
    """Least squares on the first few predictors of a forward selection for all responses."""

    pool: Pool
    rankings: Rankings
    count: int  # of candidates
    most: int  # of steps

    def predictions(self, fold: Fold) -> Array:
        return self._solve(fold)[0].predictions()

    def coefficients(self, final: Fold, weights: Floats) -> coo_array:
        smoother, places, directions = self._solve(final)
        return _spread(smoother.loadings(weights) @ directions, places, self.pool)

    def _solve(self, fold: Fold) -> tuple[Smoother, Indices, Array]:
        places = self.rankings.best(fold.number, self.count)
        training, held_out = fold.split(self.pool.wide(places))
        df = np.array([len(fold.Y) - fold.basis.shape[1]])
        candidates = with_differences(training, fold.Y, df[0])
        sizes = np.ceil(np.geomspace(1, self.most, _SIZES))
        (steps,) = forward((candidates @ training)[None], fold.Y[None], df, self.most, 0).directions
        steps = steps @ candidates
        shares = (np.arange(len(steps)) < sizes[:, None]).astype(np.float32)
        return Smoother(fold, (steps @ training).T, (steps @ held_out).T, shares), places, steps


@dataclass(frozen=True)
class Stagewise:
    """Short steps, each along the predictor that fits all residuals best: nearly the lasso's path.

    It shares an effect among correlated predictors, where a selection gives it all to one.
    """

    pool: Pool
    rankings: Rankings
    count: int  # of candidates

    def predictions(self, fold: Fold) -> Array:
        _, path, held_out = self._solve(fold)
        return held_out.T @ path

    def coefficients(self, final: Fold, weights: Floats) -> coo_array:
        places, path, _ = self._solve(final)
        return _spread(np.tensordot(weights, path, 1).T, places, self.pool)

    def _solve(self, fold: Fold) -> tuple[Indices, Array, Array]:
        places = self.rankings.best(fold.number, self.count)
        training, held_out = fold.split(self.pool.wide(places))
        return places, stagewise(training, fold.Y, _STAGES), held_out


@dataclass(frozen=True)
class OwnSelection:
    """A forward selection for each response, in which a step that barely passes is shrunk."""

    pool: Pool
    rankings: Rankings

    def predictions(self, fold: Fold) -> Array:
        parts = [coef @ held_out for coef, held_out in self._solve(fold)]
        return np.concatenate(parts).transpose(1, 2, 0)

    def coefficients(self, final: Fold, weights: Floats) -> coo_array:
        coef = np.vstack([weights @ coef for coef, _ in self._solve(final)])
        return _spread(coef, self.rankings.own[final.number], self.pool)

    def _solve(self, fold: Fold) -> Iterator[tuple[Array, Array]]:
        """For some responses at a time, coefficients (q, settings, m) and held-out predictors."""
        own, allowed = self.rankings.own[fold.number], self.pool.allowed
        count = max(_CELLS_AT_ONCE // (own.shape[1] * len(fold.Y)), 1)
        least = _THRESHOLDS[:, None] * np.log(len(self.pool.rows) + 8)
        for first in range(0, len(own), count):
            some = slice(first, first + count)
            training, held_out = fold.split(self.pool.wide(own[some]))
            if (gaps := fold.gaps.T[some]).any():
                training *= ~gaps[:, None]
            if allowed is not None:
                training *= allowed[fold.number, own[some], None]
            df = (~gaps).sum(axis=1) - fold.basis.shape[1]
            steps = forward(training, fold.Y.T[some, :, None], df, own.shape[1], least.min())
            f = np.maximum(steps.f[:, None], least)
            shares = np.logical_and.accumulate(f > least, axis=2) * (1 - (least / f) ** 2)
            effects = (shares * steps.effects.transpose(0, 2, 1)).astype(np.float32)
            yield effects @ steps.directions, held_out


def _spread(coef: Array, places: Indices, pool: Pool) -> coo_array:
    """Coefficients (q, m) on the predictors at these places, as ones on the whole pool."""
    at = np.nonzero(coef)
    places = np.broadcast_to(places, coef.shape)[at]
    return coo_array((coef[at], (at[0], places)), (len(coef), len(pool.rows)), np.float32)


def _spectrum(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues that the precision can tell from zero, and their vectors."""
    values, vectors = eigh(gram, driver="evd", check_finite=False)
    kept = values > (1e-6 if gram.dtype == np.float32 else 1e-13) * values.max(initial=1e-3)
    return values[kept], vectors[:, kept]
