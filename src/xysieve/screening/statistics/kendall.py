"""Sums of squared Kendall correlations (tau-b): `mrrcs` and `mrcc2`.

A variable is its vector of signs over all N pairs of samples. That vector splits into two
orthogonal parts: differences of its centred ranks over n, and a remainder. Covariates and gaps are
projected out of the first part, which needs nothing but ranks.
"""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.linalg import column_dots, unit_columns
from xysieve.core.memory import require_memory
from xysieve.screening.engine.scaled import EXPLAINED
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.concordance import Concordance
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Measures, Method, Null, Tuning
from xysieve.screening.statistics.whitening import distinct_columns, whitening

# With q above N/2 the responses nearly span the pairs, and every unshrunk score tends to 1.
CROWDED_SHRINKAGE = 0.5


@dataclass(frozen=True)
class Kendall:
    """tau-b with each response, squared and summed, after whitening for `mrcc2`."""

    concordance: Concordance
    ranks: Floats  # (n, q) the responses' first part, less the covariates
    # (n, q + c), against x's ranks: the change to each response's count, and the covariates.
    corrections: Floats | None
    remainder: Floats  # (q,) 1 where the response keeps the remainder of its signs, else 0
    norms: Floats  # (q,) the lengths of the responses' sign vectors
    weights: Floats | None  # (q, r) whitening
    null_means: tuple[float, float]  # if x were all first part, and all remainder
    shrinkage: float

    tile_cells: ClassVar[int] = 2**17

    @classmethod
    def prepare(cls, responses: Responses, tuning: Tuning, canonical: bool) -> "Kendall":
        (n, q), c = responses.values.shape, responses.adjustment.rank
        pairs = n * (n - 1) / 2
        concordance = Concordance.prepare(np.ascontiguousarray(responses.values.T))
        remainder = np.where(responses.coarse, 0.0, 1.0)
        ranks = adjusted = concordance.ranks.centred.T
        corrections = None
        if responses.adjusted:
            adjusted = responses.cleaned(ranks)
            corrections = np.hstack(
                [(adjusted - ranks * remainder) / n, responses.adjustment.basis / n**0.5]
            )
        first = column_dots(adjusted, adjusted) / n
        squares = first + remainder * (concordance.ranks.untied - concordance.ranks.squares / n)
        norms = np.sqrt(np.where(squares > EXPLAINED, squares, np.inf))

        weights, shrinkage = None, 0.0
        linear, total = (first / norms**2).sum(), float(np.isfinite(norms).sum())
        if canonical:
            require_memory(48 * q**2, f"mrcc2 with {q:,} responses", "mrrcs needs little")
            gram = concordance.count(concordance.ranks, Scratch())
            if corrections is not None:
                gram = (gram - ranks.T @ ranks / n) * np.outer(remainder, remainder)
                gram += adjusted.T @ adjusted / n
            distinct = distinct_columns(unit_columns(ranks))
            if tuning.shrinkage != "auto":
                shrinkage = tuning.shrinkage
            elif distinct.sum() > pairs / 2:
                shrinkage = CROWDED_SHRINKAGE
            gram *= np.outer(distinct / norms, distinct / norms)
            weights = whitening(gram, shrinkage) * distinct[:, None]
            linear = (((adjusted / norms) @ weights) ** 2).sum() / n
            total = ((gram @ weights) * weights).sum() if shrinkage else weights.shape[1]
        null_means = linear / (n - 1 - c), max(total - linear, 0) / (pairs - n + 1)
        return cls(
            concordance, adjusted, corrections, remainder, norms, weights, null_means, shrinkage
        )

    @property
    def unit(self) -> Floats:
        return unit_columns(self.ranks)

    def directions(self) -> Floats:
        first = self.ranks / self.norms
        return first if self.weights is None else first @ self.weights

    def _compare(self, tile: Tile) -> tuple[Floats, Floats, Floats]:
        """tau-b, the squared length of each x's first part, and what the covariates take of it."""
        (counts, squares), q = tile.concordance(self.concordance), len(self.norms)
        explained = np.zeros(len(counts))
        if self.corrections is not None:
            parts = tile.products(self.corrections)[0]
            counts = counts * self.remainder + parts[:, :q]
            explained = (parts[:, q:] ** 2).sum(axis=1)
        tau = counts / self.norms / np.sqrt(tile.untied - explained)[:, None]
        return tau, squares / tile.n, explained

    def measure(self, tile: Tile) -> Measures:
        tau, first, explained = self._compare(tile)
        parts = tau if self.weights is None else tau @ self.weights
        scores = np.einsum("ij,ij->i", parts, parts)
        share = (first - explained) / (tile.untied - explained)
        rank_key = scores / (share * self.null_means[0] + (1 - share) * self.null_means[1])
        varies = first - explained > EXPLAINED * first
        return Measures(scores, rank_key, rank_key, varies, explained=explained / first)

    def correlations(self, tile: Tile) -> Floats:
        return self._compare(tile)[0]


_NULL = Null(directions=Kendall.directions)
mrcc2 = Method(partial(Kendall.prepare, canonical=True), ranked=True, null=_NULL)
mrrcs = Method(partial(Kendall.prepare, canonical=False), ranked=True, null=_NULL)
