"""`omnibus`: four tests on normal scores, combined into one p-value.

With r the correlations of x with the responses, and Σₛ their shrunk correlation matrix:

- rᵀΣₛ⁻¹r finds contrasts, and rᵀr an effect along the responses' shared direction (`Joint`);
- the largest |rⱼ| finds an effect on one response, and the largest correlation with a column of
  YΣₛ⁻¹ finds it under noise that the other responses share (`Columns`).
"""

from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.linalg import unit_columns
from xysieve.core.memory import require_memory
from xysieve.screening.engine.scaled import Projection, Scaled, project
from xysieve.screening.engine.tile import Tile
from xysieve.screening.null.analytic import cauchy
from xysieve.screening.null.kinds import STRAINED, kind_of
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Measures, Method, Null, Parts, Tuning
from xysieve.screening.statistics.joint import Joint
from xysieve.screening.statistics.residuals import normal_residuals
from xysieve.screening.statistics.single import Columns, Comparison
from xysieve.screening.statistics.wide import Loadings, WideComparison

_NEAR_BEST = 0.8


class Compared(NamedTuple):
    """Some predictors against the responses."""

    forms: Floats  # (w, 2) the canonical part and the sum
    marginal: Comparison
    given_others: Comparison
    varies: Mask
    kind: Array  # 0 where the forms' formula holds


