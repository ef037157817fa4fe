"""The stepwise method's second stage: each dynamic response's ancillaries, and what they gain.

The gain is measured on held-out samples, with the search repeated in every fold, because the
residuals of a regression on ancillaries that were picked for their fit are too small.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import normal_scores, residualise
from xysieve.design.regression import Factor
from xysieve.design.resampling import Resampler
from xysieve.roles.ols import LeastSquares, fit_least_squares
from xysieve.roles.stepwise.search import Search, regress_each, search_jointly
from xysieve.roles.variances import sample_variances, sum_of_squares

_LEVEL = 0.01  # of a false ancillary in one search
_FAVOURED_LEVEL = 0.05  # for a response that the joint search has found
_FEWEST_ORDERS = 100  # that must fit in the level of one test, of about (df + 2)! in all
_EVEN = 20  # imagined responses, which are as noisy in one sample as in any other
_MOST_MEMBERS = 100
_MOST_JOINT_TARGETS = 50
_FOLDS = 10
_FEWER_FOLDS = 3  # where the samples are enough, or the searches are dear
_MANY_SAMPLES, _MANY_PAIRS = 300, 200_000


@dataclass(frozen=True)
class Borrowing:
    """The ancillaries of each response."""

    members: Indices  # (q, k) padded with −1
    error_share: Floats  # (q,) of its error variance, which they leave on held-out samples


def find_ancillaries(
    ols: LeastSquares, Y: Floats, dynamic: Indices, pool: Indices, resampler: Resampler
) -> Borrowing:
    """Search the responses of the `pool` for those that predict the dynamic ones' errors."""
    q, targets = len(ols.df), dynamic[ols.noisy[dynamic]]
    if not len(targets) or not len(pool) or _match_by_chance(ols.design.shared.df, len(pool)):
        return Borrowing(np.empty((q, 0), np.intp), np.ones(q))
    finder = _Finder(ols, Y, targets, pool)
    found = finder.search(np.arange(len(ols.observed)), np.arange(len(targets)))
    members, error_share = np.full((q, found.shape[1]), -1), np.ones(q)
    members[targets] = np.where(found >= 0, pool[found], -1)
    if len(borrowers := np.flatnonzero((found >= 0).any(axis=1))):
        large = len(borrowers) * len(pool) > _MANY_PAIRS or len(ols.observed) > _MANY_SAMPLES
        folds = _FEWER_FOLDS if large else _FOLDS
        held_out = sum(finder.held_out_squares(*x, borrowers) for x in resampler.folds(folds))
        responses = targets[borrowers]
        error_share[responses] = held_out / sum_of_squares(ols.residuals[:, responses])
    return Borrowing(members[ols.original], error_share[ols.original])


def _match_by_chance(df: int, candidates: int) -> bool:
    """Whether errors with so few degrees of freedom have too few orders to tell a link by ranks."""
    return bool(gammaln(df + 3) < np.log(_FEWEST_ORDERS * candidates / _LEVEL))


class _Finder:
    """Searches on normal scores, so that outliers pick no ancillary."""

    def __init__(self, ols: LeastSquares, Y: Floats, targets: Indices, pool: Indices) -> None:
        self.shared, self.observed = ols.design.shared, ols.observed[:, targets]
        self.errors = ols.residuals[:, targets]
        self.pool = self.shared.residuals(ols.centred[:, pool])
        scores = _scores(ols, Y, pool)
        self.scores, self.pool_scores = scores[:, targets], scores[:, pool]
        self.jointly = len(targets) <= min(self.shared.df / 3, _MOST_JOINT_TARGETS)

    def search(self, rows: Indices, targets: Indices) -> Indices:
        """The members of some targets, as places in the pool, from these samples alone."""
        basis, observed = self._basis_on(rows), self.observed[rows]
        pool = residualise(self.pool_scores[rows], basis)
        scores = residualise(self.scores[rows], basis) * observed
        df, level, favoured = len(rows) - basis.shape[1], _LEVEL / pool.shape[1], None
        most = min(df // 3, _MOST_MEMBERS)
        if self.jointly:
            favoured = search_jointly(pool, scores, df, most, level)
            level /= scores.shape[1]
        search = Search(pool, df, most, level, favoured, _FAVOURED_LEVEL)
        wanted = scores[:, targets], observed[:, targets]
        return search.pruned(search.members(*wanted), *wanted)

    def held_out_squares(self, training: Indices, held_out: Indices, targets: Indices) -> Floats:
        """Search and fit on some samples, and add up the squared errors on the others."""
        members, basis = self.search(training, targets), self._basis_on(training)
        errors, observed = self.errors[:, targets], self.observed[:, targets]
        pool, wanted = (residualise(A[training], basis) for A in (self.pool, errors))
        weights = regress_each(pool, members, wanted, observed[training]).weights
        left, pool = errors[held_out], self.pool[held_out]
        for member, weight in zip(members.T, weights.T, strict=True):
            left -= pool[:, member] * weight
        return sum_of_squares(left * observed[held_out])

    def _basis_on(self, rows: Indices) -> Floats:
        """An orthonormal basis of the shared columns on these rows."""
        basis = self.shared.basis[rows]
        values, vectors = np.linalg.eigh(basis.T @ basis)
        return basis @ (vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9]))


def _scores(ols: LeastSquares, Y: Floats, pool: Indices) -> Floats:
    """The normal scores of each response's errors, with zero in the gaps.

    Only the design would order the errors of ties, in much the same way for all responses. So one
    with many ties has the errors of its normal scores or, if it is mostly one value, its own.
    """
    ordered, errors = np.sort(Y, axis=0), ols.residuals
    tied, mostly_tied = _repeat_a_value(ordered, 1 / 4), _repeat_a_value(ordered, 1 / 2)
    if (ranked := tied & ~mostly_tied).any():
        Y = Y.copy()
        Y[:, ranked] = normal_scores(Y[:, ranked])
        errors = fit_least_squares(ols.design, Y).residuals
    # Samples are put on one scale, or chance in the noisiest few would pass for a link.
    errors = errors / _sample_scales(ols.design.shared, errors[:, pool], ols.observed[:, pool])
    scores = np.nan_to_num(normal_scores(np.where(ols.observed, errors, np.nan)))
    return np.where(tied, errors, scores)


def _repeat_a_value(ordered: Floats, share: float) -> Mask:
    """Which of these sorted columns have one value in over a `share` of the rows."""
    rows = max(int(share * len(ordered)), 1)
    return np.asarray((ordered[rows:] == ordered[:-rows]).any(axis=0))


def _sample_scales(factor: Factor, errors: Floats, observed: Mask) -> Floats:
    """The typical size (n, 1) of each sample's errors, over that of all samples."""
    variances = sample_variances(factor, errors) * observed * observed.mean(axis=0)
    return np.sqrt((variances.sum(axis=1) + _EVEN) / (observed.sum(axis=1) + _EVEN))[:, None]
