"""The tail of a correlation when both sides are skewed or heavy-tailed.

The predictor is held fixed, and the response is drawn from its own values. The saddlepoint
approximation to that sum needs only the two histograms.
"""

from math import erfc, exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.jit import jit, jit_part

_BINS = 40  # on each side of zero


class Histograms(NamedTuple):
    """Variables of mean zero and variance one, each in a few ascending bins."""

    bins: Floats  # (w, bins, 3) each bin's share, mean and variance
    sizes: Indices  # (w,) how many bins are in use

    @classmethod
    def of(cls, rows: Floats, counts: Floats | None = None) -> "Histograms":
        """From centred rows, whose cells may each stand for `counts` samples."""
        found = cls(np.zeros((len(rows), 2 * _BINS + 1, 3)), np.zeros(len(rows), np.intp))
        counts = np.ones((1, rows.shape[1])) if counts is None else counts
        _bin(np.ascontiguousarray(rows), np.ascontiguousarray(counts), *found)
        return found


@jit
def _bin(rows: Floats, counts: Floats, out: Floats, sizes: Indices) -> None:
    """Bins are half a standard deviation wide at zero, and wider further out."""
    for k in range(len(rows)):
        x, count, bins = rows[k], counts[k % len(counts)], out[k]
        squares = total = 0.0
        for i in range(len(x)):
            squares, total = squares + count[i] * x[i] ** 2, total + count[i]
        scale = sqrt(total / squares) if squares > 0 else 0.0
        for i in range(len(x)):
            z = x[i] * scale
            away = min(int(4 * sqrt(1 + abs(z)) - 3.5), _BINS)
            place = _BINS + (away if z > 0 else -away)
            bins[place, 0] += count[i]
            bins[place, 1] += count[i] * z
            bins[place, 2] += count[i] * z * z
        used = 0
        for b in range(len(bins)):
            size = bins[b, 0]
            if size > 0:
                mean = bins[b, 1] / size
                bins[used, 2] = max(bins[b, 2] / size - mean**2, 0.0)
                bins[used, 0], bins[used, 1] = size / total, mean
                used += 1
        sizes[k] = used


def log_tails(
    z: Floats, rows: Indices, columns: Indices, x: Histograms, y: Histograms, n: int
) -> Floats:
    """For each pair of a row of x and a column of y, log P(|Σ xᵢyᵢ|/√n ≥ |z|)."""
    tails = np.empty((2, len(z)))
    _both_tails(z, np.ascontiguousarray(rows), np.ascontiguousarray(columns), x, y, n, tails)
    return np.logaddexp(*tails)


@jit
def _both_tails(
    z: Floats, rows: Indices, columns: Indices, x: Histograms, y: Histograms, n: int, out: Floats
) -> None:
    for pair in range(len(z)):
        k, j = rows[pair], columns[pair]
        fixed, drawn = x.bins[k, : x.sizes[k]], y.bins[j, : y.sizes[j]]
        for side in range(2):
            sign = 1.0 - 2 * side
            out[side, pair] = _log_tail(abs(z[pair]), sign, sign * z[pair] > 0, fixed, drawn, n)


@jit_part
def _log_tail(z: float, sign: float, seen: bool, x: Floats, y: Floats, n: int) -> float:
    """One tail, by Newton's method within a bracket. If z was `seen`, it is within reach.

    A bin of x stands at its mean, and a bin of y is a normal distribution.
    """
    lowest, highest = y[0, 1] - 2 * sqrt(y[0, 2]), y[-1, 1] + 2 * sqrt(y[-1, 2])
    squares = reach = largest = 0.0
    for a in range(len(x)):
        squares += n * x[a, 0] * x[a, 1] ** 2
    scale = sign / sqrt(squares)
    for a in range(len(x)):
        best = max(scale * x[a, 1] * lowest, scale * x[a, 1] * highest)
        reach, largest = reach + n * x[a, 0] * best, max(largest, best)
    if z >= reach and not seen:
        return -np.inf
    z = min(z, reach * (1 - 0.5 / n))
    t = low = 0.0
    step, high = min(z, log(n) / largest), np.inf
    for _ in range(60):
        t += step
        cumulant = mean = variance = 0.0
        for a in range(len(x)):
            count, value = n * x[a, 0], scale * x[a, 1]
            own = _cumulants(y, t * value)
            cumulant, mean = cumulant + count * own[0], mean + count * value * own[1]
            variance += count * value**2 * own[2]
        step = (z - mean) / max(variance, 1e-300)
        if abs(step) < 0.01 * t:
            break
        low, high = (t, high) if mean < z else (low, t)
        if not low < t + step < min(high, 3 * t):
            step = min((low + high) / 2, 3 * t) - t
    # Chernoff's bound, times the share of it that a normal tilted distribution would leave.
    u = t * sqrt(max(variance, 0.0))
    left = exp(u * u / 2) * erfc(u / sqrt(2)) / 2 if u < 25 else 1 / (u * sqrt(2 * pi))
    return cumulant - t * z + log(left)


@jit_part
def _cumulants(y: Floats, t: float) -> tuple[float, float, float]:
    """The cumulant generating function of a histogram at t, and its two derivatives."""
    top = -np.inf
    for b in range(len(y)):
        top = max(top, t * (y[b, 1] + t * y[b, 2] / 2))
    total = first = second = 0.0
    for b in range(len(y)):
        share = y[b, 0] * exp(t * (y[b, 1] + t * y[b, 2] / 2) - top)
        mean = y[b, 1] + t * y[b, 2]
        total, first = total + share, first + share * mean
        second += share * (mean**2 + y[b, 2])
    return top + log(total), first / total, second / total - (first / total) ** 2
