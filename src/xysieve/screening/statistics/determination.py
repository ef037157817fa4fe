"""`mccd`: how well a kernel regression on x's ranks predicts 1(Y ≤ y), averaged over y."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.neighbourhoods import cumulative_heights, neighbourhoods, weigh
from xysieve.screening.kernels.pair_sums import PairMatrix
from xysieve.screening.kernels.ranks import rank_rows
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Measures, Method, Tuning
from xysieve.screening.statistics.linear import Linear


@dataclass(frozen=True)
class Determination:
    """The mean over samples of G's average over each sample's neighbours in x."""

    linear: Linear
    pairs: PairMatrix
    reach: float  # the bandwidth, in centred ranks
    untied: tuple[Floats, Floats]  # `neighbourhoods` of 1…n, which serves every x without ties

    tile_cells: ClassVar[int] = 2**17
    shrinkage: ClassVar[float] = 0.0

    @classmethod
    def prepare(cls, responses: Responses, tuning: Tuning) -> "Determination":
        n = len(responses.values)
        ranks = rank_rows(np.ascontiguousarray(responses.values.T), Scratch(), count_levels=False)
        pairs = PairMatrix.from_points(
            cumulative_heights(ranks.centred, ranks.order).T / 2, False, responses.shaping
        )
        reach = 2 * n * 0.68 * tuning.n**-0.2
        untied = np.zeros(2 * n), np.zeros(2)
        neighbourhoods(np.arange(1.0 - n, n, 2), reach, np.empty((5, 2 * n + 1)), *untied)
        linear = Linear.unscored(responses, ranked=True)
        return cls(linear, pairs, reach, untied)

    @property
    def unit(self) -> Floats:
        return self.linear.unit

    def measure(self, tile: DenseTile) -> Measures:
        ranks, (n, w) = tile.ranks, tile.raw.shape
        tied = 1 - ranks.untied / (n * (n - 1) / 2)
        x, weights = tile.scratch("scaled", (w, n)), tile.scratch("weights", (w, n))
        served, squares = weigh(ranks.centred, tied, self.reach, *self.untied, x, weights)
        scores = self.pairs.sum_kernel(x, weights, tile.scratch) / n
        mean = -served / n * self.pairs.trace / (n * (n - 1))
        spread = np.maximum(squares - served**2 / (n * (n - 1)), 1e-12)
        rank_key = (scores - mean) * n / np.sqrt(2 * spread * self.pairs.parts[1] / (n * (n - 3)))
        return Measures(scores, rank_key, rank_key, ranks.untied > 0)

    def correlations(self, tile: Tile) -> Floats:
        return self.linear.correlations(tile)


mccd = Method(Determination.prepare, ranked=True, instead="mrcc2", packs=False)
