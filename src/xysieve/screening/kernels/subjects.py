"""Sums by subject: predictors' means and deviations, and what each subject adds to a pair."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.jit import jit_inline, jit_sums
from xysieve.screening.kernels.products import paired_products

_ROUNDING = 1e-20  # of a row's sum of squares
_CANCELLED = 1e-11  # what rounding may leave of a sum of squares of normal scores


class Layers(NamedTuple):
    """An order of the samples in which sums by subject run in vector lanes.

    Every subject's first sample comes first, then every second one, and so on. The subjects with
    most samples lead, so that each layer holds subjects 0, 1, 2 … up to its width.
    """

    order: Indices
    widths: Array  # with no sign, so that places need no test for it
    codes: Indices  # the subject at each place

    @classmethod
    def of(cls, codes: Indices) -> "Layers":
        sizes, grouped = np.bincount(codes), np.argsort(codes, kind="stable")
        layer = np.empty(len(codes), np.intp)
        layer[grouped] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        order, widths = np.lexsort((codes, -sizes[codes], layer)), np.bincount(layer)
        return cls(order, widths.astype(np.uint64), np.concatenate([*map(np.arange, widths)]))

    @property
    def subjects(self) -> int:
        return int(self.widths[0])


class Profile(NamedTuple):
    """Predictors' variance in each subject, over its mean: the base, plus a multiple of a shape."""

    base: float
    scales: Floats  # (w,)
    shapes: Floats  # (w, subjects), or one for all

    def means(self, shares: Floats, rows: Indices, others: Indices) -> Floats:
        """Of some predictors, each weighted by its row of the subjects' `shares`."""
        if len(self.shapes) == 1:
            return self.base + self.scales[rows] * (shares @ self.shapes[0])[others]
        return self.base + self.scales[rows] * paired_products(self.shapes, shares, rows, others)

    def all_means(self, shares: Floats) -> Floats:
        """Of every predictor, with each row of `shares`: (w, rows)."""
        return self.base + self.scales[:, None] * np.column_stack([self.shapes @ x for x in shares])


class Split(NamedTuple):
    """Predictors in one stratum, one to a row."""

    rows: Floats  # centred, with zero at the gaps
    powers: Floats  # (3, w) the sums of their second, third and fourth powers
    profile: Profile


def split_rows(rows: Floats, gaps: Mask | None, layers: Layers) -> tuple[Split, Split]:
    """The subjects' means, and the deviations from them in the layers' order.

    `rows` have zero at their gaps, and are overwritten. `gaps` are in the layers' order already.
    """
    (w, n), subjects = rows.shape, layers.subjects
    seen = np.ones((1, n)) if gaps is None else np.ascontiguousarray(~gaps, float)
    of_means = Profile(1.0, np.empty(w), np.empty((len(seen), subjects)))
    of_deviations = Profile(0.0, np.empty(w), np.empty((w, subjects)))
    between = Split(np.empty((w, subjects)), np.empty((3, w)), of_means)
    within = Split(np.ascontiguousarray(rows), np.empty((3, w)), of_deviations)
    _split(seen, layers.order.astype(np.uint32), layers.widths, between, within)
    return between, within


