"""Each predictor's sum of squares and kurtosis."""

import numpy as np

from xysieve.core.arrays import Array, Floats
from xysieve.core.jit import jit, jit_sums
from xysieve.core.transposing import flattened

# Products with centred directions lose the digits of an offset: allow this many sd at most.
_LARGEST_OFFSET = 3000


def safe_squares(rows: Array) -> Floats | None:
    """Each row's centred sum of squares, if its values can go into a matrix product as they are.

    They cannot if they are strided, not float64, not finite, of extreme size or far from zero.
    """
    by_sample = rows.strides[1] != 8
    lines = rows.T if by_sample else rows
    if (flat := flattened(lines)) is None:
        return None
    squares, step = np.empty(len(rows)), lines.strides[0] // 8
    return squares if _squares(flat, step, by_sample, rows.shape[1], squares) else None


@jit
def _difference(a: float, b: float) -> float:
    """A subtraction that is not reordered with the sum around it."""
    return a - b


@jit_sums
def _squares(flat: Floats, step: int, by_sample: bool, n: int, out: Floats) -> bool:
    w = len(out)
    sums, squares, sizes = np.zeros(w), np.zeros(w), np.zeros(w)
    if by_sample:
        for i in range(1, n, 4):  # past the end, the first sample adds nothing
            a, b = flat[i * step :], flat[(i + 1) * step * (i + 1 < n) :]
            c = flat[(i + 2) * step * (i + 2 < n) :]
            d = flat[(i + 3) * step * (i + 3 < n) :]
            for k in range(w):
                e, f = _difference(a[k], flat[k]), _difference(b[k], flat[k])
                g, h = _difference(c[k], flat[k]), _difference(d[k], flat[k])
                sums[k] += e + f + g + h
                squares[k] += e * e + f * f + g * g + h * h
                sizes[k] += abs(e) + abs(f) + abs(g) + abs(h)
    else:
        for k in range(w):
            x, total, square, size = flat[k * step :], 0.0, 0.0, 0.0
            for i in range(n):
                e = _difference(x[i], x[0])
                total, square, size = total + e, square + e * e, size + abs(e)
            sums[k], squares[k], sizes[k] = total, square, size
    safe = True
    for k in range(w):
        out[k] = squares[k] - sums[k] ** 2 / n
        near_zero = n * flat[k if by_sample else k * step] ** 2 < _LARGEST_OFFSET**2 * out[k]
        safe &= sizes[k] == 0 or (1e-70 < sizes[k] < 1e70 and near_zero)
    return safe


@jit_sums
def kurtoses(rows: Floats) -> Floats:
    w, n = rows.shape
    kurtosis = np.zeros(w)
    for k in range(w):
        mean = size = second = fourth = 0.0
        for i in range(n):
            mean += rows[k, i] * (1 / n)
        for i in range(n):
            size += abs(_difference(rows[k, i], mean))
        scale = 1 / size if size > 1e-300 else 0.0
        for i in range(n):
            square = _scaled(rows[k, i], mean, scale) ** 2
            second, fourth = second + square, fourth + square**2
        kurtosis[k] = n * fourth / second**2 if second > 0 else 0.0
    return kurtosis


@jit
def _scaled(value: float, mean: float, scale: float) -> float:
    return (value - mean) * scale
