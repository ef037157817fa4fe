"""Missing cells: where they are, and filling them so that they carry no information."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.jit import jit, jit_part, jit_sums
from xysieve.core.linalg import magnitudes
from xysieve.design.codes import NO_CALL, SMALLEST_CODE

_TOLERANCE = 1e-11  # of a fit's residual in its normal equations


def gap_patterns(observed: Mask, columns: Indices) -> Iterator[tuple[Mask, Indices]]:
    """Group the given columns by the rows in which they are observed."""
    complete = observed[:, columns].all(axis=0)
    if complete.any():
        yield np.ones(len(observed), dtype=bool), columns[complete]
    yield from equal_rows(observed.T, columns[~complete])


def equal_rows(A: Array, among: Indices) -> Iterator[tuple[Array, Indices]]:
    """Each distinct one among these rows of A, and the rows that equal it."""
    groups: dict[bytes, list[int]] = {}
    for row in among:
        groups.setdefault(A[row].tobytes(), []).append(row)
    for group in groups.values():
        yield A[group[0]], np.array(group, dtype=np.intp)


def medians(A: Floats) -> Floats:
    """Of each column's observed cells; NaN if there is none."""
    ordered, last = np.sort(A, axis=0), np.count_nonzero(~np.isnan(A), axis=0) - 1
    return value_at(ordered.T, np.arange(len(last)), last / 2)


def value_at(ordered: Floats, rows: Indices, places: Floats) -> Floats:
    """In these sorted rows, the value at each place, or midway between the two around it."""
    low, high = (ordered[rows, side(places).astype(int)] for side in (np.floor, np.ceil))
    return np.where(low == high, low, low / 2 + high / 2)


def survey(rows: Floats, observed: Array, use_median: bool) -> tuple[Mask, Mask, Mask]:
    """Count each row's finite cells.

    Returns which rows still have gaps, which an infinity, and which values that may be codes.
    With `use_median`, gaps are filled at once where the median is a common value, as in a genotype.
    """
    counts = np.empty((3, len(rows)), np.intp)
    _count_odd(rows, counts)
    observed[:] = rows.shape[1] - counts[0] - counts[1]
    if use_median and counts[0].any():
        _fill_with_medians(rows, counts[0])
    unfilled, infinite, coded = counts > 0
    return unfilled, infinite, coded


@jit
def _count_odd(rows: Floats, counts: Indices) -> None:
    for k in range(len(rows)):
        gaps = infinities = coded = 0
        for i in range(rows.shape[1]):
            x = rows[k, i]
            gaps += x != x
            infinities += abs(x) == np.inf
            coded += (abs(x) >= SMALLEST_CODE) | (x == NO_CALL)
        counts[0, k], counts[1, k], counts[2, k] = gaps, infinities, coded


@jit
def _fill_with_medians(rows: Floats, gaps: Indices) -> None:
    for k in range(len(rows)):
        x = rows[k]
        median = _common_median(x, len(x) - gaps[k]) if gaps[k] else np.nan
        if not np.isnan(median):
            for i in range(len(x)):
                x[i] = median if x[i] != x[i] else x[i]
            gaps[k] = 0


@jit_part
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


def sparse_gaps(gaps: Mask) -> csr_array:
    """A one for each gap of (w, n), so that a product adds up a table's rows at the gaps."""
    w, n = gaps.shape
    cells = np.flatnonzero(gaps)
    starts = np.searchsorted(cells, n * np.arange(w + 1))
    return csr_array((np.ones(len(cells)), cells % n, starts), shape=(w, n))


def with_constant(basis: Floats) -> Floats:
    """An orthonormal design, (n, 1 + c), from a centred orthonormal basis."""
    return np.ascontiguousarray(np.hstack([np.full((len(basis), 1), len(basis) ** -0.5), basis]))


def fitted_gaps(rows: Floats, basis: Floats) -> Floats:
    """A copy in which each gap holds the fit of the row's observed cells: a zero residual."""
    rows, design = np.array(rows, order="C"), with_constant(basis)
    gaps, origins = np.isnan(rows), np.nan_to_num(np.fmin.reduce(rows, axis=1))
    shifted = np.where(gaps, 0.0, rows - origins[:, None])  # an offset would cost digits
    units = magnitudes(shifted.T)
    fits, _ = fit_observed(design, sparse_gaps(gaps), shifted / units[:, None] @ design)
    counts = np.diff(fits.indptr)
    rows[gaps] = fits.data * np.repeat(units, counts) + np.repeat(origins, counts)
    return rows


def fit_observed(design: Floats, gaps: csr_array, products: Floats) -> tuple[csr_array, Floats]:
    """Regress each row's observed cells on an orthonormal design, from its `products` with it.

    Returns the fitted values at the gaps, and each row's explained sum of squares.
    """
    fits, explained = gaps.copy(), np.empty(len(products))
    starts, samples = gaps.indptr.astype(np.intp), gaps.indices.astype(np.intp)
    _fit(design, starts, samples, np.ascontiguousarray(products), fits.data, explained)
    return fits, explained


@jit_sums
def _fit(
    design: Floats,
    starts: Indices,
    samples: Indices,
    products: Floats,
    fits: Floats,
    explained: Floats,
) -> None:
    """By conjugate gradients. The normal matrix is I less the gaps' share, so few steps do."""
    c = design.shape[1]
    solution, residual, direction, image = np.empty(c), np.empty(c), np.empty(c), np.empty(c)
    for k in range(len(products)):
        gaps = samples[starts[k] : starts[k + 1]]
        for a in range(c):
            solution[a], residual[a], direction[a] = 0.0, products[k, a], products[k, a]
        error = _dot(residual, residual)
        enough = error * _TOLERANCE**2
        for _ in range(2 * c + 10):
            for a in range(c):
                image[a] = direction[a]
            for i in gaps:
                fit = _dot(design[i], direction)
                for a in range(c):
                    image[a] -= fit * design[i, a]
            curvature = _dot(direction, image)
            if curvature <= 1e-10 * _dot(direction, direction):  # no observed cell spans it
                break
            step, before = error / curvature, error
            for a in range(c):
                solution[a] += step * direction[a]
                residual[a] -= step * image[a]
            error = _dot(residual, residual)
            if error <= enough:
                break
            for a in range(c):
                direction[a] = residual[a] + error / before * direction[a]
        explained[k] = _dot(solution, products[k])
        for place in range(starts[k], starts[k + 1]):
            fits[place] = _dot(design[samples[place]], solution)


@jit_sums
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
