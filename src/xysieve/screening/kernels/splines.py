"""Cubic B-splines in each predictor, and the responses' projection on them."""

import numpy as np

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.jit import jit, jit_sums
from xysieve.core.lanes import load, store

LANES = 8  # responses
_SAFE_PIVOT = 1e-5  # below this, the normal equations lose digits that the score needs


@jit
def sum_splines(
    rows: Floats, order: Array, lanes: Floats, grams: Floats, cross: Floats, bases: Floats
) -> Array:
    """Each x's Gram matrix, and its products with `lanes` or its whole basis. Counts its values."""
    (w, n), interior = rows.shape, grams.shape[1] - 4
    levels = np.ones(w, np.int64)
    x, knots, splines = np.empty(n), np.empty(interior + 8), np.empty((4, n))
    for k in range(w):
        for t in range(n):
            x[t] = rows[k, order[k, t]]
        steps = 0
        for t in range(n - 1):
            steps += x[t] != x[t + 1]
        levels[k] += steps
        start, intervals = 0, place_knots(x, interior, knots) if steps else 0
        for first in range(intervals):
            stop = n if first == intervals - 1 else _count_below(x, knots[first + 4])
            samples = order[k, start:stop]
            _evaluate(x[start:stop], knots[first:], splines)
            _add_gram(splines, len(samples), grams[k], first)
            _add_cross(splines, samples, lanes, cross[k, first:])
            if len(bases):
                for a in range(4):
                    for i in range(len(samples)):
                        bases[k, first + a, samples[i]] = splines[a, i]
            start = stop
    return levels


@jit
def project_all(grams: Floats, cross: Floats, levels: Array) -> tuple[Floats, Array, Mask]:
    """For each x: its score, the rank of its basis, and whether to refit it with more care."""
    w = len(grams)
    scores, ranks, unsafe = np.empty(w), np.empty(w, np.int64), np.empty(w, np.bool_)
    for k in range(w):
        scores[k], ranks[k], unsafe[k] = _project(grams[k], cross[k], levels[k])
    return scores, ranks, unsafe


@jit
def place_knots(x: Floats, interior: int, knots: Floats) -> int:
    """Each end of sorted x four times, with its distinct quantiles between. Counts intervals."""
    n, intervals = len(x), 1
    knots[:4].fill(x[0])
    for knot in range(1, interior + 1):
        place, part = divmod(knot * (n - 1), interior + 1)
        value = x[place] + (x[place + 1] - x[place]) * (part / (interior + 1))
        if knots[intervals + 2] < value < x[n - 1]:
            knots[intervals + 3] = value
            intervals += 1
    knots[intervals + 3 :].fill(x[n - 1])
    return intervals


@jit
def _count_below(x: Floats, value: float) -> int:
    count = 0
    for t in range(len(x)):
        count += x[t] < value
    return count


@jit
def _evaluate(x: Floats, t: Floats, splines: Floats) -> None:
    """Cox and de Boor's recursion for the four cubics that live between t[3] and t[4]."""
    t1, t2, t3, t4, t5, t6 = t[1], t[2], t[3], t[4], t[5], t[6]
    over43, over42, over53 = 1 / (t4 - t3), 1 / (t4 - t2), 1 / (t5 - t3)
    over41, over52, over63 = 1 / (t4 - t1), 1 / (t5 - t2), 1 / (t6 - t3)
    for i in range(len(x)):
        v = x[i]
        a, b = (t4 - v) * over43 * over42, (v - t3) * over43 * over53
        c = a * (t4 - v) * over41
        d = (a * (v - t2) + b * (t5 - v)) * over52
        e = b * (v - t3) * over63
        splines[0, i], splines[1, i] = c * (t4 - v), c * (v - t1) + d * (t5 - v)
        splines[2, i], splines[3, i] = d * (v - t2) + e * (t6 - v), e * (v - t3)


@jit_sums
def _add_gram(splines: Floats, count: int, gram: Floats, first: int) -> None:
    for a in range(4):
        with0 = with1 = with2 = with3 = 0.0
        for i in range(count):
            with0 += splines[a, i] * splines[0, i]
            with1 += splines[a, i] * splines[1, i]
            with2 += splines[a, i] * splines[2, i]
            with3 += splines[a, i] * splines[3, i]
        for b, total in enumerate((with0, with1, with2, with3)):
            gram[first + a, first + b] += total


@jit
def _add_cross(splines: Floats, samples: Array, responses: Floats, cross: Floats) -> None:
    (groups, n, _), step = responses.shape, cross.shape[1]
    for group in range(groups):
        at = group * LANES
        a, b = load(cross, at, LANES), load(cross, at + step, LANES)
        c, d = load(cross, at + 2 * step, LANES), load(cross, at + 3 * step, LANES)
        for i in range(len(samples)):
            y = load(responses, (group * n + samples[i]) * LANES, LANES)
            a, b = a + y * splines[0, i], b + y * splines[1, i]
            c, d = c + y * splines[2, i], d + y * splines[3, i]
        for spline, total in enumerate((a, b, c, d)):
            store(cross, at + spline * step, total)


@jit_sums
def _project(gram: Floats, cross: Floats, levels: int) -> tuple[float, int, bool]:
    """Eliminate spline by spline, adding up what each explains beyond those before it.

    One that adds next to nothing is skipped. That is exact if the others fit every level of x.
    """
    size, q = cross.shape
    score, rank, skipped = 0.0, 0, False
    for a in range(size):
        whole = gram[a, a]
        for b in range(max(a - 3, 0), a):  # the upper triangle keeps what was taken off
            whole += gram[b, a]
        if gram[a, a] <= _SAFE_PIVOT * whole or rank == levels:
            skipped |= whole > 0
            gram[a, a + 1 :].fill(0)
            continue
        rank, explained = rank + 1, 0.0
        for j in range(q):
            explained += cross[a, j] ** 2
        score += explained / gram[a, a]
        for b in range(a + 1, min(a + 4, size)):
            factor = gram[b, a] / gram[a, a]
            gram[a, b] = factor * gram[b, a]
            for c in range(a + 1, b + 1):
                gram[b, c] -= factor * gram[c, a]
            for j in range(q):
                cross[b, j] -= factor * cross[a, j]
    return score, rank, skipped and rank < levels
