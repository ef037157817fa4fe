"""Numbers that stand for "missing", such as −999."""

import numpy as np

from xysieve.core.arrays import Array, Mask

_CODES = np.array([-99, -999, -9999, -99999, 999, 9999, 99999])
_FAR = 4.5  # times the range of the other values, from their middle
SMALLEST_CODE = int(np.abs(_CODES).min())


def blank_codes(rows: Array, fewest: int = 1, ends: tuple[Array, Array] | None = None) -> Mask:
    """Put NaN for a code that is far from all else in its row. Returns which rows had one.

    It must fill the `fewest` cells. `ends` are the rows' least and greatest values, if known.
    """
    coded = np.zeros(len(rows), bool)
    for end in ends or _ends(rows):
        if len(some := np.flatnonzero((end[:, None] == _CODES).any(axis=1))):
            cells = rows[some] == end[some, None]
            rest = np.where(cells, np.nan, rows[some])
            low, high = _ends(rest)
            far = (high > low) & (np.abs(end[some] - low / 2 - high / 2) > _FAR * (high - low))
            far &= cells.sum(axis=1) >= fewest
            rows[some[far]], coded[some[far]] = rest[far], True
    return coded


def _ends(rows: Array) -> tuple[Array, Array]:
    return np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
