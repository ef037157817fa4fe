"""Sums of squared Pearson or Spearman correlations: `msis`, `mcc` and `mrcc1`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.linalg import unit_columns
from xysieve.screening.engine.scaled import EXPLAINED
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.ranks import rank_rows
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.null.analytic import log_r2_tail
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Measures, Method, Null, Tuning
from xysieve.screening.statistics.whitening import distinct_columns, ledoit_wolf, narrowed, whitened


@dataclass(frozen=True)
class Linear:
    """The squared length of x's projection on fixed directions, in values or in ranks."""

    unit: Floats  # (n, q) the responses, centred, of norm one
    directions: Floats  # (n, r + c): r that score, then the covariates
    rank: int
    null_mean: float
    ranked: bool
    shrinkage: float

    @classmethod
    def prepare(
        cls, responses: Responses, tuning: Tuning, ranked: bool, canonical: bool
    ) -> "Linear":
        unit = _unit_responses(responses, ranked)
        n, c = responses.adjustment.basis.shape
        scoring, shrinkage = _canonical(unit, tuning, n - c) if canonical else (narrowed(unit), 0.0)
        null_mean = np.einsum("ij,ij->", scoring, scoring) / (n - 1 - c)
        directions = np.hstack([scoring, responses.adjustment.basis]) if c else scoring
        return cls(unit, directions, scoring.shape[1], null_mean, ranked, shrinkage)

    @classmethod
    def unscored(cls, responses: Responses, ranked: bool) -> "Linear":
        """For another statistic, which needs only the signed correlations."""
        unit = _unit_responses(responses, ranked)
        return cls(unit, responses.adjustment.basis, 0, 0.0, ranked, 0.0)

    @property
    def tile_cells(self) -> int:
        n = len(self.unit)
        return (2**19 if n < 1000 else 2**18) if self.ranked else max(2**19, 128 * n)

    def measure(self, tile: Tile) -> Measures:
        parts, squares = tile.products(self.directions)
        parts = parts.T**2
        left = squares - parts[self.rank :].sum(axis=0)
        scores = parts[: self.rank].sum(axis=0) / left
        rank_key, varies = scores / self.null_mean, left > EXPLAINED * squares
        return Measures(scores, rank_key, rank_key, varies, explained=1 - left / squares)

    def f_test(self, scores: Floats) -> Floats | None:
        """The log p-values of unshrunk canonical scores."""
        return None if self.shrinkage else log_r2_tail(scores, self.rank, len(self.unit) - 1)

    def scoring(self) -> Floats:
        return self.directions[:, : self.rank]

    def correlations(self, tile: Tile) -> Floats:
        along, squares = tile.products(self.directions[:, self.rank :])
        return tile.products(self.unit)[0] / np.sqrt(squares - (along**2).sum(axis=1))[:, None]


def _unit_responses(responses: Responses, ranked: bool) -> Floats:
    values = responses.values
    if ranked:
        values = rank_rows(np.ascontiguousarray(values.T), Scratch()).centred.T
    clean = not responses.adjusted or (responses.adjustment.rank and not ranked)
    return unit_columns(values if clean else responses.cleaned(values))


def _canonical(unit: Floats, tuning: Tuning, n: int) -> tuple[Floats, float]:
    """Whitened directions, and the shrinkage. A duplicate matters only where there is some."""
    if tuning.shrinkage == 0 or (tuning.shrinkage == "auto" and unit.shape[1] <= n / 2):
        return whitened(unit, 0.0), 0.0
    unit = unit[:, distinct_columns(unit)]
    if tuning.shrinkage == "auto":
        shrinkage = ledoit_wolf(unit) if unit.shape[1] > n / 2 else 0.0
    else:
        shrinkage = tuning.shrinkage
    return whitened(unit, shrinkage), shrinkage


def _method(ranked: bool, canonical: bool, null: Null) -> Method:
    prepare = partial(Linear.prepare, ranked=ranked, canonical=canonical)
    return Method(prepare, ranked, null._replace(directions=Linear.scoring))


mrcc1 = _method(ranked=True, canonical=True, null=Null(analytic=Linear.f_test))
mcc = _method(ranked=False, canonical=True, null=Null(shuffles_residuals=True))
msis = _method(ranked=False, canonical=False, null=Null(shuffles_residuals=True))
