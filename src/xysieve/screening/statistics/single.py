"""Tests of a predictor against each of many single columns, and the best of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, gammaln, ndtri_exp

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.design.gaps import gap_patterns
from xysieve.screening.engine.scaled import Projection, Scaled, Shape
from xysieve.screening.kernels.saddlepoint import Histograms, log_tails
from xysieve.screening.null.analytic import log_r2_tail, sidak
from xysieve.screening.statistics.base import PAIR

Cells = tuple[Indices, Indices] | slice
ALL = slice(None)

_MANY_GAPS = 0.05  # from this share on, a response is tested on its own samples
_CONFOUNDED = 0.1  # unless covariates explain so much of the predictor, beyond chance


@dataclass(frozen=True)
class Columns:
    """Residuals of norm one, (n, q), with zero at their gaps."""

    unit: Floats
    design: Floats  # (n, 1 + c) of which they are the residuals
    df: int  # the dimensions that they lie in
    shape: Shape
    most: Floats  # (q,) the correlation whose p-value is that of one order of the values among all
    samples: Floats  # (n, patterns) ones where the columns with many gaps were measured
    pattern: Indices  # (q,) each column's place in `samples`, or −1
    observed: Floats  # (q,) the share of the samples that each has

    @classmethod
    def of(cls, unit: Floats, design: Floats, df: int, gaps: Mask | None = None) -> "Columns":
        n, q = unit.shape
        pattern, samples = np.full(q, -1), list[Floats]([np.empty((n, 0))])
        if gaps is not None and len(gappy := np.flatnonzero(gaps.mean(axis=0) > _MANY_GAPS)):
            for place, (rows, columns) in enumerate(gap_patterns(~gaps, gappy)):
                pattern[columns] = place
                samples.append(rows[:, None].astype(float))
        orders = np.full(q, gammaln(n + 1)) if gaps is None else _log_arrangements(unit, gaps)
        most = _critical(np.exp(-orders), df)
        counts = np.full(q, n) if gaps is None else np.maximum(n - gaps.sum(axis=0), 1)
        shape = Shape.beyond_chance(unit, counts)
        return cls(unit, design, df, shape, most, np.hstack(samples), pattern, counts / n)

    def on_all_samples(self) -> "Columns":
        """With every gap as a zero residual, however many there are."""
        return replace(self, samples=self.samples[:, :0], shape=Shape.beyond_chance(self.unit))

    def on_shared_samples(self, r: Floats, x: Scaled, fit: Projection) -> tuple[Floats, Floats]:
        """Each pair's correlation on the samples that have both, and one on all with its p-value.

        `r` is the correlation when gaps count as zero residuals.
        """
        if x.gaps is None and not self.samples.size:
            return r, r
        n, df, shared = len(self.unit), np.full(r.shape, float(self.df)), r.copy()
        if x.gaps is not None:
            missing = np.diff(x.gaps.indptr)[:, None]
            df -= missing * ((self.df + self.design.shape[1]) / n)  # less than one within subjects
            sums, squares = np.hsplit(x.gaps @ self._deleted, 2)
            left = 1 - squares - sums**2 / (n - missing)
            shared /= np.sqrt(np.where(left > 1e-6, left, np.inf))
        if self.samples.size:
            counts = self.samples.sum(axis=0) - (0 if x.gaps is None else x.gaps @ self.samples)
            squares = x.products(self.samples, squared=True)
            squares -= x.products(self.samples) ** 2 / np.maximum(counts, 1)
            squares /= (x.powers[0] * fit.left)[:, None]
            own = np.outer(fit.left > (1 - _CONFOUNDED) * self.df / n, self.pattern >= 0)
            scale = np.where(squares > 1e-9, squares, np.inf) ** -0.5
            shared = np.where(own, shared * scale[:, self.pattern], shared)
            df = np.where(own, np.broadcast_to(counts, scale.shape)[:, self.pattern] - 1, df)
        return np.clip(shared, -1, 1), np.sign(r) * size_of(deviance_of(shared, df), self.df)

    @cached_property
    def _deleted(self) -> Floats:
        """What a column's sum and its residual sum of squares lose with each sample."""
        leverage = np.minimum((self.design[:, 1:] ** 2).sum(axis=1, keepdims=True), 0.9)
        return np.ascontiguousarray(np.hstack([self.unit, self.unit**2 / (1 - leverage)]))

    def critical(self, p: float) -> float:
        """A correlation just below that with this p-value."""
        return (1 - 1e-9) * float(_critical(p, self.df))

    def log_p_of_best(self, sizes: Floats) -> Floats:
        """The t test with Šidák's correction, from a table of all but its leading term."""
        (grid, rest), closeness = self._tail, -np.log1p(-np.minimum(sizes**2, 1 - 1e-16))
        log_p = np.interp(np.sqrt(closeness), grid, rest) - (self.df - 1) / 2 * closeness
        return sidak(log_p, self.unit.shape[1])

    @cached_property
    def _tail(self) -> tuple[Floats, Floats]:
        grid = np.sinh(np.linspace(0, np.arcsinh(5 * self.df**0.5), 600)) / self.df**0.5
        return grid, log_r2_tail(-np.expm1(-(grid**2)), 1, self.df) + (self.df - 1) / 2 * grid**2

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


