"""Predictors whose score, under one of the papers' statistics, may be high without evidence."""

from dataclasses import dataclass
from enum import IntFlag

import numpy as np
from scipy.special import ndtri

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.source import Source
from xysieve.screening.engine.scaled import Shape
from xysieve.screening.engine.tile import Tile
from xysieve.screening.null.kinds import excess_kurtosis

_BY_CHANCE = 1e-3  # the share of predictors whose random gaps are doubted
_FIXED = 0.9  # of the variance
_EXAMPLES = 100  # genotypes that are read again, to look for samples with one copy


class Doubt(IntFlag):
    """What could have raised a score."""

    COINCIDENCE = 1  # of rare or extreme values on both sides
    GAPS = 2  # which follow a response, so that whatever fills them does too
    FEW_HETEROZYGOTES = 4  # on chromosome X, ranks and curves tell males from females
    FIXED = 8  # all but, by the covariates, whose ranks then show in its own


@dataclass(frozen=True)
class Watch:
    """What must be known of the responses to raise doubts."""

    unit: Floats  # (n, q)
    kurtosis: float  # their largest excess
    near_normal: bool  # whether none is skewed or heavy-tailed
    linear: bool  # whether the statistic sees a genotype's mean alone

    @classmethod
    def of(cls, unit: Floats, linear: bool) -> "Watch":
        shape = Shape.beyond_chance(unit)
        return cls(np.ascontiguousarray(unit), shape.kurtosis.max(), not np.any(shape), linear)

    def doubts(self, tile: Tile, kinds: Array, explained: Floats | None) -> Array:
        n, found = len(self.unit), np.zeros(len(kinds), np.uint8)
        if self.kurtosis:
            found[excess_kurtosis(kinds) * self.kurtosis > 0.05 * n] = Doubt.COINCIDENCE
        if (gaps := tile.gaps()) is not None:
            sums, missing = np.abs(gaps @ self.unit).max(axis=1), 1 - tile.observed / n
            z = -ndtri(_BY_CHANCE / 2 / self.unit.shape[1])
            found[sums > z * np.sqrt(missing * (1 - missing))] |= np.uint8(Doubt.GAPS)
        if not self.linear and (counts := tile.call_counts()) is not None:
            found[_lack_heterozygotes(counts, tile.observed)] |= np.uint8(Doubt.FEW_HETEROZYGOTES)
        if tile.ranked and explained is not None:
            chance = tile.adjustment.rank / n
            found[explained > chance + _FIXED * (1 - chance)] |= np.uint8(Doubt.FIXED)
        return found


def _lack_heterozygotes(counts: Array, observed: Array) -> Mask:
    """Which are calls with a fifth fewer than Hardy and Weinberg expect, beyond chance."""
    frequency = counts @ [0, 0.5, 1] / observed
    deficit = 1 - counts[:, 1] / (2 * observed * frequency * (1 - frequency))
    enough = np.maximum(0.2, 2 / np.sqrt(observed))
    return (counts.sum(axis=1) == observed) & (counts[:, 1] > 0) & (deficit > enough)


def misleading(doubts: Array, X: Source) -> Indices:
    """The predictors whose score cannot be tested by shuffling them."""
    found = doubts & (Doubt.GAPS | Doubt.FIXED) > 0
    if len(lacking := np.flatnonzero(doubts & Doubt.FEW_HETEROZYGOTES)):
        calls = X.take(lacking[:: -(-len(lacking) // _EXAMPLES)])
        heterozygous = (calls == 1).sum(axis=1)
        mean = heterozygous.mean()
        # Males are the samples with next to none, where chance would leave few such.
        if (heterozygous <= mean / 10).mean() > 0.05 + 3 * np.exp(-mean):
            found[lacking] = True
    return np.flatnonzero(found)
