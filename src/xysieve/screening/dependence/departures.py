"""Where a random intercept is not enough: subjects with courses of their own in time.

No times are needed. Whatever their courses, subjects are independent, so what each adds to a
pair's two slopes shows how those vary. That is too noisy to replace the model, and it is heeded as
far as it exceeds chance: for a response against typical predictors, and then for a strong pair.
"""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.screening.kernels.subjects import Layers, Series, departures


class Typical(NamedTuple):
    """How some responses depart from the model with typical predictors, or the reverse."""

    inflation: Floats  # (2, ·) of the variance of z between subjects, and within them
    unlikeness: Floats  # (2, ·) the share of its differences between pairs that is not noise
    coupling: Floats  # the root mean square correlation of the two z values

    def at(self, places: Indices) -> "Typical":
        return Typical(*(x.take(places, axis=-1) for x in self))


class Departures(NamedTuple):
    """What the subjects add to some pairs, once each pair's common slopes are taken out.

    The first four are (2, …): between subjects, and within them.
    """

    found: Floats  # the sum of squares of their additions
    expected: Floats  # its mean under the model
    noise: Floats  # and its variance
    crowding: Floats  # one over the number of subjects that the predictor in effect varies in
    correlation: Floats  # of their additions in the two strata
    chance: Floats  # the mean square of that, if those were independent

    @classmethod
    def of(
        cls, X: Series, gaps: Mask | None, Y: Series, layers: Layers, cells: tuple[Indices, ...]
    ) -> "Departures":
        """For `cells`: rows of X and of Y, in arrays of one shape."""
        (rows, columns), widths = cells, layers.widths.astype(np.uint64)
        seen = (
            np.ones((1, len(layers.order))) if gaps is None else np.array(~gaps, float, order="C")
        )
        sums = departures(X, seen, Y, widths, rows.flatten(), columns.flatten())
        found, expected, noise, crowding, rest = sums.reshape(5, 2, *rows.shape)
        expected = np.maximum(expected, 1e-30)  # and rounding errors are noise too
        return cls(found, expected, np.maximum(noise, 1e-6 * expected**2), crowding, *rest)

    def pooled(self, axis: int) -> Typical:
        """Along an axis of a table of pairs."""

        def total(A: Floats) -> Floats:
            return np.einsum("...ij->...i" if axis else "...ij->...j", A)

        expected, noise = total(self.expected), total(self.noise)
        ratio = total(self.found) / expected
        inflation = 1 + _beyond_chance(ratio - 1, noise / expected**2)

        misfit = total((self.found - np.expand_dims(ratio, 1 + axis) * self.expected) ** 2)
        spread = misfit / (noise * inflation**2) - 1
        spread = _beyond_chance(spread, 2 * total(self.noise**2) / noise**2)

        room = np.maximum(total((1 - self.chance) * (self.chance > 0)), 1e-9)
        square = total(self.correlation**2 - self.chance) / room
        square = _beyond_chance(square, 2 * total(self.chance**2) / room**2)
        return Typical(inflation, spread / (1 + spread), np.sqrt(np.minimum(square, 1)))

    def tempered(self, z: Floats, weights: Floats, of_x: Typical, of_y: Typical) -> Floats:
        """Each pair's z, which allows for its response's departures, given its other ones too.

        z is the sum of the strata's with these `weights`, (2, pairs).
        """
        allowed, by_x, own = (
            variance(weights * np.sqrt(inflation / of_y.inflation), correlation)
            for inflation, correlation in [
                (of_y.inflation, of_y.coupling),
                (of_x.inflation, of_x.coupling),
                (self.found / self.expected, self.correlation),
            ]
        )
        shares, excess = weights**2, np.maximum(own - allowed, 1e-100)
        noise = (shares**2 * self.noise / self.expected**2).sum(axis=0)
        noise += 4 * shares.prod(axis=0) * self.chance
        unlikeness = (shares * np.maximum(of_x.unlikeness, of_y.unlikeness)).sum(axis=0)
        trust = np.maximum(_beyond_chance(excess, noise) / excess, unlikeness)
        squares = z**2 * allowed / np.maximum(allowed + trust * excess, by_x)
        # A pair's own variance rests on few subjects, which makes z a t with ν = 1 / doubt.
        crowding = np.minimum((shares * self.crowding).sum(axis=0), 0.9)
        doubt = np.maximum(trust**2 * crowding / (1 - crowding), 1e-12)
        return np.sqrt(np.log1p(doubt * squares) / doubt)


def variance(spreads: Floats, correlation: Floats) -> Floats:
    """Of the sum of two variables with these standard deviations."""
    return spreads[0] ** 2 + spreads[1] ** 2 + 2 * correlation * spreads[0] * spreads[1]


def _beyond_chance(excess: Floats, noise: Floats) -> Floats:
    """None of an excess up to two standard errors, and nearly all of a large one."""
    excess = np.maximum(excess, 1e-100)
    return np.maximum(excess - 4 * noise / excess, 0)
