"""Correlations on the samples that a predictor and a response share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.gaps import gap_patterns
from xysieve.screening.engine.scaled import Projection, Scaled

_MANY_GAPS = 0.05  # from this share on, a response is tested on its own samples
_FEWEST_DF = 3
# Of a response's variance, on the samples that a predictor has. Gaps may take all of a rare one's
# cases, and the little that is left is then known too roughly to divide by.
_LEAST_LEFT = 0.25
# A predictor's residual is written out if covariates explain this much of it beyond chance, or
# if it shares fewer samples than this with a response. Otherwise its own values serve.
_CONFOUNDED, _FEW_SHARED = 0.1, 100


class Shared(NamedTuple):
    """Each is (w, q), or (w, 1) if the responses agree in it."""

    correlations: Floats
    df: Floats
    excess: Floats  # a predictor's variance there over its own, if that is above 1 beyond chance


@dataclass(frozen=True)
class Overlap:
    """Where some columns of residuals were measured."""

    unit: Floats  # (n, q) of norm one, with zero at the gaps
    design: Floats  # (n, 1 + c) of which they are the residuals
    samples: Floats  # (n, patterns) ones where the columns with many gaps were measured
    gappy: Indices  # those columns
    pattern: Indices  # and the place of each in `samples`
    filled: Mask  # (q,) the columns in which zeros for gaps may count as samples

    @classmethod
    def of(cls, unit: Floats, design: Floats, gaps: Mask | None = None) -> "Overlap":
        """Without `gaps`, they are unknown, as in a column that mixes responses."""
        filled = np.ones(unit.shape[1], bool) if gaps is None else gaps.sum(axis=0) > 0
        gaps = np.zeros((len(unit), 0), bool) if gaps is None else gaps
        gappy = np.flatnonzero(gaps.mean(axis=0) > _MANY_GAPS)
        filled[gappy] = False
        groups = list(gap_patterns(~gaps, gappy))
        pattern = np.zeros(gaps.shape[1], np.intp)
        samples = np.empty((len(unit), len(groups)))
        for place, (rows, columns) in enumerate(groups):
            samples[:, place], pattern[columns] = rows, place
        return cls(np.ascontiguousarray(unit), design, samples, gappy, pattern[gappy], filled)

    def shared(self, r: Floats, x: Scaled, fit: Projection, df: int) -> Shared | None:
        """From correlations in which gaps are zero residuals. None if there are no gaps to heed.

        It is Pearson's formula, in sums over the shared samples. Those of x start at 0 and 1.
        """
        if x.gaps is None and not len(self.gappy):
            return None
        n = len(self.unit)
        missing = np.zeros((len(r), 1)) if x.gaps is None else np.diff(x.gaps.indptr)[:, None]
        # A gap costs less than a degree of freedom where intercepts have taken some already.
        dfs = df - missing * ((df + self.design.shape[1]) / n)
        of_x = n - missing * 1.0, np.zeros_like(dfs), np.ones_like(dfs), dfs
        # These differ from response to response only if some have many gaps.
        width = r.shape[1] if len(self.gappy) else 1
        count, sum_x, square_x, dfs = (np.repeat(column, width, axis=1) for column in of_x)
        if len(self.gappy):
            for whole, part in zip((count, sum_x, square_x), self._sums(x, fit, df), strict=True):
                whole[:, self.gappy] = part[:, self.pattern]
            dfs[:, self.gappy] = np.minimum(dfs, count - 1)[:, self.gappy]
        sum_y = 0.0 if x.gaps is None else -(x.gaps @ self.unit)
        square_y = 1.0 if x.gaps is None else 1 - x.gaps @ self._lost_squares
        count = np.maximum(count, 1)
        square_x, square_y = square_x - sum_x**2 / count, square_y - sum_y**2 / count
        usable = (square_x > 1e-9) & (dfs >= _FEWEST_DF) & (square_y > 1e-6)
        if (inexact := self.filled | (df < n - 1)).any():
            square_y = np.maximum(square_y, _LEAST_LEFT * inexact / self._counts * count)
        lengths = np.sqrt(np.where(usable, square_x * square_y, np.inf))
        correlations = np.clip((r - sum_x / count * sum_y) / lengths, -1, 1)
        excess = square_x * (n - missing - 1) / np.maximum(count - 1, 1)
        chance = 1 + np.sqrt(2 / count * np.maximum(1 - count / (n - missing), 1e-9))
        return Shared(correlations, dfs, np.where(excess > chance, excess, 1))

    def _sums(self, x: Scaled, fit: Projection, df: int) -> tuple[Floats, Floats, Floats]:
        """On each pattern's samples: the count, sum and sum of squares of each unit residual."""
        counts = np.tile(self.samples.sum(axis=0), (len(fit.left), 1))
        if x.gaps is not None:
            counts -= x.gaps @ self.samples
        norms = np.sqrt(np.where(fit.varies, x.powers[0] * fit.left, np.inf))[:, None]
        sums, squares = x.products(self.samples), x.products(self.samples, squared=True)
        confounded = fit.left < (1 - _CONFOUNDED) * df / len(self.unit)
        written_out = np.flatnonzero(confounded | (counts.min(axis=1) < _FEW_SHARED))
        if self.design.shape[1] > 1 and len(written_out):
            residuals = x.written_out(written_out).residuals(self.design)
            sums[written_out] = residuals @ self.samples
            squares[written_out] = residuals**2 @ self.samples
        return counts, sums / norms, squares / norms**2

    @cached_property
    def _counts(self) -> Floats:
        """Of the samples on which each column is tested."""
        counts = np.full(self.unit.shape[1], float(len(self.unit)))
        counts[self.gappy] = self.samples.sum(axis=0)[self.pattern]
        return counts

    @cached_property
    def _lost_squares(self) -> Floats:
        """What a column's residual sum of squares loses with each sample."""
        leverage = np.minimum((self.design[:, 1:] ** 2).sum(axis=1, keepdims=True), 0.9)
        squares = self.unit**2 / (1 - leverage)
        squares[:, self.gappy] = self.unit[:, self.gappy] ** 2
        return np.ascontiguousarray(squares)
