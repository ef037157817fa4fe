"""Predictors as the omnibus test sees them, and their correlations given the covariates."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.linalg import column_dots
from xysieve.design.gaps import fit_observed
from xysieve.screening.kernels.products import times_table
from xysieve.screening.kernels.saddlepoint import Histograms

# A predictor counts as constant when the covariates leave less than this share of its variance.
EXPLAINED = 1e-11


class Shape(NamedTuple):
    """How far some variables are from normal ones. Both measures are zero for those."""

    skewness: Floats  # squared
    kurtosis: Floats  # in excess of 3, if at all

    @classmethod
    def of(cls, powers: Floats, n: int) -> "Shape":
        """From the sums of the second, third and fourth powers of n centred values."""
        second, third, fourth = powers
        second = np.maximum(second, 1e-90)
        scale = n / second**2
        return cls(scale * third**2 / second, np.maximum(scale * fourth - 3, 0))

    @classmethod
    def beyond_chance(
        cls, unit: Floats, observed: Array | None = None, most_by_chance: float = np.inf
    ) -> "Shape":
        """Of centred columns of norm one, less what a normal sample could show by chance.

        A squared skewness above `most_by_chance` counts however few the samples are.
        """
        n, squares = len(unit) if observed is None else observed, unit**2
        third = column_dots(squares, unit)
        fourth = column_dots(squares, squares)
        skewness, kurtosis = n * third**2, n * fourth - 3
        is_skewed = skewness > np.minimum(72 / n, most_by_chance)
        return cls(skewness * is_skewed, kurtosis * (kurtosis > 4 * np.sqrt(24 / n)))


class Scaled(Protocol):
    """w predictors on n samples: centred, and zero at their gaps."""

    @property
    def powers(self) -> Floats:
        """The sums of their second, third and fourth powers, (3, w)."""

    @property
    def gaps(self) -> csr_array | None:
        """(w, n) with a one at each gap, if there is any."""

    def products(self, table: Floats, squared: bool = False) -> Floats:
        """Σᵢ xᵢ·tableᵢ, or with xᵢ², for a table of shape (n, k)."""

    def histograms(self, which: Indices) -> Histograms: ...

    def written_out(self, which: Indices) -> "ScaledRows":
        """Some of them in floats."""


@dataclass(frozen=True)
class ScaledRows:
    """`Scaled` predictors in floats, one to a row."""

    rows: Floats
    powers: Floats
    gaps: csr_array | None = None

    @classmethod
    def of(cls, rows: Floats) -> "ScaledRows":
        """From centred rows."""
        squares = rows**2
        powers = [np.einsum("ij,ij->i", rows, other) for other in (rows, squares, rows * squares)]
        return cls(rows, np.array(powers))

    def products(self, table: Floats, squared: bool = False) -> Floats:
        return times_table(self.rows**2 if squared else self.rows, table)

    def histograms(self, which: Indices) -> Histograms:
        return Histograms.of(self.rows[which])

    def written_out(self, which: Indices) -> "ScaledRows":
        gaps = None if self.gaps is None else self.gaps[which]
        return ScaledRows(self.rows[which], self.powers[:, which], gaps)

    def residuals(self, design: Floats) -> Floats:
        """What an orthonormal design leaves of each row's observed cells."""
        rows = self.rows
        if self.gaps is not None:
            rows = rows + fit_observed(design, self.gaps, rows @ design)[0]
        return rows - rows @ design @ design.T


class Projection(NamedTuple):
    """Each predictor's residual, of norm one, against fixed directions."""

    correlations: Floats  # (w, directions)
    left: Floats  # (w,) the share of its variance that the covariates leave
    varies: Mask
    shape: Shape


def project(x: Scaled, design: Floats, table: Floats) -> Projection:
    """`table` holds an orthonormal `design`, and then directions that are orthogonal to it."""
    c, products = design.shape[1], x.products(table)
    if x.gaps is None:
        explained = np.einsum("ij,ij->i", products[:, :c], products[:, :c])
    else:
        fits, explained = fit_observed(design, x.gaps, products[:, :c])
        products[:, c:] += fits @ np.ascontiguousarray(table[:, c:])
    squares = x.powers[0] - explained
    varies = squares > EXPLAINED * x.powers[0]
    products *= 1 / np.sqrt(np.where(varies, squares, np.inf))[:, None]
    left = np.where(varies, squares / x.powers[0], 1.0)
    return Projection(products[:, c:], left, varies, Shape.of(x.powers, len(design)))
