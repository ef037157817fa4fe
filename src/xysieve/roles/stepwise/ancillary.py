"""The stepwise method's second stage: each dynamic response's ancillaries, and what they gain.

The gain is measured on held-out samples, with the search repeated in every fold, because the
residuals of a regression on ancillaries that were picked for their fit are too small.

An ancillary that is in truth weakly dynamic passes its effect on as bias. The standard errors make
room for the bias that an adjustment suggests by being larger than chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import normal_scores, residualise
from xysieve.design.gaps import gap_patterns
from xysieve.design.regression import Factor
from xysieve.design.resampling import Split
from xysieve.roles.estimate import Borrowing
from xysieve.roles.ols import DOUBT, EXACT, LeastSquares
from xysieve.roles.stepwise.search import Pool

_LEVEL = 0.01  # of a false ancillary in one search
_FAVOURED_LEVEL = 0.05  # for a response that the joint search has found
_SUSPICION = 0.25  # the p-value of an adjustment below which room is made for bias
# A search's time goes with the cube of these two.
_MOST_MEMBERS = 100
_MOST_JOINT_TARGETS = 50


def find_ancillaries(
    ols: LeastSquares, dynamic: Indices, folds: list[Split]
) -> dict[int, Borrowing]:
    """The borrowing of each dynamic response that finds any ancillary.

    The pool is judged by the plain F test. The test given neighbours cannot tell which of two
    related responses is the dynamic one, and would often turn down the innocent one.
    """
    targets = dynamic[ols.noisy[dynamic]]
    pool = np.setdiff1d(ols.candidates[ols.pvalues[ols.candidates] > DOUBT], dynamic)
    if not len(targets) or not len(pool):
        return {}
    finder = _Finder(ols, targets, pool)
    return dict(finder.borrowings(finder.choose(), folds))


@dataclass(frozen=True)
class _Part:
    """The samples that a search may see, and an orthonormal basis of the design on them."""

    rows: Mask  # among all samples
    basis: Floats

    @classmethod
    def of(cls, factor: Factor, rows: Mask, training: Mask) -> "_Part":
        """From the factor on `rows`, less the rows that are not for training."""
        left_out = factor.basis[~training[rows]]
        if not len(left_out):
            return cls(rows, factor.basis)
        values, vectors = np.linalg.eigh(np.eye(left_out.shape[1]) - left_out.T @ left_out)
        whitener = vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])
        return cls(rows & training, factor.basis[training[rows]] @ whitener)

    @property
    def df(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    def residuals(self, A: Floats) -> Floats:
        return residualise(A[self.rows], self.basis)


class _Finder:
    """The searches of one pool, on the normal scores of the residuals. Members are pool places."""

    def __init__(self, ols: LeastSquares, targets: Indices, pool: Indices) -> None:
        self.ols, self.targets, self.pool = ols, targets, pool
        self.scores = np.nan_to_num(normal_scores(np.where(ols.observed, ols.residuals, np.nan)))
        self.pool_scores = self.scores[:, pool]
        self.rows = np.asarray(ols.observed[:, targets].any(axis=1))
        self.factor = ols.design.on(self.rows)
        self.jointly = len(targets) <= min(self.factor.df / 3, _MOST_JOINT_TARGETS)

    def choose(self) -> dict[int, Indices]:
        """The members of each target that has any, from all samples."""
        favoured = self._favoured(self.rows)
        chosen: dict[int, Indices] = {}
        for rows, targets in gap_patterns(self.ols.observed, self.targets):
            part = _Part(rows, self.ols.design.on(rows).basis)
            found = zip(targets.tolist(), self._search_each(part, targets, favoured), strict=True)
            chosen |= {target: np.sort(members) for target, members in found if len(members)}
        return chosen

    def borrowings(
        self, chosen: dict[int, Indices], folds: list[Split]
    ) -> Iterator[tuple[int, Borrowing]]:
        """Fit the chosen members, and measure each target's error on held-out samples."""
        ols = self.ols
        masks = (np.isin(np.arange(len(self.rows)), training) for training, _ in folds if chosen)
        trainings = [(training, self._favoured(training)) for training in masks]
        for rows, targets in gap_patterns(ols.observed, np.array(list(chosen), dtype=np.intp)):
            factor = ols.design.on(rows)
            errors, pool_errors = ols.residuals[:, targets], ols.centred[:, self.pool]
            pool_errors[rows] = factor.residuals(pool_errors[rows])
            held_out = errors.copy()
            for training, favoured in trainings:
                part = _Part.of(factor, rows, training)
                found = self._search_each(part, targets, favoured)
                held_out[~part.rows] -= _predict_left_out(part, errors, pool_errors, found)
            for place, target in enumerate(targets.tolist()):
                members = chosen[target]
                weights = _regress(pool_errors[:, members][rows], errors[rows, place])
                borrowed = (ols.centred[:, self.pool[members]] @ weights)[rows]
                spread = held_out[rows, place] + _room_for_bias(factor, borrowed)
                yield target, Borrowing(self.pool[members], weights, spread)

    def _pool_on(self, part: _Part, favoured: Mask | None = None) -> Pool:
        most = min(part.df // 3, _MOST_MEMBERS)
        return Pool(part.residuals(self.pool_scores), part.df, most, favoured)

    def _favoured(self, training: Mask) -> Mask:
        """What one search for all targets together finds, if they are few enough for that."""
        favoured = np.zeros(len(self.pool), dtype=bool)
        if self.jointly:
            part = _Part.of(self.factor, self.rows, training)
            wanted = part.residuals(self.scores[:, self.targets])
            favoured[self._pool_on(part).search_jointly(wanted, _LEVEL / len(self.pool))] = True
        return favoured

    def _search_each(self, part: _Part, targets: Indices, favoured: Mask) -> list[Indices]:
        level = _LEVEL / len(self.pool) / (len(self.targets) if self.jointly else 1)
        wanted = part.residuals(self.scores[:, targets])
        return list(self._pool_on(part, favoured).search_each(wanted, (level, _FAVOURED_LEVEL)))


def _predict_left_out(
    part: _Part, errors: Floats, pool_errors: Floats, found: list[Indices]
) -> Floats:
    """Fit each target's errors on its members within the part, and predict the other rows."""
    used = np.unique(np.concatenate(found))
    training, wanted = part.residuals(pool_errors[:, used]), part.residuals(errors)
    left_out = pool_errors[:, used][~part.rows]
    predicted = np.zeros((len(left_out), len(found)))
    for place, members in enumerate(found):
        if len(members):
            columns = np.searchsorted(used, members)
            weights = _regress(training[:, columns], wanted[:, place])
            predicted[:, place] = left_out[:, columns] @ weights
    return predicted


def _room_for_bias(factor: Factor, borrowed: Floats) -> Floats:
    """Errors whose variance is the squared bias that the adjustment suggests.

    `borrowed` is the weighted sum of the ancillaries. If they are free of X, its F statistic on X
    is near 1. Otherwise (F − 1) times its residual variance estimates the squared bias.
    """
    noise = factor.residuals(borrowed)
    signal = factor.null_residuals(borrowed) - noise
    f = float(signal @ signal) / factor.tested / max(float(noise @ noise) / factor.df, EXACT)
    suspect = f > max(fdtri(factor.tested, factor.df, 1 - _SUSPICION), 1)
    return noise * np.sqrt(f - 1) if suspect else np.zeros_like(noise)


def _regress(A: Floats, y: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(A, y, rcond=1e-7)[0], dtype=float)
