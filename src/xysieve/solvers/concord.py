"""CONCORD (Khare, Oh and Rajaratnam): a sparse graph of partial correlations.

With S the correlation matrix of the columns, it minimises over symmetric Ω

    −Σᵢ log ωᵢᵢ + ½ tr(ΩSΩ) + α Σ_{i≠j} |ωᵢⱼ|.

Coordinate descent runs on a working set of edges, and one matrix product, taken in blocks, finds
the edges that are missing from it. No q × q matrix is formed. The optimality residual is the
largest distance of an entry's gradient from its subdifferential.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.jit import jit_sums
from xysieve.core.linalg import unit_columns
from xysieve.core.threads import single_blas_thread
from xysieve.solvers.checks import check_limits, check_positive, warn_unless_converged

_BLOCK = 128
_PATIENCE = 3  # penalties past the best BIC after which the path ends


@dataclass(frozen=True)
class ConcordFit:
    """The minimiser at one penalty, as a diagonal and a list of edges."""

    alpha: float
    diagonal: Floats  # (q,)
    edges: Indices  # (e, 2) with the smaller position first
    values: Floats  # (e,) nonzero
    unexplained: Floats  # (q,) the share of each column's variance that its neighbours leave
    residual: float
    n_iter: int

    def omega(self) -> Floats:
        """The minimiser as a dense matrix. It is not a precision matrix."""
        omega = np.diag(self.diagonal)
        first, second = self.edges.T
        omega[first, second] = omega[second, first] = self.values
        return omega

    def bic(self, df: int) -> float:
        """df·Σ log RSSᵢ + log(df)·(nonzero off-diagonal entries)."""
        return float(df * np.log(self.unexplained).sum() + np.log(df) * 2 * len(self.values))


class _Solver:
    """The state that one penalty hands on to the next."""

    def __init__(self, R: Floats) -> None:
        unit = unit_columns(R)
        if len(unit) > unit.shape[1]:
            unit = np.asarray(np.linalg.qr(unit, mode="r"))
        self.columns = np.array(unit.T, order="C")  # (q, n), whose Gram matrix is S
        self.constant = np.count_nonzero(self.columns, axis=1) == 0
        self.image = self.columns.copy()  # Ω @ columns
        self.diagonal = np.ones(len(self.columns))
        self.edges = np.empty((0, 2), dtype=np.intp)
        self.values = np.empty(0)
        self.rng = np.random.default_rng(0)

    def start_from(self, fit: ConcordFit) -> None:
        kept = ~self.constant[fit.edges].any(axis=1)
        self.edges, self.values = fit.edges[kept], fit.values[kept]
        self.diagonal = np.where(self.constant, 1.0, fit.diagonal)
        upper = coo_array((self.values, self.edges.T), shape=(len(self.columns),) * 2)
        self.image = self.diagonal[:, None] * self.columns + (upper + upper.T) @ self.columns

    def largest_penalty(self) -> float:
        """The smallest α that gives no edge: the largest absolute correlation."""
        return max(float(np.abs(block).max()) for _, block in self._gradient_blocks()) / 2

    def solve(self, alpha: float, tol: float, max_iter: int) -> ConcordFit:
        sweeps, target = 0, tol / 4
        while True:
            residual, missing = self._check(alpha, tol)
            if residual <= tol or sweeps >= max_iter:
                break
            self._renew_working_set(missing)
            # While many edges are still arriving, precision is wasted.
            rough = len(missing) > 0.2 * len(self.edges) and sweeps > 0
            sweeps += self._descend(
                alpha, max(target, residual / 30) if rough else target, max_iter - sweeps
            )
            target /= 1 if len(missing) else 3
        kept = self.values != 0
        unexplained = np.einsum("ij,ij->i", self.image, self.image) / self.diagonal**2
        unexplained[self.constant] = 1.0
        graph = self.diagonal.copy(), self.edges[kept], self.values[kept]
        return ConcordFit(float(alpha), *graph, unexplained, residual, sweeps)

    def _descend(self, alpha: float, tol: float, max_iter: int) -> int:
        """Sweep over the working set, shuffled, until no entry moves by more than `tol`."""
        state = (self.columns, self.image, self.diagonal, self.edges, self.values)
        for sweep in range(max_iter):
            if _sweep(*state, self.rng.permutation(len(self.values)), float(alpha)) <= tol:
                return sweep + 1
        return max_iter

    def _gradient_blocks(self) -> Iterator[tuple[int, Floats]]:
        """Blocks of rows of SΩ + ΩS above the diagonal, each from the column of its first row."""
        if self.values.any() or np.any(self.diagonal != 1):
            left = np.hstack([self.columns, self.image])
            right = np.hstack([self.image, self.columns])
        else:  # Ω is the identity
            left, right = 2 * self.columns, self.columns
        for start in range(0, len(left), _BLOCK):
            block = left[start : start + _BLOCK] @ right[start:].T
            block[:, :_BLOCK] = np.triu(block[:, :_BLOCK], 1)
            yield start, block

    def _check(self, alpha: float, tol: float) -> tuple[float, Indices]:
        """The optimality residual, and the absent edges that most want to enter."""
        slope = np.einsum("ij,ij->i", self.columns, self.image) - 1 / self.diagonal
        residual = np.abs(slope[~self.constant]).max(initial=0.0)
        edges, values = self.edges[self.values != 0], self.values[self.values != 0]
        missing = []
        for start, block in self._gradient_blocks():
            here = slice(*np.searchsorted(edges[:, 0], [start, start + _BLOCK]))
            cells = tuple((edges[here] - start).T)
            slope = block[cells] / 2 + alpha * np.sign(values[here])
            block[cells] = 0.0
            np.abs(block, out=block)
            residual = max(residual, np.abs(slope).max(initial=0.0), block.max() / 2 - alpha)
            wanted = np.flatnonzero(block > 2 * alpha + tol)
            room = 8 * len(block) + len(slope)
            if len(wanted) > room:
                wanted = wanted[np.argpartition(block.ravel()[wanted], -room)[-room:]]
            missing.append(start + np.column_stack(np.divmod(wanted, block.shape[1])))
        return float(residual), np.concatenate(missing)

    def _renew_working_set(self, missing: Indices) -> None:
        kept = self.values != 0
        edges = np.concatenate([self.edges[kept], missing])
        order = np.argsort(edges[:, 0] * len(self.columns) + edges[:, 1])
        self.edges = edges[order]
        self.values = np.append(self.values[kept], np.zeros(len(missing)))[order]


def concord_path(
    R: Floats,
    alphas: Iterable[float] | None = None,
    *,
    start: ConcordFit | None = None,
    tol: float = 1e-4,
    max_iter: int = 10_000,
) -> Iterator[ConcordFit]:
    """Yield the minimiser for the columns of R (n, q) at each penalty, starting from the last.

    By default the penalties fall in 30 steps from the largest absolute correlation to 1% of it.
    A constant column has no edge, and ωᵢᵢ = 1.
    """
    check_limits(tol, max_iter)
    with single_blas_thread():
        solver = _Solver(R)
        if alphas is None:
            alphas = (solver.largest_penalty() or 1.0) * np.geomspace(1.0, 0.01, 30)
        if start is not None:
            solver.start_from(start)
    for alpha in alphas:
        check_positive("alpha", alpha, or_zero=True)
        if alpha == 0 and np.linalg.matrix_rank(solver.columns) < np.sum(~solver.constant):
            raise InputError("alpha=0 has no solution when the columns are collinear: raise alpha")
        with single_blas_thread():
            fit = solver.solve(alpha, tol, max_iter)
        warn_unless_converged("CONCORD", fit.residual, tol)
        yield fit


def solve_concord(
    R: Floats,
    alpha: float,
    *,
    start: ConcordFit | None = None,
    tol: float = 1e-4,
    max_iter: int = 10_000,
) -> ConcordFit:
    """The minimiser for the columns of R (n, q) at one penalty."""
    return next(concord_path(R, [alpha], start=start, tol=tol, max_iter=max_iter))


def tune_concord(
    R: Floats, df: int, *, tol: float = 1e-4, max_iter: int = 10_000
) -> tuple[ConcordFit, Floats, Floats]:
    """The fit with the least BIC on the default path, and the penalties tried with their BICs.

    `df` is the degrees of freedom of R's columns. The first edges are shrunk so much that BIC
    often rises before it falls, so the path ends only once it is past its best and has as many
    edges as columns. It also ends at df/2 neighbours a column, where fits begin to interpolate.
    """
    fits: list[ConcordFit] = []
    bics: list[float] = []
    for fit in concord_path(R, tol=tol, max_iter=max_iter):
        if fits and 2 * len(fit.values) > R.shape[1] * df / 2:
            break
        fits.append(fit)
        bics.append(fit.bic(df))
        if len(fit.values) >= R.shape[1] and len(bics) - 1 - np.argmin(bics) >= _PATIENCE:
            break
    return fits[np.argmin(bics)], np.array([fit.alpha for fit in fits]), np.array(bics)


@jit_sums
def _sweep(
    columns: Floats,
    image: Floats,
    diagonal: Floats,
    edges: Indices,
    values: Floats,
    order: Indices,
    alpha: float,
) -> float:
    """Minimise over each edge in turn, then over the diagonal. Returns the largest step."""
    q, n = columns.shape
    largest = 0.0
    for e in order:
        i, j = edges[e, 0], edges[e, 1]
        slope = 0.0
        for t in range(n):
            slope += columns[i, t] * image[j, t] + columns[j, t] * image[i, t]
        free = values[e] - slope / 2
        value = np.sign(free) * max(abs(free) - alpha, 0.0)
        step = value - values[e]
        if step != 0:
            values[e] = value
            largest = max(largest, abs(step))
            for t in range(n):
                image[i, t] += step * columns[j, t]
            for t in range(n):
                image[j, t] += step * columns[i, t]
    for i in range(q):
        slope = norm = 0.0
        for t in range(n):
            slope += columns[i, t] * image[i, t]
            norm += columns[i, t] * columns[i, t]
        if norm > 0:
            others = slope - diagonal[i]
            step = (np.sqrt(others * others + 4) - others) / 2 - diagonal[i]
            diagonal[i] += step
            largest = max(largest, abs(step))
            for t in range(n):
                image[i, t] += step * columns[i, t]
    return largest
