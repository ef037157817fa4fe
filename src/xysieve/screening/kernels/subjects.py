"""Splitting predictors into their subjects' means and the deviations from those."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.jit import jit_sums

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
        layers.widths,
        between,
        within,
    )
    return between, within


@jit_sums
def _split(
    rows: Floats, seen: Floats, order: Indices, widths: Indices, between: Split, within: Split
) -> None:
    counts, inverse = np.empty(widths[0]), np.empty(widths[0])
    for k in range(len(rows)):
        x, own, means, squares = rows[k], seen[k % len(seen)], between.rows[k], within.profile[k]
        deviations = within.rows[k]
        for i in range(len(x)):
            deviations[i] = x[order[i]]
        if k < len(seen):
            _add_layers(own, widths, counts, False)
            for s in range(len(counts)):
                inverse[s] = 1 / counts[s] if counts[s] else 0.0
        _add_layers(deviations, widths, means, False)
        total = subjects = samples = typical = 0.0
        for s in range(len(means)):
            means[s] *= inverse[s]
            total, subjects = total + means[s], subjects + (counts[s] > 0)
            samples, typical = samples + counts[s], typical + inverse[s]
        at = 0
        for width in widths:
            layer, present = deviations[at : at + width], own[at : at + width]
            for s in range(width):
                layer[s] = (layer[s] - means[s]) * present[s]
            at += width
        total, typical = total / max(subjects, 1), typical / max(subjects, 1)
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
        _add_layers(deviations, widths, squares, True)
        of_means = between.profile[k]
        for s in range(len(means)):
            of_means[s] = 1 + (counts[s] > 0) * (inverse[s] - typical) * slope
            squares[s] /= max(counts[s] - 1, 1.0) * variance


@jit_sums
def _add_layers(values: Floats, widths: Indices, sums: Floats, squared: bool) -> None:
    sums[:], at = 0, 0
    for width in widths:
        layer = values[at : at + width]
        for s in range(width):
            sums[s] += layer[s] * layer[s] if squared else layer[s]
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


class Slopes(NamedTuple):
    """One stratum's pairs. The information on a slope is the product of the last two."""

    correlations: Floats  # (w, q)
    scales: Floats  # (q,) from those to z values, roughly
    of_predictors: Floats  # (w,)
    of_responses: Floats  # (q,)


@jit_sums
def contenders(one: Slopes, other: Slopes, least: float, margin: float) -> tuple[Indices, Indices]:
    """The pairs whose weighted z may pass the `least`, or be their predictor's best."""
    (w, q), count = one.correlations.shape, 0
    cells, squares = np.empty(w * q, np.intp), np.empty(q)
    roots, other_roots = np.sqrt(one.of_responses), np.sqrt(other.of_responses)
    scales, other_scales = one.scales, other.scales
    for k in range(w):
        r, s = one.correlations[k], other.correlations[k]
        x = np.sqrt(one.of_predictors[k])
        other_x = np.sqrt(other.of_predictors[k])
        passing = 0
        for j in range(q):
            a, b = x * roots[j], other_x * other_roots[j]
            z = a * scales[j] * _stretched(r[j]) + b * other_scales[j] * _stretched(s[j])
            squares[j] = square = z * z / (a * a + b * b + 1e-300)
            passing += square > least**2
        bar = margin**2 * (least**2 if passing else squares.max())
        for j in range(q):
            cells[count] = k * q + j
            count += squares[j] >= bar
    return cells[:count] // q, cells[:count] % q


@jit_sums
def _stretched(r: float) -> float:
    """About √−log(1 − r²), with r's sign."""
    return r * (1 + r * r * (0.25 + 0.4 * r * r * r * r))


@jit_sums
def paired_products(A: Floats, B: Floats, rows: Indices, others: Indices) -> Floats:
    """Of these rows of A, each with its row of B."""
    products = np.empty(len(rows))
    for pair in range(len(rows)):
        a, b, total = A[rows[pair]], B[others[pair]], 0.0
        for i in range(len(a)):
            total += a[i] * b[i]
        products[pair] = total
    return products
