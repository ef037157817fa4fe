"""The covariance of each response's errors among the samples, for generalised least squares."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import magnitudes
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.krylov import inverse_root
from xysieve.design.dependence.mixed import Shares

_MOST_DRIFTING = 10  # predictors that stand for all
_CHANGING = 0.1  # the least share of such a predictor that lies within subjects
_STEP = 0.04  # in the log of a subject's variance, within which responses share a covariance


@dataclass(frozen=True, eq=False)
class Whitener:
    """Makes one response's errors independent, with each row still standing for its sample."""

    samples: Adjustment
    shares: Shares  # of that one response
    _last: dict[bytes, Floats] = field(default_factory=dict)

    def __call__(self, A: Floats) -> Floats:
        samples, kinship, (h, s) = self.samples, self.samples.kinship, np.ravel(self.shares)
        if kinship is None:
            return A if samples.subjects is None else samples.subjects.whitened(A, s)
        most = h * kinship.largest + (s * samples.subjects.sizes.max() if samples.subjects else 0)
        lowest = 1 - 1.05 * h - s  # a given kinship may be a little short of a covariance
        return inverse_root(
            lambda B: self.shares.covariance_times(B, kinship.times, samples),
            A,
            lowest,
            1.01 + most,
        )

    def remembered(self, A: Floats) -> Floats:
        """The same, for a design that comes again and again."""
        if self.samples.kinship is None:
            return self(A)
        if (key := A.tobytes()) not in self._last:
            self._last[key] = self(A)
        return self._last[key]

    def noise(self, basis: Floats, directions: Floats) -> Floats | float:
        """See `Subjects.noise`."""
        subjects, share = self.samples.subjects, np.sum(self.shares)
        return 0.0 if subjects is None else subjects.noise(basis, directions, share)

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
    shares: Shares
    _whiteners: dict[tuple[bytes, bytes], Whitener] = field(default_factory=dict)

    @classmethod
    def fit(cls, samples: Adjustment, Y: Floats, predictors: Floats) -> Self:
        """From what the covariates and the predictors leave of Y."""
        shares = Shares.fit(samples.given(predictors), Y / magnitudes(Y))
        if samples.subjects is None or samples.kinship:
            return cls(samples, Shares(*(np.array(shares) * 25).round() / 25).capped())
        size, ratios = samples.subjects.sizes.max(), shares.subjects / (1 - shares.subjects)
        ratios = np.expm1(np.round(np.log1p(size * ratios) / _STEP) * _STEP) / size
        return cls(samples, shares._replace(subjects=ratios / (1 + ratios)))

    def groups(self, rows: Mask, responses: Indices) -> list[tuple[Indices, Whitener]]:
        """The responses that have one covariance on these samples, with their whitener."""
        distinct, group = np.unique(self.shares.of(responses), axis=1, return_inverse=True)
        keys = [(rows.tobytes(), shares.tobytes()) for shares in distinct.T]
        if not all(key in self._whiteners for key in keys):
            samples = self.samples.on(rows)
            for key, shares in zip(keys, distinct.T, strict=True):
                self._whiteners.setdefault(key, Whitener(samples, Shares(*shares[:, None])))
        return [(responses[group.ravel() == k], self._whiteners[x]) for k, x in enumerate(keys)]
