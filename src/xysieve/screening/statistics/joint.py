"""The omnibus test's two joint parts, rᵀΣₛ⁻¹r and rᵀr, which add up evidence over responses."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from xysieve.core.arrays import Floats, Mask
from xysieve.design.gaps import with_constant
from xysieve.screening.engine.scaled import Scaled, Shape, project
from xysieve.screening.engine.tile import Tile
from xysieve.screening.null.analytic import QuadraticTail, cauchy
from xysieve.screening.statistics.base import Measures

_RANK_TOLERANCE = 1e-10  # on the scale of variances


@dataclass(frozen=True)
class Joint:
    """Both parts are xᵀHx, and their two H have the same axes."""

    design: Floats  # (n, 1 + c) the constant and the covariates
    axes: Floats  # (n, d) the responses' principal components, of norm one
    eigenvalues: Floats  # (d, 2) of the canonical part's H, and of the sum's
    tails: tuple[QuadraticTail, QuadraticTail]
    diagonals: Floats  # (n, 2) each sample's share of H's trace
    unevenness: float  # of those shares, beyond chance: half the kurtosis, for one response
    skewness: float  # the responses' largest, squared
    shrinkage: float

    tile_cells: ClassVar[int] = 2**18

    @classmethod
    def prepare(
        cls, unit: Floats, basis: Floats, df: int, shrinkage: float, gram: Floats | None = None
    ) -> tuple["Joint", Floats]:
        """Also the responses' loadings on the axes, (d, q).

        `gram` is how a null predictor's correlations vary together, if not as `unit` does.
        """
        n, by_response = len(unit), gram is not None or unit.shape[1] <= len(unit)
        if gram is None:
            gram = unit.T @ unit if by_response else unit @ unit.T
        variances, vectors = np.linalg.eigh(gram)
        kept = variances > _RANK_TOLERANCE * variances[-1]
        variances, vectors = variances[kept], vectors[:, kept]
        axes = unit @ (vectors / np.sqrt(variances)) if by_response else vectors
        canonical = variances / ((1 - shrinkage) * variances + shrinkage)
        eigenvalues = np.column_stack([canonical, variances])
        tails = QuadraticTail.of(canonical, df), QuadraticTail.of(variances, df)
        traces, diagonals = eigenvalues.sum(axis=0), axes**2 @ eigenvalues
        spread = np.maximum((eigenvalues**2).sum(axis=0) - traces**2 / df, 1e-9)
        unevenness = (n * n * diagonals.var(axis=0) / (2 * spread)).max() - 1
        if unevenness < 3 * np.sqrt(14 / n):  # three standard errors for normal data
            unevenness = 0.0
        skewness = Shape.beyond_chance(unit).skewness.max()
        loadings = (vectors * np.sqrt(variances)).T if by_response else axes.T @ unit
        joint = cls(
            with_constant(basis),
            axes,
            eigenvalues,
            tails,
            diagonals / diagonals.sum(axis=0),
            unevenness,
            skewness,
            shrinkage,
        )
        return joint, loadings

    def allowing_for_gaps(self, forms: Floats, x: Scaled) -> Floats:
        """Each predictor's two statistics, (w, 2), less if its samples hold much of H."""
        if x.gaps is None:
            return forms
        observed = 1 - np.diff(x.gaps.indptr)[:, None] / len(self.axes)
        return forms * observed / np.maximum(1 - x.gaps @ self.diagonals, observed)

    def allowing_for_tails(self, forms: Floats, x: Scaled, shape: Shape) -> Floats:
        """Where the formula is strained, less what x owes to spreading most where Y does.

        This stands in for shuffling, which dependent samples do not allow.
        """
        if not (strained := self.strained(shape)).any():
            return forms
        overlap = x.products(self.diagonals, squared=True) * len(self.axes) / x.powers[0][:, None]
        return forms / np.where(strained[:, None], np.fmax(overlap, 1), 1)

    def log_p(self, forms: Floats) -> Floats:
        """Of both together, by formula."""
        return cauchy(*(tail(form) for tail, form in zip(self.tails, forms.T, strict=True)))

    def strained(self, x: Shape) -> Mask:
        """For which predictors the formula could be off by half at a p-value of 1e-6.

        The terms are Edgeworth's for one response at z = 4.9: z⁶/72 of the product of the squared
        skewnesses, and z⁴/24 of that of the kurtoses, each over n.
        """
        error = 200 * x.skewness * self.skewness + 50 * x.kurtosis * self.unevenness
        return error > 0.5 * len(self.axes)

    @cached_property
    def _table(self) -> Floats:
        return np.hstack([self.design, self.axes])

    def measure(self, tile: Tile) -> Measures:
        """The joint parts alone, for the simulation of their null."""
        along, _, varies, _ = project(tile.scaled, self.design, self._table)
        evidence = -self.log_p(self.allowing_for_gaps(along**2 @ self.eigenvalues, tile.scaled))
        return Measures(evidence, evidence.copy(), evidence.copy(), varies)
