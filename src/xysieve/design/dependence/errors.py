"""The covariance of each response's errors among the samples, for generalised least squares."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import magnitudes
from xysieve.design.adjustment import Adjustment

_MOST_DRIFTING = 10  # predictors that stand for all
_CHANGING = 0.1  # the least share of such a predictor that lies within subjects
_STEP = 0.04  # in the log of a subject's variance, within which responses share a covariance


@dataclass(frozen=True, eq=False)
class Whitener:
    """Makes one response's errors independent, with each row still standing for its sample."""

    samples: Adjustment
    share: float  # of the variance, between subjects

    def __call__(self, A: Floats) -> Floats:
        subjects = self.samples.subjects
        return A if subjects is None else subjects.whitened(A, self.share)

    def noise(self, basis: Floats, directions: Floats) -> Floats | float:
        """See `Subjects.noise`."""
        subjects = self.samples.subjects
        return 0.0 if subjects is None else subjects.noise(basis, directions, self.share)

    def drift(self, predictors: Floats, errors: Floats) -> Floats | float:
        """See `Subjects.drift`. The predictors have norm one."""
        if (subjects := self.samples.subjects) is None or subjects.sizes.max() < 3:
            return 1.0
        X = subjects.deviations(predictors[:, :_MOST_DRIFTING])
        X = X[:, (X**2).sum(axis=0) > _CHANGING]
        return subjects.drift(X, np.ones(X.shape, bool), subjects.deviations(errors))


@dataclass(frozen=True, eq=False)
class Errors:
    """Those of all responses. The shares are rounded, so that many have the same."""

    samples: Adjustment
    shares: Floats  # (q,)

    @classmethod
    def fit(cls, samples: Adjustment, Y: Floats, columns: Floats) -> Self:
        """From what the `columns` leave of Y."""
        assert samples.subjects is not None
        shares, size = (
            samples.subjects.shares(Y / magnitudes(Y), columns),
            samples.subjects.sizes.max(),
        )
        ratios = np.expm1(np.round(np.log1p(size * shares / (1 - shares)) / _STEP) * _STEP) / size
        return cls(samples, ratios / (1 + ratios))

    def groups(self, rows: Mask, responses: Indices) -> list[tuple[Indices, Whitener]]:
        """The responses that have one covariance on these samples, with their whitener."""
        samples, shares = self.samples.on(rows), self.shares[responses]
        return [(responses[shares == x], Whitener(samples, x)) for x in np.unique(shares)]