@jit_sums
def _split(seen: Floats, order: Array, widths: Array, between: Split, within: Split) -> None:
    x, given = np.empty(len(order)), np.empty(len(order))
    counts, inverse, per_df = np.empty((3, between.rows.shape[1]))
    subjects = samples = typical = 0.0
    for k in range(len(within.rows)):
        present, means = seen[k % len(seen)], between.rows[k]
        deviations, squares = within.rows[k], within.profile.shapes[k]
        if k < len(seen):
            _add_layers(present, widths, counts)
            subjects = 0.0
            for s, count in enumerate(counts):
                inverse[s], per_df[s] = (count > 0) / max(count, 1.0), 1 / max(count - 1, 1.0)
                subjects += count > 0
            subjects, samples = max(subjects, 1.0), counts.sum()
            typical = inverse.sum() / subjects
            for s in range(len(counts)):
                between.profile.shapes[k, s] = (counts[s] > 0) * (inverse[s] - typical)
        for i in range(len(x)):  # memory is fetched ahead only if it is read in order
            given[i] = deviations[i]
        for i in range(len(x)):
            x[i] = given[order[i]]
        _add_layers(x, widths, means)
        total = 0.0
        for s in range(len(means)):
            means[s], squares[s] = means[s] * inverse[s], 0.0
            total += means[s]
        total, at = total / subjects, np.uint64(0)
        for width in widths:
            for s in range(width):
                deviations[at + s] = deviation = (x[at + s] - means[s]) * present[at + s]
                squares[s] += deviation * deviation
            at += width
        for s in range(len(means)):
            means[s] = (means[s] - total) * (counts[s] > 0)
            squares[s] *= per_df[s]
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
        between.profile.scales[k], within.profile.scales[k] = slope, 1 / variance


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


class Series(NamedTuple):
    """Residuals in both strata, one to a row, with zero at the gaps."""

    means: Floats  # (·, subjects)
    deviations: Floats  # (·, n) in the layers' order
    seen: Floats  # (patterns, n) ones outside the gaps. The rows take the patterns in turn
    present: Floats  # (patterns, subjects) ones for those who have a sample


class _Sums(NamedTuple):
    """A pair on the samples that it has, by subject."""

    x: Floats  # the means, centred
    y: Floats
    counts: Floats  # of the samples
    xx: Floats  # the products of their deviations
    xy: Floats
    yy: Floats


@jit_inline
def _room(subjects: int) -> _Sums:
    room = np.empty((6, subjects))
    return _Sums(room[0], room[1], room[2], room[3], room[4], room[5])


@jit_sums
def _sum_pair(X: Series, k: int, Y: Series, j: int, widths: Array, sums: _Sums) -> float:
    """Fill the sums, and count the pair's subjects. x's means are of the samples that y has."""
    (x, y, counts, xx, xy, yy), at = sums, np.uint64(0)
    of_x, of_y = k % len(X.seen), j % len(Y.seen)
    for s in range(len(x)):
        x[s] = y[s] = counts[s] = xx[s] = xy[s] = yy[s] = 0.0
    for width in widths:
        for s in range(width):
            seen = X.seen[of_x, at + s] * Y.seen[of_y, at + s]
            a, b = X.deviations[k, at + s] * seen, Y.deviations[j, at + s] * seen
            x[s], y[s], counts[s] = x[s] + a, y[s] + b, counts[s] + seen
            xx[s], xy[s], yy[s] = xx[s] + a * a, xy[s] + a * b, yy[s] + b * b
        at += width
    subjects = total_x = total_y = 0.0
    for s in range(len(x)):
        each, present = 1 / max(counts[s], 1.0), X.present[of_x, s] * Y.present[of_y, s]
        xx[s] -= x[s] * x[s] * each
        xy[s] -= x[s] * y[s] * each
        yy[s] -= y[s] * y[s] * each
        x[s], y[s] = (X.means[k, s] + x[s] * each) * present, Y.means[j, s] * present
        subjects, total_x, total_y = subjects + present, total_x + x[s], total_y + y[s]
    for s in range(len(x)):
        share = X.present[of_x, s] * Y.present[of_y, s] / max(subjects, 1.0)
        x[s], y[s] = x[s] - total_x * share, y[s] - total_y * share
    return subjects


