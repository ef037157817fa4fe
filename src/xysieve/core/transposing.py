"""Copying a matrix into its transpose, a square at a time."""

from numpy.lib.stride_tricks import as_strided

from xysieve.core.arrays import Array, Floats
from xysieve.core.jit import WORTH_COMPILING, jit
from xysieve.core.lanes import VECTOR_BYTES, transpose_square

_SIDE = VECTOR_BYTES // 8
_ROWS_AT_ONCE = 256  # a transposing copy stays in cache when it takes this many


def copy_transposed(source: Array, target: Floats) -> None:
    """Cut a matrix into parts of n rows, and transpose each into a C-contiguous (parts, w, n)."""
    parts, w, n = target.shape
    worth = source.size >= WORTH_COMPILING and min(w, n) >= _SIDE
    if worth and (flat := flattened(source)) is not None:
        _copy_in_squares(flat, source.strides[0] // 8, target)
        return
    step = n if source.strides[0] <= source.strides[1] else _ROWS_AT_ONCE
    for at in range(0, n, step):
        target[:, :, at : at + step] = source.reshape(parts, n, w)[:, at : at + step].mT


def flattened(matrix: Array) -> Floats | None:
    """The memory under a matrix, if its rows are aligned runs of float64 that ascend.

    A kernel that takes this, and the step between rows, compiles once for all such matrices.
    """
    step, along = matrix.strides
    if matrix.dtype != float or along != 8 or step < 0 or step % 8 or not matrix.flags.aligned:
        return None
    cells = (len(matrix) - 1) * step // 8 + matrix.shape[1]
    return as_strided(matrix, (cells,), (8,), writeable=False)


@jit
def _copy_in_squares(flat: Floats, step: int, target: Floats) -> None:
    """The last squares overlap the ones before them, so that none is cut short."""
    parts, w, n = target.shape
    for part in range(parts):
        for band in range(0, n, _ROWS_AT_ONCE):
            for left in range(0, w, _SIDE):
                for top in range(band, min(band + _ROWS_AT_ONCE, n), _SIDE):
                    i, k = min(top, n - _SIDE), min(left, w - _SIDE)
                    at, to = (part * n + i) * step + k, (part * w + k) * n + i
                    transpose_square(flat, at, step, target, to, n, _SIDE)
