"""Tests of a predictor against each of many single columns, and the best of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, gammaln, ndtri_exp

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.linalg import cells_where
from xysieve.screening.engine.scaled import Projection, Scaled, Shape
from xysieve.screening.kernels.saddlepoint import Histograms, log_tails
from xysieve.screening.null.analytic import log_r2_tail, sidak
from xysieve.screening.null.curve import Curve
from xysieve.screening.null.orders import log_orders
from xysieve.screening.statistics.base import PAIR
from xysieve.screening.statistics.overlap import Overlap

Cells = tuple[Indices, Indices] | slice
ALL = slice(None)
_SKEWED = 1.0  # a squared skewness that normal scores seldom reach unless they are tied


@dataclass(frozen=True)
class Columns:
    """Residuals of norm one, (n, q), with zero at their gaps."""

    unit: Floats
    df: int  # the dimensions that they lie in
    shape: Shape
    most: Floats  # (q,) the correlation whose p-value is that of one order of the values among all
    overlap: Overlap
    observed: Floats  # (q,) the share of the samples that each has

    @classmethod
    def of(cls, unit: Floats, design: Floats, df: int, gaps: Mask | None = None) -> "Columns":
        n, q = unit.shape
        orders, counts = np.full(q, gammaln(n + 1)), np.full(q, n)
        if gaps is not None:
            orders = log_orders(np.where(gaps, np.nan, unit))
            counts = np.maximum(n - gaps.sum(axis=0), 1)
        shape, most = Shape.beyond_chance(unit, counts, _SKEWED), _critical(np.exp(-orders), df)
        return cls(unit, df, shape, most, Overlap.of(unit, design, gaps), counts / n)

    def critical(self, p: float) -> float:
        """A correlation just below that with this p-value."""
        return (1 - 1e-9) * float(_critical(p, self.df))

    def log_p_of_best(self, sizes: Floats) -> Floats:
        """The t test with Šidák's correction, from a table of all but its leading term."""
        closeness = -np.log1p(-np.minimum(sizes**2, 1 - 1e-16))
        log_p = self._tail(np.sqrt(closeness)) - (self.df - 1) / 2 * closeness
        return sidak(log_p, self.unit.shape[1])

    @cached_property
    def _tail(self) -> Curve:
        def rest(root: Floats) -> Floats:
            return log_r2_tail(-np.expm1(-(root**2)), 1, self.df) + (self.df - 1) / 2 * root**2

        return Curve.of(rest, 0, self.df**-0.5, 5)

    @cached_property
    def contending(self) -> float:
        """A smaller correlation is no evidence, even if it is a predictor's best."""
        return self.critical(min(0.7 / self.unit.shape[1], 0.1))

    @cached_property
    def heavy(self) -> bool:
        return bool(np.any(self.shape))

    @cached_property
    def histograms(self) -> Histograms:
        return Histograms.of(self.unit.T)

    def discounted(
        self, sizes: Floats, r: Floats, cells: tuple[Indices, Indices], x: Scaled, fit: Projection
    ) -> Floats:
        """The sizes of some correlations, less what heavy tails on both sides would explain."""
        (rows, columns), n, sizes = cells, len(self.unit), sizes.copy()
        of_x, of_y = Shape(*(v[rows] for v in fit.shape)), Shape(*(v[columns] for v in self.shape))
        if (heavy := _strained(of_x, of_y, n)).any():
            which, places = np.unique(rows[heavy], return_inverse=True)
            # The tail is that of the sum as it stands, with no credit for covariates or gaps.
            scale = np.sqrt(self.df * fit.left[rows[heavy]])
            z = scale * np.clip(r, -sizes, sizes)[heavy]
            log_p = log_tails(z, places, columns[heavy], x.histograms(which), self.histograms, n)
            normal = -ndtri_exp(np.minimum(log_p, 0) - np.log(2))
            sizes[heavy] = np.fmin(sizes[heavy], normal / scale)
        return sizes


class Comparison:
    """Some predictors against the columns. Matrices are (w, q)."""

    def __init__(self, columns: Columns, r: Array, x: Scaled, fit: Projection) -> None:
        self.columns, self.x, self.fit, self.plain = columns, x, fit, r
        self.shared = columns.overlap.shared(r, x, fit, columns.df)
        if self.shared is None:
            self._correlations, self.sizes = r, np.abs(r)
        else:  # the sizes that would have the same p-values on all samples
            self._correlations, df, _ = self.shared
            most = 2 * gammaln(np.maximum(df, 0) + 2)  # for one order of the values among all
            deviance = np.minimum(deviance_of(self._correlations, df), most)
            self.sizes = size_of(deviance, columns.df)
        self.undiscounted = np.ones(r.shape, bool) if columns.heavy else None

    def correlations(self, cells: Cells = ALL) -> Floats:
        return self._correlations[cells]

    def strengths(self, cells: tuple[Indices, Indices]) -> Floats:
        return np.minimum(self.sizes[cells], self.columns.most[cells[1]])

    def best(self) -> tuple[Floats, Indices]:
        """Each predictor's greatest strength, and its column."""
        self._discount(self.columns.contending)
        column = self.sizes.argmax(axis=1)
        return self.strengths((np.arange(len(column)), column)), column

    def pairs(self, least: float) -> Array:
        """Those of more than the `least` strength."""
        self._discount(least)
        cells = cells_where(self.sizes > least)
        pairs = np.empty(len(cells[0]), PAIR)
        pairs["predictor"], pairs["response"] = cells
        pairs["correlation"] = self.correlations(cells)
        pairs["strength"] = self.strengths(cells)
        return pairs

    def _discount(self, least: float) -> None:
        """Allow for heavy tails in the `sizes` above `least`."""
        if self.undiscounted is not None:
            cells = cells_where(self.undiscounted & (self.sizes > least))
            self.undiscounted[cells] = False
            found = self.sizes[cells].astype(float), self.plain[cells]
            self.sizes[cells] = self.columns.discounted(*found, cells, self.x, self.fit)


def deviance_of(r: Floats, df: Floats | int) -> Floats:
    """−(df − 1.5)·log(1 − r²), which is very nearly χ²₁ at any df."""
    return np.minimum(1.5 - df, 0) * np.log1p(-np.minimum(r**2, 1 - 1e-15))


def size_of(deviance: Floats, df: int) -> Floats:
    """The size of the correlation that has this deviance."""
    return np.sqrt(-np.expm1(deviance / (1.5 - df)))


def _critical(p: Floats | float, df: int) -> Floats:
    return np.sqrt(1 - betaincinv((df - 1) / 2, 0.5, p))


def _strained(x: Shape, y: Shape, n: int) -> Mask:
    """Whether Edgeworth's terms change the tail at z = 5.5 by a tenth: z⁶/72 and z⁴/24."""
    return 384 * x.skewness * y.skewness + 38 * x.kurtosis * y.kurtosis > 0.1 * n
