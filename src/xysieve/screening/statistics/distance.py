"""`dcs`: the distance correlation of x with all responses together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from xysieve.core.arrays import Floats
from xysieve.core.linalg import centred, unit_columns
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.distances import own_distances
from xysieve.screening.kernels.pair_sums import PairMatrix, shuffle_parts
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Measures, Method, Tuning
from xysieve.screening.statistics.linear import Linear

_FULLY_TIED = 0.1  # from this share of tied pairs on, x is ranked wholly against its own null


@dataclass(frozen=True)
class Distance:
    """The cosine between the doubly centred distances of x and of the responses, square-rooted."""

    linear: Linear
    pairs: PairMatrix
    normal_null: tuple[Floats, Floats]  # the null mean and sd of the cosine, for a normal x

    tile_cells: ClassVar[int] = 2**19
    shrinkage: ClassVar[float] = 0.0

    @classmethod
    def prepare(cls, responses: Responses, tuning: Tuning) -> "Distance":
        linear = Linear.unscored(responses, ranked=False)
        if not tuning.standardize:
            Y = centred(responses.values) / np.ptp(responses.values, axis=0).max()
        else:  # the same but for the gaps, which here hold medians
            Y = unit_columns(responses.values) if responses.adjusted else linear.unit
        pairs = PairMatrix.from_points(Y, True, responses.shaping)
        normal = ndtri((np.arange(len(Y))[None] + 0.5) / len(Y))
        null = _null_moments(own_distances(normal, normal.copy(), normal.copy()), pairs, len(Y))
        return cls(linear, pairs, null)

    @property
    def unit(self) -> Floats:
        return self.linear.unit

    def measure(self, tile: DenseTile) -> Measures:
        scaled = tile.scratch("scaled", tile.rows.shape)
        own = own_distances(tile.rows, tile.ordered, scaled)
        squares, tied = own[2:]
        inner = -2 * self.pairs.sum_distances(scaled, tile.scratch)
        cosine = np.maximum(inner, 0) / np.sqrt(squares * self.pairs.squares)
        mean, sd = _null_moments(own, self.pairs, len(tile.raw))
        pivot = (cosine - mean) / sd
        plain = (cosine - self.normal_null[0]) / self.normal_null[1]
        rank_key = plain + np.minimum(tied / _FULLY_TIED, 1) * (pivot - plain)
        return Measures(np.sqrt(cosine), rank_key, pivot, squares > 0, tied)

    def correlations(self, tile: Tile) -> Floats:
        return self.linear.correlations(tile)


def _null_moments(own: Floats, pairs: PairMatrix, n: int) -> tuple[Floats, Floats]:
    """The exact mean and sd of the cosine over all shuffles of x."""
    diagonal, rest = shuffle_parts(own[0], own[1], own[2], n)
    variance = diagonal * pairs.parts[0] / (n - 1) + rest * pairs.parts[1] / (n * (n - 3) / 2)
    lengths = np.sqrt(own[2] * pairs.squares)
    return own[0] * pairs.trace / (n - 1) / lengths, np.sqrt(variance) / lengths


dcs = Method(Distance.prepare, ranked=False, instead="mnis", packs=False)
