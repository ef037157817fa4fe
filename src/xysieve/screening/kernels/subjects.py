"""Splitting predictors into their subjects' means and the deviations from those."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.jit import jit_sums

_ROUNDING = 1e-20  # of a row's sum of squares


class Split(NamedTuple):
    """Each has a row for each predictor."""

    deviations: Floats  # (w, n) with zero at the gaps
    powers: Floats  # (3, w) the sums of their second, third and fourth powers
    means: Floats  # (w, subjects) centred, and zero for a subject with no value
    counts: Floats  # (w, subjects) of values
    squares: Floats  # (w, subjects) the sums of squared deviations


def split_rows(rows: Floats, gaps: Mask | None, codes: Indices, subjects: int) -> Split:
    """`rows` are centred, with zero at their `gaps`. `codes` give each sample's subject."""
    w, gaps = len(rows), np.zeros(rows.shape, bool) if gaps is None else gaps
    split = Split(np.empty(rows.shape), np.zeros((3, w)), *np.zeros((3, w, subjects)))
    _split(np.ascontiguousarray(rows), gaps, codes, *split)
    return split


@jit_sums
def _split(
    rows: Floats,
    gaps: Mask,
    codes: Indices,
    deviations: Floats,
    powers: Floats,
    means: Floats,
    counts: Floats,
    squares: Floats,
) -> None:
    for k in range(len(rows)):
        x, gap, deviation = rows[k], gaps[k], deviations[k]
        mean, count, square = means[k], counts[k], squares[k]
        for i in range(len(x)):
            subject = np.uint32(codes[i])
            mean[subject] += x[i]
            count[subject] += not gap[i]
        total = seen = between = 0.0
        for s in range(len(mean)):
            mean[s] /= max(count[s], 1.0)
            total, seen, between = total + mean[s], seen + (count[s] > 0), between + mean[s] ** 2
        for i in range(len(x)):
            subject = np.uint32(codes[i])
            deviation[i] = 0.0 if gap[i] else x[i] - mean[subject]
            square[subject] += deviation[i] ** 2
        second = third = fourth = spread = 0.0
        for value in deviation:
            second, third, fourth = second + value**2, third + value**3, fourth + value**4
        for s in range(len(mean)):
            mean[s] = mean[s] - total / seen if count[s] else 0.0
            spread += mean[s] ** 2
        # A stratum in which the predictor is constant must not be left with rounding errors.
        if spread <= _ROUNDING * (second + between):
            mean[:] = 0
        if second <= _ROUNDING * between:
            deviation[:], square[:] = 0, 0
        else:
            powers[0, k], powers[1, k], powers[2, k] = second, third, fourth
