"""Allele counts, packed or not, and what the covariates leave of their products with traits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.jit import jit
from xysieve.core.linalg import is_constant
from xysieve.core.packed.calls import Calls
from xysieve.design.gaps import sparse_gaps
from xysieve.screening.engine.packed import ScaledCalls
from xysieve.screening.engine.scaled import Scaled, ScaledRows

_LEAST_LEFT = 1e-9  # of a sum of squares: any less is rounding error


@dataclass(frozen=True)
class Variants:
    """w variants on n samples."""

    block: Array | Calls  # (n, w)
    centred: Scaled
    observed: Array  # (w,)
    means: Floats

    @classmethod
    def of(cls, block: Array | Calls) -> "Variants":
        if isinstance(block, Calls):
            values = block.centred()
            squares = block.counts * values**2
            powers = np.array([squares, squares * values, squares * values**2]) @ np.ones(4)
            centred = ScaledCalls(block, values, powers, block.gaps())
            return cls(block, centred, block.observed, -values[:, 0])
        rows = np.array(block.T, np.float64, order="C")
        gaps, constant = np.isnan(rows), is_constant(rows.T)
        observed, rows[gaps] = len(block) - np.count_nonzero(gaps, axis=1), 0
        means = rows.sum(axis=1) / np.maximum(observed, 1)
        rows -= means[:, None]
        rows[gaps] = rows[constant] = 0
        powers = ScaledRows.of(rows).powers
        sparse = sparse_gaps(gaps) if gaps.any() else None
        return cls(block, ScaledRows(rows, powers, sparse), observed, means)

    def counts(self, variant: int) -> Floats:
        """One variant's allele counts, with NaN at its gaps."""
        if not isinstance(self.block, Calls):
            return self.block[:, variant].astype(np.float64)
        levels = np.empty((self.block.shape[0], 1), np.uint8)
        self.block[:, variant : variant + 1].write_levels(np.arange(4)[None], levels)
        return np.array([0, 1, 2, np.nan])[levels[:, 0]]


class Sums(NamedTuple):
    """Of a variant x and a trait y, once the covariates are fitted where x is observed."""

    xx: Floats  # (w,)
    xy: Floats  # (w, q)
    yy: Floats  # (w, q) or, if the same for all variants, (1, q)
    df: Array  # (w,) the samples, less the dimensions of the covariates among them
    varies: Mask  # (w,) whether anything is left of x


@dataclass(frozen=True)
class Traits:
    """What the covariates leave of some traits, by least squares that may be weighted."""

    table: Floats  # (n, c + q) an orthonormal design, and then residuals of norm one
    c: int
    weights: Floats | None  # (n, 1) the table holds their square roots as factors
    weighted: Floats  # the table with the other such factor, which is the variant's

    @classmethod
    def of(cls, design: Floats, unit: Floats, weights: Floats | None = None) -> "Traits":
        table = np.ascontiguousarray(np.hstack([design, unit]))
        weighted = table if weights is None else table * np.sqrt(weights)
        return cls(table, design.shape[1], weights, weighted)

    @property
    def design(self) -> Floats:
        return self.table[:, : self.c]

    @property
    def unit(self) -> Floats:
        return self.table[:, self.c :]

    def sums(self, variants: Variants) -> Sums:
        x, c = variants.centred, self.c
        products = np.ascontiguousarray(x.products(self.weighted))
        total = x.powers[0] if self.weights is None else x.products(self.weights, True)[:, 0]
        df, xy = variants.observed.astype(np.int64), products[:, c:]
        if x.gaps is None:
            xx = total - np.einsum("ij,ij->i", products[:, :c], products[:, :c])
            yy, df = np.ones((1, xy.shape[1])), df - c
        else:
            xx, yy = total.copy(), np.ones((len(xy), xy.shape[1]))
            starts = x.gaps.indptr.astype(np.intp)
            samples = x.gaps.indices.astype(np.intp)
            _fit_covariates(self.table, c, starts, samples, products, xx, yy, df)
        return Sums(xx, xy, yy, df, (xx > _LEAST_LEFT * total) & (x.powers[0] > 0))


@jit
def _fit_covariates(
    table: Floats,
    c: int,
    starts: Indices,
    samples: Indices,
    products: Floats,
    xx: Floats,
    yy: Floats,
    df: Array,
) -> None:
    """Take the design out of each variant's `products`, `xx`, `yy` and `df`, in place.

    The design's products with the table are those of an identity matrix, less the share of the
    variant's gaps. Gaussian elimination then removes one covariate at a time, and skips any that
    the observed samples do not span.
    """
    width = table.shape[1]
    cross = np.empty((c, width))
    for k in range(len(products)):
        x, y = products[k], yy[k]
        for a in range(c):
            for b in range(width):
                cross[a, b] = a == b
        for i in samples[starts[k] : starts[k + 1]]:
            for a in range(c):
                _subtract(cross[a], table[i, a], table[i])
            for j in range(len(y)):
                y[j] -= table[i, c + j] ** 2
        for a in range(c):
            row, pivot = cross[a], cross[a, a]
            if pivot > _LEAST_LEFT:
                df[k] -= 1
                xx[k] -= x[a] ** 2 / pivot
                for j in range(len(y)):
                    y[j] -= row[c + j] ** 2 / pivot
                _subtract(x, x[a] / pivot, row)
                for b in range(a + 1, c):
                    _subtract(cross[b], row[b] / pivot, row)


@jit
def _subtract(target: Floats, factor: float, row: Floats) -> None:
    for b in range(len(target)):
        target[b] -= factor * row[b]
