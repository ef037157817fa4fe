"""Putting predictors on the omnibus test's scale: normal scores, or allele counts as they are."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from xysieve.core.arrays import Array, Floats
from xysieve.core.jit import jit_part, jit_sums
from xysieve.screening.kernels.ranks import GAP, Ranks, rank_rows
from xysieve.screening.kernels.scratch import Scratch

_MOST_LEVELS = 3  # a predictor with no more values enters as 0, 1, 2
_NEAR_CALLS = 0.15  # dosages lie so near to whole numbers on average; uniform values at 0.25


def score_rows(rows: Floats, observed: Array, dosages: bool, scratch: Scratch) -> Floats:
    """Replace each row by its scores, centred and with zero for NaN.

    Returns the sums of their second, third and fourth powers, (3, w).
    """
    w, n = rows.shape
    if gaps := observed.min() < n:
        np.fmin(rows, GAP, out=rows)
    ranks, sums = rank_rows(rows, scratch, centre_untied=gaps), np.empty((3, w))
    _score(rows, observed, dosages, ranks, _quantiles(n), sums)
    return sums


@lru_cache(maxsize=8)
def _quantiles(n: int) -> Floats:
    """The normal score of each midrank from 1 to n + ½, in steps of ½."""
    return ndtri(np.arange(2, 2 * n + 2) / (2 * n + 2))


@jit_sums
def _score(
    rows: Floats,
    observed: Array,
    dosages: bool,
    ranks: Ranks,
    quantiles: Floats,
    sums: Floats,
) -> None:
    w, n = rows.shape
    untied_row = -1  # all rows without ties or gaps have the same scores, and so the same sums
    for k in range(w):
        x, rank, code, gappy = rows[k], ranks.centred[k], ranks.codes[k], observed[k] < n
        if 0 < ranks.levels[k] <= _MOST_LEVELS + gappy:
            for i in range(n):
                x[i] = GAP if x[i] == GAP else code[i]
        elif dosages or _are_dosages(x):
            pass
        elif not gappy and ranks.distinct[k]:
            order = ranks.order[k]
            for t in range(n):
                x[order[t]] = quantiles[np.uint32(2 * t)]
            if untied_row >= 0:
                for power in range(3):
                    sums[power, k] = sums[power, untied_row]
                continue
            untied_row = k
        elif not gappy:
            for i in range(n):
                x[i] = quantiles[np.uint32(rank[i] + (n - 1))]
        else:  # stretch the ranks of the observed cells over the table, and interpolate
            stretch = (n + 1) / (observed[k] + 1)
            for i in range(n):
                if x[i] != GAP:
                    place = (rank[i] + (n + 1)) * stretch - 2
                    below = quantiles[int(place)]
                    x[i] = below + (place - int(place)) * (quantiles[int(place) + 1] - below)
        total = second = third = fourth = 0.0
        for i in range(n):
            total += 0.0 if x[i] == GAP else x[i]
        mean = total / max(observed[k], 1)
        for i in range(n):
            x[i] = value = 0.0 if x[i] == GAP else x[i] - mean
            square = value * value
            second = second + square
            third = third + square * value
            fourth = fourth + square**2
        sums[0, k], sums[1, k], sums[2, k] = second, third, fourth


@jit_part
def _are_dosages(x: Floats) -> bool:
    """Whether the values lie from 0 to 2, have a homozygote (unlike shares) and are near calls."""
    high, distance, count = 0.0, 0.0, 0
    for value in x:
        if value != GAP:
            if not 0 <= value <= 2:
                return False
            high = max(high, value)
            distance = distance + abs(value - int(value + 0.5))
            count = count + 1
    return high > 1.5 and distance < _NEAR_CALLS * count
