"""Sums by subject: predictors' means and deviations, and what each subject adds to a pair."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.jit import jit_inline, jit_sums

_ROUNDING = 1e-20  # of a row's sum of squares


class Layers(NamedTuple):
    """An order of the samples in which sums by subject run in vector lanes.

    Every subject's first sample comes first, then every second one, and so on. The subjects with
    most samples lead, so that each layer holds subjects 0, 1, 2 … up to its width.
    """

    order: Indices
    widths: Indices

    @classmethod
    def of(cls, codes: Indices) -> "Layers":
        sizes, grouped = np.bincount(codes), np.argsort(codes, kind="stable")
        layer = np.empty(len(codes), np.intp)
        layer[grouped] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return cls(np.lexsort((codes, -sizes[codes], layer)), np.bincount(layer))

    @property
    def codes(self) -> Indices:
        """The subject at each place."""
        return np.concatenate([np.arange(width) for width in self.widths])


class Split(NamedTuple):
    """Predictors in one stratum, one to a row."""

    rows: Floats  # centred, with zero at the gaps
    powers: Floats  # (3, w) the sums of their second, third and fourth powers
    profile: Floats  # (w, subjects) their variance in each subject, over its mean


def split_rows(rows: Floats, gaps: Mask | None, layers: Layers) -> tuple[Split, Split]:
    """The subjects' means, and the deviations from them in the layers' order.

    `rows` have zero at their gaps. `gaps` are in the layers' order already.
    """
    (w, n), subjects = rows.shape, layers.widths[0]
    between, within = (
        Split(np.empty((w, width)), np.empty((3, w)), np.empty((w, subjects)))
        for width in (subjects, n)
    )
    seen = np.ones((1, n)) if gaps is None else np.ascontiguousarray(~gaps, float)
    _split(
        np.ascontiguousarray(rows),
        seen,
        layers.order.astype(np.uint32),
        layers.widths.astype(np.uint64),  # places with no sign need no test for it
        between,
        within,
    )
    return between, within


@jit_sums
def _split(
    rows: Floats, seen: Floats, order: Indices, widths: Indices, between: Split, within: Split
) -> None:
    counts, inverse, per_df = np.empty((3, between.rows.shape[1]))
    subjects = samples = typical = 0.0
    for k in range(len(rows)):
        x, present, means = rows[k], seen[k % len(seen)], between.rows[k]
        deviations, squares = within.rows[k], within.profile[k]
        if k < len(seen):
            _add_layers(present, widths, counts)
            inverse[:], per_df[:] = (
                (counts > 0) / np.maximum(counts, 1),
                1 / np.maximum(counts - 1, 1),
            )
            subjects, samples = max(float((counts > 0).sum()), 1.0), counts.sum()
            typical = inverse.sum() / subjects
        for i in range(len(x)):
            deviations[i] = x[order[i]]
        _add_layers(deviations, widths, means)
        total = 0.0
        for s in range(len(means)):
            means[s], squares[s] = means[s] * inverse[s], 0.0
            total += means[s]
        total, at = total / subjects, np.uint64(0)
        for width in widths:
            for s in range(width):
                deviations[at + s] = deviation = (deviations[at + s] - means[s]) * present[at + s]
                squares[s] += deviation * deviation
            at += width
        for s in range(len(means)):
            means[s] = (means[s] - total) * (counts[s] > 0)
        # A stratum in which the predictor is constant must not be left with rounding errors.
        across = _sum_powers(means, between.powers, k)
        inside = _sum_powers(deviations, within.powers, k)
        if across <= _ROUNDING * (inside + total**2):
            means[:], between.powers[:, k] = 0, 0
        if inside <= _ROUNDING * across:
            deviations[:], within.powers[:, k] = 0, 0
        # A mean of few samples varies more, by the predictor's variance within subjects.
        variance = max(inside / max(samples - subjects, 1), 1e-300)
        slope = variance / max(across / max(subjects - 1, 1), variance * typical, 1e-300)
        of_means, scale = between.profile[k], 1 / variance
        for s in range(len(means)):
            of_means[s] = 1 + (counts[s] > 0) * (inverse[s] - typical) * slope
            squares[s] *= per_df[s] * scale


@jit_inline
def _add_layers(values: Floats, widths: Indices, sums: Floats) -> None:
    sums[:], at = 0, np.uint64(0)
    for width in widths:
        for s in range(width):
            sums[s] += values[at + s]
        at += width


@jit_sums
def _sum_powers(values: Floats, powers: Floats, k: int) -> float:
    second = third = fourth = 0.0
    for i in range(len(values)):
        square = values[i] * values[i]
        second = second + square
        third = third + square * values[i]
        fourth = fourth + square * square
    powers[0, k], powers[1, k], powers[2, k] = second, third, fourth
    return second


@jit_sums
def contenders(scores: Array, of_x: Array, of_y: Array, bars: Floats, margin: float) -> Indices:
    """The flat places of the scores (w, sets, q) whose z² is near a bar (sets, w), or the best.

    The scores' variances are the product of `of_x`, (w, strata), and `of_y`, (strata, sets, q).
    """
    (w, sets, q), count = scores.shape, 0
    cells, squares = np.empty(scores.size, np.intp), np.empty(q, scores.dtype)
    for k, part in np.ndindex(w, sets):
        for j in range(q):
            squares[j] = 1e-30
        for stratum in range(len(of_y)):
            for j in range(q):
                squares[j] += of_x[k, stratum] * of_y[stratum, part, j]
        bar, passing = np.float32(bars[part, k]), 0
        for j in range(q):
            squares[j] = square = scores[k, part, j] ** 2 / squares[j]
            passing += square > bar
        bar = np.float32(margin * (bar if passing else squares.max()))
        for j in range(q):
            if squares[j] > bar:
                cells[count], count = (k * sets + part) * q + j, count + 1
    return cells[:count]


@jit_sums
def paired_products(A: Floats, B: Floats, rows: Indices, others: Indices) -> Floats:
    """Of these rows of A, each with its row of B."""
    products = np.empty(len(rows))
    for pair in range(len(rows)):
        k, j, total = rows[pair], others[pair], 0.0
        for i in range(A.shape[1]):
            total += A[k, i] * B[j, i]
        products[pair] = total
    return products


class Series(NamedTuple):
    """Residuals in both strata, one to a row, with norm one or zero in each."""

    means: Floats  # (·, subjects)
    deviations: Floats  # (·, n) in the layers' order


@jit_sums
def departures(
    X: Series, seen: Floats, Y: Series, widths: Array, rows: Indices, columns: Indices
) -> Floats:
    """The fields of `Departures` for some pairs, (10, pairs). X is `seen` outside its gaps."""
    found = np.zeros((10, len(rows)))
    xx, xy, yy, ys, counts, outer, inner = np.empty((7, X.means.shape[1]))
    for pair in range(len(rows)):
        k, j = rows[pair], columns[pair]
        x, y, present = X.deviations[k], Y.deviations[j], seen[k % len(seen)]
        if pair == 0 or k != rows[pair - 1]:
            _add_layers(x * x, widths, xx)
            _add_layers(present, widths, counts)
        xy[:], yy[:], ys[:], at = 0, 0, 0, np.uint64(0)
        for width in widths:
            for s in range(width):
                value = y[at + s] * present[at + s]
                xy[s] += value * x[at + s]
                yy[s] += value * value
                ys[s] += value
            at += width
        own = found[:, pair]
        own[0], own[2], own[4], own[6] = _between(X.means[k], Y.means[j], outer)
        own[1], own[3], own[5], own[7] = _within(xx, xy, yy, ys, counts, inner)
        if min(own[0], own[1]) > _ROUNDING:
            cross = squares = 0.0
            for s in range(len(outer)):
                cross, squares = cross + outer[s] * inner[s], squares + (outer[s] * inner[s]) ** 2
            own[8] = cross / np.sqrt(own[0] * own[1])
            own[9] = min(squares / (own[0] * own[1] * max(1 - own[7], 1e-9)), 1.0)
    return found


@jit_sums
def _between(x: Floats, y: Floats, added: Floats) -> tuple[float, float, float, float]:
    """What each subject adds to the slope of the means, and how that would vary in a shuffle."""
    slope = found = errors = fourth = leverage = 0.0
    for s in range(len(x)):
        slope += x[s] * y[s]
    for s in range(len(x)):
        error = y[s] - slope * x[s]
        added[s] = x[s] * error
        found, leverage = found + added[s] ** 2, leverage + x[s] ** 4
        errors, fourth = errors + error**2, fourth + error**4
    if leverage == 0:
        return 0.0, 0.0, 0.0, 0.0
    noise = (leverage - 1 / len(x)) * (fourth - errors**2 / len(x))
    return found, errors * (1 - leverage) / (len(x) - 1), noise / (len(x) - 1), leverage


@jit_sums
def _within(
    xx: Floats, xy: Floats, yy: Floats, ys: Floats, counts: Floats, added: Floats
) -> tuple[float, float, float, float]:
    """The same from each subject's sums, were x turned at random among the subject's samples."""
    slope = found = expected = noise = leverage = 0.0
    for s in range(len(xx)):
        slope += xy[s]
    for s in range(len(xx)):
        df, added[s] = max(counts[s] - 1, 1.0), xy[s] - slope * xx[s]
        errors = yy[s] - ys[s] ** 2 / (df + 1) - slope * (xy[s] + added[s])
        chance = errors * xx[s] * (1 - xx[s]) / max(df - xx[s], 1e-9)
        found, leverage = found + added[s] ** 2, leverage + xx[s] ** 2
        expected, noise = expected + chance, noise + 2 * (df - 1) / (df + 2) * chance**2
    return found, expected, noise, leverage
