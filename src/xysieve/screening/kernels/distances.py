"""The distances among a predictor's own values."""

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.jit import jit, jit_sums


@jit
def _rescale(x: Floats, middle: float, scale: float, out: Floats) -> None:
    for i in range(len(x)):
        out[i] = (x[i] - middle) * scale


@jit_sums
def own_distances(rows: Floats, ordered: Floats, scaled: Floats) -> Floats:
    """Scale each x to a range of one, and describe its centred distances from the sorted values.

    Returns (4, w): their trace, the squares of their diagonal and of all, and the share of ties.
    """
    w, n = rows.shape
    described, values, below = np.zeros((4, w)), np.empty(n), np.empty(n)
    slopes = np.arange(-n, n, 2.0)
    for k in range(w):
        middle, extent = ordered[k, n // 2], ordered[k, n - 1] - ordered[k, 0]
        _rescale(rows[k], middle, 1 / extent if extent > 0 else 0.0, scaled[k])
        _rescale(ordered[k], middle, 1 / extent if extent > 0 else 0.0, values)
        total = squares = sums = sum_squares = 0.0
        for i in range(n):
            below[i] = total
            total += values[i]
        for i in range(n):
            row_sum = slopes[i] * values[i] + total - 2 * below[i]
            squares += values[i] * values[i]
            sums += row_sum
            sum_squares += row_sum * row_sum
        trace = sums / n
        described[0, k] = trace
        described[1, k] = (4 * sum_squares - 3 * n * trace**2) / n**2
        described[2, k] = 2 * (n * squares - total**2) - 2 * sum_squares / n + trace**2
        described[3, k] = _tied_pairs(ordered[k]) / (n * (n - 1) / 2)
    return described


@jit
def _tied_pairs(ordered: Floats) -> int:
    repeats = run = pairs = 0
    for i in range(len(ordered) - 1):
        repeats += ordered[i] == ordered[i + 1]
    if not repeats:  # which the loop above finds in vector lanes
        return 0
    for i in range(len(ordered) - 1):
        run = (run + 1) * (ordered[i] == ordered[i + 1])
        pairs += run
    return pairs
