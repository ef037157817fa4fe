"""Numbers that stand for "missing", such as −999."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.source import Loader, Source

# Cohorts give these for why a value is missing, such as "refused" or "does not apply".
_REASONS = [-666, -777, -888, -997, -998, -6666, -7777, -8888, -9997, -9998]
_CODES = np.sort([-99, -999, -9999, -99999, 999, 9999, 99999, *_REASONS])
_FAR = 4.5  # times the range of the other values, from their middle
SMALLEST_CODE = int(np.abs(_CODES).min())
NO_CALL = -9  # a code only among dosages, which lie from 0 to 2


def blank_codes(rows: Array, lone: bool = False, ends: tuple[Array, Array] | None = None) -> Mask:
    """Put NaN, in place, for the codes that lie far from the other values of their row.

    Returns which rows had any. Unless `lone` is set, a row needs two such cells: one may be a
    true value, and is left to ranks and to the limits of `tails`. Among dosages, one is enough.
    `ends` are the rows' least and greatest values, if they are known.
    """
    least, greatest = ends or _ends(rows)
    blanked = _blank_calls(rows, (least == NO_CALL) & (greatest <= 2))
    suspects = np.flatnonzero(are_codes(least) | are_codes(greatest))
    if not len(suspects):
        return blanked
    values = rows[suspects]
    codes = are_codes(values)
    low, high = (end[:, None] for end in _ends(np.where(codes, np.nan, values)))
    # Beside just one other value a code may be a level, but no negative one among homozygotes.
    codes &= (high > low) | ((values < 0) & ((low == 0) | (low == 2)))
    with np.errstate(invalid="ignore"):  # an infinite cell is refused later
        far = codes & (np.abs(values - low / 2 - high / 2) > _FAR * (high - low))
    among_dosages = ((low >= 0) & (high <= 2))[:, 0]
    blanked[suspects] = enough = far.sum(axis=1) >= np.where(lone | among_dosages, 1, 2)
    rows[suspects[enough]] = np.where(far, np.nan, values)[enough]
    return blanked


def blank_codes_of_table(table: Floats) -> Mask:
    """The same for (samples, variables), where two cells in one sample are enough too."""
    blanked, rows = blank_codes(table.T), table.T.copy()
    if blank_codes(rows, lone=True).any():
        codes = np.isnan(rows.T) & ~np.isnan(table)
        codes &= codes.sum(axis=1, keepdims=True) >= 2
        table[codes] = np.nan
        blanked |= codes.any(axis=0)
    return blanked


def _blank_calls(rows: Array, suspects: Mask) -> Mask:
    """Do so for −9 in those of the suspected rows that hold no other negative value."""
    blanked = suspects.copy()
    if suspects.any():
        values = rows[suspects]
        calls = values == NO_CALL
        blanked[suspects] = dosages = (calls == (values < 0)).all(axis=1)
        values[calls & dosages[:, None]] = np.nan
        rows[suspects] = values
    return blanked


def negative_codes(values: Array) -> Mask:
    """The cells that, among abundances, are codes however few and near the others they are."""
    found = values <= -SMALLEST_CODE
    found[found] = are_codes(values[found])
    return found


def with_gaps_for_codes(table: Array) -> Floats:
    """A copy of (samples, variables), with NaN for the codes."""
    copy = np.array(table, np.float64)
    blank_codes(copy.T)
    return copy


@dataclass(frozen=True, eq=False)
class WithGapsForCodes(Source):
    """A source whose codes are read as NaN. All its samples decide what is a code."""

    whole: Source
    rows: Indices | None = None  # by default, all

    @property
    def shape(self) -> tuple[int, int]:
        n, p = self.whole.shape
        return n if self.rows is None else len(self.rows), p

    def blocks(self, width: int) -> Iterator[Loader]:
        return (partial(_load, load, self.rows) for load in self.whole.blocks(width))

    def take(self, columns: Indices) -> Floats:
        return _load(partial(self.whole.take, columns), self.rows)

    def subset(self, rows: Indices | None = None, columns: Indices | None = None) -> Self:
        if self.rows is not None:
            rows = self.rows if rows is None else self.rows[rows]
        return type(self)(self.whole.subset(columns=columns), rows)


def _load(load: Loader, rows: Indices | None) -> Floats:
    block = with_gaps_for_codes(load())
    return block if rows is None else block[rows]


def are_codes(values: Array) -> Mask:
    return _CODES.take(np.searchsorted(_CODES, values), mode="clip") == values


def _ends(rows: Array) -> tuple[Array, Array]:
    return np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
