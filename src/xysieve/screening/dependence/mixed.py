"""The omnibus test on relatives: score tests in a linear mixed model.

With V the covariance of a response among the samples, a predictor's score is xᵀV⁻¹y. So the scan
stays one pass, against V⁻¹y in place of y. The score's variance xᵀV⁻¹x is taken along the kinship's
leading axes, and from a few typical predictors for the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import residualise, unit_columns
from xysieve.core.memory import require_memory
from xysieve.core.source import Source, evenly_spaced
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.kinship import NO_CHROMOSOME, Kinship
from xysieve.design.dependence.krylov import dots
from xysieve.design.dependence.mixed import MOST_HERITABLE, Patterns, Shares, weighted
from xysieve.screening.engine.scaled import Projection, Scaled, project
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.omnibus import Compared, Omnibus

_FEWEST_TYPICAL, _MOST_TYPICAL, _TYPICAL_CELLS = 4, 24, 2**20
_MIXED_INTO_ONE = 20  # predictors, whose sum with random signs is more typical than any of them
_MOST_FOR_ALL_AXES, _AFFORDABLE = 10_000, 1e11  # samples, and multiplications


class Part(NamedTuple):
    """The responses for the predictors of one chromosome."""

    unit: Floats  # (n, q) V⁻¹y, of norm one
    scales: Floats  # (q,) that take a correlation with those to a score over its sd, but for x's

    @classmethod
    def of(cls, W: Floats, Y: Floats, df: Floats, shares: Shares) -> "Part":
        """From W = V⁻¹Y, and the share of the degrees of freedom that each response has."""
        # Where a share was capped, V overstates the small variances, and yᵀV⁻¹y would be too low.
        excess = (shares.heritability + shares.subjects) / MOST_HERITABLE
        squares = np.maximum(dots(W, Y), excess * (excess > 1))
        norms = np.linalg.norm(W, axis=0)
        return cls(W / norms, norms * np.sqrt(df / squares))


@dataclass(frozen=True)
class Mixed(Omnibus):
    """It tests the predictors of one chromosome, and `on` gives it for each."""

    shares: Shares
    axes: Floats  # (n, k) of the kinship, less the covariates
    variances: Floats  # (1 + k, q) xᵀV⁻¹x is the first, plus the others by x's share on each axis
    parts_by_chromosome: dict[int, Part]
    scales: Floats

    @classmethod
    def upon(cls, unit: Floats, responses: Responses, tuning: Tuning, X: Source) -> "Mixed":
        """`unit` holds the responses' residuals, as the plain test would take them."""
        samples, (n, q), gaps = responses.adjustment, unit.shape, responses.gaps
        kinship = samples.kinship
        assert kinship is not None
        left_out = np.unique(_chromosomes(kinship, X)[kinship.tested])
        needed = n * q * len(left_out) * (8 if kinship.matrix is not None else 80)
        require_memory(needed, f"a mixed model of {q:,} responses", "screen them in parts")
        shares = Shares.fit(samples, np.where(gaps, np.nan, unit))
        patterns = Patterns.of(~gaps, samples.basis)
        solved = _Solved.of(unit, samples, patterns, shares.capped(), left_out, X)
        values, axes = _axes(kinship, X)
        axes = residualise(axes, samples.design)
        variances = solved.along(values, axes, shares.capped(), 1 - gaps.mean(axis=0))
        df = patterns.df[patterns.of_response] / (n - 1 - samples.rank)
        parts = {key: Part.of(W, unit, df, shares) for key, W in solved.weighted.items()}
        first = next(iter(parts.values()))
        plain = Omnibus.of(first.unit, gaps, samples.basis, tuning, gram=solved.gram)
        fields = replace(plain, table=np.hstack([plain.table, axes])).parts()
        return cls(
            **fields,
            shares=shares,
            axes=axes,
            variances=variances,
            parts_by_chromosome=parts,
            scales=first.scales,
        )

    def on(self, chromosome: int) -> "Mixed":
        unit, scales = part = self.parts_by_chromosome[chromosome]
        return replace(
            self,
            responses=replace(
                self.responses, unit=unit, overlap=replace(self.responses.overlap, unit=unit)
            ),
            table=np.hstack([self.joint.design, unit, self.axes]),
            parts_by_chromosome={chromosome: part},
            scales=scales,
        )

    def weighted(self, rows: Floats) -> Floats:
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


