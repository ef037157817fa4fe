"""`dcs`: the distance correlation of x with all responses together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from xysieve.core.arrays import Floats
from xysieve.core.jit import jit, jit_sums
from xysieve.core.linalg import centred, unit_columns
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.pair_sums import PairMatrix, shuffle_parts
from xysieve.screening.responses import Outcomes
from xysieve.screening.statistics.base import Measures, Recipe
from xysieve.screening.statistics.linear import Linear

_FULLY_TIED = 0.1  # from this share of tied pairs on, x is ranked wholly against its own null


@dataclass(frozen=True)
class Distance:
    """The cosine between the doubly centred distances of x and of the responses, square-rooted."""

    linear: Linear
    pairs: PairMatrix
    normal_null: tuple[Floats, Floats]  # the null mean and sd of the cosine, for a normal x

    tile_cells: ClassVar[int] = 2**17
    shrinkage: ClassVar[float] = 0.0

    @classmethod
    def prepare(cls, outcomes: Outcomes, recipe: Recipe) -> "Distance":
        linear = Linear.unscored(outcomes, ranked=False)
        if not recipe.standardize:
            Y = centred(outcomes.values) / np.ptp(outcomes.values, axis=0).max()
        else:  # the same but for the gaps, which here hold medians
            Y = unit_columns(outcomes.values) if outcomes.adjusted else linear.unit
        pairs = PairMatrix.from_points(Y, True, outcomes)
        normal = ndtri((np.arange(len(Y))[None] + 0.5) / len(Y))
        null = _null_moments(_own_distances(normal, normal.copy(), normal.copy()), pairs, len(Y))
        return cls(linear, pairs, null)

    def measure(self, tile: Tile) -> Measures:
        scaled = tile.scratch("scaled", tile.rows.shape)
        own = _own_distances(tile.rows, tile.ordered, scaled)
        squares, tied = own[2:]
        inner = -2 * self.pairs.sum_distances(scaled, tile.scratch)
        cosine = np.maximum(inner, 0) / np.sqrt(squares * self.pairs.squares)
        mean, sd = _null_moments(own, self.pairs, len(tile.raw))
        pivot = (cosine - mean) / sd
        plain = (cosine - self.normal_null[0]) / self.normal_null[1]
        fair = plain + np.minimum(tied / _FULLY_TIED, 1) * (pivot - plain)
        return Measures(np.sqrt(cosine), fair, pivot, squares > 0, tied)

    def correlations(self, tile: Tile) -> Floats:
        return self.linear.correlations(tile)


def _null_moments(own: Floats, pairs: PairMatrix, n: int) -> tuple[Floats, Floats]:
    """The exact mean and sd of the cosine over all shuffles of x."""
    diagonal, rest = shuffle_parts(own[0], own[1], own[2], n)
    variance = diagonal * pairs.parts[0] / (n - 1) + rest * pairs.parts[1] / (n * (n - 3) / 2)
    lengths = np.sqrt(own[2] * pairs.squares)
    return own[0] * pairs.trace / (n - 1) / lengths, np.sqrt(variance) / lengths


@jit
def _rescale(x: Floats, middle: float, scale: float, out: Floats) -> None:
    for i in range(len(x)):
        out[i] = (x[i] - middle) * scale


@jit_sums
def _own_distances(rows: Floats, ordered: Floats, scaled: Floats) -> Floats:
    """Scale each x to a range of one, and describe its centred distances from the sorted values.

    Returns (4, w): their trace, the squares of their diagonal and of all, and the share of ties.
    """
    w, n = rows.shape
    described, values, below = np.zeros((4, w)), np.empty(n), np.empty(n)
    slopes = np.arange(-n, n, 2.0)
    for k in range(w):
        middle, extent = ordered[k, n // 2], ordered[k, n - 1] - ordered[k, 0]
        _rescale(rows[k], middle, 1 / extent if extent > 0 else 0.0, scaled[k])
        _rescale(ordered[k], middle, 1 / extent if extent > 0 else 0.0, values)
        total = squares = sums = sum_squares = 0.0
        for i in range(n):
            below[i] = total
            total += values[i]
        for i in range(n):
            row_sum = slopes[i] * values[i] + total - 2 * below[i]
            squares += values[i] * values[i]
            sums += row_sum
            sum_squares += row_sum * row_sum
        trace = sums / n
        described[0, k] = trace
        described[1, k] = (4 * sum_squares - 3 * n * trace**2) / n**2
        described[2, k] = 2 * (n * squares - total**2) - 2 * sum_squares / n + trace**2
        described[3, k] = _tied_pairs(ordered[k]) / (n * (n - 1) / 2)
    return described


@jit
def _tied_pairs(ordered: Floats) -> int:
    repeats = run = pairs = 0
    for i in range(len(ordered) - 1):
        repeats += ordered[i] == ordered[i + 1]
    for i in range(len(ordered) - 1 if repeats else 0):
        run = (run + 1) * (ordered[i] == ordered[i + 1])
        pairs += run
    return pairs
