"""What the eight statistics have in common."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from xysieve.core.arrays import Floats, Mask
from xysieve.screening.engine.tile import Tile

# A predictor counts as constant when the covariates leave less than this share of its variance.
EXPLAINED = 1e-11


@dataclass(frozen=True)
class Recipe:
    """A statistic's settings."""

    method: str
    shrinkage: float | Literal["auto"]
    standardize: bool
    n: int  # the study's sample size, which sets knots and bandwidth even in a subsample


class Measures(NamedTuple):
    """One value for each predictor of a tile. Those of a constant predictor mean nothing."""

    scores: Floats
    fair: Floats  # orders predictors, with the advantage of ties taken out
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
