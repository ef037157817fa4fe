"""Linear algebra on columns that stays right under offsets, odd units and collinearity."""

import numpy as np
from scipy.linalg.lapack import dgemqrt, dgeqrt, dpotrf
from scipy.special import ndtri

from xysieve.core.arrays import Floats, Indices, Mask

# A column is collinear with others when they leave less than this share of its norm.
COLLINEAR = 1e-7
_TALL = 2000  # rows


def is_constant(A: Floats) -> Mask:
    """Which columns hold one value at most, ignoring NaN."""
    return ~(np.fmax.reduce(A, axis=0) > np.fmin.reduce(A, axis=0))


def centred(A: Floats) -> Floats:
    """Subtract column means. A constant column gives exact zeros, and an offset does no harm."""
    A = A - A[:1]
    A -= A.mean(axis=0)
    return A


def unit_columns(A: Floats) -> Floats:
    """Centre the columns and scale them to norm one. Constant columns become zero."""
    A = centred(A)
    largest = np.maximum(A.max(axis=0, initial=0.0), -A.min(axis=0, initial=0.0))
    if ((largest > 1e100) | (largest < 1e-100)).any():  # or the squares would overflow or vanish
        A /= np.where(largest > 0, largest, 1.0)
    A *= 1 / np.maximum(np.sqrt(np.einsum("ij,ij->j", A, A)), 1e-100)
    return A


def column_dots(A: Floats, B: Floats) -> Floats:
    """The inner product of each column of A with the same column of B."""
    return np.einsum("ij,ij->j", A, B)


def residualise(A: Floats, basis: Floats) -> Floats:
    """Remove from the columns of A their projection on an orthonormal basis."""
    return A - (A.T @ basis @ basis.T).T if A.flags.f_contiguous else A - basis @ (basis.T @ A)


def cells_where(mask: Mask) -> tuple[Indices, Indices]:
    """As `np.nonzero`, which is several times slower on a matrix."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def thin_qr(A: Floats) -> tuple[Floats, Floats]:
    """As `np.linalg.qr` but for signs, and faster on a tall A. Its columns' norms are near one."""
    rank = min(A.shape)
    if len(A) > max(_TALL, 10 * A.shape[1]):
        # Cholesky's factor loses twice the digits, so it serves only columns far from collinear.
        triangle, failed = dpotrf(A.T @ A)
        if not failed and np.linalg.cond(triangle) < 100:
            return (np.linalg.inv(triangle).T @ A.T).T, triangle
    reflectors, blocks, _ = dgeqrt(min(rank, 32), A)
    identity = np.eye(len(A), rank, order="F")
    basis, _ = dgemqrt(reflectors[:, :rank], blocks, identity, overwrite_c=True)
    return basis, np.triu(reflectors[:rank])


def independent_columns(
    A: Floats, given: Floats | None = None, most: int | None = None
) -> tuple[Indices, Floats]:
    """Find the columns that a constant, `given` and the columns before them do not explain.

    `given` is an orthonormal basis of centred columns. Returns the positions of at most `most`
    columns, and an orthonormal basis of what they add.
    """
    n, start = len(A), 0 if given is None else given.shape[1]
    room = min(A.shape[1] if most is None else most, max(n - 1 - start, 0))
    basis = np.empty((n, start + room), order="F")
    if given is not None:
        basis[:, :start] = given
    kept: list[int] = []
    for position, column in enumerate(unit_columns(np.asfortranarray(A)).T):
        if len(kept) == room:
            break
        known = basis[:, : start + len(kept)]
        rest = residualise(residualise(column, known), known)  # twice, to stay orthogonal
        norm = np.linalg.norm(rest)
        if norm > COLLINEAR:
            basis[:, start + len(kept)] = rest / norm
            kept.append(position)
    return np.array(kept, dtype=np.intp), basis[:, start : start + len(kept)]


def first_copies(unit: Floats, columns: Indices) -> Indices:
    """For each of these columns of norm one, the first that equals it up to sign.

    Any other column is given its own position.
    """
    first = np.arange(unit.shape[1])
    keys = np.abs(np.random.default_rng(0).standard_normal(len(unit)) @ unit)[columns]
    order = np.argsort(keys)
    edges = np.flatnonzero(np.diff(np.diff(keys[order]) < 1e-5, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        run = np.sort(columns[order[start : stop + 1]])
        while len(run) > 1:
            same = np.abs(unit[:, run[0]] @ unit[:, run]) > 1 - 1e-12
            same[0] = True
            first[run[same]] = run[0]
            run = run[~same]
    return first


def midranks(A: Floats) -> Floats:
    """Ranks from 1 within each column, with ties averaged. NaN stays NaN."""
    rows = np.ascontiguousarray(A.T)
    order = np.argsort(rows, axis=1)
    ordered = np.take_along_axis(rows, order, axis=1)
    starts_run = np.ones(rows.shape, dtype=bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_run)
    sizes = np.diff(starts, append=rows.size)
    middles = np.repeat(starts % len(A) + (sizes + 1) / 2, sizes).reshape(rows.shape)
    ranks = np.empty(rows.shape)
    np.put_along_axis(ranks, order, np.where(np.isnan(ordered), np.nan, middles), axis=1)
    return ranks.T


def normal_scores(A: Floats) -> Floats:
    """Replace each column's observed values by the normal quantiles of their ranks."""
    return ndtri(midranks(A) / (np.count_nonzero(~np.isnan(A), axis=0) + 1))


def spreads(A: Floats) -> Floats:
    """Each column's standard deviation, or 1 if it has none."""
    varying, spread = ~is_constant(A), np.ones(A.shape[1])
    units = magnitudes(A)[varying]
    spread[varying] = np.nanstd(A[:, varying] / units, axis=0) * units
    return spread


def magnitudes(A: Floats) -> Floats:
    """A power of two near each column's largest value.

    Dividing by it is exact, and leaves numbers whose squares neither overflow nor vanish.
    """
    return np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(A), axis=0, initial=0.0))[1])
