"""Stepwise search of a pool of columns for those that predict one or more targets.

A candidate is tested against d targets, given k members, by its R² on the targets after both are
residualised on the members. With df degrees of freedom, R² is Beta(d/2, (df − k − d)/2) under the
null.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainccinv

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.roles.variances import EXACT, sum_of_squares

# A column is used up when the members leave less than this share of its sum of squares. Candidates
# are compared in single precision, which could not tell less from rounding error.
_SPENT = 1e-5
_SLACK = 1.5  # by which normal samples may look concentrated
_BLOCK_CELLS = 2**18
_FEWEST_IN_BLOCK = 64


def r2_cutoff(level: Array | float, targets: int, df: Array | int) -> Floats:
    """The R² on so many targets that is significant at `level`, with df degrees of freedom."""
    return betainccinv(targets / 2, (df - targets) / 2, level)


def search_jointly(pool: Floats, targets: Floats, df: int, most: int, level: float) -> Indices:
    """Forward-select the columns of `pool` (n, N) that predict all `targets` (n, d) together."""
    pool, members = pool.copy(), []
    left = sum_of_squares(pool)
    spent = _SPENT * left + EXACT
    for count in range(min(most, df - targets.shape[1])):
        basis, sizes, _ = np.linalg.svd(targets, full_matrices=False)
        basis = basis[:, sizes**2 > _SPENT * sizes[0] ** 2 + EXACT]
        r2 = sum_of_squares(basis.T @ pool) / np.where(left > spent, left, np.inf)
        if r2[best := int(r2.argmax())] <= r2_cutoff(level, targets.shape[1], df - count):
            break
        members.append(best)
        direction = pool[:, best] / np.linalg.norm(pool[:, best])
        targets = targets - np.outer(direction, direction @ targets)
        pool -= np.outer(direction, along := direction @ pool)
        left -= along**2
    return np.array(members, dtype=np.intp)


@dataclass(frozen=True)
class Search:
    """A search of one pool for each of many targets, which run side by side."""

    pool: Floats  # (n, N)
    df: int  # of a target without gaps
    most: int  # members for one target, and at most a third of its degrees of freedom
    level: float
    favoured: Indices | None = None  # candidates that go first
    favoured_level: float = 0.0

    def members(self, targets: Floats, observed: Mask, barred: Mask | None = None) -> Indices:
        """Each target's members (b, k), padded with −1. `barred` (b, N) candidates are passed over.

        A target holds zero where it is not `observed`, and is predicted on its other rows.
        """
        members = np.full((targets.shape[1], min(self.most, self.pool.shape[1])), -1)
        units = np.sqrt(np.maximum(sum_of_squares(self.pool), EXACT))
        pool = np.ascontiguousarray((self.pool / units).T)
        single = pool.astype(np.float32)
        for block in self._blocks(len(members)):
            seen = np.ascontiguousarray(observed[:, block].T)
            left = np.ones((len(seen), len(pool)), np.float32) * (units**2 > EXACT)
            if not seen.all():
                left *= seen.astype(np.float32) @ (single * single).T
            if barred is not None:
                left[barred[block]] = 0.0
            self._forward(pool, single, targets[:, block].T.copy(), seen, left, members[block])
        return members[:, : (members >= 0).sum(axis=1).max(initial=0)]

    def pruned(self, members: Indices, targets: Floats, observed: Mask) -> Indices:
        """Drop each target's weakest member, again and again, while it fails given the others."""
        members, df = members.copy(), self.df - np.sum(~observed, axis=0)
        active = np.flatnonzero((members >= 0).sum(axis=1) > 1)
        while len(active):
            own = members[active]
            fit = regress_each(self.pool, own, targets[:, active], observed[:, active])
            explained = fit.weights**2 / np.maximum(fit.unit_variances, EXACT)
            r2 = explained / np.maximum(explained + sum_of_squares(fit.residuals)[:, None], EXACT)
            given = df[active] - (own >= 0).sum(axis=1) + 1
            cutoffs = self._cutoffs(self.level, given)[:, None]
            if self.favoured is not None:
                lenient = self._cutoffs(self.favoured_level, given)[:, None]
                cutoffs = np.where(np.isin(own, self.favoured), lenient, cutoffs)
            r2[(own < 0) | (r2 > cutoffs)] = np.inf
            failing = r2.min(axis=1) < np.inf
            active = active[failing]
            members[active, r2[failing].argmin(axis=1)] = -1
        return members

    def _blocks(self, count: int) -> list[slice]:
        size = max(_BLOCK_CELLS // max(*self.pool.shape), _FEWEST_IN_BLOCK)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _cutoffs(self, level: float, df: Indices) -> Floats:
        distinct, place = np.unique(df, return_inverse=True)
        return r2_cutoff(level, 1, np.maximum(distinct, 2))[place]

    def _forward(
        self, pool: Floats, single: Array, rest: Floats, seen: Mask, left: Array, members: Indices
    ) -> None:
        """Fill `members`. Here each row is a candidate or a target.

        `rest` is what the members so far leave of each target, and `left` (b, N) of each
        candidate's sum of squares. Targets whose search has ended are dropped from both.
        """
        rest /= np.sqrt(np.maximum(sum_of_squares(rest.T), EXACT))[:, None]
        active, df = np.arange(len(rest)), self.df - np.sum(~seen, axis=1)
        products = rest.astype(np.float32) @ single.T
        directions = np.empty((len(rest), 0, rest.shape[1]))
        for count in range(members.shape[1]):
            left[left < _SPENT] = np.inf
            best, passes = self._best(products * products / left, rest, pool, df[active] - count)
            passes &= count < df[active] // 3
            if not passes.all():
                active, best, rest = active[passes], best[passes], rest[passes]
                directions = directions[passes]
                products = products[passes]
                left = left[passes]
            members[active, count] = best
            if not len(active) or count + 1 == members.shape[1]:
                return
            new = pool[best] * seen[active]
            new -= ((directions @ new[:, :, None]).mT @ directions)[:, 0]
            new /= np.sqrt(np.maximum(sum_of_squares(new.T), EXACT))[:, None]
            directions = np.concatenate([directions, new[:, None]], axis=1)
            along = np.einsum("ij,ij->i", new, rest)[:, None]
            rest -= along * new
            shared = new.astype(np.float32) @ single.T
            products -= along.astype(np.float32) * shared
            left -= shared * shared

    def _best(
        self, explained: Array, rest: Floats, pool: Floats, df: Indices
    ) -> tuple[Indices, Mask]:
        """Each target's best candidate, and whether it passes."""
        each, rss = np.arange(len(rest)), sum_of_squares(rest.T)

        def passes(candidates: Indices, level: float) -> Mask:
            r2 = explained[each, candidates] / np.where(rss > _SPENT, rss, np.inf)
            return r2 > _inflation(rest, pool[candidates], r2) * self._cutoffs(level, df)

        best = explained.argmax(axis=1)
        if self.favoured is None or not len(self.favoured):
            return best, passes(best, self.level)
        first = self.favoured[explained[:, self.favoured].argmax(axis=1)]
        goes_first = passes(first, self.favoured_level)
        return np.where(goes_first, first, best), goes_first | passes(best, self.level)


def _inflation(targets: Floats, candidates: Floats, r2: Floats) -> Floats:
    """How far R² overstates the evidence of two rows that are large in the same few samples.

    The mean product of their standardised squares is 1 + 2R² if they are normal.
    """
    squares = targets * targets
    products = np.einsum("ij,ij,ij->i", squares, candidates, candidates) * squares.shape[1]
    return np.maximum(products / (_SLACK * (1 + 2 * r2) * squares.sum(axis=1) + EXACT), 1.0)


@dataclass(frozen=True)
class Fits:
    """Regressions of b targets, each on up to k members of its own."""

    weights: Floats  # (b, k), zero for padding
    unit_variances: Floats  # (b, k) the weights' variances when errors have variance one
    residuals: Floats  # (n, b)


def regress_each(pool: Floats, members: Indices, targets: Floats, observed: Mask) -> Fits:
    """Regress each target (n, b), on the rows where it is observed, on its members of the pool."""
    (b, k), rows = members.shape, np.ascontiguousarray(pool.T)
    fits = Fits(np.zeros((b, k)), np.zeros((b, k)), targets.copy())
    for block in np.array_split(np.arange(b), 1 + b * k * len(pool) // (8 * _BLOCK_CELLS)):
        used = (members[block] >= 0)[:, :, None] & observed[:, block].T[:, None, :]
        own = rows[members[block]] * used
        gram = own @ own.mT
        # A slight ridge stands in for a pseudo-inverse, where gaps make members collinear.
        ridge = 1e-12 * np.einsum("bkk->bk", gram) + EXACT
        inverse = np.linalg.inv(gram + ridge[:, :, None] * np.eye(k))
        weights = inverse @ (own @ targets[:, block].T[:, :, None])
        fits.weights[block] = weights[:, :, 0]
        fits.unit_variances[block] = np.einsum("bkk->bk", inverse)
        fits.residuals[:, block] -= (weights.mT @ own)[:, 0].T
    return fits