class _Solved(NamedTuple):
    """All that takes V⁻¹, with each chromosome left out of it in turn."""

    weighted: dict[int, Floats]  # V⁻¹Y
    gram: Floats  # (q, q) the correlations of a null predictor's scores
    typical: Floats  # (n, k) predictors of norm one
    alike: float  # their mean xᵀKx, which is one if they do not run in families
    variances: Floats  # (q,) their mean xᵀV⁻¹x

    @classmethod
    def of(
        cls,
        Y: Floats,
        samples: Adjustment,
        patterns: Patterns,
        shares: Shares,
        left_out: Indices,
        X: Source,
    ) -> "_Solved":
        kinship = samples.kinship
        assert kinship is not None
        (n, q), keys = Y.shape, [patterns.of_response, *shares]
        _, kinds, kind = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        count = int(np.clip(_TYPICAL_CELLS // (n * len(kinds)), _FEWEST_TYPICAL, _MOST_TYPICAL))
        typical, homes = _typical(X, samples, count)
        # A system for each response and chromosome, and for each kind of V and typical predictor.
        B = np.hstack([Y, typical])
        columns = np.r_[
            np.tile(range(q), len(left_out)), np.repeat(q + np.arange(len(homes)), len(kinds))
        ]
        responses = np.r_[np.tile(range(q), len(left_out)), np.tile(kinds, len(homes))]
        without = np.r_[np.repeat(left_out, q), np.repeat(homes, len(kinds))]
        solved, variances, alike, grams = {}, np.zeros(q), 0.0, np.zeros((2, q, q))
        for batch, times in kinship.leaving_out(without):
            own, of_y = B[:, columns[batch]], columns[batch] < q
            W = weighted(samples, patterns, shares, own, responses[batch], times)
            images = times(np.where(of_y, W, own))
            variances += np.bincount(responses[batch][~of_y], dots(own, W)[~of_y], q)
            alike += dots(own, images)[~of_y].sum() / (len(homes) * len(kinds))
            for chromosome in np.unique(without[batch]).tolist():
                some = of_y & (without[batch] == chromosome)
                solved[chromosome] = W[:, some]
                grams += [W[:, some].T @ A[:, some] for A in (W, images)]
        # Predictors vary among the samples as a mixture of I and K would have them.
        most = (kinship.times(kinship.probes) ** 2).mean()
        mixture = np.clip((alike - 1) / max(most - 1, 1e-6), 0, 1)
        gram = (1 - mixture) * grams[0] + mixture * (grams[1] + grams[1].T) / 2
        gram /= np.outer(*[np.sqrt(gram.diagonal())] * 2)
        return cls(solved, gram, typical, alike, variances[kinds][kind.ravel()] / len(homes))

    def along(self, values: Floats, axes: Floats, shares: Shares, observed: Floats) -> Floats:
        """`Mixed.variances`, for these axes and their eigenvalues."""
        on_axes = ((self.typical.T @ axes) ** 2).mean(axis=0)
        rest = max(self.alike - on_axes @ values, 0) / max(1 - on_axes.sum(), 1e-3)
        values = np.append(values.min(initial=rest), values)
        # Gaps thin out a sample's relatives, and so draw each eigenvalue toward one.
        variances = 1 / (1 + np.outer(values - 1, observed * shares.heritability))
        variances[1:] -= variances[0]
        return variances * self.variances / (variances[0] + on_axes @ variances[1:])


def _chromosomes(kinship: Kinship, X: Source) -> Indices:
    return (
        np.full(X.shape[1], NO_CHROMOSOME) if kinship.chromosomes is None else kinship.chromosomes
    )


def _typical(X: Source, samples: Adjustment, count: int) -> tuple[Floats, Indices]:
    """Residuals of norm one that are like X's columns, and the chromosome of each."""
    kinship = samples.kinship
    assert kinship is not None
    chromosomes = _chromosomes(kinship, X)
    homes = chromosomes[kinship.tested[evenly_spaced(len(kinship.tested), count)]]
    rng, sums = np.random.default_rng(0), []
    for home, times in zip(*np.unique(homes, return_counts=True), strict=True):
        columns = kinship.tested[chromosomes[kinship.tested] == home]
        values = X.take(columns[evenly_spaced(len(columns), _MIXED_INTO_ONE * times)])
        values = unit_columns(samples.residuals(values, ~np.isfinite(values)))
        sums.append(values @ rng.choice([-1, 1], (values.shape[1], times)))
    noise = 1e-9 * samples.residuals(kinship.probes[:, : len(homes)])  # should all be constant
    return unit_columns(np.hstack(sums) + noise), np.sort(homes)


def _axes(kinship: Kinship, X: Source) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors. Variants run in families alike, so that the leading ones do."""
    n, p = X.shape
    cheap = n * n * (p + 10 * n) < _AFFORDABLE
    if kinship.variants or n > _MOST_FOR_ALL_AXES or (X.holds_genotypes and not cheap):
        return kinship.leading
    values, vectors = np.linalg.eigh(kinship.full.astype(float))
    return np.maximum(values, 0), vectors
