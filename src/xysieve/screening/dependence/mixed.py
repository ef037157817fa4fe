"""The omnibus test on relatives: score tests in a linear mixed model.

With V the covariance of a response among the samples, a predictor's score is xᵀV⁻¹y. So the scan
stays one pass, against V⁻¹y in place of y. The score's variance xᵀV⁻¹x is taken along the kinship's
leading axes, and from a few typical predictors for the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.linalg import column_dots, residualise
from xysieve.core.memory import require_memory
from xysieve.core.source import Source
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.dependence.mixed import MOST_HERITABLE, MixedModel, Patterns, Shares
from xysieve.screening.dependence.solving import solve
from xysieve.screening.engine.scaled import Projection, Scaled, project
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.omnibus import Compared, Omnibus

_MOST_FOR_ALL_AXES, _AFFORDABLE = 10_000, 1e11  # samples, and multiplications


class Weighted(NamedTuple):
    """The responses for the predictors of one chromosome."""

    unit: Floats  # (n, q) V⁻¹y, of norm one
    scales: Floats  # (q,) that take a correlation with those to a score over its sd, but for x's

    @classmethod
    def of(cls, W: Floats, Y: Floats, df: Floats, shares: Shares) -> "Weighted":
        """From W = V⁻¹Y, and the share of the degrees of freedom that each response has."""
        # Where a share was capped, V overstates the small variances, and yᵀV⁻¹y would be too low.
        excess = (shares.heritability + shares.subjects) / MOST_HERITABLE
        squares = np.maximum(column_dots(W, Y), excess * (excess > 1))
        norms = np.linalg.norm(W, axis=0)
        return cls(W / norms, norms * np.sqrt(df / squares))


@dataclass(frozen=True)
class Mixed(Omnibus):
    """It tests the predictors of one chromosome, and `on` gives it for each."""

    shares: Shares
    axes: Floats  # (n, k) of the kinship, less the covariates
    variances: Floats  # (1 + k, q) xᵀV⁻¹x is the first, plus the others by x's share on each axis
    by_chromosome: dict[int, Weighted]
    scales: Floats  # those of the chromosome that it tests

    @classmethod
    def upon(cls, unit: Floats, responses: Responses, tuning: Tuning, X: Source) -> "Mixed":
        """`unit` holds the responses' residuals, as the plain test would take them."""
        samples, (n, q), gaps = responses.adjustment, unit.shape, responses.gaps
        kinship = samples.kinship
        assert kinship is not None
        _require_memory(kinship, n, q)
        shares = Shares.fit(samples, np.where(gaps, np.nan, unit))
        patterns = Patterns.of(~gaps, samples.basis)
        model = MixedModel(samples, patterns, shares.capped())
        solved = solve(model, unit, X)

        values, axes = _axes(kinship, X)
        axes = residualise(axes, samples.design)
        df = patterns.df[patterns.of_response] / (n - 1 - samples.rank)
        weighted = {key: Weighted.of(W, unit, df, shares) for key, W in solved.weighted.items()}
        first = next(iter(weighted.values()))
        plain = Omnibus.of(first.unit, gaps, samples.basis, tuning, gram=solved.score_correlations)
        return cls(
            **replace(plain, table=np.hstack([plain.table, axes])).as_keywords(),
            shares=shares,
            axes=axes,
            variances=solved.calibration.along(values, axes, model),
            by_chromosome=weighted,
            scales=first.scales,
        )

    def on(self, chromosome: int) -> "Mixed":
        unit, scales = own = self.by_chromosome[chromosome]
        return replace(
            self,
            responses=replace(
                self.responses, unit=unit, overlap=replace(self.responses.overlap, unit=unit)
            ),
            table=np.hstack([self.joint.design, unit, self.axes]),
            by_chromosome={chromosome: own},
            scales=scales,
        )

    def roughly_weighted(self, rows: Floats) -> Floats:
        variances = (self.variances / self.variances[0]).mean(axis=1)
        return rows + (rows @ self.axes * variances[1:]) @ self.axes.T

    def _project(self, x: Scaled) -> tuple[Projection, Floats, Floats]:
        fit = project(x, self.joint.design, self.table)
        r, on_axes = np.hsplit(fit.correlations, [len(self.lengths)])
        variances = self.variances[0] + on_axes**2 @ self.variances[1:]
        r = np.clip(r * self.scales / np.sqrt(variances), -1, 1)
        return fit, r, np.clip(r @ self.mixing, -1, 1)

    def compare(self, x: Scaled) -> Compared:
        found = super().compare(x)
        forms = self.joint.allowing_for_tails(found.forms, x, found.marginal.fit.shape)
        return found._replace(forms=forms, kind=0 * found.kind)


def _require_memory(kinship: Kinship, n: int, q: int) -> None:
    """Without a matrix, the solver works on all chromosomes at once."""
    cells = n * q * len(np.unique(kinship.left_out))
    needed = cells * (8 if kinship.matrix is not None else 80)
    require_memory(needed, f"a mixed model of {q:,} responses", "screen them in parts")


def _axes(kinship: Kinship, X: Source) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors. Variants all run in families alike, so the leading ones suffice."""
    n, p = X.shape
    cheap = n * n * (p + 10 * n) < _AFFORDABLE
    if kinship.variants or n > _MOST_FOR_ALL_AXES or (X.holds_genotypes and not cheap):
        return kinship.leading
    values, vectors = np.linalg.eigh(kinship.full.astype(float))
    return np.maximum(values, 0), vectors
