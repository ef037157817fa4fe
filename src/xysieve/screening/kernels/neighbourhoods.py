"""The weights of a kernel regression on ranks."""

import numpy as np

from xysieve.core.arrays import Array, Floats
from xysieve.core.jit import jit


@jit
def cumulative_heights(ranks: Floats, order: Array) -> Floats:
    """For each response, a scale on which half the centred distances make up its part of G.

    Two samples differ in 1(Y ≤ y) for each y between them, and y weighs 1/(F(1 − F)).
    """
    q, n = ranks.shape
    heights = np.zeros((q, n))
    for j in range(q):
        height, below = 0.0, 0
        for t in range(1, n):
            if ranks[j, order[j, t]] > ranks[j, order[j, t - 1]]:
                height, below = height + (t - below) * n / t * n / (n - t), t
            heights[j, order[j, t]] = height
        for i in range(n):
            heights[j, i] /= max(below, 1)
    return heights


@jit
def neighbourhoods(
    ranks: Floats, reach: float, moments: Floats, weight: Floats, totals: Floats
) -> None:
    """For each rank that occurs, 1/Σ K over the other samples, from running sums of powers.

    `totals` gets the samples that have a neighbour, and Σ (K·weight)² over all pairs.
    """
    n = len(ranks)
    weight.fill(0)
    for rank in ranks:
        weight[np.uint64(rank + n)] += 1
    m0 = m1 = m2 = m3 = m4 = 0.0
    moments[0, 0] = moments[1, 0] = moments[2, 0] = moments[3, 0] = moments[4, 0] = 0
    for at in range(2 * n):
        count, r = weight[at], float(at - n)
        moments[0, at + 1] = m0 = m0 + count
        moments[1, at + 1] = m1 = m1 + count * r
        moments[2, at + 1] = m2 = m2 + count * r * r
        moments[3, at + 1] = m3 = m3 + count * r * r * r
        moments[4, at + 1] = m4 = m4 + count * r * r * r * r
    window, scale = int(np.ceil(reach - 1e-9)) - 1, 1 / reach**2
    served = squares = 0.0
    for at in range(2 * n):
        if weight[at] == 0:
            continue
        low = np.uint64(max(at - window, 0))
        high = np.uint64(min(at + window + 1, 2 * n))
        m0, m1 = moments[0, high] - moments[0, low], moments[1, high] - moments[1, low]
        m2, m3 = moments[2, high] - moments[2, low], moments[3, high] - moments[3, low]
        m4, r = moments[4, high] - moments[4, low], float(at - n)
        second = (m2 - r * (2 * m1 - r * m0)) * scale
        fourth = (m4 - r * (4 * m3 - r * (6 * m2 - r * (4 * m1 - r * m0)))) * scale * scale
        count, weight[at] = weight[at], 1 / (m0 - 1 - second) if m0 > 1 else 0.0
        served += count * (m0 > 1)
        squares += count * (m0 - 1 - 2 * second + fourth) * weight[at] ** 2
    totals[0], totals[1] = served, squares


@jit
def weigh(
    ranks: Floats,
    tied: Floats,
    reach: float,
    untied_weight: Floats,
    untied_totals: Floats,
    x: Floats,
    weights: Floats,
) -> Floats:
    """Write each sample's rank in bandwidths and its weight. Returns the totals, (2, w)."""
    w, n = ranks.shape
    moments, weight, own = np.empty((5, 2 * n + 1)), np.empty(2 * n), np.empty(2)
    totals = np.empty((2, w))
    for k in range(w):
        if tied[k]:
            neighbourhoods(ranks[k], reach, moments, weight, own)
        table, total = (weight, own) if tied[k] else (untied_weight, untied_totals)
        totals[0, k], totals[1, k] = total[0], total[1]
        for i in range(n):
            x[k, i] = ranks[k, i] * (1 / reach)
            weights[k, i] = table[np.uint64(np.int64(ranks[k, i]) + n)]
    return totals
