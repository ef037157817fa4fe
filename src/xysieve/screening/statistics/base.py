"""What the statistics have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from xysieve.core.arrays import Floats, Mask
from xysieve.screening.engine.tile import Tile
from xysieve.screening.responses import Responses

# A predictor counts as constant when the covariates leave less than this share of its variance.
EXPLAINED = 1e-11


@dataclass(frozen=True)
class Tuning:
    """The options that a statistic may heed."""

    shrinkage: Any  # "auto" or a number
    standardize: bool
    n: int  # the study's sample size, which sets knots and bandwidth even in a subsample


class Measures(NamedTuple):
    """One value for each predictor of a tile. Those of a constant predictor mean nothing."""

    scores: Floats
    rank_key: Floats  # orders predictors, with the advantage of ties taken out
    pivot: Floats  # has nearly the same null for all predictors of a kind
    varies: Mask
    tied: Floats | None = None  # the share of pairs that tie, where the null depends on it


class Statistic(Protocol):
    """A frozen, picklable record of all that can be worked out from the responses alone."""

    @property
    def tile_cells(self) -> int:
        """The size of tile that suits its kernels."""

    @property
    def shrinkage(self) -> float: ...

    def measure(self, tile: Tile) -> Measures: ...

    def correlations(self, tile: Tile) -> Floats:
        """The signed correlation of each predictor with each response, (w, q)."""


class Null(NamedTuple):
    """Where a statistic's p-values come from: a formula where that holds, else permutation."""

    # From the statistic and the scores of plain predictors, their log p-values or None.
    analytic: Callable[[Any, Floats], Floats | None] | None = None
    shuffles_residuals: bool = False  # of x on the covariates, if the statistic sees no more of x


class Method(NamedTuple):
    """A statistic, and what it needs."""

    prepare: Callable[[Responses, Tuning], Statistic]
    ranked: bool  # sees only the order of values
    null: Null = Null()
    instead: str | None = None  # if it keeps an n × n matrix: what to use when n is too large
