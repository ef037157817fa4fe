"""Null distributions that have a formula."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaln, log_ndtr

from xysieve.core.arrays import Floats
from xysieve.screening.null.curve import Curve

_MANY = 100  # times the degrees of freedom make a sphere as good as a normal distribution


def log_r2_tail(r2: Floats, regressors: int, df: int | Floats) -> Floats:
    """log P(R² ≥ r2), by the tail's leading term where the probability underflows."""
    a, b = (df - regressors) / 2, regressors / 2
    if np.all(a <= 0):
        return np.zeros(len(r2))
    left = np.clip(1 - r2, 1e-16, 1 - 1e-16)
    p = betainc(a, b, left)
    leading = a * np.log(left) + (b - 1) * np.log1p(-left) - np.log(a) - betaln(a, b)
    return np.where(p > 1e-290, np.log(np.maximum(p, 1e-290)), leading)


def log_chi2_tail(ratios: Floats, directions: Floats, df: int) -> Floats:
    """log P(|Dᵀx|² ≥ ratio · its mean), for directions D and a normal x in many dimensions."""
    eigenvalues = np.linalg.svd(directions, compute_uv=False)[:df] ** 2
    tail = QuadraticTail.of(eigenvalues, _MANY * df)
    return tail(np.maximum(ratios, 0) * eigenvalues.sum() / (_MANY * df))


def sidak(log_p: Floats, tests: int) -> Floats:
    """The log p-value of the best of so many independent tests."""
    exact = np.log(-np.expm1(tests * np.log1p(-np.exp(np.clip(log_p, -600, -1e-15)))))
    return np.where(log_p > -600, exact, log_p + np.log(tests))


def cauchy(*log_ps: Floats) -> Floats:
    """Liu and Xie's combination of p-values, whose tail holds however they depend on each other.

    It is the mean of cot(πp), taken in units of the largest 1/(πp) so that nothing overflows. A
    p-value near 1 would cancel any evidence, and counts as 0.99.
    """
    log_p = np.minimum(log_ps, np.log(0.99))
    least, angle = log_p.min(axis=0), np.pi * np.exp(np.maximum(log_p, -40))
    mean = (np.exp(least - log_p) * angle / np.tan(angle)).mean(axis=0)
    unit = np.exp(np.maximum(least, -40)) * np.pi
    return np.log(np.arctan2(unit, mean) / unit) + least


def fisher(log_p: Floats, weights: Floats) -> Floats:
    """Good's weighted form of Fisher's combination, of one or two independent p-values.

    Both arguments have those along their first axis.
    """
    if len(log_p) == 1:
        return log_p[0]
    weights = weights / np.maximum(weights.max(axis=0), 1e-300)
    total = -(weights * log_p).sum(axis=0)
    lesser = np.clip(weights.min(axis=0), 1e-12, 1 - 1e-9)
    return np.log1p(-np.expm1(total - total / lesser) * lesser / (1 - lesser)) - total


@dataclass(frozen=True)
class QuadraticTail:
    """The null of xᵀHx for x uniform on a sphere, by Kuonen's saddlepoint approximation."""

    largest: float  # of H's eigenvalues
    closeness: Floats  # −log(1 − value/largest), in which the tail is nearly straight
    log_p: Floats

    @classmethod
    def of(cls, eigenvalues: Floats, dimensions: int) -> "QuadraticTail":
        """From H's nonzero eigenvalues.

        xᵀHx ≥ s is Σ(λᵢ − s)χ²₁ ≥ 0. At its saddlepoint t, each 1 − 2t(λᵢ − s) is in proportion
        to 1 − θλᵢ, so a grid of θ gives s and its tail with no equation to solve.
        """
        largest, zeros = eigenvalues.max(), max(dimensions - len(eigenvalues), 0)
        shares = np.append(eigenvalues / largest, 0.0)
        counts = np.append(np.ones(len(eigenvalues)), zeros)
        if not zeros and shares[:-1].min() > 1 - 1e-6:  # every x has the same value
            return cls(largest, np.zeros(1), np.log([0.5]))
        rest = np.exp(-0.02 * np.sinh(np.linspace(-7, 8.2, 500)))[:, None]  # 1 − θ·largest
        terms = (1 - shares) + rest * shares
        terms *= (1 / terms @ counts / counts.sum())[:, None]
        below = (1 - shares) / terms @ counts / counts.sum()
        w = np.sign(1 - rest[:, 0]) * np.sqrt(np.maximum(np.log(terms) @ counts, 1e-300))
        u = np.sqrt((1 / terms - 1) ** 2 @ counts / 2)
        sound = np.abs(w) > 0.01  # the correction is 0/0 at the mean
        w, u = w[sound], u[sound]
        return cls(largest, -np.log(below[sound]), log_ndtr(-w - np.log(u / np.abs(w)) / w))

    def __call__(self, values: Floats) -> Floats:
        """log P(xᵀHx ≥ value)."""
        closeness = -np.log(np.maximum(1 - values / self.largest, 1e-15))
        return np.minimum(self._curve(closeness), 0)

    @cached_property
    def _curve(self) -> Curve:
        median, above = np.interp([0.7, 2], -self.log_p, self.closeness)
        width = above - median or 1.0
        return Curve.of(lambda x: np.interp(x, self.closeness, self.log_p), median, width, 36)

    def value_with(self, log_p: Floats) -> Floats:
        """The inverse: the values that have these log p-values."""
        return self.largest * -np.expm1(-np.interp(-log_p, -self.log_p, self.closeness))

    @cached_property
    def median(self) -> float:
        return float(self.value_with(np.log(0.5)))
