"""The responses as each fold sees them: less a fit of the covariates to its training samples.

From here on the samples are sorted by fold, so that those held out are a slice. New samples may
or may not have relatives among the training ones, so a study of families has folds of both kinds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.linalg import spreads
from xysieve.design.data import Data
from xysieve.design.tails import Limits, beyond
from xysieve.prediction.gaps import shrunk_fits

_CELLS_AT_ONCE = 2**21
_MOST_FAMILIES = 0.9  # for each individual: with more, parting them changes next to nothing

Rows = slice | Indices


@dataclass(frozen=True)
class Fold:
    """Training samples, and those held out. The final fit is a fold that holds out none."""

    number: int
    held: Rows
    basis: Array  # (training, c) orthonormal, for a constant and the covariates
    onward: Array  # (held out, c) the same combinations of them
    Y: Array  # (training, q) what they leave of the responses; zero in a gap
    gaps: Mask  # (training, q)
    baseline: Array  # (held out, q) what they predict

    @classmethod
    def of(cls, number: int, held: Rows, design: Floats, Y: Array) -> Self:
        left, sizes, right = np.linalg.svd(np.delete(design, held, axis=0), full_matrices=False)
        spanned = sizes > 1e-6  # a rare level may lie wholly among those held out
        basis: Array = left[:, spanned].astype(np.float32)
        onward = (design[held] @ right[spanned].T / sizes[spanned]).astype(np.float32)
        training = np.delete(Y, held, axis=0)
        gaps, training = np.isnan(training), np.nan_to_num(training)
        (fit,) = shrunk_fits(basis, np.ones_like(basis[:1]), training, gaps)
        residuals = np.where(gaps, 0, training - basis @ fit)
        return cls(number, held, basis, onward, residuals, gaps, onward @ fit)

    def split(self, rows: Array) -> tuple[Array, Array]:
        """Variables (..., n) on the training samples and on the others, less the covariates."""
        training = np.delete(rows, self.held, axis=-1)
        fit = np.tensordot(training, self.basis, 1)
        training -= np.tensordot(fit, self.basis.T, 1)
        return training, rows[..., self.held] - np.tensordot(fit, self.onward.T, 1)


class Products(NamedTuple):
    """Cross-products of some responses with predictors, each (responses, predictors)."""

    fold: int
    responses: slice
    training: Array
    held_out: Array


@dataclass(frozen=True)
class Contrasts:
    """What gives every fold's cross-products for the price of two: the total less the fold's."""

    total: Array  # (q, n) each response less the covariates, of norm one
    held_out: list[tuple[Rows, Array]]  # the same less each fold's fit, where it holds out

    @classmethod
    def of(cls, folds: list[Fold]) -> Self:
        Y = folds[-1].Y / np.maximum(np.linalg.norm(folds[-1].Y, axis=0), 1e-3)
        return cls(Y.T.copy(), [(fold.held, fold.split(Y.T)[1]) for fold in folds])

    def with_rows(self, rows: Array) -> Iterator[Products]:
        """Of predictors (k, n) from which the covariates were removed on all samples.

        That spares each fold a fit of its own to them, and is exact.
        """
        count = max(_CELLS_AT_ONCE // max(len(rows), 1), 64)
        for first in range(0, len(self.total), count):
            some = slice(first, first + count)
            total = self.total[some] @ rows.T
            for fold, (held, Y) in enumerate(self.held_out):
                held_out = Y[some] @ rows[:, held].T
                yield Products(fold, some, total - held_out, held_out)


@dataclass(frozen=True)
class Responses:
    """The responses in units of their standard deviations, with the samples sorted by fold."""

    order: Indices
    design: Floats  # (n, c) orthonormal, for a constant and the covariates
    folds: list[Fold]  # first those that keep families whole, and last the final fit
    whole: int  # how many keep them whole
    judged: Array  # (n, q) what the folds are to predict: NaN for a gap or a wild cell
    tamed: Floats  # (n, q) what they learn from, in Y's own units and order: clipped as well
    units: Floats  # (q,)
    wild: Indices  # the responses that have a wild cell

    @classmethod
    def of(cls, data: Data, count: int) -> Self:
        held_out = [rows for _, rows in data.resampler.folds(count)]
        order, ends = np.concatenate(held_out), np.cumsum([0, *map(len, held_out)])
        design = np.column_stack([np.full(data.n, data.n**-0.5), data.adjustment.basis[order]])
        places = np.argsort(order)
        parting = [places[rows] for rows in _parting_families(data, count)]
        each: list[Rows] = [*map(slice, ends, ends[1:]), *parting, slice(0, 0)]
        spared = np.zeros(data.Y.shape, bool)
        return cls._limited(data.Y, spared, order, design, each, len(held_out))

    def sparing(self, Y: Floats, cells: Mask) -> Self:
        """In the same folds, but with no limit on these cells of Y."""
        each = [fold.held for fold in self.folds]
        return self._limited(Y, cells, self.order, self.design, each, self.whole)

    @classmethod
    def _limited(
        cls, Y: Floats, spared: Mask, order: Indices, design: Floats, each: list[Rows], whole: int
    ) -> Self:
        limits, median = Limits.of(Y.T)
        wild = beyond(Y, limits.wild) & ~spared
        sound = np.where(wild, np.nan, Y)
        tamed = np.where(spared, Y, np.clip(sound, *limits.wide))
        units = spreads(sound[order])
        judged, learnt = (((x[order] - median) / units).astype(np.float32) for x in (sound, tamed))
        folds = [Fold.of(number, held, design, learnt) for number, held in enumerate(each)]
        with_wild = np.flatnonzero(wild.any(axis=0))
        return cls(order, design, folds, whole, judged, tamed, units, with_wild)


def _parting_families(data: Data, count: int) -> list[Indices]:
    """What folds hold out that keep only subjects whole. There are none if relatives are rare."""
    subjects, groups = data.adjustment.subjects, data.resampler.groups
    individuals = len(subjects.sizes) if subjects else data.n
    if groups is None or len(np.unique(groups)) > _MOST_FAMILIES * individuals:
        return []
    by_subject = replace(data.resampler, groups=subjects.codes if subjects else None)
    return [rows for _, rows in by_subject.folds(count)]
