"""Repeated samples of a subject, which share a random intercept."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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

    def between(self, basis: Floats) -> Floats:
        """What an orthonormal basis spans of the subjects' means, (subjects, ·)."""
        return _span(centred(self.means(basis)))

    def within(self, basis: Floats) -> Floats:
        """And of the deviations from them, (n, ·)."""
        return _span(self.deviations(basis))

    def shares(self, Y: Floats, basis: Floats) -> Floats:
        """For each response, the share between subjects of the variance that a basis leaves.

        These are Henderson's moments: the variance within subjects comes from a fit with an
        intercept for each, and that between them from what a fit without those adds.
        """
        observed, shares = ~np.isnan(Y), np.zeros(Y.shape[1])
        for rows, alike in gap_patterns(observed, np.flatnonzero(observed.any(axis=0))):
            own = basis if rows.all() else independent_columns(basis[rows])[1]
            subjects, n, design = self.on(rows), len(own), with_constant(own)
            within = subjects.within(own)
            df = n - len(subjects.sizes) - within.shape[1]
            reach = (subjects.sums(design) ** 2).sum()
            if df < 1 or n - reach < 1e-6:  # the two variances cannot be told apart
                continue
            errors = residualise(centred(Y[np.ix_(rows, alike)]), own)
            inside = (residualise(subjects.deviations(errors), within) ** 2).sum(axis=0) / df
            added = (errors**2).sum(axis=0) - (n - design.shape[1]) * inside
            between = np.maximum(added, 0) / (n - reach)
            shares[alike] = between / np.maximum(between + inside, 1e-300)
        return np.minimum(shares, MOST_SHARE)

    def whitened(self, A: Floats, share: float) -> Floats:
        """With independent errors, whose variance is that within subjects."""
        kept = (1 + self.sizes * share / (1 - share)) ** -0.5
        return A - ((1 - kept)[:, None] * self.means(A))[self.codes]

    def blocks(self, directions: Floats) -> "Blocks":
        """Of DDᵀ for D (n, d), what links the samples of a subject. No block is written out."""
        grouped, starts = np.argsort(self.codes, kind="stable"), np.cumsum(self.sizes) - self.sizes
        values, samples, owners = [], [], []
        for size in np.unique(self.sizes).tolist():
            alike = np.flatnonzero(self.sizes == size)
            own = grouped[starts[alike, None] + np.arange(size)]
            roots = np.asarray(np.linalg.qr(directions[own].mT, mode="r"))  # (alike, rank, size)
            values.append(roots.ravel())
            samples.append(np.broadcast_to(own[:, None], roots.shape).ravel())
            owners.append(np.repeat(alike, roots.shape[1]))
        owner = np.concatenate(owners)
        ends = np.cumsum(np.append(0, self.sizes[owner]))
        factor = csr_array((np.concatenate(values), np.concatenate(samples), ends))
        return Blocks(factor, Subjects(owner))


def _span(part: Floats) -> Floats:
    return independent_columns(part[:, np.linalg.norm(part, axis=0) > COLLINEAR])[1]


class Blocks(NamedTuple):
    """A block-diagonal matrix FᵀF, with a block for each subject."""

    factor: csr_array
    owners: Subjects  # of its rows

    def forms(self, A: Floats) -> Floats:
        """aᵀFᵀFa for each column a, by subject."""
        return self.owners.sums((self.factor @ A) ** 2)
