"""Where a random intercept is not enough: subjects with courses of their own in time.

No times are needed. Whatever their courses, subjects are independent, so what each adds to a
pair's two slopes gives a cluster-robust covariance of the strata's z values. For one pair that is
too noisy to replace the model. So it is pooled for each response, then for each predictor, and at
every step only what exceeds chance is kept.

An `excess` over the model has three rows: in the variance of z between subjects, in that within
them, and the square of their correlation.
"""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.screening.kernels.subjects import Layers, Series, departures

_CHANCE = 2.0  # standard errors


class Departures(NamedTuple):
    """What the subjects add to some pairs, once each pair's common slopes are taken out.

    The first four are (2, …): between subjects, and within them.
    """

    found: Floats  # the sum of squares of their additions
    expected: Floats  # its mean under the model
    noise: Floats  # and its variance
    leverage: Floats  # one over the effective number of subjects
    correlation: Floats  # of their additions in the two strata
    chance: Floats  # the mean square of that, if those were independent

    @classmethod
    def of(cls, X: Series, Y: Series, layers: Layers, cells: tuple[Indices, ...]) -> "Departures":
        """For `cells`: rows of X and of Y, in arrays of one shape."""
        rows, columns = cells
        sums = departures(X, Y, layers.widths, rows.flatten(), columns.flatten())
        found, expected, noise, leverage, rest = sums.reshape(5, 2, *rows.shape)
        expected = np.maximum(expected, 1e-30)  # and rounding errors are noise too
        return cls(found, expected, np.maximum(noise, 1e-6 * expected**2), leverage, *rest)

    def excess(self, weights: Floats) -> tuple[Floats, Floats]:
        """Pooled over each row of a table of pairs, and its variance under the model."""
        expected, squares = self.expected @ weights, weights**2
        room = np.maximum(((1 - self.chance) * (self.chance > 0)) @ weights, 1e-9)
        shared = (self.correlation**2 - self.chance) @ weights
        excess = self.found @ weights / expected - 1, shared / room
        noise = self.noise @ squares / expected**2, 2 * self.chance**2 @ squares / room**2
        return np.vstack(excess), np.vstack(noise)

    def widening(self, weights: Floats, excess: Floats, caution: Floats) -> Floats:
        """By what factor each pair's z surely varies more than this excess allows.

        z is the sum of the strata's with these `weights`, (2, pairs). With less `caution` than
        one, less is put down to chance.
        """
        own = weights * np.sqrt(self.found / self.expected / (1 + excess[:2]))
        allowed, shares = allowed_variance(weights, excess), weights**2
        noise = (shares**2 * self.noise / self.expected**2).sum(axis=0)
        noise += 4 * shares.prod(axis=0) * self.chance
        more = np.maximum(_variance(own, self.correlation) - allowed, 0)
        return 1 + significant(more, noise * caution) / allowed


def allowed_variance(weights: Floats, excess: Floats) -> Floats:
    """Of the weighted sum of the strata's z. It is one for a pair that neither says anything of."""
    return np.maximum(_variance(weights, excess[2] ** 0.5), 1)


def _variance(spreads: Floats, correlation: Floats) -> Floats:
    """Of the sum of two variables with these standard deviations."""
    return spreads[0] ** 2 + spreads[1] ** 2 + 2 * correlation * spreads[0] * spreads[1]


def significant(estimate: Floats, noise: Floats) -> Floats:
    """None of an estimate that chance could give, and nearly all of a far larger one."""
    return estimate * np.maximum(1 - _CHANCE**2 * noise / np.maximum(estimate**2, 1e-100), 0)


def bounded(excess: Floats) -> Floats:
    """No variance is taken to be below the model's, and no correlation is above one."""
    return np.clip(excess, 0, np.array([[np.inf], [np.inf], [1]]))
