"""A cache-sized run of predictors, with the views of it that the statistics share."""

from collections.abc import Callable
from enum import IntEnum
from typing import Generic, TypeVar

import numpy as np

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.linalg import midranks, unit_columns
from xysieve.design.adjustment import Adjustment
from xysieve.design.gaps import fitted_gaps, sparse_gaps, survey, value_at
from xysieve.screening.engine.scaled import Scaled, ScaledRows
from xysieve.screening.kernels.moments import safe_squares
from xysieve.screening.kernels.ranks import Ranks, rank_rows
from xysieve.screening.kernels.scores import score_rows
from xysieve.screening.kernels.scratch import Scratch

_SAMPLES_AT_ONCE = 512  # a transposing copy stays in cache when it takes this many


class Status(IntEnum):
    """Whether a predictor could be scored."""

    SCORED = 0
    CONSTANT = 1
    MOSTLY_MISSING = 2
    INFINITE = 3
    FILTERED = 4  # it never reaches a tile, and the `Census` says why


View = TypeVar("View")


class _once(Generic[View]):
    """A cached property. Python 3.11's has one lock for all instances, so threads would queue."""

    def __init__(self, make: Callable[["Tile"], View]) -> None:
        self.make = make

    def __get__(self, tile: "Tile", _: type) -> View:
        view = vars(tile)[self.make.__name__] = self.make(tile)
        return view


class Tile:
    """Columns of X as they came, (n, w). Each view is made on first use."""

    def __init__(
        self, raw: Array, adjustment: Adjustment, ranked: bool, dosages: bool, scratch: Scratch
    ) -> None:
        self.raw = _exact_in_floats(raw, ranked)
        self.adjustment, self.ranked, self.scratch = adjustment, ranked, scratch
        self.dosages = dosages
        self.observed = np.full(raw.shape[1], len(raw), np.int32)
        self.status = np.zeros(raw.shape[1], np.uint8)

    def _surveyed(self, use_median: bool) -> tuple[Floats, Mask]:
        """One predictor to a row, in float64, and which still have gaps. Unusable ones are zero."""
        n, w = self.raw.shape
        rows = self.scratch("rows", (w, n))
        step = n if self.raw.strides[0] <= self.raw.strides[1] else _SAMPLES_AT_ONCE
        for at in range(0, n, step):
            rows[:, at : at + step] = self.raw[at : at + step].T
        unfilled, infinite = survey(rows, self.observed, use_median)
        if self.observed.min() < n:
            self.status[2 * self.observed < n] = Status.MOSTLY_MISSING
            self.status[infinite] = Status.INFINITE
            rows[self.status > 0] = 0
        return rows, unfilled & (self.status == 0)

    @_once
    def scaled(self) -> Scaled:
        """For the omnibus test, which uses no other view."""
        rows, gappy = self._surveyed(use_median=False)
        gaps = sparse_gaps(np.isnan(rows)) if gappy.any() else None
        observed = np.where(gappy, self.observed, np.int32(rows.shape[1]))
        return ScaledRows(rows, score_rows(rows, observed, self.dosages, self.scratch), gaps)

    @_once
    def rows(self) -> Floats:
        """One predictor to a row, with its gaps filled."""
        rows, gappy = self._surveyed(use_median=not self.adjustment.rank)
        if gappy.any():
            part = rows[gappy]
            if not self.ranked:  # a fitted value would lose digits to an offset
                part -= np.fmin.reduce(part, axis=1, keepdims=True)
            rows[gappy] = filled_rows(part, self.adjustment, self.ranked)
        return rows

    @_once
    def ranks(self) -> Ranks:
        return rank_rows(self.rows, self.scratch)

    @_once
    def ordered(self) -> Floats:
        """Each row of `rows`, sorted."""
        ordered = self.scratch("ordered", self.rows.shape)
        ordered[:] = self.rows
        ordered.sort(axis=1)
        return ordered

    @_once
    def values(self) -> tuple[Floats, Floats]:
        """Rows that are fit for a matrix product, and their centred sums of squares.

        Ordinary data are used where they lie. A row may otherwise be shifted and scaled.
        """
        n, w = self.raw.shape
        if (squares := safe_squares(self.raw.T)) is not None:
            return self.raw.T, squares
        by_sample = self.raw.strides[0] > self.raw.strides[1]
        rows = self.scratch("shifted", (n, w)).T if by_sample else self.scratch("shifted", (w, n))
        rows[:] = self.raw.T
        if (squares := safe_squares(rows)) is None:
            with np.errstate(all="ignore"):
                rows -= rows[:, :1].copy()
            squares = safe_squares(rows)
        if squares is not None:
            return rows, squares
        rows = unit_columns(self.rows.T).T
        return rows, np.einsum("ij,ij->i", rows, rows)


def filled_rows(rows: Floats, adjustment: Adjustment, ranked: bool) -> Floats:
    """Fill the gaps of each row as the adjustment does or, for a rank statistic, by rank.

    The observed value at the fitted rank gives a few-valued predictor no new levels.
    """
    if not (ranked and adjustment.rank):
        return adjustment.filled(rows.T).T
    gaps, n = np.isnan(rows), rows.shape[1]
    row, sample = np.divmod(np.flatnonzero(gaps), n)
    rows = np.ascontiguousarray(np.where(gaps, np.finfo(float).max, rows))
    places = np.where(gaps, np.nan, (rank_rows(rows, Scratch()).centred + (n - 1)) / 2)
    fitted = fitted_gaps(places, adjustment.basis)[row, sample].round(6)
    last = n - 1 - gaps.sum(axis=1)
    rows[row, sample] = value_at(np.sort(rows, axis=1), row, np.clip(fitted, 0, last[row]))
    return rows


def _exact_in_floats(raw: Array, ranked: bool) -> Array:
    """Keep apart the 64-bit integers that a conversion to float would merge."""
    if raw.dtype.kind in "iu" and raw.itemsize == 8 and max(raw.max(), -int(raw.min())) > 2**53:
        return midranks(raw) if ranked else (raw - raw.min(axis=0)).view(np.uint64)
    return raw