@jit_sums
def shared_products(X: Series, Y: Series, widths: Array, rows: Indices, columns: Indices) -> Floats:
    """x², xy, y² and the dimensions that some pairs have in each stratum, (4, 2, pairs)."""
    found, sums = np.empty((4, 2, len(rows))), _room(X.means.shape[1])
    for pair in range(len(rows)):
        subjects = _sum_pair(X, rows[pair], Y, columns[pair], widths, sums)
        xx = xy = yy = inner_xx = inner_xy = inner_yy = df = 0.0
        for s in range(len(sums.x)):
            x, y = sums.x[s], sums.y[s]
            xx, xy, yy, df = xx + x * x, xy + x * y, yy + y * y, df + max(sums.counts[s] - 1, 0.0)
            inner_xx += sums.xx[s]
            inner_xy += sums.xy[s]
            inner_yy += sums.yy[s]
        for k, own in enumerate(((xx, xy, yy, subjects - 1), (inner_xx, inner_xy, inner_yy, df))):
            varies = min(own[0], own[2]) > _CANCELLED
            for field in range(4):
                found[field, k, pair] = own[field] if varies else 0.0
    return found


@jit_sums
def departures(X: Series, Y: Series, widths: Array, rows: Indices, columns: Indices) -> Floats:
    """The fields of `Departures` for some pairs, (10, pairs)."""
    found, sums = np.zeros((10, len(rows))), _room(X.means.shape[1])
    outer, inner = np.empty(len(sums.x)), np.empty(len(sums.x))
    for pair in range(len(rows)):
        subjects = _sum_pair(X, rows[pair], Y, columns[pair], widths, sums)
        own = found[:, pair]
        own[0], own[2], own[4], own[6] = _between(sums.x, sums.y, subjects, outer)
        own[1], own[3], own[5], own[7] = _within(sums, inner)
        if min(own[0], own[1]) > _ROUNDING:
            cross = squares = 0.0
            for s in range(len(outer)):
                cross, squares = cross + outer[s] * inner[s], squares + (outer[s] * inner[s]) ** 2
            own[8] = cross / np.sqrt(own[0] * own[1])
            own[9] = min(squares / (own[0] * own[1] * max(1 - own[7], 1e-9)), 1.0)
    return found


@jit_sums
def _between(x: Floats, y: Floats, n: float, added: Floats) -> tuple[float, float, float, float]:
    """What each of n subjects adds to the slope of the means, and how it varies in a shuffle."""
    squares = slope = found = errors = fourth = leverage = 0.0
    for s in range(len(x)):
        squares, slope = squares + x[s] * x[s], slope + x[s] * y[s]
    if squares <= _CANCELLED:
        return 0.0, 0.0, 0.0, 0.0
    slope, scale = slope / squares, 1 / np.sqrt(squares)
    for s in range(len(x)):
        error, unit = y[s] - slope * x[s], x[s] * scale
        added[s] = unit * error
        found, leverage = found + added[s] ** 2, leverage + unit**4
        errors, fourth = errors + error**2, fourth + error**4
    noise = (leverage - 1 / n) * (fourth - errors**2 / n)
    return found, errors * (1 - leverage) / (n - 1), noise / (n - 1), leverage


@jit_sums
def _within(sums: _Sums, added: Floats) -> tuple[float, float, float, float]:
    """The same for the deviations, were x turned at random among each subject's samples."""
    squares = slope = found = expected = noise = leverage = 0.0
    for s in range(len(added)):
        squares, slope = squares + sums.xx[s], slope + sums.xy[s]
    if squares <= _CANCELLED:
        return 0.0, 0.0, 0.0, 0.0
    scale = 1 / np.sqrt(squares)
    slope *= scale
    for s in range(len(added)):
        xx, xy = sums.xx[s] * scale**2, sums.xy[s] * scale
        df, added[s] = max(sums.counts[s] - 1, 1.0), xy - slope * xx
        errors = sums.yy[s] - slope * (xy + added[s])
        chance = errors * xx * (1 - xx) / max(df - xx, 1e-9)
        found, leverage = found + added[s] ** 2, leverage + xx**2
        expected, noise = expected + chance, noise + 2 * (df - 1) / (df + 2) * chance**2
    return found, expected, noise, leverage
