"""The form that ridge and least squares share: keep a share of Y along each of some directions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Array, Floats
from xysieve.prediction.folds import Fold
from xysieve.prediction.gaps import shrunk_fits


@dataclass(frozen=True)
class Smoother:
    """The fits of one fold, at several settings."""

    fold: Fold
    directions: Array  # (training, r) orthonormal, and orthogonal to the covariates
    onward: Array  # (held out, r) the same combinations of the predictors
    shares: Array  # (settings, r)

    def predictions(self) -> Array:
        """What each setting adds to the baseline: (settings, held out, q)."""
        onward = np.hstack([self.fold.onward, self.onward])
        return np.array([onward @ fit for fit in self._fits()], np.float32)

    def loadings(self, weights: Floats) -> Array:
        """A weighted sum of the fits, along the directions: (q, r)."""
        blend = sum(float(weight) * fit for weight, fit in zip(weights, self._fits(), strict=True))
        return np.transpose(blend)[:, self.fold.basis.shape[1] :]

    def _fits(self) -> Iterator[Array]:
        """Along the covariates, which are kept whole, and the directions. Gaps differ with each."""
        fold = self.fold
        kept = np.pad(self.shares, [(0, 0), (fold.basis.shape[1], 0)], constant_values=1)
        return shrunk_fits(np.hstack([fold.basis, self.directions]), kept, fold.Y, fold.gaps)
