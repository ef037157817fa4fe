"""What the statistics have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.screening.engine.tile import Tile
from xysieve.screening.null.analytic import log_chi2_tail
from xysieve.screening.responses import Responses

# A pair's `strength` is the correlation that would have its p-value in a plain t test.
PAIR = np.dtype(
    [("predictor", "i8"), ("response", "i4"), ("correlation", "f8"), ("strength", "f8")]
)


@dataclass(frozen=True)
class Tuning:
    """The options that a statistic may heed."""

    shrinkage: Any  # "auto" or a number
    standardize: bool
    n: int  # the study's sample size, which sets knots and bandwidth even in a subsample
    dosages: bool = False  # whether X's format says that it counts alleles
    pair_cut: float = 0.0  # pairs are kept up to this p-value, over the number of responses


class Parts(NamedTuple):
    """What the omnibus test keeps of each predictor, from which its score follows."""

    statistics: Floats  # (w, 4) canonical, sum, best correlation, and best given the others
    strongest: Array  # (w, 2) the response behind the better of the last two, and any rival


class Measures(NamedTuple):
    """One value for each predictor of a tile. Those of a constant predictor mean nothing."""

    scores: Floats
    rank_key: Floats  # orders predictors, with the advantage of ties taken out
    pivot: Floats  # has nearly the same null for all predictors of a kind
    varies: Mask
    tied: Floats | None = None  # the share of pairs that tie, where the null depends on it
    explained: Floats | None = None  # the share of variance that is the covariates', if known
    kind: Array | None = None  # if the statistic sorts predictors itself: 0 where formulas hold
    parts: Parts | None = None
    pairs: Array | None = None  # of dtype `PAIR`, however many


class Statistic(Protocol):
    """A frozen, picklable record of all that can be worked out from the responses alone."""

    @property
    def tile_cells(self) -> int:
        """The size of tile that suits its kernels."""

    @property
    def shrinkage(self) -> float: ...

    @property
    def unit(self) -> Floats:
        """The responses as it sees them: (n, q) residuals of norm one."""

    def measure(self, tile: Any) -> Measures:
        """Any `Tile` if its method `packs`, and otherwise a dense one."""

    def correlations(self, tile: Tile) -> Floats:
        """The signed correlation of each predictor with each response, (w, q)."""


class Null(NamedTuple):
    """Where a statistic's p-values come from: a formula where that holds, else permutation."""

    # From the statistic and the scores of plain predictors, their log p-values or None.
    analytic: Callable[[Any, Floats], Floats | None] | None = None
    shuffles_residuals: bool = False  # of x on the covariates, if the statistic sees no more of x
    # From the statistic, D such that the pivot is nearly |Dᵀx|² over its mean.
    directions: Callable[[Any], Floats] | None = None
    simulates: Callable[[Any], Any] | None = None  # the one part of it that needs simulation

    def far_tail(self, statistic: Any, df: int, pivots: Floats) -> Floats | None:
        """How the log p-value goes on with the pivot beyond a simulation's reach, if known."""
        if self.simulates:  # its formula has failed, so this only keeps the order
            return -np.log(np.maximum(pivots, 1e-9))
        return log_chi2_tail(pivots, self.directions(statistic), df) if self.directions else None


class Method(NamedTuple):
    """A statistic, and what it needs."""

    prepare: Callable[[Responses, Tuning], Statistic]
    ranked: bool  # sees only the order of values
    null: Null = Null()
    instead: str | None = None  # if it keeps an n × n matrix: what to use when n is too large
    packs: bool = True  # whether hard calls may stay packed
