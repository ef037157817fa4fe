"""Shuffling the cells of many predictors, each by a generator of its own."""

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.jit import jit


@jit
def shuffle_cells(
    rows: Floats, order: Indices, strata: Indices, share: np.uint64, seeds: Array
) -> None:
    """Choose each cell with probability share/2³², then Fisher–Yates within each stratum."""
    n = len(order)
    places, chosen = np.empty(n + 1, np.uint32), np.empty(n, np.uint32)
    # Knuth's linear congruential generator, of whose state only the upper half is random enough.
    multiplier = np.uint64(6364136223846793005)
    increment = np.uint64(1442695040888963407)
    half = np.uint64(32)
    for k in range(len(rows)):
        x, state, count = rows[k], seeds[k], 0
        for t in range(n):
            state = state * multiplier + increment
            places[np.uint64(count)] = t
            count += (state >> half < share) & (not np.isnan(x[np.uint64(order[t])]))
        first = 0
        for t in range(count):
            first = first if strata[places[t]] == strata[places[first]] else t
            state = state * multiplier + increment
            chosen[t] = a = np.uint32(order[places[t]])
            # A 32-bit draw times a count, shifted back by 32 bits, is uniform below that count.
            b = chosen[np.uint64(first) + ((state >> half) * np.uint64(t - first + 1) >> half)]
            x[a], x[b] = x[b], x[a]
