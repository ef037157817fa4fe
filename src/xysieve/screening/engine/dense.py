"""A tile of ordinary numbers."""

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.linalg import cells_where, midranks, unit_columns
from xysieve.core.transposing import copy_transposed
from xysieve.design.adjustment import Adjustment
from xysieve.design.codes import blank_codes
from xysieve.design.gaps import fitted_gaps, sparse_gaps, survey, value_at
from xysieve.screening.engine.scaled import Scaled, ScaledRows
from xysieve.screening.engine.tile import Status, Tile, once
from xysieve.screening.kernels.concordance import Concordance
from xysieve.screening.kernels.moments import kurtoses, safe_squares
from xysieve.screening.kernels.products import times_table
from xysieve.screening.kernels.ranks import GAP, Ranks, rank_rows
from xysieve.screening.kernels.scores import score_rows
from xysieve.screening.kernels.scratch import Scratch

_PART_CELLS = 2**17


class DenseTile(Tile):
    """Columns of X as they came, (n, w). Each view is made on first use."""

    def __init__(
        self, raw: Array, adjustment: Adjustment, ranked: bool, dosages: bool, scratch: Scratch
    ) -> None:
        super().__init__(raw.shape, adjustment, ranked, scratch)
        self.raw, self.dosages = _exact_in_floats(raw, ranked), dosages

    def products(self, table: Floats) -> tuple[Floats, Floats]:
        rows, squares = (self.ranks.centred, self.ranks.squares) if self.ranked else self.values
        return times_table(rows, table), squares

    def concordance(self, responses: Concordance) -> tuple[Floats, Floats]:
        return responses.count(self.ranks, self.scratch), self.ranks.squares

    @property
    def untied(self) -> Floats:
        return self.ranks.untied

    def kurtosis(self) -> Floats:
        return kurtoses(self.ranks.centred if self.ranked else self.rows)

    def gaps(self) -> csr_array | None:
        return sparse_gaps(np.isnan(self.raw.T)) if self.observed.min() < self.n else None

    def call_counts(self) -> Array | None:
        first = self.raw[:16]
        if not ((first == 0) | (first == 1) | (first == 2) | (first != first)).all(axis=0).any():
            return None
        return np.column_stack([(self.raw == x).sum(axis=0, dtype=np.int32) for x in range(3)])

    def _survey(self, rows: Floats, part: slice, use_median: bool, heed_codes: bool) -> Mask:
        """Put some predictors into `rows`, with zeros if unusable. Returns which have gaps left."""
        n, observed, status = self.n, self.observed[part], self.status[part]
        copy_transposed(self.raw[:, part], rows[None])
        unfilled, infinite, coded = survey(rows, observed, use_median)
        if heed_codes and coded.any():
            self.with_codes[part] = blank_codes(rows)
            if self.with_codes[part].any():
                unfilled, infinite, _ = survey(rows, observed, use_median)
        if observed.min() < n:
            status[2 * observed < n] = Status.MOSTLY_MISSING
            status[infinite] = Status.INFINITE
            rows[status > 0] = 0
            unfilled &= status == 0
        return unfilled

    @once
    def scaled(self) -> Scaled:
        """Scoring takes many passes, so it goes by parts that stay in the processor's own cache."""
        n, w = self.raw.shape
        rows, powers, gaps = self.scratch("rows", (w, n)), np.empty((3, w)), None
        step = max(_PART_CELLS // n // 16, 4) * 16
        for part in (slice(at, at + step) for at in range(0, w, step)):
            gappy = self._survey(rows[part], part, use_median=False, heed_codes=True)
            if gappy.any():
                gaps = np.zeros((w, n), bool) if gaps is None else gaps
                np.isnan(rows[part], out=gaps[part])
            observed = np.where(gappy, self.observed[part], np.int32(n))
            powers[:, part] = score_rows(rows[part], observed, self.dosages, self.scratch)
        return ScaledRows(rows, powers, None if gaps is None else sparse_gaps(gaps))

    @once
    def rows(self) -> Floats:
        """One predictor to a row, with its gaps filled."""
        assert not self.ranked  # the ranks take their place
        return self._filled()

    def _filled(self) -> Floats:
        rows = self.scratch("rows", self.raw.shape[::-1])
        gappy = self._survey(rows, slice(None), not self.adjustment.rank, heed_codes=False)
        if gappy.any():
            part = rows[gappy]
            if not self.ranked:  # a fitted value would lose digits to an offset
                part -= np.fmin.reduce(part, axis=1, keepdims=True)
            rows[gappy] = filled_rows(part, self.adjustment, self.ranked)
        return rows

    @once
    def ranks(self) -> Ranks:
        return rank_rows(self._filled(), self.scratch, in_place=True)

    @once
    def ordered(self) -> Floats:
        """Each row of `rows`, sorted."""
        ordered = self.scratch("ordered", self.rows.shape)
        ordered[:] = self.rows
        ordered.sort(axis=1)
        return ordered

    @once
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
    row, sample = cells_where(gaps)
    rows = np.ascontiguousarray(np.where(gaps, GAP, rows))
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
