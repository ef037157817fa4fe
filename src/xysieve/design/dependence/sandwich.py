"""Variances that are summed by subject, and so hold whatever the samples of a subject share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.design.dependence.subjects import Blocks, Subjects


class Robust(NamedTuple):
    """The errors' variance along some directions: their mean square × `modelled` × `ratio`."""

    modelled: Floats  # 1, unless whitening left the samples of a subject alike
    ratio: Floats  # what the subjects' residuals say beyond that
    noise: Floats  # of that ratio, as 1/ν − 1/df
    least_noise: Floats  # that the estimated share leaves, however sure the ratio becomes


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Those of one regression."""

    subjects: Subjects
    basis: Floats  # of its whitened design
    share: float | None  # between subjects, if one was estimated
    whitened: bool  # False if the errors are constant in each subject

    def __call__(self, directions: Floats, errors: Floats) -> Robust:
        """For each column of errors, along its own direction or along one for all."""
        unit = directions / np.maximum(np.linalg.norm(directions, axis=0), 1e-300)
        sums, (ratio, noise) = self.subjects.sums(unit), self._hc2(unit, errors)
        modelled = 1.0 if self.whitened else np.maximum((sums**2).sum(axis=0), 1)
        least = 0.0 if self.share is None else self._noise_of_share(sums)
        return Robust(*np.broadcast_arrays(modelled, ratio / modelled, noise, least))

    @property
    def _df(self) -> int:
        return len(self.basis) - self.basis.shape[1]

    @cached_property
    def _hat(self) -> Blocks:
        return self.subjects.blocks(self.basis)

    def _hc2(self, unit: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """The variance over the errors' mean square, and its noise.

        A subject that is fitted exactly counts as a typical one.
        """
        df, weights = self._df, self.subjects.sums(unit**2)
        free = 1 - self._hat.forms(unit) / np.maximum(weights, 1e-300)
        free = np.where(free > 1e-9, free, np.inf)
        pooled = (weights * (free == np.inf)).sum(axis=0)
        squares = (self.subjects.sums(unit * errors) ** 2 / free).sum(axis=0)
        ratio = pooled + squares * df / np.maximum((errors**2).sum(axis=0), 1e-24)
        return ratio, np.clip((weights**2 / free).sum(axis=0) - (1 - pooled**2) / df, 0, 1)

    @cached_property
    def _derivative(self) -> tuple[Floats, float, float]:
        """That of the whitened covariance by the share, which acts on the subjects' sums.

        Its weight for each subject, and the mean and the spread of its residual eigenvalues.
        """
        sizes, share = self.subjects.sizes, self.share or 0.0
        slopes = 1 / (1 + sizes * share / (1 - share))
        slopes /= slopes.max()
        fitted, own = np.sqrt(slopes)[:, None] * self.subjects.sums(self.basis), sizes * slopes
        leverage = (fitted**2).sum(axis=1)
        mean = (own - leverage).sum() / self._df
        spread = own @ (own - 2 * leverage) + ((fitted.T @ fitted) ** 2).sum() - self._df * mean**2
        return slopes, mean, max(spread, 1e-9)

    def _noise_of_share(self, sums: Floats) -> Floats:
        """What having estimated it costs a test along directions with these sums by subject.

        It is 1/ν − 1/df, for Satterthwaite's ν. A contrast of subjects of one size has the
        subjects' degrees of freedom.
        """
        slopes, mean, spread = self._derivative
        return np.minimum((slopes @ sums**2 - mean) ** 2 / spread, 1e6)
