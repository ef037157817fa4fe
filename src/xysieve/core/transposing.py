"""Copying a matrix into its transpose, a square at a time."""

from numpy.lib.stride_tricks import as_strided

from xysieve.core.arrays import Array, Floats
from xysieve.core.jit import WORTH_COMPILING, jit
from xysieve.core.lanes import VECTOR_BYTES, transpose_square

_SIDE = VECTOR_BYTES // 8
_ROWS_AT_ONCE = 512  # NumPy's transposing copy stays in cache when it takes this many


def copy_transposed(source: Array, target: Floats) -> None:
    """``target[:] = source.T``, for a C-contiguous target."""
    worth = source.size >= WORTH_COMPILING and min(source.shape) >= _SIDE
    if worth and (flat := flattened(source)) is not None:
        _copy_in_squares(flat, source.strides[0] // 8, target)
        return
    step = len(source) if source.strides[0] <= source.strides[1] else _ROWS_AT_ONCE
    for at in range(0, len(source), step):
        target[:, at : at + step] = source[at : at + step].T


def flattened(matrix: Array) -> Floats | None:
    """The memory from a matrix's first cell to its last, if each row is contiguous float64.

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
    w, n = target.shape
    for top in range(0, n, _SIDE):
        i = min(top, n - _SIDE)
        for left in range(0, w, _SIDE):
            k = min(left, w - _SIDE)
            transpose_square(flat, i * step + k, step, target, k * n + i, n, _SIDE)
