"""`mnis`: the share of each response that a cubic spline in x explains, summed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.jit import jit, jit_sums
from xysieve.core.lanes import load, store
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.ranks import rank_rows
from xysieve.screening.responses import Outcomes
from xysieve.screening.statistics.base import Measures, Recipe
from xysieve.screening.statistics.linear import Linear
from xysieve.screening.statistics.whitening import narrowed

_LANES = 8  # responses
_CACHED_CELLS = 2**18  # responses beyond this are better met by a matrix product than row by row
_SAFE_PIVOT = 1e-5  # below this, the normal equations lose digits that the score needs


@dataclass(frozen=True)
class Splines:
    """Projection on B-splines with knots at x's quantiles."""

    linear: Linear
    responses: Floats  # (n, r) with the outer product of the unit responses
    lanes: Floats  # the same as (groups, n, lanes), or no groups if they would not stay in cache
    knots: int  # interior ones
    null_mean: float  # for each dimension of the basis
    freedom: float  # the number of independent responses that these are worth

    shrinkage: ClassVar[float] = 0.0

    @classmethod
    def prepare(cls, outcomes: Outcomes, recipe: Recipe) -> "Splines":
        linear = Linear.unscored(outcomes, ranked=False)
        (n, q), responses = linear.unit.shape, narrowed(linear.unit)
        groups = -(-responses.shape[1] // _LANES) if responses.size <= _CACHED_CELLS else 0
        lanes = np.zeros((groups, n, _LANES))
        for group, at in zip(lanes, range(0, q, _LANES), strict=False):
            group[:, : responses.shape[1] - at] = responses[:, at : at + _LANES]
        root = next(k for k in range(1, recipe.n + 1) if k**5 >= recipe.n)
        overlap = ((linear.unit[:, :: -(-q // 16)].T @ linear.unit) ** 2).mean()  # from a sample
        null_mean = q / (n - 1 - outcomes.basis.shape[1])
        return cls(linear, responses, lanes, max(root - 2, 0), null_mean, 1 / overlap)

    @property
    def tile_cells(self) -> int:
        return min(2**17, 2**18 * len(self.responses) // self.responses.shape[1] // 4)

    def measure(self, tile: Tile) -> Measures:
        order = rank_rows(tile.rows, tile.scratch, count_levels=False).order
        (w, n), size, dense = order.shape, self.knots + 4, not len(self.lanes)
        grams, cross = np.zeros((w, size, size)), np.zeros((w, size, len(self.lanes) * _LANES))
        bases = tile.scratch("bases", (w * dense, size, n))
        bases.fill(0)
        levels = _sum_splines(tile.rows, order, self.lanes, grams, cross, bases)
        if dense:
            cross = (bases.reshape(-1, n) @ self.responses).reshape(w, size, -1)
        scores, rank, unsafe = _project_all(grams, cross, levels)
        for k in np.flatnonzero(unsafe):
            scores[k], rank[k] = self._fit_carefully(tile.rows[k])
        # Under the null the score is near a chi-square, whose cube root is near a normal.
        ratio = scores / ((rank - 1) * self.null_mean)
        spread = np.sqrt(2 / (9 * (rank - 1) * self.freedom))
        fair = (np.cbrt(ratio) - 1) / spread + spread
        return Measures(scores, fair, (ratio - 1) / (3 * spread), levels > 1, 1 / levels)

    def _fit_carefully(self, x: Floats) -> tuple[float, int]:
        from scipy.interpolate import BSpline

        knots = np.empty(self.knots + 8)
        intervals = _place_knots(np.sort(x), self.knots, knots)
        basis = BSpline.design_matrix(x, knots[: intervals + 7], 3).toarray().T
        basis = basis[basis.any(axis=1)]
        _, sizes, span = np.linalg.svd(basis / basis.max(axis=1)[:, None], full_matrices=False)
        span = span[sizes > 1e-12 * sizes[0]]
        return ((span @ self.responses) ** 2).sum(), len(span)

    def correlations(self, tile: Tile) -> Floats:
        return self.linear.correlations(tile)


@jit
def _sum_splines(
    rows: Floats, order: Array, lanes: Floats, grams: Floats, cross: Floats, bases: Floats
) -> Array:
    """Each x's Gram matrix, and its products with `lanes` or its whole basis. Counts its values."""
    (w, n), interior = rows.shape, grams.shape[1] - 4
    levels = np.ones(w, np.int64)
    x, knots, splines = np.empty(n), np.empty(interior + 8), np.empty((4, n))
    for k in range(w):
        for t in range(n):
            x[t] = rows[k, order[k, t]]
        steps = 0
        for t in range(n - 1):
            steps += x[t] != x[t + 1]
        levels[k] += steps
        start, intervals = 0, _place_knots(x, interior, knots) if steps else 0
        for first in range(intervals):
            stop = n if first == intervals - 1 else _count_below(x, knots[first + 4])
            samples = order[k, start:stop]
            _evaluate(x[start:stop], knots[first:], splines)
            _add_gram(splines, len(samples), grams[k], first)
            _add_cross(splines, samples, lanes, cross[k, first:])
            for a in range(4 if len(bases) else 0):
                for i in range(len(samples)):
                    bases[k, first + a, samples[i]] = splines[a, i]
            start = stop
    return levels


@jit
def _project_all(grams: Floats, cross: Floats, levels: Array) -> tuple[Floats, Array, Mask]:
    """For each x: its score, the rank of its basis, and whether to refit it with more care."""
    w = len(grams)
    scores, ranks, unsafe = np.empty(w), np.empty(w, np.int64), np.empty(w, np.bool_)
    for k in range(w):
        scores[k], ranks[k], unsafe[k] = _project(grams[k], cross[k], levels[k])
    return scores, ranks, unsafe


@jit
def _place_knots(x: Floats, interior: int, knots: Floats) -> int:
    """Each end of sorted x four times, with its distinct quantiles between. Counts intervals."""
    n, intervals = len(x), 1
    knots[:4].fill(x[0])
    for knot in range(1, interior + 1):
        place, part = divmod(knot * (n - 1), interior + 1)
        value = x[place] + (x[place + 1] - x[place]) * (part / (interior + 1))
        if knots[intervals + 2] < value < x[n - 1]:
            knots[intervals + 3] = value
            intervals += 1
    knots[intervals + 3 :].fill(x[n - 1])
    return intervals


@jit
def _count_below(x: Floats, value: float) -> int:
    count = 0
    for t in range(len(x)):
        count += x[t] < value
    return count


@jit
def _evaluate(x: Floats, t: Floats, splines: Floats) -> None:
    """Cox and de Boor's recursion for the four cubics that live between t[3] and t[4]."""
    t1, t2, t3, t4, t5, t6 = t[1], t[2], t[3], t[4], t[5], t[6]
    over43, over42, over53 = 1 / (t4 - t3), 1 / (t4 - t2), 1 / (t5 - t3)
    over41, over52, over63 = 1 / (t4 - t1), 1 / (t5 - t2), 1 / (t6 - t3)
    for i in range(len(x)):
        v = x[i]
        a, b = (t4 - v) * over43 * over42, (v - t3) * over43 * over53
        c = a * (t4 - v) * over41
        d = (a * (v - t2) + b * (t5 - v)) * over52
        e = b * (v - t3) * over63
        splines[0, i], splines[1, i] = c * (t4 - v), c * (v - t1) + d * (t5 - v)
        splines[2, i], splines[3, i] = d * (v - t2) + e * (t6 - v), e * (v - t3)


@jit_sums
def _add_gram(splines: Floats, count: int, gram: Floats, first: int) -> None:
    for a in range(4):
        with0 = with1 = with2 = with3 = 0.0
        for i in range(count):
            with0 += splines[a, i] * splines[0, i]
            with1 += splines[a, i] * splines[1, i]
            with2 += splines[a, i] * splines[2, i]
            with3 += splines[a, i] * splines[3, i]
        for b, total in enumerate((with0, with1, with2, with3)):
            gram[first + a, first + b] += total


@jit
def _add_cross(splines: Floats, samples: Array, responses: Floats, cross: Floats) -> None:
    (groups, n, _), step = responses.shape, cross.shape[1]
    for group in range(groups):
        at = group * _LANES
        a, b = load(cross, at, _LANES), load(cross, at + step, _LANES)
        c, d = load(cross, at + 2 * step, _LANES), load(cross, at + 3 * step, _LANES)
        for i in range(len(samples)):
            y = load(responses, (group * n + samples[i]) * _LANES, _LANES)
            a, b = a + y * splines[0, i], b + y * splines[1, i]
            c, d = c + y * splines[2, i], d + y * splines[3, i]
        for spline, total in enumerate((a, b, c, d)):
            store(cross, at + spline * step, total)


@jit_sums
def _project(gram: Floats, cross: Floats, levels: int) -> tuple[float, int, bool]:
    """Eliminate spline by spline, adding up what each explains beyond those before it.

    One that adds next to nothing is skipped. That is exact if the others fit every level of x.
    """
    size, q = cross.shape
    score, rank, skipped = 0.0, 0, False
    for a in range(size):
        whole = gram[a, a]
        for b in range(max(a - 3, 0), a):  # the upper triangle keeps what was taken off
            whole += gram[b, a]
        if gram[a, a] <= _SAFE_PIVOT * whole or rank == levels:
            skipped |= whole > 0
            gram[a, a + 1 :].fill(0)
            continue
        rank, explained = rank + 1, 0.0
        for j in range(q):
            explained += cross[a, j] ** 2
        score += explained / gram[a, a]
        for b in range(a + 1, min(a + 4, size)):
            factor = gram[b, a] / gram[a, a]
            gram[a, b] = factor * gram[b, a]
            for c in range(a + 1, b + 1):
                gram[b, c] -= factor * gram[c, a]
            for j in range(q):
                cross[b, j] -= factor * cross[a, j]
    return score, rank, skipped and rank < levels
