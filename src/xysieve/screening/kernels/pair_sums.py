"""Sums over pairs of samples of a function of x times one matrix made from the responses.

Predictors lie along the vector lanes, and the matrix is walked in squares that stay in cache.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.jit import jit, jit_inline, jit_sums
from xysieve.core.lanes import absolute, load, store
from xysieve.core.transposing import copy_transposed
from xysieve.screening.kernels.scratch import Scratch

_LANES = 16
_SQUARE = 96  # samples a side


def shuffle_parts(trace: Any, diagonal_squares: Any, squares: Any, n: int) -> tuple[Any, Any]:
    """Split a doubly centred matrix into the parts that vary when samples are shuffled.

    Returns the squared length of the part tied to the diagonal, and of the rest.
    """
    diagonal = np.maximum(diagonal_squares - trace**2 / n, 0) * n / (n - 2)
    return diagonal, np.maximum(squares - trace**2 / (n - 1) - diagonal, 1e-12 * squares)


@dataclass(frozen=True)
class PairMatrix:
    """A symmetric, doubly centred n × n matrix."""

    matrix: Floats
    trace: float
    squares: float
    parts: tuple[float, float]  # see `shuffle_parts`

    @classmethod
    def from_points(cls, points: Floats, euclidean: bool, basis: Floats) -> "PairMatrix":
        """Minus the doubly centred Euclidean or city-block distances between rows of (n, q).

        The orthonormal `basis`, which spans a constant, is projected out on both sides.
        """
        n = len(points)
        distances = np.empty((n, n))
        if euclidean and points.shape[1] >= 8:
            np.matmul(points, points.T, out=distances)
            _distances_from_products(np.array(points, order="C"), distances)
        else:
            _distances(np.array(points.T, order="C"), euclidean, distances)
        side = distances @ basis
        side -= basis @ (basis.T @ side) / 2
        left, right = np.hstack([side, basis]), np.hstack([basis, side]).T
        for at in range(0, n, 64):
            rows = distances[at : at + 64]
            np.subtract(left[at : at + 64] @ right, rows, out=rows)
        diagonal, squares = distances.diagonal(), float(np.vdot(distances, distances))
        parts = shuffle_parts(diagonal.sum(), diagonal @ diagonal, squares, n)
        return cls(distances, diagonal.sum(), squares, parts)

    def sum_distances(self, rows: Floats, scratch: Scratch) -> Floats:
        """Σ over i < l of Gᵢₗ·|xᵢ − xₗ|, for each row x."""
        x = _in_lanes(rows, scratch)
        totals = np.zeros((len(x), _LANES))
        _sum_distances(self.matrix, x, totals)
        return totals.ravel()[: len(rows)]

    def sum_kernel(self, rows: Floats, weights: Floats, scratch: Scratch) -> Floats:
        """Σ over i ≠ l of wᵢ·Gᵢₗ·max(0, 1 − (xᵢ − xₗ)²), for each row x and its row w."""
        x = _in_lanes(rows, scratch)
        sums = scratch("sums", x.shape)
        sums.fill(0)
        _sum_kernel(self.matrix, x, sums)
        return _weighted(sums, weights) / 2


def _in_lanes(rows: Floats, scratch: Scratch) -> Floats:
    """(groups, n, lanes), with zeros in the lanes that are left over."""
    (w, n), whole = rows.shape, len(rows) // _LANES
    x = scratch("lanes", (-(-w // _LANES), n, _LANES))
    copy_transposed(rows[: whole * _LANES], x[:whole])
    x[whole:] = 0
    x[whole:, :, : w % _LANES] = rows[whole * _LANES :].T
    return x


@jit
def _distances(columns: Floats, euclidean: bool, out: Floats) -> None:
    q, n = columns.shape
    for start in range(0, n, 1024):
        for i in range(n):
            row = out[i, start : start + 1024]
            row.fill(0)
            for j in range(q):
                y, own = columns[j, start:], columns[j, i]
                for k in range(len(row)):
                    row[k] += (y[k] - own) ** 2 if euclidean else abs(y[k] - own)
            if euclidean:
                for k in range(len(row)):
                    row[k] = np.sqrt(row[k])


@jit
def _distances_from_products(points: Floats, products: Floats) -> None:
    """In place. Where two samples nearly coincide, the products cancel, so those are redone."""
    n, q = points.shape
    lengths = np.empty(n)
    for i in range(n):
        lengths[i] = products[i, i]
    for i in range(n):
        row, close = products[i], 0
        for k in range(n):
            square = lengths[i] + lengths[k] - 2 * row[k]
            row[k] = np.sqrt(square) if square > 1e-6 * lengths[i] else 0.0
            close += row[k] == 0
        if close == 1:  # the sample itself
            continue
        for k in range(n):
            if row[k] == 0:
                for j in range(q):
                    row[k] += (points[i, j] - points[k, j]) ** 2
                row[k] = np.sqrt(row[k])


@jit
def _sum_distances(G: Floats, x: Floats, totals: Floats) -> None:
    groups, n, _ = x.shape
    for top in range(0, n, _SQUARE):
        for left in range(top, n, _SQUARE):
            for group in range(groups):
                first = group * n * _LANES
                total = load(totals, group * _LANES, _LANES)
                for i in range(top, min(top + _SQUARE, n)):
                    own, g = load(x, first + i * _LANES, _LANES), G[i]
                    k, stop = max(left, i + 1), min(left + _SQUARE, n)
                    while k + 4 <= stop:  # four at once, or each would wait for the total
                        four = _term(own, x, first, g, k) + _term(own, x, first, g, k + 1)
                        four = four + _term(own, x, first, g, k + 2)
                        total = total + (four + _term(own, x, first, g, k + 3))
                        k += 4
                    while k < stop:
                        total = total + _term(own, x, first, g, k)
                        k += 1
                store(totals, group * _LANES, total)


@jit_inline
def _term(own: Any, x: Floats, first: int, g: Floats, k: int) -> Any:
    return absolute(own - load(x, first + k * _LANES, _LANES)) * g[np.uint64(k)]


@jit
def _sum_kernel(G: Floats, x: Floats, sums: Floats) -> None:
    """Twice each sample's sum over the others."""
    groups, n, _ = x.shape
    for top in range(0, n, _SQUARE):
        for left in range(top, n, _SQUARE):
            for group in range(groups):
                first = group * n * _LANES
                for i in range(top, min(top + _SQUARE, n)):
                    own = load(x, first + i * _LANES, _LANES)
                    total = load(sums, first + i * _LANES, _LANES)
                    for k in range(max(left, i + 1), min(left + _SQUARE, n)):
                        at, g = first + k * _LANES, G[np.uint64(i), np.uint64(k)]
                        apart = own - load(x, at, _LANES)
                        height = 1.0 - apart * apart
                        height = height + absolute(height)  # unlike max, spares the multipliers
                        total = total + height * g
                        store(sums, at, load(sums, at, _LANES) + height * g)
                    store(sums, first + i * _LANES, total)


@jit_sums
def _weighted(sums: Floats, weights: Floats) -> Floats:
    totals = np.empty(len(weights))
    for k in range(len(weights)):
        total = 0.0
        for i in range(weights.shape[1]):
            total += sums[k // _LANES, i, k % _LANES] * weights[k, i]
        totals[k] = total
    return totals
