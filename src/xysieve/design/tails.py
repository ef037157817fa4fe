"""Limits that keep wild cells and heavy tails from carrying a model away.

They come from order statistics, which a few cells cannot move. The bulk of a variable is all but
its one to five most extreme samples on each side, so a rare allele or a small cluster is within it.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.design.codes import blank_codes

# In widths of the bulk. For a normal variable the three limits lie about 3, 6 and 17 standard
# deviations from the middle.
_NARROW = 0.25  # beyond the bulk
_WIDE = 1.5  # from the median; up to `_HEAVIEST` times as far where the tail is heavy
_HEAVIEST = 20
_WILD = 3  # times as far as the wide limit


class Limits(NamedTuple):
    """Three pairs of lower and upper limits, each of shape (2, variables)."""

    narrow: Array  # ridge clips here: among thousands of predictors, some are always extreme
    wide: Array  # all else is clipped here
    wild: Array  # a cell beyond these is taken for a mistake, such as −999, and so for a gap

    @classmethod
    def of(cls, rows: Array) -> tuple[Self, Array]:
        """The limits and the median of each row. Without any spread in the bulk, they coincide."""
        ordered = np.sort(rows, axis=1)
        ends = ordered[:, 0], ordered[np.arange(len(rows)), _last_observed(ordered)]
        blanked = blank_codes(ordered, lone=True, ends=ends)  # however common, they are no bulk
        ordered[blanked] = np.sort(ordered[blanked], axis=1)
        return cls.of_sorted(ordered)

    @classmethod
    def of_sorted(cls, ordered: Array) -> tuple[Self, Array]:
        """The same, of sorted rows that hold no codes."""
        last = _last_observed(ordered)
        outside = np.minimum(np.clip(np.log2(last + 1).astype(int) - 4, 1, 5), last // 4)

        def at(place: Array) -> Array:
            """The values so many places from the bottom, and from the top."""
            return ordered[np.arange(len(ordered)), [place, last - place]]

        median, bulk = (at(last // 2) / 2).sum(axis=0), at(outside)
        width, outward = bulk[1] - bulk[0], np.array([[-1], [1]], ordered.dtype)
        with np.errstate(all="ignore"):
            normal = ndtri((outside + 1) / (last + 2)) / ndtri(0.25)
            heaviness = np.abs((bulk - median) / (at(last // 4) - median) / normal) ** 3
            reach = outward * width * _WIDE * np.fmin(np.fmax(heaviness, 1), _HEAVIEST)
        limits = bulk + outward * width * _NARROW, median + reach, median + _WILD * reach
        return cls(*(x.astype(ordered.dtype) for x in limits)), median

    def sparing_rare(self) -> Self:
        """With none where they coincide: for an outcome or a level that very few samples have."""
        rare, none = self.wide[0] == self.wide[1], [[-np.inf], [np.inf]]
        return type(self)(*(np.where(rare, none, pair) for pair in self))


class Covariates(NamedTuple):
    """Coded covariates whose wild cells hold the median. Having no penalty, none is clipped."""

    values: Floats  # (n, c)
    limits: Floats  # (2, c) the wild ones
    medians: Floats
    wild: Indices  # those that had such a cell

    @classmethod
    def of(cls, coded: Floats) -> Self:
        limits, medians = Limits.of(coded.T)
        wild_limits = limits.sparing_rare().wild
        wild = beyond(coded, wild_limits)
        values = np.where(wild, medians, coded)
        return cls(values, wild_limits, medians, np.flatnonzero(wild.any(axis=0)))


def beyond(values: Array, limits: Array) -> Mask:
    """Which cells of (samples, variables) lie outside a pair of limits."""
    return (values < limits[0]) | (values > limits[1])


def _last_observed(ordered: Array) -> Indices:
    """The place of each sorted row's largest value."""
    last, gappy = np.full(len(ordered), ordered.shape[1] - 1), np.isnan(ordered[:, -1])
    last[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
    return np.maximum(last, 0)