@dataclass(frozen=True)
class Omnibus:
    """Its score is −log₁₀ p."""

    joint: Joint
    responses: Columns
    given_others: Columns
    lengths: Floats  # (q,) of the columns of YΣₛ⁻¹
    table: Floats  # the design, and the responses or, if they outnumber the samples, their axes
    mixing: Floats | None  # (q, q) from correlations with the one to those with the other
    wide: tuple[Loadings, ...]  # in place of a mixing, both sets of columns along the axes
    pair_cut: float  # see `Tuning`

    @classmethod
    def prepare(cls, responses: Responses, tuning: Tuning) -> "Omnibus":
        (n, q), basis = responses.values.shape, responses.adjustment.basis
        require_memory(160 * n * q, f"omnibus with {q:,} responses", "screen them in parts")
        return Omnibus.of(normal_residuals(responses), responses.gaps, basis, tuning)

    @staticmethod
    def of(
        unit: Floats,
        gaps: Mask,
        basis: Floats,
        tuning: Tuning,
        absorbed: int = 1,
        gram: Floats | None = None,
    ) -> "Omnibus":
        """For residuals from a `basis` and from so many intercepts. See `Joint` for `gram`."""
        (n, q), df = unit.shape, len(unit) - absorbed - basis.shape[1]
        auto = min(q / (n + 1 - absorbed), 0.5) / 2
        shrinkage = auto if tuning.shrinkage == "auto" else tuning.shrinkage
        joint, loadings = Joint.prepare(unit, basis, df, shrinkage, gram)
        canonical, variances = joint.eigenvalues.T
        inverse = loadings * (canonical / variances)[:, None]  # YΣₛ⁻¹, along the axes
        lengths = np.linalg.norm(inverse, axis=0)
        inverse /= np.maximum(lengths, 1e-100)
        given = joint.axes @ inverse
        narrow = q <= n or gram is not None
        mixing = loadings.T @ (inverse / variances[:, None]) if narrow else None
        table = np.hstack([joint.design, unit if narrow else joint.axes])
        wide = () if narrow else (Loadings.of(loadings), Loadings.of(inverse))
        given = given if gram is None else unit_columns(given)
        columns = Columns.of(unit, joint.design, df, gaps), Columns.of(given, joint.design, df)
        return Omnibus(joint, *columns, lengths, table, mixing, wide, tuning.pair_cut)

    def as_keywords(self) -> dict[str, Any]:
        """Its fields, for a test of dependent samples that builds on it."""
        return {field.name: getattr(self, field.name) for field in fields(Omnibus)}

    @cached_property
    def least_pair(self) -> float:
        """The strength from which pairs are kept."""
        return self.responses.critical(min(self.pair_cut / len(self.lengths), 0.05))

    @cached_property
    def _notable(self) -> float:
        return self.responses.critical(0.05 / len(self.lengths))

    @property
    def shrinkage(self) -> float:
        return self.joint.shrinkage

    @property
    def unit(self) -> Floats:
        return self.responses.unit

    @property
    def tile_cells(self) -> int:
        n, q = self.responses.unit.shape
        return min(max(2**19, 32 * n), max(2**18 // q, 192) * n)

    def _project(self, x: Scaled) -> tuple[Projection, Floats, Floats]:
        """Also the correlations with the responses, and with each given the others."""
        fit = project(x, self.joint.design, self.table)
        if self.mixing is not None:
            return fit, fit.correlations, fit.correlations @ self.mixing
        r, given = (fit.correlations @ columns.double.T for columns in self.wide)
        return fit, r, given

    def measure(self, tile: Tile) -> Measures:
        return self.test(tile.scaled)

    def roughly_weighted(self, rows: Floats) -> Floats:
        """Predictors times the inverse of a typical response's covariance among the samples."""
        return rows

    def compare(self, x: Scaled) -> Compared:
        """All that depends on how the samples are related."""
        (n, q), gappy = self.unit.shape, x.gaps is not None or len(self.responses.overlap.gappy)
        compare = self._compare_along_axes if self.wide and not gappy else self._compare_each
        forms, marginal, given_others = compare(x)
        fit, kind = marginal.fit, np.zeros(len(forms), np.int16)
        if q > 1 and (strained := self.joint.strained(fit.shape)).any():
            kind = kind_of(fit.shape.kurtosis + 3, 1 - fit.left, n, n - 1 - self.responses.df)
            kind = (kind | STRAINED) * strained
        forms = self.joint.allowing_for_gaps(forms, x)
        return Compared(forms, marginal, given_others, fit.varies, kind)

    def _compare_each(self, x: Scaled) -> tuple[Floats, Comparison, Comparison]:
        fit, r, given = self._project(x)
        marginal = Comparison(self.responses, r, x, fit)
        if marginal.shared is not None:  # a predictor may spread most where a response was measured
            scale = marginal.shared.excess**-0.5
            r, given = r * scale, given * scale
        forms = np.column_stack([np.einsum("ij,ij,j->i", r, given, self.lengths), np.vecdot(r, r)])
        return forms, marginal, Comparison(self.given_others, given, x, fit)

    def _compare_along_axes(self, x: Scaled) -> tuple[Floats, Comparison, Comparison]:
        fit, (alone, given) = project(x, self.joint.design, self.table), self.wide
        return (
            fit.correlations**2 @ self.joint.eigenvalues,
            WideComparison(self.responses, alone, x, fit),
            WideComparison(self.given_others, given, x, fit),
        )

    def test(self, x: Scaled) -> Measures:
        """The four statistics. Scores are left for `log_p`, which is quicker on all at once."""
        forms, marginal, given_others, varies, kind = self.compare(x)
        best, strongest = marginal.best()
        other = given_others.best()[0] if len(self.lengths) > 1 else best
        strongest = np.column_stack([strongest, strongest])
        if len(rows := np.flatnonzero((other > best) & (other > self._notable))):
            # "j given k" is large if either reacts, so a close second is named too.
            two = np.argpartition(-given_others.sizes[rows], 1, axis=1)[:, :2]
            close = given_others.sizes[rows, two[:, 1]] > _NEAR_BEST * other[rows]
            strongest[rows] = np.where(close[:, None], two, two[:, :1])
        parts = Parts(np.column_stack([forms, best, other]), strongest.astype(np.int32))
        pairs = marginal.pairs(self.least_pair) if self.pair_cut else None
        scores, rank_key, pivot = np.zeros((3, len(best)))
        return Measures(scores, rank_key, pivot, varies, kind=kind, parts=parts, pairs=pairs)

    def log_p(self, statistics: Floats) -> list[Floats]:
        """Of each part by formula: the two joint ones, then the two best single responses."""
        best = self.responses.log_p_of_best(statistics[:, 2])
        if len(self.lengths) == 1:  # all four parts are one
            return [best] * 4
        joint = (tail(form) for tail, form in zip(self.joint.tails, statistics.T, strict=False))
        return [*joint, best, self.responses.log_p_of_best(statistics[:, 3])]

    def log_p_by_formula(self, x: Scaled, gain: Floats) -> Floats:
        """Without the joint parts, where those would need simulation.

        Elsewhere, each predictor's best correlation is multiplied by its `gain`.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            found = self.test(x)
        assert found.parts is not None and found.kind is not None
        found.parts.statistics[:, 2] *= np.where(found.kind > 0, 1, gain)
        parts = self.log_p(found.parts.statistics)
        return np.where(found.kind > 0, cauchy(*parts[2:]), cauchy(*parts)) * found.varies

    def inflation(self, statistics: Floats) -> Floats:
        """The median sum of squared correlations over its null median, for each set (w, 4)."""
        return np.median(statistics[..., 1], axis=-1) / self.joint.tails[1].median

    def correlations(self, tile: Tile) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.compare(tile.scaled).marginal.correlations()


omnibus = Method(Omnibus.prepare, ranked=True, null=Null(simulates=attrgetter("joint")))
