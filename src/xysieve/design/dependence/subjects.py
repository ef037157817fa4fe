"""Repeated samples of a subject, which share a random intercept."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR, centred, independent_columns, residualise
from xysieve.design.gaps import gap_patterns, with_constant

MOST_SHARE = 1 - 1e-6  # of a variance that lies between subjects


@dataclass(frozen=True, eq=False)
class Subjects:
    """Which samples belong together."""

    codes: Indices  # (n,) each sample's subject, from 0 and with none skipped

    @classmethod
    def of(cls, labels: Array) -> "Subjects":
        return cls(np.unique(labels, return_inverse=True)[1])

    def on(self, rows: Indices | Mask) -> "Subjects":
        return self.of(self.codes[rows])

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.codes)

    @property
    def repeat(self) -> bool:
        """Whether any subject has two samples."""
        return len(self.sizes) < len(self.codes)

    @cached_property
    def _indicators(self) -> csr_array:
        n = len(self.codes)
        return csr_array((np.ones(n), (self.codes, np.arange(n))))

    def sums(self, A: Array) -> Floats:
        """Of each subject's rows, (subjects, columns)."""
        return self._indicators @ A

    def means(self, A: Floats, observed: Mask | None = None) -> Floats:
        """Of each subject's `observed` cells. The others hold zero, and so does a mean of none."""
        counts = self.sizes[:, None] if observed is None else np.maximum(self.sums(observed), 1)
        return self.sums(A) / counts

    def deviations(self, A: Floats, observed: Mask | None = None) -> Floats:
        """Each cell less its subject's mean."""
        deviations = A - self.means(A, observed)[self.codes]
        return deviations if observed is None else deviations * observed

    def strata(self, basis: Floats) -> tuple[Floats, Floats]:
        """What an orthonormal basis spans between subjects, (subjects, ·), and within, (n, ·)."""
        means, deviations = self.means(basis), self.deviations(basis)
        between, within = (
            independent_columns(part[:, np.linalg.norm(part, axis=0) > COLLINEAR])[1]
            for part in (means - means.mean(axis=0), deviations)
        )
        return between, within

    def shares(self, Y: Floats, columns: Floats) -> Floats:
        """For each response, the share between subjects of the variance that the columns leave.

        These are Henderson's moments: the variance within subjects comes from a fit with an
        intercept for each, and that between them from what a fit without those adds.
        """
        observed, shares = ~np.isnan(Y), np.zeros(Y.shape[1])
        for rows, alike in gap_patterns(observed, np.flatnonzero(observed.any(axis=0))):
            subjects, basis = self.on(rows), independent_columns(columns[rows])[1]
            n = len(basis)
            design = with_constant(basis)
            within = subjects.strata(basis)[1]
            df = n - len(subjects.sizes) - within.shape[1]
            reach = (subjects.sums(design) ** 2).sum()
            if df < 1 or n - reach < 1e-6:  # the two variances cannot be told apart
                continue
            errors = residualise(centred(Y[np.ix_(rows, alike)]), basis)
            inside = (residualise(subjects.deviations(errors), within) ** 2).sum(axis=0) / df
            added = (errors**2).sum(axis=0) - (n - design.shape[1]) * inside
            between = np.maximum(added, 0) / (n - reach)
            shares[alike] = between / np.maximum(between + inside, 1e-300)
        return np.minimum(shares, MOST_SHARE)

    def drift(self, X: Floats, seen: Mask, Y: Floats) -> Floats:
        """For each response, how much more its slopes vary between subjects than noise explains.

        That happens when both sides drift in time, or when subjects react differently. X and Y
        hold deviations, with zero at their gaps, and X is `seen` outside its own. The ratio is
        pooled over X, and is 1 unless it exceeds that beyond chance.
        """
        found, expected, noise = np.zeros((3, Y.shape[1]))
        for x, rows in zip(X.T[:, :, None], seen.T[:, :, None], strict=True):
            x = x / max(np.linalg.norm(x), 1e-300)
            errors = (Y - x * (x.T @ Y)) * rows
            own = self.sums(x**2)
            df = self.sums(rows) - 1
            chance = self.sums(errors**2) * (own * (1 - own) / np.maximum(df - own, 1e-9))
            found += (self.sums(x * errors) ** 2).sum(axis=0)
            expected += chance.sum(axis=0)
            noise += (2 * np.maximum(df - 1, 0) / (df + 2) * chance**2).sum(axis=0)
        expected = np.maximum(expected, 1e-100)
        excess = np.maximum(found / expected - 1, 1e-100)
        return 1 + np.maximum(excess - 4 * noise / expected**2 / excess, 0)

    def whitened(self, A: Floats, share: float) -> Floats:
        """With independent errors, whose variance is that within subjects."""
        kept = (1 + self.sizes * share / (1 - share)) ** -0.5
        return A - ((1 - kept)[:, None] * self.means(A))[self.codes]

    def sandwich(self, basis: Floats, unit: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """HC2 by subject: the variance of the errors along unit directions, over their mean square.

        Also its noise, 1/ν − 1/df. A subject that is fitted exactly counts as a typical one.
        """
        df, weights = len(basis) - basis.shape[1], self.sums(unit**2)
        fitted = sum(self.sums(column[:, None] * unit) ** 2 for column in basis.T)
        free = 1 - fitted / np.maximum(weights, 1e-300)
        free = np.where(free > 1e-9, free, np.inf)
        pooled = (weights * (free == np.inf)).sum(axis=0)
        squares = (self.sums(unit * errors) ** 2 / free).sum(axis=0)
        ratio = pooled + squares * df / np.maximum((errors**2).sum(axis=0), 1e-24)
        return ratio, np.clip((weights**2 / free).sum(axis=0) - (1 - pooled**2) / df, 0, 1)

    def noise(self, basis: Floats, directions: Floats, share: float) -> Floats:
        """What having estimated the share costs a test along each whitened unit direction.

        It is 1/ν − 1/df, for Satterthwaite's ν and the residual df of the whitened `basis`. A
        contrast of subjects of one size has the subjects' degrees of freedom.
        """
        # G, the derivative of the whitened covariance by the share, acts on the subjects' sums.
        slopes = 1 / (1 + self.sizes * share / (1 - share))
        weights = np.sqrt(slopes / slopes.max())[:, None]
        df = len(basis) - basis.shape[1]
        fitted, own = weights * self.sums(basis), self.sizes * weights[:, 0] ** 2
        leverage = (fitted**2).sum(axis=1)
        mean = (own - leverage).sum() / df
        spread = own @ (own - 2 * leverage) + ((fitted.T @ fitted) ** 2).sum() - df * mean**2
        along = ((weights * self.sums(directions)) ** 2).sum(axis=0)
        return np.minimum((along - mean) ** 2 / max(spread, 1e-9), 1e6)
