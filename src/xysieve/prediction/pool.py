"""The predictors that the learners choose from, gathered in one pass over X.

They are held in single precision. That is all of X if it fits a fixed budget, and otherwise what
each fold ranks highest on its own training samples.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.memory import require_memory
from xysieve.design.data import Data
from xysieve.design.tails import Limits, beyond
from xysieve.prediction.folds import Responses
from xysieve.prediction.shortlist import Rater, shortlists
from xysieve.prediction.twins import clearly_related

POOL_CELLS = 2**26
_NARROWEST_POOL = 1500
_COLLINEAR = 1e-3  # the share of the variance in the weaker half of the principal components
_NEARLY_NONE = 1e-10, 1e-3  # variances of a component: above rounding, but lost in ridge's penalty
_CHEAP = 2**29  # multiplications
_TILE_CELLS = 2**18

# Reads X once. Each tile goes to the first function, which must pickle. Its columns' positions and
# its result go to the second. Then come the widths of a tile of numbers, and of packed calls.
Scan = Callable[[Callable[[Any], Any], Callable[[Indices, Any], None], int, int | None], None]
_Cells = tuple[Array, Indices, Indices]  # values, rows and samples


class Standard(NamedTuple):
    """How each predictor was standardised: (x − fill) / scale = row + explained · design."""

    fill: Floats
    scale: Floats  # infinite for one that holds nothing
    explained: Floats  # (k, c)
    limits: Floats  # (k, 3, 2)
    has_wild: Mask


class _Tile(NamedTuple):
    rows: Array
    excess: _Cells
    standard: Standard


@dataclass(frozen=True)
class Pool:
    """A row for each predictor: filled, clipped, less the covariates, and of norm one."""

    columns: Indices  # (k,) in X
    rows: Array  # (k, n) within the narrow limits
    excess: csr_array  # (k, n) what the wide limits add to that
    standard: Standard
    allowed: Mask | None  # (folds, k) which of them each fold chose, unless the pool is all of X
    collinear: bool = False  # as spectra are. The rows are then wide, and in double precision

    def wide(self, places: Indices) -> Array:
        """The rows at these places, of any shape, within their wide limits."""
        rows = self.rows[places.ravel()]
        excess = self.excess[places.ravel()].tocoo()
        rows[excess.coords] += excess.data
        return rows.reshape(*places.shape, rows.shape[1])

    def widened_if_collinear(self, responses: Responses) -> "Pool":
        """Where predictors nearly repeat each other, their small differences may hold the signal.

        Clipping one of them, or rounding, would swamp those.
        """
        design, varying = responses.design, np.flatnonzero(np.isfinite(self.standard.scale))
        k, df = len(varying), len(design) - design.shape[1]
        few = k < 0.75 * df and k * k * df < _CHEAP
        if not (
            _mostly_collinear(self.wide(varying[:: k // 256 + 1]), df)
            or (few and _acts_through_remainder(self.wide(varying), responses.folds[-1].Y, df))
        ):
            return self
        rows = self.rows.astype(float) + self.excess
        explained, norms = _to_unit_residuals(rows, design)
        standard = self.standard._replace(
            scale=self.standard.scale * norms,
            explained=self.standard.explained / norms[:, None] + explained,
            limits=self.standard.limits[:, [1, 1, 2]],
        )
        nothing = csr_array(rows.shape, dtype=np.float32)
        return Pool(self.columns, rows, nothing, standard, self.allowed, collinear=True)


def _mostly_collinear(rows: Array, df: int) -> bool:
    """Whether half of the principal components hold next to nothing, in some of the samples."""
    n = rows.shape[1]
    some = rows[:, :: n // 64 + 1]
    some = some[np.square(some).mean(axis=1) > 0.1 / n]  # the others' carriers were missed
    sizes = np.linalg.svd(some, compute_uv=False)[:df] ** 2
    return len(sizes) > 1 and sizes[(len(sizes) + 1) // 2 :].sum() < _COLLINEAR * sizes.sum()


def _acts_through_remainder(rows: Array, Y: Array, df: int) -> bool:
    """Whether a predictor is almost a combination of others, and what they leave of it shows in Y.

    A total and its main parts are an example.
    """
    rows = rows.astype(float)
    gram = rows @ rows.T
    if not (np.linalg.eigvalsh(gram) < _NEARLY_NONE[1]).any():
        return False
    sizes, vectors = np.linalg.eigh(gram)
    components, main = vectors.T @ rows, sizes >= _NEARLY_NONE[1]
    left = Y - components[main].T @ (components[main] @ Y / sizes[main, None])
    faint = components[~main & (sizes > _NEARLY_NONE[0])]
    return bool(clearly_related(faint, left, df - int(main.sum())).any())


def gather(data: Data, responses: Responses, scan: Scan, most: int | None) -> Pool:
    """The pool, from which no fold may use more than the `most` predictors."""
    room = max(POOL_CELLS // data.n, _NARROWEST_POOL)
    verdicts = data.filters.verdicts
    passing = np.arange(data.X.shape[1]) if verdicts is None else np.flatnonzero(verdicts == 0)
    width = max(_TILE_CELLS // data.n, 16)
    standardise = partial(_standardised, responses.order, responses.design.astype(np.float32))
    if len(passing) <= min(room, most or room):
        _require_room(len(passing), len(passing), data.n)
        pool = _Filling(passing, data.n)
        scan(standardise, pool.add, width, None)
        return pool.finished(None)

    count = min(most or room, room // 3)  # the folds agree on about half
    if too_many := len(passing) > room:
        count = min(count, len(passing) // 8)  # as these are read again
    _require_room(min(3 * count, len(passing)), count, data.n)
    rater = Rater.of(responses, partial(_rows, standardise), packs=too_many)
    ratings: list[Array] = []
    scan(rater.rate, lambda _, part: ratings.append(part), width, rater.packed_width)
    lists = [passing[places] for places in shortlists(ratings, count)]
    columns = np.unique(np.concatenate(lists))
    pool = _Filling(columns, data.n)
    for part in np.split(columns, range(16 * width, len(columns), 16 * width)):
        pool.add(part, standardise(data.X.take(part)))
    return pool.finished(np.array([np.isin(columns, own) for own in lists]))


def _require_room(pooled: int, in_a_fold: int, n: int) -> None:
    """For the pool, and for the three copies that a learner makes of what its fold may use."""
    cells = n * (pooled + 3 * min(in_a_fold, n))
    job = f"a model of {in_a_fold:,} predictors on {n:,} samples"
    require_memory(4 * cells, job, "allow it fewer with keep")


class _Filling:
    """A pool that is being filled, in the order of its columns."""

    def __init__(self, columns: Indices, n: int) -> None:
        self.columns, self.rows = columns, np.empty((len(columns), n), np.float32)
        self.excess: list[_Cells] = []
        self.standards: list[Standard] = []

    def add(self, columns: Indices, tile: _Tile) -> None:
        first = np.searchsorted(self.columns, columns[0])
        values, rows, samples = tile.excess
        self.rows[first : first + len(columns)] = tile.rows
        self.excess.append((values, first + rows, samples))
        self.standards.append(tile.standard)

    def finished(self, allowed: Mask | None) -> Pool:
        values, *places = map(np.concatenate, zip(*self.excess, strict=True))
        excess = coo_array((values, tuple(places)), self.rows.shape).tocsr()
        standard = Standard(*map(np.concatenate, zip(*self.standards, strict=True)))
        return Pool(self.columns, self.rows, excess, standard, allowed)


def _as_rows(block: Array, order: Indices) -> tuple[Array, Limits, Array]:
    """With their limits and medians. In single precision, unless offsets or units forbid it."""
    with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
        rows = block.astype(np.float32, copy=False).T.take(order, axis=1)
        limits, median = Limits.of(rows)
        offset = np.abs(median) > 1000 * (limits.narrow[1] - limits.narrow[0])
        if not (rows[offset] != block.T[offset][:, order]).any():
            return rows, limits, median
    rows = block.astype(float, copy=False).T.take(order, axis=1)
    return rows, *Limits.of(rows)


def _standardised(order: Indices, design: Array, block: Array) -> _Tile:
    values, limits, fill = _as_rows(block, order)
    (excess, odd, samples), mostly_missing, has_wild = _tame(values, limits, fill)
    width = limits.narrow[1] - limits.narrow[0]
    usable = (width > 0) & ~mostly_missing

    # In units of its width, any predictor suits single precision.
    values[~usable], fill[~usable], width[~usable] = 0, 0, 1
    values -= fill[:, None]
    values /= width[:, None]
    rows = values.astype(np.float32, copy=False)
    explained, norms = _to_unit_residuals(rows, design)

    scale = norms * width.astype(float)
    bounds = np.array(limits, float).transpose(2, 0, 1)
    standard = Standard(fill.astype(float), scale, explained, bounds, has_wild & usable)
    kept = (excess != 0) & usable[odd]
    sizes = (excess[kept] / scale[odd[kept]]).astype(np.float32)
    return _Tile(rows, (sizes, odd[kept], samples[kept]), standard)


def _tame(values: Array, limits: Limits, fill: Array) -> tuple[_Cells, Mask, Mask]:
    """Fill gaps and wild cells, and clip to the narrow limits, in place.

    Returns what the wide limits would add, the mostly missing rows, and those with a wild cell.
    """
    (k, n), (low, high) = values.shape, limits.narrow
    inside = (values >= low[:, None]) & (values <= high[:, None])
    rows, samples = np.divmod(np.flatnonzero(~inside), n)
    cells = values[rows, samples]
    wild = beyond(cells, limits.wild.take(rows, axis=1))
    gaps = np.isnan(cells) | wild
    missing, wilds = (np.bincount(rows[x], minlength=k) for x in (gaps, wild))
    values[rows, samples] = np.where(gaps, fill[rows], np.clip(cells, low[rows], high[rows]))
    rows, samples = rows[~gaps], samples[~gaps]
    excess = np.clip(cells[~gaps], *limits.wide[:, rows]) - values[rows, samples]
    return (excess, rows, samples), 2 * missing > n, wilds > 0


def _to_unit_residuals(rows: Array, design: Array) -> tuple[Array, Array]:
    """Remove the design and scale to norm one, in place. A row that it explains becomes zero.

    Returns what was removed, in the new units, and the divisors.
    """
    explained = rows @ design
    rows -= explained @ design.T if design.shape[1] > 1 else explained * design[0]
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    norms[norms < 1e-4 * np.linalg.norm(explained, axis=1) + 1e-6] = np.inf
    rows *= 1 / norms[:, None]
    return explained / norms[:, None], norms


def _rows(standardise: Callable[[Array], _Tile], block: Array) -> Array:
    return standardise(block).rows
