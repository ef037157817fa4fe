"""The eight statistics by name, and the one function that scores a block of predictors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.screening.engine.tile import Status, Tile
from xysieve.screening.kernels.pair_sums import require_pair_memory
from xysieve.screening.kernels.scratch import borrowed_scratch
from xysieve.screening.null.kinds import classify
from xysieve.screening.responses import Outcomes, prepare_outcomes
from xysieve.screening.statistics.base import Recipe, Statistic
from xysieve.screening.statistics.determination import Determination
from xysieve.screening.statistics.distance import Distance
from xysieve.screening.statistics.kendall import Kendall
from xysieve.screening.statistics.linear import Linear
from xysieve.screening.statistics.splines import Splines

_NARROWEST_TILE = 32
_MOST_TILE_CELLS = 2**22


class Method(NamedTuple):
    """A statistic's entry in the catalogue."""

    prepare: Callable[[Outcomes, Recipe], Statistic]
    ranked: bool  # sees only the order of values
    correlation: str  # the kind of signed correlation that goes with it
    instead: str | None = None  # for a pair sum: what to use when n is too large


METHODS = {
    "mrcc2": Method(partial(Kendall.prepare, canonical=True), True, "Kendall"),
    "mrcc1": Method(partial(Linear.prepare, ranked=True, canonical=True), True, "Spearman"),
    "mcc": Method(partial(Linear.prepare, ranked=False, canonical=True), False, "Pearson"),
    "msis": Method(partial(Linear.prepare, ranked=False, canonical=False), False, "Pearson"),
    "mrrcs": Method(partial(Kendall.prepare, canonical=False), True, "Kendall"),
    "mnis": Method(Splines.prepare, False, "Pearson"),
    "dcs": Method(Distance.prepare, False, "Pearson", instead="mnis"),
    "mccd": Method(Determination.prepare, True, "Spearman", instead="mrcc2"),
}


class Scores(NamedTuple):
    """One value for each predictor. `fair` and `pivot` are −inf for one that was not scored."""

    scores: Floats
    fair: Floats
    pivot: Floats
    observed: Array
    status: Array
    kind: Array  # predictors of a kind share a null; zero unless asked for

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Scorer:
    """A statistic that has seen the responses. Frozen and picklable."""

    recipe: Recipe
    statistic: Statistic
    basis: Floats  # (n, c) the covariates
    gap_share: Floats  # (n,) the share of responses that each sample lacks
    responses: Indices  # those in use
    set_aside: dict[int, str]

    @classmethod
    def prepare(cls, recipe: Recipe, Y: Floats, covariates: Floats | None) -> "Scorer":
        method = METHODS[recipe.method]
        if method.instead:
            require_pair_memory(recipe.method, len(Y), method.instead)
        outcomes = prepare_outcomes(Y, covariates, method.ranked, bool(method.instead))
        statistic = method.prepare(outcomes, recipe)
        gap_share = outcomes.gaps.mean(axis=1) if outcomes.adjusted else np.zeros(len(Y))
        return cls(recipe, statistic, outcomes.basis, gap_share, outcomes.kept, outcomes.set_aside)

    @property
    def tile_width(self) -> int:
        n = len(self.basis)
        width = min(max(self.statistic.tile_cells // n // 16 * 16, _NARROWEST_TILE), 2048)
        return max(min(width, _MOST_TILE_CELLS // n), 1)

    def _tiles(self, block: Array) -> Iterator[Tile]:
        ranked, width = METHODS[self.recipe.method].ranked, self.tile_width
        with borrowed_scratch() as scratch:
            for at in range(0, block.shape[1], width):
                yield Tile(block[:, at : at + width], self.basis, ranked, scratch)

    def score_block(self, block: Array, kinds: bool = False) -> Scores:
        """Score the columns of an (n, w) array of any real dtype and layout."""
        parts = []
        with np.errstate(divide="ignore", invalid="ignore"):  # constant predictors give 0/0
            for tile in self._tiles(block):
                scores, fair, pivot, varies, tied = self.statistic.measure(tile)
                kind = classify(tile, tied, self.gap_share) if kinds else np.zeros_like(tile.status)
                if not varies.all():
                    tile.status[~varies & (tile.status == Status.SCORED)] = Status.CONSTANT
                    scores[~varies], fair[~varies], pivot[~varies] = 0, -np.inf, -np.inf
                parts.append(Scores(scores, fair, pivot, tile.observed, tile.status, kind))
        return Scores.join(parts)

    def correlations(self, block: Array) -> Floats:
        """Signed correlations, (w, q), given the covariates. NaN for a response set aside."""
        table = np.full((block.shape[1], len(self.responses) + len(self.set_aside)), np.nan)
        parts = [self.statistic.correlations(tile) for tile in self._tiles(block)]
        if parts:
            table[:, self.responses] = np.vstack(parts)
        return table
