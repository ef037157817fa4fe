"""Limits that keep wild cells and heavy tails from carrying a model away.

They come from order statistics, which a few cells cannot move. The bulk of a variable is all but
its one to five most extreme samples on each side, so a small cluster is within it, unless it lies
very far off. Where only those few samples differ from the rest, as for a rare allele, they count.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.design.codes import NO_CALL, are_codes, blank_codes

# In widths of the bulk. For a normal variable the three limits lie about 3, 6 and 17 standard
# deviations from the middle.
_NARROW = 0.25  # beyond the bulk
_WIDE = 1.5  # from the median; up to `_HEAVIEST` times as far where the tail is heavy
_HEAVIEST = 20
_WILD = 3  # times as far as the wide limit
_STRAY = 15  # the same, for cells that would be in the bulk: about 80 standard deviations
_FEW = 5  # samples on each side
_ORDINARY = 4  # times as far from the median as the typical carrier
_CARRIER = 0.75  # a dosage that surely stands for an allele
_REPDIGITS = np.outer([111, 1111, 11111, 111111], range(1, 10))
_ODD_CODES = np.r_[77, 88, 98, 99, 997, 998, 9997, 9998, _REPDIGITS.ravel()]
_OUTWARD = np.array([[-1], [1]], np.int8)


class Limits(NamedTuple):
    """Three pairs of lower and upper limits, each of shape (2, variables)."""

    narrow: Array  # ridge clips here: among thousands of predictors, some are always extreme
    wide: Array  # all else is clipped here
    wild: Array  # a cell beyond these is taken for a mistake, such as −999, and so for a gap

    @classmethod
    def of(cls, rows: Array) -> tuple[Self, Array]:
        """The limits and the median of each row. They coincide only for a constant."""
        ordered = _Sorted.of(np.sort(rows, axis=1)).without_codes().without_strays()
        bulk = ordered.bulk_with_carriers()
        median, reach = ordered.median, _OUTWARD * ordered.reach(bulk, ordered.outside)
        narrow = bulk + _OUTWARD * (bulk[1] - bulk[0]) * _NARROW
        wild = median + _WILD * reach
        wild[0, ordered.may_be_dosages() & (wild[0] <= NO_CALL)] = NO_CALL + 1
        limits = narrow, median + reach, wild
        return cls(*(x.astype(bulk.dtype) for x in limits)), median


class Covariates(NamedTuple):
    """Coded covariates whose wild cells hold the median. Having no penalty, none is clipped."""

    values: Floats  # (n, c)
    limits: Floats  # (2, c) the wild ones
    medians: Floats
    wild: Indices  # those that had such a cell

    @classmethod
    def of(cls, coded: Floats) -> Self:
        limits, medians = Limits.of(coded.T)
        wild = beyond(coded, limits.wild)
        values = np.where(wild, medians, coded)
        return cls(values, limits.wild, medians, np.flatnonzero(wild.any(axis=0)))


def beyond(values: Array, limits: Array) -> Mask:
    """Which cells of (samples, variables) lie outside a pair of limits."""
    return (values < limits[0]) | (values > limits[1])


def may_be_codes(values: Array) -> Mask:
    """Whole numbers that, far off, stand for "missing" sooner than for a dose, a time or a cap."""
    return ((values < 0) & (values == np.floor(values))) | np.isin(values, _ODD_CODES)


def apart_from_bulk(values: Array) -> Mask:
    """The cells beyond the wide limits of a bulk that takes in no rare carriers."""
    ordered = _Sorted.of(np.sort(values.T, axis=1)).without_codes()
    reach = ordered.reach(ordered.at(ordered.outside), ordered.outside)
    return beyond(values, ordered.median + _OUTWARD * reach)


class _Sorted(NamedTuple):
    """A sorted row for each variable, with its gaps at the end."""

    rows: Array
    last: Indices  # the place of each one's largest value
    outside: Indices  # how many samples lie outside the bulk, on each side
    median: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, rows: Array) -> Self:
        last, gappy = np.full(len(rows), rows.shape[1] - 1), np.isnan(rows[:, -1])
        last[gappy] -= np.isnan(rows[gappy]).sum(axis=1)
        last = np.maximum(last, 0)
        outside = np.minimum(np.clip(np.log2(last + 1).astype(int) - 4, 1, _FEW), last // 4)
        *middle, high = rows[np.arange(len(rows)), [last // 2, last - last // 2, last]]
        return cls(rows, last, outside, middle[0] / 2 + middle[1] / 2, rows[:, 0].copy(), high)

    @property
    def ends(self) -> Array:
        return np.array([self.low, self.high])

    def at(self, depth: Indices | int) -> Array:
        """The values so many places from the bottom, and from the top: (2, variables)."""
        places = np.full((2, len(self.rows)), depth)
        places[1] = self.last - places[1]
        return self.rows[np.arange(len(self.rows)), places]

    def among(self, which: Indices) -> Self:
        return type(self)(*(x[which] for x in self))

    def reach(self, bulk: Array, outside: Indices) -> Array:
        """From the median to each wide limit."""
        with np.errstate(all="ignore"):
            normal = ndtri((outside + 1) / (self.last + 2)) / ndtri(0.25)
            quartiles = self.at(self.last // 4)
            heaviness = np.abs((bulk - self.median) / (quartiles - self.median) / normal) ** 3
            return (bulk[1] - bulk[0]) * _WIDE * np.fmin(np.fmax(heaviness, 1), _HEAVIEST)

    def without_codes(self) -> Self:
        """However common, they are no bulk. This and the next work in place."""
        return self._sorted_again(blank_codes(self.rows, lone=True, ends=(self.low, self.high)))

    def without_strays(self) -> Self:
        """Less the cells that are few, or all one code, and lie very far from the others."""
        few = np.maximum(np.minimum((self.last + 1) // 20, _FEW), self.outside)
        spans = np.abs(self.ends - self.median)
        least = _STRAY * _WIDE * np.abs(self.at(self.last // 4) - self.at(few)[::-1])
        suspects = (spans > least) & ~self.may_be_dosages()
        if not suspects.any():
            return self
        limits = np.full(spans.shape, np.inf)
        for side, which in enumerate(map(np.flatnonzero, suspects)):
            limits[side, which] = self.among(which)._stray_distance(side, few[which])
        far = (spans > limits).any(axis=0)
        cells = self.rows[far].T
        strays = beyond(cells, self.median[far] + _OUTWARD * limits[:, far])
        self.rows[far] = np.where(strays, np.nan, cells).T
        return self._sorted_again(far)

    def _stray_distance(self, side: int, few: Indices) -> Array:
        """From the median, by a bulk without the `few`, or without a number that may be a code.

        Any other number that is repeated, among others that are too, is a level such as a dose.
        """
        end, depth = self.ends[side], np.array([few, few])
        alike = np.count_nonzero(self.rows == end[:, None], axis=1)
        repeated = alike > self.outside
        coded = repeated & may_be_codes(end) & (alike <= self.last // 4)
        depth[side, coded] = alike[coded]
        bulk = self.at(depth)
        reach = np.where(coded, _WIDE * (bulk[1] - bulk[0]), self.reach(bulk, depth)[side])
        level = repeated & ~coded & (bulk == self.at(depth + 1))[side]
        return np.where((reach > 0) & ~level, _STRAY * reach, np.inf)

    def bulk_with_carriers(self) -> Array:
        """The bulk, widened to the ordinary ones among the few samples that differ at all."""
        bulk = self.at(self.outside)
        depth = np.minimum(2 * self.outside + 1, self.last // 4)
        rare = np.flatnonzero(np.equal(*self.at(depth)) & (self.low < self.high))
        if len(rare):
            bulk[:, rare] = self._ordinary_ends(rare, depth[rare])
        # Imputation leaves those who lack a rare allele near 0 or 2, but not at it.
        dosages = self.may_be_dosages() & (np.abs(self.median - 1) > 0.95)
        missed = (bulk[1] - bulk[0] < _CARRIER) & (self.high - self.low > _CARRIER)
        return np.where(dosages & missed, self.ends, bulk)

    def _ordinary_ends(self, rare: Indices, depth: Indices) -> tuple[Array, Array]:
        """Of rows that hold only their median from that depth on."""
        places, median = np.minimum(np.arange(depth.max() + 1)[:, None], depth), self.median[rare]
        values = self.rows[rare, np.vstack([places, self.last[rare] - places])]
        sizes = np.where((values != median) & ~are_codes(values), np.abs(values - median), np.nan)
        carriers = _Sorted.of(np.sort(sizes.T, axis=1))
        typical = carriers.at(carriers.last // 2)[0]
        ordinary = np.where(sizes <= _ORDINARY * typical, values, median)
        return ordinary.min(axis=0), ordinary.max(axis=0)

    def may_be_dosages(self) -> Mask:
        return (self.low >= 0) & (self.high <= 2)

    def _sorted_again(self, changed: Mask) -> Self:
        if not changed.any():
            return self
        self.rows[changed] = np.sort(self.rows[changed], axis=1)
        return self.of(self.rows)
