"""Missing cells: where they are, and filling them so that they carry no information."""

from collections.abc import Iterator

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.jit import jit, jit_sums


def gap_patterns(observed: Mask, columns: Indices) -> Iterator[tuple[Mask, Indices]]:
    """Group the given columns by the rows in which they are observed."""
    complete = observed[:, columns].all(axis=0)
    if complete.any():
        yield np.ones(len(observed), dtype=bool), columns[complete]
    groups: dict[bytes, list[int]] = {}
    for column in columns[~complete]:
        groups.setdefault(observed[:, column].tobytes(), []).append(column)
    for group in groups.values():
        yield observed[:, group[0]], np.array(group, dtype=np.intp)


def medians(A: Floats) -> Floats:
    """Of each column's observed cells; NaN if there is none."""
    ordered, last = np.sort(A, axis=0), np.count_nonzero(~np.isnan(A), axis=0) - 1
    return value_at(ordered.T, np.arange(len(last)), last / 2)


def value_at(ordered: Floats, rows: Indices, places: Floats) -> Floats:
    """In these sorted rows, the value at each place, or midway between the two around it."""
    low, high = (ordered[rows, side(places).astype(int)] for side in (np.floor, np.ceil))
    return np.where(low == high, low, low / 2 + high / 2)


@jit
def survey(rows: Floats, observed: Array, use_median: bool) -> tuple[Mask, Mask]:
    """Count each row's finite cells. Returns which rows still have gaps, and which an infinity.

    With `use_median`, gaps are filled at once where the median is a common value, as in a genotype.
    """
    w, n = rows.shape
    unfilled, infinite = np.zeros(w, np.bool_), np.zeros(w, np.bool_)
    for k in range(w):
        x = rows[k]
        gaps, infinities = _count_odd(x)
        observed[k], infinite[k], unfilled[k] = n - gaps - infinities, infinities > 0, gaps > 0
        median = _common_median(x, n - gaps) if gaps and use_median else np.nan
        if not np.isnan(median):
            for i in range(n):
                x[i] = median if x[i] != x[i] else x[i]
            unfilled[k] = False
    return unfilled, infinite


@jit
def _count_odd(x: Floats) -> tuple[int, int]:
    gaps = infinities = 0
    for i in range(len(x)):
        gaps += x[i] != x[i]
        infinities += abs(x[i]) == np.inf
    return gaps, infinities


@jit
def _common_median(x: Floats, observed: int) -> float:
    """Try a few of the first values, closing in. NaN if none of them holds the middle."""
    low, high, tries = -np.inf, np.inf, 3
    for guess in x[:32]:
        if tries and low < guess < high:
            below = up_to = 0
            for i in range(len(x)):
                below += x[i] < guess
                up_to += x[i] <= guess
            if 2 * below < observed < 2 * up_to:
                return guess
            low, high = (guess, high) if 2 * up_to <= observed else (low, guess)
            tries -= 1
    return np.nan


def fitted_gaps(rows: Floats, basis: Floats) -> Floats:
    """A copy in which each gap holds the fit of the row's observed cells: a zero residual."""
    rows, n = np.array(rows, order="C"), len(basis)
    _fit_gaps(rows, np.ascontiguousarray(np.vstack([np.full(n, n**-0.5), basis.T])))
    return rows


@jit_sums
def _fit_gaps(rows: Floats, design: Floats) -> None:
    """The design's rows are orthonormal, so the normal equations are I less the gaps' share."""
    c, n = design.shape
    system, gaps = np.empty((c, c + 1)), np.empty(n, np.int64)
    for k in range(len(rows)):
        x = rows[k]
        missing, origin = 0, 0.0
        for i in range(n):
            gaps[missing] = i
            missing += np.isnan(x[i])
            origin = origin if np.isnan(x[i]) else x[i]
        for i in gaps[:missing]:
            x[i] = origin
        if not missing:
            continue
        for a in range(c):
            for b in range(c):
                system[a, b] = a == b
                for i in gaps[:missing]:
                    system[a, b] -= design[a, i] * design[b, i]
            total = 0.0
            for i in range(n):
                total += design[a, i] * _difference(x[i], origin)
            system[a, c] = total
        _solve(system)
        for i in gaps[:missing]:
            fit = 0.0
            for a in range(c):
                fit += design[a, i] * system[a, c]
            x[i] += fit


@jit
def _difference(a: float, b: float) -> float:
    """A subtraction that is not reordered with the sum around it."""
    return a - b


@jit
def _solve(system: Floats) -> None:
    """Gauss–Jordan in place. A direction that no observed cell spans gets a zero."""
    size = len(system)
    for a in range(size):
        scale = 1 / system[a, a] if system[a, a] > 1e-10 else 0.0
        for b in range(size + 1):
            system[a, b] *= scale
        for other in range(size):
            factor = system[other, a] * (other != a)
            for b in range(size + 1):
                system[other, b] -= factor * system[a, b]
