"""Products for which BLAS is slow: with a narrow table, and of scattered pairs of rows."""

from typing import Any

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.jit import WORTH_COMPILING, jit, jit_inline, jit_sums
from xysieve.core.lanes import VECTOR_BYTES, load, store

_LANES = VECTOR_BYTES // 8
_ROWS, _COLUMNS = 4, 3 * _LANES  # whose sums stay in registers
_SAMPLES = 512  # whose part of the table stays in cache
_FEWEST_ROWS = 48  # which repay the copy of the table
_NARROW = range(5, 3 * _COLUMNS + 1)


def times_table(rows: Floats, table: Floats) -> Floats:
    """The last n columns of `rows`, times a table (n, k).

    BLAS first copies the rows into panels, which for a narrow table costs more than the product.
    """
    (w, _), (n, k) = rows.shape, table.shape
    worth = k in _NARROW and w >= _FEWEST_ROWS and rows.size >= 2 * WORTH_COMPILING
    if not (worth and rows.flags.c_contiguous):
        return rows[:, rows.shape[1] - n :] @ table
    padded = np.zeros((n, k + -k % _COLUMNS))
    padded[:, :k] = table
    products = np.zeros((w + -w % _ROWS, padded.shape[1]))
    _multiply(rows, padded, products)
    return products[:w, :k]


@jit
def _multiply(rows: Floats, table: Floats, products: Floats) -> None:
    (n, width), last, skipped = table.shape, len(rows) - 1, rows.shape[1] - len(table)
    for start in range(0, n, _SAMPLES):
        for k in range(0, len(rows), _ROWS):
            second, third, fourth = min(k + 1, last), min(k + 2, last), min(k + 3, last)
            for j in range(0, width, _COLUMNS):
                at = k * width + j
                a, b = _three(products, at), _three(products, at + width)
                c, d = _three(products, at + 2 * width), _three(products, at + 3 * width)
                for i in range(start, min(start + _SAMPLES, n)):
                    t, sample = _three(table, i * width + j), np.uint64(skipped + i)
                    a, b = _added(a, t, rows[k, sample]), _added(b, t, rows[second, sample])
                    c, d = _added(c, t, rows[third, sample]), _added(d, t, rows[fourth, sample])
                for row, sums in enumerate((a, b, c, d)):
                    for part in range(3):
                        store(products, at + row * width + part * _LANES, sums[part])


@jit_inline
def _three(values: Floats, at: int) -> Any:
    first, second = load(values, at, _LANES), load(values, at + _LANES, _LANES)
    return first, second, load(values, at + 2 * _LANES, _LANES)


@jit_inline
def _added(sums: Any, table: Any, x: float) -> Any:
    return sums[0] + table[0] * x, sums[1] + table[1] * x, sums[2] + table[2] * x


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