class Comparison:
    """Some predictors against the columns. Matrices are (w, q)."""

    def __init__(self, columns: Columns, r: Floats, x: Scaled, fit: Projection) -> None:
        self.columns, self.x, self.fit, self.plain = columns, x, fit, r
        self._correlations, equivalent = columns.on_shared_samples(r, x, fit)
        self.sizes = np.abs(equivalent)
        self.undiscounted = np.ones(r.shape, bool) if columns.heavy else None

    def correlations(self, cells: Cells = ALL) -> Floats:
        return self._correlations[cells]

    def best(self) -> tuple[Floats, Indices]:
        """Each predictor's greatest strength, and its column."""
        self._discount(self.columns.contending)
        column = self.sizes.argmax(axis=1)
        return np.minimum(
            self.sizes[np.arange(len(column)), column], self.columns.most[column]
        ), column

    def pairs(self, least: float) -> Array:
        """Those of more than the `least` strength."""
        self._discount(least)
        cells: tuple[Indices, Indices] = np.divmod(
            np.flatnonzero(self.sizes > least), self.sizes.shape[1]
        )
        pairs = np.empty(len(cells[0]), PAIR)
        pairs["predictor"], pairs["response"] = cells
        pairs["correlation"] = self.correlations(cells)
        pairs["strength"] = np.minimum(self.sizes[cells], self.columns.most[cells[1]])
        return pairs

    def _discount(self, least: float) -> None:
        """Take from the `sizes` above `least` what heavy tails on both sides would explain."""
        if self.undiscounted is not None:
            cells = np.nonzero(self.undiscounted & (self.sizes > least))
            self.undiscounted[cells] = False
            self.discount(*cells)

    def discount(self, rows: Indices, columns: Indices) -> None:
        """Do so for these cells."""
        n = len(self.columns.unit)
        x, y = (
            Shape(*(v[at] for v in side))
            for side, at in [(self.fit.shape, rows), (self.columns.shape, columns)]
        )
        if (heavy := _strained(x, y, n)).any():
            cells = rows[heavy], columns[heavy]
            which, places = np.unique(cells[0], return_inverse=True)
            # The tail is that of the sum as it stands, with no credit for covariates or gaps.
            scale = np.sqrt(self.columns.df * self.fit.left[cells[0]])
            z = scale * np.clip(self.plain[cells], -self.sizes[cells], self.sizes[cells])
            log_p = log_tails(
                z, places, cells[1], self.x.histograms(which), self.columns.histograms, n
            )
            normal = -ndtri_exp(np.minimum(log_p, 0) - np.log(2))
            self.sizes[cells] = np.fmin(self.sizes[cells], normal / scale)


def deviance_of(r: Floats, df: Floats | int) -> Floats:
    """−(df − 1.5)·log(1 − r²), which is very nearly χ²₁ at any df."""
    return np.minimum(1.5 - df, 0) * np.log1p(-np.minimum(r**2, 1 - 1e-15))


def size_of(deviance: Floats, df: int) -> Floats:
    """The size of the correlation that has this deviance."""
    return np.sqrt(-np.expm1(deviance / (1.5 - df)))


def _critical(p: Floats | float, df: int) -> Floats:
    return np.sqrt(1 - betaincinv((df - 1) / 2, 0.5, p))


def _strained(x: Shape, y: Shape, n: int) -> Mask:
    """Whether Edgeworth's terms change the tail at 5.5 standard errors by a tenth."""
    return 384 * x.skewness * y.skewness + 38 * x.kurtosis * y.kurtosis > 0.1 * n


def _log_arrangements(unit: Floats, gaps: Mask) -> Floats:
    """The log of the number of distinct orders of each column's observed values."""
    ordered = np.sort(np.where(gaps, np.nan, unit).T, axis=1)
    places = np.arange(len(unit))
    starts = np.maximum.accumulate(np.where(np.diff(ordered, prepend=np.nan) != 0, places, 0), 1)
    return gammaln(len(unit) - gaps.sum(axis=0) + 1) - np.log(places - starts + 1).sum(axis=1)
