"""The covariance of each response's errors among the samples, for generalised least squares."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import magnitudes
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.dependence.mixed import MOST_HERITABLE, Shares
from xysieve.design.dependence.sandwich import Sandwich
from xysieve.design.dependence.subjects import MOST_SHARE, Subjects
from xysieve.solvers.krylov import inverse_root

_STEP = 0.04  # of a share, or in the log of a subject's variance: so near, responses share a V


@dataclass(frozen=True, eq=False)
class Whitener:
    """Makes one response's errors independent, with each row still standing for its sample."""

    shares: Shares  # of that one response
    rows: Mask  # its samples among the kinship's
    kinship: Kinship | None
    subjects: Subjects | None
    clusters: Subjects | None  # within which errors may be alike in ways that the model lacks
    _designs: dict[bytes, Floats] = field(default_factory=dict)

    @property
    def _is_constant(self) -> bool:
        """Whether no subject's response changes. Whitening would leave only a slope of zero."""
        return bool(self.shares.subjects[0] >= MOST_SHARE)

    def __call__(self, A: Floats) -> Floats:
        kinship, subjects, (h, s) = self.kinship, self.subjects, np.ravel(self.shares)
        if kinship is None:
            return A if subjects is None or self._is_constant else subjects.whitened(A, s)

        def related(B: Floats) -> Floats:
            whole = np.zeros((len(self.rows), B.shape[1]))
            whole[self.rows] = B
            return kinship.times(whole)[self.rows]

        highest = 1.01 + h * kinship.largest + (s * subjects.sizes.max() if subjects else 0)
        lowest = 1 - 1.05 * h - s  # a given kinship may be a little short of a covariance
        return inverse_root(
            lambda B: self.shares.covariance_times(B, related, subjects), A, lowest, highest
        )

    def remembered(self, A: Floats) -> Floats:
        """The same, for a design that comes again and again."""
        if self.kinship is None:
            return self(A)
        if (key := A.tobytes()) not in self._designs:
            self._designs[key] = self(A)
        return self._designs[key]

    def sandwich(self, basis: Floats) -> Sandwich | None:
        """For a regression on this whitened basis, if its variances must be summed by subject."""
        if self.clusters is None:
            return None
        share = 0.0 if self._is_constant else float(np.sum(self.shares))
        return Sandwich(
            self.clusters, basis, share if self.subjects else None, not self._is_constant
        )


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors of all responses. Their shares are rounded, so that many have one whitener."""

    samples: Adjustment
    shares: Shares
    _whiteners: dict[tuple[bytes, bytes], Whitener] = field(default_factory=dict)

    @classmethod
    def fit(cls, samples: Adjustment, Y: Floats, predictors: Floats) -> Self:
        """From what the covariates and the predictors leave of Y."""
        shares = Shares.fit(samples.given(predictors), Y / magnitudes(Y))
        if samples.subjects is None or samples.kinship:
            return cls(samples, Shares(*(np.array(shares) / _STEP).round() * _STEP).capped())
        size = samples.subjects.sizes.max()
        ratios = shares.subjects / (1 - shares.subjects)
        ratios = np.expm1(np.round(np.log1p(size * ratios) / _STEP) * _STEP) / size
        rounded = np.where(shares.subjects < MOST_SHARE, ratios / (1 + ratios), MOST_SHARE)
        return cls(samples, shares._replace(subjects=rounded))

    def groups(self, rows: Mask, responses: Indices) -> list[tuple[Indices, Whitener]]:
        """The responses that have one covariance on these samples, with their whitener."""
        distinct, group = np.unique(self.shares.of(responses), axis=1, return_inverse=True)
        return [
            (responses[group.ravel() == k], self._whitener(rows, x))
            for k, x in enumerate(distinct.T)
        ]

    def _whitener(self, rows: Mask, shares: Floats) -> Whitener:
        if (key := (rows.tobytes(), shares.tobytes())) not in self._whiteners:
            samples = self.samples
            subjects = clusters = samples.subjects.on(rows) if samples.subjects else None
            capped = shares.sum() > MOST_HERITABLE - 1e-9
            if capped and subjects is None and samples.groups is not None:
                clusters = Subjects.of(samples.groups[rows])  # replicates of a line, perhaps
            self._whiteners[key] = Whitener(
                Shares(*shares[:, None]), rows, samples.kinship, subjects, clusters
            )
        return self._whiteners[key]
