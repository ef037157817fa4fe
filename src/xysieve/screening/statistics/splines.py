"""`mnis`: the share of each response that a cubic spline in x explains, summed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.ranks import rank_rows
from xysieve.screening.kernels.splines import LANES, place_knots, project_all, sum_splines
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Measures, Method, Tuning
from xysieve.screening.statistics.linear import Linear
from xysieve.screening.statistics.whitening import narrowed

_CACHED_CELLS = 2**18  # responses beyond this are better met by a matrix product than row by row


@dataclass(frozen=True)
class Splines:
    """Projection on B-splines with knots at x's quantiles."""

    linear: Linear
    narrow: Floats  # (n, r) with the outer product of the unit responses
    lanes: Floats  # the same as (groups, n, lanes), or no groups if they would not stay in cache
    knots: int  # interior ones
    null_mean: float  # for each dimension of the basis
    freedom: float  # the number of independent responses that these are worth

    shrinkage: ClassVar[float] = 0.0

    @classmethod
    def prepare(cls, responses: Responses, tuning: Tuning) -> "Splines":
        linear = Linear.unscored(responses, ranked=False)
        (n, q), narrow = linear.unit.shape, narrowed(linear.unit)
        groups = -(-narrow.shape[1] // LANES) if narrow.size <= _CACHED_CELLS else 0
        lanes = np.zeros((groups, n, LANES))
        for group, at in zip(lanes, range(0, q, LANES), strict=False):
            group[:, : narrow.shape[1] - at] = narrow[:, at : at + LANES]
        root = next(k for k in range(1, tuning.n + 1) if k**5 >= tuning.n)
        overlap = ((linear.unit[:, :: -(-q // 16)].T @ linear.unit) ** 2).mean()  # from a sample
        null_mean = q / (n - 1 - responses.adjustment.rank)
        return cls(linear, narrow, lanes, max(root - 2, 0), null_mean, 1 / overlap)

    @property
    def tile_cells(self) -> int:
        return min(2**17, 2**18 * len(self.narrow) // self.narrow.shape[1] // 4)

    @property
    def unit(self) -> Floats:
        return self.linear.unit

    def measure(self, tile: DenseTile) -> Measures:
        order = rank_rows(tile.rows, tile.scratch, count_levels=False).order
        (w, n), size, dense = order.shape, self.knots + 4, not len(self.lanes)
        grams = np.zeros((w, size, size))
        cross = np.zeros((w, size, len(self.lanes) * LANES))
        bases = tile.scratch("bases", (w * dense, size, n))
        bases.fill(0)
        levels = sum_splines(tile.rows, order, self.lanes, grams, cross, bases)
        if dense:
            cross = (bases.reshape(-1, n) @ self.narrow).reshape(w, size, -1)
        scores, rank, unsafe = project_all(grams, cross, levels)
        for k in np.flatnonzero(unsafe):
            scores[k], rank[k] = self._fit_carefully(tile.rows[k])
        # Under the null the score is near a chi-square, whose cube root is near a normal.
        ratio = scores / ((rank - 1) * self.null_mean)
        spread = np.sqrt(2 / (9 * (rank - 1) * self.freedom))
        rank_key = (np.cbrt(ratio) - 1) / spread + spread
        return Measures(scores, rank_key, (ratio - 1) / (3 * spread), levels > 1, 1 / levels)

    def _fit_carefully(self, x: Floats) -> tuple[float, int]:
        from scipy.interpolate import BSpline

        knots = np.empty(self.knots + 8)
        intervals = place_knots(np.sort(x), self.knots, knots)
        basis = BSpline.design_matrix(x, knots[: intervals + 7], 3).toarray().T
        basis = basis[basis.any(axis=1)]
        _, sizes, span = np.linalg.svd(basis / basis.max(axis=1)[:, None], full_matrices=False)
        span = span[sizes > 1e-12 * sizes[0]]
        return ((span @ self.narrow) ** 2).sum(), len(span)

    def correlations(self, tile: Tile) -> Floats:
        return self.linear.correlations(tile)


mnis = Method(Splines.prepare, ranked=False, packs=False)
